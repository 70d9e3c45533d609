"""Draws charts and boards with Matplotlib, as PNG, PDF or SVG.

A figure holds only its cautions, such as that it is simulated. Its caption goes into a text file
beside it, for a paper or a slide to set in its own type.
"""

import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure as Page
from matplotlib.text import Text

from trusviewer.figures.figure import Line, Picture
from trusviewer.formats.atomic import replacing
from trusviewer.render.scene_description import Colour
from trusviewer.session.analysis.boards import Board
from trusviewer.session.analysis.chart import GREY, SHAPES, Chart

_MARKERS = dict(zip(SHAPES, "o^sDPXv*", strict=True))
_FAMILIES = (
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
)
"""Matplotlib's own font, then those for Chinese, Japanese and Korean on each system."""
_UNITS_AN_INCH, _DOTS_AN_INCH = 96, 200
_POINTS_A_UNIT = 72 / _UNITS_AN_INCH


def _ink(colour: Colour | None) -> Any:
    return tuple(value / 255 for value in colour or (0, 0, 0))


@cache
def _fonts() -> dict[str, frozenset[int]]:
    """The installed fonts among `_FAMILIES`, with the characters of each."""
    installed = set(font_manager.get_font_names())
    files = {
        name: font_manager.findfont(font_manager.FontProperties(family=[name]))
        for name in _FAMILIES
        if name in installed
    }
    return {n: frozenset(font_manager.get_font(file).get_charmap()) for n, file in files.items()}


def _legible(text: str) -> str:
    """A character that no font has is written as its number, so that two names still differ."""
    known = _fonts().values()
    return "".join(
        c if c == "\n" or any(ord(c) in font for font in known) else f"[U+{ord(c):04X}]"
        for c in text
    )


def _page(width: float, height: float, cautions: Sequence[str]) -> tuple[Page, float]:
    """A page with room for the cautions below the given inches, and their share of it."""
    lines = [line for part in cautions for line in textwrap.wrap(part, int(width * 19))]
    foot = 0.115 * len(lines) + 0.1
    page = Page((width, height + foot))
    page.text(0.01, 0.04 / (height + foot), "\n".join(lines), size=6.5, color="0.3", va="bottom")
    return page, foot / (height + foot)


def _save(path: Path, page: Page, *caption: str) -> None:
    for text in page.findobj(Text):
        text.set_parse_math(False)  # A centre's name is text, whatever signs it holds.
        text.set(text=_legible(text.get_text()), fontfamily=list(_fonts()))
    with replacing(path) as scratch:
        page.savefig(scratch, dpi=_DOTS_AN_INCH)
    with replacing(path.with_suffix(".caption.txt")) as scratch:
        scratch.write_text("".join(f"{part}\n" for part in caption if part), encoding="utf-8")


def save_chart(path: Path, chart: Chart, source: str, cautions: Sequence[str]) -> None:
    """`source` says which model and which cases the chart is of."""
    height = max(4, 1.2 + 0.2 * len(chart.notes))
    page, foot = _page(8 if chart.wide else 4.4, min(height, 40), cautions)
    page.set_layout_engine("constrained", rect=(0, foot, 1, 1 - foot))
    axes, legend = page.add_subplot(), []
    for bars in (each for each in chart.bars if each.colour and len(each.boxes)):
        left, right, low, high = bars.boxes[bars.boxes[:, 1] > bars.boxes[:, 0]].T
        style = {
            "color": _ink(bars.colour),
            "edgecolor": _ink(bars.colour),
            "fill": not bars.hollow,
        }
        if len(left):
            drawn: Any = axes.bar(left, high - low, right - left, low, align="edge", **style)
            legend.append((drawn, bars.label))
    for series in chart.series:
        dashes = "none" if series.shape else "--" if series.dashed else "-"
        (drawn,) = axes.plot(
            series.x,
            series.y,
            color=_ink(
                (60, 60, 60) if series.colour == GREY and not series.shape else series.colour
            ),
            linestyle=dashes,
            linewidth=1 if series.colour == GREY else 1.6,
            marker=_MARKERS.get(series.shape),
            markersize=4.5 if len(series.x) < 1000 else 2,
            rasterized=len(series.x) > 5000 and bool(series.shape),
        )
        legend.append((drawn, series.label))
    for x, y, words in chart.notes:
        axes.text(x, y, words, size=8, va="center")
    for axis, drawn in ((chart.x, axes.xaxis), (chart.y, axes.yaxis)):
        drawn.set_label_text(axis.title)
        if axis.ticks is not None:
            places, names = [at for at, _ in axis.ticks], [_legible(name) for _, name in axis.ticks]
            drawn.set_ticks(places, names, size=8, parse_math=False)
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high), title=chart.title)
    axes.spines[["top", "right"]].set_visible(False)
    if named := [pair for pair in legend if pair[1]]:
        place: dict[str, Any] = (
            {"loc": "upper left", "bbox_to_anchor": (1, 1)} if chart.wide else {}
        )
        axes.legend(
            [h for h, _ in named], [n for _, n in named], fontsize=8, frameon=False, **place
        )
    _save(path, page, chart.caption, source, *cautions)


def save_board(path: Path, board: Board, source: str, cautions: Sequence[str]) -> None:
    width, height = board.size
    page, foot = _page(width / _UNITS_AN_INCH + 0.1, height / _UNITS_AN_INCH + 0.05, cautions)
    across, down = np.divide(board.size, _UNITS_AN_INCH) / page.get_size_inches()
    axes = page.add_axes(
        ((1 - across) / 2, foot, across, down), facecolor="k" if board.dark else "w"
    )
    for order, item in enumerate(board.items):
        if isinstance(item, Picture):
            left, top, wide, tall = item.box
            extent = left, left + wide, top + tall, top
            axes.imshow(
                item.pixels, "gray", vmin=0, vmax=255, extent=extent, aspect="auto", zorder=order
            )
        elif isinstance(item, Line):
            x, y = np.transpose(item.points)
            if item.fill:
                axes.fill(x, y, color=_ink(item.fill), zorder=order)
            else:
                thickness, dashes = item.width * _POINTS_A_UNIT, "--" if item.dashed else "-"
                axes.plot(x, y, dashes, color=_ink(item.colour), linewidth=thickness, zorder=order)
        else:
            axes.text(
                *item.at,
                item.text,
                color=_ink(item.colour),
                size=item.size * _POINTS_A_UNIT,
                ha={0: "left", 1: "right"}.get(item.anchor, "center"),  # type: ignore[call-overload]
                va="center",
                bbox={"color": "black", "alpha": 0.6, "pad": 1, "lw": 0} if item.plate else None,
                zorder=order,
            )
    axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    _save(path, page, board.explanation, source, *cautions)
