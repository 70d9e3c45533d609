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


def patient_axis(letter: str) -> int:
    """0 for left-right, 1 for front-back, 2 for base-apex."""
    return (TOWARD + AWAY).index(letter) % 3


@dataclass(frozen=True)
class Orientation:
    """One letter a file axis: the side of the patient at its high end, or `?`."""

    letters: str = UNKNOWN * 3

    @classmethod
    def of(cls, grid: Grid) -> Self:
        """What is known from the header: nothing, when that is a placeholder."""
        return cls.claimed_by(grid) if grid.oriented else cls()

    @classmethod
    def claimed_by(cls, grid: Grid) -> Self:
        """The patient axes nearest to the header's, trusted or not."""
        axes = np.array(grid.axes_lps)
        nearest = max(permutations(range(3)), key=lambda order: abs(axes[range(3), order]).sum())
        return cls("".join((TOWARD if axes[i, j] > 0 else AWAY)[j] for i, j in enumerate(nearest)))

    @property
    def known_axes(self) -> int:
        return 3 - self.letters.count(UNKNOWN)

    def letter(self, file_axis: int, high_end: bool) -> str:
        letter = self.letters[file_axis]
        return letter if high_end else OPPOSITE.get(letter, UNKNOWN)

    def naming(self, file_axis: int, high_end: bool, letter: str) -> Self:
        """Return this orientation with one end of one axis named. A rival claim is forgotten."""
        letters = [UNKNOWN if old in (letter, OPPOSITE[letter]) else old for old in self.letters]
        letters[file_axis] = letter if high_end else OPPOSITE[letter]
        return type(self)("".join(letters))

    def arrangement(self) -> list[tuple[int, bool]]:
        """For L, P and S in turn: the file axis to draw there, and whether it runs backwards.

        Unknown axes fill the free places in file order. That lays out a view; it names no side.
        """
        known = {
            patient_axis(letter): (axis, letter in AWAY)
            for axis, letter in enumerate(self.letters)
            if letter != UNKNOWN
        }
        free = (axis for axis, letter in enumerate(self.letters) if letter == UNKNOWN)
        return [known.get(place) or (next(free), False) for place in range(3)]
