"""The gland's area on the frame on show, in the words of the window and of the PDF."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Review
from trusviewer.export.blanking import covered, window
from trusviewer.session.case import Case
from trusviewer.session.loading.images import Outline


@dataclass(frozen=True)
class FrameArea:
    outline: Outline
    has_gland: bool
    area_mm2: float | None
    """None on an uncalibrated frame, or where the outline lies on no one calibrated region."""

    @property
    def accepted(self) -> bool:
        return self.outline.mask.review is Review.ACCEPTED

    @property
    def figure(self) -> str:
        if not self.has_gland:
            return "No gland"
        return "No area" if self.area_mm2 is None else f"{self.area_mm2:.0f} mm²"


def frame_area(case: Case) -> FrameArea | None:
    """The area of the outline that counts. None if no outline says anything of this frame."""
    frame, outline = case.frame, case.outline
    if frame is None or outline is None:
        return None
    plane = case.on_show(outline.mask)[0]
    plane = plane.T if frame.depth_first else plane
    if not (has_gland := bool(plane.any())) and not case.drawn:
        return None
    return FrameArea(outline, has_gland, _area_mm2(frame, plane))


def _area_mm2(frame: Frame, inside: NDArray[np.bool_]) -> float | None:
    """The area of a [row, column] mask, within the ultrasound, if one calibration covers that."""
    spacing = frame.spacing_mm
    if frame.scaled_regions:
        boxes = (*frame.layout.tissue, *(region.box for region in frame.scaled_regions))
        within = inside & covered(inside.shape, boxes)
        inside = within if within.any() else inside
        count, spacings = np.count_nonzero(inside), set()
        for region in frame.scaled_regions:
            if np.count_nonzero(inside[window(region.box)]) == count:
                spacings.add(region.spacing_mm)
        spacing = spacings.pop() if len(spacings) == 1 else None
    return spacing and int(np.count_nonzero(inside)) * spacing[0] * spacing[1]
