"""Lays a report's pictures out as large as will fill its pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from reportlab.lib.units import mm
from reportlab.platypus import Flowable, PageBreak, Spacer, Table

from trusviewer.figures.figure import Figure
from trusviewer.report.figure_flowable import FigureFlowable, ink
from trusviewer.report.pdf_styles import FLUSH

SMALLEST = 72 * mm
"""The least that a picture's longer side may be."""
_GAP, _MOST_ON_A_PAGE = 4, 8


@dataclass(frozen=True)
class Row:
    first: int
    count: int
    height: float


def rows_on_page(
    ratios: Sequence[float], first: int, count: int, width: float, height: float
) -> list[Row] | None:
    """The rows that cover most of a space with these pictures, or None if they cannot fit.

    `ratios` are widths over heights. The first pictures have a row each, and the rest go in pairs.
    """
    best, most = None, 0.0
    for singles in range(count % 2, count + 1, 2):
        starts = [*range(first, first + singles), *range(first + singles, first + count, 2)]
        spans = list(zip(starts, [*starts[1:], first + count], strict=True))
        groups = [ratios[start:end] for start, end in spans]
        tall = [(width - _GAP * (len(each) - 1)) / sum(each) for each in groups]
        room = height - _GAP * len(groups)
        # Pictures with a row to themselves shrink first, so that pairs span the page.
        if singles and (spare := room - sum(tall[singles:])) < sum(tall[:singles]):
            share = max(spare / sum(tall[:singles]), 0.5)
            tall[:singles] = [each * share for each in tall[:singles]]
        tall = [each * min(room / sum(tall), 1) for each in tall]
        sizes = [(h * ratio, h) for h, each in zip(tall, groups, strict=True) for ratio in each]
        area = sum(across * down for across, down in sizes)
        if min(map(max, sizes)) >= SMALLEST and area > most:
            most = area
            best = [Row(s, e - s, h) for (s, e), h in zip(spans, tall, strict=True)]
    return best


def paginate(
    ratios: Sequence[float], width: float, left: float, page: float, heading: float
) -> list[list[Row]]:
    """Rows for the `left` of this page and for further ones: few pages, and the emptiest full."""

    @cache
    def plan(first: int, height: float) -> tuple[int, float, list[list[Row]]]:
        """The number of pages, the most that any leaves blank, and their rows."""
        if first == len(ratios):
            return 0, 0.0, []
        room, options = height - (0 if first else heading), []
        for count in range(1, min(_MOST_ON_A_PAGE, len(ratios) - first) + 1):
            if rows := rows_on_page(ratios, first, count, width, room):
                pages, blank, rest = plan(first + count, page)
                area = sum(r.height**2 * sum(ratios[r.first : r.first + r.count]) for r in rows)
                options.append((pages + 1, max(blank, room - area / width), [rows, *rest]))
        if height < page:
            pages, blank, rest = plan(first, page)
            options.append((pages + 1, max(blank, height), [[], *rest]))
        return min(options, key=lambda option: option[:2])

    for first in reversed(range(len(ratios))):  # From the end, so that the recursion stays shallow.
        plan(first, page)
    return plan(0, left)[2]


class Gallery(Flowable):
    """Pictures under a heading. It always splits, since only then is the room on the page known."""

    def __init__(
        self, heading: Sequence[Flowable], figures: Sequence[Figure], page_height: float
    ) -> None:
        super().__init__()
        self._heading, self._figures, self._page_height = heading, figures, page_height

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        return width, height + 1

    def split(self, width: float, height: float) -> list[Flowable]:
        heading = Table(
            [[list(self._heading)]], [width], style=[*FLUSH, ("TOPPADDING", (0, 0), (0, 0), 6)]
        )
        ratios = [figure.size[0] / figure.size[1] for figure in self._figures]
        above = heading.wrap(width, self._page_height)[1]
        pages = paginate(ratios, width, height - 1, self._page_height - 1, above)
        story: list[Flowable] = [Spacer(0, 0)]
        for number, rows in enumerate(pages):
            story += [PageBreak()] if number else []
            for row in rows:
                story += [] if row.first else [heading]
                figures = self._figures[row.first : row.first + row.count]
                story += [Spacer(0, _GAP), _row(figures, row.height, width)]
        return story


def _row(figures: Sequence[Figure], height: float, width: float) -> Table:
    """Pictures side by side, on black that spans the page."""
    cells = [FigureFlowable(each, height * each.size[0] / each.size[1]) for each in figures]
    spare = (width - sum(cell.width for cell in cells) - _GAP * (len(cells) - 1)) / len(cells)
    contents: list[Flowable | str] = [
        cells[0],
        *(part for cell in cells[1:] for part in ("", cell)),
    ]
    widths = [cell.width + spare if isinstance(cell, Flowable) else _GAP for cell in contents]
    style = [*FLUSH, ("ALIGN", (0, 0), (-1, -1), "CENTER")]
    style += [("BACKGROUND", (n, 0), (n, 0), ink(None)) for n in range(0, len(contents), 2)]
    return Table([contents], widths, [height], style=style)
