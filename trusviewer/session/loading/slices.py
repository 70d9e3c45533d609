"""Keeps annotations and their image of one kind, when a cine can also be read as a volume."""

from dataclasses import replace

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.images.slices import as_slices, could_be_slices
from trusviewer.session.loading.images import Loaded, rescaled
from trusviewer.study import markup
from trusviewer.study.records import Record
from trusviewer.study.schema import GLAND_TASK


def as_annotated(loaded: Loaded, record: Record) -> Loaded:
    """A cine that was annotated as a volume opens as one, uncalibrated, so that nothing is lost."""
    cine = loaded.image
    if not (isinstance(cine, Frame) and could_be_slices(cine) and of_a_volume(record)):
        return loaded
    volume = as_slices(cine)
    volume = replace(volume, grid=replace(volume.grid, spacing_source=SpacingSource.SEQUENCE))
    outline = loaded.outline
    fits = outline and outline.mask.grid.size_xyz == volume.grid.size_xyz
    return replace(
        loaded,
        image=volume,
        picture=None,
        outline=rescaled(outline, volume) if outline and fits else None,
    )


def of_a_volume(record: Record) -> bool:
    """Whether it has a 3-D mask, a track, diameters or a model's outline, as only volumes do."""
    edits, result = record.history.edits, record.results.get(GLAND_TASK)
    return (
        any(patch.box_zyx[0].stop > 1 for edit in edits for patch in edit.patches)
        or any(
            edit.fields.keys() & {markup.TRACKS, markup.DIAMETERS, markup.SWEEP} for edit in edits
        )
        or bool(result and markup.SWEEP not in result.facts)
    )
