"""Keeps the cases' heatmaps true to their patients and outlines. Call from the GUI thread only."""

from dataclasses import replace
from functools import partial

from trusviewer.domain.clinical import COVARIATES
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask
from trusviewer.inference.tasks.heatmap import NEEDS_CLINICAL
from trusviewer.session.case import Case, Change
from trusviewer.session.loading.images import meshed
from trusviewer.session.prediction.heatmaps import MappedSweep
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.session.worklist import Worklist


class HeatmapUpkeep:
    def __init__(self, worklist: Worklist, tasks: Tasks) -> None:
        self._worklist, self._tasks = worklist, tasks
        self._meshing: dict[Case, Task] = {}
        worklist.listed.connect(self.check_patients)
        worklist.case_changed.connect(self._follow_outline)

    def check_patients(self) -> None:
        """A map that used a PSA or an age is out of date once a reader or a table changes that.

        A refusal for want of one ends once it is known.
        """
        for case in self._worklist.cases:
            if case.results.heatmap and case.heatmap_is_old != case.results.score_is_old:
                case.notify_changed(Change.RESULTS)
            asked = case.results.refusal.partition(NEEDS_CLINICAL)[2]
            needed = [name for name, word in COVARIATES.items() if word in asked]
            if needed and not case.clinical.lacking(needed):
                case.results.refusal = ""
                case.notify_changed(Change.STATE)

    def _follow_outline(self, case: Case, _: Change) -> None:
        """Mesh a sweep's suspicious region again, when its map or its gland has changed."""
        results, mapped = case.results, case.results.mapped_sweep
        if not (mapped and case.shows_heatmap) or results.surface_of == (mapped, case.state):
            return
        results.surface_of = mapped, case.state
        gland = case.outline.mask if case.outline else None
        gland = gland and replace(gland, inside_zyx=gland.inside_zyx.copy())  # A brush may follow.

        def done(surface: Surface | None) -> None:
            del self._meshing[case]
            results.suspicious_surface = surface
            case.notify_changed(Change.RESULTS)

        if older := self._meshing.pop(case, None):
            older.cancel()
        work = partial(_suspicious_surface, mapped, gland)
        self._meshing[case] = self._tasks.start(WorkerQueue.SHAPE, "", lambda _: work(), done)


def _suspicious_surface(mapped: MappedSweep, gland: Mask | None) -> Surface | None:
    inside = mapped.levels_zyx >= 255 * mapped.heatmap.card.threshold
    return meshed(Mask(inside & gland.inside_zyx if gland else inside, mapped.geometry.grid))
