"""A sweep's native frame at full resolution, with the slider that goes through its frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from trusviewer.domain.frame import Frame
from trusviewer.domain.sweep import Sweep, SweepGeometry
from trusviewer.domain.volume import Volume
from trusviewer.gui.tools.caliper_tool import Calipers
from trusviewer.gui.tools.edit_tools import EditTool
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.viewer.plane_holder import PlaneHolder
from trusviewer.gui.viewer.volume_pane import CROSSHAIR_GAP, TRACK_SLAB_MM, VolumePane
from trusviewer.gui.widgets import theme
from trusviewer.session.case import Case
from trusviewer.session.loading.images import automatic_levels
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.session.view import sweep_frames
from trusviewer.session.view.layers import Layer, UncertaintyMap
from trusviewer.session.view.sweep_canvas import SweepCanvas
from trusviewer.session.view.sweep_layers import FRAME_COLOUR


class NativePane(VolumePane):
    """Frames are read on a worker thread. Layers and tools follow the frame that is on show."""

    def __init__(self, session: Session, toolbox: Toolbox) -> None:
        super().__init__(session.display, toolbox)
        self._tasks = session.tasks
        self._wanted: tuple[Case | None, Sequence[Layer]] = None, []
        self._read: tuple[Sweep, int, NDArray[Any] | str] | None = None
        """The frame that was read last, with its picture or the reason that it has none."""
        self._reading = False
        self.stepped.connect(self.step)
        self.picked.connect(self._pick)

    @property
    def tool(self) -> EditTool | None:
        """The ellipsoid's calipers follow the volume's axes, so they work in its planes only."""
        tool = self.toolbox.tool
        return None if isinstance(tool, Calipers) else tool

    def show_case(self, case: Case | None, layers: Sequence[Layer]) -> None:
        if case is not self._wanted[0]:
            self.show_nothing()
        self._wanted = case, layers
        if not (case and (sweep := case.sweep) and case.view.levels):
            self._read = None
            self.show_nothing()
            if case and case.view.first_frame:
                self._show_first_frame(*case.view.first_frame)
            return
        if self._read and self._read[0] is not sweep:
            self._read = None
        frame = sweep_frames.place_of(case).frame
        if not (self._reading or (self._read and self._read[1] == frame)):
            self._start_reading(sweep, frame)
        if self._read is None or isinstance(picture := self._read[2], str):
            if self.case or self._read:  # A first frame stays until the next one has been read.
                self.show_nothing()
            return
        self.case, self.calibrated = case, True
        self.canvas = SweepCanvas.of_sweep(sweep.geometry, self._read[1])
        if self.is_new("layout", (case, self.canvas.extent)):
            self.reset_view()
        own = [layer for layer in layers if not isinstance(layer, UncertaintyMap)]
        self.show_image(sweep, picture, case.view.levels, own)
        self.update()

    def _show_first_frame(self, geometry: SweepGeometry, picture: NDArray[Any]) -> None:
        self.canvas, tissue = (
            SweepCanvas.of_sweep(geometry, 0),
            sweep_frames.tissue_of(picture, geometry),
        )
        levels = (0, 255) if tissue.dtype == np.uint8 else automatic_levels(tissue)
        self.show_image(geometry, tissue, levels, [])
        self.reset_view()

    def _start_reading(self, sweep: Sweep, frame: int) -> None:
        def take(picture_or_error: NDArray[Any] | str) -> None:
            self._reading, self._read = False, (sweep, frame, picture_or_error)
            self.show_case(*self._wanted)

        self._reading = True
        self._tasks.start(
            WorkerQueue.PICTURE, "", lambda _: sweep_frames.tissue_picture(sweep, frame), take, take
        )

    def step(self, steps: int) -> None:
        if (case := self._wanted[0]) and case.sweep:
            sweep_frames.go_to(case, sweep_frames.place_of(case).frame + steps)

    def go_to(self, frame: int) -> None:
        if (case := self._wanted[0]) and case.sweep:
            sweep_frames.go_to(case, frame)

    def _pick(self, across: float, down: float) -> None:
        if self.case:
            sweep_frames.go_to(self.case, self.canvas.index, (across, down))

    def image_on_show(self) -> tuple[Volume | Frame | None, int]:
        if self.case is None or (sweep := self.case.sweep) is None:
            return None, 0
        return sweep.cine, sweep.geometry.pictures[self.canvas.index]

    def pixels_of(self, image: Volume | Frame) -> NDArray[Any]:
        assert isinstance(image, Frame)
        assert isinstance(self.canvas, SweepCanvas)
        return sweep_frames.tissue_of(image.pixels[0], self.canvas.geometry)

    def edge_ends(self) -> dict[str, tuple[int, bool]]:
        ends = super().edge_ends()
        if isinstance(self.canvas, SweepCanvas) and self.canvas.geometry.is_fan:
            return {edge: end for edge, end in ends.items() if end[0] == self.plane.across}
        return ends

    def track_slab(self) -> tuple[float, float]:
        return -TRACK_SLAB_MM, TRACK_SLAB_MM

    def paint_over(self, painter: QPainter) -> None:
        super().paint_over(painter)
        if self.case is None and isinstance(self.canvas, SweepCanvas):
            title = f"{sweep_frames.frame_title(self.canvas.geometry, 0)}. Rebuilding the sweep…"
            area = QRectF(self.rect()).adjusted(8, 6, -8, -6)
            marks.text(painter, area, Align.AlignLeft | Align.AlignTop, title)
        if self._read and isinstance(error := self._read[2], str):
            painter.setPen(theme.WARNING)
            painter.drawText(self.rect(), Align.AlignCenter | Qt.TextFlag.TextWordWrap, error)

    def paint_marks(self, painter: QPainter, area: QRectF, case: Case) -> None:
        if case.sweep is None or not isinstance(self.canvas, SweepCanvas):
            return
        if self.display.overlays:
            centre = self.to_screen(sweep_frames.place_of(case).point)
            painter.setPen(marks.pen(FRAME_COLOUR, alpha=170))
            for way in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                start = centre + way * CROSSHAIR_GAP
                painter.drawLine(QLineF(start, start + way * CROSSHAIR_GAP))
        self.paint_tracks(painter)
        if shown := self.map:
            marks.colour_bar(painter, area.adjusted(0, 0, -20, 0), shown.scale)
        title = sweep_frames.frame_title(self.canvas.geometry, self.canvas.index)
        marks.text(painter, area, Align.AlignLeft | Align.AlignTop, title, FRAME_COLOUR)
        self.paint_letters(painter)


class NativeView(PlaneHolder):
    def __init__(self, session: Session, toolbox: Toolbox) -> None:
        super().__init__(pane := NativePane(session, toolbox), "Frame of the sweep", FRAME_COLOUR)
        self.pane = pane
        self.slider.valueChanged.connect(pane.go_to)

    def show_case(self, case: Case | None, layers: Sequence[Layer]) -> None:
        self.pane.show_case(case, layers)
        if case and case.sweep:
            self.slider.show_place(sweep_frames.place_of(case).frame, len(case.sweep))
