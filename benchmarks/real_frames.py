"""The frame model on real frames: its Dice on prostates, and how often it outlines other organs.

python -m benchmarks.real_frames PROSTATE_FOLDER [OTHER_ORGAN_FOLDER] [--model NAME]
Each folder holds frames/, and the first also labels/.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trusviewer.domain.frame import Frame
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Source
from trusviewer.inference.coarse import CPU
from trusviewer.inference.frame_outline import outline_pictures
from trusviewer.inference.model import DEFAULT_FRAME_MODEL, Model
from trusviewer.metrics.agreement import dice

Picture = NDArray[Any]


def _coarser(values: Picture) -> Picture:
    return np.asarray(Image.fromarray(values).reduce(4))


VIEWS: dict[str, tuple[Callable[[Picture, float], Picture], int]] = {
    "As they are": (lambda values, _: values, 1),
    "Mirrored": (lambda values, _: values[:, ::-1], 1),
    "Probe on the other edge": (lambda values, _: values[::-1], 1),
    "Padded by 4 mm": (lambda values, mm: np.pad(values, round(4 / mm)), 1),
    "Cut to 22 mm deep": (lambda values, mm: values[-round(22 / mm) :], 1),
    "Pixels four times as large": (lambda values, _: _coarser(values), 4),
}
"""How each view changes a picture or a mask, given the pixel's size, and how that size changes."""


def _frames(folder: Path) -> Iterator[tuple[str, Frame, tuple[float, float]]]:
    for path in sorted((folder / "frames").iterdir()):
        frame = read(path)
        assert isinstance(frame, Frame)
        assert frame.spacing_mm
        yield path.name, frame, frame.spacing_mm


def _outline(picture: Picture, spacing_mm: tuple[float, float], model: Model) -> Picture:
    return next(outline_pictures([picture], spacing_mm, model, CPU))


def dice_table(folder: Path, model: Model) -> None:
    print("| Frames | Mean Dice | Each |\n|---|---|---|")
    for view, (change, factor) in VIEWS.items():
        scores = []
        for name, frame, (width_mm, height_mm) in _frames(folder):
            truth = read_outline(Source(folder / "labels" / name), frame).inside_zyx[0]
            picture = change(frame.pixels[0], height_mm)
            found = _outline(picture, (width_mm * factor, height_mm * factor), model)
            scores.append(dice(found, change(truth.astype(np.uint8) * 255, height_mm) > 127) or 0)
        print(f"| {view} | {np.mean(scores):.3f} | {', '.join(f'{s:.3f}' for s in scores)} |")


def false_outlines(folder: Path, model: Model) -> None:
    found = [_outline(frame.pixels[0], mm, model).any() for _, frame, mm in _frames(folder)]
    print(f"Outlined {np.count_nonzero(found)} of {len(found)} frames of another organ.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prostate", type=Path)
    parser.add_argument("other", type=Path, nargs="?")
    parser.add_argument("--model", default=DEFAULT_FRAME_MODEL)
    given = parser.parse_args()
    dice_table(given.prostate, Model.find(given.model))
    if given.other:
        false_outlines(given.other, Model.find(given.model))
