"""The map of a biopsy's cores, with the patient's left on the right.

The 12-core map is seen from the front, as a coronal image is. The transperineal sectors are seen
from the apex, as an axial image is.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from trusviewer.domain.core import DEPTHS, LEVELS, SEXTANTS, SITES, ZONES, MapKind
from trusviewer.domain.gland_box import LEFT, MIDLINE, RIGHT
from trusviewer.domain.orientation import UNKNOWN
from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import BLACK, QUIET, Figure, Label, Line
from trusviewer.report import colours
from trusviewer.report.biopsy_summary import CoreFindings

WIDTH = 280
PITCH = 18
"""The distance between the centres of neighbouring markers."""
_LEFT, _TOP, _HALF = 40, 16, 114
_MIDDLE = _LEFT + _HALF
_BAND = {RIGHT: (_LEFT + 45, 5), MIDLINE: (_MIDDLE, 2), LEFT: (_LEFT + 2 * _HALF - 45, 5)}
"""For cores that stand apart, below the map: each side's centre, and its markers to a line."""
_NO_SIDE_START, _NO_SIDE_ACROSS = 100, 10
_SEXTANT_OF = {code: sextant for sextant, code in SEXTANTS.items()}
_KEY = {
    "1": "1\N{EN DASH}5 grade group",
    "B": "B benign",
    "7": "7 Gleason 7",
    "+": "+ ungraded",
    "?": "? pending",
}


@dataclass(frozen=True)
class _Layout:
    cells: tuple[tuple[str, ...], ...]
    """The names of the sites or sectors, in rows from the top."""
    column_titles: tuple[str, ...]
    row_titles: tuple[str, str, str]
    corners: tuple[int, int]
    """How much the top and the bottom corners are cut, to give the shape of a gland."""


_LAYOUTS = {
    MapKind.TWELVE_CORE: _Layout(
        tuple((f"R{level}L", f"R{level}M", f"L{level}M", f"L{level}L") for level in LEVELS),
        tuple(ZONES[zone] for zone in "LMML"),
        ("Base", "Mid", "Apex"),
        (5, 9),
    ),
    MapKind.TRANSPERINEAL: _Layout(
        tuple((f"{RIGHT} {depth}", f"{LEFT} {depth}") for depth in DEPTHS),
        ("right sectors", "left sectors"),
        ("Ant.", "Mid", "Post."),
        (9, 5),
    ),
}


@dataclass(frozen=True)
class _Marker:
    row: CoreFindings
    by_position: bool


def sign(row: CoreFindings) -> str:
    """What a core's marker says."""
    grade = row.core.grade
    if grade is None:
        return "" if row.hidden else "?"
    return str(grade.group or grade.gleason_sum or "+") if grade.cancer else "B"


def core_map(
    rows: Sequence[CoreFindings], selected: str | None = None, kind: MapKind = MapKind.TWELVE_CORE
) -> Figure:
    """Draw each core at its site. Targeted cores and other sites stand below, on their side."""
    layout, sectors = _LAYOUTS[kind], kind is MapKind.TRANSPERINEAL
    inside: dict[str, list[_Marker]] = defaultdict(list)
    apart: dict[str, dict[str, list[_Marker]]] = {n: defaultdict(list) for n in ("Target", "Other")}
    labelled = any(row.core.side for row in rows)
    for row in rows:
        cell, by_position = _cell(row, sectors, may_be_mirrored=not labelled)
        if cell:
            inside[cell].append(_Marker(row, by_position))
        else:
            side = row.side or (MIDLINE if row.near_midline else "")
            band = apart["Target" if row.core.targeted else "Other"]
            band[side].append(_Marker(row, side != row.core.side))
    if not sectors:
        _beside_lateral_is_medial(inside)
    places = [
        m.row.place for cell in inside.values() for m in cell if m.by_position and m.row.place
    ]
    sides_named = all(place.sides_named for place in places)
    rows_named = all(place.depth_named if sectors else place.levels_named for place in places)

    cell_width = 2 * _HALF / len(layout.column_titles)
    across = int(cell_width // PITCH)
    most = max(map(len, inside.values()), default=0)
    cell_height = max(ceil(most / across) * PITCH + 2, 28)
    figure = Figure((WIDTH, 0))
    _frame(figure, layout, cell_height, sides_named, rows_named)
    for down, cells in enumerate(layout.cells):
        for column, cell in enumerate(cells):
            middle = _LEFT + (column + 0.5) * cell_width, _TOP + (down + 0.5) * cell_height
            _cluster(figure, inside[cell], middle, across, selected)
            if not sectors and cell in _SEXTANT_OF:  # On the line between lateral and medial.
                between = _MIDDLE + (_HALF if cell[0] == "L" else -_HALF) / 2, middle[1]
                _cluster(figure, inside[_SEXTANT_OF[cell]], between, across, selected)
    bottom = _TOP + 3 * cell_height + 4.0
    for name, band in apart.items():
        bottom = _band(figure, name, band, bottom, selected)

    signs = {"1" if each in tuple("2345") else each for each in map(sign, rows)}
    key = [words for each, words in _KEY.items() if each in signs]
    captions = ["    ".join(key[start : start + 3]) for start in range(0, len(key), 3)]
    markers = [m for cells in (inside, *apart.values()) for cell in cells.values() for m in cell]
    if placed := sum(marker.by_position for marker in markers):
        captions.append(f"Hollow: {placed} placed by position, not by label")
    if any(row.place and not (row.side or row.place.sides_named) for row in rows):
        captions.append("The scan's left and right are not known")
    for caption in captions:
        figure.add(Label((0, bottom + 8), caption, QUIET, 10, 0))
        bottom += 14
    figure.size = WIDTH, bottom + 1
    return figure


def _beside_lateral_is_medial(inside: dict[str, list[_Marker]]) -> None:
    """Move `Left apex` to the medial cell where the table also has `Left lateral apex`."""
    for sextant, medial in SEXTANTS.items():
        if any(not marker.by_position for marker in inside[f"{medial[:2]}L"]):
            inside[medial] += inside.pop(sextant, [])


def _cell(row: CoreFindings, sectors: bool, may_be_mirrored: bool) -> tuple[str, bool]:
    """A core's site or sector, or "" if it stands apart; and whether only its position says so."""
    core, place = row.core, row.place
    if core.targeted:
        return "", False
    named = core.sector if sectors else core.standard_site
    if named or place is None or core.side not in ("", place.side):
        is_mid = sectors and core.site in SITES and core.site[1] == "M" and place is None
        return named or (f"{core.side} mid" if is_mid else ""), False
    if may_be_mirrored:
        return place.sector if sectors else place.site, True
    return place.certain_sector if sectors else place.certain_site, True


def _band(
    figure: Figure, name: str, by_side: dict[str, list[_Marker]], top: float, selected: str | None
) -> float:
    """Draw the cores of one kind that stand apart from the map, and return where they end."""
    if lines := max(ceil(len(by_side[side]) / across) for side, (_, across) in _BAND.items()):
        bottom = top + lines * PITCH + 4
        figure.add(Label((0, (top + bottom) / 2), name, QUIET, anchor=0))
        left, right = _LEFT, _LEFT + 2 * _HALF
        box = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        figure.add(Line(box, QUIET, 0.4))
        figure.add(
            *(Line([(x, top), (x, bottom)], QUIET, 0.4) for x in (_MIDDLE - 22, _MIDDLE + 22))
        )
        if not by_side[MIDLINE]:
            figure.add(Label((_MIDDLE, (top + bottom) / 2), "midline", QUIET, 9))
        for side, (x, across) in _BAND.items():
            _cluster(figure, by_side[side], (x, (top + bottom) / 2), across, selected)
        top = bottom + 3
    if unknown := by_side[""]:
        figure.add(Label((0, top + PITCH / 2), f"{name}, no side", QUIET, anchor=0))
        for n, marker in enumerate(unknown):
            down, across = divmod(n, _NO_SIDE_ACROSS)
            at = _NO_SIDE_START + across * PITCH, top + (down + 0.5) * PITCH
            _draw(figure, marker, at, selected)
        top += ceil(len(unknown) / _NO_SIDE_ACROSS) * PITCH + 2
    return top


def _frame(
    figure: Figure, layout: _Layout, cell_height: int, sides_named: bool, rows_named: bool
) -> None:
    right, bottom = _LEFT + 2 * _HALF, _TOP + 3 * cell_height
    cell_width = 2 * _HALF / len(layout.column_titles)
    for column, title in enumerate(layout.column_titles):
        x = _LEFT + column * cell_width
        shown = title if sides_named else title.removeprefix("right ").removeprefix("left ")
        figure.add(Label((x + cell_width / 2, 7), shown, QUIET, 10))
        if column:
            figure.add(Line([(x, _TOP), (x, bottom)], QUIET, 1.2 if x == _MIDDLE else 0.4))
    for down, title in enumerate(layout.row_titles):
        y = _TOP + down * cell_height
        shown = title if rows_named or down == 1 else UNKNOWN
        figure.add(Label((0, y + cell_height / 2), shown, QUIET, anchor=0))
        if down:
            figure.add(Line([(_LEFT, y), (right, y)], QUIET, 0.4))
    upper, lower = layout.corners
    half = [(0, _TOP), (_HALF - upper, _TOP), (_HALF, _TOP + upper), (_HALF, bottom - lower)]
    half += [(_HALF - lower, bottom), (0, bottom)]
    for way, letter in zip((-1, 1), "RL" if sides_named else UNKNOWN * 2, strict=True):
        figure.add(Line([(_MIDDLE + way * x, y) for x, y in half], QUIET, 1.2))
        figure.add(Label((_MIDDLE + way * (_HALF + 2), 7), letter, size=14))


def _cluster(
    figure: Figure, markers: Sequence[_Marker], middle: Point, across: int, selected: str | None
) -> None:
    lines = [markers[n : n + across] for n in range(0, len(markers), across)]
    for down, line in enumerate(lines):
        for n, marker in enumerate(line):
            x = middle[0] + (n - (len(line) - 1) / 2) * PITCH
            _draw(figure, marker, (x, middle[1] + (down - (len(lines) - 1) / 2) * PITCH), selected)


def _draw(figure: Figure, marker: _Marker, at: Point, selected: str | None) -> None:
    row, look = marker.row, colours.by_pathology(marker.row)
    turns = (np.arange(look.corners + 1) + 0.5) * 2 * np.pi / look.corners
    shape = np.c_[np.cos(turns), np.sin(turns)] * (10.2 if look.corners == 4 else 7.9)
    if marker.by_position:
        figure.add(Line(at + shape * 0.89, look.colour, 2.4), Label(at, sign(row), None, 10))
    else:
        figure.add(Line(at + shape, look.colour, 0.5, fill=look.colour))
        figure.add(Label(at, sign(row), BLACK, 11))
    if row.core.key == selected:
        figure.add(Line(at + shape * 1.27, None, 2))
    figure.spots[row.core.key] = at
