"""Fonts for the PDF, and users' text made safe for its paragraphs."""

from functools import cache
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

import matplotlib
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

from trusviewer.domain.statements import printable

PLAIN, BOLD = "DejaVuSans", "DejaVuSans-Bold"
_READERS_OWN = {"STSong-Light": "gbk", "HYSMyeongJo-Medium": "euc_kr"}
"""Chinese, Japanese and Korean fonts that a PDF reader supplies, and what each can spell."""


@cache
def register() -> frozenset[int]:
    """Returns the characters that the embedded font has."""
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    plain, bold = (TTFont(name, folder / f"{name}.ttf") for name in (PLAIN, BOLD))
    for font in (plain, bold, *map(UnicodeCIDFont, _READERS_OWN)):
        pdfmetrics.registerFont(font)
    return frozenset(plain.face.charToGlyph) & frozenset(bold.face.charToGlyph)


def runs(text: str) -> list[tuple[str, str]]:
    """The text in parts, each with a font that has it. What no font has is named by its number."""

    def font_of(character: str) -> str | None:
        if ord(character) in register() or character in "\n\t":
            return PLAIN
        return next(
            (f for f, code in _READERS_OWN.items() if character.encode(code, "ignore")), None
        )

    return [
        (font or PLAIN, "".join(c if font else f"[U+{ord(c):04X}]" for c in characters))
        for font, characters in groupby(printable(text), font_of)
    ]


def literal(text: str) -> str:
    """Paragraph markup that shows exactly this text."""
    parts = (
        escape(run) if font == PLAIN else f'<font name="{font}">{escape(run)}</font>'
        for font, run in runs(text)
    )
    return "".join(parts).replace("\n", "<br/>")
