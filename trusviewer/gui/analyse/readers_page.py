"""Agreement between the open study's readers, with the worst disagreements first."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTableView, QTreeWidget, QTreeWidgetItem, QWidget

from trusviewer.domain.progress import Progress
from trusviewer.evaluation.readers.agreement import Agreement, PairAgreement
from trusviewer.gui.analyse.plot import Plot
from trusviewer.gui.analyse.table import Cells
from trusviewer.gui.readers.name_dialog import with_name
from trusviewer.gui.widgets.controls import Choice, button, fill_column, line_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.analysis.chart import Pick
from trusviewer.session.readers import actions, results
from trusviewer.session.readers.loading import study_agreement
from trusviewer.session.session import Session
from trusviewer.session.tasks import Task, WorkerQueue
from trusviewer.session.wording import sentence


class ReadersPage(QWidget):
    def __init__(
        self,
        session: Session,
        show_review: Callable[[], object],
        ask_new_folder: Callable[[str, str], Path | None],
    ) -> None:
        super().__init__()
        self._session, self._show_review, self._ask_folder = session, show_review, ask_new_folder
        self.agreement: Agreement | None = None
        self._task: Task | None = None
        self._study_path = session.study.path
        self.notice = Text(role="welcome")
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.pairs, self.remarks, self.cautions = Choice(), Text(), Text(role="warning")
        self.pairs.activated.connect(lambda _: self._show_pair())
        self.figures = QTreeWidget()
        self.figures.setRootIsDecorated(False)
        self.figures.setHeaderLabels(["Measure", "Value", "95% interval", "Based on"])
        self.figures.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.volumes, self.scores = Plot(self._picked), Plot()
        self.cells, self.table = Cells(), QTableView(showGrid=False, wordWrap=False)
        self.table.setModel(self.cells)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.table.horizontalHeader().setHighlightSections(False)
        self.table.doubleClicked.connect(lambda _: self._open(adjudicating=False))
        self.table.selectionModel().currentRowChanged.connect(
            lambda index: self.volumes.canvas.mark(index.row())
        )
        self.compare = button("Compare in Review", partial(self._open, adjudicating=False))
        self.adjudicate = button("Adjudicate from here", partial(self._open, adjudicating=True))
        self.save = button("Save results…", self._save)
        numbers = fill_column(QWidget(), self.pairs, self.figures, self.remarks, spacing=4)
        numbers.setFixedWidth(440)
        charts = QWidget()
        charts.setLayout(line := line_of(numbers))
        line.setContentsMargins(0, 0, 0, 0)
        line.addWidget(self.volumes, 3)
        line.addWidget(self.scores, 2)
        line.addStretch()
        heading = Text("Cases, the worst disagreement first", "strong")
        bar = line_of(heading, self.compare, self.adjudicate, self.save, stretch=heading)
        self._results = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._results.addWidget(charts)
        self._results.addWidget(fill_column(QWidget(), self.cautions, bar, self.table, spacing=2))
        fill_column(self, self.notice, self._results)
        session.worklist.listed.connect(self._forget_other_study)

    def _forget_other_study(self) -> None:
        if self._session.study.path != self._study_path:
            self._say("Another study has been opened. Choose Readers to compare its readers")

    def _say(self, words: str) -> None:
        if self._task:
            self._task.cancel()
        self.agreement = None
        self._results.hide()
        self.notice.say(sentence(words))

    def analyse(self) -> None:
        session = self._session
        session.finish_edits()
        study, saved = session.study, session.tasks.mark(WorkerQueue.SAVE)
        scan_ids, self._study_path = {case.scan.id for case in session.cases}, study.path

        def work(progress: Progress) -> Agreement:
            saved()
            return study_agreement(study, scan_ids, progress)

        self._say("Comparing the readers…")
        self._task = session.tasks.start(
            WorkerQueue.EXPORT, "Comparing the readers", work, self._show, self._say
        )

    def _show(self, agreement: Agreement) -> None:
        self.agreement = agreement
        self.notice.hide()
        self._results.show()
        self.pairs.offer([results.pair_title(pair) for pair in agreement.pairs], 0)
        unread = [f"{len(agreement.problems)} not read: {p}" for p in agreement.problems[:1]]
        self.cautions.say(". ".join(agreement.cautions + unread))
        self._show_pair()

    @property
    def pair(self) -> PairAgreement:
        assert self.agreement is not None
        return self.agreement.pairs[self.pairs.currentIndex()]

    def _show_pair(self) -> None:
        pair = self.pair
        self.figures.clear()
        self.figures.addTopLevelItems([QTreeWidgetItem(list(r)) for r in results.figure_rows(pair)])
        for column in range(4):
            self.figures.resizeColumnToContents(column)
        self.remarks.say("\n".join(results.remarks(pair)))
        self.volumes.setVisible(bool(pair.bland_altman.count))
        self.volumes.show_chart(results.volume_chart(pair, _picking))
        self.scores.setVisible(bool(len(pair.scores)))
        self.scores.show_chart(results.score_chart(pair))
        charted = pair.bland_altman.count or len(pair.scores)
        self._results.setSizes([300, 320] if charted else [220, 400])
        rows = np.arange(len(pair.cases))
        self.cells.show(results.columns(pair), rows, np.ones(len(rows), bool))
        self.table.resizeColumnsToContents()
        self.table.selectRow(0)

    def _picked(self, pick: Pick) -> None:
        if pick.row is not None:
            self.table.selectRow(pick.row)

    def _open(self, adjudicating: bool) -> None:
        """Page through the cases in Review from the chosen one, in this order."""
        session, first = self._session, max(self.table.currentIndex().row(), 0)
        cases = [*self.pair.cases[first:], *self.pair.cases[:first]]
        go = partial(actions.adjudicate, session, adjudicating, [case.scan_id for case in cases])
        self._show_review()
        if adjudicating:
            with_name(self.window(), session, "Who is adjudicating?", go)
        else:
            go()

    def _save(self) -> None:
        agreement, session = self.agreement, self._session
        if agreement and (folder := self._ask_folder("Where to save the results", "readers")):
            session.tasks.start(
                WorkerQueue.EXPORT,
                "Saving results",
                lambda _: results.save(agreement, folder, self._study_path),
                lambda _: session.noted.emit(f"Saved the results in {folder}"),
                self.cautions.say,
            )


def _picking(row: int) -> Pick:
    return Pick("", lambda _: np.empty(0, bool), row)
