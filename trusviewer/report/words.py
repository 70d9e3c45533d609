"""A biopsy summary in words, the same in the window and in the PDF."""

from dataclasses import replace
from datetime import datetime

from trusviewer.domain.core import MapKind
from trusviewer.domain.findings import Findings
from trusviewer.domain.plurals import count_of
from trusviewer.domain.readers import CONSENSUS, title
from trusviewer.inference.card import ClassifierCard, HeatmapCard
from trusviewer.report.biopsy_summary import (
    BiopsySummary,
    CoreFindings,
    GlandSize,
    OtherReader,
    PriMus,
)

HIDDEN = "Hidden"
NOT_SCORED = "not scored"
UNRELIABLE = "unreliable"
"""Stands for the score of a model whose own test does not show that it works."""
SIMULATED = "Simulated data, not a patient"
NO_EVIDENCE = "A simulated score is no evidence about patients"
UNSAMPLED = "In tissue unlike that which its training needles sampled, the map is a guess"
CUT_OFF = "The gland runs out of the scan"
NOT_ADJUDICATED = "Readings differ, and nobody has adjudicated"
TIMES = " \N{MULTIPLICATION SIGN} "
Lines = dict[str, str]


def probability(value: float, threshold: float | None = None) -> str:
    """Format a probability. It is never rounded to 0 or 1, or across the threshold."""
    if not 0.005 <= value < 0.995:
        return "< 0.01" if value < 0.005 else "> 0.99"
    crosses = threshold is not None and (round(value, 2) >= threshold) != (value >= threshold)
    return f"{int(value * 1000) / 1000:.3f}" if crosses else f"{value:.2f}"


def cautions(card: ClassifierCard, simulated: bool) -> str:
    """What a reader must know before believing a model's score or map of an image."""
    no_evidence = NO_EVIDENCE if simulated or card.simulated_only else ""
    return ". ".join(filter(None, (card.caution, no_evidence)))


def map_title(card: ClassifierCard, cancer: bool = True, relevancy: bool = False) -> str:
    kind, name = "cancer" if cancer else "benign", "relevancy" if relevancy else card.map_name
    return f"{kind} {name}" if card.has_class_maps else name


def map_meaning(card: ClassifierCard, relevancy: bool = False) -> str:
    if relevancy:
        return (
            "Relevancy is how far a region swayed the score, against the others of its core. "
            "It is no probability, and does not compare between cores."
        )
    if isinstance(card, HeatmapCard):
        return f"A score is the mean of the map's cancer probability in the needle. {UNSAMPLED}."
    if card.has_class_maps:
        return "An ROI probability is the model's score for that region alone, from 0 to 1."
    return "An attention weight is how much a region counted, for cancer or against it."


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float | None) -> str:
    return "" if value is None else f"{value:g}"


def when(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%Y-%m-%d %H:%M")


def biopsy(sheet: BiopsySummary) -> str:
    place, count = sheet.biopsy
    if count == 1:
        return f"Biopsy {sheet.label}" if sheet.label else ""
    label = f" ({sheet.label})" if sheet.label else ""
    if (rank := sheet.course.rank) and rank != place:
        return f"Biopsy {rank} of {sheet.course.count} in time, added as no. {place}{label}"
    return f"Biopsy {place} of {count}{label}"


def pathology(row: CoreFindings) -> str:
    grade = row.core.grade
    if row.hidden or grade is None:
        return HIDDEN if row.hidden else "Pending"
    return f"{grade} GG{grade.group}" if grade.patterns else str(grade)


def as_listed(row: CoreFindings) -> str:
    """What the table had, where a reader has changed it."""
    core, listed = row.core, row.core.original
    if row.hidden or core.added or listed is None:
        return "Added by a reader" if core.added else ""
    pairs = (
        (core.site, listed.site, listed.site_in_words or "no site"),
        (core.grade, listed.grade, str(listed.grade or "pending")),
        (core.cancer_length_mm, listed.cancer_length_mm, f"{number(listed.cancer_length_mm)} mm"),
        (
            core.involvement_percent,
            listed.involvement_percent,
            f"{number(listed.involvement_percent)}%",
        ),
    )
    old = [words for now, then, words in pairs if (now or None) != (then or None) and then]
    if old:
        return f"Corrected from {', '.join(old)}"
    return "Entered by a reader" if any(now and not then for now, then, _ in pairs) else ""


def pri_mus(scores: tuple[PriMus, ...]) -> str:
    def one(each: PriMus) -> str:
        first = f" (blind {each.blind})" if each.blind not in (None, each.score) else ""
        return (f"{each.reader}: " if len(scores) > 1 else "") + f"{each.score}{first}"

    return "; ".join(map(one, scores))


def score(row: CoreFindings) -> str:
    if row.card and row.card.warning:
        return UNRELIABLE
    if row.probability is None or row.card is None:
        return "old" if row.outdated else NOT_SCORED if row.refused else ""
    return probability(row.probability, row.card.threshold)


def highest(findings: Findings) -> str:
    count = findings.overall
    if group := findings.highest_group:
        grade = findings.worst and findings.worst.grade
        patterns = f" ({grade})" if grade and grade.patterns else ""
        return f"{group}{patterns}" + (
            f"; {findings.ungraded} ungraded" if findings.ungraded else ""
        )
    if count.positive:
        return "Cancer, ungraded"
    if count.pending:
        return "Pending" if count.pending == count.total else "None so far"
    return "No cancer"


def cores(sheet: BiopsySummary) -> Lines:
    findings, graver = sheet.findings, sheet.graver_reading
    grade = highest(findings) if sheet.rows else "No cores"
    if graver and sheet.authorship.adjudicators:
        grade += f", as adjudicated; {title(graver.reader)} entered {highest(graver.findings)}"
    elif graver:
        grade = f"Readings differ: {highest(graver.findings)} by {title(graver.reader)}; " + (
            f"{grade.lower()} in this one"
        )
    if sheet.hidden or not sheet.rows:
        return {"Highest grade group": grade} if graver else {}
    lines = {
        "Positive cores": str(findings.overall),
        "Systematic": str(findings.systematic),
        "Targeted": str(findings.targeted),
        "Other sites": str(findings.elsewhere) if findings.elsewhere.total else "",
        "Highest grade group": grade,
        "Upgrade": capital(str(sheet.course.upgrade or "")),
    }
    if findings.positive:
        unmeasured = sum(not core.cancer_length_mm for core in findings.positive)
        missing = f"; {unmeasured} not given" if unmeasured else ""
        longest = f"{number(findings.longest_mm)} mm{missing}"
        lines["Longest cancer"] = longest if findings.longest_mm else "Not given"
        lines["Side"] = findings.side
        if findings.significant_side != findings.side:
            lines["Side of GG2 or higher"] = findings.significant_side
    return {name: text for name, text in lines.items() if text}


def volume(millilitres: float, cut_off: bool) -> str:
    return f"at least {millilitres:.1f} mL" if cut_off else f"{millilitres:.1f} mL"


def planimetric(gland: GlandSize) -> str:
    if gland.planimetric_ml is None:
        absent = {"rejected": "Outline rejected", "hidden": HIDDEN, "none": ""}
        return absent.get(gland.outline, "None: uncalibrated, or not a closed surface")
    size = volume(gland.planimetric_ml, gland.cut_off)
    return ", ".join(filter(None, (size, gland.outline, probe_radius(gland.probe_radius_mm))))


def case_number(export_name: str) -> str:
    """The number in a name such as `case00012`, by which exports and spreadsheets know a case."""
    return export_name.removeprefix("case").lstrip("0")


def probe_radius(radius_mm: float | None) -> str:
    return "" if radius_mm is None else f"probe radius {radius_mm:g} mm"


def angle(degrees: float) -> str:
    return f"{degrees:+.1f}\N{DEGREE SIGN}"


def position(row: CoreFindings, kind: MapKind = MapKind.TWELVE_CORE) -> str:
    """Where a core lies by its coordinates, if its label gives it no side."""
    if row.core.side or row.place is None:
        return ""
    site = replace(row.core, site=row.place.certain_site).site_in_words
    site = row.place.certain_sector if kind is MapKind.TRANSPERINEAL else site
    where = "Near the midline" if row.near_midline else site or row.side
    return f"{where}, by position" if where else ""


def placing(row: CoreFindings, kind: MapKind = MapKind.TWELVE_CORE) -> str:
    """A core's `position`, after the angle at which its frame stands in its sweep."""
    where = position(row, kind)
    if row.angle_deg is None:
        return where
    return f"At {angle(row.angle_deg)}" + (f": {where.lower()}" if where else "")


def upgrade(sheet: BiopsySummary) -> str:
    return f"Upgrade {sheet.course.upgrade}" if sheet.course.upgrade else ""


def possible_upgrade(sheet: BiopsySummary) -> str:
    """A sentence on what confirming the listed order would show."""
    if (change := sheet.course.upgrade_as_listed) is None:
        return ""
    which = f"biopsy {sheet.biopsy[0]}" if sheet.is_listed else sheet.name
    return f"Only if they were taken in this order is {which} an upgrade {change}."


def ellipsoid(gland: GlandSize) -> str:
    if gland.ellipsoid_ml is None:
        return ""
    source = "measured" if gland.measured else "automatic"
    unreviewed = not gland.measured and gland.outline != "accepted"
    return f"{volume(gland.ellipsoid_ml, gland.cut_off)}, {'unreviewed' if unreviewed else source}"


def overruled_psa(sheet: BiopsySummary) -> str:
    listed = sheet.overruled_psa_ng_ml
    return "" if listed is None else f"entered; the table gives {number(listed)}"


def density(sheet: BiopsySummary) -> str:
    if sheet.psa_density is None or (used := sheet.gland.used) is None:
        if sheet.psa_disputed:
            return "None: the table's rows give different PSAs"
        if sheet.psa_ng_ml is None:
            return "None: no PSA"
        return "None: the gland is cut off" if sheet.gland.cut_off else "None: no volume"
    return f"{sheet.psa_density:.3f} ng/mL/mL, by the {used[0]}"


def gland(sheet: BiopsySummary) -> Lines:
    size, psa, overruled = sheet.gland, sheet.psa_ng_ml, overruled_psa(sheet)
    axes = TIMES.join("WHL") if size.named else "Diameters"
    diameters = TIMES.join(f"{each or 0:.1f}" for each in size.diameters_mm)
    source = "entered" if size.entered else "from the table"
    lines = {
        "Planimetric volume": planimetric(size),
        "Ellipsoid volume": ellipsoid(size),
        axes: f"{diameters} mm" if size.ellipsoid_ml else "",
        "Known volume": f"{size.stated_ml:.2f} mL, {source}" if size.stated_ml else "",
        "PSA": "" if psa is None else f"{number(psa)} ng/mL{overruled and ', '}{overruled}",
        "PSA density": density(sheet),
        "PRI-MUS": pri_mus(sheet.pri_mus),
    }
    return {name: text for name, text in lines.items() if text}


def status(sheet: BiopsySummary) -> str:
    if (signature := sheet.signature) is None:
        return "Not signed off"
    by = f"by {signature.author}, {when(signature.time)}"
    if sheet.changed:
        return f"Changed since it was signed off {by}: {', '.join(sheet.changed)}"
    return f"Signed off {by}"


def reading(sheet: BiopsySummary) -> str:
    """Whose reading it is. Empty if all of it was done under no name."""
    readers, adjudicators = sheet.authorship.readers, sheet.authorship.adjudicators
    if adjudicators:
        rest = (
            f"; images that one person read are by {', '.join(readers[1:])}" if readers[1:] else ""
        )
        return f"Adjudicated by {', '.join(adjudicators)}{rest}"
    if readers == (CONSENSUS,):
        return "A consensus that is not finished"
    return f"Read by {', '.join(map(title, readers))}" if readers else ""


def pathology_found(findings: Findings) -> str:
    """A reader's cores in a few words. Empty if they have none."""
    count = findings.overall
    if count.pending == count.total:
        return f"{count_of(count.total, 'core')} pending" if count.total else ""
    grade = highest(findings)
    grade = f"grade group {grade}" if findings.highest_group else grade.lower()
    return f"{grade}, {count} positive"


def other_readings(sheet: BiopsySummary) -> str:
    """Whether the readings wait for an adjudicator, and what those that are left out hold."""

    def one(other: OtherReader) -> str:
        score = f"PRI-MUS up to {other.highest_pri_mus}" if other.highest_pri_mus else ""
        held = ", ".join(filter(None, (pathology_found(other.findings), score, other.state)))
        return title(other.reader) + (f" ({held})" if held else "")

    if sheet.hidden:
        return ""
    authorship = sheet.authorship
    listed = "; ".join(map(one, authorship.others))
    said = f"Other readings, not in this report: {listed}" if listed else ""
    return ". ".join(filter(None, (NOT_ADJUDICATED if authorship.waiting else "", said)))
