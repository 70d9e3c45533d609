"""Measures the bundled models: python benchmarks/accuracy.py [FOLDER_OF_REAL_VOLUMES]

The simulated patients come from seed 2, with scanners of their own. Training used seed 1.
"""

import sys
import tempfile
from pathlib import Path
from typing import cast

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.evaluation.accuracy import core_accuracy, gland_accuracy
from trusviewer.evaluation.metrics import auroc
from trusviewer.formats.discovery import discover
from trusviewer.formats.reading import read
from trusviewer.inference.card import DEFAULT_CORE_MODEL, DEFAULT_GLAND_MODEL, Model
from trusviewer.inference.device import choose_device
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


def main() -> None:
    device, glands = choose_device(), Model.find(DEFAULT_GLAND_MODEL)
    for folder in sys.argv[1:]:
        rows = gland_accuracy(Path(folder), glands, device)
        print(*rows, f"real volumes: mean Dice {np.mean([r['dice'] for r in rows]):.3f}", sep="\n")
    with tempfile.TemporaryDirectory() as scratch:
        write_volume_folder(volumes := Path(scratch, "volumes"), VOLUMES, SEED)
        scores = [row["dice"] for row in gland_accuracy(volumes, glands, device)]
        print(
            f"{VOLUMES} simulated volumes: mean Dice {np.mean(scores):.3f}, least {min(scores):.3f}"
        )
        write_core_folder(cores := Path(scratch, "cores"), CORES, SEED)
        print("simulated cores:", core_accuracy(cores, Model.find(DEFAULT_CORE_MODEL), device))
        print("AUROC of mean brightness:", brightness_auroc(cores))


if __name__ == "__main__":
    main()
