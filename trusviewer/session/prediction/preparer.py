"""Outlines the open case and the next one unasked, and arranges their planes. GUI thread only."""

from functools import partial

from trusviewer.domain.progress import Progress
from trusviewer.domain.statements import Topic
from trusviewer.domain.volume import Review
from trusviewer.session.case import Case, Change
from trusviewer.session.editing import calibration
from trusviewer.session.prediction.models import outlining_of
from trusviewer.session.session import Session
from trusviewer.session.tasks import Task, WorkerQueue
from trusviewer.session.view import uncertainty
from trusviewer.session.view.display import Tool
from trusviewer.study import markup
from trusviewer.study.study import Study


class Preparer:
    """It runs one model at a time, and only while nothing else wants the model's thread."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._cases: list[Case] = []
        """The open case, then the next unreviewed one."""
        self._unsigned: dict[Case, bool] = {}
        """False also while the study is being asked."""
        self._run: tuple[Case, Task] | None = None
        self._updating = False
        for signal in (session.worklist.selected, session.worklist.listed):
            signal.connect(self._follow)
        for signal in (session.tasks.changed, session.settings_changed):
            signal.connect(self._update)

    def warm_up(self) -> None:
        """Have the model's process import torch while an image is being read."""
        if self._session.settings.outline_on_opening:
            self._session.models.child.start()

    def _follow(self) -> None:
        worklist = self._session.worklist
        current = worklist.current
        self._cases = [*filter(None, [current, current and worklist.next_unreviewed()])]
        for case in self._unsigned.keys() - {*self._cases}:
            del self._unsigned[case]
        self._update()

    def _update(self) -> None:
        if self._updating:  # Starting or cancelling a task calls this again.
            return
        self._updating = True
        try:
            cases = [*filter(self._may_prepare, self._cases)]
            self._outline(cases)
            for case in cases:
                if self._may_arrange(case) and self._is_unsigned(case):
                    calibration.arrange_as_found(self._session, case)
        finally:
            self._updating = False

    def _may_prepare(self, case: Case) -> bool:
        session = self._session
        return bool(
            session.settings.outline_on_opening
            and case.annotations
            and case.review is Review.UNREVIEWED
            and not (session.adjudicating or case.hidden or (case.biopsy and case.biopsy.signature))
        )

    def _outline(self, cases: list[Case]) -> None:
        session = self._session
        under_way, task = self._run if self._run and self._run[1].active else (None, None)
        wanted = next((case for case in cases if case is under_way or self._waits(case)), None)
        if any(each is not task for each in session.tasks.active(WorkerQueue.MODEL)):
            wanted = None
        if under_way and task and wanted is not under_way:
            task.cancel()
            under_way.results.outlining_tried = under_way.results.outline_so_far = None
            under_way.notify_changed(Change.RESULTS)
        if wanted and wanted is not under_way and self._is_unsigned(wanted):
            self._run = wanted, session.models.outline_unasked(wanted)
        if self._run and self._run[0] is session.current:
            self._run[1].label = f"Outlining {self._run[0].title}"

    def _waits(self, case: Case) -> bool:
        """Whether it lacks an outline, and the model has not been tried on it as it is now."""
        tried = case.results.outlining_tried == outlining_of(case, self._session.settings)
        return not tried and _lacks_outline(case)

    def _may_arrange(self, case: Case) -> bool:
        """Planes never turn under a drawing tool, nor against a header or a person's choice."""
        session, volume = self._session, case.volume
        return bool(
            (volume and case.loaded and case.loaded.chosen is None)
            and not (volume.orientation.planes_known or case.last_edit[0] or case.scan.readings)
            and uncertainty.offered_planes(case)
            and not (
                case is session.current
                and (session.editor.is_editing or session.display.tool is not Tool.VIEW)
            )
            # A mask that is being placed on the image would be dropped.
            and not any(task.label for task in session.tasks.active(WorkerQueue.LOAD))
        )

    def _is_unsigned(self, case: Case) -> bool:
        """Any reader's signature covers the gland's figures, and only the study knows of all."""
        if case not in self._unsigned and case.biopsy:
            self._unsigned[case] = False
            work = partial(_never_signed, self._session.study, case.biopsy.lead.key)
            done = partial(self._unsigned.__setitem__, case)
            self._session.tasks.start(WorkerQueue.SAVE, "", work, done, lambda _: None)
        return self._unsigned.get(case, False)


def _never_signed(study: Study, biopsy_key: str, _: Progress) -> bool:
    return not any(each.topic is Topic.SIGNED for each in study.whole_log(biopsy_key))


def _lacks_outline(case: Case) -> bool:
    """A core's frame and RF are opened for their needle, and an uncalibrated image is refused."""
    image, annotations = case.image, case.annotations
    if not (image and annotations and case.loaded and image.grid.spacing_mm):
        return False
    if case.frame and (case.frame.is_rf or case.frame.quantity or case.entry.core):
        return False
    drawn = any(
        annotations.fields.get(markup.key(markup.GLAND, time))
        for time in markup.annotated_times(annotations)
    )
    settled = case.field(markup.REJECTED) or case.field(markup.DIAMETERS)
    from_file = case.entry.outline or case.loaded.outline_source
    return not (drawn or settled or from_file or case.results.outline)
