"""Rebuilds a sweep, or its labels, for the `reconstruct` command and the API."""

from dataclasses import replace
from pathlib import Path

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.sweep import Sweep
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats import choices
from trusviewer.formats.description import kind_of
from trusviewer.formats.discovery.search import search
from trusviewer.formats.discovery.sweep_files import is_still, outline_source
from trusviewer.formats.masks.gland import gland_only
from trusviewer.formats.reading import DICOM, read_as_stored, read_outline, reader_of
from trusviewer.formats.sources import Source
from trusviewer.formats.sweeps.poses import (
    HOW_TO_DECLARE,
    NO_PIXEL_SIZE,
    SweepChoices,
    why_no_fan,
)
from trusviewer.session.loading.inputs import calibration_with, one_source


def reconstruct(
    path: Path, labels: Path | None, spacing: str | None, given: SweepChoices, progress: Progress
) -> tuple[Sweep, Volume | Mask]:
    """Return a sweep and its volume or, if `labels` or `path` itself holds labels, their mask."""
    outline = outline_source(labels) if labels else None
    if outline is None and not given.declared and (pair := _sweep_labelled_by(path)):
        source, outline = pair
    else:
        source = _sweep_at(path, given)
    with about(source.path):
        stored = read_as_stored(source)
        if not isinstance(stored, Frame | Volume | Mask):
            raise TrusError(f"it is of the kind '{kind_of(stored)}', not a sweep")
        chosen = calibration_with(source, stored, spacing, given)
        if (sweep := choices.sweep_of(stored, chosen)) is None:
            raise TrusError(_why_no_sweep(stored))
        if isinstance(stored, Mask):
            return sweep, choices.applied(gland_only(stored), chosen)
        volume = choices.rebuilt(stored, sweep, progress)
    if outline is None:
        return sweep, volume
    mask = read_outline(outline, volume)
    return sweep, replace(mask, cut_off=volume.cuts_off(mask.inside_zyx))


def _sweep_at(path: Path, given: SweepChoices) -> Source:
    """The one sweep at a path, even if biopsy frames or a table lie with it; else its one image.

    One file of a sweep stands for that sweep.
    """
    found = search([path])
    if path.is_file() and reader_of(path) == DICOM and not found.problems and is_still(path):
        beside = [each for each in sorted(path.parent.glob("[!.]*")) if each.is_file()]
        series = search([each for each in beside if reader_of(each) == DICOM])
        if own := [each for each in series.sweeps if path in each.slices]:
            if series.problems:  # A file that cannot be read may be one of its frames.
                raise TrusError(series.problems[0])
            return own[0]
    if len(found.sweeps) == 1 and not found.problems:
        return found.sweeps[0]
    return one_source(path, None, as_stack=given.declared)


def _sweep_labelled_by(path: Path) -> tuple[Source, Source] | None:
    """If a path is a folder of labels that lies beside its sweep: the sweep and the labels."""
    if not path.is_dir() or any(each.suffix.lower() != ".png" for each in path.glob("[!.]*")):
        return None
    for entry in search([path.resolve().parent]).entries:
        if entry.source and entry.outline and entry.outline.path == path.resolve():
            return entry.source, entry.outline
    raise TrusError(
        f"{path}: no sweep lies beside these pictures; give the sweep, with them as --labels. Or "
        f"{HOW_TO_DECLARE}"
    )


def _why_no_sweep(stored: Frame | Volume | Mask) -> str:
    if isinstance(stored, Frame) and stored.is_fan and not stored.spacing_mm:
        return NO_PIXEL_SIZE
    if isinstance(stored, Frame) and (why := why_no_fan(stored)):
        return why
    if stored.grid.size_xyz[2] == 1:
        return "it is one frame, not a sweep; give the folder that holds all the frames"
    return f"its header does not make it a sweep; {HOW_TO_DECLARE}"
