"""How long a lesion takes to measure after a stroke: python -m benchmarks.lesions"""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from benchmarks.measure import heading, row, timed
from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Mask, bounding_box
from trusviewer.render.mesh import surface_of
from trusviewer.session.labels.shapes import shape_of

GRID = Grid((364, 364, 227), (0.2, 0.2, 0.2))


def plain(inside: NDArray[np.bool_]) -> None:
    """The same figures and surface, from the whole mask."""
    points = GRID.point_lps(np.argwhere(inside)[:, ::-1])
    pdist(points[ConvexHull(points).vertices]).max()
    ndimage.center_of_mass(inside)
    surface_of(Mask(inside, GRID))


def main() -> None:
    heading("A lesion's size, centre and surface, in 364 x 364 x 227 voxels", "SciPy on the mask")
    z, y, x = np.ogrid[:227, :364, :364]
    for diameter_mm in (15, 32):  # The second has ten times the volume.
        inside = (z - 110) ** 2 + (y - 180) ** 2 + (x - 170) ** 2 < (diameter_mm / 0.4) ** 2
        ours = timed(partial(shape_of, inside, GRID, bounding_box(inside)), 3)
        row(f"{diameter_mm} mm across", ours, timed(partial(plain, inside), 1))


if __name__ == "__main__":
    main()
