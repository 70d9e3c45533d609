"""Adds to a study with no window: each image is read, so that it is known by its content."""

from collections.abc import Sequence
from dataclasses import replace

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Review, Volume
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Entry, Source
from trusviewer.session.loading import load
from trusviewer.session.records import ChangedImageError, Restored, restore
from trusviewer.study import markup
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def add_checked(
    study: Study, entries: Sequence[Entry], problems: list[str], progress: Progress
) -> list[Scan]:
    """An image that cannot be read is left out, and added to `problems`."""
    readable = []
    for number, entry in enumerate(entries):
        progress(number / len(entries) / 2)
        try:
            if entry.source:
                read(entry.source)
            readable.append(entry)
        except TrusError as error:
            problems.append(str(error))
    scans = study.add(readable) if readable else []
    for number, scan in enumerate(scans):
        progress(0.5 + number / len(scans) / 2)
        if scan.entry.source:
            scans[number] = _current(study, scan)[0]
    return scans


def add_with_outline(study: Study, entry: Entry, outline: Source, author: str) -> Scan:
    """Nothing is added unless the outline fits. An earlier outline is still there to undo to."""
    volume = read(entry.source) if entry.source else None
    if not isinstance(volume, Volume):
        raise TrusError(f"{entry.name}: --mask goes with a 3D volume")
    read_outline(outline, volume)
    scan, restored = _current(study, study.add([entry])[0])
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
    return scan


def _current(study: Study, scan: Scan) -> tuple[Scan, Restored]:
    """The scan for what the file holds now, which is new if an annotated image has changed."""
    loaded = load(replace(scan.entry, outline=None, targets=()))
    try:
        return scan, restore(study, scan, loaded)
    except ChangedImageError:
        successor = study.supersede(scan)
        return successor, restore(study, successor, loaded)
