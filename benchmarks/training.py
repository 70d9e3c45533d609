"""A training step beside a plain float32 loop. Each side runs in a process of its own."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks import plain
from benchmarks.measure import heading, row, timed
from trusviewer.bundled import child_environment
from trusviewer.inference.device import FLOAT32_VARIABLE, choose_device, fast_at_bfloat16
from trusviewer.inference.weights import to_channels_last
from trusviewer.jobs.process import KEEP_FREED_MEMORY
from trusviewer.nets.coorddr import CoordDRUNet
from trusviewer.nets.core import projector
from trusviewer.nets.losses import vicreg_loss
from trusviewer.nets.resnet import ResNet10
from trusviewer.nets.trusformer import TRUSformer
from trusviewer.training.optimisers import OPTIMISERS

DEVICE = choose_device()
ON_GPU = DEVICE.type != "cpu"


def _steps() -> dict[str, tuple[nn.Module, Callable[[], Tensor]]]:
    batch = 64 if ON_GPU else 16
    slices, rois = (
        torch.rand(shape, device=DEVICE) for shape in ((batch, 3, 128, 160), (64, 1, 256, 256))
    )
    places = torch.from_numpy(np.indices((4, 11)).reshape(2, -1).T).to(DEVICE)
    coorddr, former, vicreg = CoordDRUNet(), TRUSformer(), nn.Sequential(ResNet10(), projector())
    former.backbone.eval()
    label = torch.ones(1, dtype=torch.long, device=DEVICE)
    return {
        f"CoordDR-UNet, {batch} slices": (
            coorddr,
            lambda: coorddr.loss(coorddr(slices), slices[:, :1]),
        ),
        f"VICReg, {batch} ROIs": (
            vicreg,
            lambda: vicreg_loss(vicreg(rois[:batch]), vicreg(1 - rois[:batch])),
        ),
        "TRUSformer, a core of 44 ROIs": (
            former,
            lambda: F.nll_loss(former(rois[:44], places, [44]), label),
        ),
    }


def _step_seconds(network: nn.Module, loss: Callable[[], Tensor], ours: bool) -> list[float]:
    """Ours has what the training loop adds: its layout, optimiser and precision."""
    torch.backends.cudnn.benchmark = ours
    if ours:
        optimiser = OPTIMISERS["adam"](to_channels_last(network, DEVICE).parameters())
    else:
        optimiser = torch.optim.Adam(plain.textbook(network).to(DEVICE).parameters())

    def step() -> None:
        with torch.autocast(DEVICE.type, torch.bfloat16, ours and fast_at_bfloat16(DEVICE)):
            value = loss()
        value.backward()
        optimiser.step()
        optimiser.zero_grad()
        value.item()

    return timed(step, *((20, 5) if ON_GPU else (3, 1)))


def _side(name: str, environment: dict[str, str]) -> dict[str, list[float]]:
    words = [sys.executable, "-m", "benchmarks.training", name]
    return json.loads(subprocess.check_output(words, env=environment | child_environment()))


def run(scratch: Path) -> None:
    heading(f"A training step on {DEVICE}", "Plain float32")
    peer, ours = _side("plain", {}), _side("ours", KEEP_FREED_MEMORY)
    in_float32 = _side("ours", KEEP_FREED_MEMORY | {FLOAT32_VARIABLE: "1"})
    for name, seconds in ours.items():
        row(name, seconds, peer[name])
        row("The same in float32", in_float32[name], peer[name])


if __name__ == "__main__":
    is_ours = sys.argv[1] == "ours"
    print(json.dumps({name: _step_seconds(*step, is_ours) for name, step in _steps().items()}))
