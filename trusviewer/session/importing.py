"""Adds to a study with no window: each image is read, so that it is known by its content."""

from dataclasses import replace

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.formats import choices
from trusviewer.formats.digest import identify, stamp_of
from trusviewer.formats.discovery import Files
from trusviewer.formats.reading import read, read_as_stored, read_outline
from trusviewer.formats.sources import Entry, Source
from trusviewer.session.loading import load
from trusviewer.session.records import Restored, restore
from trusviewer.study import markup
from trusviewer.study.planning.images import Identities
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def check_images(
    files: Files, progress: Progress, strictly: bool
) -> tuple[Identities, set[Source]]:
    """Read each image. Move any that cannot be read to `files.problems`; or, `strictly`, refuse.

    Also returns those that the user has calibrated or oriented.
    """
    identities, calibrated = Identities(), set()
    for number, entry in enumerate(files.entries):
        progress(number / len(files.entries))
        try:
            if source := entry.source:
                with about(source.path):
                    stamp, stored = stamp_of(source), read_as_stored(source)
                    if isinstance(stored, Frame | Volume | Mask) and (
                        chosen := choices.recall(source, stored)
                    ):
                        choices.applied(stored, chosen)
                        calibrated.add(source)
                    identities.known[source] = identify(source, stored, stamp)
        except TrusError as error:
            if strictly:
                raise
            files.problems.append(str(error))
    files.entries = files.with_cases(files.entries)
    files.entries = [e for e in files.entries if e.source is None or e.source in identities.known]
    files.cases = {}
    return identities, calibrated


def check_outline(entry: Entry, outline: Source) -> None:
    """Nothing is added unless the outline fits."""
    volume = read(entry.source) if entry.source else None
    if not isinstance(volume, Volume):
        raise TrusError(f"{entry.name}: --mask goes with a 3D volume")
    read_outline(outline, volume)


def keep_calibration(study: Study, scan: Scan) -> Restored:
    """Read an image without its mask, and store the user's pixel size with it."""
    return restore(study, scan, load(replace(scan.entry, outline=None, targets=())), note=True)


def accept_outline(study: Study, scan: Scan, outline: Source, author: str) -> None:
    """An earlier outline is still there to undo to."""
    restored = keep_calibration(study, scan)
    annotations, image = restored.annotations, restored.loaded.image
    assert annotations is not None
    assert image is not None
    assert scan.id is not None
    mask, name = read_outline(outline, image), markup.key(markup.GLAND)
    annotations.paint(name, mask.inside_zyx)
    annotations.set(name, {"origin": f"From {outline.path.name}", "model": mask.made_by})
    annotations.set(markup.REVIEW, Review.ACCEPTED.value)
    if annotations.finish("Import an accepted outline", author):
        with about(study.path):
            study.save(scan.id, restored.record, annotations.history)
