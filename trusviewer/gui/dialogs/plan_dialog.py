"""Shows what adding some files would do, and asks what the files leave open."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QSplitter, QTabWidget, QVBoxLayout, QWidget

from trusviewer.domain.plurals import count_of
from trusviewer.gui.dialogs.plan_pages import ImagesPage, QuestionsPage, TablesPage
from trusviewer.gui.widgets.controls import button, line_of, resize_within_screen
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.loading.pending import PendingAddition
from trusviewer.study import wording
from trusviewer.study.plan import Plan


class PlanDialog(QDialog):
    def __init__(self, parent: QWidget, pending: PendingAddition, blinded: bool) -> None:
        """For a `blinded` reader, the changes are counted and not spelled out."""
        super().__init__(parent)
        self.setWindowTitle("Add to the study")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.pending, self._blinded = pending, blinded
        self._shown: Plan | None = None
        self.headline, self.status = Text(role="title"), Text(role="warning")
        self.questions, self.changes = QuestionsPage(pending), QPlainTextEdit(readOnly=True)
        self.tables, self.images = TablesPage(pending), ImagesPage(pending)
        self.tabs = QTabWidget()
        for page, name in (
            (self.changes, "Changes"),
            (self.tables, "Tables"),
            (self.images, "Images"),
        ):
            self.tabs.addTab(page, name)
        self.apply, self.cancel = button("Apply", pending.commit), button("Cancel", self.reject)
        self.apply.setProperty("role", "primary")
        for each in (self.apply, self.cancel):
            each.setAutoDefault(False)  # Enter in a field must not apply the plan.
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        halves.addWidget(self.questions)
        halves.addWidget(self.tabs)
        halves.setSizes([250, 300])
        column = QVBoxLayout(self)
        column.addWidget(self.headline)
        column.addWidget(halves, 1)
        column.addLayout(line_of(self.status, self.cancel, self.apply, stretch=self.status))
        resize_within_screen(self, 860, 620)
        pending.changed.connect(self._refresh)
        pending.finished.connect(self._close)
        self._refresh()
        if any(table.question for table in pending.plan.tables):
            self.tabs.setCurrentWidget(self.tables)

    def done(self, result: int) -> None:
        """A plan that is being written cannot be cancelled any more."""
        if not self.pending.committing:
            self.pending.changed.disconnect()
            super().done(result)

    def _close(self) -> None:
        self.accept()

    def _refresh(self) -> None:
        pending, plan = self.pending, self.pending.plan
        self.apply.setEnabled(plan.is_settled and not pending.busy)
        self.status.setText(pending.error)
        if plan is self._shown:
            return
        self._shown, waiting = plan, len(plan.refusals)
        if waiting:
            self.headline.setText(
                f"Nothing is added until you answer {count_of(waiting, 'question')}"
            )
        elif plan.alters_pathology:
            self.headline.setText(
                "This changes what the study already holds. Check it before you apply it"
            )
        else:
            self.headline.setText("Check what will be added")
        lines = [*plan.problems, *plan.notes, *wording.listed(plan.changes, self._blinded)]
        self.changes.setPlainText("\n".join(lines) or "Nothing so far.")
        self.questions.setVisible(bool(plan.questions))
        for page in (self.questions, self.tables, self.images):
            page.refresh()
        for page, count in ((self.tables, len(plan.tables)), (self.images, len(plan.pairings))):
            self.tabs.setTabVisible(self.tabs.indexOf(page), bool(count))
