"""What each training setting means, and the values that it may take."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from trusviewer.domain.errors import TrusError

Setting = bool | int | float | str
Settings = dict[str, Setting]
MODEL_SETTINGS, FOLDER_SETTINGS = ("backbone", "teacher"), ("old_data",)
_BOTH_EPOCHS = ("epochs", "pretrain_epochs")
_SWITCHES = {"true": True, "false": False}


@dataclass(frozen=True)
class Rule:
    meaning: str
    least: float | None = None
    """By default 1 for a whole number, and 0 for any other."""
    most: float = math.inf
    choices: tuple[str, ...] = ()


def _share(meaning: str) -> Rule:
    return Rule(meaning, most=0.99)


def _choice(meaning: str, choices: str) -> Rule:
    return Rule(meaning, choices=tuple(choices.split()))


RULES = {
    "epochs": Rule("Passes over the training cases"),
    "seed": Rule("Draws the first weights, the batches and the validation patients", 0, 2**32),
    "repeats": Rule("Trains this many times, with successive seeds"),
    "folds": Rule("Over 1: cross-validation, in which every patient is tested once"),
    "split_seed": Rule("Draws the test patients, who are the same for every seed", 0),
    "test_share": _share("The share of patients held out for the test"),
    "validation_share": _share("The share of the rest that chooses the epoch. 0 keeps the last"),
    "training_share": Rule("Trains on only this share of the training patients", most=1),
    "training_patients": Rule("Trains on at most this many patients. 0 for all", 0),
    "batch_size": Rule("ROIs, cores, slices or volumes in a batch, over all devices"),
    "accumulate": Rule("Batches in an update. Lowered if an epoch would have under 6 updates"),
    "draws_per_case": Rule("ROIs, slices or views of each case in an epoch. 0 for all it has", 0),
    "optimizer": _choice("Adam's weight decay is L2; AdamW's is decoupled", "adam adamw novograd"),
    "learning_rate": Rule("The peak rate"),
    "aggregator_learning_rate": Rule("The peak rate of everything after the backbone"),
    "schedule": _choice("How the rate changes", "cosine one-cycle plateau constant"),
    "warmup_share": _share("The share of training in which the rate rises"),
    "aggregator_warmup_share": _share("The same, for everything after the backbone"),
    "plateau_epochs": Rule("Epochs with no lower validation loss before the rate falls tenfold"),
    "weight_decay": Rule("The optimiser's weight decay"),
    "clip_norm": Rule("The largest gradient norm. 0 for no limit"),
    "patience": Rule("Stops after this many epochs with no better validation. 0 never does", 0),
    "validate_every": Rule("Epochs between validations"),
    "min_coverage": Rule("How much of an ROI the needle must cover", most=1),
    "min_involvement": Rule("Leaves out cancers of this percent or less. 0 keeps all", most=100),
    "balance": Rule("Keeps only as many benign cores as cancers"),
    "backbone": Rule("A pre-trained model's name or run folder"),
    "pretrain_epochs": Rule("Epochs of VICReg first, if no backbone is given. 0 for none", 0),
    "frozen_backbone": Rule("Trains the linear head alone"),
    "frozen_norms": Rule("Keeps the running statistics of a pre-trained backbone's norms"),
    "roi_dropout": _share("The share of a core's ROIs that each training pass leaves out"),
    "augment": Rule("Whether training views are changed at random"),
    "phase_shift": Rule("Turns each ROI's carrier by a random phase"),
    "envelope_distortion": Rule("The strength of a random gain along depth"),
    "invert": Rule("Inverts half of the ROIs"),
    "flips": Rule("Mirrors half of the ROIs on each axis"),
    "crop_area": Rule("The least area of a random crop. 1 for no crop", 0.05, 1),
    "roi_rows": Rule("An ROI's height after resizing"),
    "roi_columns": Rule("An ROI's width after resizing"),
    "backbone_width": Rule("The ResNet's first width"),
    "width": Rule("The transformer's width, or the 3D U-Net's first"),
    "blocks": Rule("Transformer blocks"),
    "heads": Rule("Attention heads"),
    "mlp_width": Rule("The width of each block's MLP"),
    "dropout": _share("Dropout in the transformer"),
    "invariance_weight": Rule("VICReg's weight on the two views agreeing"),
    "variance_weight": Rule("VICReg's weight on each feature varying"),
    "covariance_weight": Rule("VICReg's weight on features being uncorrelated"),
    "forget_share": _share("The share of each batch that co-teaching distrusts"),
    "forget_epochs": Rule("Epochs over which that share rises from 0"),
    "anneal_epochs": Rule("Epochs over which the evidential loss's divergence comes in"),
    "spacing_mm": Rule("The voxel size at which the whole volume is seen"),
    "cube": Rule("The side of a training view, in voxels"),
    "glance": Rule("The side of the small view that shows which way is up: 16 or 32"),
    "no_gland_share": _share("The share of views that hold no gland"),
    "crosswise_share": _share("The share of views turned a quarter about the depth axis"),
    "slices": Rule("Neighbouring slices in one input: 1, 3, 5, 7 or 9"),
    "filters": Rule("The network's first width"),
    "levels": Rule("How many times the network halves its input"),
    "dimensions": Rule("2 for slices, 3 for the whole stack at once", 2, 3),
    "rows": Rule("A slice's height after resizing"),
    "columns": Rule("A slice's width after resizing"),
    "slice_mm": Rule("The distance between slices. 0 keeps the file's"),
    "depth": Rule("The slices in a 3D network's input"),
    "clahe": Rule("Equalises each slice's contrast in 4 x 4 tiles"),
    "postprocess": _choice("How the answer is made one body", "median smooth none"),
    "refine": Rule("Sees only the surroundings of the default model's outline, and adds to that"),
    "augmentation": _choice(
        "For slices: the paper's set, its code's, or one that keeps the probe below",
        "paper authors upright none",
    ),
    "noise": Rule("The largest deviation of added noise, on a scale of 0 to 1", most=1),
    "teacher": Rule("The gland model to adapt: a name or a run folder"),
    "method": _choice("How to adapt", "distil fine-tune last-layer"),
    "distillation": Rule("Lambda: the weight on keeping the teacher's features"),
    "slices_per_draw": Rule("For a teacher of slices: multiplies batch_size and draws_per_case"),
    "old_data": Rule("Folders from earlier sites, parted as in PATH, to measure forgetting on"),
}


def with_changes(settings: Settings, changes: Iterable[str]) -> Settings:
    """Apply `KEY=VALUE` changes. A value must be of its default's type.

    Pre-training keeps its proportion to `epochs`, unless it is changed too.
    """
    changed: Settings = {}
    for change in changes:
        key, _, text = (part.strip() for part in change.partition("="))
        if key not in settings:
            raise TrusError(f"there is no setting {key!r}; choose {', '.join(settings)}")
        changed[key] = _parse(key, text, type(settings[key]))
    if "epochs" in changed and settings.get("pretrain_epochs"):
        old = {key: _parse(key, as_text(settings[key]), int) for key in _BOTH_EPOCHS}
        scaled = int(old["pretrain_epochs"]) * int(changed["epochs"]) / int(old["epochs"])
        changed.setdefault("pretrain_epochs", max(round(scaled), 1))
    return settings | changed


def checked(settings: Settings, defaults: Settings) -> Settings:
    """Each value as its default's type, if it has a default and may take that value."""
    if unknown := settings.keys() - RULES.keys():
        raise TrusError(f"there is no setting {min(unknown)!r}")
    return {
        key: _parse(key, as_text(value), type(defaults.get(key, value)))
        for key, value in settings.items()
    }


def as_text(value: Setting) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _parse(key: str, text: str, kind: type[Setting]) -> Setting:
    rule = RULES[key]
    if kind is str:
        if rule.choices and text.lower() not in rule.choices:
            raise TrusError(f"{key} must be one of {', '.join(rule.choices)}, not {text!r}")
        return text.lower() if rule.choices else text
    if kind is bool:
        if text.lower() not in _SWITCHES:
            raise TrusError(f"{key} must be true or false, not {text!r}")
        return _SWITCHES[text.lower()]
    least = (kind is int) if rule.least is None else rule.least
    with suppress(ValueError):
        value = int(text) if kind is int else float(text)
        if least <= value <= min(rule.most, 2**62):
            return value
    span = f"{least:g} or more" if math.isinf(rule.most) else f"from {least:g} to {rule.most:g}"
    raise TrusError(f"{key} must be a {'whole ' * (kind is int)}number, {span}, not {text!r}")
