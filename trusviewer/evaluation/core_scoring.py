"""Gathers a folder's cores and each predictor's score for them. Use it on the model thread."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.evaluation.cache import content_key
from trusviewer.evaluation.cohort import found_in, part_of, runners_for, some_of
from trusviewer.evaluation.core_cohort import CoreCohort, CoreSubject, Scored
from trusviewer.evaluation.predictors import Predictor
from trusviewer.formats.discovery import Found
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.score_table import read_scores
from trusviewer.formats.sources import Entry
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.score import CoreScore

if TYPE_CHECKING:
    from trusviewer.evaluation.runner import Runner


def core_entries(found: Found) -> list[Entry]:
    """An entry a core, whether or not it has a frame."""
    framed = [entry for entry in found.entries if entry.core and entry.source]
    shown = {entry.core for entry in framed}
    listed = (core for entry in found.entries for core in entry.cores if core not in shown)
    return framed + [Entry(core.core_id, None, core.patient, core) for core in listed]


def score_cores(
    folder: Path,
    predictors: Sequence[Predictor],
    device: str = "auto",
    progress: Progress = unwatched,
    found: Found | None = None,
) -> CoreCohort:
    found = found or found_in(folder)
    entries, remarks = core_entries(found), []
    if not entries:
        wanted = "no cores; they need a metadata.csv with core_id, patient_id and grade"
        raise TrusError(next(iter(found.problems), f"{folder}: {wanted}"))
    if unlisted := [e.name for e in found.entries if e.source and not (e.core or e.cores)]:
        remarks.append(f"{len(unlisted):,} image(s) have no row in the table: {some_of(unlisted)}")
    for predictor in predictors:
        if not predictor.scores_cores:
            raise TrusError(f"{predictor.name}: not a core classifier, nor a table of scores")
    tables = [[] if each.model else _joined(each.path, entries, remarks) for each in predictors]
    runners, problems, subjects = runners_for(predictors, device), list(found.problems), []
    place = str(folder.resolve())
    for row, entry in enumerate(entries):
        step = part_of(progress, row, len(entries))
        step(0)
        sources = [runner or table[row] for runner, table in zip(runners, tables, strict=True)]
        subjects.append(_subject(place, entry, predictors, sources, problems, step))
    return CoreCohort(folder, subjects, predictors, problems, remarks)


def read_frame(entry: Entry) -> Frame:
    if entry.source is None:
        raise TrusError("it has no frame")
    if not isinstance(frame := read(entry.source), Frame):
        raise TrusError(f"{entry.source.path}: it is not a frame")
    return frame


def read_gland(entry: Entry, frame: Frame) -> NDArray[np.bool_] | None:
    """[row, column], if the frame has a mask. An empty mask says nothing of where the gland is."""
    plane = read_outline(entry.outline, frame).inside_zyx[0] if entry.outline else None
    return None if plane is None or not plane.any() else plane.T if frame.depth_first else plane


def outside_shares(score: CoreScore, gland: NDArray[np.bool_]) -> tuple[float, float]:
    """The share of the map, and of the needle's ROIs, that is outside the gland.

    Both classes' maps count, but for ROI probabilities, whose sum is the same everywhere.
    """
    outside = 1 - score.bag.grid.coverage(gland)[*score.bag.positions.T]
    weights = score.cancer if score.card.roi_scale else score.cancer + score.benign
    total = weights.sum(dtype=float)
    return float(weights @ outside / total) if total else math.nan, float(outside.mean())


def _subject(
    place: str,
    entry: Entry,
    predictors: Sequence[Predictor],
    sources: Sequence["Runner | Scored"],
    problems: list[str],
    progress: Progress,
) -> CoreSubject:
    try:
        frame = read_frame(entry)
    except TrusError as error:
        problems += [str(error)] if entry.source else []
        cause = Scored(refusal="its frame cannot be read" if entry.source else str(error))
        given = tuple(each if isinstance(each, Scored) else cause for each in sources)
        return CoreSubject(entry, content_key(place, entry.patient, entry.name), answers=given)
    answers = [_answer(each, frame, progress) for each in sources]
    needle_outside = math.nan
    try:
        gland = read_gland(entry, frame) if any(each.maps for each in answers) else None
    except TrusError as error:
        problems.append(str(error))
        gland = None
    for n, answer in reversed(list(enumerate(answers))):
        if answer.maps and gland is not None:
            share, needle_outside = outside_shares(answer.maps, gland)
            answers[n] = replace(answer, outside_gland=share)
    trained = any(each.trained_on(entry.patient, frame) for each in predictors)
    return CoreSubject(
        entry, fingerprint(frame), frame.simulated, trained, tuple(answers), needle_outside
    )


def _answer(source: "Runner | Scored", frame: Frame, progress: Progress) -> Scored:
    if isinstance(source, Scored):
        return source
    try:
        score = source.classify(frame, progress)
    except TrusError as error:
        return Scored(refusal=str(error).removeprefix("not scored: "))
    return Scored(score.cancer_probability, maps=score)


def _joined(path: Path, entries: Sequence[Entry], remarks: list[str]) -> list[Scored]:
    """A table's scores, joined to the cores by id and never by order."""
    by_name: dict[str, set[int]] = defaultdict(set)
    for row, entry in enumerate(entries):
        assert entry.core is not None
        file = [entry.source.path.name] if entry.source and not entry.source.member else []
        for name in (entry.core.core_id, entry.name, *file):
            by_name[name.casefold()].add(row)
    absent, blank = (Scored(refusal=f"the table gives it no {what}") for what in ("row", "score"))
    scores, strangers = [absent] * len(entries), []
    with about(path):
        for line in read_scores(path):
            rows = by_name.get(line.core_id.casefold(), set())
            if len(rows) > 1:
                rows = {row for row in rows if _belongs(entries[row], line.patient_id)}
                if len(rows) != 1:
                    raise TrusError(
                        f"row {line.number}: several cores are named {line.core_id}, and no "
                        "patient_id tells them apart"
                    )
            for row in rows:
                if line.patient_id and not _belongs(entries[row], line.patient_id):
                    raise TrusError(
                        f"row {line.number}: the core {line.core_id} is another patient's"
                    )
                if scores[row] is not absent:
                    raise TrusError(f"row {line.number}: the core {line.core_id} is listed twice")
                scores[row] = blank if line.probability is None else Scored(line.probability)
            strangers += [] if rows else [line.core_id]
        if all(score is absent for score in scores):
            raise TrusError(
                f"none of its cores ({some_of(strangers)}) is in the cohort, whose ids are like "
                f"{entries[0].name}"
            )
    if strangers:
        remarks.append(f"{len(strangers):,} score(s) match no core: {some_of(strangers)}")
    return scores


def _belongs(entry: Entry, patient_id: str) -> bool:
    """The trial's tables give a patient as UVA-0007, or as 7 beside a centre."""
    assert entry.core is not None
    names = (
        entry.patient,
        entry.core.patient_id,
        entry.patient.removeprefix(f"{entry.core.centre}-"),
    )
    return patient_id.casefold().lstrip("0") in {name.casefold().lstrip("0") for name in names}
