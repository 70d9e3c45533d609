"""A model's answers, as a case holds them and as a study stores them."""

import base64
import hashlib
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Patch
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.volume import Mask, Review, Uncertainty, Volume
from trusviewer.inference.bags import Bag
from trusviewer.inference.card import CoreCard
from trusviewer.inference.score import CoreScore
from trusviewer.rf.rois import RoiGrid
from trusviewer.session.loading.images import Outline
from trusviewer.study.records import Result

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


def stored_outline(outline: Outline, image_digest: str, model_digest: str) -> Result:
    mask, patch = outline.mask, outline.packed
    assert patch is not None
    facts = {"made_by": mask.made_by, "corner": patch.corner_zyx, "shape": patch.shape_zyx}
    appraisal = mask.appraisal and _stored_appraisal(mask.appraisal)
    more = {"spacing_mm": mask.grid.spacing_mm, "appraisal": appraisal}
    return Result(0, image_digest, model_digest, facts | more, patch.bits)


def _stored_appraisal(appraisal: Uncertainty) -> dict[str, Any]:
    return {
        "confidence": appraisal.confidence,
        "doubt": base64.b64encode(zlib.compress(appraisal.doubt_zyx.tobytes())).decode(),
        "shape": appraisal.doubt_zyx.shape,
        "box": [(int(side.start), int(side.stop)) for side in appraisal.box_zyx],
        "along_probe": appraisal.along_probe,
        "toward_probe": appraisal.toward_probe,
    }


def _restored_appraisal(facts: dict[str, Any]) -> Uncertainty:
    doubt = np.frombuffer(zlib.decompress(base64.b64decode(facts["doubt"])), np.uint8)
    return Uncertainty(
        facts["confidence"],
        doubt.reshape(facts["shape"]),
        tuple(slice(*side) for side in facts["box"]),
        facts["along_probe"],
        tuple(facts["toward_probe"]),
    )


def restored_mask(result: Result, volume: Volume) -> Mask:
    inside, facts = np.zeros(volume.grid.shape_zyx, bool), result.facts
    Patch("", tuple(facts["corner"]), tuple(facts["shape"]), result.bits).apply(inside)
    mask = Mask(inside, volume.grid, volume.simulated, Review.UNREVIEWED, facts["made_by"])
    stored = facts.get("appraisal")
    return replace(mask, appraisal=_restored_appraisal(stored) if stored else None)


def stored_score(scored: ScoredFrame, image_digest: str, model_digest: str) -> Result:
    score = scored.score
    unneeded = {"trained_positions": [], "settings": {}, "notes": ""}
    card = score.card.model_copy(update=unneeded)
    facts = {
        "input": scored.input_key,
        "card": card.model_dump(mode="json", exclude={"seen"}),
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
