"""The chosen label's name, kind, score and figures, or the chosen ruler's name."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from trusviewer.domain.label import KINDS
from trusviewer.domain.lesion import SCORES, Lesion
from trusviewer.gui.review.fields import Enter, LineField
from trusviewer.gui.widgets.controls import Choice, fill_column, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.report import lesion_records
from trusviewer.session.case import Case
from trusviewer.session.labels import commands
from trusviewer.session.session import Session
from trusviewer.session.view.layer_list import Row
from trusviewer.study import label_fields

_SCORES = ["No score", *SCORES]


class LabelForm(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: tuple[Case, str] | None = None
        self.name = LineField(session.reader, "Name", "Name")
        self.kind, self.score, self.figures = Choice(characters=5), Choice(characters=10), Text()
        for choice, name in ((self.kind, "Kind"), (self.score, "Score")):
            choice.setAccessibleName(name)
            choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.kind.textActivated.connect(self._set_kind)
        self.score.textActivated.connect(self._set_score)
        fill_column(self, self.name, row_of(self.kind, self.score), self.figures, spacing=3)

    def show_row(self, case: Case | None, row: Row | None) -> None:
        region = case.label(row.key) if case and row else None
        self._shown = (case, row.key) if case and row and region else None
        self.name.show_text(
            (case, row and row.key), row.name if row else "", self._namer(case, row)
        )
        self.setVisible(bool(region or (row and row.ruler is not None)))
        label = region.label if region else None
        self.kind.setVisible(label is not None)
        self.score.setVisible(bool(label and label.is_lesion))
        if case and label:
            kinds = list(dict.fromkeys([*KINDS, label.kind]))
            self.kind.offer(kinds, kinds.index(label.kind))
            self.score.offer(_SCORES, _SCORES.index(str(label.score)) if label.score else 0)
            for choice in (self.kind, self.score):
                choice.setEnabled(case.annotations is not None)
        found = row.found if row else None
        self.figures.say(_figures(case, found, label.is_lesion) if case and found and label else "")

    def _namer(self, case: Case | None, row: Row | None) -> Enter | None:
        if not (case and case.annotations and row):
            return None
        if row.ruler is None:
            return partial(commands.rename, self._session, case, row.key)
        ruler = label_fields.named_rulers(case.annotations)[row.ruler]
        return partial(commands.rename_ruler, self._session, case, ruler)

    def _set_kind(self, kind: str) -> None:
        self.name.settle()
        if self._shown:
            commands.set_kind(self._session, *self._shown, kind)

    def _set_score(self, text: str) -> None:
        if self._shown:
            commands.change(self._session, *self._shown, score=SCORES.get(text))


def _figures(case: Case, found: Lesion, is_lesion: bool) -> str:
    lines = [f"Longest diameter {found.longest_mm:.1f} mm"] if found.longest_mm else []
    if len(found.frames) > 1:
        lines.append(
            f"On {len(found.frames)} frames, largest on frame {found.centre_xyz[2] + 1:.0f}"
        )
    if case.volume and is_lesion:
        lines.append(lesion_records.place_in_words(found))
    if found.cores:
        lines.append(f"Cores through it: {lesion_records.cores_in_words(found)}")
    elif is_lesion and any(track.core for track in case.tracks):
        lines.append("No core passes through it")
    return "\n".join(lines)
