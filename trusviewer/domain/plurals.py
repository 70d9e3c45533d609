"""A number with its noun, as in `1 core` and `1,200 cores`."""

from typing import SupportsInt


def count_of(count: SupportsInt, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if int(count) == 1 else f"{int(count):,} {plural or noun + 's'}"
