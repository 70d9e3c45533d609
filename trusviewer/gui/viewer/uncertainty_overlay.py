"""A model's uncertainty over one plane of a volume, and its legend."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from trusviewer.domain.volume import Uncertainty
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.layers import PictureLayer
from trusviewer.report import colours
from trusviewer.session.view.planes import Canvas


class UncertaintyOverlay(PictureLayer):
    wanted = False
    """Whether it is switched on. It is hidden too on a slice that the model did not see."""

    def show_plane(self, appraisal: Uncertainty | None, canvas: Canvas, length: int) -> None:
        """`length` is the volume's number of slices along the plane's normal."""
        plane, self.wanted = canvas.plane, appraisal is not None
        index = appraisal.doubt_indices(2 - plane.normal, length)[canvas.index] if appraisal else -1
        if appraisal is None or index < 0:
            self.show(None)
            return
        sides = [appraisal.box_zyx[2 - axis] for axis in (plane.across, plane.down)]
        first, last = np.array([(side.start, side.stop) for side in sides]).T * canvas.step
        tint = colours.DOUBT_COLOURS[plane.cut(appraisal.doubt_zyx, index)]
        self.show(tint, QRectF(*first, *(last - first)))

    def paint_legend(self, painter: QPainter, area: QRectF) -> None:
        if self.wanted:
            clear_of_letter = area.adjusted(0, 0, 0, -area.height() / 2 + 48)
            marks.colour_bar(
                painter,
                clear_of_letter,
                colours.DOUBT_COLOURS,
                "Model's uncertainty",
                "low",
                "high",
            )
