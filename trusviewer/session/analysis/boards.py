"""Several pictures laid out as one, with the places that take a click."""

from dataclasses import dataclass, field, replace

import numpy as np

from trusviewer.domain.shapes import Point
from trusviewer.evaluation.cores.assessment import OUTCOMES, CoreAssessment
from trusviewer.figures.figure import QUIET, WHITE, Box, Figure, Label, Line, Picture
from trusviewer.session.analysis.chart import Pick, subset


@dataclass
class Board(Figure):
    picks: list[tuple[Box, Pick]] = field(default_factory=list)
    explanation: str = ""
    """What it shows. It is saved beside the figure."""

    def place(self, figure: Figure, left: float, top: float) -> None:
        for item in figure.items:
            if isinstance(item, Picture):
                x, y, width, height = item.box
                self.add(replace(item, box=(x + left, y + top, width, height)))
            elif isinstance(item, Line):
                self.add(replace(item, points=np.add(item.points, (left, top))))
            else:
                self.add(replace(item, at=(item.at[0] + left, item.at[1] + top)))

    def pick_at(self, x: float, y: float) -> Pick | None:
        within = (p for (x0, y0, w, h), p in self.picks if 0 <= x - x0 <= w and 0 <= y - y0 <= h)
        return next(within, None)


def border(box: Box) -> list[Point]:
    left, top, width, height = box
    right, bottom = left + width, top + height
    return [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]


def confusion(assessment: CoreAssessment) -> Board:
    """Each model's confusion matrix, one under the other."""
    cell = 30 if assessment.compares else 62
    block = 2 * cell + 26
    board = Board((236, block * len(assessment.models) + 2))
    board.explanation = "Cores by pathology (rows) and by the model's call (columns)."
    for n in assessment.models:
        top, letter = n * block + 22, assessment.cohort.letter(n)
        board.add(Label((2, top - 11), letter[:1], size=12, anchor=0))
        for k, (truth, call) in enumerate(
            (("Benign or", "Called benign"), ("GG2 or", "Called cancer"))
        ):
            board.add(Label((105 + 86 * k, top - 11), call, QUIET))
            for line, words in ((-6, truth), (6, "higher" if k else "GG1")):
                board.add(Label((57, top + (k + 0.5) * cell + line), words, QUIET, anchor=1))
        for place, count in enumerate(assessment.confusion(n)):
            x, y, wrong = 62 + 86 * (place % 2), top + cell * (place // 2), place in (1, 2)
            box = (x + 1, y + 1, 84, cell - 2)
            board.add(Line(border(box), None, fill=(122, 58, 16) if wrong else (28, 70, 104)))
            roomy = not assessment.compares
            board.add(
                Label((x + 43, y + cell / 2 - 8 * roomy), f"{count:,}", WHITE, 18 if roomy else 14)
            )
            if roomy:
                board.add(Label((x + 43, y + cell / 2 + 13), OUTCOMES[place].lower(), WHITE, 10))
            board.picks.append((box, subset(letter + OUTCOMES[place])))
    return board
