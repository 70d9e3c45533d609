"""The 12-core map, seen from the front as a coronal image is: the patient's left on the right."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil

import numpy as np

from trusviewer.domain.core import LEVELS, SITES, TARGET, ZONES
from trusviewer.domain.orientation import UNKNOWN
from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import BLACK, QUIET, Figure, Label, Line
from trusviewer.report import colours
from trusviewer.report.biopsy_summary import CoreFindings, SiteByPosition

WIDTH = 280
PITCH = 18
"""The distance between the centres of neighbouring markers."""
_COLUMNS = ("RL", "RM", "LM", "LL")
_LEFT, _TOP, _CELL, _ACROSS = 40, 16, 57, 3
_APART = 12
"""The number of markers in a row of targeted or other cores."""
_KEY = {
    "1": "1\N{EN DASH}5 grade group",
    "B": "B benign",
    "7": "7 Gleason 7",
    "+": "+ ungraded",
    "?": "? pending",
}


def sign(row: CoreFindings) -> str:
    """What a core's marker says."""
    grade = row.core.grade
    if grade is None:
        return "" if row.hidden else "?"
    return str(grade.group or grade.gleason_sum or "+") if grade.cancer else "B"


def core_map(rows: Sequence[CoreFindings], selected: str | None = None) -> Figure:
    """Draw each core at its site. Targeted cores and unknown sites get rows below the map."""
    at_site: dict[str, list[CoreFindings]] = defaultdict(list)
    placed = _placed_by_position(rows)
    for row in rows:
        site = placed[row.number].site if row.number in placed else row.core.standard_site
        at_site[TARGET if row.core.targeted else site].append(row)
    sides_named = all(place.sides_named for place in placed.values())
    levels_named = all(place.levels_named for place in placed.values())
    most = max(len(at_site[site]) for site in SITES)
    cell_height = max(ceil(most / _ACROSS) * PITCH + 2, 28)
    figure, bottom = Figure((WIDTH, 0)), _TOP + 3 * cell_height
    _frame(figure, cell_height, sides_named, levels_named)
    for site in SITES:
        column, level = _COLUMNS.index(site[0] + site[2]), list(LEVELS).index(site[1])
        x, y = _LEFT + (column + 0.5) * _CELL, _TOP + (level + 0.5) * cell_height
        lines = [at_site[site][n : n + _ACROSS] for n in range(0, len(at_site[site]), _ACROSS)]
        for down, line in enumerate(lines):
            for across, row in enumerate(line):
                offset = np.array([across - (len(line) - 1) / 2, down - (len(lines) - 1) / 2])
                _marker(figure, row, (x + offset[0] * PITCH, y + offset[1] * PITCH), selected)
    bottom += 6
    for name, apart in (("Target", at_site[TARGET]), ("Other", at_site[""])):
        if apart:
            figure.add(Label((0, bottom + PITCH / 2), name, QUIET, anchor=0))
        for n, row in enumerate(apart):
            down, across = divmod(n, _APART)
            at = _LEFT + 14 + across * (PITCH + 1), bottom + (down + 0.5) * PITCH
            _marker(figure, row, at, selected)
        bottom += ceil(len(apart) / _APART) * PITCH + (2 if apart else 0)
    signs = {"1" if each in tuple("2345") else each for each in map(sign, rows)}
    key = [words for each, words in _KEY.items() if each in signs]
    captions = ["    ".join(key[start : start + 3]) for start in range(0, len(key), 3)]
    if placed:
        captions.append(f"{len(placed)} placed by position in the sweep")
    if not all(row.by_position.certain for row in rows if row.by_position):
        captions.append("Sides unknown until the planes' ? edges are named")
    for caption in captions:
        figure.add(Label((0, bottom + 8), caption, QUIET, 10, 0))
        bottom += 14
    figure.size = WIDTH, bottom + 1
    return figure


def _placed_by_position(rows: Sequence[CoreFindings]) -> dict[int, SiteByPosition]:
    """By core number. Sites that may be mirrored are never drawn among labelled ones."""
    labelled = any(row.core.site in SITES for row in rows)
    places = {row.number: row.by_position for row in rows if row.by_position}
    return {number: place for number, place in places.items() if place.certain or not labelled}


def _frame(figure: Figure, cell_height: int, sides_named: bool, levels_named: bool) -> None:
    right, bottom = _LEFT + 4 * _CELL, _TOP + 3 * cell_height
    middle = _LEFT + 2 * _CELL
    for column, (_, zone) in enumerate(map(tuple, _COLUMNS)):
        figure.add(Label((_LEFT + (column + 0.5) * _CELL, 7), ZONES[zone], QUIET, 10))
        if column:
            x = _LEFT + column * _CELL
            figure.add(Line([(x, _TOP), (x, bottom)], QUIET, 1.2 if x == middle else 0.4))
    for level, name in enumerate(LEVELS.values()):
        y = _TOP + level * cell_height
        title = name.title() if levels_named or level == 1 else UNKNOWN
        figure.add(Label((0, y + cell_height / 2), title, QUIET, anchor=0))
        if level:
            figure.add(Line([(_LEFT, y), (right, y)], QUIET, 0.4))
    # Broad at the base and narrower at the apex, as a gland is.
    half = [(0, _TOP), (2 * _CELL - 5, _TOP), (2 * _CELL, _TOP + 5), (2 * _CELL, bottom - 9)]
    half += [(2 * _CELL - 9, bottom), (0, bottom)]
    for way, letter in zip((-1, 1), "RL" if sides_named else UNKNOWN * 2, strict=True):
        figure.add(Line([(middle + way * x, y) for x, y in half], QUIET, 1.2))
        figure.add(Label((middle + way * (2 * _CELL + 2), 7), letter, size=14))


def _marker(figure: Figure, row: CoreFindings, at: Point, selected: str | None) -> None:
    look = colours.by_pathology(row)
    turns = (np.arange(look.corners + 1) + 0.5) * 2 * np.pi / look.corners
    shape = np.c_[np.cos(turns), np.sin(turns)] * (10.2 if look.corners == 4 else 7.9)
    figure.add(Line(at + shape, look.colour, 0.5, fill=look.colour))
    figure.add(Label(at, sign(row), BLACK, 11))
    if row.core.key == selected:
        figure.add(Line(at + shape * 1.27, None, 2))
    figure.spots[row.core.key] = at
