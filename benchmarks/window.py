"""What a reader does in the window, beside napari doing the same. The two take turns."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import cast

import numpy as np
from pydicom import dcmread

from benchmarks import inputs
from benchmarks.features import inputs as features
from benchmarks.measure import LARGE, SMALL, command, heading, row, volume_files
from benchmarks.memory import gigabytes
from benchmarks.screen import SHOWN, Seconds
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.session.loading.images import picture_of

_PLANES = ("axial", "sagittal", "coronal")
_ROWS = {
    "launch": "Launch to first slice, with its mask",
    "frame": "Next frame of the sweep, all panes",
    **{plane: f"Step a slice, {plane}, all panes" for plane in _PLANES},
    **{f"{plane} alone": f"Step a slice, {plane}, maximised" for plane in _PLANES},
    "level": "Window and level, all panes",
    "first dab": "Brush: first touch of an outline",
    "brush": "Brush: a move",
    "release": "Brush: release, which saves",
    "border click": "Border: a click, until the planes have followed",
    "border drag": "Border: a move of a drag",
}
_ROUNDS = 3


class Viewer:
    def __init__(self, python: Path | str, module: str) -> None:
        self._words = [str(python), "-m", module]
        self.seconds: Seconds = defaultdict(list)
        self.peak_gb = 0.0

    def run(self, work: str, *paths: Path) -> None:
        """With a new study each time, so that nothing is known of the files."""
        with tempfile.TemporaryDirectory() as data:
            start, words = time.perf_counter(), [*self._words, work, *map(str, paths)]
            with subprocess.Popen(
                words, stdout=subprocess.PIPE, text=True, env=os.environ | {"XDG_DATA_HOME": data}
            ) as process:
                assert process.stdout is not None
                if not (line := process.stdout.readline().strip()):
                    raise RuntimeError(f"{' '.join(words)} failed")
                took = time.perf_counter() - start
                if line == SHOWN:
                    self.peak_gb = gigabytes(process.pid, "VmHWM")
                process.kill()
        for name, seconds in ({work: [took]} if line == SHOWN else json.loads(line)).items():
            self.seconds[name] += seconds


def _compare(
    napari: Path | None, work: Callable[[Viewer, bool], None], rounds: int
) -> list[Viewer]:
    ours, theirs = Viewer(sys.executable, "benchmarks.own"), Viewer(napari or "", "benchmarks.peer")
    for _ in range(rounds):
        work(ours, True)
        if napari:
            work(theirs, False)
    return [ours, theirs]


def _volume(napari: Path | None, paths: tuple[Path, Path]) -> None:
    ours, theirs = _compare(napari, lambda viewer, _: viewer.run("launch", *paths), _ROUNDS)
    peaks = f"peak {ours.peak_gb:.2f} GB" + f"; napari {theirs.peak_gb:.2f} GB" * bool(napari)
    row(_ROWS["launch"], ours.seconds["launch"], theirs.seconds["launch"], peaks)
    _actions(napari, lambda viewer, _: viewer.run("volume", *paths))


def _actions(napari: Path | None, work: Callable[[Viewer, bool], None]) -> None:
    ours, theirs = _compare(napari, work, _ROUNDS)
    for name in filter(ours.seconds.__contains__, _ROWS):
        row(_ROWS[name], ours.seconds[name], theirs.seconds[name])


def _with_lesions(napari: Path | None, scratch: Path) -> None:
    """napari has them all in a second layer of labels."""
    paths = features.volume_and_mask(scratch, 1)
    lesions = features.lesions(scratch, 1) / "lesions.seg.nrrd"
    mask = cast(Mask, read(lesions))
    assert mask.labels is not None
    write(plain := scratch / "lesions.nii", Volume(mask.labels[0], mask.grid))
    _actions(napari, lambda viewer, own: viewer.run("volume", *paths, lesions if own else plain))


def _sweep(napari: Path | None, scratch: Path) -> None:
    """napari cannot rebuild a sweep, so it is given the rebuilt volume and the frames apart."""
    folder = features.sweep(scratch, 1)
    rebuilt, mask, frames = (scratch / f"sweep-{end}" for end in ("3d.nii", "mask.nii", "2d.npy"))
    if not frames.exists():
        command("reconstruct", folder, "-o", rebuilt)
        command("segment", folder, "-o", mask)
        np.save(frames, [dcmread(path).pixel_array for path in sorted(folder.iterdir())])

    def work(viewer: Viewer, own: bool) -> None:
        viewer.run("volume", *([folder] if own else [rebuilt, mask]))
        if not own:
            viewer.run("stack", frames)

    _actions(napari, work)


def _frames(napari: Path | None, name: str, folder: Path, files: str) -> None:
    stack = folder.with_suffix(".npy")
    np.save(stack, [picture_of(cast(Frame, read(path)), 0) for path in sorted(folder.glob(files))])
    ours, theirs = _compare(
        napari, lambda viewer, own: viewer.run("frames", folder if own else stack), _ROUNDS
    )
    row(name, ours.seconds["next"], theirs.seconds["next"])


def run(scratch: Path, napari: Path | None) -> None:
    peer = "napari" if napari else "napari (not measured)"
    small = volume_files(scratch, SMALL)
    _compare(napari, lambda viewer, _: viewer.run("launch", *small), 1)  # Each fills its caches.
    for size in (SMALL, LARGE):
        heading(" x ".join(map(str, size)), peer)
        _volume(napari, volume_files(scratch, size))
    heading("208 x 208 x 135, with three lesions", peer)
    _with_lesions(napari, scratch)
    heading("A sweep of 160 frames, with the model's outline", peer)
    _sweep(napari, scratch)
    heading("Next frame of a worklist", peer)
    _frames(napari, "640 x 480 picture", inputs.pictures(scratch), "*.png")
    _frames(napari, "2504 x 512 RF, with its core", inputs.rf_frames(scratch), "frames/*")
