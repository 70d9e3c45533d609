"""A cohort's table as columns of numbers, so that sorting and filtering touch no text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.metrics.agreement import finite
from trusviewer.metrics.resampling import Rows

UNKNOWN = "Not given"


def number_text(value: float, form: str = ".3f") -> str:
    if math.isnan(value):
        return "undefined"
    return "failed" if math.isinf(value) else format(value, form)


@dataclass(frozen=True, eq=False)
class Column:
    key: str
    title: str
    values: NDArray[Any]
    """Numbers, with NaN for none; or places in `labels`."""
    labels: Sequence[str] | None = None
    form: str = ".3f"

    @classmethod
    def of_words(
        cls, key: str, title: str, words: Sequence[str], order: Sequence[str] = ()
    ) -> Self:
        """Labels follow `order`, then the alphabet, with blanks last."""
        present = set(words)
        labels = [word for word in order if word in present]
        labels += sorted(present - set(labels), key=lambda word: (not word, word.casefold(), word))
        places = {word: place for place, word in enumerate(labels)}
        return cls(key, title, np.array([places[word] for word in words], np.intp), labels)

    def text(self, row: int) -> str:
        value = self.values[row]
        if self.labels is not None:
            return self.labels[value]
        return "" if math.isnan(value) else number_text(value, self.form)

    def cell(self, row: int) -> str | float | None:
        """One row's value, as JSON and CSV hold it."""
        value = self.values[row].item()
        if self.labels is not None:
            return self.labels[value]
        return value if isinstance(value, int) else finite(value)

    def ordered(self, rows: Rows, falling: bool) -> Rows:
        """Sort rows by this column. Empty cells go last in either direction."""
        values = self.values[rows]
        return rows[np.argsort(-values if falling else values, kind="stable")]
