"""Inference beside plain float32 PyTorch, on the best device that there is."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import cast

import numpy as np
import torch

from benchmarks import plain
from benchmarks.measure import LARGE, SMALL, command, heading, row, timed, volume_files
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle, scanner_guide
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.reading import read, read_shape
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write
from trusviewer.inference.card import SliceCard, TRUSformerSizes
from trusviewer.inference.classify import classify, prepare_rois
from trusviewer.inference.device import FLOAT32_VARIABLE, choose_device, fast_at_bfloat16
from trusviewer.inference.model import (
    DEFAULT_CORE_MODEL,
    DEFAULT_GLAND_MODEL,
    REFINING_GLAND_MODEL,
    Model,
)
from trusviewer.inference.segment import segment
from trusviewer.inference.weights import read_network, save_model
from trusviewer.metrics.agreement import Inside, dice
from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.trusformer import TRUSformer
from trusviewer.simulate import cohort

DEVICE = choose_device()
ON_GPU = DEVICE.type != "cpu"
_NEEDLE_MOVES = {
    "1 mm along itself": (1, 0),
    "0.5 mm sideways": (0, 0.5),
    "1 mm sideways": (0, 1),
}


@contextmanager
def _in_float32() -> Iterator[None]:
    os.environ[FLOAT32_VARIABLE] = "1"
    try:
        yield
    finally:
        del os.environ[FLOAT32_VARIABLE]


def _both(
    name: str, work: Callable[[], object], peer: list[float], remark: Callable[[], str]
) -> None:
    repeats = 20 if ON_GPU else 5
    row(name, timed(work, repeats, 1 + 2 * ON_GPU), peer, remark())
    if fast_at_bfloat16(DEVICE) and not ON_GPU:
        with _in_float32():
            row("The same in float32", timed(work, repeats, 1 + 2 * ON_GPU), peer, remark())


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
    heading(f"{' x '.join(map(str, size))} on {DEVICE}", "Plain float32")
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
            lambda: segment(volume, paper, DEVICE),
            peer,
            lambda: agreement(segment(volume, paper, DEVICE).inside_zyx, expected),
        )
        _both("Default model, array to mask", lambda: segment(volume, default, DEVICE), peer, str)
        return
    peer = timed(lambda: plain.segment_file(network, paper, source, theirs), 2, 0)
    _both(
        "Paper-size CoordDR-UNet, file to file",
        lambda: write(ours, segment(cast(Volume, read(source)), paper, DEVICE)),
        peer,
        lambda: agreement(
            *(cast(Mask, read_shape(Source(path))).inside_zyx for path in (ours, theirs))
        ),
    )
    for name in (DEFAULT_GLAND_MODEL, REFINING_GLAND_MODEL):
        words = ("segment", source, "-o", ours, "--overwrite", "--model", name)
        row(f"`segment --model {name}`", timed(partial(command, *words)), peer, command(*words))


def _in_turn(model: Model, *frames: Frame) -> Callable[[], object]:
    """Scores the next frame at each call, since scoring one twice would reuse all its features."""
    turns = cycle(frames)
    return lambda: classify(next(turns), model, DEVICE)


def _moved(frame: Frame, along_mm: float, sideways_mm: float) -> Frame:
    guide = scanner_guide()
    shift = np.array([[along_mm, -sideways_mm], [sideways_mm, along_mm]]) @ guide.heading
    (x0, z0), (x1, z1) = (np.array([guide.entry_mm, guide.tip_mm]) + shift).tolist()
    return replace(frame, needle=Needle((x0, z0), (x1, z1), guide.width_mm))


def cores(scratch: Path) -> None:
    """No trained weights of the paper's size exist, so these are random, with settled norms."""
    heading(f"One core on {DEVICE}", "Plain float32")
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

    peer = timed(lambda: plain.score_core(network, frame), 20 if ON_GPU else 5)
    other = replace(frame, pixels=-frame.pixels[0][None])
    _both("Paper-size TRUSformer, with both maps", _in_turn(paper, other, frame), peer, parity)
    for words, move in _NEEDLE_MOVES.items():
        work = _in_turn(paper, _moved(frame, *move), frame)
        _both(f"After the needle moves {words}", work, peer, str)
    row("Bundled TRUSformer", timed(_in_turn(bundled, other, frame), 20, 3))


def run(scratch: Path) -> None:
    for size in (SMALL, LARGE):
        volumes(scratch, size)
    cores(scratch)
