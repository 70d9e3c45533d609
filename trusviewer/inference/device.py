"""Which processor runs the networks."""

import os
import re
from typing import Literal

import torch

from trusviewer.domain.errors import TrusError

FLOAT32_VARIABLE = "TRUSVIEWER_FLOAT32"
"""Set it to compute in float32 on any hardware."""
Arithmetic = Literal["float32", "bfloat16", "int8"]


def available_devices() -> list[str]:
    """The devices that this machine has, best first: CUDA, Apple MPS, then the CPU."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, there in found.items() if there] + ["cpu"]


def choose_device(setting: str = "auto") -> torch.device:
    """`auto`, `cpu`, `mps`, `cuda` or `cuda:N`. A device that is not there is refused."""
    available, name = available_devices(), setting.strip().lower()
    if name == "auto":
        return torch.device(available[0])
    numbered = re.fullmatch(r"cuda:(0|[1-9]\d*)", name)
    if name in available or (numbered and int(numbered[1]) < torch.cuda.device_count()):
        return torch.device(name)
    raise TrusError(f"there is no device {setting!r} here; choose auto, {', '.join(available)}")


def fast_at_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16 instructions. Emulated, it is slower than float32."""
    if os.environ.get(FLOAT32_VARIABLE):
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    if device.type != "cpu" or not (features.get("avx512_bf16") or features.get("amx_bf16")):
        return False
    # ONEDNN_MAX_CPU_ISA may forbid oneDNN the instructions that the processor has.
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def fastest_arithmetic(device: torch.device) -> Arithmetic:
    """What a large network predicts fastest in. A GPU is as fast in float32."""
    if device.type != "cpu" or os.environ.get(FLOAT32_VARIABLE):
        return "float32"
    if fast_at_bfloat16(device):
        return "bfloat16"
    return "int8" if torch.cpu.get_capabilities().get("avx2") else "float32"


def batch_size(device: torch.device, pixels_each: float) -> int:
    """Pictures in a batch: on a CPU, few enough to fit its cache and let Cancel answer quickly."""
    return max(int((2**19 if device.type == "cpu" else 2**23) / pixels_each), 1)
