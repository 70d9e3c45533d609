"""Compares the ways to outline a sweep: the volume model, frame by frame, and both.

    python -m benchmarks.sweep_routes [FOLDER]

FOLDER holds sweeps with their labels. Without it, twelve are simulated. A sweep that is longer
than the ExactVu's frames is also scored cut to 46 mm by 40 mm, round its gland.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import torch
from scipy import ndimage

from benchmarks.measure import command
from trusviewer import api
from trusviewer.domain.frame import LazyPictures
from trusviewer.domain.sweep import Sweep
from trusviewer.domain.volume import Volume, bounding_box
from trusviewer.export.blanking import window
from trusviewer.formats import choices
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sweeps.rebuild import rebuild_labels
from trusviewer.inference.cleaning import largest_part
from trusviewer.inference.frame_outline import outline_pictures
from trusviewer.inference.model import DEFAULT_FRAME_MODEL, Model

LENGTH_MM, DEPTH_MM = 46, 40
_STRIDE = (slice(None, None, 2),) * 3
"""Outlines are compared on every second voxel."""


def by_frames(sweep: Sweep) -> np.ndarray:
    geometry, model = sweep.geometry, Model.bundled(DEFAULT_FRAME_MODEL)
    pictures = LazyPictures(len(sweep), lambda frame: sweep.picture(frame)[window(geometry.box)])
    outlines = list(outline_pictures(pictures, geometry.spacing_mm, model, torch.device("cpu")))
    margins = (geometry.box[1], 0), (geometry.box[0], 0)
    return rebuild_labels(geometry, lambda frame: np.pad(outlines[frame], margins))


def depth_inside(inside: np.ndarray) -> np.ndarray:
    return np.asarray(
        ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)
    )


def routes(volume: Volume) -> dict[str, np.ndarray]:
    frames = largest_part(by_frames(cast(Sweep, volume.sweep))[_STRIDE])
    try:
        whole = api.segment(volume).inside_zyx[_STRIDE]
    except api.NoGlandError:
        whole = np.zeros_like(frames)
    both = depth_inside(whole) + depth_inside(frames) > 0
    return {"Volume model": whole, "Frame by frame": frames, "Halfway between them": both}


def cases(folder: Path) -> Iterator[tuple[str, Volume, np.ndarray]]:
    for entry in discover([folder]).entries:
        if not (entry.source and entry.outline):
            continue
        volume = cast(Volume, read(entry.source))
        truth, sweep = read_outline(entry.outline, volume).inside_zyx, cast(Sweep, volume.sweep)
        yield "whole", volume, truth
        (across_mm, down_mm), (_, top, right, bottom) = (
            sweep.geometry.spacing_mm,
            sweep.geometry.box,
        )
        if sweep.geometry.extent_mm[0] > LENGTH_MM + 1 and (box := bounding_box(truth)):
            middle = (box[2].start + box[2].stop) / 2 * sweep.geometry.voxel_mm / across_mm
            columns = round(LENGTH_MM / across_mm)
            left = int(np.clip(middle - columns / 2, 0, right + 1 - columns))
            cut = left, max(top, bottom + 1 - round(DEPTH_MM / down_mm)), left + columns - 1, bottom
            volume = choices.rebuilt(
                sweep.cine, Sweep(sweep.cine, replace(sweep.geometry, box=cut))
            )
            yield "cut", volume, read_outline(entry.outline, volume).inside_zyx


def measure(folder: Path) -> None:
    scores: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for kind, volume, truth in cases(folder):
        truth = truth[_STRIDE]
        for route, found in routes(volume).items():
            dice = 2 * (found & truth).sum() / (found.sum() + truth.sum())
            scores.setdefault((kind, route), []).append((dice, found.sum() / truth.sum() - 1))
    print("| Sweeps | Route | Mean Dice | Mean volume error | Each |\n|---|---|---|---|---|")
    for (kind, route), pairs in scores.items():
        dice, errors = np.transpose(pairs)
        each = ", ".join(f"{error:+.0%}" for error in errors)
        cells = (
            f"{len(pairs)} {kind}",
            route,
            f"{dice.mean():.2f}",
            f"{abs(errors).mean():.0%}",
            each,
        )
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not sys.argv[1:]:
            command("simulate", "sweeps", Path(scratch, "sweeps"), "--count", 12, "--seed", 5)
        measure(Path(sys.argv[1]) if sys.argv[1:] else Path(scratch, "sweeps"))


if __name__ == "__main__":
    main()
