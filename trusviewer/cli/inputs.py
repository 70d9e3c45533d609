"""Turns a command's paths and `--spacing` into images."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from trusviewer.cli.output import Result, finish, mention, progress_bar, show
from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.progress import Progress
from trusviewer.formats import choices
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.discovery.sweep_files import as_stacks
from trusviewer.formats.reading import Content
from trusviewer.formats.sources import Entry, Source
from trusviewer.formats.sweeps.poses import UNCHANGED, SweepChoices
from trusviewer.session.loading.inputs import look_with, read_with, spacing_given


def read_input(source: Source, spacing: str | None, sweep: SweepChoices = UNCHANGED) -> Content:
    """Read a source with the options in place of what is remembered."""
    return read_with(source, spacing, sweep)


def using_spacing(
    spacing: str | None, sweep: SweepChoices = UNCHANGED
) -> AbstractContextManager[None]:
    """Apply the options to every image that is read within the block, and remember nothing."""
    changes: dict[str, Any] = {} if spacing is None else {"spacing_mm": spacing_given(spacing)}
    return choices.overriding(changes | ({"sweep": sweep} if sweep.model_fields_set else {}))


def calibrate_all(
    entries: Sequence[Entry], spacing: str | None, sweep: SweepChoices = UNCHANGED
) -> None:
    """Remember the options for each image."""
    for entry in entries:
        if entry.source:
            look_with(entry.source, spacing, sweep, remember=True)


def image_entries(paths: Sequence[Path], stacks: bool = False) -> tuple[list[Entry], list[str]]:
    """Return the images under some paths, and any problems. Each path is searched by itself.

    With `stacks`, the stills in a folder are one image.
    """
    entries, problems = [], []
    for path in paths:
        found = discover([path])
        images = [entry for entry in found.entries if entry.source]
        entries += as_stacks(images) if stacks else images
        mention(found.passed_over)
        problems += found.problems or ([] if images else [f"{path}: it holds no image"])
    return entries, problems


def for_each(
    entries: Sequence[Entry],
    problems: Sequence[str],
    work: Callable[[Entry, Source, Progress], Result],
    as_json: bool,
    words: Callable[[Result], str],
) -> None:
    """Run a command on each input. With several, one that fails does not stop the others."""
    results: list[Result] = []
    paths = Counter(entry.source.path for entry in entries if entry.source)
    for entry in entries:
        assert entry.source is not None
        named = {
            "path": str(entry.source.path),
            **({"core": entry.name} if entry.source.member else {}),
        }
        if entry.source.slices and paths[entry.source.path] > 1:
            named["first_file"] = entry.source.slices[0].name
        try:
            with about(entry.source.path), progress_bar(entry.name) as progress:
                results.append(named | work(entry, entry.source, progress))
        except TrusError as error:
            results.append(named | {"error": str(error)})
    results += [{"error": problem} for problem in problems]
    errors = [result["error"] for result in results if "error" in result]
    if len(results) > 1 or not errors:
        show(results if len(results) > 1 else results[0], as_json, words)
    finish(errors)


def check_free(path: Path, overwrite: bool, inputs: Sequence[Source]) -> None:
    """Refuse an output path that is an input, or that exists unless `overwrite` is set."""
    if path.exists():
        if any(source.path.exists() and path.samefile(source.path) for source in inputs):
            raise TrusError(f"the output {path} is an input")
        if not overwrite:
            raise TrusError(f"the output {path} exists; --overwrite replaces it")
