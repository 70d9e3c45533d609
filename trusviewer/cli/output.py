"""Results go to standard output; progress and refusals go to standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from trusviewer.domain.errors import FAULT_SEPARATOR
from trusviewer.domain.progress import Progress, unwatched

Result = dict[str, Any]


def report_error(problem: str) -> None:
    for fault in problem.split(FAULT_SEPARATOR):
        print("trusviewer:", *fault.split(), file=sys.stderr)


def mention(lines: Sequence[str]) -> None:
    """Print notes on standard error without making the command fail."""
    for line in lines:
        report_error(line)


def finish(problems: Sequence[str]) -> None:
    """Print each problem on standard error, and exit with status 1 if there are any."""
    mention(problems)
    if problems:
        sys.exit(1)


def show(result: Result | list[Result], as_json: bool, words: Callable[[Result], str]) -> None:
    if as_json:
        print(json.dumps(result, indent=1, allow_nan=False))
        return
    for each in result if isinstance(result, list) else [result]:
        if "error" not in each:
            print(words(each))


def as_lines(result: Result) -> str:
    """Format a result as one `key: value` line for each item."""

    def words(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key}: {words(each)}" for key, each in value.items())
        if isinstance(value, list | tuple):
            numbers = all(isinstance(each, int | float) for each in value)
            return (" x " if numbers else "; ").join(map(words, value)) or "none"
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, float):
            return f"{value:.5g}"
        return "unknown" if value is None else str(value)

    if angles := result.get("angles_deg"):
        result = result | {"angles_deg": f"{angles[0]:.1f} to {angles[-1]:.1f}"}
    return "\n".join(f"{key}: {words(value)}" for key, value in result.items())


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Yield a `Progress` that draws a bar if standard error is a terminal, and is silent if not."""
    if not sys.stderr.isatty():
        yield unwatched
        return
    from rich import console, markup, progress

    with progress.Progress(
        console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:
        bar = bars.add_task(markup.escape(label), total=1)
        yield lambda fraction: bars.update(bar, completed=fraction)
