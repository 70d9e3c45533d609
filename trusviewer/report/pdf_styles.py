"""The PDF's page size, text styles and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, Table

from trusviewer.figures import figure
from trusviewer.report import fonts
from trusviewer.report.figure_flowable import ink

MARGIN, TOP, FOOT = 36, 32, 48
WIDTH, HEIGHT = A4[0] - 2 * MARGIN, A4[1] - TOP - FOOT
RULE = ink((200, 203, 208))
BODY = ParagraphStyle("body", fontName=fonts.PLAIN, fontSize=9, leading=12)
STRONG = ParagraphStyle("strong", BODY, fontName=fonts.BOLD)
QUIET = ParagraphStyle("quiet", BODY, textColor=ink(figure.QUIET))
SMALL = ParagraphStyle("small", BODY, fontSize=8, leading=10)
SMALL_STRONG = ParagraphStyle("small strong", SMALL, fontName=fonts.BOLD)
CAPTION = ParagraphStyle("caption", SMALL, fontSize=7.5, leading=9.5, textColor=ink(figure.QUIET))
WARNING = ParagraphStyle("warning", STRONG, textColor=ink((160, 60, 0)))
TITLE = ParagraphStyle("title", STRONG, fontSize=15, leading=20)
HEADING = ParagraphStyle("heading", STRONG, fontSize=10.5, leading=14, spaceBefore=8)


def padding(points: float, *sides: str) -> list[Any]:
    return [(f"{side}PADDING", (0, 0), (-1, -1), points) for side in sides]


FLUSH: list[Any] = [
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
    ("FONTNAME", (0, 0), (-1, -1), fonts.PLAIN),
    *padding(0, "TOP", "BOTTOM", "LEFT", "RIGHT"),
]
TIGHT: list[Any] = [*FLUSH, *padding(0.8, "TOP", "BOTTOM")]


def text(words: str, style: ParagraphStyle = BODY) -> Paragraph:
    return Paragraph(fonts.literal(words), style)


def ruled_table(
    widths: Mapping[str, float], lines: Sequence[Sequence[str]], strong: Sequence[bool] = ()
) -> Table:
    """A table whose headings repeat on each page. The last column takes the width that is left."""
    cells = [[text(name, CAPTION) for name in widths]]
    for line, bold in zip(lines, strong or [False] * len(lines), strict=True):
        cells.append([text(each, SMALL_STRONG if bold else SMALL) for each in line[:-1]])
        cells[-1].append(text(line[-1], SMALL))
    fixed = list(widths.values())[:-1]
    rules = [*TIGHT, *padding(4, "RIGHT"), ("LINEBELOW", (0, 0), (-1, -1), 0.3, RULE)]
    return Table(cells, [*fixed, WIDTH - sum(fixed)], style=rules, repeatRows=1, splitInRow=1)
