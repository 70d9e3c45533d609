"""Each training setting's type, meaning and range. A field's name is its key in recipes and runs.

A recipe gives the values. A field has a default only if some recipes leave that setting out.
"""

import math
from dataclasses import MISSING, dataclass, field
from typing import Any, Literal

_BACKBONE = "A pre-trained model's name or run folder; for frame-heatmap, a hub name or a folder"
_PIXEL_MM = "The pixel size at which a frame is seen"


def _rule(
    meaning: str, least: float | None = None, most: float = math.inf, absent: Any = MISSING
) -> Any:
    return field(default=absent, kw_only=True, metadata={"rule": (meaning, least, most)})


def _share(meaning: str) -> Any:
    return _rule(meaning, most=0.99)


@dataclass(frozen=True)
class TrainingSettings:
    epochs: int = _rule("Passes over the training cases")
    seed: int = _rule("Draws the first weights, the batches and the validation patients", 0, 2**32)
    repeats: int = _rule("Trains this many times, with successive seeds")
    folds: int = _rule("Over 1: cross-validation, in which every patient is tested once")
    split_seed: int = _rule("Draws the test patients, who are the same for every seed", 0)
    test_share: float = _share("The share of patients held out for the test")
    validation_share: float = _share("The share of the rest that chooses the epoch. 0: the last")
    training_share: float = _rule("Trains on only this share of the training patients", most=1)
    training_patients: int = _rule("Trains on at most this many patients. 0 for all", 0)
    batch_size: int = _rule("ROIs, cores, slices or volumes in a batch, over all devices")
    accumulate: int = _rule("Batches in an update. Lowered if an epoch would have under 6 updates")
    draws_per_case: int = _rule("ROIs, slices or views of each case in an epoch. 0 for all", 0)
    optimizer: Literal["adam", "adamw", "novograd"] = _rule("Adam's decay is L2; AdamW's decoupled")
    learning_rate: float = _rule("The peak rate")
    schedule: Literal["cosine", "one-cycle", "plateau", "constant"] = _rule("How the rate changes")
    warmup_share: float = _share("The share of training in which the rate rises")
    plateau_epochs: int = _rule("Epochs with no lower validation loss until the rate falls tenfold")
    weight_decay: float = _rule("The optimiser's weight decay")
    clip_norm: float = _rule("The largest gradient norm. 0 for no limit")
    patience: int = _rule("Stops after this many epochs with no better validation. 0 never does", 0)
    validate_every: int = _rule("Epochs between validations")


@dataclass(frozen=True)
class CoreSettings(TrainingSettings):
    min_coverage: float = _rule("How much of an ROI the needle must cover", most=1)
    min_involvement: float = _rule("Omits cancers of this percent or less. 0 keeps all", most=100)
    balance: bool = _rule("Keeps only as many benign cores as cancers")
    backbone: str = _rule(_BACKBONE, absent="")
    pretrain_epochs: int = _rule("Epochs of VICReg first, if no backbone is given", 0, absent=0)
    frozen_norms: bool = _rule("Keeps a pre-trained backbone's norm statistics", absent=False)
    augment: bool = _rule("Whether training views are changed at random")
    phase_shift: bool = _rule("Turns each ROI's carrier by a random phase")
    envelope_distortion: float = _rule("The strength of a random gain along depth")
    invert: bool = _rule("Inverts half of the ROIs")
    flips: bool = _rule("Mirrors half of the ROIs on each axis")
    crop_area: float = _rule("The least area of a random crop. 1 for no crop", 0.05, 1)
    roi_rows: int = _rule("An ROI's height after resizing")
    roi_columns: int = _rule("An ROI's width after resizing")


@dataclass(frozen=True)
class VicregSettings(CoreSettings):
    invariance_weight: float = _rule("VICReg's weight on the two views agreeing")
    variance_weight: float = _rule("VICReg's weight on each feature varying")
    covariance_weight: float = _rule("VICReg's weight on features being uncorrelated")


@dataclass(frozen=True)
class BagSettings(CoreSettings):
    aggregator_learning_rate: float = _rule("The peak rate of everything after the backbone")
    aggregator_warmup_share: float = _share("The warm-up share of everything after the backbone")
    roi_dropout: float = _share("The share of a core's ROIs that each training pass leaves out")
    position_dropout: bool = _rule(
        "Hides some ROIs' positions in training, so that a needle may lie anywhere", absent=False
    )


@dataclass(frozen=True)
class RoiSettings(CoreSettings):
    frozen_backbone: bool = _rule("Trains the linear head alone")


@dataclass(frozen=True)
class CoTeachingSettings(CoreSettings):
    forget_share: float = _share("The share of each batch that co-teaching distrusts")
    forget_epochs: int = _rule("Epochs over which the distrusted share rises from 0")
    anneal_epochs: int = _rule("Epochs over which the evidential loss's divergence comes in")


@dataclass(frozen=True)
class HeatmapSettings(TrainingSettings):
    backbone: str = _rule(_BACKBONE)
    frozen_encoder: bool = _rule("Keeps a pre-trained encoder's weights as they are")
    encoder_learning_rate: float = _rule("The encoder's peak rate")
    pixel_mm: float = _rule(_PIXEL_MM)
    scales: int = _rule("How many sizes of each frame the encoder sees", most=4)
    decoder_width: int = _rule("The channels of the decoder's convolutions")
    psa: bool = _rule("Gives the model each patient's PSA. It then scores nobody without one")
    age: bool = _rule("Gives the model each patient's age. It then scores nobody without one")
    linear_penalty: float = _rule(
        "The L2 penalty of the linear fit that training starts from", 1e-6
    )
    entropy_weight: float = _rule("The weight on the map's mean entropy in the needle")
    shift_mm: float = _rule("The largest random shift of a training frame", most=100)
    benign_of_cancer_patients: bool = _rule("Also trains on benign cores of men who have cancer")


@dataclass(frozen=True)
class SliceSettings(TrainingSettings):
    augmentation: Literal["paper", "authors", "upright", "none"] = _rule(
        "For slices: the paper's set, its code's, or one that keeps the probe below"
    )
    noise: float = _rule("The largest deviation of added noise, on a scale of 0 to 1", most=1)


@dataclass(frozen=True)
class VolumeSettings(TrainingSettings):
    no_gland_share: float = _share("The share of views that hold no gland")
    crosswise_share: float = _share("The share of views turned a quarter about the depth axis")


@dataclass(frozen=True)
class FrameSettings(TrainingSettings):
    probe: Literal["find", "top", "bottom"] = _rule("The edge of each frame that the probe is on")


@dataclass(frozen=True)
class TeacherSettings(TrainingSettings):
    teacher: str = _rule("The gland or frame model to adapt: a name or a run folder")
    method: Literal["distil", "fine-tune", "last-layer"] = _rule("How to adapt")
    distillation: float = _rule("Lambda: the weight on keeping the teacher's features")
    old_data: str = _rule("Folders from earlier sites, parted as in PATH, to measure forgetting on")


@dataclass(frozen=True)
class AdaptSettings(TeacherSettings, SliceSettings, VolumeSettings):
    slices_per_draw: int = _rule("For a slice teacher: multiplies batch_size and draws_per_case")
    learn_pose: bool = _rule(
        "Also trains the part that finds the probe. It needs many volumes", absent=False
    )


@dataclass(frozen=True)
class CardSettings:
    """Settings that `Job.card_fields` copies to the model's card, where programs read them."""

    backbone_width: int = _rule("The ResNet's first width")
    width: int = _rule("The transformer's width, or a U-Net's first")
    blocks: int = _rule("Transformer blocks")
    heads: int = _rule("Attention heads")
    mlp_width: int = _rule("The width of each block's MLP")
    dropout: float = _share("Dropout in the transformer")
    spacing_mm: float = _rule("The voxel size at which the whole volume is seen")
    pixel_mm: float = _rule(_PIXEL_MM)
    cube: int = _rule("The side of a training view, in voxels")
    glance: int = _rule("The side of the small view that shows which way is up: 16 or 32")
    slices: int = _rule("Neighbouring slices in one input: 1, 3, 5, 7 or 9")
    filters: int = _rule("The network's first width")
    levels: int = _rule("How many times the network halves its input")
    dimensions: int = _rule("2 for slices, 3 for the whole stack at once", 2, 3)
    rows: int = _rule("A slice's height after resizing")
    columns: int = _rule("A slice's width after resizing")
    slice_mm: float = _rule("The distance between slices. 0 keeps the file's")
    depth: int = _rule("The slices in a 3D network's input")
    clahe: bool = _rule("Equalises each slice's contrast in 4 x 4 tiles")
    postprocess: Literal["median", "smooth", "none"] = _rule("How the answer is made one body")
    refine: bool = _rule("Sees only what surrounds the default model's outline, and adds to that")
