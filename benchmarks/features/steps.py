"""What a user does with each feature, step by step."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import cast
from unittest.mock import patch

import numpy as np
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog

from benchmarks import samples
from benchmarks.driver import MOVE, PRESS, RELEASE
from benchmarks.features import inputs
from benchmarks.features.stopwatch import Stopwatch, at_both_sizes
from benchmarks.measure import SMALL, volume_files
from benchmarks.own import left_border
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write
from trusviewer.rf.qus.parameters import Parameter, QusOptions
from trusviewer.session.labels import commands as label_commands
from trusviewer.session.loading.importing import accept_outline
from trusviewer.session.quantitative.maps import Setup
from trusviewer.study.study import Study

_REPEATS = 5


def _frames(watch: Stopwatch) -> None:
    user, folder = watch.user, inputs.stills(watch.scratch, watch.times)
    watch.window("Open the folder", user.window.open, [folder])
    watch.window("Outline one", user.do, "run")
    watch.window("Outline them all", user.do, "batch")
    for _ in range(_REPEATS):  # The model may find no gland on some, which takes as long.
        if user.case.outline:
            watch.window("Accept one, and go to the next", user.do, "accept")
        else:
            user.do("next")
        user.settle()
    stills, masks = sorted(folder.iterdir()), watch.out / "masks"
    watch.command("`segment`", "segment", *stills, "-o", masks, statuses=(0, 1))
    assert any(masks.iterdir())


def _cines(watch: Stopwatch) -> None:
    user, path = watch.user, inputs.cine(watch.scratch, watch.times) / "cine.dcm"
    watch.window("Open", user.window.open, [path])
    watch.window("Outline", user.do, "run")
    assert user.case.outline, user.case.results.outline_refusal
    for _ in range(_REPEATS):
        watch.window("Next frame", user.do, "forward")
    user.do("Brush")
    watch.window("A first stroke", user.stroke, user.window.frame_view.panes[0], 0.1, 0.3)
    watch.window("Accept every frame's outline", user.do, "accept_here")
    watch.window("Undo that", user.do, "undo")
    watch.command("`segment`", "segment", path, "-o", watch.out / "mask.nrrd")


def _sweeps(watch: Stopwatch) -> None:
    user, folder = watch.user, inputs.sweep(watch.scratch, watch.times)
    native = user.window.volume_view.native.pane
    watch.window("Open and rebuild", user.window.open, [folder])
    watch.window("Outline", user.do, "run")
    assert user.case.outline, user.case.results.refusal
    for number in range(_REPEATS):
        watch.window("Next frame", user.wheel, native, number)
    user.do("Brush")
    watch.window("A first stroke on a frame", user.stroke, native, 0.05, 0.3)
    watch.command("`reconstruct`", "reconstruct", folder, "-o", watch.out / "v.nii")


def _border(watch: Stopwatch) -> None:
    user, axial = watch.user, watch.user.panes[0]
    user.open(*inputs.volume_and_mask(watch.scratch, watch.times))
    assert user.case.outline
    edge = left_border(axial, user.case.outline.mask.inside_zyx)
    watch.window("Choose the tool", user.do, "Border")
    watch.window("A first click", user.stroke, axial, edge - 0.03, edge - 0.03)
    for share in (0.97 - edge, edge + 0.02):
        watch.window("Another click", user.stroke, axial, share, share)
    user.mouse(axial, PRESS, edge)
    for number in range(_REPEATS):
        watch.window("A move of a drag", user.mouse, axial, MOVE, edge - (1 + number) / 200)
    watch.window("Its release", user.mouse, axial, RELEASE, edge - _REPEATS / 200)
    watch.window("Undo", user.do, "undo")


def _heatmaps(watch: Stopwatch) -> None:
    user, model = watch.user, inputs.heatmap_run(watch.scratch, 1) / "run" / "model"
    path = inputs.needled_frame(watch.scratch, watch.times) / "core.nrrd"
    user.session.use_model(model, remember=False)
    user.open(path)
    watch.window("Map a frame", user.do, "classify")
    assert user.case.results.scored, user.case.results.refusal
    user.do("Needle")
    watch.window("Draw another needle", user.stroke, user.window.frame_view.panes[0], 0.1, 0.9)
    out = "--heatmap", watch.out / "map.nrrd"
    watch.command("`classify --heatmap`", "classify", path, "--model", model, *out)
    user.open(inputs.sweep(watch.scratch, watch.times))
    watch.window("Map a sweep", user.do, "classify")
    assert user.case.results.mapped_sweep, user.case.results.sweep_refusal
    for number in range(_REPEATS):
        watch.window("Step a slice of it", user.wheel, user.panes[0], number)


def _qus(watch: Stopwatch) -> None:
    user, folder = watch.user, inputs.rf(watch.scratch, watch.times)
    frame, phantom = folder / "frame.nrrd", folder / "phantom.nrrd"
    user.session.quantitative.use(Setup.read(QusOptions(), phantom, None))
    watch.window("Open the RF", user.window.open, [frame])
    for parameter in (Parameter.NAKAGAMI_M, Parameter.MIDBAND_FIT):
        watch.window(f"Map the {parameter.full_name}", user.do, parameter)
        assert user.case.view.quantitative, user.session.quantitative.refusal
    user.do("no_parameter")
    watch.command("`qus`", "qus", frame, "-o", watch.out / "map.nrrd")


def _lesions(watch: Stopwatch) -> None:
    user, (image, mask) = watch.user, inputs.volume_and_mask(watch.scratch, 1)
    path, axial = inputs.lesions(watch.scratch, watch.times) / "lesions.seg.nrrd", user.panes[0]
    user.open(image, mask)
    watch.window("Load them", label_commands.load, user.session, user.case, Source(path))
    assert len(user.case.labels) == 3 * watch.times
    for number in range(_REPEATS):
        watch.window("Step a slice", user.wheel, axial, number)
    watch.window("A new lesion", user.do, "new_lesion")
    for number in range(_REPEATS):
        watch.window("A stroke, measured", user.stroke, axial, 0.2, 0.3 + number / 20)
    watch.window("Open them again", user.session.cache.load, user.case, None, True)
    out = watch.out / "all.seg.nrrd"
    watch.command("`labels -o`", "labels", image, path, "--gland", mask, "-o", out)


def _readers(watch: Stopwatch) -> None:
    user, path = watch.user, watch.out / "read.trus"
    image, mask = volume_files(watch.scratch, SMALL)
    volume, first = cast(Volume, read(image)), cast(Mask, read(mask))
    second = replace(first, inside_zyx=np.roll(first.inside_zyx, 2, axis=2))
    write(other := watch.out / "other.nii", second)
    for number in range(5 * watch.times):
        volume.voxels_zyx[0, 0, 0] = number
        write(copy := watch.out / f"{number}.nii", volume)
        (scan,) = Study(path).add(discover([copy]).entries)
        for reader, outline in (("Ann", mask), ("Ben", other)):
            accept_outline(Study(path, reader), scan, Source(outline), reader)
    user.session.change_settings(remember=False, author="Ben")
    watch.window("Open the study", user.window.open, [path])
    watch.window("Change the reader", lambda: user.session.change_settings(False, author="Ann"))
    watch.window("Compare with the other's outline", user.do, "compare")
    assert user.case.view.other_readings
    watch.window("Agreement over the study", user.do, "agreement")
    user.do("Review")
    user.session.comparison.turn(False)
    watch.command("`evaluate readers`", "evaluate", "readers", path)


def _pdf(watch: Stopwatch) -> None:
    user, out = watch.user, watch.out / "window.pdf"
    watch.window("Open the biopsy", user.window.open, [inputs.tracks(watch.scratch, watch.times)])
    assert len(user.case.tracks) == 12 * watch.times
    for _ in range(_REPEATS):
        watch.window("Next core", user.do, "next_core")
    with (
        patch.object(QFileDialog, "getSaveFileName", return_value=(str(out), "")),
        patch.object(QDesktopServices, "openUrl"),
    ):
        watch.window("Save the report", user.do, "report")
    assert out.exists()
    study = user.session.study.path
    watch.command("`report`", "report", study, "--patient", "P1", "-o", watch.out / "command.pdf")


def _studies(watch: Stopwatch) -> None:
    user, table = watch.user, samples.table(".csv", watch.out, 100 * watch.times)
    watch.command("`study add`", "study", "add", path := watch.out / "listed.trus", table)
    watch.window("Open the study", user.window.open, [path])
    assert len(user.session.worklist.biopsies) == 100 * watch.times
    for _ in range(_REPEATS):
        watch.window("Next biopsy", user.session.step_biopsy, 1)


FEATURES: dict[str, tuple[str, Callable[[Stopwatch], None]]] = {
    "studies": ("A study of 1,200 cores", _studies),
    "frames": ("10 stills, 1372 pixels wide", _frames),
    "cines": ("A cine of 30 frames, 800 pixels wide", _cines),
    "sweeps": ("A sweep of 160 frames, 384 pixels wide", _sweeps),
    "border": ("Border, in 208 x 208 x 135 voxels", _border),
    "heatmaps": ("Heatmaps: a frame 1372 pixels wide; a sweep of 160", _heatmaps),
    "qus": ("Quantitative maps of 2504 x 512 RF", _qus),
    "lesions": ("3 lesions, in 208 x 208 x 135 voxels", _lesions),
    "readers": ("Two readers' outlines of 5 small volumes", _readers),
    "pdf": ("The PDF report of a volume and 12 cores", _pdf),
}
"""By section: its usual size in words, and its steps."""
_WITH_A_PEER = ("cines", "sweeps", "qus", "lesions")


def run(section: str, scratch: Path) -> None:
    at_both_sizes(*FEATURES[section], scratch)
    if section in _WITH_A_PEER:
        import_module(f"benchmarks.{section}").main()
