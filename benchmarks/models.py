"""Inference beside plain float32 PyTorch, on the best device that there is.

On a CPU with AVX-512, both sides are then timed again as on a CPU that has only AVX2.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import cast

import numpy as np
import torch

from benchmarks import needle_drags, plain
from benchmarks.measure import LARGE, SMALL, command, heading, row, timed, volume_files
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle, scanner_guide
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.reading import read, read_shape
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write
from trusviewer.inference.card import SliceCard, TRUSformerSizes
from trusviewer.inference.classify import classify, prepare_rois
from trusviewer.inference.device import FLOAT32_VARIABLE, choose_device
from trusviewer.inference.model import (
    DEFAULT_CORE_MODEL,
    DEFAULT_GLAND_MODEL,
    REFINING_GLAND_MODEL,
    Model,
)
from trusviewer.inference.segment import segment
from trusviewer.inference.weights import arithmetic_of, read_network, save_model
from trusviewer.metrics.agreement import Inside, dice
from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.trusformer import TRUSformer
from trusviewer.simulate import cohort

DEVICE = choose_device()
ON_GPU = DEVICE.type != "cpu"
_ONLY_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_ENABLE_CPU_FEATURES": "X86_V3",
    "OPENBLAS_CORETYPE": "Haswell",
}
_INSTRUCTIONS = torch.backends.cpu.get_cpu_capability()
_WHERE = f"on {DEVICE if ON_GPU else _INSTRUCTIONS}"


@contextmanager
def _in_float32() -> Iterator[None]:
    os.environ[FLOAT32_VARIABLE] = "1"
    try:
        yield
    finally:
        del os.environ[FLOAT32_VARIABLE]


def _timed(work: Callable[[], object]) -> list[float]:
    return timed(work, *((20, 3) if ON_GPU else (3, 1)))


def _both(
    name: str,
    model: Model,
    work: Callable[[], object],
    peer: list[float],
    remark: Callable[[], str],
) -> None:
    arithmetic = arithmetic_of(model.card, DEVICE)
    row(f"{name}, in {arithmetic}", _timed(work), peer, remark())
    if arithmetic != "float32":
        with _in_float32():
            row("The same in float32", _timed(work), peer, remark())


def agreement(ours: Inside, theirs: Inside) -> str:
    return f"Dice {dice(ours, theirs):.3f} with the peer's mask"


def _papers_coorddr(folder: Path) -> Model:
    """The bundled CoordDR-UNet's weights, used as in the paper: on every whole slice."""
    bundled = Model.find(REFINING_GLAND_MODEL)
    card = cast(SliceCard, bundled.card)
    whole = card.preparation.model_copy(
        update={"refine": False, "slice_mm": 0, "postprocess": "median"}
    )
    save_model(
        folder, card.model_copy(update={"preparation": whole}), read_network(bundled).state_dict()
    )
    return Model.find(folder)


def volumes(scratch: Path, size: tuple[int, int, int]) -> None:
    heading(f"{' x '.join(map(str, size))} {_WHERE}", "Plain float32")
    source, ours, theirs = (
        volume_files(scratch, size)[0],
        scratch / "a.nii.gz",
        scratch / "b.nii.gz",
    )
    paper, default = _papers_coorddr(scratch / "paper"), Model.find(DEFAULT_GLAND_MODEL)
    network = cast(GlandNetwork, plain.textbook(read_network(paper)).eval().to(DEVICE))
    if ON_GPU:
        volume = cast(Volume, read(source))
        arrays = (network, paper, volume)
        expected = plain.segment_array(*arrays)
        peer = timed(lambda: plain.segment_array(*arrays), 1, 0)
        _both(
            "Paper-size CoordDR-UNet, array to mask",
            paper,
            lambda: segment(volume, paper, DEVICE),
            peer,
            lambda: agreement(segment(volume, paper, DEVICE).inside_zyx, expected),
        )
        _both(
            "Default model, array to mask",
            default,
            lambda: segment(volume, default, DEVICE),
            peer,
            str,
        )
        return
    peer = timed(
        lambda: plain.segment_file(network, paper, source, theirs), 1 if size == LARGE else 2, 0
    )
    _both(
        "Paper-size CoordDR-UNet, file to file",
        paper,
        lambda: write(ours, segment(cast(Volume, read(source)), paper, DEVICE)),
        peer,
        lambda: agreement(
            *(cast(Mask, read_shape(Source(path))).inside_zyx for path in (ours, theirs))
        ),
    )
    for name in (DEFAULT_GLAND_MODEL, REFINING_GLAND_MODEL):
        words = ("segment", source, "-o", ours, "--overwrite", "--model", name)
        peak = command(*words)
        row(f"`segment --model {name}`", timed(partial(command, *words), 2, 0), peer, peak)


def _in_turn(model: Model, *frames: Frame) -> Callable[[], object]:
    """Scores the next frame at each call, since scoring one twice would reuse all its features."""
    turns = cycle(frames)
    return lambda: classify(next(turns), model, DEVICE)


def _moved(frame: Frame, along_mm: float, sideways_mm: float) -> Frame:
    guide, shift = scanner_guide(), needle_drags.shift_mm(along_mm, sideways_mm)
    (x0, z0), (x1, z1) = (np.array([guide.entry_mm, guide.tip_mm]) + shift).tolist()
    return replace(frame, needle=Needle((x0, z0), (x1, z1), guide.width_mm))


def cores(scratch: Path) -> None:
    """No trained weights of the paper's size exist, so these are random, with settled norms."""
    heading(f"One core {_WHERE}", "Plain float32")
    frame = replace(next(cohort.patient_cores(3, 0))[1].frame, needle=None)  # So it has the guide.
    bundled = Model.find(DEFAULT_CORE_MODEL)
    sizes = TRUSformerSizes(
        backbone_width=64, width=256, blocks=12, heads=8, mlp_width=512, dropout=0.2
    )
    torch.manual_seed(0)
    network = TRUSformer()
    with torch.no_grad():
        for _ in range(20):
            network.backbone(prepare_rois(torch.randn(2, 445, 55), (256, 256)))
    changes = {
        "sizes": sizes,
        "roi_shape": (256, 256),
    }
    save_model(scratch / "core", bundled.card.model_copy(update=changes), network.state_dict())
    paper = Model.find(scratch / "core")
    expected = plain.score_core(
        plain.textbook(network).eval().requires_grad_(False).to(DEVICE), frame
    )

    def parity() -> str:
        score = classify(frame, paper, DEVICE)
        gap = abs(score.cancer_probability - expected)
        return f"{len(score.cancer)} ROIs; probability within {gap:.4f}"

    peer = _timed(lambda: plain.score_core(network, frame))
    other = replace(frame, pixels=-frame.pixels[0][None])
    _both(
        "Paper-size TRUSformer, with both maps", paper, _in_turn(paper, other, frame), peer, parity
    )
    for words, move in needle_drags.MOVES.items():
        work = _in_turn(paper, frame, _moved(frame, *move))
        row(f"After the needle moves {words}", timed(work, 6), peer)
    write(scratch / "core.nrrd", frame)
    needle_drags.run(scratch / "core.nrrd", paper.folder, peer)
    row("Bundled TRUSformer", timed(_in_turn(bundled, other, frame), 20, 3))


def run(scratch: Path) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")  # This section needs no screen.
    for size in (SMALL, LARGE):
        volumes(scratch, size)
    cores(scratch)
    if _INSTRUCTIONS == "AVX512" and not ON_GPU:  # Libraries choose their instructions only once.
        words = [sys.executable, "-m", "benchmarks.speed", "models", f"--scratch={scratch}"]
        subprocess.run(words, env=os.environ | _ONLY_AVX2, check=True)
