"""One core's picture, and the words that go with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import stretched
from trusviewer.domain.shapes import Point
from trusviewer.evaluation.cores.assessment import OUTCOMES, CoreAssessment
from trusviewer.evaluation.cores.cohort import CoreSubject
from trusviewer.evaluation.cores.reading import read_frame, read_gland
from trusviewer.figures.contours import borders
from trusviewer.figures.figure import QUIET, Figure, Label, Line, Picture, grey
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.score import CoreScore
from trusviewer.report import colours, words
from trusviewer.rf.bmode import DYNAMIC_RANGE_DB
from trusviewer.rf.rois import ROI_CELLS
from trusviewer.session.loading.images import automatic_levels, picture_of
from trusviewer.session.prediction.results import thumbnail

_DETAIL = (420, 512)
ASPECT = 28 / 46.08


@dataclass(frozen=True, eq=False)
class CoreScene:
    """What is read from disk for a core's pictures. Lines are shares of the frame's size."""

    picture: NDArray[np.uint8] | None = None
    extent: Point = (1, ASPECT)
    calibrated: bool = False
    flipped: bool = False
    needle: Sequence[NDArray[np.float64]] = ()
    gland: Sequence[NDArray[np.float64]] = ()
    notice: str = "Loading…"


def core_scene(subject: CoreSubject, probe_at_top: bool) -> CoreScene:
    """Runs on a worker thread. A scene may be saved, so it holds no burned-in text."""
    from trusviewer.export.deidentify import for_figure

    try:
        frame = read_frame(subject.entry)
    except TrusError:
        return CoreScene(notice="Its frame cannot be read" if subject.entry.source else "No frame")
    if fingerprint(frame) != subject.key:
        return CoreScene(notice="Changed since it was scored")
    shown = for_figure(replace(frame, pixels=frame.pixels[0][None]))
    picture, needle = picture_of(shown, 0), frame.needle_region
    if frame.is_rf:
        picture = grey(thumbnail(picture, _DETAIL), -DYNAMIC_RANGE_DB, 0)
    elif picture.dtype != np.uint8:
        picture = grey(picture, *automatic_levels(picture))
    try:
        gland = read_gland(subject.entry, frame)
    except TrusError:  # It is among the cohort's problems already.
        gland = None
    masks = needle.mask(frame.shape, frame.step) if needle else None, gland
    lines = [
        [] if mask is None else borders(stretched(mask, _DETAIL), (1 / _DETAIL[1], 1 / _DETAIL[0]))
        for mask in masks
    ]
    colours.heat_colours()  # So that the window never waits for Matplotlib.
    flipped = frame.is_rf and not probe_at_top
    return CoreScene(picture, frame.extent, bool(frame.spacing_mm), flipped, lines[0], lines[1], "")


def panel(
    scene: CoreScene, subject: CoreSubject, width: float, which: int = 0, cancer: bool | None = None
) -> Figure:
    """B-mode with needle and gland, and one class's map unless `cancer` is None."""
    figure = Figure((width, width * ASPECT), dark=True)
    if scene.picture is None:
        figure.add(Label((width / 2, figure.size[1] / 2), scene.notice, QUIET))
        return figure
    scale = min(np.divide(figure.size, scene.extent).tolist())
    items: list[Line | Picture] = [Picture(scene.picture, (0, 0, *scene.extent))]
    score = None if cancer is None else subject.answers[which].maps
    if score:
        opacity = 2 / 3 if isinstance(score, CoreScore) else 0.45  # A whole map covers all anatomy.
        items.append(colours.score_picture(score, bool(cancer)).faded(opacity))
    items += [Line(line * scene.extent, colours.GLAND, 1.2, True) for line in scene.gland]
    items += [Line(line * scene.extent, colours.NEEDLE, 1.2) for line in scene.needle]
    figure.add_scaled(items, scale, scene.extent[1] * scale if scene.flipped else 0)
    if isinstance(score, CoreScore):
        away = score.bag.positions[:, 1].mean() > (score.bag.grid.cells[1] - ROI_CELLS) / 2
        figure.add_colour_bar(colours.heat_colours(), ["0", f"{score.scale_top:.2g}"], left=away)
    elif score:
        figure.add_colour_bar(colours.heat_colours(), ["0", "1"], left=False)
    if scene.calibrated and cancer is None:
        figure.add_scale_bar(scale)
    return figure


def map_titles(assessment: CoreAssessment, which: int) -> dict[bool, str]:
    """A model's map titles, under True for cancer and False for benign. Attention has one."""
    model, letter = assessment.cohort.predictors[which].model, assessment.cohort.letter(which)
    if model is None:
        return {}
    name = model.classifier_card.map_name
    if not model.classifier_card.has_class_maps:
        return {True: f"{letter}{name.capitalize()}"}
    return {False: f"{letter}Benign {name}", True: f"{letter}Cancer {name}"}


def truth_words(subject: CoreSubject) -> str:
    core = subject.core
    share = f", {core.involvement_percent:.0f}%" if core.involvement_percent else ""
    return f"{core.grade}{share}" if core.grade else "No grade"


def call_words(assessment: CoreAssessment, row: int, which: int) -> str:
    if math.isnan(score := assessment.cohort.scores[which, row]):
        return "Not scored"
    call = "Cancer" if assessment.called[which, row] else "Benign"
    return f"{call}, {words.probability(score, assessment.thresholds[which])}"


def outcome_words(assessment: CoreAssessment, row: int, which: int) -> str:
    return (*OUTCOMES, "")[assessment.outcomes[which, row]]
