"""Puts a patient's biopsies in the order of time, as far as that is known, and finds upgrades."""

import datetime
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.core import Core
from trusviewer.domain.dates import biopsy_days

_HIGHEST_GROUP = 5


@dataclass(frozen=True)
class Occasion:
    """All that says when a biopsy was taken."""

    date: str = ""
    age_years: float | None = None
    confirmed: str = ""
    """Its mark from `order_marks`, if a reader has confirmed the order."""

    @cached_property
    def days(self) -> frozenset[datetime.date]:
        return biopsy_days(self.date)

    def is_same_day(self, other: "Occasion") -> bool:
        certain = len(self.days) == 1 and self.days == other.days
        return certain or (bool(self.days) and self.date == other.date)

    @property
    def without_reader(self) -> "Occasion":
        return Occasion(self.date, self.age_years)


def order_marks(count: int) -> list[str]:
    """The values to store for so many biopsies whose order a reader confirms, earliest first.

    They share a random token, so a biopsy that moves to another patient is in no order there.
    """
    token = uuid4().hex[:12]
    return [f"{token} {rank:05d}" for rank in range(count)]


def _by_date(first: Occasion, second: Occasion) -> bool:
    return bool(first.days and second.days) and max(first.days) < min(second.days)


def _by_age(first: Occasion, second: Occasion) -> bool:
    return bool(first.age_years and second.age_years and first.age_years < second.age_years)


def _by_reader(first: Occasion, second: Occasion) -> bool:
    together = first.confirmed.partition(" ")[0] == second.confirmed.partition(" ")[0]
    return together and first.confirmed < second.confirmed


_EVIDENCE: dict[str, Callable[[Occasion, Occasion], bool]] = {
    "date": _by_date,
    "age": _by_age,
    "reader": _by_reader,
}


class Chronology:
    """Which of some biopsies came before which. The order of a table's rows is no evidence.

    Dates count first, then the patient's age, then a reader's word. A kind of evidence that
    contradicts an earlier kind is ignored as a whole.
    """

    def __init__(self, occasions: Sequence[Occasion]) -> None:
        count = len(occasions)
        self._before: NDArray[np.bool_] = np.zeros((count, count), bool)
        self.evidence: list[str] = []
        """The kinds of evidence that ordered something: `date`, `age` or `reader`."""
        for name, precedes in _EVIDENCE.items() if count > 1 else ():
            said = np.array([[precedes(a, b) for b in occasions] for a in occasions])
            before = self._before | said
            for via in range(count):
                before |= before[:, via, None] & before[via]
            if not before.diagonal().any() and (before != self._before).any():
                self._before = before
                self.evidence.append(name)

    @cached_property
    def order(self) -> list[int]:
        """The biopsies' indices, earliest first. Where nothing orders them, they stay as given."""
        waiting, order = np.ones(len(self._before), bool), []
        while waiting.any():
            order.append(int((waiting & ~self._before[waiting].any(axis=0)).argmax()))
            waiting[order[-1]] = False
        return order

    @property
    def is_complete(self) -> bool:
        count = len(self._before)
        return int(self._before.sum()) == count * (count - 1) // 2

    def precedes(self, first: int, second: int) -> bool:
        return bool(self._before[first, second])


@lru_cache(maxsize=64)
def chronology_of(occasions: tuple[Occasion, ...]) -> Chronology:
    """A cached `Chronology`, since each of a patient's biopsies asks for the same one."""
    return Chronology(occasions)


@dataclass(frozen=True)
class GroupRange:
    """The least and the most that the highest grade group of some cores can be. 0 is no cancer."""

    least: int
    most: int

    @classmethod
    def of(cls, cores: Sequence[Core]) -> "GroupRange":
        ranges = [_group_range(core) for core in cores] or [(0, 0)]
        return cls(max(least for least, _ in ranges), max(most for _, most in ranges))

    def __str__(self) -> str:
        if self.most == self.least:
            return str(self.least)
        return f"{self.least} or {self.most if self.most == self.least + 1 else 'higher'}"


def _group_range(core: Core) -> tuple[int, int]:
    if (grade := core.grade) is None:
        return 0, _HIGHEST_GROUP
    if not grade.cancer:
        return 0, 0
    if grade.group:
        return grade.group, grade.group
    return (2, 3) if grade.gleason_sum else (1, _HIGHEST_GROUP)


@dataclass(frozen=True)
class Upgrade:
    """A biopsy's highest group is certainly above that of all earlier ones, which found cancer."""

    before: GroupRange
    after: GroupRange

    def __str__(self) -> str:
        return f"from group {self.before} to {self.after}"


def upgrade_at(
    index: int,
    biopsies: Sequence[Sequence[Core]],
    precedes: Callable[[int, int], bool],
    same_day: Collection[int] = (),
) -> Upgrade | None:
    """The upgrade that one of a patient's biopsies shows, whatever the unknown orders may be.

    Those of the `same_day` are not earlier, unless a reader has said so.
    """
    beside = {index, *(n for n in same_day if not precedes(n, index))}
    others = [n for n in range(len(biopsies)) if n not in beside and not precedes(index, n)]
    earlier = GroupRange.of([core for n in others if precedes(n, index) for core in biopsies[n]])
    possible = GroupRange.of([core for n in others for core in biopsies[n]])
    now = GroupRange.of(biopsies[index])
    if earlier.least and now.least > possible.most:
        return Upgrade(GroupRange(earlier.least, possible.most), now)
    return None
