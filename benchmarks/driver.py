"""The real window, driven by mouse and key events."""

from pathlib import Path
from typing import Self

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from benchmarks import screen
from trusviewer.gui.shell.launch import prepare
from trusviewer.gui.shell.window import Window
from trusviewer.gui.viewer.pane import Pane
from trusviewer.session.case import Case
from trusviewer.session.settings import Settings

PRESS, MOVE = QEvent.Type.MouseButtonPress, QEvent.Type.MouseMove
RELEASE = QEvent.Type.MouseButtonRelease
_NO_KEYS, _LEFT, _NONE = (
    Qt.KeyboardModifier.NoModifier,
    Qt.MouseButton.LeftButton,
    Qt.MouseButton.NoButton,
)


class Driver(QObject):
    def __init__(self, outline_on_opening: bool = False) -> None:
        self._collector = prepare(QApplication([]))
        super().__init__()
        settings = Settings(outline_on_opening=outline_on_opening)
        self.window, self.paints = Window(settings), screen.Paints()
        self.session, self.panes = self.window.session, self.window.volume_view.panes
        for pane in (
            *self.panes,
            self.window.volume_view.native.pane,
            *self.window.frame_view.panes,
        ):
            pane.installEventFilter(self)
        self.window.resize(*screen.SIZE)
        self.window.show()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.window.close()
        self._collector.timer.stop()
        if self.window.banner.lines:
            raise RuntimeError(self.window.banner.lines)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            self.paints()
        return False

    @property
    def case(self) -> Case:
        assert self.session.current is not None
        return self.session.current

    def settle(self) -> None:
        for _ in range(2):
            screen.until(lambda: self.session.tasks.idle, patience_s=600)

    def open(self, *paths: Path) -> None:
        self.window.open(paths)
        self.settle()

    def do(self, action: str) -> None:
        self.window.commands.by_name[action].trigger()

    def stroke(self, pane: Pane, start: float, end: float) -> None:
        for kind, share in ((PRESS, start), (MOVE, end), (RELEASE, end)):
            self.mouse(pane, kind, share)

    def wheel(self, pane: Pane, number: int) -> None:
        at, turn = QPointF(pane.rect().center()), QPoint(0, 120 * screen.to_and_fro(number))
        event = QWheelEvent(
            at, at, QPoint(), turn, _NONE, _NO_KEYS, Qt.ScrollPhase.NoScrollPhase, False
        )
        QApplication.sendEvent(pane, event)

    def mouse(self, pane: Pane, kind: QEvent.Type, share: float) -> None:
        """Halfway down the image, and a share of the way across it."""
        width, height = pane.canvas.extent
        self.mouse_at(pane, kind, (share * width, height / 2))

    def mouse_at(self, pane: Pane, kind: QEvent.Type, point: tuple[float, float]) -> None:
        at = pane.to_screen(point)
        button, held = _NONE if kind == MOVE else _LEFT, _NONE if kind == RELEASE else _LEFT
        QApplication.sendEvent(pane, QMouseEvent(kind, at, at, button, held, _NO_KEYS))
