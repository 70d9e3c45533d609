"""A pane's image and layers, drawn once and kept, so that moving a cursor costs only a copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPoint, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QTransform

from trusviewer.domain.needle import Needle
from trusviewer.figures.figure import grey
from trusviewer.gui.viewer import marks
from trusviewer.gui.widgets import theme
from trusviewer.session.loading.images import Levels
from trusviewer.session.view.layers import Layer, NeedleLayer, RoiLayer, Style
from trusviewer.session.view.planes import Canvas


@dataclass(eq=False)
class ScaledPicture:
    """Pixels that fill a rectangle in the image's units."""

    pixels: NDArray[Any]
    """Grey or RGB values with `levels`; or else RGBA bytes."""
    rect: QRectF
    levels: Levels | None = None

    def __post_init__(self) -> None:
        self._reduced: dict[tuple[int, int], NDArray[Any]] = {}

    def paint(self, painter: QPainter) -> None:
        (rows, columns), drawn = self.pixels.shape[:2], painter.deviceTransform().mapRect(self.rect)
        if painter.deviceTransform().isRotating():  # By a quarter turn.
            drawn = drawn.transposed()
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
        painter.drawImage(rect, picture)


def _levelled(pixels: NDArray[Any], levels: Levels | None) -> QImage:
    """Apply window and level. Grey bytes get a table of 256 colours, which spares arithmetic."""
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
    """Average blocks of pixels. A partial last block, under a screen pixel wide, is left out."""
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


@dataclass
class DrawnLayer:
    """One layer as it lies in one plane. It is kept until `made_for` changes."""

    made_for: object
    path: QPainterPath | None
    picture: ScaledPicture | None
    style: Style

    @classmethod
    def of(cls, layer: Layer, canvas: Canvas, made_for: object) -> "DrawnLayer":
        lines, tint = layer.lines(canvas), layer.picture(canvas)
        path = marks.path_of(lines)
        if isinstance(layer, RoiLayer):
            for box in layer.boxes:
                path.addRect(*box)
        elif isinstance(layer, NeedleLayer) and isinstance(layer.region, Needle):
            frame = QPainterPath()
            frame.addRect(0, 0, *canvas.extent)
            path = frame.intersected(path)
        picture = ScaledPicture(tint.pixels, QRectF(*tint.box)) if tint else None
        return cls(made_for, None if path.isEmpty() else path, picture, layer.style)


class Backdrop:
    def __init__(self) -> None:
        self.image: ScaledPicture | None = None
        self.drawn: dict[str, DrawnLayer] = {}
        self._ground: tuple[object, QImage] = None, QImage()
        self._whole: tuple[object, QImage] = None, QImage()

    def show(self, layers: Sequence[Layer], canvas: Canvas) -> None:
        """Take these layers, and cut anew only those whose data or plane has changed."""
        old, self.drawn = self.drawn, {}
        for layer in layers:
            if layer.shown_on(canvas):
                made_for, drawn = (layer.version or layer, canvas), old.get(layer.key)
                if drawn is None or drawn.made_for != made_for:
                    drawn = DrawnLayer.of(layer, canvas, made_for)
                self.drawn[layer.key], drawn.style = drawn, layer.style

    @property
    def state(self) -> tuple[list[Any], list[Any]]:
        """The pictures and the paths, each with all that decides its look."""
        drawn = self.drawn.values()
        pictures = [(self.image, self.image.levels, 1.0)] if self.image else []
        pictures += [(each.picture, None, each.style.opacity) for each in drawn if each.picture]
        return pictures, [(each.path, each.style) for each in drawn if each.path is not None]

    def paint(self, painter: QPainter, size: QSize, to_screen: QTransform) -> None:
        ratio, (pictures, paths) = painter.deviceTransform().m11(), self.state
        if (key := (size, ratio, to_screen, pictures)) != self._ground[0]:
            ground = QImage(size * ratio, QImage.Format.Format_RGB32)
            ground.setDevicePixelRatio(ratio)
            ground.fill(QColor(*theme.BACKGROUND))
            with QPainter(ground) as pen:
                pen.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                pen.setTransform(to_screen)
                for picture, _, opacity in pictures:
                    pen.setOpacity(opacity)
                    picture.paint(pen)
            self._ground = key, ground
        if (key, paths) != self._whole[0]:
            whole = self._ground[1].copy()
            with QPainter(whole) as pen:
                pen.setRenderHint(QPainter.RenderHint.Antialiasing)
                for path, style in paths:
                    alpha = round(255 * style.opacity)
                    line = marks.pen(style.colour, style.width, style.dashed, alpha)
                    on_screen = to_screen.map(path)
                    if style.fill:
                        tint = marks.pen(style.colour, alpha=round(255 * style.fill))
                        pen.fillPath(on_screen, tint.brush())
                    pen.strokePath(on_screen, line)
            self._whole = (key, paths), whole
        painter.drawImage(QPoint(), self._whole[1])
