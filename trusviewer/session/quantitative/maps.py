"""Keeps the chosen quantitative map of the frame on show up to date. Call from the GUI thread."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain import shapes
from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import PaintedNeedle
from trusviewer.domain.progress import Progress
from trusviewer.formats.reading import read
from trusviewer.formats.tables.backscatter_table import read_backscatter
from trusviewer.rf.qus.maps import QusAnalysis
from trusviewer.rf.qus.parameters import Parameter, QusOptions
from trusviewer.rf.qus.phantom import PHANTOM_NOT_RF
from trusviewer.session.case import Case, Change
from trusviewer.session.loading.inputs import one_source
from trusviewer.session.quantitative.layers import palette
from trusviewer.session.quantitative.measuring import as_frame, mean_words, picture_mask
from trusviewer.session.quantitative.shown_map import Region, ShownMap
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.session.view.display import Display
from trusviewer.session.wording import sentence
from trusviewer.session.worklist import Worklist

_OPTION_NAMES = re.compile(r" \(--[^)]*\)")


def without_option_names(refusal: str) -> str:
    """A refusal as a sentence, less the command line's options that it gives in brackets."""
    return f"{sentence(_OPTION_NAMES.sub('', refusal))}."


@dataclass(frozen=True, eq=False)
class Setup:
    """The phantom and the options in use. They last until the window is closed."""

    options: QusOptions
    phantom_path: Path | None = None
    phantom: Frame | None = None
    table_path: Path | None = None

    @classmethod
    def read(cls, options: QusOptions, phantom_path: Path | None, table: Path | None) -> "Setup":
        """It reads the files, so call it on a worker thread."""
        phantom = None
        if phantom_path:
            with about(phantom_path):
                phantom = as_frame(read(one_source(phantom_path, None)), "phantom")
                if not phantom.is_rf:
                    raise TrusError(PHANTOM_NOT_RF)
        if table:
            options = replace(options, phantom_backscatter=read_backscatter(table))
        return cls(options, phantom_path, phantom, table)


class QuantitativeMaps:
    def __init__(self, worklist: Worklist, tasks: Tasks, display: Display) -> None:
        self._worklist, self._tasks, self._display = worklist, tasks, display
        self.setup = Setup(QusOptions())
        self.refusal = ""
        """Why the chosen map is not on show."""
        self._case: Case | None = None
        self._task: Task | None = None
        self._mapped: object = None
        self._measured: object = None
        for signal in (worklist.selected, worklist.case_changed, display.events.parameter):
            signal.connect(self._follow, max_args=0)

    def use(self, setup: Setup) -> None:
        self.setup = setup
        if case := self._worklist.current:
            case.notify_changed(Change.VIEW)

    def _follow(self) -> None:
        case, parameter = self._worklist.current, self._display.parameter
        frame = case.frame if case and case.frame and case.frame.is_rf else None
        wanted = case and frame and parameter
        mapped = wanted and case and (case, frame, case.view.time_index, parameter, self.setup)
        measured = wanted and case and (case.state, case.view.region)
        if (mapped, measured) == (self._mapped, self._measured):
            return
        if self._task:
            self._task.cancel()
        if mapped != self._mapped:  # No map may outlast the picture that it is of.
            if self._case:
                self._case.view.quantitative = None
            self.refusal = ""
        self._case, self._mapped, self._measured = case, mapped, measured
        if case and frame and parameter and not self.refusal:
            self._start(case, frame, parameter)

    def _start(self, case: Case, frame: Frame, parameter: Parameter) -> None:
        setup, time, shown = self.setup, case.view.time_index, case.view.quantitative
        regions = _regions(case, frame)

        def work(progress: Progress) -> ShownMap:
            if shown:
                found = shown.map
            else:
                analysis = QusAnalysis(frame, setup.phantom, setup.options, time, progress)
                found = analysis.map(parameter)
            palette()  # So that the window never waits for Matplotlib.
            means = (mean_words(found, name, mask()) for name, mask in regions.items())
            return ShownMap(found, tuple(means))

        def done(found: ShownMap) -> None:
            case.view.quantitative = found
            case.notify_changed(Change.VIEW)

        def failed(why: str) -> None:
            if parameter.needs_phantom and setup.phantom is None:
                why += "; choose one in Image > Quantitative map > Reference phantom"
            self.refusal = without_option_names(why)
            case.notify_changed(Change.VIEW)

        label = "" if shown else f"Mapping {parameter.full_name}"
        self._task = self._tasks.start(WorkerQueue.QUANTITATIVE, label, work, done, failed)


def _regions(case: Case, frame: Frame) -> dict[str, Callable[[], NDArray[np.bool_]]]:
    """For each region, a function that makes its mask from copies, and so on any thread."""
    regions: dict[str, Callable[[], NDArray[np.bool_]]] = {}
    if live := case.needle:
        needle = PaintedNeedle(live.inside.copy()) if isinstance(live, PaintedNeedle) else live
        regions["needle"] = lambda: needle.mask(frame.shape, frame.step)
    if outline := case.outline:
        gland = picture_mask(outline.mask, frame, case.view.time_index).copy()
        if gland.any():
            regions["gland"] = lambda: gland
    if region := case.view.region:
        regions["region"] = lambda: _mask_of(region, frame.shape)
    return regions


def _mask_of(region: Region, shape: tuple[int, int]) -> NDArray[np.bool_]:
    inside, (window, chosen) = np.zeros(shape, bool), shapes.polygon(region.corners, shape, (1, 1))
    inside[window] = chosen
    return inside
