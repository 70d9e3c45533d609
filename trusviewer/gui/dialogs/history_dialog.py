"""A patient's biopsies side by side, with their dates and their order to confirm."""

import math
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QScrollArea, QWidget

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.figures.figure import Figure
from trusviewer.gui.shell.mailbox import finish_saving
from trusviewer.gui.viewer.figure_view import FigureView
from trusviewer.gui.widgets.controls import button, fill_column, line_of, resize_within_screen
from trusviewer.gui.widgets.theme import Text
from trusviewer.report import history as side_by_side
from trusviewer.report import words
from trusviewer.report.biopsy_summary import BiopsySummary
from trusviewer.report.core_map import core_map
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.review import history, typed
from trusviewer.session.review.reporting import Report
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue

_NAMES_WIDTH, _GAP, _MOST_IN_SIGHT = 110, 18, 3


class _Map(FigureView):
    def __init__(self, session: Session, sheet: BiopsySummary) -> None:
        super().__init__(session)
        self._figure = core_map(sheet.rows, None, sheet.map_kind)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedSize(*map(math.ceil, self._figure.size))

    @property
    def figure(self) -> Figure:
        return self._figure


class HistoryDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, biopsy: Biopsy[Case]) -> None:
        super().__init__(parent)
        self.setWindowTitle("The patient's biopsies")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._biopsy = session, biopsy
        self._columns: list[tuple[Biopsy[Case], BiopsySummary]] = []
        self.dates: list[QLineEdit] = []
        self.changes: list[Text] = []
        self.ordering, self.problem = Text("Reading the images…"), Text(role="warning")
        self.confirm = button("They were taken in this order", self._confirm)
        self.withdraw = button("Withdraw the order", partial(self._store_order, {}))
        self.confirm.setProperty("role", "primary")
        self._table = QScrollArea(widgetResizable=True)
        self._table.setFrameShape(QScrollArea.Shape.NoFrame)
        buttons = self.confirm, self.withdraw, button("Close", self.reject)
        for each in buttons:
            each.setAutoDefault(False)
        for widget in (self.confirm, self.withdraw, self.problem):
            widget.hide()
        parts = Text(biopsy.patient, "title"), self._table, self.ordering, self.problem
        ending = line_of(*buttons[:2], None, buttons[2])
        fill_column(self, *parts, ending, margins=(12, 10, 12, 10), stretch=self._table)
        count = min(max(len(history.in_order(biopsy)), 2), _MOST_IN_SIGHT)
        resize_within_screen(self, _NAMES_WIDTH + 50 + count * (280 + _GAP), 540)
        self._read()

    def _read(self) -> None:
        """Have the biopsies summarised from the saved study, as a report would."""
        session, leads = self._session, history.in_order(self._biopsy)
        finish_saving(session)
        study, blind_reader, keys = session.study, session.blind_reader, [b.key for b in leads]

        def work(_: Progress) -> list[BiopsySummary]:
            report = Report(study, blind_reader=blind_reader)
            return report.over_time(report.with_keys(keys))

        def done(sheets: list[BiopsySummary]) -> None:
            self._columns = list(zip(leads, sheets, strict=True))
            self._show()

        def failed(why: str) -> None:
            self.ordering.say("")
            self.problem.say(why)

        if session.autosaver.failed:
            failed("Some entries are not saved; save the study elsewhere first")
        else:
            task = session.tasks.start(WorkerQueue.EXPORT, "", work, done, failed)
            self.finished.connect(lambda: task.cancel())

    def _show(self, rearranged: bool = False) -> None:
        sheets = [sheet for _, sheet in self._columns]
        course, grid = sheets[0].course, QGridLayout(table := QWidget())
        grid.setHorizontalSpacing(_GAP)
        grid.setColumnMinimumWidth(0, _NAMES_WIDTH - _GAP)
        names = ["Date", "", *side_by_side.figures(sheets[0])]
        for line, name in enumerate(names, 1):
            grid.addWidget(Text(name, "quiet"), line, 0)
        self.dates, self.changes = [], []
        for number, (biopsy, sheet) in enumerate(self._columns):
            buttons = [button("Open", partial(self._open, biopsy))]
            if number and course.rank is None:
                buttons.insert(0, button("Move earlier", partial(self._move_earlier, number)))
            for each in buttons:
                each.setAutoDefault(False)
            name = f"Biopsy {sheet.biopsy[0]}" if sheet.is_listed else sheet.image_name
            heading = line_of(title := Text(name, "title"), None, *buttons)
            title.setMinimumWidth(110)
            date = QLineEdit(sheet.date, placeholderText="Not known. Type it as in 2024-03-01")
            date.setAccessibleName(f"Date of {name}")
            date.editingFinished.connect(partial(self._enter_date, biopsy, date))
            self.dates.append(date)
            self.changes.append(Text("" if rearranged else words.upgrade(sheet), "warning"))
            values = [Text(value) for value in side_by_side.figures(sheet).values()]
            values[0].set_role("strong")
            grid.addLayout(heading, 0, number + 1)
            cells = date, self.changes[-1], *values, _Map(self._session, sheet)
            for line, cell in enumerate(cells, 1):
                grid.addWidget(cell, line, number + 1, Qt.AlignmentFlag.AlignTop)
        grid.setRowStretch(len(names) + 2, 1)
        grid.setColumnStretch(len(sheets) + 1, 1)
        if old := self._table.takeWidget():
            old.deleteLater()  # One of its buttons may be what led here.
        self._table.setWidget(table)
        said = "This order is not yet confirmed." if rearranged else side_by_side.ordering(sheets)
        self.ordering.say(said if len(sheets) > 1 else "The study holds no other biopsy.")
        problems = dict.fromkeys(p for sheet in sheets for p in sheet.problems)
        self.problem.say(". ".join([*problems, *side_by_side.disputes(sheets)]))
        self.confirm.setVisible(course.rank is None)
        self.withdraw.setVisible("reader" in course.evidence)

    def _open(self, biopsy: Biopsy[Case]) -> None:
        self._session.select(biopsy.main)
        self.accept()

    def _move_earlier(self, number: int) -> None:
        self._columns.insert(number - 1, self._columns.pop(number))
        self._show(rearranged=True)

    def _confirm(self) -> None:
        try:
            self._store_order(history.marks_for([biopsy for biopsy, _ in self._columns]))
        except TrusError as error:
            self.problem.say(words.capital(str(error)))

    def _store_order(self, marks: dict[Biopsy[Case], str]) -> None:
        for biopsy, _ in self._columns:
            entry = {(WHOLE, Topic.ORDER): marks.get(biopsy)}
            self._session.reader.say(biopsy, {**entry}, new_step=False)
        self._read()

    def _enter_date(self, biopsy: Biopsy[Case], field: QLineEdit) -> None:
        if not field.isModified():
            return
        field.setModified(False)
        try:
            date = typed.parsed(biopsy, WHOLE, Topic.DATE, field.text())
        except TrusError as error:
            self.problem.say(f"Not entered: {error}")
            return
        self._session.reader.say(biopsy, {(WHOLE, Topic.DATE): date})
        if self.isVisible():
            self._read()


def compare_biopsies(parent: QWidget, session: Session) -> None:
    if biopsy := session.reader.biopsy:
        HistoryDialog(parent, session, biopsy).open()
