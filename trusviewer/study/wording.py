"""A study's biopsies, cores and changes in words, for plans and their questions."""

from collections import Counter
from collections.abc import Sequence

from trusviewer.domain.core import Core
from trusviewer.domain.plurals import count_of
from trusviewer.study.contents import Contents
from trusviewer.study.plan import ALTERING, PlannedChange
from trusviewer.study.rows import CoreValues, grade_of

_AMOUNTS = {
    "cancer_length_mm": ("cancer length", " mm"),
    "involvement_percent": ("involvement", "%"),
    "psa_ng_ml": ("PSA", " ng/mL"),
    "age_years": ("age", ""),
    "gland_ml": ("prostate volume", " mL"),
}


def grade(values: CoreValues) -> str:
    return str(grade_of(values.grade) or "pending")


def core(values: CoreValues) -> str:
    return f"{values.site or 'no site'}, {grade(values)}"


def summary(cores: Sequence[Core]) -> str:
    """Describe a biopsy's cores in a phrase such as `2024-03-01, 12 cores, 3 with cancer`."""
    positive, pending = sum(c.positive for c in cores), sum(c.grade is None for c in cores)
    parts = [cores[0].biopsy_label, count_of(len(cores), "core")]
    if positive:
        parts.append(f"{positive} with cancer")
    if pending:
        parts.append(f"{pending} pending")
    if not (positive or pending):
        parts.append("benign")
    return ", ".join(filter(None, parts))


def biopsy_number(contents: Contents, biopsy_id: int) -> int:
    """Return a biopsy's number among its patient's biopsies, from 1; or 0 if it has no cores."""
    ids = [each.id for each in contents.numbered_biopsies(contents.biopsies[biopsy_id].patient)]
    return ids.index(biopsy_id) + 1 if biopsy_id in ids else 0


def biopsy(contents: Contents, biopsy_id: int) -> str:
    cores = contents.cores_of(biopsy_id)
    if not cores:
        return "a biopsy with no cores"
    return f"biopsy {biopsy_number(contents, biopsy_id)} ({summary(cores)})"


def label(contents: Contents, biopsy_id: int) -> str:
    """A biopsy's id and date in brackets, if it has either."""
    row = contents.biopsies[biopsy_id]
    text = f"{row.label} {row.date}".strip()
    return f"({text})" if text else ""


def listed(
    changes: Sequence[PlannedChange], blinded: bool = False, most_plain: int | None = None
) -> list[str]:
    """Return changes as lines, alterations first and in full. A blinded reader gets only counts."""
    if blinded:
        counts = Counter(change.action for change in changes)
        numbers = ", ".join(f"{number:,} to {action}" for action, number in counts.items())
        return [f"Blinded reading hides the details: {numbers}."] if changes else []
    plain = [str(change) for change in changes if change.action not in ALTERING]
    if most_plain is not None and len(plain) > most_plain:
        plain[most_plain:] = [f"And {len(plain) - most_plain:,} more additions."]
    return [str(change) for change in changes if change.action in ALTERING] + plain


def differences(old: CoreValues, new: CoreValues) -> list[str]:
    found = []
    if old.site != new.site:
        found.append(f"site from {old.site or 'none'} to {new.site or 'none'}")
    if old.grade != new.grade:
        found.append(f"grade from {grade(old)} to {grade(new)}")
    for field, (name, unit) in _AMOUNTS.items():
        pair = getattr(old, field), getattr(new, field)
        if pair[0] != pair[1]:
            was, now = ("none" if value is None else f"{value:g}{unit}" for value in pair)
            found.append(f"{name} from {was} to {now}")
    if old.track_lps != new.track_lps:
        found.append("its needle's coordinates")
    return found
