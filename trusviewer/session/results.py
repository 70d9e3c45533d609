"""A model's answers, as a case holds them and as a study stores them."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Patch
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.inference.bags import Bag
from trusviewer.inference.card import CoreCard
from trusviewer.inference.score import CoreScore
from trusviewer.rf.rois import RoiGrid
from trusviewer.study.study import Result

_THUMBNAIL_SHAPE = (78, 128)


@dataclass(frozen=True, eq=False)
class ScoredFrame:
    score: CoreScore
    input_key: str
    """Of the needle and the spacing that were scored. With any other, it is out of date."""
    thumbnail_db: NDArray[np.float32]


def input_key(frame: Frame, needle: Needle | PaintedNeedle | None) -> str:
    if isinstance(needle, Needle):
        region = (np.round([*needle.entry_mm, *needle.tip_mm, needle.width_mm], 4) + 0.0).tobytes()
    else:
        region = np.packbits(needle.inside).tobytes() if needle else b""
    return hashlib.sha256(region + repr(frame.spacing_mm).encode()).hexdigest()[:16]


def thumbnail(
    picture: NDArray[Any], shape: tuple[int, int] = _THUMBNAIL_SHAPE
) -> NDArray[np.float32]:
    for axis, wanted in enumerate(shape):
        starts = np.unique(np.linspace(0, picture.shape[axis], wanted, endpoint=False).astype(int))
        counts = np.diff(starts, append=picture.shape[axis])
        picture = np.add.reduceat(picture, starts, axis) / np.expand_dims(counts, 1 - axis)
    return picture.astype(np.float32)


def stored_mask(mask: Mask, image_digest: str, model_digest: str) -> Result:
    patch = Patch.of("", (slice(0, None),) * 3, mask.inside_zyx)
    assert patch is not None
    facts = {"made_by": mask.made_by, "corner": patch.corner_zyx, "shape": patch.shape_zyx}
    return Result(
        0, image_digest, model_digest, facts | {"spacing_mm": mask.grid.spacing_mm}, patch.bits
    )


def restored_mask(result: Result, volume: Volume) -> Mask:
    inside, facts = np.zeros(volume.grid.shape_zyx, bool), result.facts
    Patch("", tuple(facts["corner"]), tuple(facts["shape"]), result.bits).apply(inside)
    return Mask(inside, volume.grid, volume.simulated, Review.UNREVIEWED, facts["made_by"])


def stored_score(scored: ScoredFrame, image_digest: str, model_digest: str) -> Result:
    score = scored.score
    card = score.card.model_copy(update={"trained_positions": [], "settings": {}, "notes": ""})
    facts = {
        "input": scored.input_key,
        "card": card.model_dump(mode="json"),
        "spacing_mm": score.bag.grid.spacing_mm,
        "cancer_probability": score.cancer_probability,
        "positions": score.bag.positions.tolist(),
        "benign": score.benign.tolist(),
        "cancer": score.cancer.tolist(),
    }
    return Result(score.time_index, image_digest, model_digest, facts)


def restored_score(result: Result, frame: Frame, picture_db: NDArray[Any]) -> ScoredFrame:
    facts = result.facts
    grid = RoiGrid.of(replace(frame, spacing_mm=tuple(facts["spacing_mm"])))
    score = CoreScore(
        facts["cancer_probability"],
        Bag(grid, np.array(facts["positions"], np.int64)),
        np.array(facts["benign"], np.float32),
        np.array(facts["cancer"], np.float32),
        CoreCard.model_validate(facts["card"]),
        result.time_index,
    )
    return ScoredFrame(score, facts["input"], thumbnail(picture_db))
