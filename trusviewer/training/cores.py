"""Biopsy cores as bags of ROIs. Only the strip of each frame under its needle is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.plurals import count_of
from trusviewer.evaluation.cores.involvement import too_slight
from trusviewer.formats.reading import read
from trusviewer.formats.sources import Entry
from trusviewer.inference.bags import NO_ROIS, Bag, needle_bag
from trusviewer.inference.bmode_rois import roi_grid, roi_samples
from trusviewer.inference.card import SIGNAL_NAMES, Signal
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.signals import check_size, signal_of, spacing_of
from trusviewer.rf.rois import POSITION_TABLE, Positions, RoiGrid
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.dataset import NO_ROW, Example, digest_of
from trusviewer.training.job import Job

LAYOUT = "RF or B-mode frames in frames/CORE_ID.nrrd, with their grades in metadata.csv"
NEEDS_BOTH_CLASSES = "the training patients need cores both with and without significant cancer"


@dataclass(eq=False)
class GradedExample(Example):
    """A core's frame, whatever part of it a recipe keeps."""

    significant: bool | None
    """Whether it holds significant cancer. None if ungraded: such a core can only pre-train."""
    signal: Signal
    coarsest_mm: float
    """The longer side of the file's pixels."""

    @property
    def stratum(self) -> tuple[str, bool]:
        return self.entry.core.centre if self.entry.core else "", bool(self.significant)

    @property
    def involvement_percent(self) -> float | None:
        return self.entry.core.involvement_percent if self.entry.core else None


G = TypeVar("G", bound=GradedExample)


@dataclass(eq=False)
class CoreExample(GradedExample):
    bag: Bag
    """It is empty if the needle is too small. Such a core only counts in the test, as refused."""

    @property
    def strip(self) -> Bag:
        """The core's ROIs, placed on the strip of the frame that `pixels` holds."""
        rows, columns = self.pixels.shape
        positions = self.bag.positions
        return Bag(RoiGrid((rows, columns), self.bag.grid.spacing_mm), positions - positions.min(0))

    def rois(self, numbers: Positions | slice) -> NDArray[np.float32]:
        strip = self.strip
        return strip.grid.cut(self.pixels, strip.positions[numbers])


def graded_frame(entry: Entry, graded: bool) -> tuple[Frame, bool | None] | None:
    """An entry's frame, and whether its core holds significant cancer. `graded` requires that."""
    if entry.source is None:
        if not entry.cores:
            return None
        missing = ", ".join(core.core_id for core in entry.cores)
        raise TrusError(f"the table lists {missing}, with no frame of that name")
    frame = read(entry.source)
    if not isinstance(frame, Frame):
        return None
    significant = entry.core.grade.significant if entry.core and entry.core.grade else None
    if graded and significant is None:
        raise TrusError("it has no grade" if entry.core else NO_ROW)
    check_size(frame)
    return frame, significant


def load_core(entry: Entry, min_coverage: float, graded: bool, placed: bool) -> CoreExample | None:
    """`graded` requires a grade, and `placed` a needle within TRUSformer's table of positions."""
    if (found := graded_frame(entry, graded)) is None:
        return None
    frame, significant = found
    facts = significant, signal_of(frame), max(spacing_of(frame))
    try:
        bag = needle_bag(frame, min_coverage)
    except TrusError as error:
        if NO_ROIS not in str(error):
            raise
        nothing = Bag(roi_grid(frame), np.empty((0, 2), np.int64))
        blank = np.zeros((1, 1), np.float32)
        return CoreExample(entry, frame.simulated, fingerprint(frame), "", blank, *facts, nothing)
    if placed and (bag.table_positions >= POSITION_TABLE).any():
        raise TrusError("its needle lies beyond the 28 x 46 mm that TRUSformer's positions cover")
    first, last = (bag.grid.window(*at) for at in (bag.positions.min(0), bag.positions.max(0)))
    strip = roi_samples(frame)[first[0].start : last[0].stop, first[1].start : last[1].stop]
    if not np.isfinite(strip).all():
        raise TrusError("its needle region holds values that are not numbers")
    involvement = entry.core and entry.core.involvement_percent
    label = digest_of([bag.positions.tobytes(), repr((significant, involvement)).encode()])
    return CoreExample(entry, frame.simulated, fingerprint(frame), label, strip, *facts, bag)


def with_rois(cores: Sequence[CoreExample]) -> list[CoreExample]:
    return [core for core in cores if len(core.bag.positions)]


def of_one_signal(job: Job, examples: list[G]) -> list[G]:
    """One model reads one signal, so of a mixture of RF and B-mode the commoner is kept."""
    rf, bmode = ([core for core in examples if core.signal == each] for each in SIGNAL_NAMES)
    kept, others = (rf, bmode) if len(rf) >= len(bmode) else (bmode, rf)
    if others:
        name = SIGNAL_NAMES[others[0].signal]
        left_out = count_of(len(others), f"{name} frame")
        job.note(f"One model reads one signal, so it leaves out {left_out}.")
    return kept


def balanced(by_class: Sequence[Sequence[G]], draws: BatchRandom) -> list[G]:
    """Draw a batch of cores with replacement, so that the classes are equally likely."""
    picks = zip(draws.choice(by_class), draws.numbers(0, 1), strict=True)
    return [among[int(place * len(among))] for among, place in picks]


def papers_selection(
    cores: Sequence[G], min_involvement: float, balance: bool, seed: int
) -> list[G]:
    """Leave out cancers of `min_involvement` percent or less; then match the benign count.

    A cancer of unknown involvement stays.
    """
    cancers = [
        core
        for core in cores
        if core.significant and not too_slight(core.involvement_percent, min_involvement)
    ]
    benign = [core for core in cores if core.significant is False]
    if balance and cancers:
        picks = np.random.default_rng(seed).permutation(len(benign))[: len(cancers)]
        benign = [benign[pick] for pick in sorted(picks)]
    return benign + cancers


def position_map(examples: Sequence[CoreExample]) -> list[str]:
    """Which of the position table's entries these cores use, as a card records it."""
    marks = np.full(POSITION_TABLE, ".")
    for example in examples:
        marks[*example.bag.table_positions.T] = "#"
    return ["".join(row) for row in marks]
