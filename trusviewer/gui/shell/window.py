"""The main window: worklist, tools, image and findings."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QEvent, QSettings
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QMainWindow,
    QWidget,
)

from trusviewer.gui.dialogs import file_dialogs, report_dialogs
from trusviewer.gui.readers.readers_bar import ReaderButton, ReadersBar
from trusviewer.gui.review.case_panel import CasePanel
from trusviewer.gui.review.core_strip import CoreStrip
from trusviewer.gui.review.core_table import CoreTableView
from trusviewer.gui.review.image_details import ImageDetails
from trusviewer.gui.review.worklist import WorklistView
from trusviewer.gui.shell.action_table import FILE, ORIENTATION_MENU, table
from trusviewer.gui.shell.actions import Actions
from trusviewer.gui.shell.bars import Banner, StatusBar, UnsavedBar
from trusviewer.gui.shell.image_views import ImageViews
from trusviewer.gui.shell.key_answers import KeyAnswers
from trusviewer.gui.shell.layout import PanelLayout
from trusviewer.gui.shell.mailbox import Mailbox, finish_saving
from trusviewer.gui.shell.messages import MessageCorner, Note
from trusviewer.gui.shell.recent import RecentStudies
from trusviewer.gui.shell.view_actions import LAYOUT_MENU, view_table
from trusviewer.gui.shell.welcome import Welcome
from trusviewer.gui.shell.workspaces import ANALYSE, REVIEW, TRAIN, Workspaces
from trusviewer.gui.tools.tool_bar import ToolBar
from trusviewer.gui.tools.tool_strip import ToolStrip
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer.frame_view import FrameView
from trusviewer.gui.viewer.volume_view import VolumeView
from trusviewer.gui.widgets.controls import fill_column
from trusviewer.gui.widgets.theme import Text, styled_afterwards
from trusviewer.session import wording
from trusviewer.session.case import Case, Change
from trusviewer.session.loading.file_opener import FileOpener, Paths
from trusviewer.session.loading.outside_changes import OutsideChanges
from trusviewer.session.prediction.preparer import Preparer
from trusviewer.session.session import Session
from trusviewer.session.settings import Settings, settings_path

if TYPE_CHECKING:
    from trusviewer.gui.analyse.workspace import AnalyseWorkspace
    from trusviewer.gui.train.next_steps import AnalysisRequest
    from trusviewer.gui.train.workspace import TrainWorkspace

_NEEDING_A_PANEL = {"search": True} | dict.fromkeys(
    ("layers", "tab", "pathology", "psa", "age", "notes"), False
)
"""The actions that unfold a side panel, and whether that is the left one."""


class Window(QMainWindow):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.setWindowTitle("TRUS Viewer (research use only)")
        self.setAcceptDrops(True)
        session = self.session = Session(Mailbox(self).posted.emit, settings)
        self.opener, self._preparer = FileOpener(session), Preparer(session)
        self._outside = OutsideChanges(session)
        self.banner, self.status = Banner(), StatusBar(session)
        self.worklist, self.strip = WorklistView(session), CoreStrip(session)
        self.toolbox = Toolbox(session)
        self.volume_view = VolumeView(session, self.toolbox)
        self.frame_view = FrameView(session, self.toolbox)
        self.views = ImageViews(session, self.toolbox, self.volume_view, self.frame_view)
        makers = {REVIEW: lambda: self.panels, ANALYSE: self._analyse, TRAIN: self._train}
        self.workspaces = Workspaces(session, makers)
        rows = table(self, session, self.views, self.worklist, self.workspaces, self.open)
        rows += view_table(session, self.views, lambda: self.panels)
        self.commands = Actions(self.menuBar(), rows, self.views)
        actions, menus = self.commands.by_name, self.commands.menus
        self.recent, self.notice = (
            RecentStudies(self, session.worklist, self.open),
            Text(role="welcome"),
        )
        menus[FILE].insertMenu(actions["demo"], self.recent)
        self.worklist.addAction(actions["accept"])
        self.welcome = Welcome(self.notice, actions, self.recent)
        self.views.addWidget(self.welcome)
        self.tools = ToolStrip(session, actions)
        with styled_afterwards():
            self.findings = ImageDetails(session, actions, menus[ORIENTATION_MENU])
            self.cores, self.panel = (
                CoreTableView(session),
                CasePanel(session, actions, self.findings),
            )
            self.unsaved = UnsavedBar(session.autosaver, actions["save_as"], self._discard)
            cases = fill_column(QWidget(), self.worklist.bar, self.worklist, spacing=0)
            self.readers = ReadersBar(session, actions)
            self.reader_button = ReaderButton(session, actions["author"])
            self.status.addPermanentWidget(self.reader_button)
            parts = self.tools, self.views, self.readers, self.strip
            centre = fill_column(QWidget(), *parts, spacing=2, stretch=self.views)
            self.toolbar, lists = ToolBar(actions, menus[LAYOUT_MENU]), (cases, self.cores)
            self.panels: PanelLayout = PanelLayout(self, self.toolbar, lists, centre, self.panel)
            self.messages = MessageCorner(self.panels, self.panels.left, self.banner, self.unsaved)
            self.note = Note(self)
            self._answers = KeyAnswers(self, session, self.commands, self.workspaces, self.note.say)
            self._answers.guard(self.worklist, self.cores)
            self.menuBar().setNativeMenuBar(False)  # A system's own bar has no corner for the tabs.
            self.menuBar().setCornerWidget(self.workspaces.tabs)
            self.setCentralWidget(self.workspaces)
            self.workspaces.open(REVIEW)
        self.setStatusBar(self.status)
        self._store: QSettings | None = None
        self._put_off: set[Callable[[], None]] = set()

        for view in (self.volume_view, self.frame_view):
            view.position_changed.connect(self.status.show_position)
        session.problems.connect(self.banner.add)
        session.plan_awaits.connect(partial(file_dialogs.show_plan, self, session))
        session.noted.connect(self.status.say)
        session.models.refused.connect(self._say_refusal)
        save_pane = partial(report_dialogs.save_pane, self, session)
        actions["picture"].triggered.connect(lambda: save_pane(self.pane_in_use))
        actions["picture_map"].triggered.connect(lambda: save_pane(self.panel.map))
        actions["reset_layout"].triggered.connect(self.panels.reset)
        self.panels.folded.connect(self._refresh_image)
        for name, left in _NEEDING_A_PANEL.items():
            actions[name].triggered.connect(lambda _=False, left=left: self.panels.set_open(left))
        self.tools.levels.chosen.connect(self.views.set_levels)
        self.toolbox.lifted.connect(self._lifted)

        session.worklist.selected.connect(self._selected)
        session.worklist.case_changed.connect(self._case_changed)
        session.display.events.connect(self._refresh_image, max_args=0)
        session.display.events.probe_at_top.connect(self.strip.refresh, max_args=0)
        session.comparison.changed.connect(self._refresh_image)
        reader = session.reader
        for signal in (
            reader.chosen,
            reader.changed,
            session.worklist.listed,
            session.settings_changed,
        ):
            signal.connect(self.refresh, max_args=0)
        self.workspaces.opened.connect(self.refresh)
        self.refresh()

    def resume(self) -> None:
        """Take up the last window's layout and recent studies, and keep them for the next."""
        path = settings_path().with_name("window.ini")
        self._store = QSettings(str(path), QSettings.Format.IniFormat)
        self.panels.restore(self._store)
        self.recent.keep_in(self._store)

    @property
    def pane_in_use(self) -> QWidget:
        """The pane that last had the mouse or the keyboard."""
        volume, shown = self.volume_view, self.views.shown
        others = (self.panel.map, volume.stage, volume.needle, volume.frame)
        focused = next((pane for pane in others if pane is self.focusWidget()), None)
        return focused or (shown.active_pane if shown.isVisible() else self.panel.map)

    def open(self, paths: Paths) -> None:
        self.banner.clear()
        self.worklist.search.clear()
        self.worklist.kind.setCurrentIndex(0)
        self.workspaces.open(REVIEW)
        self._preparer.warm_up()
        self.opener.open(paths, self.views.setFocus)

    def _analyse(self) -> QWidget:
        from trusviewer.gui.analyse.workspace import AnalyseWorkspace

        def train_on(folder: Path, reads: str) -> None:
            cast("TrainWorkspace", self.workspaces.open(TRAIN)).new_job.use_data(folder, reads)

        to_review = partial(self.workspaces.open, REVIEW)
        page = AnalyseWorkspace(self.session, self.menuBar(), to_review, train_on)
        self.status.cancel.clicked.connect(lambda: page.analysis.cancel())
        self.commands.by_name["cancel"].triggered.connect(
            lambda: page.analysis.cancel() if page.isVisible() else None
        )
        return page

    def _train(self) -> QWidget:
        from trusviewer.gui.train.workspace import TrainWorkspace

        def analyse(request: "AnalysisRequest") -> None:
            page = self.workspaces.open(ANALYSE)
            if self.workspaces.name == ANALYSE:  # Blinded reading keeps it shut.
                cast("AnalyseWorkspace", page).ask(*request)

        return TrainWorkspace(self.session, partial(self.workspaces.open, REVIEW), analyse)

    def _discard(self) -> None:
        if file_dialogs.may_lose_edits(self, self.session):
            self.session.discard_unsaved()

    def _selected(self) -> None:
        self.status.position.clear()
        self.refresh()

    def _case_changed(self, case: Case, change: Change) -> None:
        biopsy = self.session.worklist.biopsy
        if biopsy is None or case not in (*biopsy.visit, *biopsy.examination_cases):
            return
        self._refresh_image()
        if change & (Change.IMAGE | Change.STATE):
            self._turn_page()
        if change is not Change.VIEW:
            self._refresh_biopsy()

    def refresh(self) -> None:
        self._refresh_image()
        self._turn_page()
        self._refresh_biopsy()

    def _turn_page(self) -> None:
        case, page = self.session.current, cast(QWidget, self.welcome)
        if case and (case.image or case.is_rebuilding):
            page = self.frame_view if case.frame else self.volume_view
        self.welcome.show_case(case)
        self.views.turn_to(page)
        self.tools.setVisible(bool(self.session.cases))
        self.panels.show_panels(bool(self.session.cases))
        self.toolbar.show_case(case)

    def _refresh_biopsy(self) -> None:
        self.panel.refresh()
        self.cores.refresh()
        self._refresh_unless_drawing(self.strip.refresh)

    def _refresh_unless_drawing(self, refresh: Callable[[], None]) -> None:
        """A bar under the image takes its room from the panes, so it waits for a stroke's end."""
        if self.toolbox.drawing:
            self._put_off.add(refresh)
        else:
            refresh()

    def _say_refusal(self, case: Case, reason: str) -> None:
        if case is self.session.current and not self.panel.show_refusal(reason):
            self.note.say(wording.refusal(reason))

    def _lifted(self) -> None:
        while self._put_off:
            self._put_off.pop()()
        if self.views.shown is self.frame_view:
            self.views.refresh()

    def _refresh_image(self) -> None:
        self.views.refresh()
        case = self.session.current
        self.findings.show_case(case)
        self.tools.refresh()
        self._refresh_unless_drawing(self.readers.refresh)
        # No key may edit a case that is out of sight.
        self.commands.refresh(case if self.workspaces.name == REVIEW else None)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self._outside.look()
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])
        event.acceptProposedAction()

    def closeEvent(self, event: QCloseEvent) -> None:
        finish_saving(self.session)
        if self.session.autosaver.failed and not file_dialogs.may_lose_edits(self, self.session):
            event.ignore()
            return
        if self._store:
            self.panels.save(self._store)
        self.hide()
        self.stop_work()

    def stop_work(self) -> None:
        self.session.display.playing = False
        self.volume_view.stage.renderer.close()
        self.session.models.child.close()
        self.session.tasks.close()
