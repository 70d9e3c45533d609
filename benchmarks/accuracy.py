"""Measures the bundled models.

    python -m benchmarks.accuracy                      on simulated data
    python -m benchmarks.accuracy FOLDER [A,B ...]     on real volumes; A and B are one patient

The simulated patients come from seed 2, with scanners of their own. Training used other seeds.
"""

import sys
import tempfile
from pathlib import Path
from typing import cast

import numpy as np
from scipy import stats

from benchmarks.real_volumes import measure_real
from trusviewer.domain.frame import Frame
from trusviewer.evaluation.accuracy import core_accuracy, gland_accuracy
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read
from trusviewer.inference.device import choose_device
from trusviewer.inference.model import (
    DEFAULT_CORE_MODEL,
    DEFAULT_GLAND_MODEL,
    REFINING_GLAND_MODEL,
    Model,
)
from trusviewer.metrics.agreement import auroc
from trusviewer.rf.bmode import envelope
from trusviewer.simulate.folders import write_core_folder, write_volume_folder

SEED, VOLUMES, CORES = 2, 60, 300


def brightness_auroc(folder: Path) -> dict[str, float | None]:
    """How far the needle's mean brightness alone tells the classes apart, in either direction."""
    labels, means = [], []
    for entry in discover([folder]).entries:
        if entry.source and entry.core and entry.core.grade:
            frame = cast(Frame, read(entry.source))
            assert frame.needle is not None
            inside = envelope(frame.pixels[0])[frame.needle.mask(frame.shape, frame.step)]
            labels.append(entry.core.grade.significant)
            means.append((inside.mean(), np.log1p(inside).mean()))
    values = (auroc(np.array(labels), column) for column in np.transpose(means))
    return {k: v and max(v, 1 - v) for k, v in zip(("envelope", "log"), values, strict=True)}


def measure_simulated(scratch: Path) -> None:
    write_volume_folder(volumes := scratch / "volumes", VOLUMES, SEED)
    for name in (DEFAULT_GLAND_MODEL, REFINING_GLAND_MODEL):
        rows = gland_accuracy(volumes, Model.find(name), choose_device())
        scores = np.array([row["dice"] for row in rows])
        sureness = np.array([row["confidence"] or 0 for row in rows])
        quarters = [part.mean() for part in np.array_split(scores[sureness.argsort()], 4)]
        print(f"{name}, {VOLUMES} volumes: mean Dice {scores.mean():.3f}, least {scores.min():.3f}")
        print(
            f"  rank correlation of confidence and Dice {stats.spearmanr(sureness, scores)[0]:.2f}"
        )
        print("  mean Dice by quarter of confidence", np.round(quarters, 3))
        print("  quartiles of confidence", np.percentile(sureness, [25, 50, 75]).round(3))
    write_core_folder(cores := scratch / "cores", CORES, SEED)
    for name in (DEFAULT_CORE_MODEL, "roi-compact"):
        print(name, core_accuracy(cores, Model.find(name), choose_device()))
    print("AUROC of mean brightness:", brightness_auroc(cores))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1:]:
            measure_real(
                Path(sys.argv[1]), [each.split(",") for each in sys.argv[2:]], Path(folder)
            )
        else:
            measure_simulated(Path(folder))
