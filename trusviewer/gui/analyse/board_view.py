"""Paints a board, and passes on what is clicked."""

import textwrap
from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent

from trusviewer.figures.figure import QUIET, Figure, Label
from trusviewer.gui.viewer.figure_view import FigureView
from trusviewer.session.analysis.boards import Board
from trusviewer.session.analysis.state import Analysis


class BoardView(FigureView):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis.session)
        self.analysis, self.board = analysis, Board((1, 1))
        self._made_of: object = None
        self.setMinimumSize(120, 100)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    @property
    def figure(self) -> Figure:
        return self.board

    def show_board(self, made_of: object, make: Callable[[], Board]) -> None:
        """Show a figure. It is made again only if its inputs have changed."""
        if made_of != self._made_of:
            self._made_of, self.board = made_of, make()
            self.update()

    def say(self, words: str, dark: bool = False) -> None:
        """Show a wrapped message in place of a figure."""
        width, height = size = self.width(), self.height()
        lines = textwrap.wrap(words, max(width // 7, 10))
        labels = [
            Label((width / 2, height / 2 + 16 * n), line, QUIET, 12) for n, line in enumerate(lines)
        ]
        self.show_board((words, size), lambda: Board(size, dark, [*labels]))

    def to_board(self, at: QPointF) -> QPointF:
        return self._placement().inverted()[0].map(at)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = self.to_board(event.position())
        if event.button() == Qt.MouseButton.LeftButton and (
            pick := self.board.pick_at(at.x(), at.y())
        ):
            self.analysis.selection.choose(pick)
