"""Biopsy cores as bags of ROIs. Frames stay on disk and are read as they are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from scipy import signal
from torch import Tensor

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.formats.reading import read
from trusviewer.formats.sources import Entry, Source
from trusviewer.inference.bags import Bag, needle_bag
from trusviewer.inference.classify import prepare_rois
from trusviewer.nets.trusformer import POSITION_TABLE
from trusviewer.rf.rois import Positions
from trusviewer.training.dataset import Example, digest_of

LAYOUT = "RF frames in frames/CORE_ID.nrrd, with their grades in metadata.csv"
_ENVELOPE_FILTER = signal.butter(3, 0.1)


@dataclass(frozen=True, eq=False)
class CoreExample(Example):
    source: Source
    bag: Bag
    significant: bool

    def rois(self, positions: Positions) -> Tensor:
        frame = cast(Frame, read(self.source))
        return torch.from_numpy(self.bag.grid.cut(frame.pixels[0], positions))


def load_core(entry: Entry, min_coverage: float) -> CoreExample | None:
    if entry.source is None:
        if not entry.cores:
            return None
        missing = ", ".join(core.core_id for core in entry.cores)
        raise TrusError(f"the table lists {missing}, with no frame of that name")
    frame = read(entry.source)
    if not isinstance(frame, Frame):
        return None
    if entry.core is None:
        raise TrusError("it has no row in metadata.csv")
    significant = entry.core.grade.significant if entry.core.grade else None
    if significant is None:
        raise TrusError("it has no grade")
    bag = needle_bag(frame, min_coverage)
    if (bag.positions >= POSITION_TABLE).any():
        raise TrusError("its needle lies beyond the 28 x 46 mm that TRUSformer's positions cover")
    sample = np.ascontiguousarray(frame.pixels[0][::16]).tobytes()
    digest = digest_of([sample, bag.positions.tobytes(), bytes([significant])])
    return CoreExample(entry.patient, frame.simulated, digest, entry.source, bag, significant)


def position_map(examples: Sequence[CoreExample]) -> list[str]:
    """Which of the position table's entries these cores use, as a card records it."""
    marks = np.full(POSITION_TABLE, ".")
    for example in examples:
        marks[*example.bag.positions.T] = "#"
    return ["".join(row) for row in marks]


def augmented_rois(rois: Tensor, shape: tuple[int, int], rng: np.random.Generator) -> Tensor:
    """The authors' stage-2 augmentations round `prepare_rois`, drawn afresh for each ROI.

    Their random crop is left out. The resized carrier lies near the sampling limit, so a second
    resampling changes it, and a small network trained on crops fails on whole ROIs.
    """
    count, rows, _ = rois.shape
    turn = torch.polar(torch.ones(count, 1, 1), 2 * torch.pi * torch.rand(count, 1, 1))
    length = 2 ** (rows - 1).bit_length()
    shifted = torch.fft.irfft(torch.fft.rfft(rois.mT, length) * turn)[..., :rows].mT
    ripple = signal.lfilter(*_ENVELOPE_FILTER, rng.standard_normal((count, rows)))
    views = prepare_rois(shifted * torch.from_numpy(1 + 0.2 * ripple).float()[..., None], shape)
    invert, flip_rows, flip_columns = torch.rand(3, count, 1, 1, 1) < 0.5
    views = torch.where(invert, 1 - views, views)
    views = torch.where(flip_rows, views.flip(2), views)
    return torch.where(flip_columns, views.flip(3), views)
