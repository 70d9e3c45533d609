"""Finds and reads the frames that a person has outlined, for training and for evaluation."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.volume import Mask
from trusviewer.formats.discovery.matching import with_masks
from trusviewer.formats.discovery.pairing import is_volume
from trusviewer.formats.discovery.search import Found, joined, search
from trusviewer.formats.images import microsegnet
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Entry
from trusviewer.inference.patients import fingerprint

LAYOUT = "frames or cines in frames/, with masks of the same names in labels/"


@dataclass(frozen=True, eq=False)
class OutlinedFrames:
    """The frames of one still or cine that have a true outline. The others are left out."""

    frame: Frame
    """Those frames, as a model is to see them."""
    truth: Mask
    """A plane for each of them. Measure by its grid, which is calibrated only if the file is."""
    times: list[int]
    """Where they lie in `whole`."""
    whole: Frame

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.whole)

    @property
    def scale_assumed(self) -> bool:
        return self.whole.spacing_mm is None


def find_frames(folder: Path) -> Found:
    """A folder's images with their masks. `trainable` says whether an outline may be trained on."""
    files = search([folder])
    images = [entry for entry in files.entries if entry.source]
    # A search joins a DICOM file only to a DICOM SEG, and here a mask of its name counts too.
    files.entries = [
        entry
        for entry in with_masks(images)
        if entry.source and not microsegnet.is_annotation(entry.source.path)
    ]
    files.cases = [
        replace(table, rows=tuple(replace(row, train=row.train_outline) for row in table.rows))
        for table in files.cases
    ]
    found = joined(files)
    found.entries = [
        replace(entry, trainable=False)
        if entry.source and microsegnet.is_test_scan(entry.source.path)
        else entry
        for entry in found.entries
    ]
    return found


def holds_only_frames(found: Found) -> bool:
    """Whether there are outlines and all are on frames, judging each folder by one image."""
    entries = (entry for entry in found.entries if entry.outline)
    samples = {entry.source.path.parent: entry.source for entry in entries if entry.source}
    return bool(samples) and not any(map(is_volume, samples.values()))


def read_outlined(entry: Entry) -> OutlinedFrames | None:
    """None unless the entry is a still or a cine with at least one outlined frame.

    An empty mask of a still says that it shows no gland. An empty plane in a cine's mask says only
    that nobody drew there, except in MicroSegNet's stacks, where every frame was read.
    """
    if not (entry.source and entry.outline and isinstance(whole := read(entry.source), Frame)):
        return None
    seen, count = whole, len(whole.pixels)
    every_frame_read = microsegnet.is_scan(entry.source.path)
    if every_frame_read and whole.spacing_mm is None:
        step = microsegnet.FRAME_WIDTH_MM / whole.shape[1]
        seen = replace(whole, spacing_mm=(step, step), spacing_source=SpacingSource.LAYOUT)
    if seen.spacing_mm is None:
        raise TrusError(f"{whole.spacing_source}; give it a pixel size with `trusviewer calibrate`")
    inside = read_outline(entry.outline, whole, mask_choices.given())
    if len(inside.inside_zyx) != count:
        raise TrusError(f"its mask has one plane, and does not say which of {count} frames that is")
    times = list(range(count))
    if count > 1 and not every_frame_read:
        times = np.flatnonzero(inside.inside_zyx.any(axis=(1, 2))).tolist()
    if not times:
        return None
    frame = replace(seen, pixels=LazyPictures(len(times), lambda n: whole.pixels[times[n]]))
    grid = replace(whole.grid, size_xyz=frame.grid.size_xyz)
    truth = Mask(inside.inside_zyx[times], grid, whole.simulated, inside.review, inside.made_by)
    return OutlinedFrames(frame, truth.in_time(), times, whole)
