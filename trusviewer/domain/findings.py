"""Summary statistics of one biopsy's pathology, as a urologist reports them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import pi, prod

from trusviewer.domain.core import Core
from trusviewer.domain.gland_box import LEFT, MIDLINE, RIGHT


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
    sides_by_position: Mapping[str, str] = field(default_factory=dict)
    """LEFT, RIGHT or MIDLINE by the key of a core whose label has no side."""

    @property
    def positive(self) -> list[Core]:
        return [core for core in self.cores if core.positive]

    @property
    def overall(self) -> Count:
        return Count.of(self.cores)

    @property
    def systematic(self) -> Count:
        return Count.of([core for core in self.cores if _is_systematic(core)])

    @property
    def targeted(self) -> Count:
        return Count.of([core for core in self.cores if core.targeted])

    @property
    def elsewhere(self) -> Count:
        return Count.of([c for c in self.cores if not (_is_systematic(c) or c.targeted)])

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
        """The side with cancer, in words."""
        return self._side_of(self.positive)

    @property
    def significant_side(self) -> str:
        """The side with cancer of group 2 or higher, in words."""
        return self._side_of([c for c in self.cores if c.grade and c.grade.significant])

    def _side_of(self, cores: Sequence[Core]) -> str:
        """A side that only a core's position gives, and no label, is marked "by position"."""
        labelled = {core.side for core in cores} - {""}
        placed = [self.sides_by_position.get(core.key, "") for core in cores if not core.side]
        sides = labelled | ({*placed} & {LEFT, RIGHT})
        named = "Both sides" if len(sides) == 2 else max(sides, default="")
        if sides != labelled:
            named += (
                f" ({min(sides - labelled).lower()} by position)" if labelled else " by position"
            )
        if len(sides) == 2:
            return named
        if not named and MIDLINE not in placed:
            return "Not given" if placed else ""
        counts = {"near the midline": placed.count(MIDLINE), "with no side given": placed.count("")}
        others = [f"{count} {where}" for where, count in counts.items() if count]
        return ", and ".join(filter(None, (named, *others)))


def gravity(cores: Sequence[Core]) -> tuple[float, bool]:
    """Orders readings of a biopsy: by their worst cancer, and then by having any core."""
    return max((severity(core) for core in cores if core.positive), default=-1), bool(cores)


def _is_systematic(core: Core) -> bool:
    return core.systematic or bool(core.sector and not core.targeted)


def severity(core: Core) -> float:
    """Rank a core: pending, benign, ungraded cancer, groups 1 and 2, a bare 7, groups 3 to 5."""
    if core.grade is None or not core.grade.cancer:
        return -1 if core.grade is None else 0
    return core.grade.group or (2.5 if core.grade.gleason_sum else 0.5)


def ellipsoid_ml(diameters_mm: Sequence[float]) -> float:
    """Return an ellipsoid's volume in mL: pi/6 x width x height x length."""
    return pi / 6 * prod(diameters_mm) / 1000
