"""What the pathologist found in a core."""

import re
from dataclasses import astuple, dataclass
from typing import Self

from trusviewer.domain.errors import TrusError

_PREFIX = r"(?:gs|gleason(?:score)?)?"
_TOTAL = r"(\d\d?|7[ab])"
_PATTERNS = re.compile(rf"{_PREFIX}(?:{_TOTAL}[=(])?\(?([345])\+([345])\)?(?:[=(]{_TOTAL}\)?)?")
_LETTERED = {"7a": (3, 4), "7b": (4, 3)}
_SUM = re.compile(_PREFIX + r"(6|7|8|9|10)(?:[.,]0)?")
_GROUP_PREFIX = r"(?:isup(?:gg|grade)?|g?gg|(?:isup|gleason)?gradegroup)"
_GROUP = re.compile(_GROUP_PREFIX + r"([1-5])")
_WITH_GROUP = re.compile(rf"(.{{1,30}}?[\dab)])[,;/(]{{0,2}}({_GROUP_PREFIX}\d)\)?")
_ZERO = re.compile(rf"(?:{_PREFIX}|{_GROUP_PREFIX})0(?:[.,]0|\+0(?:=0)?)?")
_DATE = re.compile(r"\d[-/.]\d|\d[-/.]?[a-z]{3}\.?$|^[a-z]{3}[-/]\d|^[34]\d{4}$")
_SUM_OF_GROUP = {1: 6, 2: 7, 3: 7, 4: 8}
_GROUP_OF_SUM = {6: 1, 8: 4, 9: 5, 10: 5}


@dataclass(frozen=True)
class Grade:
    """Benign, or cancer with as much of its grade as was stated."""

    cancer: bool
    patterns: tuple[int, int] | None = None
    gleason_sum: int | None = None
    group: int | None = None
    """ISUP grade group. None for a bare Gleason 7, which is group 2 or 3."""

    @classmethod
    def from_patterns(cls, primary: int, secondary: int) -> Self:
        total = primary + secondary
        return cls(True, (primary, secondary), total, _GROUP_OF_SUM.get(total, primary - 1))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `Benign`, `3+4`, `3 + 4 = 7`, `GS7`, `7a` or `GG2`; `0+0` and `GG0` are benign.

        Anything else is refused.
        """
        word = "".join(text.lower().split())
        if "tertiary" in word:
            raise TrusError(
                f"{text!r} is not a grade, since a third pattern may change a core's score; "
                "write the two patterns that count"
            )
        if patterns := _LETTERED.get(re.sub(f"^{_PREFIX}", "", word)):
            return cls.from_patterns(*patterns)
        if _ZERO.fullmatch(word):
            return cls(False)
        if match := _WITH_GROUP.fullmatch(word):
            return cls.parse(match[1]).refined_by(cls.parse(match[2]))
        if word in ("benign", "cancer", "cancer,ungraded"):
            return cls(word != "benign")
        if match := _PATTERNS.fullmatch(word):
            grade = cls.from_patterns(int(match[2]), int(match[3]))
            for total in filter(None, (match[1], match[4])):
                if total != str(grade.gleason_sum) and _LETTERED.get(total) != grade.patterns:
                    raise TrusError(f"{text!r} is not a grade, since {grade} is not {total}")
            return grade
        if match := _SUM.fullmatch(word):
            return cls(True, None, int(match[1]), _GROUP_OF_SUM.get(int(match[1])))
        if match := _GROUP.fullmatch(word):
            return cls(True, None, _SUM_OF_GROUP.get(int(match[1])), int(match[1]))
        if word in ("3", "4", "5"):
            raise TrusError(
                f"{text!r} is not a grade, since it could be one pattern or a grade group; "
                f"write both patterns, or GG{word}"
            )
        if _DATE.search(word):
            raise TrusError(
                f"the grade {text!r} looks like a date that a spreadsheet made; retype it"
            )
        raise TrusError(f"{text!r} is not a grade; write Benign, 3+4, GS7 or GG2")

    @property
    def category(self) -> str:
        return str(self.group or "ungraded") if self.cancer else "benign"

    @property
    def significant(self) -> bool | None:
        """Grade group 2 or higher: TRUSformer's positive class. None for cancer with no grade."""
        if self.cancer and not (self.group or self.gleason_sum):
            return None
        return self.cancer and self.group != 1

    def refined_by(self, other: "Grade") -> Self:
        """Combine two grades of one core into the more detailed one. Refuse if they disagree."""
        pairs = list(zip(astuple(self), astuple(other), strict=True))
        if any(None not in pair and pair[0] != pair[1] for pair in pairs):
            raise TrusError(f"the grades {self} and {other} disagree")
        return type(self)(*(theirs if ours is None else ours for ours, theirs in pairs))

    def __str__(self) -> str:
        if not self.cancer:
            return "Benign"
        if self.patterns:
            return f"{self.patterns[0]}+{self.patterns[1]}"
        if self.group:
            return f"GG{self.group}"
        return f"GS{self.gleason_sum}" if self.gleason_sum else "Cancer, ungraded"
