"""A pretrained encoder's weights, from a folder or, when the user names one there, from the hub."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from math import isqrt
from pathlib import Path

from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.documents import validated
from trusviewer.inference.card import EncoderSizes
from trusviewer.inference.weights import with_weights
from trusviewer.nets.encoders import Encoder

_WEIGHTS, _CONFIG = "model.safetensors", "config.json"
_UNSUPPORTED = (
    "it is not an encoder that loads here: a plain ResNet as timm names its weights, or DINOv2 as "
    "transformers does"
)
_NOT_OF_THE_ENCODER = ("fc.", "embeddings.mask_token")


@dataclass(frozen=True, eq=False)
class Pretrained:
    credit: str
    """The hub name. A folder's path may name a person, so a card never holds it."""
    file: Path
    sizes: EncoderSizes
    weights: dict[str, Tensor]

    def load_into(self, encoder: Encoder) -> None:
        wanted = encoder.state_dict()
        # Some files leave out the norms' counters, which only training from scratch reads.
        counters = {key: value for key, value in wanted.items() if key.endswith("_tracked")}
        weights = counters | self.weights
        with about(self.file):
            if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in wanted.items()}:
                raise TrusError(_UNSUPPORTED)
            with_weights(encoder, weights)


def read_pretrained(backbone: str) -> Pretrained:
    """`backbone` is a full path, or else a hub name, as `jobs.request` leaves it."""
    on_disk = Path(backbone).is_absolute()
    file = Path(backbone) if on_disk else _from_hub(backbone)
    with about(file):
        if file.is_dir() and not (file := file / _WEIGHTS).is_file():
            raise TrusError(f"it holds no {_WEIGHTS}")
        try:
            stored = load_file(file)
        except SafetensorError as error:
            raise TrusError("the weights are damaged, or not in the safetensors format") from error
        weights = {k: v for k, v in stored.items() if not k.startswith(_NOT_OF_THE_ENCODER)}
        try:
            found = _resnet(weights) if "conv1.weight" in weights else _dinov2(weights, file)
        except (LookupError, ValueError, TypeError, RecursionError) as error:
            raise TrusError(_UNSUPPORTED) from error
        sizes: EncoderSizes = validated(TypeAdapter(EncoderSizes), found)
    credit = f"pretrained {sizes.kind} weights from a folder" if on_disk else backbone
    return Pretrained(credit, file, sizes, weights)


def _from_hub(name: str) -> Path:
    """The folder of a hub model. The network is used only if it has not been fetched before."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(name, _WEIGHTS), str):
            return Path(cached).parent
        return Path(snapshot_download(name, allow_patterns=[_CONFIG, _WEIGHTS]))
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        raise TrusError(
            f"the backbone {name} is no folder, and could not be fetched from the Hugging Face Hub "
            f"({type(error).__name__}); check its name and the network, or give a folder"
        ) from error


def _resnet(weights: dict[str, Tensor]) -> dict[str, object]:
    stages = Counter(key[5] for key in weights if re.fullmatch(r"layer\d\.\d+\.conv1\.weight", key))
    return {
        "kind": "resnet",
        "width": len(weights["conv1.weight"]),
        "blocks": [stages[stage] for stage in "1234"],
        "bottleneck": "layer1.0.conv3.weight" in weights,
    }


def _dinov2(weights: dict[str, Tensor], file: Path) -> dict[str, object]:
    width, _, patch, _ = weights["embeddings.patch_embeddings.projection.weight"].shape
    if not (config := file.with_name(_CONFIG)).is_file():
        raise TrusError(f"DINOv2 needs its {_CONFIG} beside it, for the number of heads")
    return {
        "kind": "dinov2",
        "width": width,
        "blocks": sum(key.endswith(".norm1.weight") for key in weights),
        "heads": json.loads(config.read_bytes())["num_attention_heads"],
        "mlp_width": len(weights["encoder.layer.0.mlp.fc1.weight"]),
        "patch": patch,
        "grid": isqrt(weights["embeddings.position_embeddings"].shape[1] - 1),
    }
