"""Each training setting's type, label, meaning and range. A field is named by its key in recipes.

A recipe gives the values. A field has a default only if some recipes leave that setting out.
"""

import math
from dataclasses import MISSING, dataclass, field
from typing import Any, Literal

_BACKBONE = "A pre-trained model's name or run folder; for frame-heatmap, a hub name or a folder"
_PIXEL_MM = "The pixel size at which a frame is seen"


def _rule(
    name: str,
    meaning: str,
    least: float | None = None,
    most: float = math.inf,
    absent: Any = MISSING,
) -> Any:
    return field(default=absent, kw_only=True, metadata={"rule": (name, meaning, least, most)})


def _share(name: str, meaning: str) -> Any:
    return _rule(name, meaning, most=0.99)


@dataclass(frozen=True)
class TrainingSettings:
    epochs: int = _rule("Epochs", "Passes over the training cases")
    seed: int = _rule(
        "Random seed", "Draws the first weights, the batches and the validation patients", 0, 2**32
    )
    repeats: int = _rule("Repeated trainings", "Trains this many times, with successive seeds")
    folds: int = _rule(
        "Cross-validation folds", "Over 1: cross-validation, in which every patient is tested once"
    )
    split_seed: int = _rule(
        "Seed of the test split", "Draws the test patients, who are the same for every seed", 0
    )
    test_share: float = _share(
        "Test fraction, 0 to 1", "The share of patients held out for the test"
    )
    validation_share: float = _share(
        "Validation fraction, 0 to 1", "The share of the rest that chooses the epoch. 0: the last"
    )
    training_share: float = _rule(
        "Fraction trained on, 0 to 1", "Trains on only this share of the training patients", most=1
    )
    training_patients: int = _rule(
        "Most training patients", "Trains on at most this many patients. 0 for all", 0
    )
    batch_size: int = _rule(
        "Batch size", "ROIs, cores, slices or volumes in a batch, over all devices"
    )
    accumulate: int = _rule(
        "Batches an update", "Batches in an update. Lowered if an epoch would have under 6 updates"
    )
    draws_per_case: int = _rule(
        "Samples of each case", "ROIs, slices or views of each case in an epoch. 0 for all", 0
    )
    optimizer: Literal["adam", "adamw", "novograd"] = _rule(
        "Optimiser", "Adam's decay is L2; AdamW's decoupled"
    )
    learning_rate: float = _rule("Learning rate", "The peak rate")
    schedule: Literal["cosine", "one-cycle", "plateau", "constant"] = _rule(
        "Rate schedule", "How the rate changes"
    )
    warmup_share: float = _share("Warm-up, 0 to 1", "The share of training in which the rate rises")
    plateau_epochs: int = _rule(
        "Plateau, epochs", "Epochs with no lower validation loss until the rate falls tenfold"
    )
    weight_decay: float = _rule("Weight decay", "The optimiser's weight decay")
    clip_norm: float = _rule("Gradient clipping", "The largest gradient norm. 0 for no limit")
    patience: int = _rule(
        "Early stopping, epochs",
        "Stops after this many epochs with no better validation. 0 never does",
        0,
    )
    validate_every: int = _rule("Validate every, epochs", "Epochs between validations")


@dataclass(frozen=True)
class CoreSettings(TrainingSettings):
    min_coverage: float = _rule(
        "Needle coverage, 0 to 1", "How much of an ROI the needle must cover", most=1
    )
    min_involvement: float = _rule(
        "Involvement above, %", "Omits cancers of this percent or less. 0 keeps all", most=100
    )
    balance: bool = _rule("Balance the classes", "Keeps only as many benign cores as cancers")
    backbone: str = _rule("Pre-trained encoder", _BACKBONE, absent="")
    pretrain_epochs: int = _rule(
        "Pre-training epochs", "Epochs of VICReg first, if no backbone is given", 0, absent=0
    )
    frozen_norms: bool = _rule(
        "Freeze batch norms", "Keeps a pre-trained backbone's norm statistics", absent=False
    )
    augment: bool = _rule("Augment", "Whether training views are changed at random")
    phase_shift: bool = _rule("Random phase shift", "Turns each ROI's carrier by a random phase")
    envelope_distortion: float = _rule(
        "Envelope distortion", "The strength of a random gain along depth"
    )
    invert: bool = _rule("Random inversion", "Inverts half of the ROIs")
    flips: bool = _rule("Random flips", "Mirrors half of the ROIs on each axis")
    crop_area: float = _rule(
        "Smallest crop, 0 to 1", "The least area of a random crop. 1 for no crop", 0.05, 1
    )
    roi_rows: int = _rule("ROI height, pixels", "An ROI's height after resizing")
    roi_columns: int = _rule("ROI width, pixels", "An ROI's width after resizing")


@dataclass(frozen=True)
class VicregSettings(CoreSettings):
    invariance_weight: float = _rule(
        "Invariance weight", "VICReg's weight on the two views agreeing"
    )
    variance_weight: float = _rule("Variance weight", "VICReg's weight on each feature varying")
    covariance_weight: float = _rule(
        "Covariance weight", "VICReg's weight on features being uncorrelated"
    )


@dataclass(frozen=True)
class BagSettings(CoreSettings):
    aggregator_learning_rate: float = _rule(
        "Aggregator's learning rate", "The peak rate of everything after the backbone"
    )
    aggregator_warmup_share: float = _share(
        "Aggregator warm-up, 0 to 1", "The warm-up share of everything after the backbone"
    )
    roi_dropout: float = _share(
        "ROI dropout, 0 to 1", "The share of a core's ROIs that each training pass leaves out"
    )
    position_dropout: bool = _rule(
        "Position dropout",
        "Hides some ROIs' positions in training, so that a needle may lie anywhere",
        absent=False,
    )


@dataclass(frozen=True)
class RoiSettings(CoreSettings):
    frozen_backbone: bool = _rule("Freeze the encoder", "Trains the linear head alone")


@dataclass(frozen=True)
class CoTeachingSettings(CoreSettings):
    forget_share: float = _share(
        "Forget rate, 0 to 1", "The share of each batch that co-teaching distrusts"
    )
    forget_epochs: int = _rule(
        "Forget ramp, epochs", "Epochs over which the distrusted share rises from 0"
    )
    anneal_epochs: int = _rule(
        "Annealing, epochs", "Epochs over which the evidential loss's divergence comes in"
    )


@dataclass(frozen=True)
class HeatmapSettings(TrainingSettings):
    backbone: str = _rule("Pre-trained encoder", _BACKBONE)
    frozen_encoder: bool = _rule(
        "Freeze the encoder", "Keeps a pre-trained encoder's weights as they are"
    )
    encoder_learning_rate: float = _rule("Encoder's learning rate", "The encoder's peak rate")
    pixel_mm: float = _rule("Pixel size, mm", _PIXEL_MM)
    scales: int = _rule("Image scales", "How many sizes of each frame the encoder sees", most=4)
    decoder_width: int = _rule("Decoder channels", "The channels of the decoder's convolutions")
    psa: bool = _rule(
        "Use PSA", "Gives the model each patient's PSA. It then scores nobody without one"
    )
    age: bool = _rule(
        "Use age", "Gives the model each patient's age. It then scores nobody without one"
    )
    linear_penalty: float = _rule(
        "Linear fit's penalty", "The L2 penalty of the linear fit that training starts from", 1e-6
    )
    entropy_weight: float = _rule(
        "Entropy weight", "The weight on the map's mean entropy in the needle"
    )
    shift_mm: float = _rule(
        "Random shift, mm", "The largest random shift of a training frame", most=100
    )
    benign_of_cancer_patients: bool = _rule(
        "Use all benign cores", "Also trains on benign cores of men who have cancer"
    )


@dataclass(frozen=True)
class SliceSettings(TrainingSettings):
    augmentation: Literal["paper", "authors", "upright", "none"] = _rule(
        "Augmentation", "For slices: the paper's set, its code's, or one that keeps the probe below"
    )
    noise: float = _rule(
        "Added noise, 0 to 1", "The largest deviation of added noise, on a scale of 0 to 1", most=1
    )


@dataclass(frozen=True)
class VolumeSettings(TrainingSettings):
    no_gland_share: float = _share("Empty views, 0 to 1", "The share of views that hold no gland")
    crosswise_share: float = _share(
        "Turned views, 0 to 1", "The share of views turned a quarter about the depth axis"
    )


@dataclass(frozen=True)
class FrameSettings(TrainingSettings):
    probe: Literal["find", "top", "bottom"] = _rule(
        "Probe's edge", "The edge of each frame that the probe is on"
    )


@dataclass(frozen=True)
class TeacherSettings(TrainingSettings):
    teacher: str = _rule(
        "Model to adapt", "The gland or frame model to adapt: a name or a run folder"
    )
    method: Literal["distil", "fine-tune", "last-layer"] = _rule("Method", "How to adapt")
    distillation: float = _rule(
        "Distillation weight", "Lambda: the weight on keeping the teacher's features"
    )
    old_data: str = _rule(
        "Earlier sites' folders",
        "Folders from earlier sites, parted as in PATH, to measure forgetting on",
    )


@dataclass(frozen=True)
class AdaptSettings(TeacherSettings, SliceSettings, VolumeSettings):
    slices_per_draw: int = _rule(
        "Slices a sample", "For a slice teacher: multiplies batch_size and draws_per_case"
    )
    learn_pose: bool = _rule(
        "Train probe finding",
        "Also trains the part that finds the probe. It needs many volumes",
        absent=False,
    )


@dataclass(frozen=True)
class CardSettings:
    """Settings that `Job.card_fields` copies to the model's card, where programs read them."""

    backbone_width: int = _rule("Encoder channels", "The ResNet's first width")
    width: int = _rule("Network width", "The transformer's width, or a U-Net's first")
    blocks: int = _rule("Transformer blocks", "Transformer blocks")
    heads: int = _rule("Attention heads", "Attention heads")
    mlp_width: int = _rule("MLP width", "The width of each block's MLP")
    dropout: float = _share("Dropout, 0 to 1", "Dropout in the transformer")
    spacing_mm: float = _rule("Voxel size, mm", "The voxel size at which the whole volume is seen")
    pixel_mm: float = _rule("Pixel size, mm", _PIXEL_MM)
    cube: int = _rule("Training view, voxels", "The side of a training view, in voxels")
    glance: int = _rule(
        "Overview, voxels", "The side of the small view that shows which way is up: 16 or 32"
    )
    slices: int = _rule("Slices an input", "Neighbouring slices in one input: 1, 3, 5, 7 or 9")
    filters: int = _rule("First layer's channels", "The network's first width")
    levels: int = _rule("U-Net levels", "How many times the network halves its input")
    dimensions: int = _rule("Dimensions", "2 for slices, 3 for the whole stack at once", 2, 3)
    rows: int = _rule("Slice height, pixels", "A slice's height after resizing")
    columns: int = _rule("Slice width, pixels", "A slice's width after resizing")
    slice_mm: float = _rule("Slice spacing, mm", "The distance between slices. 0 keeps the file's")
    depth: int = _rule("Stack depth, slices", "The slices in a 3D network's input")
    clahe: bool = _rule("Equalise contrast", "Equalises each slice's contrast in 4 x 4 tiles")
    postprocess: Literal["median", "smooth", "none"] = _rule(
        "Post-processing", "How the answer is made one body"
    )
    refine: bool = _rule(
        "Refine an outline",
        "Sees only what surrounds the default model's outline, and adds to that",
    )
