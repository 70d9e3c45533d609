"""The kinds of layer that are drawn over an image, and how each meets a plane."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.geometry import Vector3
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Uncertainty
from trusviewer.figures.contours import Polylines, borders
from trusviewer.figures.figure import WHITE, Box, Picture
from trusviewer.inference.bags import Bag
from trusviewer.inference.score import CoreScore
from trusviewer.render.scene_description import Colour
from trusviewer.report import colours, words
from trusviewer.session.view.planes import Canvas
from trusviewer.study.markup import Track


class LayerSource(StrEnum):
    FILE = "file"
    MODEL = "model"
    READER = "reader"


@dataclass(frozen=True)
class Style:
    colour: Colour = WHITE
    width: float = 1.5
    """The width of lines in a pane, in screen pixels."""
    dashed: bool = False
    opacity: float = 1.0
    fill: float = 0.0
    """The opacity with which a pane fills closed lines."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Something drawn over an image. Its lines and its picture are in the canvas's units."""

    key: str
    """Unique among an image's layers, and never shown."""
    source: LayerSource
    style: Style
    frames: Container[int] | None = field(default=None, kw_only=True)
    """The frames of a cine that the layer belongs to. None is every frame, or a whole volume."""
    visible: bool = field(default=True, kw_only=True)
    panes_only: bool = field(default=False, kw_only=True)
    """Whether the 3D view, resliced figures and the PDF leave the layer out."""
    version: object = field(default=None, kw_only=True)
    """Differs whenever the layer's data may. With None, a pane redraws it at every refresh."""

    def shown_on(self, canvas: Canvas) -> bool:
        return self.visible and (self.frames is None or canvas.index in self.frames)

    def lines(self, canvas: Canvas) -> Polylines:
        return []

    def picture(self, canvas: Canvas) -> Picture | None:
        return None


@dataclass(frozen=True, eq=False)
class LabelLayer(Layer):
    """A named region. Planes show the border of its mask, and the 3D view its surface."""

    name: str
    mask: Mask | None
    """On the image's grid. A frame's mask has one plane, or one for each frame of a cine."""
    surface: Surface | None = None
    inner: bool = False
    """Whether it lies within another label, so that the 3D view draws it in front and names it."""
    reach_zyx: tuple[slice, ...] | None = None
    """A box that holds a volume's mask, so that the slices outside it need not be searched."""

    def lines(self, canvas: Canvas) -> Polylines:
        if self.mask is None or (self.reach_zyx and canvas.misses(self.reach_zyx)):
            return []
        return borders(canvas.cut(self.mask.inside_zyx), canvas.step)


@dataclass(frozen=True, eq=False)
class NeedleLayer(Layer):
    """The region of a frame that a needle sampled. A band may reach beyond the frame."""

    region: Needle | PaintedNeedle

    def lines(self, canvas: Canvas) -> Polylines:
        if isinstance(self.region, Needle):
            return [self.region.outline_mm()]
        return borders(self.region.mask(canvas.shape, canvas.step), canvas.step)


@dataclass(frozen=True, eq=False)
class TrackLayer(Layer):
    """A needle's track through a volume."""

    track: Track
    look: colours.Look
    selected_as: int | None
    """Its core's number while that core is selected, and otherwise None."""


@dataclass(frozen=True, eq=False)
class MeasurementLayer(Layer):
    ends_xyz: tuple[Vector3, Vector3]
    """Indices in file order. On a frame the third is time."""
    text: str

    def lies_in(self, canvas: Canvas) -> bool:
        return all(map(canvas.holds, self.ends_xyz))


@dataclass(frozen=True, eq=False)
class RoiLayer(Layer):
    """The regions of interest along a needle, with their values if they have been scored."""

    bag: Bag
    score: CoreScore | None

    @cached_property
    def boxes(self) -> list[Box]:
        """Each region's square. A pane adds these to a path much faster than it would lines."""
        return [self.bag.grid.box_mm(*place) for place in self.bag.positions.tolist()]

    def describe(self, index: int) -> str:
        (row, column), score = self.bag.positions[index], self.score
        place = f"ROI row {row}, column {column}"
        if score is None:
            return place
        values = f"{score.cancer[index]:.2g}"
        if score.shows_probabilities:
            values = f"cancer {words.probability(score.cancer[index])}"
            values += f", benign {words.probability(score.benign[index])}"
        elif score.shows_relevancy:
            cancer, benign = np.array([score.cancer[index], score.benign[index]]) / score.scale_top
            values = f"cancer {cancer:.0%}, benign {benign:.0%} of the most"
        return f"{place}\n{words.capital(score.map_name)}: {values}"


@dataclass(frozen=True, eq=False)
class ColourScale:
    name: str
    colours: NDArray[np.uint8]
    """Rows of RGB or RGBA, from the lowest value to the highest."""
    low: str
    high: str
    relative: bool = False
    """Whether `high` is only this map's largest value, which a report prints as "most"."""
    middle: str = ""
    """The value halfway up the bar, if a pane is to print it."""


@dataclass(frozen=True, eq=False)
class MapLayer(Layer):
    """Values shown as colours. A subclass says where they lie, by giving `picture`."""

    title: str
    scale: ColourScale


@dataclass(frozen=True, eq=False)
class RoiMap(MapLayer):
    """One class's value for each region of interest along a needle."""

    score: CoreScore
    cancer: bool

    def picture(self, canvas: Canvas) -> Picture:
        return colours.relevancy_picture(self.score, self.cancer)


@dataclass(frozen=True, eq=False)
class UncertaintyMap(MapLayer):
    """A model's uncertainty about its outline, on a coarse grid over part of a volume."""

    uncertainty: Uncertainty

    def picture(self, canvas: Canvas) -> Picture | None:
        plane, found = canvas.plane, self.uncertainty
        index = found.doubt_indices(2 - plane.normal, canvas.index + 1)[-1]
        if index < 0:  # The model did not see this slice.
            return None
        sides = [found.box_zyx[2 - axis] for axis in (plane.across, plane.down)]
        first, last = np.array([(side.start, side.stop) for side in sides]).T * canvas.step
        return Picture(
            self.scale.colours[plane.cut(found.doubt_zyx, index)], (*first, *(last - first))
        )


Kind = TypeVar("Kind", bound=Layer)


def of_kind(layers: Sequence[Layer], kind: type[Kind]) -> list[Kind]:
    """The visible layers of one kind."""
    return [layer for layer in layers if isinstance(layer, kind) and layer.visible]


def for_figures(layers: Sequence[Layer]) -> list[Layer]:
    """The layers that the 3D view, resliced figures and the PDF may draw."""
    return [layer for layer in layers if not layer.panes_only]


def with_one_map(layers: Sequence[Layer], number: int = 0) -> list[Layer]:
    """Maps cover each other, so a picture shows one: the visible map of this number, from 0."""
    kept = of_kind(layers, MapLayer)[number : number + 1]
    return [layer for layer in layers if not isinstance(layer, MapLayer) or layer in kept]
