"""A model's uncertainty over one plane of a volume, and its legend."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from trusviewer.domain.volume import Appraisal
from trusviewer.gui import marks
from trusviewer.report import looks
from trusviewer.session.planes import Canvas


class DoubtLayer(pg.ImageItem):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(axisOrder="row-major")
        self.setZValue(1)
        self.wanted = False
        """Whether it is switched on. It is hidden too on a slice that the model did not see."""
        self.hide()

    def show_plane(self, appraisal: Appraisal | None, canvas: Canvas, length: int) -> None:
        """`length` is the volume's number of slices along the plane's normal."""
        plane, self.wanted = canvas.plane, appraisal is not None
        index = appraisal.doubt_indices(2 - plane.normal, length)[canvas.index] if appraisal else -1
        if appraisal and index >= 0:
            self.setImage(looks.DOUBT_COLOURS[plane.cut(appraisal.doubt_zyx, index)], levels=None)
            sides = [appraisal.box_zyx[2 - axis] for axis in (plane.across, plane.down)]
            corners = np.array([(side.start, side.stop) for side in sides]).T * canvas.step
            self.setRect(QRectF(*corners[0], *(corners[1] - corners[0])))
        self.setVisible(bool(index >= 0))

    def paint_legend(self, painter: QPainter, area: QRectF) -> None:
        if self.wanted:
            clear_of_letter = area.adjusted(0, 0, 0, -area.height() / 2 + 48)
            marks.colour_bar(
                painter,
                clear_of_letter,
                looks.DOUBT_COLOURS,
                "Model's uncertainty",
                "low",
                "high",
            )
