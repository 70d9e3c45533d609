"""Joins an image with what its study holds of it. Runs on a worker thread."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.history import Annotations
from trusviewer.domain.surface import Surface
from trusviewer.formats.choices import UserCalibration
from trusviewer.formats.digest import Identity, identify, known_by_pixels
from trusviewer.formats.discovery.search import Files, search
from trusviewer.formats.sources import Entry, Source
from trusviewer.inference import sweep_heatmap
from trusviewer.inference.tasks.classifiers import task_that_stored
from trusviewer.inference.tasks.registry import tasks_for
from trusviewer.session.labels.regions import drawn_shapes
from trusviewer.session.labels.shapes import Shape
from trusviewer.session.loading.images import (
    Loaded,
    Outline,
    Rebuilding,
    load,
    meshed,
    unseen,
)
from trusviewer.session.loading.slices import as_annotated
from trusviewer.session.loading.sweeps import as_worked_on, on_present_grid, with_stored_choices
from trusviewer.session.prediction import results
from trusviewer.study import markup
from trusviewer.study.plan import Answers
from trusviewer.study.planning.addition import plan_files
from trusviewer.study.planning.images import CHANGED, HOW_TO_RELINK, ImageIdentities
from trusviewer.study.records import Record
from trusviewer.study.scans import Scan
from trusviewer.study.study import Outcome, Study

_REPLACED = "it has changed since it was added; add it again, with its table"


class ChangedImageError(TrusError):
    """An image's file now holds something else."""


@dataclass(frozen=True, eq=False)
class Restored:
    loaded: Loaded
    record: Record
    annotations: Annotations | None = None
    model_outline: Outline | None = None
    drawn_surface: Surface | None = None
    scored: results.Classified | None = None
    label_shapes: Mapping[str, Shape] = field(default_factory=dict)


def restore(
    study: Study,
    scan: Scan,
    loaded: Loaded | None = None,
    note: bool = False,
    rebuilding: Rebuilding = unseen,
) -> Restored:
    """The study is only read, unless `note` asks it to keep what was learned of the file."""
    source = scan.entry.source
    if source and scan.missing:
        raise TrusError(
            f"{source.path}: {CHANGED if scan.superseded else 'it is missing'}. {HOW_TO_RELINK}"
        )
    loaded = loaded or load(scan.entry, rebuilding)
    if not (source and loaded.stamp and loaded.image and loaded.has_image):
        return Restored(loaded, Record())

    stored = Record() if scan.id is None else study.record(scan.id)
    with about(source.path):
        identity = _identity(source, loaded, stored, note)
        if stored.identity and not identity.is_same_image(stored.identity):
            annotated = stored.history.edits or scan.said
            raise ChangedImageError(f"{CHANGED}. {HOW_TO_RELINK}" if annotated else _REPLACED)
        if loaded.chosen is None and stored.choices:
            loaded = with_stored_choices(loaded, stored.choices, scan.entry)
    latest = {
        task: replace(result, image_digest=identity.digest)
        for task, result in stored.results.items()
        if result.image_digest == stored.digest
    }
    record = replace(
        stored,
        digest=identity.digest,
        content=identity.content,
        stamp=identity.stamp,
        choices=loaded.chosen or (stored.choices and UserCalibration()),
        results=stored.results | latest,
    )
    if note and scan.id is not None and record != stored:
        with suppress(TrusError):  # A read-only study still opens; an edit to it will say so.
            study.note_image(scan.id, record)
    try:
        loaded = as_annotated(as_worked_on(loaded, record, scan.entry), record)
        restored = _with_record(loaded, on_present_grid(loaded, record))
    except (ValueError, KeyError, zlib.error) as error:
        raise TrusError(f"{study.path}: what it holds of {scan.entry.name} is damaged") from error
    if note and scan.id is not None and (record.choices or restored.record.geometry):
        with suppress(TrusError, ValueError, KeyError, zlib.error):  # Opening that one says why.
            _note_reviews(study, scan, restored)
    return restored


def _note_reviews(study: Study, scan: Scan, restored: Restored) -> None:
    """List every reading as it is at the image's present geometry, which an acceptance is of."""
    assert scan.id is not None
    own = restored.record
    if markup.review_of(own.history) != scan.review:
        study.note_review(scan.id, own)
    for other in own.others:
        theirs = on_present_grid(restored.loaded, study.as_reader(other.reader).record(scan.id))
        if markup.review_of(theirs.history) != other.review:
            study.note_review(scan.id, theirs)


def _identity(source: Source, loaded: Loaded, stored: Record, note: bool) -> Identity:
    """The stored one, if the file has not been touched. Formats 1 and 2 stored no content."""
    assert loaded.stamp is not None
    old = stored.identity
    if (
        old
        and old.stamp == loaded.stamp
        and not known_by_pixels(source)
        and (old.content or not note)
    ):
        return old
    return identify(source, loaded.stored, loaded.stamp)


def supersede(study: Study, scan: Scan) -> Outcome:
    """Set aside an image whose file has changed, and enter what the file now holds."""
    assert scan.entry.source is not None
    files, identities = Files([Entry(scan.entry.name, scan.entry.source)]), ImageIdentities()
    if (found := search(scan.entry.source.files)).entries and not scan.entry.source.member:
        files = Files(found.entries[:1])  # Its header may name another patient.
    identities.read(files.entries[0].source or scan.entry.source)
    return study.change(lambda contents: plan_files(contents, files, Answers(), identities))


def _with_record(loaded: Loaded, record: Record) -> Restored:
    image = loaded.image
    assert image is not None
    annotations = markup.annotations_of(image, record.history)
    drawn = markup.gland(annotations, image)
    restored = Restored(loaded, record, annotations, None, meshed(drawn) if drawn else None)
    restored = replace(restored, label_shapes=drawn_shapes(annotations, image.grid))
    current = {name: r for name, r in record.results.items() if r.image_digest == record.digest}
    outputs = [
        (task_that_stored(task, result.facts).unpack((result.facts, result.bits), image), result)
        for task in tasks_for(image)
        if (result := current.get(task.name))
    ]
    if result := current.get(sweep_heatmap.RESULT_NAME):
        outputs.append((sweep_heatmap.SweepHeatmap.unpacked((result.facts, result.bits)), result))
    for output, result in outputs:
        if isinstance(shown := results.shown(output, result, loaded), Outline):
            restored = replace(restored, model_outline=shown)
        elif shown:
            restored = replace(restored, scored=shown)
    return restored
