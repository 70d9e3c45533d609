"""Draws one mesh with a colour a vertex. It needs no OpenGL, so it also runs on a compute node."""

import numpy as np
from numpy.typing import NDArray

from trusviewer.render.scene_description import Points


def vertex_normals(vertices: Points, triangles: NDArray[np.int64]) -> Points:
    """Outward, whichever way a closed mesh is wound."""
    a, b, c = vertices[triangles.T]
    faces, normals = np.cross(b - a, c - a), np.zeros_like(vertices)
    faces *= np.sign((faces * a).sum())
    for corner in triangles.T:
        np.add.at(normals, corner, faces)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)


def splat(
    vertices: Points, triangles: NDArray[np.int64], colours: Points, size: tuple[int, int]
) -> NDArray[np.uint8]:
    """[row, column, RGB] on black. Vertices are in pixels: across, down, and toward the viewer.

    Each triangle is sampled more finely than the pixels, and the nearest sample wins.
    """
    width, height = size
    corners = vertices[triangles].astype(np.float32)
    edges = abs(corners - np.roll(corners, 1, axis=1))[..., :2].max(axis=(1, 2))
    fineness = np.ceil(1.2 * edges).astype(int).clip(1)
    shades = colours[triangles].astype(np.float32)
    # One number a sample, with depth in its high bits, so that a maximum keeps the nearest colour.
    nearest = np.zeros(height * width + 1, np.int64)
    corners[..., 2] = 16 * (corners[..., 2] - corners[..., 2].min()) + 1
    for steps in np.unique(fineness).tolist():
        first, end = np.triu_indices(steps + 1)
        weights = (np.c_[first, end - first, steps - end].T / steps).astype(np.float32)
        these = fineness == steps
        x, y, z = (corners[these].transpose(2, 0, 1) @ weights).astype(np.int64)
        red, green, blue = (shades[these].transpose(2, 0, 1) @ weights).astype(np.int64)
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        pixels = np.where(inside, y * width + x, -1)
        np.maximum.at(nearest, pixels.ravel(), (z << 24 | red << 16 | green << 8 | blue).ravel())
    return (nearest[:-1, None] >> [16, 8, 0] & 255).astype(np.uint8).reshape(height, width, 3)
