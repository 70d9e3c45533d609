"""Scores a core by a linear discriminant on its ROIs' quantitative ultrasound features."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from trusviewer.domain.errors import TrusError
from trusviewer.inference.bags import Bag
from trusviewer.inference.card import CoreCard, DiscriminantSizes
from trusviewer.inference.score import CoreScore
from trusviewer.nets.discriminant import QusDiscriminant
from trusviewer.rf.qus.spectra import decibels, line_through
from trusviewer.rf.qus.windows import Values, Windows, by_line


class RoiEchoes(NamedTuple):
    power: Values
    """[ROI, frequency]: each ROI's power spectrum."""
    nakagami_m: Values
    rows: NDArray[np.int64]
    """Each ROI's row in the grid, which is its depth."""


def roi_echoes(rois: NDArray[np.float32], bag: Bag, window_samples: int) -> RoiEchoes:
    """Measure ROIs [ROI, sample, line] in half-overlapping windows that are as wide as they are."""
    count, samples, lines = rois.shape
    if samples < window_samples:
        raise TrusError(
            f"an ROI has {samples} samples a line, and a spectrum needs {window_samples}"
        )
    side_by_side = by_line(rois.swapaxes(0, 1).reshape(samples, count * lines))
    windows = Windows((window_samples // 2, lines), (2, 1))
    power = windows.spectra(side_by_side).mean(axis=0)
    m = windows.nakagami_m(side_by_side).mean(axis=0)
    if not (np.isfinite(power).all() and np.isfinite(m).all()):
        raise TrusError("not scored: part of the needle holds no signal")
    return RoiEchoes(power, m, bag.positions[:, 0])


def roi_features(echoes: RoiEchoes, sizes: DiscriminantSizes, reference_db: Values) -> Values:
    """[ROI, feature]: the Gaussian scatterer model's slope and level, and the logarithm of m.

    The slope falls as the diameter squared, and the level is that of diameter⁶ x concentration.
    Both are relative to the reference, and exist even where the diameter itself has no solution.
    """
    depth = echoes.rows.clip(max=sizes.depths - 1)
    ratio_db = decibels(echoes.power[:, sizes.band]) - reference_db[depth]
    frequencies = np.fft.rfftfreq(sizes.window_samples)[sizes.band]
    return np.c_[*line_through(frequencies**2, ratio_db), np.log(echoes.nakagami_m)]


def score_echoes(
    echoes: RoiEchoes, bag: Bag, card: CoreCard, network: QusDiscriminant, time_index: int = 0
) -> CoreScore:
    """The core is judged by its ROIs' mean features, and each ROI by its own."""
    assert isinstance(card.sizes, DiscriminantSizes)
    reference_db, centre, scale, weights = (
        each.cpu().numpy().astype(float)
        for each in (network.reference_db, network.centre, network.scale, network.weights)
    )
    features = (roi_features(echoes, card.sizes, reference_db) - centre) / scale
    log_odds = features @ weights
    if not np.isfinite(log_odds).all():
        raise TrusError(f"not scored: {card.name} gave a result that is not a number")
    cancer, pooled = expit(log_odds).astype(np.float32), features.mean(axis=0).astype(np.float32)
    return CoreScore(
        float(expit(log_odds.mean())), bag, 1 - cancer, cancer, card, time_index, pooled
    )
