"""Gathers a folder's true masks and each predictor's outlines. Use it on the model thread."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import TypeAdapter

from trusviewer.domain.errors import NoGlandError, TrusError, about
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Volume
from trusviewer.evaluation.cache import content_key, keep, recall
from trusviewer.evaluation.cohort import found_in, part_of, runners_for, with_training
from trusviewer.evaluation.fingerprints import Fingerprints
from trusviewer.evaluation.glands.cohort import GlandCohort, GlandSubject, Outlined, Packed
from trusviewer.evaluation.glands.mask_folders import stand_in, widened
from trusviewer.evaluation.glands.mask_pairing import paired_masks
from trusviewer.evaluation.predictors import Predictor
from trusviewer.evaluation.stamps import Stamps
from trusviewer.formats.discovery.search import Found
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.masks.align import outline_on
from trusviewer.formats.pseudonyms import ExportKey
from trusviewer.formats.reading import read, read_outline, read_prediction
from trusviewer.formats.sources import Entry, Source
from trusviewer.inference.patients import fingerprint
from trusviewer.metrics.outlines import LongAxis, regional_scores

if TYPE_CHECKING:
    from trusviewer.evaluation.runner import Runner

_STORED = TypeAdapter(GlandSubject)


def score_glands(
    folder: Path,
    predictors: Sequence[Predictor],
    device: str = "auto",
    progress: Progress = unwatched,
    found: Found | None = None,
) -> GlandCohort:
    """Score each predictor on a folder that holds images/ and masks/, or true masks alone."""
    found = found or found_in(folder)
    entries, problems = [e for e in found.entries if e.source and not e.core], list(found.problems)
    remarks = list(found.passed_over)
    for predictor in predictors:
        if predictor.outlines_frames:
            raise TrusError(f"{predictor.name}: it outlines frames, and these are not frames")
        if predictor.scores_cores:
            raise TrusError(f"{predictor.name}: not a gland model, nor a folder of masks")
    if not any(entry.outline for entry in entries):
        if not entries or any(each.model for each in predictors):
            raise TrusError(
                f"{folder}: needs volumes in images/, with masks of their names in masks/"
            )
        entries = [replace(entry, source=None, outline=entry.source) for entry in entries]
    fingerprints = Fingerprints(stamps := Stamps(), progress)
    files = [
        []
        if each.model
        else paired_masks(each.path, folder, entries, fingerprints, problems, remarks)
        for each in predictors
    ]
    key = ExportKey.find()
    runners, subjects = runners_for(predictors, device), []
    for row, entry in enumerate(entries):
        step = part_of(progress, row, len(entries))
        step(0)
        sources = [runner or paired[row] for runner, paired in zip(runners, files, strict=True)]
        try:
            subjects.append(_remembered(stamps, entry, sources, problems, step))
        except TrusError as error:
            problems += [str(error)] if entry.outline else []
            subjects.append(
                GlandSubject(entry, content_key(entry.source, entry.outline), fault=str(error))
            )
    subjects = [with_training(each, predictors, key) for each in subjects]
    return GlandCohort(folder, subjects, predictors, problems, remarks, key)


def read_volume(source: Source) -> Volume:
    if not isinstance(volume := read(source), Volume):
        raise TrusError(f"{source.path}: it is not a volume")
    return volume


def _remembered(
    stamps: Stamps,
    entry: Entry,
    sources: Sequence["Runner | Source | None"],
    problems: list[str],
    progress: Progress,
) -> GlandSubject:
    """Score a case through the cache. One with a problem is not cached, so it is told again."""
    files = [each if isinstance(each, Source) else None for each in sources]
    models = [None if each is None or isinstance(each, Source) else each.key for each in sources]
    key, known = (
        stamps.key([entry.source, entry.outline, *files], models),
        len(problems),
    )
    if kept := recall("glands", key):
        return replace(_STORED.validate_json(kept["json"].item()), entry=entry)
    subject = _subject(entry, sources, problems, progress)
    if len(problems) == known:
        nameless = replace(subject, entry=Entry("", None))
        keep("glands", key, {"json": np.array(_STORED.dump_json(nameless))})
    return subject


def _subject(
    entry: Entry,
    sources: Sequence["Runner | Source | None"],
    problems: list[str],
    progress: Progress,
) -> GlandSubject:
    if entry.outline is None:
        raise TrusError("it has no true mask")
    volume = read_volume(entry.source) if entry.source else stand_in(entry.outline)
    truth = read_outline(entry.outline, volume, mask_choices.given())
    key = fingerprint(volume) if entry.source else content_key(np.packbits(truth.inside_zyx))
    along_probe = None
    outlines: list[tuple[Mask | Surface | None, str]] = []
    for source in sources:
        if source is None:
            outlines.append((None, "no prediction of this name"))
        elif isinstance(source, Source):
            try:
                outlines.append((read_prediction(source), ""))
            except TrusError as error:
                problems.append(str(error))
                outlines.append((None, str(error)))
        else:
            try:
                mask, axis = source.segment(volume, progress)
                along_probe = axis if along_probe is None else along_probe
                outlines.append((mask, ""))
            except NoGlandError as error:
                outlines.append((None, str(error)))
            except TrusError as error:  # A refusal, as of an uncalibrated volume, is no score.
                raise TrusError(f"{entry.source and entry.source.path}: {error}") from error
    if entry.source is None:
        volume, truth = widened(volume, truth, [shape for shape, _ in outlines if shape])
    long_axis, answers = LongAxis.of(volume.orientation, along_probe), []
    for source, (shape, failure) in zip(sources, outlines, strict=True):
        inside = np.zeros(volume.grid.shape_zyx, bool)
        try:
            with about(source.path if isinstance(source, Source) else entry.name):
                inside = outline_on(volume, shape).inside_zyx if shape else inside
        except TrusError as error:
            problems.append(failure := str(error))
        failure = failure or ("" if inside.any() else "the prediction is empty")
        answers.append(
            Outlined(Packed.of(inside), regional_scores(inside, truth, long_axis), failure)
        )
    return GlandSubject(
        entry,
        key,
        volume.simulated or truth.simulated,
        volume.grid,
        volume.orientation,
        Packed.of(truth.inside_zyx),
        truth.volume_ml,
        long_axis,
        tuple(answers),
        truth_made_by=truth.made_by,
    )
