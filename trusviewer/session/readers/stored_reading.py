"""Reads one reader's annotations of an image from the study. Runs on a worker thread."""

import zlib
from dataclasses import replace

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Annotations
from trusviewer.domain.readers import title
from trusviewer.domain.volume import Volume
from trusviewer.session.loading.images import Loaded
from trusviewer.session.loading.slices import of_a_volume
from trusviewer.session.loading.sweeps import draws_on_frames, on_present_grid
from trusviewer.study import markup
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def annotations_by(study: Study, scan: Scan, loaded: Loaded, reader: str) -> Annotations:
    """One reader's stored annotations, on the grid of an image that has been loaded."""
    assert scan.id is not None
    assert loaded.image is not None
    record = study.as_reader(reader).record(scan.id)
    whose = f"{title(reader)}'s reading of {scan.entry.name}"
    image, in_3d = loaded.image, of_a_volume(replace(record, results={}))
    on_frames = draws_on_frames(record.history.edits) and not in_3d
    if (isinstance(image, Frame) and in_3d) or (
        isinstance(image, Volume) and image.sweep and on_frames
    ):
        kind = "volume" if in_3d else "cine"
        raise TrusError(f"{whose} treats it as a {kind}, so it cannot be compared")
    try:
        return markup.annotations_of(loaded.image, on_present_grid(loaded, record).history)
    except (ValueError, KeyError, zlib.error) as error:
        raise TrusError(f"{whose} is damaged") from error
