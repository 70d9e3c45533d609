"""Writes one image's annotations to a file. Runs on a worker thread, on data that nobody edits."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Vector3
from trusviewer.domain.history import Annotations
from trusviewer.domain.needle import Needle
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.formats.geometry.needles_out import (
    MARKUPS_ENDING,
    NeedleLine,
    write_markups,
    write_needle_table,
)
from trusviewer.formats.geometry.surfaces_out import SURFACE_ENDINGS, write_surface
from trusviewer.formats.masks.align import outline_on
from trusviewer.formats.masks.gland import gland_only, without_identity
from trusviewer.formats.reading import DICOM, read, reader_of
from trusviewer.formats.sources import Entry, Source
from trusviewer.formats.writing import VOLUME_ENDINGS, check_name, write
from trusviewer.session.loading.images import meshed
from trusviewer.session.view.planes import Canvas
from trusviewer.study import markup

OUTLINE_ENDINGS = (*VOLUME_ENDINGS, ".seg.nrrd", ".png", ".dcm", *SURFACE_ENDINGS)
NEEDLE_ENDINGS = (MARKUPS_ENDING, ".csv", *VOLUME_ENDINGS, ".png")
NO_SEG_OF_SWEEP = (
    "a sweep has no DICOM SEG, since its files do not say where its frames lie in the patient. "
    "Write .seg.nrrd, which 3D Slicer lays over the rebuilt volume; File > Export the study for "
    "training, or `trusviewer reconstruct`, writes that volume"
)


def write_outline(
    path: Path,
    mask: Mask,
    source: Source | None,
    keep_identity: bool = False,
    image: Volume | Frame | None = None,
) -> list[Path]:
    """Write the gland alone as a mask, a DICOM SEG or a surface, and return the files written.

    A SEG without identity goes out with a copy of its source. `image` is that source, whole and
    with its burned-in text blanked; by default all but its scan area is blanked here.
    """
    check_name(path, OUTLINE_ENDINGS)
    with about(path):
        gland, ending = gland_only(mask), path.suffix.lower()
        if ending == ".dcm":
            return write_seg(path, gland, source, keep_identity, image)
        if ending in SURFACE_ENDINGS:
            gland.grid.require_spacing_mm()
            in_itk = replace(gland, grid=gland.grid.in_itk)
            if gland.on_frames or (surface := meshed(in_itk)) is None:
                raise TrusError("only a 3D outline that is not empty has a surface")
            simulated = "simulated " if gland.simulated else ""
            write_surface(path, surface, simulated + (gland.review or ""))
        else:
            write(path, without_identity(gland))
    return [path]


def write_seg(
    path: Path,
    gland: Mask,
    source: Source | None,
    keep_identity: bool,
    image: Volume | Frame | None,
) -> list[Path]:
    dicom = source if source and reader_of(source.files[0]) == DICOM else None
    if dicom is None or not isinstance(original := read(dicom), Volume | Frame):
        raise TrusError("a DICOM SEG needs a DICOM source image")
    if isinstance(original, Volume) and original.sweep:
        raise TrusError(NO_SEG_OF_SWEEP)
    from trusviewer.export.deidentify import scan_area_only
    from trusviewer.formats.dicom import seg_out

    if gland.drawn_on:
        gland = outline_on(original, gland)
    if keep_identity:
        return seg_out.write_seg_of_original(path, gland, original, dicom.files)
    blanked = image or scan_area_only(original)
    return seg_out.write_seg_with_copy(path, gland, blanked, dicom.files, original)


def cine_outline(
    frame: Frame, annotations: Annotations, proposed: Mask | None = None
) -> Mask | None:
    """The person's outlines on a cine, with a plane for each frame. None if they have drawn none.

    Until the cine is accepted, a file's `proposed` planes stand for the frames not drawn on.
    """
    drawn = {
        time: mask
        for time in markup.annotated_times(annotations)
        if (mask := markup.gland(annotations, frame, time))
    }
    if not drawn:
        return None
    first = next(iter(drawn.values()))
    inside = np.zeros(frame.grid.shape_zyx, bool)
    if proposed and not proposed.unconfirmed and first.review is not Review.ACCEPTED:
        inside |= proposed.inside_zyx
    for time, mask in drawn.items():
        inside[time] = mask.inside_zyx[0]
    made_by = next((mask.made_by for mask in drawn.values() if mask.made_by), None)
    return replace(first, inside_zyx=inside, grid=frame.grid, made_by=made_by).in_time()


def needle_lines(
    name: str, entry: Entry, image: Volume | Frame, annotations: Annotations
) -> list[NeedleLine]:
    """Return a volume's tracks or a frame's bands, but not painted needles, which have no ends."""
    review = markup.review_of(annotations.history)
    found: list[tuple[str, Vector3, Vector3, float | None, Core | None]] = []
    if isinstance(image, Volume):
        for number, track in enumerate(markup.tracks(annotations, image, entry.cores), 1):
            # A core's id may hold its patient's, so its site stands for it.
            label = (
                f"Core {number} {track.core.standard_site}".strip()
                if track.core
                else _needle_name(track, number)
            )
            found.append((label, track.base_xyz, track.tip_xyz, None, track.core))
    else:
        for time in markup.annotated_times(annotations) or [0]:
            if isinstance(needle := markup.needle(annotations, image, time), Needle):
                canvas = Canvas.of_frame(image, time)
                width = needle.width_mm if image.spacing_mm else None
                found.append(
                    (
                        "Needle",
                        canvas.index_xyz(needle.entry_mm),
                        canvas.index_xyz(needle.tip_mm),
                        width,
                        entry.core,
                    )
                )
    return [
        NeedleLine(
            name,
            label,
            image.grid,
            base,
            tip,
            markup.length_mm(image, base, tip),
            width,
            review,
            str((core and core.grade) or ""),
        )
        for label, base, tip, width, core in found
    ]


def _needle_name(track: markup.Track, number: int) -> str:
    """Return a name for a track with no core, hiding the id of a core that has left the table."""
    return track.name if re.fullmatch(r"Needle \d+", track.name) else f"Needle of core {number}"


def needle_mask(frame: Frame, annotations: Annotations, time_index: int) -> Mask | None:
    if (needle := markup.needle(annotations, frame, time_index)) is None:
        return None
    inside = markup.needle_layer(needle, frame)
    grid = replace(frame.grid, size_xyz=inside.shape[::-1])
    return Mask(inside, grid, frame.simulated, markup.review_of(annotations.history))


def write_needles(
    path: Path, entry: Entry, image: Volume | Frame, annotations: Annotations, time_index: int
) -> None:
    check_name(path, NEEDLE_ENDINGS)
    with about(path):
        if path.name.lower().endswith((MARKUPS_ENDING, ".csv")):
            if not (lines := needle_lines("", entry, image, annotations)):
                raise TrusError(
                    "there is no needle with a tip and an entry; a painted one exports as a mask"
                )
            (write_needle_table if path.suffix.lower() == ".csv" else write_markups)(path, lines)
        elif isinstance(image, Frame) and (mask := needle_mask(image, annotations, time_index)):
            write(path, mask)
        else:
            raise TrusError("only a frame's needle region exports as a mask")
