"""Spreads many small, independent pieces of work over the processor's cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from trusviewer.domain.progress import Progress

A = TypeVar("A")
R = TypeVar("R")
_ITEMS_A_WORKER = 100
"""A worker takes seconds to start."""


def mapped(work: Callable[[A], R], items: Sequence[A], progress: Progress) -> Iterator[R]:
    """`work` of each item, in order."""
    from joblib import Parallel, cpu_count, delayed

    workers = min(cpu_count(), len(items) // _ITEMS_A_WORKER + 1)
    results = Parallel(workers, return_as="generator")(delayed(work)(item) for item in items)
    for number, result in enumerate(results):
        progress(number / len(items))
        yield result
