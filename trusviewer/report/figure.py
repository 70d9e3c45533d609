"""A drawing as plain data, so that the window and the PDF show the same thing."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.shapes import Point
from trusviewer.render.scene_description import Colour
from trusviewer.report.colours import BLACK, WHITE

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
    """Halfway up the text."""
    text: str
    colour: Colour | None = None
    size: float = 11
    anchor: float = 0.5
    """How far along the text `at` is: 0 at its start, and 1 at its end."""
    plate: bool = False
    """Whether it has a dark ground, to be read over tissue."""


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: NDArray[np.uint8]
    """[row, column], or [row, column, RGBA]."""
    box: tuple[float, float, float, float]


@dataclass
class Figure:
    """Its units are screen pixels at its natural size, and y runs down."""

    size: Point
    dark: bool = False
    """Whether it is on black, as an image is."""
    items: list[Line | Label | Picture] = field(default_factory=list)
    spots: dict[str, Point] = field(default_factory=dict)
    """Where each core is, by its id."""

    def add(self, *items: Line | Label | Picture) -> None:
        self.items += items

    def caption(self, title: str, simulated: bool) -> None:
        self.add(Label((6, 11), title, WHITE, anchor=0, plate=True))
        if simulated:
            self.add(Label((6, self.size[1] - 11), "Simulated", WARNING, anchor=0, plate=True))

    def letters(self, left: str, right: str, top: str, bottom: str) -> None:
        width, height = self.size
        places = (9, height / 2), (width - 9, height / 2), (width / 2, 11), (width / 2, height - 10)
        for at, letter in zip(places, (left, right, top, bottom), strict=True):
            self.add(Label(at, letter, WHITE, plate=True))

    def scale_bar(self, units_per_mm: float) -> None:
        length_mm = scale_bar_mm(1 / units_per_mm, self.size[0] / 4)
        right, y = self.size[0] - 7, self.size[1] - 7
        left = right - length_mm * units_per_mm
        ends = [(left, y - 4), (left, y), (right, y), (right, y - 4)]
        self.add(Line(ends, BLACK, 3), Line(ends, WHITE))
        self.add(Label((right, y - 13), f"{length_mm:g} mm", WHITE, 10, 1, plate=True))


def scale_bar_mm(mm_per_pixel: float, most_pixels: float) -> float:
    """The longest of 1, 2 or 5 times a power of ten that fits."""
    most = mm_per_pixel * most_pixels
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step * power <= most * (1 + 1e-9))


def grey(values: NDArray[Any], low: float, high: float) -> NDArray[np.uint8]:
    scaled = np.subtract(values, low, dtype=np.float32)
    scaled *= 255 / (high - low)
    return scaled.clip(0, 255, out=scaled).astype(np.uint8)
