"""Spreads many small, independent pieces of work over the processor's cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from trusviewer.domain.progress import Progress

A = TypeVar("A")
R = TypeVar("R")
_SECONDS_A_WORKER = 10
"""The seconds of work that justify starting one more worker process."""


def mapped(
    work: Callable[[A], R], items: Sequence[A], seconds_each: float, progress: Progress
) -> Iterator[R]:
    """Yield `work(item)` for each item, in order. `seconds_each` sets the number of processes."""
    from joblib import Parallel, cpu_count, delayed

    workers = min(cpu_count(), int(len(items) * seconds_each / _SECONDS_A_WORKER) + 1)
    results = Parallel(workers, return_as="generator")(delayed(work)(item) for item in items)
    for number, result in enumerate(results):
        progress(number / len(items))
        yield result
