"""What a pane shows in the image's own units: pictures, and lines over them.

They are drawn once and kept, so that moving a crosshair or a cursor costs a copy.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPoint, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QTransform

from trusviewer.figures.figure import grey
from trusviewer.gui.viewer import marks
from trusviewer.gui.widgets import theme
from trusviewer.session.loading.images import Levels


class PictureLayer:
    def __init__(self) -> None:
        self.pixels: NDArray[Any] | None = None
        """Grey or RGB values with `levels`; or else RGBA bytes."""
        self.levels: Levels | None = None
        self.rect, self.opacity, self.visible = QRectF(), 1.0, False
        self._version = 0
        self._reduced: dict[tuple[int, int], NDArray[Any]] = {}

    def show(self, pixels: NDArray[Any] | None, rect: QRectF | None = None) -> None:
        self.pixels, self.rect, self.visible = pixels, rect or QRectF(), pixels is not None
        self._version, self._reduced = self._version + 1, {}

    @property
    def state(self) -> object:
        return self.visible and (self._version, self.levels, self.opacity)

    def paint(self, painter: QPainter) -> None:
        if not self.visible or self.pixels is None:
            return
        (rows, columns), drawn = self.pixels.shape[:2], painter.deviceTransform().mapRect(self.rect)
        # Interpolation alone would skip samples of a picture that is much finer than the screen.
        down = max(int(rows / max(drawn.height(), 1)), 1)
        across = max(int(columns / max(drawn.width(), 1)), 1)
        if (down, across) not in self._reduced:
            self._reduced = {(down, across): _block_means(self.pixels, down, across)}
        reduced, rect = self._reduced[down, across], QRectF(self.rect)
        rect.setHeight(rect.height() * reduced.shape[0] * down / rows)
        rect.setWidth(rect.width() * reduced.shape[1] * across / columns)
        picture = _levelled(reduced, self.levels)
        picture.convertTo(QImage.Format.Format_ARGB32_Premultiplied)  # Qt scales that fastest.
        painter.setOpacity(self.opacity)
        painter.drawImage(rect, picture)


def _levelled(pixels: NDArray[Any], levels: Levels | None) -> QImage:
    """Bytes need no arithmetic: a table of 256 greys serves, or they are right as they are."""
    if levels is None or (pixels.dtype == np.uint8 and levels == (0, 255)):
        return marks.to_qimage(pixels)
    if pixels.dtype != np.uint8 or pixels.ndim == 3:
        return marks.to_qimage(grey(pixels, *levels))
    picture = marks.to_qimage(pixels)
    picture.reinterpretAsFormat(QImage.Format.Format_Indexed8)
    greys = grey(np.arange(256), *levels).astype(np.uint32)
    picture.setColorTable((0xFF000000 + 0x010101 * greys).tolist())
    return picture


def _block_means(pixels: NDArray[Any], down: int, across: int) -> NDArray[Any]:
    """A last block that is not whole is left out; it is under a screen pixel wide."""
    if down == across == 1:
        return np.ascontiguousarray(pixels)
    means = pixels
    for axis, count in enumerate((down, across)):
        lines = means.swapaxes(0, axis)
        whole = lines[: len(lines) // count * count]
        total = whole[::count].astype(np.float32, copy=means is pixels or count > 1)
        for offset in range(1, count):
            total += whole[offset::count]
        means = total.swapaxes(0, axis)
    means /= down * across
    return means.round().astype(np.uint8) if pixels.dtype == np.uint8 else means


class LineLayer:
    def __init__(self, pen: QPen) -> None:
        self.path, self.pen, self.visible = QPainterPath(), pen, True

    @property
    def state(self) -> object:
        return self.visible and (self.path, self.pen)


class Layers:
    def __init__(self) -> None:
        self.pictures: list[PictureLayer] = []
        self.lines: list[LineLayer] = []
        self._ground: tuple[object, QImage] = None, QImage()
        self._whole: tuple[object, QImage] = None, QImage()

    def picture(self) -> PictureLayer:
        self.pictures.append(PictureLayer())
        return self.pictures[-1]

    def line(self, pen: QPen) -> LineLayer:
        self.lines.append(LineLayer(pen))
        return self.lines[-1]

    @property
    def state(self) -> tuple[object, object]:
        return [each.state for each in self.pictures], [each.state for each in self.lines]

    def paint(self, painter: QPainter, size: QSize, to_screen: QTransform) -> None:
        ratio, (pictures, lines) = painter.deviceTransform().m11(), self.state
        if (key := (size, ratio, to_screen, pictures)) != self._ground[0]:
            ground = QImage(size * ratio, QImage.Format.Format_RGB32)
            ground.setDevicePixelRatio(ratio)
            ground.fill(QColor(*theme.BACKGROUND))
            with QPainter(ground) as pen:
                pen.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                pen.setTransform(to_screen)
                for picture in self.pictures:
                    picture.paint(pen)
            self._ground = key, ground
        if (key, lines) != self._whole[0]:
            whole = self._ground[1].copy()
            with QPainter(whole) as pen:
                pen.setRenderHint(QPainter.RenderHint.Antialiasing)
                for line in self.lines:
                    if line.visible:
                        pen.strokePath(to_screen.map(line.path), line.pen)
            self._whole = (key, lines), whole
        painter.drawImage(QPoint(), self._whole[1])
