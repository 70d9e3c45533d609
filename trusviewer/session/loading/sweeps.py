"""Keeps a sweep's stored work on the same native pixels when its geometry changes.

Edits and a model's outline are voxels on the grid that they were made on, and the study records
that geometry with them. They are carried to the present grid as they are read, and never rewritten.
An acceptance is not carried.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid
from trusviewer.domain.history import Edit, History, Patch
from trusviewer.domain.sweep import SweepGeometry
from trusviewer.domain.volume import Volume
from trusviewer.formats import choices
from trusviewer.formats.images.slices import slice_order
from trusviewer.formats.sources import Entry
from trusviewer.formats.sweeps.poses import SweepChoices
from trusviewer.formats.sweeps.regrid import Layout, PlainStack, Regridding, shape_of
from trusviewer.inference.tasks.gland import GLAND
from trusviewer.session.loading.acceptance import at_present_spacing, without_acceptance
from trusviewer.session.loading.images import Loaded, with_choices, with_image
from trusviewer.session.loading.slices import of_a_volume
from trusviewer.study import markup
from trusviewer.study.records import Record, Result

KEPT_AS_CINE = "it opens as a cine, not as a sweep, because its frames have been annotated"


def with_stored_choices(loaded: Loaded, chosen: choices.UserCalibration, entry: Entry) -> Loaded:
    """Apply a calibration that the study holds, which may have been made on another machine."""
    stored = loaded.stored
    assert isinstance(stored, Volume | Frame)
    if not (choices.sweep_of(stored, chosen) or choices.sweep_of(stored, loaded.chosen)):
        return with_choices(loaded, chosen)
    return with_image(replace(loaded, chosen=chosen), choices.applied(stored, chosen), entry)


def as_worked_on(loaded: Loaded, record: Record, entry: Entry) -> Loaded:
    """Keep the probe radius that a fan's work was done with, unless the user has given another."""
    image, stored, chosen = loaded.image, loaded.stored, loaded.chosen or choices.UserCalibration()
    if not (isinstance(image, Volume) and image.sweep and isinstance(stored, Volume | Frame)):
        return loaded
    if isinstance(stored, Frame) and _has_frame_edits(record):
        loaded = with_image(loaded, image.sweep.cine, entry)
        return replace(loaded, problems=(*loaded.problems, f"{entry.name}: {KEPT_AS_CINE}"))
    last = _last_geometry(record)
    radii = (last.probe_radius_mm if last else None, image.sweep.geometry.probe_radius_mm)
    if chosen.sweep.probe_radius_mm is not None or None in radii or radii[0] == radii[1]:
        return loaded
    pinned = chosen.with_sweep(SweepChoices(probe_radius_mm=radii[0]))
    return with_image(loaded, choices.applied(stored, pinned), entry)


def on_present_grid(loaded: Loaded, record: Record) -> Record:
    """Return the record with its edits and its model's outline on the loaded volume's grid."""
    image, stored = loaded.image, loaded.stored
    record = replace(record, history=at_present_spacing(loaded, record.history))
    if not (isinstance(image, Volume) and isinstance(stored, Volume | Frame)):
        return record
    if image.sweep is None and not _stamps(record):
        return record
    count, rows, columns = stored.grid.shape_zyx
    order = slice_order(stored) if isinstance(stored, Frame) else range(count)
    stack = PlainStack(tuple(order), (rows, columns))
    present = image.sweep.geometry if image.sweep else stack
    results = dict(record.results)
    if result := results.get(GLAND.name):
        then = markup.geometry_of(result.facts.get(markup.SWEEP)) or stack
        if then != present:
            results[GLAND.name] = _carried_result(result, Regridding(then, present), image)
    return replace(
        record,
        history=History(_carried_edits(record.history, stack, present), record.history.position),
        results=results,
        geometry=image.sweep.geometry if image.sweep else None,
    )


def _stamps(record: Record) -> list[Any]:
    """The geometries that the model's outline and then the edits record, as they are stored."""
    facts = record.results[GLAND.name].facts if GLAND.name in record.results else {}
    stamps = [facts[markup.SWEEP]] if markup.SWEEP in facts else []
    edits = record.history.edits
    return stamps + [edit.fields[markup.SWEEP][1] for edit in edits if markup.SWEEP in edit.fields]


def _last_geometry(record: Record) -> SweepGeometry | None:
    return markup.geometry_of(stamps[-1]) if (stamps := _stamps(record)) else None


def _has_frame_edits(record: Record) -> bool:
    return draws_on_frames(record.history.edits) and not of_a_volume(record)


def draws_on_frames(edits: Sequence[Edit]) -> bool:
    """Whether any of a cine's edits is of an outline or a needle, as a ruler's is not."""
    return any(edit.patches or any("@" in key for key in edit.fields) for edit in edits)


def _carried_edits(history: History, stack: PlainStack, present: Layout) -> tuple[Edit, ...]:
    """Each edit passes through every later geometry, since later edits built on it there."""
    runs: list[tuple[Layout, list[Edit]]] = [(stack, [])]
    for edit in history.edits:
        fields = dict(edit.fields)
        if stamp := fields.pop(markup.SWEEP, None):
            runs.append((markup.geometry_of(stamp[1]) or stack, []))
        runs[-1][1].append(replace(edit, fields=fields))
    edits: list[Edit] = []
    for (old, made), (new, _) in pairwise([*runs, (present, [])]):
        edits += made
        if old != new:
            regridding = Regridding(old, new)
            edits = [_carried_edit(edit, regridding) for edit in edits]
    return tuple(edits)


def _carried_edit(edit: Edit, regridding: Regridding) -> Edit:
    """Nearest-neighbour resampling commutes with flipping voxels, so each patch goes by itself."""
    patches = []
    for patch in edit.patches:
        flipped = np.zeros(patch.shape_zyx, bool)
        replace(patch, corner_zyx=(0, 0, 0)).apply(flipped)
        if part := regridding.part(flipped, patch.corner_zyx):
            patches.append(Patch.of(patch.layer, *part))
    fields = {
        key: _carried_points(values, regridding) if markup.holds_points(key) else values
        for key, values in edit.fields.items()
    }
    return without_acceptance(replace(edit, fields=fields, patches=tuple(filter(None, patches))))


def _carried_points(value: Any, regridding: Regridding) -> Any:
    """A JSON value with each list of three numbers taken as a voxel index, and carried."""
    if isinstance(value, dict):
        return {key: _carried_points(each, regridding) for key, each in value.items()}
    if not isinstance(value, list | tuple):
        return value
    if len(value) == 3 and all(isinstance(each, int | float) for each in value):
        return regridding.points(value).tolist()
    return [_carried_points(each, regridding) for each in value]


def _carried_result(result: Result, regridding: Regridding, image: Volume) -> Result:
    """The outline is carried. Its map of doubt is not, and returns when the model is run again."""
    shape = shape_of(regridding.old)
    blank = Volume(np.broadcast_to(np.uint8(0), shape), Grid(shape[::-1], (1.0, 1.0, 1.0)))
    mask = GLAND.unpack((result.facts, result.bits), blank)
    mask = replace(mask, inside_zyx=regridding.mask(mask.inside_zyx), appraisal=None)
    facts, bits = GLAND.pack(replace(mask, grid=image.grid), image)
    return replace(result, facts=facts, bits=bits)
