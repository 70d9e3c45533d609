"""Builds the network that a card describes, and loads or saves its weights."""

from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.atomic import replacing
from trusviewer.formats.documents import write_document
from trusviewer.inference.card import (
    CARD_FILE,
    WEIGHTS_FILE,
    Card,
    Model,
    TRUSformerSizes,
    VolumeUNetSizes,
)
from trusviewer.nets.trusformer import TRUSformer
from trusviewer.nets.volume_unet import VolumeUNet

Sizes = VolumeUNetSizes | TRUSformerSizes


def build_network(sizes: Sizes) -> nn.Module:
    network = VolumeUNet if isinstance(sizes, VolumeUNetSizes) else TRUSformer
    return network(**sizes.model_dump())


def load_network(model: Model, device: torch.device) -> nn.Module:
    """The model's network in evaluation mode. It is kept until its file changes."""
    path = model.folder / WEIGHTS_FILE
    with about(path):
        stat = path.stat()
        return _load(path, (stat.st_mtime_ns, stat.st_size), model.card.sizes, device)


@lru_cache(maxsize=3)
def _load(path: Path, stamp: tuple[int, int], sizes: Sizes, device: torch.device) -> nn.Module:
    network = build_network(sizes)
    try:
        weights = load(path.read_bytes())
        network.load_state_dict(weights)
    except (SafetensorError, RuntimeError) as error:
        raise TrusError("the weights are damaged, or do not fit the model's card") from error
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise TrusError("the weights hold values that are not numbers")
    return network.eval().requires_grad_(False).to(device)


def save_model(folder: Path, card: Card, weights: dict[str, Tensor]) -> None:
    """The card goes last, so a folder with a card always has its weights."""
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / WEIGHTS_FILE) as path:
        path.write_bytes(save({key: value.cpu().contiguous() for key, value in weights.items()}))
    write_document(folder / CARD_FILE, card)
