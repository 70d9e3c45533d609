"""A description of one 3D picture, in plain arrays. No VTK."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Colour = tuple[int, int, int]
Points = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Body:
    vertices: Points
    triangles: NDArray[np.int64]
    colour: Colour
    opacity: float
    in_front: bool = False
    """Whether it is drawn with the needles, where no slice or gland tints it."""


@dataclass(frozen=True, eq=False)
class Tube:
    ends: Points
    colour: Colour
    radius: float


@dataclass(frozen=True, eq=False)
class SliceTexture:
    """A slice. Its corners are at its first pixel, its first row's end and its last row's start."""

    grey: NDArray[np.uint8]
    corners: Points
    edge_colour: Colour


@dataclass(frozen=True, eq=False)
class Decal:
    """A flat coloured picture, drawn with the needles. Its corners are as a `SliceTexture`'s."""

    rgba: NDArray[np.uint8]
    corners: Points


Solid = Body | Tube | Decal


@dataclass(frozen=True, eq=False)
class SceneDescription:
    size: tuple[int, int]
    background: Colour
    rotation: Points
    """Rows: the screen's right, its up, and the direction toward the viewer."""
    focus: Points
    half_height: float
    sheets: list[SliceTexture]
    solids: list[Solid] | None
    """None keeps the solids of the previous picture."""
