"""Reads one core, and gets each predictor's answer for it. Use it on the model thread."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import stretched
from trusviewer.domain.progress import Progress
from trusviewer.evaluation.cache import Arrays, content_key, keep, recall
from trusviewer.evaluation.cores.cohort import CoreSubject, Scored
from trusviewer.evaluation.predictors import Predictor
from trusviewer.evaluation.stamps import Stamps
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Entry
from trusviewer.inference.bags import Bag
from trusviewer.inference.card import HeatmapCard
from trusviewer.inference.frame_heatmap import FrameHeatmap, MapScore
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.score import CoreScore
from trusviewer.inference.tasks.heatmap import HEATMAP
from trusviewer.rf.rois import RoiGrid

if TYPE_CHECKING:
    from trusviewer.evaluation.runner import Runner


def read_frame(entry: Entry) -> Frame:
    """An entry's frame, with the PSA and age that its table gives."""
    if entry.source is None:
        raise TrusError("it has no frame")
    if not isinstance(frame := read(entry.source), Frame):
        raise TrusError(f"{entry.source.path}: it is not a frame")
    return replace(frame, clinical=entry.clinical)


def read_gland(entry: Entry, frame: Frame) -> NDArray[np.bool_] | None:
    """The frame's gland mask as [row, column]; None if it has none, or an empty one."""
    if entry.outline is None:
        return None
    plane = read_outline(entry.outline, frame, mask_choices.given()).inside_zyx[0]
    return None if not plane.any() else plane.T if frame.depth_first else plane


def outside_shares(score: CoreScore, gland: NDArray[np.bool_]) -> tuple[float, float]:
    """The share of the map, and of the needle's ROIs, that is outside the gland.

    A TRUSformer's map here is its relevancy. Both classes' maps count, but for ROI probabilities,
    whose sum is the same everywhere.
    """
    score = score.as_relevancy
    grid = score.bag.grid
    outside = 1 - grid.coverage(stretched(gland, grid.frame_shape))[*score.bag.positions.T]
    weights = score.cancer if score.card.roi_scale else score.cancer + score.benign
    total = weights.sum(dtype=float)
    return float(weights @ outside / total) if total else math.nan, float(outside.mean())


@dataclass(frozen=True)
class CoreReader:
    folder: Path
    predictors: Sequence[Predictor]
    problems: list[str]
    stamps: Stamps

    def subject(
        self, entry: Entry, sources: Sequence["Runner | Scored"], progress: Progress
    ) -> CoreSubject:
        """Each source is a model's runner, or the score that another tool gave."""
        frame, subjects = cache(partial(read_frame, entry)), []
        try:
            for predictor, source in zip(self.predictors, sources, strict=True):
                runner = None if isinstance(source, Scored) else source
                kept = self._reading(entry, frame, runner, progress)
                subjects.append(_unpacked(entry, kept, predictor, source))
        except TrusError as error:
            self.problems.extend([str(error)] if entry.source else [])
            cause = Scored(refusal="its frame cannot be read" if entry.source else str(error))
            given = tuple(each if isinstance(each, Scored) else cause for each in sources)
            key = content_key(self.folder, entry.patient, entry.name)
            return CoreSubject(entry, key, answers=given)
        shares = [each.needle_outside for each in subjects]
        return replace(
            subjects[0],
            answers=tuple(each.answers[0] for each in subjects),
            needle_outside=shares[-1] if math.isnan(shares[0]) else shares[0],
        )

    def _reading(
        self,
        entry: Entry,
        open_frame: Callable[[], Frame],
        runner: "Runner | None",
        progress: Progress,
    ) -> Arrays:
        sources = [entry.source, entry.outline]
        key = entry.source and self.stamps.key(sources, runner and runner.key, entry.clinical)
        if key and (kept := recall("cores", key)):
            return kept
        frame, arrays, known = open_frame(), {}, len(self.problems)
        facts: dict[str, object] = {
            "key": fingerprint(frame),
            "simulated": frame.simulated,
        }
        try:
            if runner and runner.maps_frames:
                heatmap = runner.heatmap(frame, progress)
                mapped = heatmap.score(frame.needle_region, read_gland(entry, frame))
                facts["probability"], arrays = mapped.cancer_probability, _packed_map(mapped)
            elif runner:
                score = runner.classify(frame, progress)
                facts |= {
                    "probability": score.cancer_probability,
                    "grid": (score.bag.grid.frame_shape, score.bag.grid.spacing_mm),
                    "shares": self._shares(entry, frame, score),
                }
                rois = np.vstack(
                    [score.benign, score.cancer, *score.bag.positions.T], dtype=np.float32
                )
                arrays = {"rois": rois, "pooled": np.asarray(score.pooled)}
        except TrusError as error:
            facts["refusal"] = str(error).removeprefix("not scored: ")
        arrays["facts"] = np.array(json.dumps(facts))
        # A refusal's words may name a file, and a problem has to be told every time.
        sound = "refusal" not in facts and len(self.problems) == known
        return keep("cores", key, arrays) if key and sound else arrays

    def _shares(self, entry: Entry, frame: Frame, score: CoreScore) -> tuple[float, float]:
        try:
            if (gland := read_gland(entry, frame)) is not None:
                return outside_shares(score, gland)
        except TrusError as error:
            self.problems.append(str(error))
        return math.nan, math.nan


def _packed_map(score: MapScore) -> Arrays:
    heatmap = score.heatmap
    return {
        "cells": heatmap.cells,
        "pixels": np.array([heatmap.frame_shape, *((s.start, s.stop) for s in heatmap.window)]),
        "spacing_mm": np.array(heatmap.spacing_mm),
        "within_gland": np.array(score.within_gland),
        "pooled": np.asarray(score.pooled),
    }


def _unpacked_map(kept: Arrays, probability: float, entry: Entry, card: HeatmapCard) -> MapScore:
    shape, rows, columns = kept["pixels"].tolist()
    place = tuple(shape), (slice(*rows), slice(*columns)), tuple(kept["spacing_mm"].tolist())
    heatmap = FrameHeatmap(kept["cells"], *place, entry.clinical.only(card.sizes.covariates), card)
    return MapScore(probability, heatmap, bool(kept["within_gland"]), kept["pooled"])


def _unpacked(
    entry: Entry, kept: Arrays, predictor: Predictor, source: "Runner | Scored"
) -> CoreSubject:
    facts = json.loads(kept["facts"].item())
    outside, needle_outside = facts.get("shares", (math.nan, math.nan))
    answer = source if isinstance(source, Scored) else Scored(refusal=facts.get("refusal", ""))
    if predictor.model and "cells" in kept:
        mapped = _unpacked_map(kept, facts["probability"], entry, HEATMAP.card(predictor.model))
        answer = Scored(mapped.cancer_probability, "", mapped)
    elif predictor.model and "rois" in kept:
        benign, cancer, *positions = kept["rois"]
        bag = Bag(RoiGrid(*map(tuple, facts["grid"])), np.transpose(positions).astype(np.int64))
        card, probability = predictor.model.core_card, facts["probability"]
        score = CoreScore(probability, bag, benign, cancer, card, 0, kept["pooled"])
        answer = Scored(probability, "", score, outside)
    return CoreSubject(entry, facts["key"], facts["simulated"], (answer,), needle_outside)
