"""How long work reports its progress and learns that it should stop."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called between steps with the fraction done. It may raise `CancelledError`."""


def unwatched(fraction: float) -> None:
    """Ignore progress. This is the `Progress` callback for work that nobody watches."""
