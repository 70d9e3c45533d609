"""Which way each file axis runs in the patient, as far as that is known."""

from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np

from trusviewer.domain.geometry import Grid

TOWARD = "LPS"
AWAY = "RAI"
OPPOSITE = dict(zip(TOWARD + AWAY, AWAY + TOWARD, strict=True))
UNKNOWN = "?"
BASE_APEX = 2


def patient_axis(letter: str) -> int:
    """Return a direction letter's axis: 0 for left-right, 1 for front-back, 2 for base-apex."""
    return (TOWARD + AWAY).index(letter) % 3


@dataclass(frozen=True)
class Orientation:
    """For each file axis, a letter for the side of the patient at its high end, or `?`."""

    letters: str = UNKNOWN * 3
    along_probe: int | None = None
    """A file axis with no letter, known to run between base and apex one way or the other."""

    @classmethod
    def of(cls, grid: Grid) -> Self:
        """Return the grid's orientation, which is unknown if its header's axes are not trusted."""
        return cls.claimed_by(grid) if grid.oriented else cls()

    @classmethod
    def claimed_by(cls, grid: Grid) -> Self:
        """Return the patient directions nearest to the grid's axes, whether trusted or not."""
        axes = np.array(grid.axes_lps)
        nearest = max(permutations(range(3)), key=lambda order: abs(axes[range(3), order]).sum())
        return cls("".join((TOWARD if axes[i, j] > 0 else AWAY)[j] for i, j in enumerate(nearest)))

    @property
    def known_axes(self) -> int:
        return 3 - self.letters.count(UNKNOWN)

    @property
    def places(self) -> dict[int, int]:
        """The patient axis of each file axis for which that is known, whatever its direction."""
        named = {n: patient_axis(each) for n, each in enumerate(self.letters) if each != UNKNOWN}
        return named if self.along_probe is None else named | {self.along_probe: BASE_APEX}

    @property
    def planes_known(self) -> bool:
        """Whether axial, sagittal and coronal can be told apart."""
        return len(self.places) >= 2

    def joined(self, other: "Orientation") -> Self | None:
        """Combine what two orientations know, or return None if they contradict each other."""
        claims = self.places.items() | other.places.items()
        if any(len(set(each)) < len(claims) for each in zip(*claims, strict=True)):
            return None
        pairs = list(zip(self.letters, other.letters, strict=True))
        if any(OPPOSITE.get(mine) == theirs for mine, theirs in pairs):
            return None
        letters = "".join(theirs if mine == UNKNOWN else mine for mine, theirs in pairs)
        return type(self)(letters, next((n for n, _ in claims if letters[n] == UNKNOWN), None))

    def letter(self, file_axis: int, high_end: bool) -> str:
        letter = self.letters[file_axis]
        return letter if high_end else OPPOSITE.get(letter, UNKNOWN)

    def naming(self, file_axis: int, high_end: bool, letter: str) -> Self:
        """Return a copy with one end of one axis named, dropping any letter that conflicts."""
        letters = [UNKNOWN if old in (letter, OPPOSITE[letter]) else old for old in self.letters]
        letters[file_axis] = letter if high_end else OPPOSITE[letter]
        settled = file_axis == self.along_probe or patient_axis(letter) == BASE_APEX
        return type(self)("".join(letters), None if settled else self.along_probe)

    def arrangement(self) -> list[tuple[int, bool]]:
        """For L, P and S in turn: the file axis to draw there, and whether it runs backwards.

        Unknown axes fill the free places in file order. That lays out a view; it names no side.
        """
        places = self.places
        known = {place: (axis, self.letters[axis] in AWAY) for axis, place in places.items()}
        free = (axis for axis in range(3) if axis not in places)
        return [known.get(place) or (next(free), False) for place in range(3)]
