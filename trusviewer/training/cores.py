"""Biopsy cores as bags of ROIs. Only the strip of each frame under its needle is kept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.evaluation.cores.involvement import too_slight
from trusviewer.formats.reading import read
from trusviewer.formats.sources import Entry
from trusviewer.inference.bags import Bag, needle_bag
from trusviewer.inference.patients import fingerprint
from trusviewer.nets.trusformer import POSITION_TABLE
from trusviewer.rf.rois import Positions, RoiGrid
from trusviewer.training.dataset import Example, digest_of

LAYOUT = "RF frames in frames/CORE_ID.nrrd, with their grades in metadata.csv"


@dataclass(eq=False)
class CoreExample(Example):
    bag: Bag
    significant: bool | None
    """Whether it holds significant cancer. None if ungraded: such a core can only pre-train."""

    @property
    def stratum(self) -> tuple[str, bool]:
        return self.entry.core.centre if self.entry.core else "", bool(self.significant)

    @property
    def involvement_percent(self) -> float | None:
        return self.entry.core.involvement_percent if self.entry.core else None

    @property
    def strip(self) -> Bag:
        """The core's ROIs, placed on the strip of the frame that `pixels` holds."""
        rows, columns = self.pixels.shape
        positions = self.bag.positions
        return Bag(RoiGrid((rows, columns), self.bag.grid.spacing_mm), positions - positions.min(0))

    def rois(self, numbers: Positions | slice) -> NDArray[np.float32]:
        strip = self.strip
        return strip.grid.cut(self.pixels, strip.positions[numbers])


def load_core(entry: Entry, min_coverage: float, graded: bool, placed: bool) -> CoreExample | None:
    """`graded` requires a grade, and `placed` a needle within TRUSformer's table of positions."""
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
        raise TrusError("it has no grade" if entry.core else "it has no row in metadata.csv")
    bag = needle_bag(frame, min_coverage)
    if placed and (bag.positions >= POSITION_TABLE).any():
        raise TrusError("its needle lies beyond the 28 x 46 mm that TRUSformer's positions cover")
    first, last = (bag.grid.window(*at) for at in (bag.positions.min(0), bag.positions.max(0)))
    strip = frame.pixels[0][first[0].start : last[0].stop, first[1].start : last[1].stop]
    if not np.isfinite(strip).all():
        raise TrusError("its needle region holds values that are not numbers")
    involvement = entry.core and entry.core.involvement_percent
    label = digest_of([bag.positions.tobytes(), repr((significant, involvement)).encode()])
    return CoreExample(entry, frame.simulated, fingerprint(frame), label, strip, bag, significant)


def papers_selection(
    cores: Sequence[CoreExample], min_involvement: float, balance: bool, seed: int
) -> list[CoreExample]:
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
        marks[*example.bag.positions.T] = "#"
    return ["".join(row) for row in marks]
