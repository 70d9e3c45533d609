"""TRUSformer's comparator: a linear discriminant on quantitative ultrasound (Rohrbach 2018).

Training folders hold no phantom, so the training cores' mean spectrum at each depth stands in.
"""

import numpy as np
import torch

from trusviewer.domain.errors import TrusError
from trusviewer.inference.card import DiscriminantSizes
from trusviewer.inference.qus_lda import RoiEchoes, roi_echoes, roi_features, score_echoes
from trusviewer.jobs.comparison import NEEDS_RF
from trusviewer.metrics.agreement import auroc
from trusviewer.nets.discriminant import FEATURES, QusDiscriminant
from trusviewer.rf.bmode import envelope
from trusviewer.rf.qus import spectra
from trusviewer.rf.qus.maps import WINDOW_MM
from trusviewer.rf.qus.windows import Values
from trusviewer.training import samples
from trusviewer.training.core_training import CoreTraining, load_cores
from trusviewer.training.cores import CoreExample
from trusviewer.training.job import Job

RIDGE = 0.01
"""Added to the features' variances, which are about 1, so that a few cores still give a fit."""


def train(job: Job) -> None:
    cores = load_cores(job)
    if cores[0].signal != "rf":
        raise TrusError(NEEDS_RF)
    task = CoreTraining(job, cores, None)
    window = 2 * max(round(WINDOW_MM[0] / task.card.spacing_mm[1] / 2), 16)
    echoes = measured(job, task.training + task.validation, window)
    training = [echoes[core] for core in task.training]
    sizes, reference_db = reference_of(training, window)
    features = np.array([roi_features(each, sizes, reference_db).mean(axis=0) for each in training])
    cancer = np.array([core.significant for core in task.training], bool)
    network = QusDiscriminant(**sizes.model_dump())
    names, values = ("centre", "scale", "weights"), discriminant(features, cancer)
    fitted = {"reference_db": reference_db, **dict(zip(names, values, strict=True))}
    network.load_state_dict({name: torch.tensor(value) for name, value in fitted.items()})
    task.card = card = task.card.model_copy(update={"sizes": sizes})

    last = (task.validation or task.training)[-1]
    shown, strip = score_echoes(echoes[last], last.bag, card, network), last.strip
    truth = "cancer" if last.significant else "benign"
    caption = f"Truth {truth}; predicted {shown.cancer_probability:.2f}. Orange: {card.map_name}"
    cells = strip.grid.cell_means(strip.positions, shown.cancer)
    if job.fabric.is_global_zero:
        samples.show_core(job, np.log1p(envelope(last.pixels)), cells, caption)
    scores = [score_echoes(echoes[core], core.bag, card, network) for core in task.validation]
    labels = [bool(core.significant) for core in task.validation]
    area = auroc(labels, [score.cancer_probability for score in scores])
    task.finish(network, {"auroc": area} if scores else {})


def measured(job: Job, cores: list[CoreExample], window: int) -> dict[CoreExample, RoiEchoes]:
    """Each core's echoes. They are kept for the run's other seeds and folds."""
    echoes: dict[CoreExample, RoiEchoes] = job.loaded.setdefault("echoes", {})
    progress = job.progress("Measuring the cores")
    for number, core in enumerate(cores):
        progress(number / len(cores))
        if core not in echoes:
            try:
                echoes[core] = roi_echoes(core.rois(slice(None)), core.bag, window)
            except TrusError as error:
                why = str(error).removeprefix("not scored: ")
                raise TrusError(f"{core.entry.name}: {why}") from error
    return echoes


def reference_of(cores: list[RoiEchoes], window: int) -> tuple[DiscriminantSizes, Values]:
    """The usable band, and the mean spectrum in dB at each depth.

    The mean is a smooth curve through depth, since only a few needles reach some depths.
    """
    power, rows = (
        np.concatenate(each) for each in zip(*[(c.power, c.rows) for c in cores], strict=True)
    )
    band = spectra.band_of(spectra.pulse_of(power, np.fft.rfftfreq(window)))
    if band.stop - band.start < spectra.LEAST_BINS:
        raise TrusError("the frames' echoes have too narrow a band to fit a line to")
    sizes = DiscriminantSizes(
        window_samples=window,
        first_frequency=band.start,
        frequencies=band.stop - band.start,
        depths=int(rows.max()) + 1,
    )
    degree = min(len(np.unique(rows)) - 1, 2)
    curves = np.polynomial.polynomial.polyfit(rows, spectra.decibels(power[:, band]), degree)
    depths = np.arange(sizes.depths).clip(rows.min())
    return sizes, np.polynomial.polynomial.polyval(depths, curves).T


def discriminant(features: Values, cancer: np.ndarray) -> tuple[Values, Values, Values]:
    """Fisher's discriminant with equal priors: the classes' midpoint, a scale, and the weights."""
    means = np.array([features[~cancer].mean(axis=0), features[cancer].mean(axis=0)])
    scale = np.maximum(features.std(axis=0), 1e-9)
    within = (features - means[cancer.astype(int)]) / scale
    covariance = within.T @ within / max(len(features) - 2, 1) + RIDGE * np.eye(FEATURES)
    return means.mean(axis=0), scale, np.linalg.solve(covariance, (means[1] - means[0]) / scale)
