"""The tabs that hold pictures of cores: the gallery of errors, and the paper's figure."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.cores.assessment import ERRORS, CoreAssessment
from trusviewer.gui.analyse.board_view import BoardView
from trusviewer.gui.analyse.pages import AnalysisPage
from trusviewer.gui.widgets.controls import button
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.analysis import core_boards
from trusviewer.session.analysis.core_pictures import ASPECT, CoreScene
from trusviewer.session.analysis.state import Analysis

_THUMBNAIL = 205


class _PicturePage(AnalysisPage):
    def __init__(self, analysis: Analysis, *buttons: QWidget) -> None:
        super().__init__(analysis)
        self.view, self.caption = BoardView(analysis), Text(role="quiet")
        bar, column = QHBoxLayout(), QVBoxLayout()
        bar.addWidget(self.caption, 1)
        for each in buttons:
            each.setStyleSheet("padding: 1px 8px")
            bar.addWidget(each)
        column.setSpacing(2)
        column.addLayout(bar)
        column.addWidget(self.view, 1)
        self.row.addLayout(column)

    def refresh(self, assessment: Assessment) -> None:
        self.draw(assessment)

    def scenes(self, assessment: CoreAssessment, rows: list[int]) -> dict[int, CoreScene]:
        return {row: self.analysis.scenes.core(assessment.cohort.subjects[row]) for row in rows}

    def resizeEvent(self, event: QResizeEvent) -> None:
        if isinstance(self.analysis.assessment, CoreAssessment):
            self.draw(self.analysis.assessment)


class GalleryPage(_PicturePage):
    def __init__(self, analysis: Analysis) -> None:
        self.back, self.more = (
            button("Previous", lambda: self._turn(-1)),
            button("Next", lambda: self._turn(1)),
        )
        super().__init__(analysis, self.back, self.more)
        self._page, self._followed = 0, object()

    def _turn(self, pages: int) -> None:
        self._page += pages
        self.analysis.changed.emit()

    def draw(self, assessment: CoreAssessment) -> None:
        selection, width = self.analysis.selection, self.view.width()
        which = selection.pick.which
        errors = assessment.worst_first(
            (assessment.wrong[which] & selection.flags).nonzero()[0], which
        )
        columns = min(max(width // _THUMBNAIL, 1), 6)
        count = columns * min(
            max(round(self.view.height() / (width / columns * ASPECT + 36)), 1), 5
        )
        if (followed := (selection.pick, selection.current)) != self._followed:
            self._followed = followed
            self._page = int((errors == selection.current).argmax()) // count if len(errors) else 0
        pages = math.ceil(len(errors) / count)
        self._page = max(min(self._page, pages - 1), 0)
        self.back.setEnabled(self._page > 0)
        self.more.setEnabled(self._page < pages - 1)
        first, letter = self._page * count, assessment.cohort.letter(which)
        scenes = self.scenes(assessment, errors[first : first + count].tolist())
        if not scenes:
            self.caption.setText("")
            self.view.say("No errors among the listed cores")
            return
        self.caption.setText(
            f"{letter}Errors {first + 1:,} to {first + len(scenes):,} of {len(errors):,} "
            "in the table, most confident first"
        )
        pick = partial(selection.within, letter + ERRORS)
        self.view.show_board(
            (assessment, [*scenes.items()], followed, width),
            lambda: core_boards.gallery(
                assessment, scenes, which, columns, width, pick, selection.current
            ),
        )


class FigurePage(_PicturePage):
    def __init__(self, analysis: Analysis, save: Callable[[], None]) -> None:
        self.save = button("Save this figure…", save)
        super().__init__(analysis, self.save)

    def draw(self, assessment: CoreAssessment) -> None:
        pinned = self.analysis.selection.pinned
        scenes = self.scenes(assessment, pinned or core_boards.typical_rows(assessment))
        self.caption.setText(
            "The cores that you chose"
            if pinned
            else "Typical right calls and the worst error. Choose others with 'In figure'"
        )
        each = max(min(self.view.height() // 2.3, 400), 165)
        self.view.show_board(
            (assessment, each, [*scenes.items()]),
            lambda: core_boards.papers_figure(assessment, scenes, each),
        )
