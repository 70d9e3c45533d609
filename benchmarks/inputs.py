"""Simulated worklists. Each is written once into the scratch folder."""

from pathlib import Path

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.writing import write
from trusviewer.simulate.folders import write_core_folder

FRAMES = 12


def rf_frames(scratch: Path) -> Path:
    """A few biopsies' cores, with their table."""
    if not (folder := scratch / "biopsy").exists():
        write_core_folder(folder, FRAMES, seed=3)
        for label in (folder / "labels").iterdir():
            label.unlink()
    return folder


def pictures(scratch: Path) -> Path:
    if not (folder := scratch / "pictures").exists():
        for number in range(FRAMES):
            pixels = np.random.default_rng(number).integers(0, 256, (1, 480, 640), np.uint8)
            write(folder / f"{number:02}.png", Frame(pixels, (0.1, 0.1), SpacingSource.HEADER))
    return folder
