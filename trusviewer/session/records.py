"""Joins an image with what its study holds of it. Runs on a worker thread."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, replace

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.history import Annotations
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Volume
from trusviewer.formats.choices import Choices
from trusviewer.formats.digest import digest_of, known_by_pixels
from trusviewer.session import results
from trusviewer.session.loading import (
    Loaded,
    Outline,
    load,
    meshed,
    outline_of,
    picture_of,
    with_choices,
)
from trusviewer.study import markup
from trusviewer.study.biopsies import alone
from trusviewer.study.records import Record
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study

HOW_TO_RELINK = "Its annotations are kept; File > Relink missing images finds the original"
CHANGED = f"it has changed since it was annotated. {HOW_TO_RELINK}"


class ChangedImageError(TrusError):
    """An annotated image's file now holds something else."""


@dataclass(frozen=True, eq=False)
class Restored:
    loaded: Loaded
    record: Record
    annotations: Annotations | None = None
    model_outline: Outline | None = None
    drawn_surface: Surface | None = None
    scored: results.ScoredFrame | None = None


def restore(study: Study, scan: Scan, loaded: Loaded | None = None) -> Restored:
    source = scan.entry.source
    if source and scan.missing:
        why = CHANGED if scan.superseded else f"it is missing. {HOW_TO_RELINK}"
        raise TrusError(f"{source.path}: {why}")
    loaded = loaded or load(scan.entry)
    if not (source and loaded.stamp and loaded.image and loaded.has_image):
        return Restored(loaded, Record())

    stored = Record() if scan.id is None else study.record(scan.id)
    with about(source.path):
        unchanged = (
            stored.digest if stored.stamp == loaded.stamp and not known_by_pixels(source) else None
        )
        digest = unchanged or digest_of(source, loaded.stored)
        if digest != stored.digest and (
            stored.history.edits or (stored.digest and study.statements(alone(scan.id, scan.entry)))
        ):
            raise ChangedImageError(CHANGED)
        if loaded.chosen is None and stored.choices and digest == stored.digest:
            loaded = with_choices(loaded, stored.choices)  # They were made on another machine.
    if stored.digest not in (None, digest):
        notice = (
            f"{source.path}: it has changed since it was added; check its pathology and outline"
        )
        loaded = replace(loaded, problems=(*loaded.problems, notice))
    record = replace(
        stored,
        digest=digest,
        stamp=loaded.stamp,
        choices=loaded.chosen or (stored.choices and Choices()),
    )
    if scan.id is not None and record != stored:
        with suppress(TrusError):  # A read-only study still opens; an edit to it will say so.
            study.note_image(scan.id, record)
    try:
        return _with_record(loaded, record)
    except (ValueError, KeyError, zlib.error) as error:
        raise TrusError(f"{study.path}: what it holds of {scan.entry.name} is damaged") from error


def _with_record(loaded: Loaded, record: Record) -> Restored:
    image, result = loaded.image, record.result
    assert image is not None
    annotations = markup.annotations_of(image, record.history)
    drawn = markup.gland(annotations, image)
    restored = Restored(loaded, record, annotations, None, meshed(drawn) if drawn else None)
    if result is None or result.image_digest != record.digest:
        return restored
    if isinstance(image, Volume):
        mask = results.restored_mask(result, image)
        return replace(restored, model_outline=outline_of(mask, f"By {mask.made_by}"))
    picture = picture_of(image, result.time_index) if result.time_index else loaded.picture
    assert picture is not None
    return replace(restored, scored=results.restored_score(result, image, picture))
