"""Draws a figure on a PDF page."""

import numpy as np
from PIL import Image
from reportlab.lib.colors import Color
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Flowable

from trusviewer.figures.figure import QUIET, Figure, Label, Line, Picture
from trusviewer.render.scene_description import Colour
from trusviewer.report import fonts


def ink(colour: Colour | None) -> Color:
    red, green, blue = (80, 85, 95) if colour == QUIET else colour or (0, 0, 0)
    return Color(red / 255, green / 255, blue / 255)


class FigureFlowable(Flowable):
    def __init__(self, figure: Figure, width: float) -> None:
        super().__init__()
        self._figure, self._scale = figure, width / figure.size[0]
        self.width, self.height = width, figure.size[1] * self._scale

    def draw(self) -> None:
        canvas, figure = self.canv, self._figure
        canvas.scale(self._scale, self._scale)
        canvas.translate(0, figure.size[1])  # From here, a figure's y is the page's -y.
        canvas.setLineCap(1)
        canvas.setLineJoin(1)
        if figure.dark:
            edge = canvas.beginPath()
            edge.rect(0, -figure.size[1], *figure.size)
            canvas.setFillGray(0)
            canvas.clipPath(edge, stroke=0, fill=1)
        for item in figure.items:
            if isinstance(item, Picture):
                left, top, width, height = item.box
                # Enlarged here, because a PDF reader shows a small picture's pixels as squares.
                density = min(max(item.pixels.shape[1] / width, 2), 3.5)
                fine = max(round(density * width), 1), max(round(density * height), 1)
                image = ImageReader(
                    Image.fromarray(item.pixels).resize(fine, Image.Resampling.BILINEAR)
                )
                canvas.drawImage(image, left, -top - height, width, height, mask="auto")
            elif isinstance(item, Line):
                self._line(item)
            else:
                self._label(item)

    def _line(self, line: Line) -> None:
        canvas, path = self.canv, self.canv.beginPath()
        for number, (x, y) in enumerate(np.asarray(line.points).tolist()):
            (path.lineTo if number else path.moveTo)(x, -y)
        canvas.setStrokeColor(ink(line.colour))
        canvas.setFillColor(ink(line.fill))
        canvas.setLineWidth(line.width)
        canvas.setDash([4, 4] if line.dashed else [])
        canvas.drawPath(path, fill=line.fill is not None)

    def _label(self, label: Label) -> None:
        canvas = self.canv
        runs = fonts.runs(label.text)
        width = sum(canvas.stringWidth(text, font, label.size) for font, text in runs)
        x, y = label.at[0] - label.anchor * width, -label.at[1]
        if label.plate and label.text:
            canvas.setFillGray(0)
            canvas.rect(x - 2, y - 0.6 * label.size, width + 4, 1.2 * label.size, stroke=0, fill=1)
        canvas.setFillColor(ink(label.colour))
        written = canvas.beginText(x, y - 0.36 * label.size)
        for font, text in runs:
            written.setFont(font, label.size)
            written.textOut(text)
        canvas.drawText(written)
