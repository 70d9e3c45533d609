"""One run: how it stands, its results and where they lead, its curves, a sample and its log."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QProgressBar,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from trusviewer.gui.train.curves import Curves
from trusviewer.gui.widgets.controls import fill_column, scrolling
from trusviewer.gui.widgets.theme import Text
from trusviewer.jobs.history import State
from trusviewer.session.training.job_watch import JobStatus

_STATUS_LINES = 4


class Sample(QLabel):
    """A picture that shrinks to the room that it is given."""

    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignCenter)
        self._whole = QPixmap()
        self.setFixedWidth(300)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)

    def show_png(self, png: bytes) -> None:
        self._whole = QPixmap()
        self.setVisible(self._whole.loadFromData(png))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        picture, room = self._whole, self.size().boundedTo(self._whole.size())
        if room != picture.size():
            keep = Qt.AspectRatioMode.KeepAspectRatio
            picture = picture.scaled(room, keep, Qt.TransformationMode.SmoothTransformation)
        self.setPixmap(picture)


class JobView(QWidget):
    def __init__(self, next_steps: QWidget) -> None:
        super().__init__()
        self.status, self.results, self.place = Text(role="title"), Text(), Text(role="quiet")
        self.warning = Text(role="warning")
        self.bar, self.part, self.curves = QProgressBar(textVisible=False), QComboBox(), Curves()
        self.sample = Sample()
        self.log = QPlainTextEdit(readOnly=True)
        self.bar.setFixedHeight(6)
        self.curves.setMinimumHeight(160)
        for part in (self.curves, self.log):  # They take what is left, and cause no scrolling.
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.log.setMinimumHeight(48)
        self._job: JobStatus | None = None
        pictures, column = QHBoxLayout(), QVBoxLayout(page := QWidget())
        fill_column(self, scrolling(page))
        column.setContentsMargins(0, 0, 0, 0)
        pictures.addWidget(self.curves, 1)
        pictures.addWidget(self.sample)
        for widget in (self.status, self.bar, self.warning, self.results, next_steps):
            column.addWidget(widget)
        column.addWidget(self.part, alignment=Qt.AlignmentFlag.AlignLeft)
        column.addLayout(pictures, 3)
        column.addWidget(self.log, 1)
        column.addWidget(self.place)
        self.part.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.part.activated.connect(self._draw_curves)

    def show_job(self, job: JobStatus) -> None:
        if job is self._job:
            return
        same_run = self._job is not None and self._job.run == job.run
        self._job, words = job, job.standing.split("\n")
        more = ["The log below lists the rest."] if len(words) > _STATUS_LINES else []
        self.status.setText("\n".join(words[:_STATUS_LINES] + more))
        self.bar.setVisible(job.state is State.RUNNING)
        self.bar.setValue(round(100 * (job.fraction or 0)))
        self.warning.say(job.warning)
        self.results.say("\n".join(job.results))
        self.place.setText(f"In {job.run.path}")
        if not same_run or self.part.count() != len(job.epochs):
            self.part.clear()
            for part in job.epochs:
                self.part.addItem(part.capitalize() or "Training", part)
            self.part.setCurrentIndex(self.part.count() - 1)
        self.part.setVisible(self.part.count() > 1)
        self._draw_curves()
        self.sample.show_png(job.sample_png)
        if (text := "\n".join(job.log + words if more else job.log)) != self.log.toPlainText():
            self.log.setPlainText(text)
            self.log.verticalScrollBar().setValue(self.log.verticalScrollBar().maximum())

    def _draw_curves(self) -> None:
        if self._job:
            self.curves.show_epochs(self._job.epochs.get(self.part.currentData(), []))
