"""Turns a path from a command or a script into one image."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.plurals import count_of
from trusviewer.domain.sweep import Sweep
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats import choices
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.discovery.sweep_files import as_stacks
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.reading import Content, read_as_stored
from trusviewer.formats.sources import Source
from trusviewer.formats.sweeps.poses import NO_PIXEL_SIZE, UNCHANGED, SweepChoices

FILE_SPACING = "file"


def one_source(path: Path, core: str | None, as_stack: bool = False) -> Source:
    """The one image or table at a path. With `as_stack`, a folder of stills is one image."""
    found = discover([path])
    members = [e.source for e in found.entries if e.source and e.source.member]
    sources = (
        [each for each in members if core in (None, each.member)] if members else found.sources
    )
    if as_stack and not members:
        sources = [entry.source for entry in as_stacks(found.entries) if entry.source]
    if found.problems or not sources:
        raise TrusError(next(iter(found.problems), f"{path}: it has no core {core!r}"))
    if len(sources) > 1:
        check_one_series_a_folder(sources)
        hint = "choose one with --core" if members else "name one of them"
        raise TrusError(f"{path}: it holds {len(sources)} images or tables; {hint}")
    return sources[0]


def check_one_series_a_folder(sources: Sequence[Source]) -> None:
    """Refuse sweeps or volumes whose files share a folder, since no path names one of them."""
    series = [source for source in sources if source.slices]
    for folder, count in Counter(source.path for source in series).items():
        if count > 1:
            firsts = " and ".join(each.slices[0].name for each in series if each.path == folder)
            raise TrusError(
                f"{folder}: it holds {count} series, whose first files are {firsts}; put each in "
                "a folder of its own or, for a sweep, give `reconstruct` one of its files"
            )


def read_with(source: Source, spacing: str | None, sweep: SweepChoices = UNCHANGED) -> Content:
    """Read with these in place of what is remembered. The spacing `file` is the file's own."""
    with about(source.path):
        stored = read_as_stored(source)
        if not isinstance(stored, Frame | Volume | Mask):
            return stored
        if isinstance(stored, Mask):
            stored = mask_choices.applied(source, stored)
        chosen = calibration_with(source, stored, spacing, sweep)
        if sweep.voxel_mm and choices.sweep_of(stored, chosen) is None:
            raise TrusError("--voxel is for a sweep, and this is not one")
        return choices.applied(stored, chosen)


def look_with(
    source: Source, spacing: str | None, sweep: SweepChoices = UNCHANGED, remember: bool = False
) -> Content | Sweep:
    """As `read_with`, but a sweep is not rebuilt, and the calibration may be remembered."""
    with about(source.path):
        stored = read_as_stored(source)
        if not isinstance(stored, Frame | Volume | Mask):
            return stored
        chosen = calibration_with(source, stored, spacing, sweep)
        if isinstance(stored, Mask):
            image: Content | Sweep = choices.applied(mask_choices.applied(source, stored), chosen)
        else:
            image = choices.sweep_of(stored, chosen) or choices.applied(stored, chosen)
        if remember:
            choices.remember(source, stored, chosen)
        return image


def calibration_with(
    source: Source, stored: Frame | Volume | Mask, spacing: str | None, sweep: SweepChoices
) -> choices.UserCalibration:
    """The remembered calibration with some changes. A sweep that they cannot make is refused."""
    chosen = (choices.recall(source, stored) or choices.UserCalibration()).with_sweep(sweep)
    if spacing is not None:
        chosen = chosen.model_copy(update={"spacing_mm": spacing_given(spacing)})
    if sweep.declared and choices.sweep_of(stored, chosen) is None:
        raise TrusError(NO_PIXEL_SIZE)
    return chosen


def spacing_given(spacing: str) -> tuple[float, ...] | None:
    return None if spacing.lower() == FILE_SPACING else choices.parse_spacing(spacing)


def checked_time(frame: Frame, index: int | None) -> int:
    if (index or 0) not in range(len(frame.pixels)):
        raise TrusError(f"it has {count_of(len(frame.pixels), 'frame')}, counted from 0")
    return index or 0
