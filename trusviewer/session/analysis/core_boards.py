"""Cores laid out: one case, the gallery of errors, and the TRUSformer paper's Figure 2."""

import math
from collections.abc import Callable
from string import ascii_uppercase

import numpy as np

from trusviewer.evaluation.cores.assessment import CoreAssessment
from trusviewer.figures.figure import QUIET, WARNING, Label, Line
from trusviewer.session.analysis.boards import Board, border
from trusviewer.session.analysis.chart import Pick
from trusviewer.session.analysis.core_pictures import (
    ASPECT,
    CoreScene,
    call_words,
    map_titles,
    outcome_words,
    panel,
    truth_words,
)

FIGURE_CORES = 6
_LINES = "The needle is outlined solid, and the gland dashed."


def case_board(assessment: CoreAssessment, row: int, scene: CoreScene, width: float) -> Board:
    """B-mode above the maps. Two models' maps are side by side."""
    subject, half = assessment.cohort.subjects[row], width / 2 - 1
    board = Board((width, width * ASPECT), dark=True)
    board.place(panel(scene, subject, width), 0, 0)
    board.caption(
        "B-mode: needle solid, gland dashed" if scene.gland else "B-mode", subject.simulated
    )
    mapped = [n for n in assessment.models if subject.answers[n].maps and not scene.notice]
    alone = sum(len(map_titles(assessment, n)) for n in mapped) == 1
    for n in mapped:
        for place, (cancer, title) in enumerate(map_titles(assessment, n).items()):
            column, line = (n, place) if len(mapped) > 1 else (place, 0)
            picture = panel(scene, subject, width if alone else half, n, cancer)
            picture.caption(title, False)
            top = width * ASPECT + 2 + line * (picture.size[1] + 2)
            board.place(picture, column * (half + 2), top)
            board.size = width, max(board.size[1], top + picture.size[1])
    return board


def gallery(
    assessment: CoreAssessment,
    scenes: dict[int, CoreScene],
    which: int,
    columns: int,
    width: float,
    pick: Callable[[int], Pick] | None = None,
    current: int | None = None,
) -> Board:
    """A grid of cores, each with one model's map for the class that it called."""
    each = width / columns - 6
    height, titles = each * ASPECT + 36, map_titles(assessment, which)
    board = Board((width, height * max(math.ceil(len(scenes) / columns), 1)))
    mapped = ", each with the map of the class that was called" if titles else ""
    board.explanation = f"Cores called wrongly, the most confident first{mapped}. {_LINES}"
    for place, (row, scene) in enumerate(scenes.items()):
        subject, called = assessment.cohort.subjects[row], bool(assessment.called[which, row])
        left, top = place % columns * (each + 6) + 3, place // columns * height + 2
        picture = panel(scene, subject, each, which, called if titles else None)
        picture.caption(titles.get(called, titles.get(True, "B-mode")), subject.simulated)
        board.place(picture, left, top)
        lines = (
            f"No. {row + 1}: {outcome_words(assessment, row, which).lower()}",
            f"Truth {truth_words(subject)}; called {call_words(assessment, row, which).lower()}",
        )
        for n, text in enumerate(lines):
            board.add(
                Label((left + 2, top + height - 27 + 14 * n), text, size=10 + (not n), anchor=0)
            )
        box = (left, top, each, height - 4)
        if row == current:
            board.add(Line(border(box), None, 1.5))
        if pick:
            board.picks.append((box, pick(row)))
    return board


def typical_rows(assessment: CoreAssessment) -> list[int]:
    """The paper's choice of cores: two cancers and a benign one called rightly, and an error."""
    ranked = assessment.worst_first(assessment.sample.rows)
    outcomes, wrong = assessment.outcomes[0, ranked], assessment.wrong[0, ranked]
    cancers, benign = (
        right[len(right) // 3 :] for right in (ranked[outcomes == 3], ranked[outcomes == 0])
    )
    return np.r_[cancers[:2], benign[:1], ranked[wrong][:1]].tolist()


def papers_figure(
    assessment: CoreAssessment, scenes: dict[int, CoreScene], each: float = 240
) -> Board:
    """The paper's Figure 2, with a column for each core. Patients are lettered, never named."""
    margin, cohort = 76, assessment.cohort
    maps: list[tuple[int, bool | None, str]] = [(0, None, "B-mode")]
    maps += [(n, *item) for n in assessment.models for item in map_titles(assessment, n).items()]
    foot = 22 + len(maps) * (each * ASPECT + 4)
    board = Board(
        (margin + max(len(scenes), 1) * (each + 4), foot + 20 * (len(assessment.models) + 1))
    )
    board.explanation = f"Each column is one core: its B-mode, above any maps. {_LINES}"
    names = ["Truth", *(f"{cohort.letter(n)}Prediction" for n in assessment.models)]
    for line, name in enumerate(names):
        board.add(Label((0, foot + 10 + 20 * line), name, QUIET, anchor=0))
    for line, (_, _, title) in enumerate(maps):
        for n, word in enumerate(title.replace(": ", ":\0").split(" ")):
            at = 0, 22 + (line + 0.42) * (each * ASPECT + 4) + 14 * n
            board.add(Label(at, word.replace("\0", " "), QUIET, anchor=0))
    letters: dict[int, str] = {}
    for place, (row, scene) in enumerate(scenes.items()):
        subject, left = cohort.subjects[row], margin + place * (each + 4)
        letter = letters.setdefault(int(cohort.patients[row]), ascii_uppercase[len(letters)])
        marks = ", trained on" if cohort.trained[row] else ""
        board.add(Label((left + each / 2, 10), f"Patient {letter}, no. {row + 1}{marks}", size=12))
        for line, (n, cancer, _) in enumerate(maps):
            picture = panel(scene, subject, each, n, cancer)
            if subject.simulated and not line:
                picture.add(Label((6, 11), "Simulated", WARNING, anchor=0, plate=True))
            board.place(picture, left, 22 + line * (picture.size[1] + 4))
        texts = [truth_words(subject)]
        for n in assessment.models:
            wrong = assessment.outcomes[n, row] in (1, 2)
            texts.append(call_words(assessment, row, n) + (" (wrong)" if wrong else ""))
        for line, text in enumerate(texts):
            board.add(Label((left + each / 2, foot + 10 + 20 * line), text, size=12))
    return board
