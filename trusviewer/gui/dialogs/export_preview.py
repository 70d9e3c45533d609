"""Shows what an export holds of each picture, by scanner layout, and takes the user's approval."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QHBoxLayout,
    QListWidget,
    QPushButton,
    QRadioButton,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from trusviewer.domain.errors import TrusError
from trusviewer.domain.plurals import count_of
from trusviewer.domain.volume import bounding_box
from trusviewer.export.approvals import Approval
from trusviewer.export.deidentify import Examined
from trusviewer.export.preview import preview
from trusviewer.gui.widgets import theme
from trusviewer.gui.widgets.area_editor import AreaEditor
from trusviewer.gui.widgets.controls import button, line_of, resize_within_screen, silenced
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.exporting.export_preview import LayoutGroup, PreviewPicture, look_at
from trusviewer.session.session import Session
from trusviewer.session.tasks import Task, WorkerQueue
from trusviewer.session.wording import sentence

_ADVICE = (
    "What is red is blanked. Look for a name, an id or a date that is not red, and for tissue that "
    "is. Your changes apply to every picture of the layout, in this export and in later ones."
)
_STATES = {"automatic": "area found", "whole": "nothing to blank", "approved": "approved"}


class ExportPreview(QDialog):
    def __init__(
        self, parent: QWidget, session: Session, groups: list[LayoutGroup], exporting: bool
    ) -> None:
        """With `exporting`, accepting the dialog starts an export."""
        super().__init__(parent)
        self.setWindowTitle("What the export holds")
        resize_within_screen(self, 1060, 680)
        self._tasks, self._study, self._groups = session.tasks, session.study, groups
        self._drafts: dict[str, Approval] = {}
        """The changes to each layout that are not yet approved."""
        self._examined: Examined | None = None
        self._loading: Task | None = None

        self.layouts, self.editor = QListWidget(), AreaEditor()
        self.layouts.addItems([""] * len(groups))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setPageStep(1)
        self.caption, self.summary = Text(), Text(role="warning")
        self.add_box, self.set_area = QRadioButton("Add a box"), QRadioButton("Adjust the area")
        self.keep_text = QCheckBox("Keep what is outlined in yellow")
        self.keep_text.setToolTip("For tissue, or a harmless label, that was taken for a name")
        self.reset = button("Start again", self._reset)
        self.reset.setToolTip("Remove this layout's approval, area and boxes")
        self.approve = button("Approve this layout", self._approve)
        self.export = button("Export", self.accept)
        self.export.setProperty("role", "primary")
        self.close_button = button("Cancel" if exporting else "Close", self.reject)
        self._lay_out()
        self.export.setVisible(exporting)

        self.add_box.setChecked(True)
        self.set_area.toggled.connect(self._refresh)
        self.layouts.currentRowChanged.connect(self._choose_layout)
        self.slider.valueChanged.connect(self._load)
        self.keep_text.toggled.connect(lambda kept: self._change(keep_text=kept))
        self.editor.area_drawn.connect(lambda box: self._change(area=tuple(box)))
        self.editor.box_drawn.connect(
            lambda box: self._change(boxes=(*self._draft.boxes, tuple(box)))
        )
        self.layouts.setCurrentRow(0)

    def _lay_out(self) -> None:
        self.layouts.setFixedWidth(250)
        self.layouts.setSpacing(3)
        self.layouts.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        right, middle, column = QVBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        right.addWidget(self.caption)
        right.addWidget(self.editor, 1)
        right.addWidget(self.slider)
        right.addLayout(
            line_of(self.add_box, self.set_area, self.keep_text, None, self.reset, self.approve)
        )
        middle.addWidget(self.layouts)
        middle.addLayout(right, 1)
        column.addWidget(Text(_ADVICE, "quiet"))
        column.addLayout(middle, 1)
        column.addLayout(
            line_of(self.summary, self.close_button, self.export, stretch=self.summary)
        )
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)  # Enter must not approve what nobody has looked at.

    @property
    def _group(self) -> LayoutGroup:
        return self._groups[self.layouts.currentRow()]

    @property
    def _picture(self) -> PreviewPicture:
        return self._group.pictures[self.slider.value()]

    @property
    def _draft(self) -> Approval:
        return self._drafts.get(self._group.name) or self._group.approval or Approval()

    def _choose_layout(self) -> None:
        with silenced(self.slider):
            self.slider.setRange(0, len(self._group.pictures) - 1)
            self.slider.setValue(0)
        self._load()

    def _load(self) -> None:
        study, picture = self._study, self._picture
        if self._loading:
            self._loading.cancel()
        self._loading = self._tasks.start(
            WorkerQueue.LOAD, "", lambda _: look_at(study, picture), self._show, self._fail
        )
        self._show(None, "Loading…")

    def _fail(self, problem: str) -> None:
        self._show(None, sentence(problem))

    def _show(self, examined: Examined | None, notice: str = "") -> None:
        self._examined, self.editor.notice = examined, notice
        self._refresh()

    def _change(self, **changes: Any) -> None:
        self._drafts[self._group.name] = self._draft.model_copy(update=changes)
        self._refresh()

    def _approve(self) -> None:
        self._settle(self._draft)

    def _reset(self) -> None:
        self._settle(None)

    def _settle(self, approval: Approval | None) -> None:
        try:
            if approval:
                self._group.approve(approval)
            else:
                self._group.forget()
        except TrusError as error:
            self.summary.setText(sentence(str(error)))
            return
        self._drafts.pop(self._group.name, None)
        self._refresh()

    def _refresh(self) -> None:
        group, picture, examined, editor = self._group, self._picture, self._examined, self.editor
        draft = self._draft.having_seen([picture.concern])
        editor.edits_area, editor.area, editor.boxes = (
            self.set_area.isChecked(),
            draft.area,
            draft.boxes,
        )
        editor.doubtful = picture.concern.text if picture.concern else ()
        if examined and editor.edits_area and not draft.area:
            rows, columns = bounding_box(examined.found.inside) or (slice(0, 1),) * 2
            editor.area = columns.start, rows.start, columns.stop - 1, rows.stop - 1
        editor.show_picture(preview(examined, draft, show_blanked=True) if examined else None)

        doubt = group.doubt_of(picture)
        place = f"{picture.name}, {self.slider.value() + 1} of {len(group.pictures)}"
        self.caption.setText(f"{place}. Held back, as {doubt}." if doubt else place)
        self.caption.set_role("warning" if doubt else "")
        self.slider.setEnabled(len(group.pictures) > 1)
        with silenced(self.keep_text):
            self.keep_text.setChecked(draft.keep_text)
        self.keep_text.setEnabled(
            any(each.concern and each.concern.text for each in group.pictures)
        )
        changed = group.name in self._drafts
        self.approve.setEnabled(bool(examined) and (changed or group.state != "approved"))
        self.reset.setEnabled(changed or group.approval is not None)
        self._refresh_list()

    def _refresh_list(self) -> None:
        for row, group in enumerate(self._groups):
            item, held = self.layouts.item(row), len(group.held_back)
            state = f"{held} held back" if held else _STATES[group.state]
            state = "changed" if group.name in self._drafts else state
            title = f"{group.shape[1]} x {group.shape[0]}  {group.scanner}"
            item.setText(f"{title}\n{count_of(len(group.pictures), 'picture')}: {state}")
            waiting = held or group.name in self._drafts
            item.setForeground(QColor(theme.WARNING if waiting else theme.TEXT))
        held = sum(len(group.held_back) for group in self._groups)
        # An export that ignored a box just drawn would send out what the user meant to hide.
        self.export.setEnabled(not self._drafts)
        if self._drafts:
            self.summary.setText("Your changes count only once you approve their layout.")
        else:
            self.summary.setText(f"{count_of(held, 'picture')} will be left out." if held else "")

    def done(self, result: int) -> None:
        if self._loading:
            self._loading.cancel()
        super().done(result)
