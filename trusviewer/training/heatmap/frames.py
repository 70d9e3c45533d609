"""Biopsy cores as whole frames, each with its needle region on the map's cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from trusviewer.domain.clinical import Covariate
from trusviewer.domain.errors import TrusError
from trusviewer.evaluation.cores.reading import read_gland
from trusviewer.formats.sources import Entry
from trusviewer.inference.frame_heatmap import MISSES_GLAND, cell_counts, sampled_region
from trusviewer.inference.frame_pictures import tissue_window
from trusviewer.inference.map_frame import clinical_inputs, prepare_frame
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.signals import signal_of, spacing_of
from trusviewer.nets.heatmap import PIXELS_A_CELL
from trusviewer.training.cores import GradedExample, graded_frame
from trusviewer.training.dataset import digest_of


@dataclass(eq=False)
class FrameExample(GradedExample):
    region: Tensor
    """For each cell of the map, how many of its pixels the needle sampled.

    It is all 0 if the needle missed the gland. Such a core only counts in the test, as refused.
    """
    clinical: Tensor

    @property
    def grey(self) -> Tensor:
        return torch.tensor(self.pixels)[None, None]


def load_frame(
    entry: Entry, pixel_mm: float, covariates: Sequence[Covariate]
) -> FrameExample | None:
    if (found := graded_frame(entry, graded=True)) is None:
        return None
    frame, significant = found
    clinical, spacing_mm = entry.clinical, spacing_of(frame)
    if lacking := clinical.lacking(covariates):
        why = entry.clinical_conflict and f" ({entry.clinical_conflict})"
        off = " and ".join(f"{name}=false" for name in covariates if clinical.lacking([name]))
        raise TrusError(
            f"the table does not give its patient's {lacking}{why}; give one number, leave the "
            f"patient out, or train with {off}"
        )
    grey, window = prepare_frame(frame, pixel_mm)[0, 0].numpy(), tissue_window(frame)
    gland = read_gland(entry, frame)
    try:
        inside = sampled_region(frame.needle_region, gland, frame.shape, spacing_mm, window)
    except TrusError as error:
        if str(error) != MISSES_GLAND:
            raise
        inside = np.zeros(frame.shape, bool)[window]
    region = cell_counts(inside, (grey.shape[0] // PIXELS_A_CELL, grey.shape[1] // PIXELS_A_CELL))
    facts = significant, entry.core and entry.core.involvement_percent, clinical.only(covariates)
    return FrameExample(
        entry,
        frame.simulated,
        fingerprint(frame),
        digest_of([region.tobytes(), repr(facts).encode()]),
        grey,
        significant,
        signal_of(frame),
        max(spacing_mm),
        torch.from_numpy(region),
        clinical_inputs(clinical, covariates),
    )
