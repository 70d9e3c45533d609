"""The case report in A4: for each examination its findings, and then its pictures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    CondPageBreak,
    Flowable,
    Frame,
    KeepTogether,
    NextPageTemplate,
    PageBreak,
    PageTemplate,
    Spacer,
    Table,
)

from trusviewer import __version__
from trusviewer.domain.examination import Details
from trusviewer.domain.lesion import Lesion, Measurement
from trusviewer.figures.figure import Figure
from trusviewer.formats.atomic import replacing
from trusviewer.report import colours, fonts, history, lesion_records, words
from trusviewer.report import pdf_styles as styles
from trusviewer.report.biopsy_summary import BiopsySummary
from trusviewer.report.core_map import core_map
from trusviewer.report.figure_flowable import FigureFlowable, ink
from trusviewer.report.gallery import Gallery
from trusviewer.report.pdf_styles import BODY, CAPTION, SMALL, STRONG, TIGHT, WIDTH, text

_MAP_WIDTH, _HEAT_WIDTH, _MAPS_COMPARED = 240, 220, 3
_PAGE_NUMBER_WIDTH = 62
_LONGEST_CAPTION = 2000
"""A caption of more characters may run over pages, and is not kept with its first pictures."""
_BEFORE_UNIT = re.compile(r"(?<=\d) (?=mm|mL|ng/)")
_DISCLAIMER = "Research software. Not a medical device, and not for diagnosis or treatment."


@dataclass(frozen=True)
class Pictures:
    images: Sequence[Figure] = ()
    caption: str = ""
    heatmap: Figure | None = None
    main_image: str = ""
    """What kind of image the findings are of, in words."""


@dataclass(frozen=True)
class Examination:
    """All that the report prints of one examination."""

    sheet: BiopsySummary
    details: Details = field(default_factory=Details)
    pictures: Pictures = field(default_factory=Pictures)
    history: Sequence[BiopsySummary] = ()
    """It and the patient's biopsies that are not known to be later, in the order of time."""
    other_images: Sequence[BiopsySummary] = ()
    """The examination's other cases."""


def write_pdf(path: Path, examinations: Sequence[Examination]) -> None:
    """Write the report. The patient is named on the page, and never in the file's metadata."""
    fonts.register()
    story: list[Flowable] = []
    for number, examination in enumerate(examinations):
        if number:
            story += [NextPageTemplate(number), PageBreak()]
        story += _story(examination)
    with replacing(path) as scratch:
        BaseDocTemplate(
            str(scratch),
            pagesize=A4,
            pageTemplates=[_template(each) for each in examinations],
            title=_title(examinations[0].sheet),
            author="",
            subject="",
            creator=f"TRUS Viewer {__version__}",
        ).build(story, canvasmaker=_NumberedCanvas)


class _NumberedCanvas(Canvas):
    """Each page shows a form that says "page x of y", and is drawn once y is known."""

    def showPage(self) -> None:
        self.doForm(f"page{self.getPageNumber()}")
        super().showPage()

    def save(self) -> None:
        last = self.getPageNumber() - 1
        for number in range(1, last + 1):
            self.beginForm(f"page{number}")
            self.setFont(fonts.PLAIN, CAPTION.fontSize)
            self.setFillColor(CAPTION.textColor)
            corner = styles.MARGIN + WIDTH, styles.FOOT - 6 - CAPTION.fontSize
            self.drawRightString(*corner, f"page {number} of {last}")
            self.endForm()
        super().save()


def _title(sheet: BiopsySummary) -> str:
    return f"Prostate {'biopsy' if sheet.rows else 'ultrasound'} report"


def _template(examination: Examination) -> PageTemplate:
    """A page whose footer names the patient, since printed pages get separated."""
    sheet, made = examination.sheet, words.when(datetime.now(UTC).isoformat())
    date = "" if sheet.date in sheet.label else sheet.date
    whose = (examination.details.patient_name, sheet.patient, words.biopsy(sheet), date)

    number = f"anonymous case number {words.case_number(sheet.name)}"

    def foot(canvas: Canvas, _: object) -> None:
        marks = words.SIMULATED if sheet.simulated else "", number
        line = ", ".join(filter(None, (*whose, *marks)))
        footer = text(f"{line}\nTRUS Viewer {__version__}, {made}. {_DISCLAIMER}", CAPTION)
        height = footer.wrap(WIDTH - _PAGE_NUMBER_WIDTH, styles.FOOT)[1]
        footer.drawOn(canvas, styles.MARGIN, styles.FOOT - 6 - height)

    body = Frame(styles.MARGIN, styles.FOOT, WIDTH, styles.HEIGHT, 0, 0, 0, 0)
    return PageTemplate(frames=[body], onPage=foot)


def _story(examination: Examination) -> list[Flowable]:
    sheet, pictures = examination.sheet, examination.pictures
    warnings = [
        words.SIMULATED if sheet.simulated else "",
        "The gland outline is unreviewed" if sheet.gland.outline == "unreviewed" else "",
        words.CUT_OFF if sheet.gland.cut_off else "",
        *sheet.problems,
        *sheet.conflicts,
        *sheet.unplaced,
        sheet.calibration or "",
    ]
    story: list[Flowable] = [*_head(examination), Spacer(0, 4)]
    if others := words.other_readings(sheet):
        story.append(text(f"{others}.", styles.WARNING if sheet.authorship.waiting else SMALL))
    story += [text(f"{warning}.", styles.WARNING) for warning in warnings if warning]
    story += _section("Findings", _findings(sheet, pictures.main_image or "None could be read"))
    if sheet.rows:
        story += _section("Cores", _cores(sheet))
    if sheet.lesions:
        story += _section("Lesions", _lesions(sheet))
    if sheet.measurements:
        story += _section("Measurements", _measurements(sheet))
    if examination.other_images:
        story += _section("Other images of this examination", _others(examination.other_images))
    if sheet.note:
        story += _section("Notes", text(sheet.note))
    if len(examination.history) > 1:
        story += _history(sheet, examination.history)
    story += _model_block(sheet, pictures.heatmap)
    if pictures.images:
        heading = [text("Images", styles.HEADING), text(pictures.caption, CAPTION)]
        if len(pictures.caption) > _LONGEST_CAPTION:
            story, heading = [*story, *heading], []
        story.append(Gallery(heading, pictures.images, styles.HEIGHT))
    return story


def _section(heading: str, *parts: Flowable) -> list[Flowable]:
    return [CondPageBreak(60), text(heading, styles.HEADING), *parts]


def _head(examination: Examination) -> list[Flowable]:
    """The title, who and when, and the sign-off. What is not known is left out, except the date."""
    sheet, details = examination.sheet, examination.details
    who = {
        "Name": details.patient_name,
        "Patient ID" if sheet.has_patient else "Image": sheet.patient or sheet.name,
        "Date of birth": details.birth_date,
    }
    when = {
        "Date": sheet.date or "Not recorded",
        "Institution": details.institution,
        "Operator": details.operator,
    }
    blocks = [
        _facts(lines, 68, WIDTH / 2 - 8, ("Name", "Patient ID", "Date")) for lines in (who, when)
    ]
    signed = sheet.signature and not sheet.changed_since
    status = ". ".join(filter(None, (words.reading(sheet), words.status(sheet))))
    line = 0.8, ink(None)
    table = Table(
        [
            [text(_title(sheet), styles.TITLE), text(words.biopsy(sheet), styles.QUIET)],
            blocks,
            [text(status, STRONG if signed else styles.WARNING), ""],
        ],
        [WIDTH / 2] * 2,
        style=[
            *TIGHT,
            *styles.padding(3, "TOP", "BOTTOM"),
            ("VALIGN", (1, 0), (1, 0), "MIDDLE"),
            ("SPAN", (0, 2), (1, 2)),
            ("LINEBELOW", (0, 0), (-1, 0), *line),
            ("LINEBELOW", (0, 1), (-1, 1), 0.3, styles.RULE),
        ],
    )
    return [table]


def _facts(lines: words.Lines, name_width: float, width: float, leading: Sequence[str]) -> Table:
    def style(name: str) -> ParagraphStyle:
        return styles.WARNING if name == "Upgrade" else STRONG if name in leading else BODY

    cells = [
        [text(name, styles.QUIET), text(_BEFORE_UNIT.sub("\N{NO-BREAK SPACE}", value), style(name))]
        for name, value in lines.items()
        if value
    ]
    return Table(cells, [name_width, width - name_width], style=TIGHT, hAlign="LEFT", splitInRow=1)


def _findings(sheet: BiopsySummary, image: str) -> Table:
    lines, leading = (
        words.cores(sheet) | words.gland(sheet),
        ("Positive cores", "Highest grade group"),
    )
    if not sheet.rows:
        if sheet.psa_ng_ml is None and sheet.gland.used is None:  # A still or a cine has neither.
            del lines["PSA density"]
        return _facts({"Image": image} | lines, 100, WIDTH, leading)
    left = _facts(lines, 100, WIDTH - _MAP_WIDTH - 12, leading)
    right = FigureFlowable(core_map(sheet.rows, None, sheet.map_kind), _MAP_WIDTH)
    return Table([[left, right]], [WIDTH - _MAP_WIDTH, _MAP_WIDTH], style=TIGHT, splitInRow=1)


def _cores(sheet: BiopsySummary) -> Table:
    rows = sheet.rows
    unplaced = "No coordinates" if any(row.located for row in rows) else ""
    ids = ["" if row.core.numbered or row.core.added else row.core.core_id for row in rows]
    if ids == [str(row.number) for row in rows]:  # They would repeat the first column.
        ids = [""] * len(rows)
    lines = []
    for row, core_id in zip(rows, ids, strict=True):
        core = row.core
        listed = words.as_listed(row) if sheet.is_listed else ""
        remarks = (
            listed,
            words.placing(row, sheet.map_kind),
            "" if row.located else unplaced,
            row.note,
        )
        lines.append(
            [
                str(row.number),
                *([core_id] if any(ids) else []),
                core.site_in_words,
                words.pathology(row),
                words.number(core.cancer_length_mm),
                words.number(core.involvement_percent or None),
                words.pri_mus(row.pri_mus),
                ". ".join(filter(None, remarks)),
            ]
        )
    id_width = min(max(6 * max(map(len, ids)) + 4, 36), 100)
    widths = {"Core": 26, "Core id": id_width} if any(ids) else {"Core": 26}
    widths |= {"Site": 100, "Pathology": 80, "Cancer mm": 50, "Cancer %": 46}
    strong = [row.core.positive for row in rows]
    return styles.ruled_table({**widths, "PRI-MUS": 50, "Note": 0}, lines, strong)


def _shown_on(sheet: BiopsySummary, core_key: str | None, frames: Sequence[int]) -> str:
    """The core's frame, and the frames of a cine, on which something is drawn."""
    row, numbers = sheet.row(core_key), [str(frame + 1) for frame in frames]
    shown = f"{len(numbers)} frames from {numbers[0]}" if len(numbers) > 3 else ", ".join(numbers)
    shown = f"frame {shown}" if 0 < len(numbers) <= 3 else shown
    return ", ".join(filter(None, (f"core {row.number}" if row else "", shown)))


def _lesions(sheet: BiopsySummary) -> Table:
    def line(lesion: Lesion) -> list[str]:
        on = words.capital(_shown_on(sheet, lesion.image_core, lesion.frames))
        return [
            lesion.name,
            on or lesion_records.place_in_words(lesion),
            lesion_records.size_in_words(lesion),
            f"{lesion.longest_mm:.1f} mm" if lesion.longest_mm else "",
            str(lesion.score or ""),
            re.sub("(?<!,) ", "\N{NO-BREAK SPACE}", lesion_records.cores_in_words(lesion)),
        ]

    widths = {"Lesion": 90, "Place": 126, "Size": 58, "Longest": 46, "Score": 54}
    lines = [*map(line, sheet.lesions)]
    return styles.ruled_table({**widths, "Cores, and their length inside": 0}, lines)


def _measurements(sheet: BiopsySummary) -> Table:
    def line(ruler: Measurement) -> list[str]:
        length = "No scale" if ruler.length_mm is None else f"{ruler.length_mm:.1f} mm"
        frames = [] if ruler.frame is None else [ruler.frame]
        return [ruler.name, length, words.capital(_shown_on(sheet, ruler.image_core, frames))]

    lines = [*map(line, sheet.measurements)]
    on = "On" if any(each[-1] for each in lines) else ""
    return styles.ruled_table({"Name": 216, "Length": 104, on: 0}, lines)


def _others(sheets: Sequence[BiopsySummary]) -> Table:
    def line(sheet: BiopsySummary) -> list[str]:
        facts = {
            "Planimetric volume": words.planimetric(sheet.gland),
            "Ellipsoid volume": words.ellipsoid(sheet.gland),
            "PRI-MUS": words.pri_mus(sheet.pri_mus),
        }
        said = [f"{name} {value}" for name, value in facts.items() if value]
        found = ". ".join(filter(None, (*said, sheet.calibration, sheet.note)))
        return [sheet.image_name, words.case_number(sheet.name), found]

    return styles.ruled_table({"Image": 150, "Case": 60, "Findings": 0}, [*map(line, sheets)])


def _history(sheet: BiopsySummary, sheets: Sequence[BiopsySummary]) -> list[Flowable]:
    """A line for each biopsy, and this one's map beside those nearest to it."""
    own = [each.name == sheet.name for each in sheets]
    lines = [
        [history.title(each), *history.figures(each).values(), words.upgrade(each)]
        for each in sheets
    ]
    names = ["Biopsy", *history.figures(sheet), "Change"]
    widths = dict(zip(names, (92, 62, 60, 50, 58, 100, 38, 0), strict=True))
    end = max(own.index(True) + 1, min(_MAPS_COMPARED, len(sheets)))
    compared = sheets[max(end - _MAPS_COMPARED, 0) : end]
    width = WIDTH / len(compared)
    maps = [
        [
            text(
                f"{'This biopsy' if each.name == sheet.name else 'Biopsy'}: {history.title(each)}",
                styles.SMALL_STRONG,
            ),
            Spacer(0, 2),
            FigureFlowable(core_map(each.rows, None, each.map_kind), min(width - 10, 205)),
        ]
        for each in compared
    ]
    known = sheet.course.rank is not None
    disputes = history.disputes([each for each in sheets if each.name != sheet.name])
    return [
        KeepTogether(
            [
                text("Earlier biopsies" if known else "The patient's biopsies", styles.HEADING),
                text(history.ordering(sheets), SMALL),
                styles.ruled_table(widths, lines, own),
                *(text(f"{line}.", styles.WARNING) for line in disputes),
            ]
        ),
        Table([maps], [width] * len(maps), style=TIGHT, spaceBefore=5),
    ]


def _model_block(sheet: BiopsySummary, heatmap: Figure | None) -> list[Flowable]:
    """All that a model gave, in a box. It is left out if no model had a part in the report."""
    if not (sheet.gland.outlined_by or any(words.score(row) for row in sheet.rows)):
        return []
    said: list[Flowable] = [text("Model output: not pathology, and not a reader's finding", STRONG)]
    if sheet.signature and sheet.cards:
        said.append(text("The sign-off does not cover these scores, which may be newer.", SMALL))
    if sheet.gland.outlined_by:
        origin = f"The {sheet.gland.outline} outline began as one by {sheet.gland.outlined_by}."
        said.append(text(origin, SMALL))
    for card in sheet.cards:
        rows = [r for r in sheet.rows if r.card and r.card.credit == card.credit]
        rows = [r for r in rows if r.card and r.card.threshold == card.threshold]
        rows = [r for r in rows if r.probability is not None]
        credit = f"Probability of grade group 2 or higher, by {card.credit}."
        if card.caution:
            said += [Spacer(0, 2), text(f"The scores by {card.credit} are left out.", SMALL)]
            said.append(text(f"{card.caution}.", styles.WARNING))
            continue
        said += [Spacer(0, 2), text(f"{credit} Threshold {card.threshold:g}.", SMALL)]
        for look, name in ((colours.ABOVE, "At or above it"), (colours.BELOW, "Below it")):
            scores = [
                f"core {row.number} ({words.score(row)})".replace(" ", "\N{NO-BREAK SPACE}")
                for row in rows
                if colours.by_model(row) is look
            ]
            said.append(text(f"{name}: {', '.join(scores) or 'none'}.", SMALL))
    unscored = [str(row.number) for row in sheet.rows if row.probability is None]
    if sheet.rows and len(unscored) == len(sheet.rows):
        said.append(text("No core has a model score.", SMALL))
    elif unscored:
        said.append(text(f"Not scored, or out of date: core {', '.join(unscored)}.", SMALL))
    if heatmap and (top := sheet.top_scored) and top.card:
        said.append(text(words.map_meaning(top.card, top.shows_relevancy), CAPTION))
    if any(card.simulated_only or sheet.simulated for card in sheet.cards):
        said.append(text(f"{words.NO_EVIDENCE}.", styles.WARNING))
    picture, width = (
        (FigureFlowable(heatmap, _HEAT_WIDTH), _HEAT_WIDTH + 10) if heatmap else ("", 10)
    )
    box = [
        *TIGHT,
        ("BOX", (0, 0), (-1, -1), 0.8, styles.QUIET.textColor),
        *styles.padding(5, "TOP", "BOTTOM", "LEFT", "RIGHT"),
    ]
    return [Table([[said, picture]], [WIDTH - width, width], style=box, spaceBefore=8)]
