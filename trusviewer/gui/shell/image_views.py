"""The middle of the window: a volume's panes, a frame's panes, or a notice in their place."""

from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QLineEdit,
    QPlainTextEdit,
    QStackedWidget,
    QWidget,
)

from trusviewer.domain.volume import Review
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer.frame_view import FrameView
from trusviewer.gui.viewer.volume_view import VolumeView
from trusviewer.session.editing.reviewing import review_and_go_on
from trusviewer.session.loading.images import automatic_levels
from trusviewer.session.session import Session
from trusviewer.session.view.display import Display


class ImageViews(QStackedWidget):
    def __init__(
        self, session: Session, toolbox: Toolbox, volume: VolumeView, frame: FrameView
    ) -> None:
        super().__init__()
        self._session, self._toolbox, self.volume, self.frame = session, toolbox, volume, frame
        self.addWidget(volume)
        self.addWidget(frame)

    @property
    def shown(self) -> VolumeView | FrameView:
        return self.frame if self.currentWidget() is self.frame else self.volume

    def turn_to(self, page: QWidget) -> None:
        """Show a page, and give it the keyboard unless the user is in a list or a text field."""
        if page is not self.focusProxy():
            self.setCurrentWidget(page)
            self.setFocusProxy(page)
            focused = self.window().focusWidget()
            if not isinstance(focused, QAbstractItemView | QLineEdit | QPlainTextEdit):
                page.setFocus()

    def refresh(self) -> None:
        case = self._session.current
        self.volume.show_case(case if case and (case.volume or case.is_rebuilding) else None)
        self.frame.show_case(case if case and case.frame else None)

    def confirm(self) -> None:
        """Enter closes a polygon in progress, and otherwise accepts."""
        tool, case = self._toolbox.tool, self._session.current
        if case and not (tool and (tool.confirm() or tool.cancel())):
            review_and_go_on(self._session, case, Review.ACCEPTED)
        self.refresh()

    def cancel(self) -> None:
        """Escape leaves a text field, or drops a shape in progress, or stops background work."""
        if isinstance(QApplication.focusWidget(), QLineEdit | QPlainTextEdit):
            self.setFocus()
        elif not ((tool := self._toolbox.tool) and tool.cancel()):
            self._session.cancel_work()
        self.refresh()

    def set_levels(self, low: float, high: float) -> None:
        self.shown.active_pane.levels_dragged.emit(low, high)

    def automatic_levels(self) -> None:
        case, display = self._session.current, self._session.display
        if case and case.frame and case.frame.is_rf:
            display.white_db, display.dynamic_range_db = Display.white_db, Display.dynamic_range_db
        elif case and case.volume:
            case.view.set_levels(automatic_levels(case.volume.voxels_zyx))
        elif case and case.view.picture is not None:
            case.view.set_levels(automatic_levels(case.view.picture))
