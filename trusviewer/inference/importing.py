"""Converts a checkpoint of the CoordDR-UNet authors' code into a model folder."""

import pickle
import re
from pathlib import Path

import torch
from torch import Tensor

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.formats.documents import validated
from trusviewer.inference.card import ANY_CARD, CARD_FILE
from trusviewer.inference.library import checked_name, kept_folders, user_folder
from trusviewer.inference.model import Model
from trusviewer.inference.published import MAX_CHECKPOINT_BYTES, PUBLISHED, blob_hash, download
from trusviewer.inference.weights import build_network, fits, save_model, with_weights

Weights = dict[str, Tensor]
_UNET_NAMES = {
    r"Conv(\d)\.conv": ("down.{}", 1),
    r"Up(\d)\.up": ("up.{}", 2),
    r"Up_conv(\d)\.conv": ("merge.{}", 2),
    r"Att(\d)\.W_g": ("gates.{}.from_below", 2),
    r"Att(\d)\.W_x": ("gates.{}.from_skip", 2),
    r"Att(\d)\.psi": ("gates.{}.gate", 2),
}
"""The start of a key of their UNets; ours; and the number at which they start counting."""


def import_checkpoint(path: Path, name: str | None = None, clahe: bool = True) -> Model:
    """Add a checkpoint to the user's models. Its keys tell the architecture and its sizes."""
    with about(path):
        architecture, sizes, weights = _recognised(_tensors(path))
        genuine = blob_hash(path) in {each.blob_hash for each in PUBLISHED.values()}
        name = name or ("coorddr-authors" if genuine else f"{architecture}-imported")
        preparation = {"rows": 128, "columns": 160, "slice_mm": 0, "depth": 80, "clahe": clahe}
        fields = {
            "name": name,
            "architecture": architecture,
            "sizes": sizes,
            "preparation": preparation | {"style": "authors", "postprocess": "median"},
            "trained_on": {"simulated": 0, "real": 0, "patients": 0},
            "imported_from": "its authors' end-fire scans"
            if genuine
            else "unknown data (imported)",
            "recipe": "import",
            "settings": {},
            "notes": "Its training patients are not known, so no case can be marked as one.",
        }
        card = validated(ANY_CARD, fields)
        if not fits(card, {key: value.shape for key, value in weights.items()}):
            raise TrusError(f"its tensors do not fit {architecture}")
        network = with_weights(build_network(card), weights)
    save_model(folder := _free_folder(name), card, network.state_dict())
    return Model.find(folder)


def download_model(name: str, progress: Progress = unwatched) -> Model:
    _free_folder(name)
    model = import_checkpoint(path := download(name, progress), name)
    path.unlink()
    return model


def _free_folder(name: str) -> Path:
    taken = {each.name.lower() for each in kept_folders() if (each / CARD_FILE).exists()}
    if checked_name(name).lower() in taken:
        raise TrusError(f"there is already a model named {name}")
    return user_folder("models") / name


def _tensors(path: Path) -> Weights:
    if path.stat().st_size > MAX_CHECKPOINT_BYTES:
        raise TrusError(
            f"it is over {MAX_CHECKPOINT_BYTES >> 20} MB, too large for such a checkpoint"
        )
    only_tensors = "it holds something other than named tensors, and was not loaded"
    try:
        found = torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise TrusError(f"not a checkpoint, or {only_tensors}") from error
    except Exception as error:  # Damage surfaces from the unpickler as almost any kind of error.
        raise TrusError("not a PyTorch checkpoint, or a damaged one") from error
    if not isinstance(found, dict) or not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in found.items()
    ):
        raise TrusError(only_tensors)
    return {key.removeprefix("module."): value for key, value in found.items()}


def _recognised(theirs: Weights) -> tuple[str, dict[str, int], Weights]:
    if (first := theirs.get("encoder.encoder1.0.weight")) is not None:
        weights = {
            key: each for key, each in theirs.items() if not key.startswith("encoder.conv1_1.")
        }
        architecture = "coorddr-unet" if "encoder.encoder1.6.conv1.weight" in theirs else "dr-unet"
        levels = sum(bool(re.fullmatch(r"encoder\.encoder\d\.0\.weight", key)) for key in theirs)
    elif (first := theirs.get("Conv1.conv.0.weight")) is not None:
        weights = {_unet_key(key): each for key, each in theirs.items()}
        architecture = "attention-unet" if "Att2.psi.0.weight" in theirs else "unet"
        levels = sum(bool(re.fullmatch(r"Up\d\.up\.1\.weight", key)) for key in theirs)
    if first is None or first.ndim != 4:
        raise TrusError("its keys are not those of the authors' CoordDR-UNet or of its siblings")
    filters, slices = first.shape[:2]
    return (
        architecture,
        {"slices": slices, "filters": filters, "levels": levels, "dimensions": 2},
        weights,
    )


def _unet_key(key: str) -> str:
    for theirs, (ours, first) in _UNET_NAMES.items():
        if match := re.match(theirs, key):
            return ours.format(int(match[1]) - first) + key[match.end() :]
    return re.sub(r"^Conv\.", "head.", key)
