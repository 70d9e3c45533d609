"""Summary statistics of one biopsy's pathology, as a urologist reports them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi, prod

from trusviewer.domain.core import Core


@dataclass(frozen=True)
class Count:
    positive: int
    total: int
    pending: int

    @classmethod
    def of(cls, cores: Sequence[Core]) -> "Count":
        pending = sum(core.grade is None for core in cores)
        return cls(sum(core.positive for core in cores), len(cores), pending)

    def __str__(self) -> str:
        if self.pending == self.total:
            return f"{self.total} pending" if self.total else "none taken"
        counted = f"{self.positive} of {self.total}"
        return f"{counted}, {self.pending} pending" if self.pending else counted


@dataclass(frozen=True)
class Findings:
    cores: Sequence[Core]

    @property
    def positive(self) -> list[Core]:
        return [core for core in self.cores if core.positive]

    @property
    def overall(self) -> Count:
        return Count.of(self.cores)

    @property
    def systematic(self) -> Count:
        return Count.of([core for core in self.cores if core.systematic])

    @property
    def targeted(self) -> Count:
        return Count.of([core for core in self.cores if core.targeted])

    @property
    def elsewhere(self) -> Count:
        return Count.of([core for core in self.cores if not (core.systematic or core.targeted)])

    @property
    def worst(self) -> Core | None:
        """The positive core with the highest grade; among equals, the one with the most cancer."""
        return max(
            self.positive,
            key=lambda c: (severity(c), c.cancer_length_mm or 0, c.involvement_percent or 0),
            default=None,
        )

    @property
    def highest_group(self) -> str:
        """The highest grade group as text: "2 or 3" for a bare Gleason 7, "" with no grade."""
        grade = worst.grade if (worst := self.worst) else None
        return str(grade.group or "2 or 3") if grade and grade.significant is not None else ""

    @property
    def ungraded(self) -> int:
        return sum(bool(core.grade and core.grade.significant is None) for core in self.cores)

    @property
    def longest_mm(self) -> float | None:
        return max(filter(None, (core.cancer_length_mm for core in self.positive)), default=None)

    @property
    def side(self) -> str:
        """The side with cancer, in words. It comes from labels, since x = 0 is not the midline."""
        sides = [core.side for core in self.positive]
        if {"Left", "Right"} <= set(sides):
            return "Both sides"
        known, unknown = max(sides, default=""), sides.count("")
        if known and unknown:
            return f"{known}, and {unknown} with no side given"
        return known or ("Not given" if unknown else "")


def severity(core: Core) -> float:
    """Rank a core: pending, benign, ungraded cancer, groups 1 and 2, a bare 7, groups 3 to 5."""
    if core.grade is None or not core.grade.cancer:
        return -1 if core.grade is None else 0
    return core.grade.group or (2.5 if core.grade.gleason_sum else 0.5)


def ellipsoid_ml(diameters_mm: Sequence[float]) -> float:
    """Return an ellipsoid's volume in mL: pi/6 x width x height x length."""
    return pi / 6 * prod(diameters_mm) / 1000
