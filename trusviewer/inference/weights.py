"""Builds the network that a card describes, and loads or saves its weights."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torch.overrides import TorchFunctionMode

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.atomic import replacing
from trusviewer.formats.documents import write_document
from trusviewer.inference.card import (
    CARD_FILE,
    WEIGHTS_FILE,
    AnyCard,
    CoreCard,
    FrameOutlineCard,
    HeatmapCard,
    VolumeCard,
)
from trusviewer.inference.device import Arithmetic, fastest_arithmetic
from trusviewer.inference.model import Model
from trusviewer.nets.coorddr import CoordDRUNet
from trusviewer.nets.core import AttentionMIL, CoreNetwork, RoiClassifier
from trusviewer.nets.dafnet import DAFNet
from trusviewer.nets.discriminant import QusDiscriminant
from trusviewer.nets.frame_unet import FrameUNet
from trusviewer.nets.heatmap import HeatmapNet
from trusviewer.nets.int8 import Int8Conv2d
from trusviewer.nets.layers import doubling
from trusviewer.nets.trusformer import TRUSformer
from trusviewer.nets.unets import NestedUNet, UNet
from trusviewer.nets.volume_unet import VolumeUNet
from trusviewer.nets.winograd import WinogradConv2d

M = TypeVar("M", bound=nn.Module)
_NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "volume-unet": VolumeUNet,
    "frame-unet": FrameUNet,
    "coorddr-unet": CoordDRUNet,
    "dr-unet": partial(CoordDRUNet, attention=False),
    "unet": UNet,
    "attention-unet": partial(UNet, attention=True),
    "nested-unet": NestedUNet,
    "dafnet": lambda filters, **_: DAFNet(filters),
    "frame-heatmap": HeatmapNet,
    "trusformer": TRUSformer,
    "attention-mil": AttentionMIL,
    "gated-mil": partial(AttentionMIL, gated=True),
    "roi": RoiClassifier,
    "evidential-roi": partial(RoiClassifier, evidential=True),
    "qus-lda": QusDiscriminant,
    "backbone": RoiClassifier,
}
_BATCH_NORMS = (nn.BatchNorm2d, nn.BatchNorm3d)
_LEAST_BFLOAT16_SIDE, _LEAST_BFLOAT16_DEPTH = 128, 48
_MODELS_IN_MEMORY = 4
_MISFIT = "the weights are damaged, or do not fit the model's card"
_loaded: dict[object, nn.Module] = {}


def build_network(card: AnyCard) -> nn.Module:
    try:
        return _NETWORKS[card.architecture](**card.sizes.model_dump())
    except TypeError as error:
        raise TrusError(f"the card's sizes are not those of {card.architecture}") from error


class _NoNormalDraws(TorchFunctionMode):
    """Leaves out normal draws, for which the meta device would spend a second on imports."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (nn.init.normal_, Tensor.normal_):
            return None
        return (torch.empty if func is torch.randn else func)(*args, **(kwargs or {}))


def fits(card: AnyCard, shapes: Mapping[str, Sequence[int]]) -> bool:
    """Whether the card's network has tensors of just these shapes. It allocates none of them."""
    with torch.device("meta"), _NoNormalDraws():
        wanted = build_network(card).state_dict()
    return {name: each.shape for name, each in wanted.items()} == {
        name: tuple(shape) for name, shape in shapes.items()
    }


def read_network(model: Model) -> nn.Module:
    """A new copy of the model's network, in float32 on the CPU."""
    path = model.folder / WEIGHTS_FILE
    with about(path):
        path.open("rb").close()  # So that a missing or forbidden file is not called damaged.
        try:
            with safe_open(path, "pt") as file:
                names = file.keys()
                if not fits(model.card, {name: file.get_slice(name).get_shape() for name in names}):
                    raise TrusError(_MISFIT)
            weights = load(path.read_bytes())
        except SafetensorError as error:
            raise TrusError("the weights are damaged") from error
        return with_weights(build_network(model.card), weights)


def with_weights(network: M, weights: dict[str, Tensor]) -> M:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise TrusError(_MISFIT) from error
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise TrusError("the weights hold values that are not numbers")
    return network


def load_network(model: Model, device: torch.device) -> nn.Module:
    """The model's network, made ready to predict. It is kept until its file changes."""
    arithmetic = arithmetic_of(model.card, device)
    key = model.weights_stamp, model.card.sizes, device, arithmetic
    if (network := _loaded.pop(key, None)) is None:
        network = to_channels_last(
            _folded(read_network(model).eval()).requires_grad_(False), device
        )
        # Relevancy's gradients, after the backbone, need float32.
        reduced = network.backbone if isinstance(network, CoreNetwork) else network
        if arithmetic == "bfloat16":
            reduced.bfloat16()
        elif device.type == "cpu" and suits_cpu_bfloat16(model.card):  # Its pictures are large.
            stand_in(reduced, WinogradConv2d)
        if arithmetic == "int8":  # Only where Winograd's does not suit, so early layers are exact.
            stand_in(reduced, Int8Conv2d)
    _loaded[key] = network
    for old in list(_loaded)[:-_MODELS_IN_MEMORY]:
        _loaded.pop(old, None)
    return network


def arithmetic_of(card: AnyCard, device: torch.device) -> Arithmetic:
    """What a model predicts in on a device."""
    fastest = fastest_arithmetic(device)
    suits = _suits_int8 if fastest == "int8" else suits_cpu_bfloat16
    return fastest if suits(card) else "float32"


def _suits_int8(card: AnyCard) -> bool:
    """Only the encoder of large RF ROIs. CoordDR-UNet's features span too wide a range."""
    return isinstance(card, CoreCard) and card.signal == "rf" and suits_cpu_bfloat16(card)


def suits_cpu_bfloat16(card: AnyCard) -> bool:
    """On feature maps a few samples wide, a CPU's bfloat16 convolutions now and then give NaN.

    They read memory that was never written, which `MALLOC_PERTURB_=1` shows on a map one wide.
    """
    if isinstance(card, CoreCard):
        return card.architecture != "qus-lda" and min(card.roi_shape) >= _LEAST_BFLOAT16_SIDE
    if isinstance(card, FrameOutlineCard | HeatmapCard):
        return False
    if isinstance(card, VolumeCard):
        return card.sizes.cube >= _LEAST_BFLOAT16_DEPTH
    stack = card.preparation
    deep = card.sizes.dimensions == 2 or stack.depth >= _LEAST_BFLOAT16_DEPTH
    return deep and min(stack.rows, stack.columns) >= _LEAST_BFLOAT16_SIDE


def _folded(network: M) -> M:
    """Make each convolution do the work of a batch norm after it, and of a doubling before it."""
    for layers in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
        for place, (conv, norm) in enumerate(pairwise(list(layers))):
            if isinstance(conv, nn.Conv2d | nn.Conv3d) and isinstance(norm, _BATCH_NORMS):
                layers[place], layers[place + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
        for place, (up, conv) in enumerate(pairwise(list(layers))):
            if isinstance(up, nn.Upsample) and isinstance(conv, nn.Conv2d):
                layers[place], layers[place + 1] = nn.Identity(), doubling(conv)
    return network


def stand_in(network: nn.Module, kind: type[WinogradConv2d | Int8Conv2d]) -> None:
    """Put a faster kind of convolution in place of each that it suits."""
    for name, layer in network.named_children():
        if kind.suits(layer):
            setattr(network, name, kind(layer))
        else:
            stand_in(layer, kind)


def to_channels_last(network: M, device: torch.device) -> M:
    """Move a network to a device, with channels last, which convolves and pools far faster."""
    for module in network.to(device).modules():
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
            module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
        elif isinstance(module, nn.Conv3d) and device.type != "mps":
            module.weight.data = module.weight.data.to(memory_format=torch.channels_last_3d)
    return network


def save_model(folder: Path, card: AnyCard, weights: dict[str, Tensor]) -> None:
    """The card goes last, so a folder with a card always has its weights."""
    with replacing(folder / WEIGHTS_FILE) as path:
        path.write_bytes(save({key: value.cpu().contiguous() for key, value in weights.items()}))
    write_document(folder / CARD_FILE, card)
