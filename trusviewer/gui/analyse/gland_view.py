"""One gland: truth and prediction on a slice, above the coloured surface. Two models are linked."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QSlider, QWidget

from trusviewer.evaluation.glands.cohort import GlandSubject
from trusviewer.figures.figure import Figure
from trusviewer.gui.analyse.board_view import BoardView
from trusviewer.gui.widgets.controls import Choice, button, line_of, silenced
from trusviewer.session.analysis import gland_pictures
from trusviewer.session.analysis.gland_scene import GlandScene
from trusviewer.session.analysis.state import Analysis
from trusviewer.session.view.scene3d import Camera
from trusviewer.session.wording import sentence


class GlandView(BoardView):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis)
        self.scene: GlandScene | None = None
        self.camera, self._last, self._turned = Camera(), QPointF(), 0
        self._solids: tuple[object, list[Figure]] = None, []
        self.plane, self.slice = Choice(13), QSlider(Qt.Orientation.Horizontal)
        self.worst = [button("", lambda n=n: self.go_to_worst(n)) for n in range(2)]  # type: ignore[misc]
        self.plane.activated.connect(lambda _: self.go_to_worst(0))
        self.slice.valueChanged.connect(lambda _: self._draw())
        self.controls = QWidget()
        row = line_of(self.plane, self.slice, *self.worst, stretch=self.slice)
        row.setContentsMargins(0, 0, 0, 0)
        self.controls.setLayout(row)

    def show_subject(self, subject: GlandSubject) -> None:
        scene = self.analysis.scenes.gland(subject)
        self.controls.setEnabled(not isinstance(scene, str))
        self.worst[1].setVisible(compares := len(subject.answers) > 1)
        self.worst[0].setText("A's worst" if compares else "Worst slice")
        self.worst[1].setText("B's worst")
        if isinstance(scene, str):
            self.scene = None
            self.say(sentence(scene), dark=True)
        elif scene is not self.scene:
            self.scene = scene
            self.plane.offer(
                [plane.title for plane in scene.planes], max(self.plane.currentIndex(), 0)
            )
            self.go_to_worst(0)

    def go_to_worst(self, which: int) -> None:
        if self.scene:
            normal = self.scene.planes[self.plane.currentIndex()].normal
            with silenced(self.slice):
                self.slice.setMaximum(self.scene.truth.shape[2 - normal] - 1)
                self.slice.setValue(self.scene.worst_xyz[which][normal])
            self._draw()

    def _draw(self) -> None:
        if (scene := self.scene) is None:
            return
        size, camera, count = (self.width(), self.height()), self.camera, len(scene.predicted)
        if (seen := (scene, size, camera.azimuth, camera.elevation)) != self._solids[0]:
            each = gland_pictures.panel_size(size, count)
            self._solids = (
                seen,
                [gland_pictures.surface_figure(scene, n, camera, each) for n in range(count)],
            )
        plane, index = scene.planes[self.plane.currentIndex()], self.slice.value()
        self.show_board(
            (seen, plane, index),
            lambda: gland_pictures.case_board(scene, plane, index, size, self._solids[1]),
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._draw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._turned += event.angleDelta().y()
        notches = int(self._turned / 120)
        self._turned -= 120 * notches
        self.slice.setValue(self.slice.value() + notches)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        step, self._last = event.position() - self._last, event.position()
        self.camera.turn(step.x(), step.y())
        self._draw()
