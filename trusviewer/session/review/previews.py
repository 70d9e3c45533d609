"""The worklist's thumbnails and volumes. They are kept in memory only, as they show patients."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Volume
from trusviewer.figures.figure import grey
from trusviewer.formats.digest import stamp_of
from trusviewer.formats.reading import read_as_stored
from trusviewer.session import wording
from trusviewer.session.case import Case, Change
from trusviewer.session.case_state import Preview
from trusviewer.session.loading.images import automatic_levels, picture_of
from trusviewer.session.loading.records import restore
from trusviewer.session.prediction.results import thumbnail
from trusviewer.session.review.kept_preview import kept_preview, preview_key
from trusviewer.session.tasks import Tasks, WorkerQueue
from trusviewer.session.view.display import Display
from trusviewer.session.view.planes import Canvas, planes_for
from trusviewer.session.worklist import Worklist
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study

_LONGER_SIDE = 96


class Previews:
    """Reads one image at a time, and never while the open case waits. GUI thread only."""

    arrived = Signal(Case)

    def __init__(self, worklist: Worklist, tasks: Tasks) -> None:
        self._worklist, self._tasks = worklist, tasks
        worklist.case_changed.connect(self._keep)

    def _keep(self, case: Case, change: Change) -> None:
        if case.loaded and change is not Change.VIEW:
            old = None if change & Change.IMAGE else case.view.preview
            case.view.preview = _measured(old or _pictured(case), case, preview_key(case))

    @staticmethod
    def lacks(case: Case) -> bool:
        has_file = case.entry.source or case.entry.outline
        return bool(has_file and not case.loaded and kept_preview(case) is None)

    def read_one_of(self, cases: Iterable[Case]) -> bool:
        """Begin on the first that lacks a preview, if nothing is in the way. False if none does."""
        if (case := next(filter(self.lacks, cases), None)) is None:
            return False
        current, tasks = self._worklist.current, self._tasks
        if tasks.active(WorkerQueue.LOAD, WorkerQueue.SURVEY) or (current and current.running):
            return True
        study, scan, key, hidden = self._worklist.study, case.scan, preview_key(case), case.hidden
        model_first, saved = case.results.outline_first, tasks.mark(WorkerQueue.SAVE)

        def work(progress: Progress) -> Preview:
            saved()
            return _read(study, scan, model_first, progress)

        def take(read: Preview) -> None:
            if not case.loaded:
                read = replace(read, volume="", volume_in_full="") if hidden else read
                case.view.preview = replace(read, made_for=key)
            self.arrived.emit(case)

        # Opening an image that cannot be read says why.
        tasks.start(WorkerQueue.SURVEY, "", work, take, lambda _: take(Preview(None)))
        return True


def _read(study: Study, scan: Scan, model_first: bool, progress: Progress) -> Preview:
    """A frame needs only one picture, and so does a sweep that can have no outline."""
    entry, source = scan.entry, scan.entry.source
    if source and not scan.missing and scan.stamp in (None, stamp_of(source)):
        record = study.record(scan.id) if scan.id else None
        worked_on = entry.outline or (record and (record.results or record.history.edits))
        frames = not entry.is_volume or source.slices
        stored = read_as_stored(source) if frames and (entry.core or not worked_on) else None
        if isinstance(stored, Frame):
            return _of_frame(stored, picture_of(stored, len(stored.pixels) // 2))
    case = Case(scan)
    case.results.outline_first = model_first
    case.take(restore(study, scan, rebuilding=lambda _: progress))
    return _measured(_pictured(case), case, None)


def _measured(preview: Preview, case: Case, key: object) -> Preview:
    volume, in_full = wording.short_volume(case), wording.gland_volume(case)
    return replace(preview, made_for=key, volume=volume, volume_in_full=in_full)


def _pictured(case: Case) -> Preview:
    if case.has_image and case.frame and case.view.picture is not None:
        return _of_frame(case.frame, case.view.picture)
    return _of_volume(case.volume) if case.has_image and case.volume else Preview(None)


def _of_frame(frame: Frame, picture: NDArray[Any]) -> Preview:
    small = _small(picture, frame.extent)
    levels = (0, 255) if picture.dtype == np.uint8 else automatic_levels(small)
    several = "Sweep" if frame.is_fan else "Cine"
    kind = several if len(frame.pixels) > 1 else "RF frame" if frame.is_rf else "Frame"
    shades = grey(small, *(Display().rf_levels if frame.is_rf else levels))
    return Preview(None, shades, frame.is_rf, kind)


def _of_volume(volume: Volume) -> Preview:
    """The middle of the plane that the first pane shows."""
    plane = planes_for(volume.orientation)[0]
    canvas = Canvas.of_volume(volume.grid, plane, volume.grid.size_xyz[plane.normal] // 2)
    small = _small(plane.cut(volume.voxels_zyx, canvas.index), canvas.extent)
    small = small[:: -1 if plane.flip_down else 1, :: -1 if plane.flip_across else 1]
    kind = "Sweep" if volume.sweep else "Volume"
    return Preview(None, grey(small, *automatic_levels(small)), kind=kind)


def _small(picture: NDArray[Any], extent: tuple[float, float]) -> NDArray[np.float32]:
    """Grey, at true aspect. Each pixel is the mean of four samples, whatever the picture's size."""
    width, height = (max(round(_LONGER_SIDE * side / max(extent)), 1) for side in extent)
    rows, columns = (
        np.linspace(0, size - 1, 2 * wanted).round().astype(int)
        for size, wanted in zip(picture.shape, (height, width), strict=False)
    )
    samples = picture[np.ix_(rows, columns)].astype(np.float32)
    return thumbnail(samples.mean(axis=2) if samples.ndim == 3 else samples, (height, width))
