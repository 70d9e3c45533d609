"""Small B-mode frames whose cancers are dark patches, and tiny encoders to train on them."""

import json
import shutil
from dataclasses import replace

import numpy as np
import torch
from safetensors.torch import save_file

from tests import sweeps
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.needle import Needle
from trusviewer.formats.writing import write
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import RunFolder
from trusviewer.nets.encoders import Dinov2, ResNet
from trusviewer.training.runner import run_training

SHAPE, SPACING_MM = (80, 100), (0.4, 0.35)
"""40 mm across and 28 mm deep. The patch lies about (12, 9) mm."""
ON_PATCH = Needle((6.0, 9.0), (18.0, 9.0), 5.0)
OFF_PATCH = Needle((24.0, 20.0), (36.0, 20.0), 5.0)
QUICK = ["epochs=1", "backbone_width=4", "pixel_mm=0.4", "scales=2", "validation_share=0"]
WELL_TESTED = "test_share=0.55"
"""Of a dozen cores or more, enough are then held out to show that a model beats chance."""


def bmode_frame(seed, cancer, needle=ON_PATCH):
    """Layers of speckle, with a dark patch about (12, 9) mm if it shows cancer."""
    rng = np.random.default_rng(seed)
    z, x = (np.indices(SHAPE) + 0.5) * np.array(SPACING_MM[::-1])[:, None, None]
    level = np.where(cancer & (np.hypot((x - 12) / 8, (z - 9) / 5) < 1), 25, 110)
    level = level * (1 + 0.17 * np.sin(z * np.pi / 4))
    pixels = (level * rng.gamma(16, 1 / 16, SHAPE)).clip(0, 255).astype(np.uint8)
    return Frame(pixels[None], SPACING_MM, SpacingSource.HEADER, needle=needle)


def write_cores(folder, count=12, needles=True, misgraded=()):
    """Odd cores are cancers. The table calls those in `misgraded` benign all the same."""
    rows = ["patient_id,core_id,grade,involvement_percent,psa,age"]
    for n in range(count):
        frame = bmode_frame(n, n % 2 == 1)
        write(folder / f"frames/c{n:02d}.nrrd", frame if needles else replace(frame, needle=None))
        grade = "3+4,90" if n % 2 and n not in misgraded else "Benign,"
        rows.append(f"P{n:02d},c{n:02d},{grade},{4 + n % 2 * 8},{60 + n}")
    (folder / "metadata.csv").write_text("\n".join(rows))
    return folder


def trained(data, out, *changes):
    """A small whole-frame model's run folder, trained in this process."""
    run = RunFolder(out)
    run.ask_for(new_request("frame-heatmap", data, Preset.COMPACT, [*QUICK, *changes]), False)
    assert run_training(run), run.problems.read_text()
    return out


def sweep_with_a_patch(folder):
    """A fan of 23 frames, of which those from 10 to 30 degrees show the dark patch."""
    angles = np.linspace(-55, 55, 23)
    frames = np.stack([bmode_frame(n, 10 <= a <= 30).pixels[0] for n, a in enumerate(angles)])
    sweep = sweeps.write_sweep(
        folder, angles, frames=np.pad(frames, ((0, 0), (0, 20), (0, 10)), "reflect")
    )
    shutil.rmtree(folder / "labels")
    return sweep


def write_encoder(folder, kind="resnet"):
    """Random weights, named as timm or transformers would, with their classifier or mask token."""
    torch.manual_seed(0)
    folder.mkdir()
    if kind == "resnet":
        weights = ResNet(4, (1, 2, 1, 1), False).state_dict() | {"fc.weight": torch.ones(9, 32)}
    else:
        weights = Dinov2(16, 2, 2, 32, 14, 5).state_dict()
        weights["embeddings.mask_token"] = torch.ones(1, 16)
        (folder / "config.json").write_text(json.dumps({"num_attention_heads": 2}))
    save_file(weights, folder / "model.safetensors")
    return folder
