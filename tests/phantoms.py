"""Asymmetric, anisotropic and oblique, so that a swapped axis fails."""

import numpy as np
from scipy.spatial.transform import Rotation

from trusviewer.domain.geometry import Grid, vector3
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Volume


def oblique_grid(size=(20, 30, 12), degrees=(10, -15, 20)):
    axes = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix().T
    return Grid(size, (0.21, 0.5, 1.25), (-12.5, 7.0, 33.0), tuple(map(vector3, axes)))


def noise_volume(grid=None):
    grid = grid or oblique_grid()
    return Volume(np.random.default_rng(0).integers(0, 256, grid.shape_zyx, np.uint8), grid)


def l_mask(grid=None):
    """An L of 3 x (10 x 2 + 2 x 12) = 132 voxels."""
    grid = grid or oblique_grid()
    inside = np.zeros(grid.shape_zyx, bool)
    inside[2:5, 3:5, 4:14] = inside[2:5, 5:17, 4:6] = True
    return Mask(inside, grid)


def box_surface(low, high):
    corners = np.array([[(low, high)[n >> axis & 1][axis] for axis in range(3)] for n in range(8)])
    faces = [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]
    triangles = [each for a, b, c, d in faces for each in ((a, b, c), (a, c, d))]
    return Surface(corners.astype(float), np.array(triangles))


def write_stl(path, surface, header=b"solid but binary"):
    records = np.zeros(
        len(surface.triangles), [("n", "<f4", 3), ("c", "<f4", (3, 3)), ("a", "<u2")]
    )
    records["c"] = surface.vertices_lps[surface.triangles]
    path.write_bytes(header.ljust(80) + len(records).to_bytes(4, "little") + records.tobytes())
    return path


def rf_samples(shape=(2504, 512), seed=0):
    """A carrier of four samples a cycle under slow noise."""
    rows, columns = shape
    slow = np.random.default_rng(seed).normal(0, 500, (rows // 8 + 1, columns)).repeat(8, axis=0)
    return (slow[:rows] * np.sin(np.pi / 2 * np.arange(rows) + 0.5)[:, None]).astype(np.float32)
