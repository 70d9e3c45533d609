"""Models on a CPU that has AVX2, and neither bfloat16 nor VNNI's safe sums of 8-bit products."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from trusviewer.inference.classify import classify
from trusviewer.inference.device import FLOAT32_VARIABLE
from trusviewer.inference.model import DEFAULT_CORE_MODEL, REFINING_GLAND_MODEL, Model
from trusviewer.inference.weights import load_network
from trusviewer.nets.int8 import Int8Conv2d
from trusviewer.simulate import cohort

CPU = torch.device("cpu")


def uses_int8(model):
    return any(isinstance(layer, Int8Conv2d) for layer in load_network(model, CPU).modules())


def largest_products_do_not_overflow():
    conv = nn.Conv2d(32, 32, 3).requires_grad_(False)
    conv.weight.fill_(1)
    x = torch.ones(1, 32, 8, 8)
    torch.testing.assert_close(Int8Conv2d(conv)(x), conv(x), rtol=1e-3, atol=0)


def scores_agree_with_float32():
    gland, small = Model.bundled(REFINING_GLAND_MODEL), Model.bundled(DEFAULT_CORE_MODEL)
    large = replace(small, card=small.card.model_copy(update={"roi_shape": (256, 128)}))
    frame = replace(next(cohort.patient_cores(3, 0))[1].frame, needle=None)
    assert not uses_int8(gland)
    assert not uses_int8(small)
    assert uses_int8(large)
    score = classify(frame, large, CPU)
    os.environ[FLOAT32_VARIABLE] = "1"
    assert not uses_int8(large)
    exact = classify(frame, large, CPU)
    assert 0 < abs(score.cancer_probability - exact.cancer_probability) < 0.01
    assert np.corrcoef(score.relevancy[1], exact.relevancy[1])[0, 1] > 0.99


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs AVX2")
def test_with_only_avx2_large_rois_are_encoded_in_int8_and_score_as_in_float32():
    """In a process of its own, since oneDNN reads the variable once."""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", FLOAT32_VARIABLE: ""}
    command, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
    done = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    largest_products_do_not_overflow()
    scores_agree_with_float32()
