"""A drawing as plain data, so that the window and the PDF show the same thing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.shapes import Point
from trusviewer.render.scene_description import Colour

Box = tuple[float, float, float, float]
"""Left, top, width and height."""
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
QUIET: Colour = (128, 134, 144)
WARNING: Colour = (240, 182, 74)


@dataclass(frozen=True, eq=False)
class Line:
    points: ArrayLike
    colour: Colour | None
    """None is the colour of text, which depends on the paper."""
    width: float = 1.0
    dashed: bool = False
    fill: Colour | None = None


@dataclass(frozen=True)
class Label:
    at: Point
    """A point halfway up the text."""
    text: str
    colour: Colour | None = None
    size: float = 11
    anchor: float = 0.5
    """How far along the text `at` is: 0 at its start, and 1 at its end."""
    plate: bool = False
    """Whether the text has a dark background, so that it can be read over tissue."""


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: NDArray[np.uint8]
    """[row, column], or [row, column, RGB or RGBA]."""
    box: Box

    def faded(self, opacity: float) -> "Picture":
        """A copy of an RGBA picture that is this much as opaque."""
        return Picture((self.pixels * (1, 1, 1, opacity)).round().astype(np.uint8), self.box)


Item = Line | Label | Picture


@dataclass
class Figure:
    """A drawing whose units are screen pixels at its natural size, with y running down."""

    size: Point
    dark: bool = False
    """Whether the background is black, as an image's is."""
    items: list[Item] = field(default_factory=list)
    spots: dict[str, Point] = field(default_factory=dict)
    """Where each core is drawn, by its key."""

    def add(self, *items: Item) -> None:
        self.items += items

    def add_scaled(self, items: Iterable[Line | Picture], scale: float, flip_about: float) -> None:
        """Add items given in an image's units. With `flip_about`, y becomes that much minus y."""
        way = -1 if flip_about else 1
        for item in items:
            if isinstance(item, Line):
                points = np.multiply(item.points, (scale, scale * way))
                self.add(replace(item, points=np.add(points, (0, flip_about))))
            else:
                left, top, width, height = (side * scale for side in item.box)
                top = flip_about - top - height if flip_about else top
                self.add(Picture(item.pixels[::way], (left, top, width, height)))

    def caption(self, title: str, simulated: bool) -> None:
        self.add(Label((6, 11), title, WHITE, anchor=0, plate=True))
        if simulated:
            self.add(Label((6, self.size[1] - 11), "Simulated", WARNING, anchor=0, plate=True))

    def letters(self, *letters: str) -> None:
        """Letter the left and right edges, and then any top and bottom."""
        width, height = self.size
        places = (9, height / 2), (width - 9, height / 2), (width / 2, 11), (width / 2, height - 10)
        for at, letter in zip(places, letters, strict=False):
            self.add(Label(at, letter, WHITE, plate=True))

    def add_scale_bar(self, units_per_mm: float) -> None:
        width, height = self.size
        self.add(*scale_bar((width - 7, height - 7), 1 / units_per_mm, width / 4))

    def add_colour_bar(self, colours: NDArray[Any], words: Sequence[str], left: bool) -> None:
        width, height = self.size
        self.add(*colour_bar((5 if left else width - 12, 26, 7, height - 58), colours, words, left))


def scale_bar(corner: Point, mm_per_unit: float, longest: float, size: float = 10) -> list[Item]:
    """A scale bar that runs left from its lower right corner. `size` is that of its text."""
    length_mm, (right, y) = scale_bar_mm(mm_per_unit, longest), corner
    left, tick = right - length_mm / mm_per_unit, round(0.4 * size)
    ends = [(left, y - tick), (left, y), (right, y), (right, y - tick)]
    label = Label((right, y - 1.3 * size), f"{length_mm:g} mm", WHITE, size, 1, plate=True)
    return [Line(ends, BLACK, 3), Line(ends, WHITE), label]


def scale_bar_mm(mm_per_pixel: float, most_pixels: float) -> float:
    """The longest of 1, 2 or 5 times a power of ten that fits."""
    most = mm_per_pixel * most_pixels
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step * power <= most * (1 + 1e-9))


def colour_bar(
    box: Box, colours: NDArray[Any], words: Sequence[str], left: bool, size: float = 10
) -> list[Item]:
    """An upright bar at a picture's left or right edge. Colours and words run from the bottom."""
    x, top, width, height = box
    shades = colours[::-1, None].repeat(2, 1)
    if colours.shape[1] == 4:  # Translucent colours are shown over black, not over tissue.
        shades = (shades[..., :3] * (shades[..., 3:] / 255)).round().astype(np.uint8)
    gap = size - 6
    beside, anchor = (x + width + gap, 0) if left else (x - gap, 1)
    heights = np.linspace(top + height - gap, top + gap, len(words)).tolist()
    labels = (
        Label((beside, y), text, WHITE, size, anchor, plate=True)
        for y, text in zip(heights, words, strict=True)
    )
    return [Picture(shades, box), *labels]


def grey(values: NDArray[Any], low: float, high: float) -> NDArray[np.uint8]:
    """Window the values to bytes: `low` becomes black, and `high` white."""
    scaled = np.subtract(values, low, dtype=np.float32)
    scaled *= 255 / (high - low)
    return scaled.clip(0, 255, out=scaled).astype(np.uint8)
