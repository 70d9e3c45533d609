"""Label files whose sizes and places are known by hand."""

import numpy as np

from tests.biopsies import SCRAMBLED
from trusviewer.domain.volume import Mask, Segment
from trusviewer.formats.writing import write

TYPED = "Jane Roe 4711 Größe"


def ball(centre_lps, radius_mm, grid=SCRAMBLED):
    points = grid.point_lps(np.moveaxis(np.indices(grid.shape_zyx)[::-1], 0, -1))
    return np.linalg.norm(points - centre_lps, axis=-1) <= radius_mm


def segmentation(path, grid, *parts, in_time=False):
    """Each part is voxels, a name, and perhaps a code, a colour and a score. Each has a layer."""
    segments = tuple(Segment(name, n, 1, *rest) for n, (_, name, *rest) in enumerate(parts))
    labels = np.stack([inside for inside, *_ in parts]).view(np.uint8)
    mask = Mask(np.zeros(grid.shape_zyx, bool), grid, labels=labels, segments=segments)
    write(path, mask.in_time() if in_time else mask)
    return path
