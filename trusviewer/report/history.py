"""A patient's biopsies side by side, in words. The window, the PDF and the shell show the same."""

from collections.abc import Sequence

from trusviewer.domain.dates import biopsy_days
from trusviewer.report import words
from trusviewer.report.biopsy_summary import BiopsySummary

NOT_KNOWN = "\N{EN DASH}"
_BY = {"date": "by their dates", "age": "by the patient's age", "reader": "as a reader confirmed"}


def title(sheet: BiopsySummary) -> str:
    """The biopsy's date and, unless the dates tell them all apart, its number or its case's."""
    if sheet.course.rank and sheet.course.evidence == ("date",):
        return sheet.date
    name = f"no. {sheet.biopsy[0]}" if sheet.is_listed else sheet.name
    return f"{sheet.date} ({name})" if sheet.date else words.capital(f"{name}, undated")


def figures(sheet: BiopsySummary) -> words.Lines:
    """What is compared between biopsies. Every biopsy has the same lines."""
    found, used, density = words.cores(sheet), sheet.gland.used, sheet.psa_density
    unknown = words.HIDDEN if sheet.hidden else NOT_KNOWN
    longest = None if sheet.hidden else sheet.findings.longest_mm
    return {
        "Highest grade group": found.get("Highest grade group", unknown),
        "Positive cores": found.get("Positive cores", unknown),
        "Longest cancer": f"{words.number(longest)} mm" if longest else unknown,
        "PSA": NOT_KNOWN if sheet.psa_ng_ml is None else f"{words.number(sheet.psa_ng_ml)} ng/mL",
        "Volume": f"{used[1]:.1f} mL, {used[0]}" if used else NOT_KNOWN,
        "PSA density": NOT_KNOWN if density is None else f"{density:.3f}",
    }


def disputes(sheets: Sequence[BiopsySummary]) -> list[str]:
    """A sentence for each biopsy whose readings wait for an adjudicator."""
    waiting = (each for each in sheets if each.authorship.waiting and not each.hidden)
    return [f"{title(s)}: {words.reading(s)}. {words.other_readings(s)}" for s in waiting]


def ordering(sheets: Sequence[BiopsySummary]) -> str:
    """A sentence that says what the order rests on."""
    course = sheets[0].course
    if course.rank is not None:
        return f"In the order of time, {' and '.join(_BY[each] for each in course.evidence)}."
    shown = "those with nothing to date them" if course.evidence else "they"
    doubts = (words.possible_upgrade(sheet) for sheet in sheets)
    known = f"The order of these biopsies is not known: {shown} stand as they were listed."
    if all(biopsy_days(sheet.date) for sheet in sheets):
        known = "Biopsies that their dates do not tell apart stand as they were listed."
    return " ".join(filter(None, (known, *doubts)))
