"""The main window: worklist, tools, image and findings."""

from pathlib import Path

from PySide6.QtCore import QCoreApplication, QEvent, QSettings
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QLineEdit,
    QMainWindow,
    QPlainTextEdit,
    QStackedWidget,
    QWidget,
)

from trusviewer.domain.volume import Review
from trusviewer.gui.dialogs import file_dialogs
from trusviewer.gui.review.case_panel import CasePanel
from trusviewer.gui.review.core_strip import CoreStrip
from trusviewer.gui.review.core_table import CoreTable
from trusviewer.gui.review.image_details import ImageDetails
from trusviewer.gui.review.worklist import Worklist
from trusviewer.gui.shell.action_table import ORIENTATION_MENU
from trusviewer.gui.shell.actions import Actions
from trusviewer.gui.shell.bars import Banner, StatusBar, UnsavedBar
from trusviewer.gui.shell.layout import Layout
from trusviewer.gui.shell.mailbox import Mailbox
from trusviewer.gui.shell.recent import RecentStudies
from trusviewer.gui.shell.welcome import Welcome
from trusviewer.gui.shell.workspaces import REVIEW, Workspaces
from trusviewer.gui.tools.tool_strip import ToolStrip
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer.frame_view import FrameView
from trusviewer.gui.viewer.volume_view import VolumeView
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.case import Case
from trusviewer.session.loading.demo import demo_paths
from trusviewer.session.loading.file_opener import Paths
from trusviewer.session.loading.images import automatic_levels
from trusviewer.session.loading.pending import PendingAddition
from trusviewer.session.session import Session
from trusviewer.session.settings import Settings, settings_path
from trusviewer.session.tasks import WorkerQueue
from trusviewer.session.view.display import Display


class Window(QMainWindow):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.setWindowTitle("TRUS Viewer (research use only)")
        self.setAcceptDrops(True)
        session = self.session = Session(Mailbox(self).posted.emit, settings)
        self.banner, self.status = Banner(), StatusBar(session)
        self.worklist, self.strip = Worklist(session), CoreStrip(session)
        self.toolbox = Toolbox(session)
        self.volume_view = VolumeView(session, self.toolbox)
        self.frame_view = FrameView(session, self.toolbox)
        self.views, self.recent = QStackedWidget(), RecentStudies(self)
        self.commands = Actions(self)
        self.notice = Text(role="welcome")
        self.welcome = Welcome(self.notice, self.commands.by_name, self.recent)
        for page in (self.welcome, self.volume_view, self.frame_view):
            self.views.addWidget(page)
        self.findings = ImageDetails(
            session, self.commands.by_name, self.commands.menus[ORIENTATION_MENU]
        )
        self.cores = CoreTable(session)
        self.panel = CasePanel(session, self.commands.by_name, self.findings)
        self.tools = ToolStrip(session, self.commands.by_name)
        self.unsaved = UnsavedBar(
            session.autosaver, self.commands.by_name["save_as"], self._discard
        )
        self.panels = Layout(self)
        self.workspaces = Workspaces(self, self.panels.columns, self._refresh)
        self.menuBar().setNativeMenuBar(False)  # A system's own bar has no corner for the tabs.
        self.menuBar().setCornerWidget(self.workspaces.tabs)
        self.setCentralWidget(self.workspaces)
        self.setStatusBar(self.status)
        self._store: QSettings | None = None

        for view in (self.volume_view, self.frame_view):
            view.position_changed.connect(self.status.position.setText)
        session.problems.connect(self.banner.add)
        session.plan_awaits.connect(self._show_plan)
        session.noted.connect(self.status.say)
        session.reader.chosen.connect(self._refresh)
        session.reader.changed.connect(self._refresh, max_args=0)
        session.listed.connect(self._refresh)
        session.selected.connect(self._selected)
        session.case_changed.connect(self._case_changed)
        session.settings_changed.connect(self._refresh)
        session.display.events.connect(self._refresh, max_args=0)
        self._refresh()

    def resume(self) -> None:
        """Take up the last window's layout and recent studies, and keep them for the next."""
        path = settings_path().with_name("window.ini")
        self._store = QSettings(str(path), QSettings.Format.IniFormat)
        self.panels.restore(self._store)
        self.recent.keep_in(self._store)

    @property
    def view(self) -> VolumeView | FrameView:
        return (
            self.frame_view if self.views.currentWidget() is self.frame_view else self.volume_view
        )

    @property
    def pane_in_use(self) -> QWidget:
        """The one that last had the mouse or the keyboard."""
        volume = self.volume_view
        others = (self.panel.map, volume.stage, volume.needle, volume.frame)
        focused = next((pane for pane in others if pane is self.focusWidget()), None)
        return focused or (self.view.active_pane if self.view.isVisible() else self.panel.map)

    def open(self, paths: Paths) -> None:
        self.banner.clear()
        self.worklist.search.clear()
        self.worklist.kind.setCurrentIndex(0)
        self.workspaces.open(REVIEW)
        self.session.open(paths, self.views.setFocus)

    def open_demo(self) -> None:
        self.session.open(
            demo_paths, self.session.models.run_on_patient, "Simulating the demo patient"
        )

    def confirm(self) -> None:
        """Enter closes a polygon in progress, and otherwise accepts."""
        tool, case = self.toolbox.tool, self.session.current
        if case and not (tool and (tool.confirm() or tool.cancel())):
            self.session.editor.review_and_go_on(case, Review.ACCEPTED)
        self._refresh()

    def cancel(self) -> None:
        """Escape leaves a text field, or drops a shape in progress, or stops background work."""
        if isinstance(QApplication.focusWidget(), QLineEdit | QPlainTextEdit):
            self.views.setFocus()
        elif not ((tool := self.toolbox.tool) and tool.cancel()):
            self.session.cancel_work()
        self._refresh()

    def _show_plan(self, pending: PendingAddition) -> None:
        file_dialogs.show_plan(self, pending)

    def _discard(self) -> None:
        if file_dialogs.may_lose_edits(self):
            self.session.autosaver.discard()

    def automatic_levels(self) -> None:
        case, display = self.session.current, self.session.display
        if case and case.frame and case.frame.is_rf:
            display.white_db, display.dynamic_range_db = Display.white_db, Display.dynamic_range_db
        elif case and case.volume:
            case.view.set_levels(automatic_levels(case.volume.voxels_zyx))
        elif case and case.view.picture is not None:
            case.view.set_levels(automatic_levels(case.view.picture))

    def _selected(self) -> None:
        self.status.position.clear()
        self._refresh()

    def _case_changed(self, case: Case) -> None:
        if case.biopsy is self.session.reader.biopsy:
            self._refresh()

    def _refresh(self) -> None:
        case = self.session.current
        self.volume_view.show_case(case if case and case.volume else None)
        self.frame_view.show_case(case if case and case.frame else None)
        page: QWidget = self.welcome
        if case and case.image:
            page = self.volume_view if case.volume else self.frame_view
        self.welcome.show_case(case)
        if page is not self.views.currentWidget():
            self.views.setCurrentWidget(page)
            self.views.setFocusProxy(page)
            if not isinstance(self.focusWidget(), QAbstractItemView | QLineEdit | QPlainTextEdit):
                page.setFocus()
        self.findings.show_case(case)
        self.panel.refresh()
        self.cores.refresh()
        self.tools.setVisible(bool(self.session.cases))
        self.tools.refresh()
        self.strip.refresh()
        self.commands.refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])
        event.acceptProposedAction()

    def finish_saving(self) -> None:
        self.session.editor.finish()
        self.session.reader.settle.emit()
        self.session.tasks.mark(WorkerQueue.SAVE)()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.MetaCall)  # The saves' answers.

    def closeEvent(self, event: QCloseEvent) -> None:
        self.finish_saving()
        if self.session.autosaver.failed and not file_dialogs.may_lose_edits(self):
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
