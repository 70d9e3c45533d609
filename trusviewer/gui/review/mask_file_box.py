"""Asks what a mask file leaves open: which segment is the gland, and which way up it lies."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from trusviewer.domain.volume import Mask, Segment
from trusviewer.formats.masks.segments import could_be_gland
from trusviewer.gui.widgets.controls import Choice, button, fill_column, line_of, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.case import Case
from trusviewer.session.editing import outlines
from trusviewer.session.session import Session

_WHICH = "Which segment of the mask file is the gland?"
_NONE = "No segment of the mask file is the gland, going by their names and codes."
_WAY_UP = (
    "This mask was stretched over the frame, and may be upside down. Does it fit? "
    "The answer holds for its whole folder."
)


class MaskFileBox(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._mask: Mask | None = None
        self.question = Text(role="warning")
        self.segments = Choice(characters=8)
        self.segments.activated.connect(self._choose)
        self.join = QPushButton("Join")
        self.join.setToolTip("Make the gland of several segments, such as its zones")
        self.join_menu = QMenu(self.join)
        self.join_menu.triggered.connect(self._toggle)
        self.join.setMenu(self.join_menu)
        self.fits = button("It fits", lambda: self._orient(turn=False))
        self.flip_all = button("Flip the folder's masks", lambda: self._orient(turn=True))
        self._way_up = row_of(self.fits, self.flip_all)
        self.label = Text("The gland's segments in the mask file", "quiet")
        choice = line_of(self.segments, self.join, stretch=self.segments)
        fill_column(self, self.question, self.label, choice, self._way_up, spacing=4)

    def show_case(self, case: Case | None) -> None:
        loaded = case.loaded if case else None
        mask = loaded.undecided if loaded else None
        mask = loaded.outline.mask if loaded and loaded.outline else mask
        segments, gland = (mask.segments, mask.gland_segments) if mask else ((), ())
        if mask is not self._mask:
            self._mask = mask
            self.join_menu.clear()
            for segment in segments:
                self.join_menu.addAction(segment.title.replace("&", "&&")).setCheckable(True)
        for action, segment in zip(self.join_menu.actions(), segments, strict=True):
            action.setChecked(segment in gland)
        self.segments.setPlaceholderText(" + ".join(each.title for each in gland) or "Choose")
        only = segments.index(gland[0]) if len(gland) == 1 else -1
        self.segments.offer([each.title for each in segments], only)

        question = _WAY_UP if mask and mask.unconfirmed else ""
        if mask and mask.undecided:
            question = _WHICH if any(map(could_be_gland, segments)) else _NONE
        self.question.say(question)
        self.label.setVisible(bool(segments) and not (mask and mask.undecided))
        self.segments.setVisible(bool(segments))
        self.join.setVisible(len(segments) > 1)
        self.fits.setVisible(bool(mask and mask.unconfirmed))
        self._way_up.setVisible(bool(mask and mask.stretched))
        self.setVisible(bool(segments or (mask and mask.stretched)))

    def _choose(self, index: int) -> None:
        if self._mask:
            self._take([self._mask.segments[index]])

    def _toggle(self, _: QAction) -> None:
        if self._mask:
            pairs = zip(self._mask.segments, self.join_menu.actions(), strict=True)
            self._take([segment for segment, action in pairs if action.isChecked()])

    def _take(self, segments: list[Segment]) -> None:
        if segments and (case := self._session.current):
            outlines.choose_segments(self._session, case, segments)
        else:  # The last segment stays ticked.
            self.show_case(self._session.current)

    def _orient(self, turn: bool) -> None:
        if self._mask and (case := self._session.current):
            outlines.orient_folder(self._session, case, bool(self._mask.flip) != turn)
