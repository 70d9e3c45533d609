"""The grade that a row of a biopsy table states. A cell that cannot be read is never benign."""

import re
from collections.abc import Mapping
from functools import reduce

from trusviewer.domain.errors import TrusError
from trusviewer.domain.pathology import Grade
from trusviewer.formats.tables.sheets import is_nothing

_PATTERNS = ("primary_grade", "secondary_grade")
GRADE_FIELDS = ("grade", "grade_group", *_PATTERNS, "diagnosis")
_PENDING = re.compile(r"(?:results? )?(?:pending|awaited)|awaiting(?: \w+)?|not (?:yet )?reported")
_BENIGN = re.compile(
    r"(?:benign(?: prostat(?:e|ic))?(?: tissue| hyperplasia)?|bph|neg(?:ative)?"
    r"|(?:no(?: evidence of)?|negative for|free of) (?:prostat(?:e|ic) )?"
    r"(?:cancer|(?:adeno)?carcinoma|malignancy|tumou?r)(?: seen| identified| found| present)?)"
    r"(?:(?:[,;.]| with) (?:hg[- ]?pin|(?:chronic |acute )?(?:inflammation|prostatitis)))?\.?"
)
_CANCER = re.compile(
    r"(?:(?:prostate|prostatic|acinar|ductal) )*(?:(?:adeno)?carcinoma|cancer|malignant)"
    r"(?:,? (?:acinar type|of (?:the )?prostate|ungraded))?[.,:;]?(?: (?P<grade>.*\d.*))?"
)
_NOT_CANCER = re.compile(r"asap|(?:hg[- ]?|high[- ]grade )?pin|atypi(?:a|cal)\b.*")
_NAMES_CANCER = re.compile(r"carcinom|cancer|malignan|[345] ?\+ ?[345]")
_DENIES = re.compile(r"\b(?:no|not|non|negative|without|free)\b")


def stated_grade(cells: Mapping[str, str], benign_mark: str | None) -> Grade | None:
    """Return the grade that a row's grade columns give together, or None while it is pending.

    `benign_mark` is what the table puts in both patterns of a benign core, if it has such a rule.
    """
    texts = {name: cells[name] for name in GRADE_FIELDS if not is_nothing(cells.get(name, ""))}
    waiting = [name for name, text in texts.items() if _PENDING.fullmatch(text.lower())]
    for name in waiting:
        del texts[name]
    stated = []
    if "grade" in texts:
        stated.append(_from_grade(texts["grade"]))
    if "grade_group" in texts:
        stated.append(Grade.parse(re.sub(r"^(\d)([.,]0+)?$", r"GG\1", texts["grade_group"])))
    if texts.keys() & _PATTERNS:
        stated.append(_from_patterns(*(texts.get(name, "") for name in _PATTERNS)))
    if "diagnosis" in texts:
        stated += _from_diagnosis(texts["diagnosis"], stated)
    if not stated:
        if "grade" in cells and not waiting:  # N/A could mean benign or pending.
            Grade.parse(cells["grade"])
        if benign_mark is None or waiting:
            return None
        if other := {cells.get(name, "") for name in _PATTERNS} - {benign_mark, ""}:
            raise TrusError(
                f"the Gleason pattern {min(other)!r} could mean benign or not known; "
                "write Benign or Pending"
            )
        return Grade(cancer=False)
    grade = reduce(Grade.refined_by, stated)
    if waiting and not grade.cancer:
        raise TrusError("one column says benign, and another pending")
    return grade


def _from_grade(text: str) -> Grade:
    if _BENIGN.fullmatch(text.lower()):
        return Grade(cancer=False)
    if _NOT_CANCER.fullmatch(text.lower()):
        raise TrusError(
            f"{text!r} is not a grade; write Benign to count it as no cancer, or Pending, "
            "and keep the word in a note on the core"
        )
    if cancer := _CANCER.fullmatch(text.lower()):
        stated = Grade.parse(cancer["grade"] or "cancer")
        return stated.refined_by(Grade(cancer=True))
    return Grade.parse(text)


def _from_patterns(primary: str, secondary: str) -> Grade:
    first, second = (re.sub(r"[.,]0+$", "", text.lower()) for text in (primary, secondary))
    if {first, second} <= {"3", "4", "5"}:
        return Grade.from_patterns(int(first), int(second))
    if first == second == "0" or {first, second} <= {"benign", ""}:
        return Grade(cancer=False)
    raise TrusError(
        f"a Gleason score needs both patterns, each 3, 4 or 5, not {primary!r} and {secondary!r}"
    )


def _from_diagnosis(text: str, stated: list[Grade]) -> list[Grade]:
    """Return the grades that a diagnosis cell states. Refuse cancer beside a benign grade."""
    words = text.lower()
    if _BENIGN.fullmatch(words):
        return [Grade(cancer=False)]
    cancer = _CANCER.fullmatch(words)
    if cancer and not cancer["grade"]:
        return [Grade(cancer=True)]
    if re.fullmatch(r"[\d.,]+", words):  # A code, whose 0 need not mean benign.
        grade = None
    else:
        grade = _readable(cancer["grade"] if cancer else words)
    if grade:
        return [grade, Grade(cancer=True)] if cancer else [grade]
    if not stated:
        raise TrusError(
            f"the diagnosis {text!r} is not a grade; write Benign, Cancer, Pending, 3+4 or GG2"
        )
    if not stated[0].cancer and _NAMES_CANCER.search(words) and not _DENIES.search(words):
        raise TrusError(f"it is benign, yet its diagnosis is {text!r}")
    return []


def _readable(text: str) -> Grade | None:
    try:
        return Grade.parse(text)
    except TrusError:
        return None
