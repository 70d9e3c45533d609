"""Colours and what they mean. Thickness, shape or a letter always says the same as the colour."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from trusviewer.figures.figure import Picture
from trusviewer.inference.frame_heatmap import MapScore
from trusviewer.inference.score import CoreScore
from trusviewer.render.scene_description import Colour
from trusviewer.report.biopsy_summary import CoreFindings

# Okabe and Ito's colours, which colour-blind readers can tell apart.
GLAND: Colour = (240, 228, 66)
OTHER_OUTLINE: Colour = (0, 200, 150)
TARGET: Colour = (204, 121, 167)
NEEDLE: Colour = (86, 180, 233)
DOUBT_COLOURS = np.array([(200, 90, 255, level * 3 // 4) for level in range(256)], np.uint8)
"""One hue, far from the outline's yellow, that grows more opaque with the model's doubt."""


@dataclass(frozen=True)
class Look:
    """How a core is drawn, and what that says about it."""

    meaning: str
    colour: Colour
    radius_mm: float
    corners: int = 24
    """The number of corners of its marker on the core map."""


SIGNIFICANT = Look("Group 2 or higher", (213, 94, 0), 1.0, 4)
LESSER = Look("Group 1 or ungraded", (230, 159, 0), 0.68, 6)
BENIGN = Look("Benign", NEEDLE, 0.42)
PENDING = Look("No pathology", (200, 200, 200), 0.25)
HIDDEN = Look("Hidden", (150, 155, 165), 0.25)
ABOVE = Look("Score at or above threshold", (180, 130, 255), 1.0)
BELOW = Look("Score below threshold", (0, 158, 115), 0.5)
UNSCORED = Look("Not scored", (200, 200, 200), 0.25)
LEGEND = (SIGNIFICANT, LESSER, BENIGN, PENDING, ABOVE, BELOW, UNSCORED, HIDDEN)


def by_pathology(row: CoreFindings | None) -> Look:
    if row is None or (grade := row.core.grade) is None:
        return HIDDEN if row and row.hidden else PENDING
    return SIGNIFICANT if grade.significant else LESSER if grade.cancer else BENIGN


def by_model(row: CoreFindings | None) -> Look:
    if row is None or row.probability is None or row.card is None:
        return HIDDEN if row and row.hidden else UNSCORED
    return ABOVE if row.probability >= row.card.threshold else BELOW


def key(rows: Iterable[CoreFindings | None]) -> str:
    """The tracks' legend, for a caption."""
    drawn = {
        SIGNIFICANT: "thick red",
        LESSER: "medium orange",
        BENIGN: "thin blue",
        PENDING: "fine grey",
    }
    shown = set(map(by_pathology, rows))
    return "; ".join(
        f"{how}, {look.meaning.lower()}" for look, how in drawn.items() if look in shown
    )


@cache
def heat_colours() -> NDArray[np.uint8]:
    """256 colours that grow steadily lighter, so that they also read in grey."""
    from matplotlib import colormaps

    return np.asarray(colormaps["inferno"](np.linspace(0.12, 1.0, 256), bytes=True))[:, :3]


def _heat_cells(shares: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Values from 0 to 1 in RGBA. NaN is clear."""
    index = (np.nan_to_num(shares) * 255).clip(0, 255).astype(np.uint8)
    return np.dstack([heat_colours()[index], np.where(np.isnan(shares), 0, 255).astype(np.uint8)])


def score_picture(score: CoreScore | MapScore, cancer: bool = True) -> Picture:
    """The map behind a core's score in RGBA, placed in millimetres."""
    if isinstance(score, CoreScore):
        return relevancy_picture(score, cancer)
    (left, top, width, height), (x, z) = score.heatmap.value_map().box, score.heatmap.spacing_mm
    return Picture(_heat_cells(score.heatmap.cells), (left * x, top * z, width * x, height * z))


def relevancy_picture(score: CoreScore, cancer: bool = True) -> Picture:
    """One class's map in RGBA, placed in millimetres. It is clear outside the needle."""
    grid = score.bag.grid
    values = grid.cell_means(score.bag.positions, score.cancer if cancer else score.benign)
    cells = _heat_cells(values / score.scale_top)
    (across, down), (height, width), (rows, columns) = grid.spacing_mm, grid.cell_shape, grid.cells
    box = grid.first_column * across, 0, columns * width * across, rows * height * down
    # Repeated, so that smooth scaling leaves the cells' edges where they are.
    return Picture(cells.repeat(8, 0).repeat(8, 1), box)
