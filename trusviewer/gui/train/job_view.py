"""One run: how it stands, its curves, a sample prediction, its results and its log."""

import os
from contextlib import suppress

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from trusviewer.domain.errors import TrusError
from trusviewer.gui.theme import Text
from trusviewer.gui.train.curves import Curves
from trusviewer.jobs.history import History, State, epoch_line
from trusviewer.jobs.results import in_words, trials_of
from trusviewer.session.training import standing

_LOG_BYTES, _LOG_EPOCHS, _STATUS_LINES = 20_000, 300, 4


class JobView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.status, self.results, self.place = Text(role="title"), Text(), Text(role="quiet")
        self.bar, self.part, self.curves = QProgressBar(textVisible=False), QComboBox(), Curves()
        self.sample = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.log = QPlainTextEdit(readOnly=True)
        self.bar.setFixedHeight(6)
        self.sample.setFixedWidth(300)
        self.curves.setMinimumHeight(200)
        self._shown: tuple[History, State] | None = None
        pictures, column = QHBoxLayout(), QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        pictures.addWidget(self.curves, 1)
        pictures.addWidget(self.sample)
        for widget in (self.status, self.bar, self.results):
            column.addWidget(widget)
        column.addWidget(self.part, alignment=Qt.AlignmentFlag.AlignLeft)
        column.addLayout(pictures, 3)
        column.addWidget(self.log, 1)
        column.addWidget(self.place)
        self.part.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.part.activated.connect(self._draw_curves)

    def show_run(self, history: History, state: State) -> None:
        same_run = self._shown is not None and self._shown[0] is history
        self._shown, words = (history, state), standing(history, state).split("\n")
        more = ["The log below lists the rest."] * (len(words) > _STATUS_LINES)
        self.status.setText("\n".join(words[:_STATUS_LINES] + more))
        self.bar.setVisible(state is State.RUNNING)
        self.bar.setValue(round(100 * history.progress.get("fraction", 0)))
        self.results.say("\n".join([*_results(history, state), *history.notes]))
        self.place.setText(f"In {history.run.path}")
        if not same_run or self.part.count() != len(history.epochs):
            self.part.clear()
            for part in history.epochs:
                self.part.addItem(part.capitalize() or "Training", part)
            self.part.setCurrentIndex(self.part.count() - 1)
        self.part.setVisible(self.part.count() > 1)
        self._draw_curves()
        picture = QPixmap()
        with suppress(OSError):
            picture.loadFromData(history.run.sample.read_bytes())
        if picture.width() > self.sample.width():
            smooth = Qt.TransformationMode.SmoothTransformation
            picture = picture.scaledToWidth(self.sample.width(), smooth)
        self.sample.setPixmap(picture)
        if (text := "\n".join(_log(history) + words * bool(more))) != self.log.toPlainText():
            self.log.setPlainText(text)
            self.log.verticalScrollBar().setValue(self.log.verticalScrollBar().maximum())

    def _draw_curves(self) -> None:
        if self._shown:
            self.curves.show_epochs(
                [*self._shown[0].epochs.get(self.part.currentData(), {}).values()]
            )


def _results(history: History, state: State) -> list[str]:
    try:
        trials = trials_of(history.run) if state is State.FINISHED else []
    except TrusError as error:
        return [str(error)]
    return [f"Trained on {trials[0].card.training_summary}.", *in_words(trials)] if trials else []


def _log(history: History) -> list[str]:
    lines = []
    with suppress(OSError), history.run.log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
        lines = file.read().decode(errors="replace").splitlines()
    epochs = [event for part in history.epochs.values() for event in part.values()]
    return lines + [epoch_line(event) for event in epochs[-_LOG_EPOCHS:]]
