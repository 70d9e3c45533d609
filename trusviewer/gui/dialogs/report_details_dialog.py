"""A report's date, institution and operator, and the key images that the reader has chosen."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QListWidget, QWidget

from trusviewer.domain.errors import TrusError
from trusviewer.domain.examination import NATIVE
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.gui.shell.image_views import ImageViews
from trusviewer.gui.widgets.controls import button, fill_column, line_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.report import words
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.review import key_images, typed
from trusviewer.session.session import Session

_FROM_HEADER = "The DICOM header's, if it has one"
_HOW_TO_ADD = "To add one, show it, point at its pane and press Shift+K."


class ReportDetailsDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, biopsy: Biopsy[Case]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Report details")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._lead = session, biopsy.lead
        form = QFormLayout()
        hints = {
            Topic.DATE: self._lead.date or "As in 2024-03-01",
            Topic.INSTITUTION: _FROM_HEADER,
            Topic.OPERATOR: _FROM_HEADER,
        }
        self.fields = {
            topic: QLineEdit(biopsy.detail(topic), placeholderText=hint)
            for topic, hint in hints.items()
        }
        for topic, field in self.fields.items():
            form.addRow(words.capital(topic), field)
        self._chosen = [(b, one) for b in biopsy.examination for one in key_images.of_biopsy(b)]
        self.images, self.problem = QListWidget(), Text(role="warning")
        self.images.addItems([key_images.in_words(*each) for each in self._chosen])
        self.images.setCurrentRow(0)
        self.problem.hide()
        self.remove, self.save = button("Remove", self._remove), button("Save", self._save)
        self.remove.setEnabled(bool(self._chosen))
        self.save.setDefault(True)
        self.save.setProperty("role", "primary")
        ending = line_of(self.remove, None, self.save, button("Cancel", self.reject))
        heading = Text(biopsy.patient or biopsy.main.title, "title")
        listed = Text("Key images", "heading"), self.images, Text(_HOW_TO_ADD, "quiet")
        parts = heading, form, *listed, self.problem, ending
        fill_column(self, *parts, margins=(12, 10, 12, 10), stretch=self.images)
        self.resize(440, 380)

    def _remove(self) -> None:
        if (row := self.images.currentRow()) >= 0:
            self.images.takeItem(row)
            del self._chosen[row]
        self.remove.setEnabled(bool(self._chosen))

    def _save(self) -> None:
        lead, say = self._lead, self._session.reader.say
        try:
            entries = {
                (WHOLE, topic): typed.parsed(lead, WHOLE, topic, field.text())
                for topic, field in self.fields.items()
            }
        except TrusError as error:
            self.problem.say(f"Not saved: {error}")
            return
        for biopsy in lead.examination:
            kept = key_images.stored([one for owner, one in self._chosen if owner is biopsy])
            own = entries if biopsy is lead else dict.fromkeys(entries)
            say(biopsy, own | {(WHOLE, Topic.KEY_IMAGES): kept})
        self.accept()


def edit_details(parent: QWidget, session: Session) -> None:
    if biopsy := session.reader.biopsy:
        ReportDetailsDialog(parent, session, biopsy).open()


def toggle_key_image(session: Session, views: ImageViews) -> None:
    """Add the slice or frame of the pane in use to the report's key images, or take it out."""
    case, biopsy, pane = session.current, session.reader.biopsy, views.shown.active_pane
    if case is None or biopsy is None:
        return
    is_frame = case.frame or pane is views.volume.native.pane
    before = key_images.of_biopsy(biopsy)
    try:
        axis = NATIVE if is_frame else pane.canvas.plane.normal
        one = key_images.key_image(case, axis, pane.canvas.index)
        after = [each for each in before if each != one] if one in before else [*before, one]
        session.reader.say(biopsy, {(WHOLE, Topic.KEY_IMAGES): key_images.stored(after)})
    except TrusError as error:
        session.report_error(f"No key image was added: {error}")
        return
    change = "is no longer" if one in before else "is"
    session.noted.emit(f"{key_images.in_words(biopsy, one)} {change} a key image of the report")
