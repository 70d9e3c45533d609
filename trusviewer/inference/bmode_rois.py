"""B-mode as the ROI models read it: on one fine grid, whatever the scanner's pixel size."""

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.inference.frame_pictures import tissue_window
from trusviewer.inference.signals import standard_bmode
from trusviewer.rf.rois import RoiGrid

_PIXEL_MM, _MAX_SIDE_MM = 0.05, 300


def roi_grid(frame: Frame) -> RoiGrid:
    """The grid of a frame's ROIs: on RF's own samples, or on B-mode resampled to 0.05 mm."""
    grid = RoiGrid.of(frame)
    if frame.is_rf:
        return grid
    if max(frame.extent) > _MAX_SIDE_MM:
        raise TrusError(f"it is over {_MAX_SIDE_MM} mm across; check its spacing")
    columns, rows = (round(side / _PIXEL_MM) for side in frame.extent)
    return RoiGrid((rows, columns), (_PIXEL_MM, _PIXEL_MM))


def roi_samples(frame: Frame, time_index: int = 0) -> NDArray[np.floating]:
    """What ROIs are cut from, on `roi_grid`. Outside a screen's ultrasound picture it is NaN."""
    if frame.is_rf:
        return frame.pixels[time_index]
    samples = np.full(roi_grid(frame).frame_shape, np.nan, np.float32)
    rows, columns = (
        slice(round(side.start * new / old), round(side.stop * new / old))
        for side, new, old in zip(tissue_window(frame), samples.shape, frame.shape, strict=True)
    )
    samples[rows, columns] = standard_bmode(frame, time_index, samples[rows, columns].shape)
    return samples
