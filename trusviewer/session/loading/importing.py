"""Adds to a study with no window: each image is read, so that it is known by its content."""

from dataclasses import replace

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Annotations, History
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.formats import choices
from trusviewer.formats.digest import identify, stamp_of
from trusviewer.formats.discovery.search import Files
from trusviewer.formats.masks.align import drawn_planes
from trusviewer.formats.masks.gland import NO_CHOICE, MaskChoice
from trusviewer.formats.reading import read, read_as_stored, read_outline
from trusviewer.formats.sources import Entry, Source
from trusviewer.formats.sweeps.poses import NO_PIXEL_SIZE
from trusviewer.session.loading.images import load
from trusviewer.session.loading.records import Restored, restore
from trusviewer.study import markup
from trusviewer.study.planning.images import ImageIdentities
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def check_images(
    files: Files, progress: Progress, strictly: bool
) -> tuple[ImageIdentities, set[Source]]:
    """Read each image, and return their identities and the sources that the user calibrated.

    An image that cannot be read moves to `files.problems` or, if `strictly`, raises its error.
    """
    identities, calibrated = ImageIdentities(), set()
    files.apply_cases()
    for number, source in enumerate(entry.source for entry in files.entries if entry.source):
        progress(number / len(files.entries))
        try:
            with about(source.path):
                stamp, stored = stamp_of(source), read_as_stored(source)
                if isinstance(stored, Frame | Volume | Mask) and (
                    chosen := choices.recall(source, stored)
                ):
                    if not choices.sweep_of(stored, chosen):
                        choices.applied(stored, chosen)
                        if chosen.sweep.declared and strictly:
                            raise TrusError(NO_PIXEL_SIZE)
                    calibrated.add(source)
                identities.known[source] = identify(source, stored, stamp)
        except TrusError as error:
            if strictly:
                raise
            files.problems.append(str(error))
    files.entries = [e for e in files.entries if e.source is None or e.source in identities.known]
    return identities, calibrated


def check_outline(entry: Entry, outline: Source, choice: MaskChoice) -> None:
    """Refuse an outline that does not fit its image, before anything is added."""
    image = read(entry.source) if entry.source else None
    if not isinstance(image, Volume | Frame):
        raise TrusError(f"{entry.name}: --mask goes with a volume, a frame or a cine")
    if not read_outline(outline, image, choice).inside_zyx.any():
        raise TrusError(f"{outline.path}: the mask is empty")


def keep_calibration(study: Study, scan: Scan) -> Restored:
    """Read an image without its mask, and store the user's pixel size with it."""
    return restore(study, scan, load(replace(scan.entry, outline=None, targets=())), note=True)


def to_import_into(restored: Restored, author: str) -> Annotations:
    """The reader's annotations. A new reader's owe nothing to somebody else's unnamed work."""
    record, annotations = restored.record, restored.annotations
    assert annotations is not None
    is_own = record.revision or all(edit.author == author for edit in record.history.edits)
    return (
        annotations
        if is_own or not record.reader
        else Annotations(annotations.shape_zyx, History())
    )


def accept_outline(
    study: Study, scan: Scan, outline: Source, author: str, choice: MaskChoice = NO_CHOICE
) -> None:
    """Store a mask file as a scan's accepted outline, in one edit that can be undone."""
    restored = keep_calibration(study, scan)
    image = restored.loaded.image
    assert image is not None
    assert scan.id is not None
    annotations = to_import_into(restored, author)
    mask = read_outline(outline, image, choice)
    planes = drawn_planes(mask) if isinstance(image, Frame) else {0: mask.inside_zyx}
    for time, inside in planes.items():
        name = markup.key(markup.GLAND, time)
        annotations.paint(name, inside)
        annotations.set(name, {"origin": f"From {outline.path.name}", "model": mask.made_by})
    annotations.set(markup.REVIEW, Review.ACCEPTED.value)
    if annotations.finish("Import an accepted outline", author):
        with about(study.path):
            study.save(scan.id, restored.record, annotations.history)
