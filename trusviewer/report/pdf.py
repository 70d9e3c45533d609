"""The case report: an A4 page for each biopsy, and more only where its cores or notes need it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    Flowable,
    Frame,
    NextPageTemplate,
    PageBreak,
    PageTemplate,
    Paragraph,
    Spacer,
    Table,
)

from trusviewer import __version__
from trusviewer.figures.figure import QUIET, Figure
from trusviewer.formats.atomic import replacing
from trusviewer.report import colours, fonts, words
from trusviewer.report.biopsy_summary import BiopsySummary, CoreFindings
from trusviewer.report.core_map import core_map
from trusviewer.report.figure_flowable import FigureFlowable, ink

_MARGIN = 36
_WIDTH = A4[0] - 2 * _MARGIN
_MAP_WIDTH, _HEAT_WIDTH, _GAP = 225, 150, 4
_RULE, _ALERT = ink((200, 203, 208)), ink((160, 60, 0))
_BODY = ParagraphStyle("body", fontName=fonts.PLAIN, fontSize=8.5, leading=11)
_STRONG = ParagraphStyle("strong", _BODY, fontName=fonts.BOLD)
_QUIET = ParagraphStyle("quiet", _BODY, textColor=ink(QUIET))
_SMALL = ParagraphStyle("small", _BODY, fontSize=7.5, leading=9)
_SMALL_STRONG = ParagraphStyle("small strong", _SMALL, fontName=fonts.BOLD)
_CAPTION = ParagraphStyle("caption", _SMALL, textColor=ink(QUIET))
_WARNING = ParagraphStyle("warning", _STRONG, textColor=_ALERT)
_TITLE = ParagraphStyle("title", _STRONG, fontSize=14, leading=18)
_HEADING = ParagraphStyle("heading", _STRONG, fontSize=9.5, leading=13, spaceBefore=6)
_TIGHT: list[Any] = [
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
    ("FONTNAME", (0, 0), (-1, -1), fonts.PLAIN),
    *((f"{side}PADDING", (0, 0), (-1, -1), 0.8) for side in ("TOP", "BOTTOM")),
    *((f"{side}PADDING", (0, 0), (-1, -1), 0) for side in ("LEFT", "RIGHT")),
]
_DISCLAIMER = "Research software. Not a medical device, and not for diagnosis or treatment."


@dataclass(frozen=True)
class ReportPage:
    sheet: BiopsySummary
    images: Sequence[Figure]
    caption: str
    heatmap: Figure | None


def write_pdf(path: Path, pages: Sequence[ReportPage]) -> None:
    """Write the report. The patient is named on the page, and never in the file's metadata."""
    fonts.register()
    story: list[Flowable] = []
    for number, page in enumerate(pages):
        if number:
            story += [NextPageTemplate(number), PageBreak()]
        story += _story(page)
    with replacing(path) as scratch:
        BaseDocTemplate(
            str(scratch),
            pagesize=A4,
            pageTemplates=[_template(page.sheet) for page in pages],
            title="Prostate biopsy report",
            author="",
            subject="",
            creator=f"TRUS Viewer {__version__}",
        ).build(story)


def _text(text: str, style: ParagraphStyle = _BODY) -> Paragraph:
    return Paragraph(fonts.literal(text), style)


def _template(sheet: BiopsySummary) -> PageTemplate:
    """A page whose footer names the patient, since printed pages get separated."""
    made = words.when(datetime.now(UTC).isoformat())

    def foot(canvas: Canvas, _: object) -> None:
        whose = (sheet.patient, words.biopsy(sheet), words.SIMULATED if sheet.simulated else "")
        line = ", ".join(filter(None, (*whose, sheet.name, f"page {canvas.getPageNumber()}")))
        text = _text(f"{line}\nTRUS Viewer {__version__}, {made}. {_DISCLAIMER}", _CAPTION)
        text.wrap(_WIDTH, _MARGIN)
        text.drawOn(canvas, _MARGIN, 22)

    body = Frame(_MARGIN, 46, _WIDTH, A4[1] - 46 - 30, 0, 0, 0, 0)
    return PageTemplate(frames=[body], onPage=foot)


def _story(page: ReportPage) -> list[Flowable]:
    sheet = page.sheet
    signed = sheet.signature and not sheet.changed_since
    order = "Biopsies are numbered as listed, not by date" if sheet.biopsy[1] > 1 else ""
    about = filter(None, ("Prostate biopsy report", words.biopsy(sheet), order))
    head = Table(
        [
            [_text(sheet.patient or sheet.name, _TITLE), ""],
            [_text(". ".join(about), _QUIET), ""],
            [_text(words.status(sheet), _STRONG if signed else _WARNING), ""],
        ],
        [_WIDTH, 0],
        style=[*_TIGHT, ("LINEBELOW", (0, -1), (-1, -1), 0.8, ink(None))],
    )
    warnings = [
        words.SIMULATED if sheet.simulated else "",
        "The gland outline is unreviewed" if sheet.gland.outline == "unreviewed" else "",
        words.CUT_OFF if sheet.gland.cut_off else "",
        *sheet.problems,
        *sheet.conflicts,
        *sheet.unplaced,
        sheet.calibration or "",
    ]
    story: list[Flowable] = [head, Spacer(0, 3)]
    story += [_text(f"{warning}.", _WARNING) for warning in warnings if warning]
    story += [Spacer(0, 3), _findings(sheet)]
    if page.images:
        width = (_WIDTH + _GAP) / max(len(page.images), 3)
        pictures = [FigureFlowable(figure, width - _GAP) for figure in page.images]
        row = Table([pictures], [width] * len(pictures), style=_TIGHT, hAlign="LEFT", spaceBefore=6)
        story += [row, _text(page.caption, _CAPTION)]
    if sheet.rows:
        story.append(_cores(sheet.rows))
    if sheet.note:
        story += [_text("Notes", _HEADING), _text(sheet.note)]
    return [*story, _model_block(page)]


def _findings(sheet: BiopsySummary) -> Table:
    leading = ("Positive cores", "Highest group")
    lines = [
        [_text(name, _QUIET), _text(value, _STRONG if name in leading else _BODY)]
        for name, value in (words.cores(sheet) | words.gland(sheet)).items()
    ]
    left = Table(lines, [92, _WIDTH - _MAP_WIDTH - 102], style=_TIGHT, hAlign="LEFT")
    right = (
        FigureFlowable(core_map(sheet.rows, None, sheet.map_kind), _MAP_WIDTH) if sheet.rows else ""
    )
    return Table([[left, right]], [_WIDTH - _MAP_WIDTH, _MAP_WIDTH], style=_TIGHT, splitInRow=1)


def _cores(rows: Sequence[CoreFindings]) -> Table:
    names = ("Core", "Site", "Pathology", "Cancer mm", "Cancer %", "PRI-MUS", "Note")
    lines = [[_text(name, _CAPTION) for name in names]]
    unplaced = "No coordinates" if any(row.located for row in rows) else ""
    for row in rows:
        core = row.core
        remarks = (
            words.as_listed(row),
            words.placing(row),
            "" if row.located else unplaced,
            row.note,
        )
        cells = (
            str(row.number),
            core.site_in_words,
            words.pathology(row),
            words.number(core.cancer_length_mm),
            words.number(core.involvement_percent or None),
            words.pri_mus(row.pri_mus),
        )
        style = _SMALL_STRONG if core.positive else _SMALL
        note = _text(". ".join(filter(None, remarks)), _SMALL)
        lines.append([*(_text(cell, style) for cell in cells), note])
    widths = [26, 92, 80, 50, 46, 54]
    rules = [*_TIGHT, ("LINEBELOW", (0, 0), (-1, -1), 0.3, _RULE)]
    return Table(
        lines,
        [*widths, _WIDTH - sum(widths)],
        style=rules,
        repeatRows=1,
        splitInRow=1,
        spaceBefore=6,
    )


def _model_block(page: ReportPage) -> Table:
    sheet = page.sheet
    said: list[Flowable] = [
        _text("Model output: not pathology, and not a reader's finding", _STRONG)
    ]
    if sheet.gland.outlined_by:
        origin = f"The {sheet.gland.outline} outline began as one by {sheet.gland.outlined_by}."
        said.append(_text(origin, _SMALL))
    for card in sheet.cards:
        rows = [r for r in sheet.rows if r.card and r.card.credit == card.credit]
        rows = [r for r in rows if r.card and r.card.threshold == card.threshold]
        credit = f"Probability of grade group 2 or higher, by {card.credit}."
        said += [Spacer(0, 2), _text(f"{credit} Threshold {card.threshold:g}.", _SMALL)]
        for look, name in ((colours.ABOVE, "At or above it"), (colours.BELOW, "Below it")):
            scores = [
                f"core {row.number} ({words.score(row)})".replace(" ", "\N{NO-BREAK SPACE}")
                for row in rows
                if colours.by_model(row) is look
            ]
            said.append(_text(f"{name}: {', '.join(scores) or 'none'}.", _SMALL))
    unscored = [str(row.number) for row in sheet.rows if row.probability is None]
    if len(unscored) == len(sheet.rows):
        said.append(_text("No core has a model score.", _SMALL))
    elif unscored:
        said.append(_text(f"Not scored, or out of date: core {', '.join(unscored)}.", _SMALL))
    if page.heatmap and (top := sheet.top_scored) and top.card:
        said.append(_text(words.map_meaning(top.card, top.shows_relevancy), _CAPTION))
    if any(card.simulated_only or sheet.simulated for card in sheet.cards):
        said.append(_text(f"{words.NO_EVIDENCE}.", _WARNING))
    picture, width = (
        (FigureFlowable(page.heatmap, _HEAT_WIDTH), _HEAT_WIDTH + 10) if page.heatmap else ("", 10)
    )
    box = [
        *_TIGHT,
        ("BOX", (0, 0), (-1, -1), 0.8, ink(QUIET)),
        *((f"{side}PADDING", (0, 0), (-1, -1), 5) for side in ("TOP", "BOTTOM", "LEFT", "RIGHT")),
    ]
    return Table([[said, picture]], [_WIDTH - width, width], style=box, spaceBefore=8)
