"""Scores a frame model, or another tool's masks, against outlined frames. Use the model thread."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Mask
from trusviewer.evaluation.cache import content_key
from trusviewer.evaluation.cohort import CohortCase, part_of, some_of, with_training
from trusviewer.evaluation.frames.cohort import FrameCohort, FrameSubject
from trusviewer.evaluation.frames.reading import LAYOUT, OutlinedFrames, find_frames, read_outlined
from trusviewer.evaluation.glands.cohort import Outlined, Packed
from trusviewer.evaluation.predictors import Predictor
from trusviewer.formats.discovery.search import Found, search
from trusviewer.formats.masks.align import gland_on
from trusviewer.formats.masks.gland import NO_CHOICE
from trusviewer.formats.pseudonyms import ExportKey
from trusviewer.formats.reading import read_prediction
from trusviewer.formats.sources import Source, stem
from trusviewer.formats.sweeps.labels import MASK_SUFFIX
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.metrics.agreement import Inside
from trusviewer.metrics.outlines import regional_scores

_Prediction = tuple[Inside, str]
"""A plane for each outlined frame, and what an empty plane means."""


def score_frames(
    folder: Path,
    predictors: Sequence[Predictor],
    device: str = "auto",
    progress: Progress = unwatched,
    found: Found | None = None,
) -> FrameCohort:
    """A model runs through the whole of `segment`, and is scored on the frames' own pixels."""
    for predictor in predictors:
        if predictor.model:
            FRAME.card(predictor.model)
    found, key = found or find_frames(folder), ExportKey.find()
    entries = [entry for entry in found.entries if entry.source and entry.outline]
    masks = [{} if each.model else _masks_by_name(each.path) for each in predictors]
    subjects: list[FrameSubject] = []
    problems, remarks = list(found.problems), list(found.passed_over)
    for number, entry in enumerate(entries):
        assert entry.source is not None
        (step := part_of(progress, number, len(entries)))(0)
        try:
            with about(entry.source.path):
                if (case := read_outlined(entry)) is None:
                    continue
                predictions = [
                    (FRAME.run(case.frame, each.model, device, step).inside_zyx, "no gland found")
                    if each.model
                    else _from_file(case, files.get(entry.name.casefold()))
                    for each, files in zip(predictors, masks, strict=True)
                ]
        except TrusError as error:
            problems.append(str(error))
            continue
        image = CohortCase(entry, case.fingerprint, case.whole.simulated)
        subjects += _subjects(with_training(image, predictors, key), case, predictions)
    if not subjects:
        raise TrusError(next(iter(problems), f"{folder}: needs {LAYOUT}"))
    if bare := [entry.name for entry in found.entries if entry.source and not entry.outline]:
        remarks.append(f"not scored, for want of a true mask: {some_of(bare)}")
    return FrameCohort(folder, subjects, predictors, problems, remarks, key)


def _subjects(
    image: CohortCase, case: OutlinedFrames, predictions: Sequence[_Prediction]
) -> Iterator[FrameSubject]:
    grid = replace(case.truth.grid, size_xyz=(*case.truth.grid.size_xyz[:2], 1))
    is_cine, spacing = len(case.whole.pixels) > 1, grid.spacing_mm
    for place, time in enumerate(case.times):
        truth, answers = Mask(case.truth.inside_zyx[place][None], grid), []
        for planes, why_empty in predictions:
            inside = planes[place][None]
            failure = "" if inside.any() else why_empty
            answers.append(Outlined(Packed.of(inside), regional_scores(inside, truth), failure))
        count = int(np.count_nonzero(truth.inside_zyx))
        yield FrameSubject(
            image.entry,
            content_key(image.key, time) if is_cine else image.key,
            image.simulated,
            grid,
            truth=Packed.of(truth.inside_zyx),
            answers=tuple(answers),
            truth_made_by=case.truth.made_by,
            trained=image.trained,
            doubts=image.doubts,
            image_key=image.key,
            time_index=time if is_cine else None,
            has_gland=count > 0,
            true_mm2=spacing and count * spacing[0] * spacing[1],
        )


def _masks_by_name(folder: Path) -> dict[str, Source]:
    masks: dict[str, Source] = {}
    for source in filter(None, (entry.source for entry in search([folder]).entries)):
        name = MASK_SUFFIX.sub("", stem(source.path)).casefold()
        if masks.setdefault(name, source) is not source:
            raise TrusError(f"{folder}: it holds two masks for {name}")
    return masks


def _from_file(case: OutlinedFrames, source: Source | None) -> _Prediction:
    """No file stands for no gland, since `segment` writes none then."""
    if source is None:
        return np.zeros_like(case.truth.inside_zyx), "no prediction of this name"
    with about(source.path):
        planes = gland_on(case.whole, read_prediction(source), NO_CHOICE).inside_zyx
    if len(planes) != len(case.whole.pixels):
        raise TrusError(f"{source.path} has one plane, and the cine has more")
    return planes[case.times], "the prediction is empty"
