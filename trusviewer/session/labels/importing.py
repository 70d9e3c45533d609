"""Stores files' labels in a study as a reader's own, for `study add`."""

from collections.abc import Sequence

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.masks.gland import MaskChoice, with_segments
from trusviewer.formats.reading import read, read_shape
from trusviewer.formats.sources import Entry, Source
from trusviewer.session.labels import label_files
from trusviewer.session.labels.regions import LabelRegion, add_copies, regions_of
from trusviewer.session.loading.importing import to_import_into
from trusviewer.session.loading.records import restore
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def labels_to_add(
    entry: Entry, files: Sequence[Source], outline: Source | None, choice: MaskChoice
) -> list[LabelRegion]:
    """The labels of some files, and those beside an outline's gland. Each must fit the image."""
    mask = read_shape(outline) if outline else None
    if not (files or (isinstance(mask, Mask) and mask.segments)):
        return []
    image = read(entry.source) if entry.source else None
    if not isinstance(image, Volume | Frame):
        raise TrusError(f"{entry.name}: --labels goes with a volume, a frame or a cine")
    regions: list[LabelRegion] = []
    if outline and isinstance(mask, Mask):
        with about(outline.path):
            mask = with_segments(mask, choice.segments)
            segments = label_files.segments_beside_gland(mask)
            regions += label_files.mask_labels(image, mask, outline, segments, flip=choice.flip)
    for source in files:
        regions += label_files.read_labels(image, source, regions, choice.flip)
    return regions


def add_labels(study: Study, scan: Scan, regions: Sequence[LabelRegion], author: str) -> None:
    """Store labels in one edit that can be undone."""
    restored = restore(study, scan, note=True)
    image = restored.loaded.image
    assert image is not None
    assert scan.id is not None
    annotations = to_import_into(restored, author)
    if any(s.whole_zyx != annotations.shape_zyx for r in regions for s in r.shapes.values()):
        raise TrusError(f"{scan.entry.name}: it is on another grid in the study; use the window")
    present = regions_of(restored.loaded.labels, annotations, restored.label_shapes)
    add_copies(annotations, regions, present)
    if annotations.finish("Load labels", author):
        with about(study.path):
            study.save(scan.id, restored.record, annotations.history)
