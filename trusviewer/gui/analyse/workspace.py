"""The Analyse workspace: numbers and charts above a table, and the open case beside them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QMenuBar, QSplitter, QStackedWidget, QTabWidget, QWidget

from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.cores.assessment import CoreAssessment
from trusviewer.evaluation.cores.cohort import FACTORS
from trusviewer.evaluation.frames.assessment import FrameAssessment
from trusviewer.evaluation.glands.assessment import PER_CASE
from trusviewer.evaluation.predictors import Predictor
from trusviewer.gui.analyse.case_pane import CasePane
from trusviewer.gui.analyse.commands import Commands
from trusviewer.gui.analyse.headline import Headline
from trusviewer.gui.analyse.pages import (
    AnalysisPage,
    ChoicePage,
    ComparePage,
    FeaturesPage,
    ScoresPage,
    VolumesPage,
)
from trusviewer.gui.analyse.picture_pages import FigurePage, GalleryPage
from trusviewer.gui.analyse.readers_page import ReadersPage
from trusviewer.gui.analyse.sources import Sources
from trusviewer.gui.analyse.table import CaseTable
from trusviewer.gui.shell.bars import Banner
from trusviewer.gui.widgets.controls import fill_column, silenced
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.analysis import core_charts, gland_charts
from trusviewer.session.analysis.state import Analysis
from trusviewer.session.analysis.study_cohort import StudyCohort
from trusviewer.session.session import Session
from trusviewer.session.wording import sentence

_WELCOME = (
    "To see where a model fails, choose a cohort above, or drop its folder here\n\n"
    "Cores: frames/ with metadata.csv.  Glands: images/ with masks/, or accepted outlines\n\n"
    "The gland on frames: frames/ with labels/, or accepted outlines\n\n"
    "Another tool's scores or masks can stand in for a model\n\n"
    "Readers compares the people who have read the open study"
)
_CORE_TABS, _GLAND_TABS = (
    ("Scores", "Breakdown", "Errors", "Features", "Examples"),
    ("Cases", "Apex to base", "Volumes"),
)


class AnalyseWorkspace(QWidget):
    def __init__(
        self,
        session: Session,
        menu_bar: QMenuBar,
        show_review: Callable[[], object],
        train_on: Callable[[Path, str], None],
    ) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        analysis = self.analysis = Analysis(session)
        self.commands = Commands(analysis, menu_bar, show_review, train_on, self.compare_readers)
        self._make_readers = partial(ReadersPage, session, show_review, self.commands.new_folder)
        self.readers: ReadersPage | None = None
        actions = self.commands.by_name
        self.sources, self.headline, self.banner = (
            Sources(analysis, actions),
            Headline(analysis),
            Banner(),
        )
        self.table, self.case = CaseTable(analysis, actions), CasePane(analysis, actions)
        self.notice, self.tabs = Text(role="welcome"), QTabWidget(documentMode=True)
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        measures = [measure.title for measure in PER_CASE]
        self.pages: dict[str, AnalysisPage] = {
            "Scores": ScoresPage(analysis),
            "Breakdown": ChoicePage(
                analysis, FACTORS, lambda a, n: core_charts.breakdown(a, FACTORS[n])
            ),
            "Errors": GalleryPage(analysis),
            "Features": FeaturesPage(analysis),
            "Examples": FigurePage(analysis, actions["figure"].trigger),
            "Cases": ChoicePage(
                analysis, measures, lambda a, n: gland_charts.by_case(a, PER_CASE[n])
            ),
            "Apex to base": ChoicePage(
                analysis, measures, lambda a, n: gland_charts.by_third(a, PER_CASE[n])
            ),
            "Volumes": VolumesPage(analysis),
            "Frames": ChoicePage(
                analysis,
                [measure.title for measure in FrameAssessment.measures],
                lambda a, n: gland_charts.by_case(a, FrameAssessment.measures[n]),
            ),
            "Compare": ComparePage(analysis),
        }
        for name, page in self.pages.items():
            self.tabs.addTab(page, name)
        self._lay_out()
        self._cohort: object = None
        self._first_tab = ""
        self.tabs.currentChanged.connect(lambda _: self.refresh())
        analysis.changed.connect(self.refresh)
        analysis.problems.connect(self.banner.add)
        session.worklist.listed.connect(self.refresh)
        session.display.events.probe_at_top.connect(self.refresh, max_args=0)

    def _lay_out(self) -> None:
        rows, left = QSplitter(Qt.Orientation.Vertical), QWidget()
        rows.addWidget(self.tabs)
        rows.addWidget(self.table)
        rows.setCollapsible(0, False)
        rows.setSizes([330, 230])
        fill_column(left, self.headline, rows, spacing=2, stretch=rows)
        self._results, self._stack = QSplitter(childrenCollapsible=False), QStackedWidget()
        self._results.addWidget(left)
        self._results.addWidget(self.case)
        self._results.setSizes([900, 450])
        self._stack.addWidget(self.notice)
        self._stack.addWidget(self._results)
        parts = self.sources, self._stack, self.banner
        fill_column(self, *parts, margins=(6, 4, 6, 0), spacing=4, stretch=self._stack)

    def ask(self, source: Path | StudyCohort, predictors: list[Predictor]) -> None:
        """Analyse, and open at the comparison or at the errors."""
        self._first_tab = "Compare" if len(predictors) > 1 else "Errors"
        self.analysis.analyse(source, predictors)

    def compare_readers(self) -> None:
        """Show the readers' agreement, until a model is next analysed."""
        self.analysis.cancel()
        if self.readers is None:
            self.readers = self._make_readers()
            self._stack.addWidget(self.readers)
        self._stack.setCurrentWidget(self.readers)
        self.readers.analyse()
        self.refresh()

    def refresh(self) -> None:
        analysis, assessment = self.analysis, self.analysis.assessment
        of_readers = self._stack.currentWidget() is self.readers and not analysis.busy()
        self.commands.refresh(self.isVisible(), of_readers)
        if not self.isVisible():
            return
        self.sources.refresh(of_readers)
        if of_readers:
            return
        self._stack.setCurrentWidget(self._results if assessment else self.notice)
        if assessment is None:
            if analysis.busy():
                self.banner.clear()
            self.notice.setText(
                "Analysing…" if analysis.busy() else sentence(analysis.failure or _WELCOME)
            )
            return
        if assessment.cohort is not self._cohort:
            self._cohort = assessment.cohort
            self._offer_tabs(assessment)
            self.table.view.setFocus()
        self.headline.refresh(assessment)
        self.table.refresh(assessment)
        self.case.refresh(assessment)
        cast(AnalysisPage, self.tabs.currentWidget()).refresh(assessment)

    def _offer_tabs(self, assessment: Assessment) -> None:
        names = _CORE_TABS if isinstance(assessment, CoreAssessment) else _GLAND_TABS
        offered = [self.pages[name] for name in names]
        if isinstance(assessment, FrameAssessment):
            offered = [self.pages["Frames"]]
        if assessment.compares:
            offered.append(self.pages["Compare"])
        current = self.pages.get(self._first_tab, self.tabs.currentWidget())
        self._first_tab = ""
        with silenced(self.tabs):
            for index, page in enumerate(self.pages.values()):
                self.tabs.setTabVisible(index, page in offered)
            self.tabs.setCurrentWidget(current if current in offered else offered[0])

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def setVisible(self, visible: bool) -> None:
        """Not `hideEvent`: a window sends that as it is destroyed, when its children are gone."""
        super().setVisible(visible)
        if not visible:
            self.refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if [url.isLocalFile() for url in event.mimeData().urls()] == [True]:
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.analysis.analyse(Path(event.mimeData().urls()[0].toLocalFile()))
        event.acceptProposedAction()
