"""How soon an outline is on the screen: from the launch, and for a worklist's next volume."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from benchmarks.driver import Driver
from benchmarks.features.stopwatch import Lap, lap
from benchmarks.measure import LARGE, heading, row, timed, volume_files
from trusviewer.bundled import own_command
from trusviewer.domain.volume import Volume
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write

_ROUNDS, _VOLUMES = 5, 7


def _seconds(*words: object) -> list[float]:
    """With a new user folder, so that no outline is stored yet."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"XDG_DATA_HOME": home}
        arguments = list(map(str, words))
        return timed(lambda: subprocess.run(arguments, env=environment, check=True, cwd=home), 1, 0)


def _launches(image: Path) -> None:
    view = *own_command(), "view", image, "--screenshot", "window.png"
    commands = (sys.executable, "-c", "import torch"), (*view, "--run"), view
    torch, asked, unasked = np.array(
        [[_seconds(*words)[0] for words in commands] for _ in range(1 + _ROUNDS)][1:]
    ).T.tolist()
    heading("Launch to outline, surface and exit, large volume", "`import torch`")
    for name, seconds in (("`view --run --screenshot`", asked), ("Without `--run`", unasked)):
        times = np.median(seconds) / np.median(torch)
        row(name, seconds, torch, f"{times:.1f} times that import; the aim is 2.5")


def _worklist(image: Path, folder: Path) -> Path:
    """Copies that differ by a voxel, since a study knows an image by its content."""
    for number in range(_VOLUMES):
        if not (path := folder / f"{number}.nii.gz").exists():
            volume = cast(Volume, read(image))
            (voxels := volume.voxels_zyx.copy())[0, 0, 0] = number
            write(path, replace(volume, voxels_zyx=voxels))
    return folder


def _next_volumes(image: Path, folder: Path) -> None:
    with Driver(outline_on_opening=True) as user:
        session = user.session

        def go_to(steps: int) -> Lap:
            user.settle()
            before = user.paints.count
            return lap(
                lambda: session.step_case(steps),
                lambda: (
                    user.case.results.refusal or (user.case.outline and user.paints.count > before)
                ),
            )

        user.open(folder)
        prepared, unprepared = [go_to(1) for _ in range(2)], [go_to(2) for _ in range(2)]
        assert not any(case.results.refusal for case in session.cases)
    reading = timed(lambda: read(image), 3)
    heading("The next large volume of a worklist, to its outline", "Reading its file")
    for name, laps in (("Once it is prepared", prepared), ("One that is not", unprepared)):
        took, pause, computing = map(list, zip(*laps, strict=True))
        remark = f"Longest pause {1000 * max(pause):.0f} ms, {1000 * max(computing):.0f} computing"
        row(name, took, reading, remark)


def run(scratch: Path) -> None:
    image, _ = volume_files(scratch, LARGE)
    _launches(image)
    _next_volumes(image, _worklist(image, scratch / "worklist"))
