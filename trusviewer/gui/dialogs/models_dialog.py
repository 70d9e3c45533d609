"""The Models dialog: what there is, which are in use, and how to get more."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QMessageBox,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.gui.widgets.controls import resize_within_screen, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.inference.card import ClassifierCard
from trusviewer.inference.model import Model
from trusviewer.inference.published import download, published
from trusviewer.session.prediction import catalogue, networks
from trusviewer.session.session import Session
from trusviewer.session.tasks import Task, WorkerQueue

_AUTHORS = "coorddr-authors"


class ModelsDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle("Models")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        resize_within_screen(self, 900, 520)
        self._session = session
        self._models: list[Model] = []
        self._task: Task | None = None
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Model", "In use", "For", "Trained on", "Test results"])
        self.table.currentItemChanged.connect(self._refresh)
        self.details, self.message = QPlainTextEdit(readOnly=True), Text(role="warning")
        self.progress = QProgressBar(textVisible=False)
        self.use = self._button("Use", self._use_chosen)
        self.folder = self._button("Use a folder…", self._use_folder)
        self.convert = self._button("Import the authors' checkpoint…", self._import)
        self.download = self._button("Download…", self._download)
        self.cancel = self._button("Cancel", self._cancel)
        self._running = row_of(self.progress, self.cancel)
        close = self._button("Close", self.reject)
        column = QVBoxLayout(self)
        column.addWidget(self.table, 1)
        column.addWidget(self.details, 1)
        column.addWidget(self.message)
        column.addWidget(self._running)
        column.addWidget(row_of(self.use, self.folder, self.convert, self.download, close))
        session.tasks.changed.connect(self._show_task)
        self.finished.connect(self._leave)
        self._list()

    def _button(self, text: str, run: Callable[[], object]) -> QPushButton:
        button = QPushButton(text, autoDefault=False)
        button.clicked.connect(run)
        return button

    def _leave(self) -> None:
        self._session.tasks.changed.disconnect(self._show_task)
        if self._task:
            self._task.cancel()

    def _start(
        self,
        queue: WorkerQueue,
        label: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], None],
    ) -> None:
        self._task = self._session.tasks.start(queue, label, work, done, self.message.say)
        self._show_task()

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()
            self.message.say("Cancelled")

    def _show_task(self) -> None:
        task = self._task if self._task and self._task.active else None
        self._running.setVisible(bool(task and task.label))
        self.progress.setValue(round(100 * task.fraction) if task else 0)
        fetched = any(model.card.name == _AUTHORS for model in self._models)
        self.download.setEnabled(not (task or fetched))
        self.use.setEnabled(not task and self._chosen is not None)
        for button in (self.folder, self.convert):
            button.setEnabled(not task)

    @property
    def _chosen(self) -> Model | None:
        row = self.table.currentIndex().row()
        return self._models[row] if row >= 0 else None

    def _list(self, choose: Model | None = None) -> None:
        def done(found: catalogue.Catalogue) -> None:
            self.table.clear()
            self._models = found.models
            for model in found.models:
                card, in_use = model.card, model.folder in found.in_use
                kind = "Cores" if isinstance(card, ClassifierCard) else "Glands"
                results = catalogue.headline(card)
                cells = [card.name, ("Yes" if in_use else ""), kind, card.training_summary, results]
                item = QTreeWidgetItem(self.table, cells)
                if model.folder == choose.folder if choose else in_use and not self._chosen:
                    self.table.setCurrentItem(item)
            for column in range(self.table.columnCount()):
                self.table.resizeColumnToContents(column)
            if found.problems:
                self.message.say("\n".join(found.problems))

        settings = self._session.settings
        self._start(WorkerQueue.LOAD, "", lambda _: catalogue.Catalogue.of(settings), done)

    def _refresh(self) -> None:
        self.details.setPlainText(catalogue.details(self._chosen) if self._chosen else "")
        self._show_task()

    def _use(self, folder: Path) -> None:
        try:
            model = self._session.use_model(folder)
        except TrusError as error:
            self.message.say(str(error))
        else:
            self.message.say("")
            self._list(model)

    def _use_chosen(self) -> None:
        if self._chosen:
            self._use(self._chosen.folder)

    def _use_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose a run folder or a model folder"):
            self._use(Path(name))

    def _import(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Choose a CoordDR-UNet checkpoint")[0]:
            self._add(partial(networks.imported, Path(name)))

    def _download(self) -> None:
        buttons = QMessageBox.StandardButton
        question = f"{published(_AUTHORS).terms}\n\nDownload on those terms?"
        answer = QMessageBox.question(
            self, "Download", question, buttons.Yes | buttons.No, buttons.No
        )
        if answer == buttons.Yes:  # Fetched first, so that no model waits for the network.
            self.message.say("")
            then = partial(networks.downloaded, _AUTHORS)
            self._start(
                WorkerQueue.EXPORT,
                "Downloading",
                partial(download, _AUTHORS),
                lambda _: self._add(then),
            )

    def _add(self, work: Callable[[Progress], Model]) -> None:
        def done(model: Model) -> None:
            self.message.say(f"Added {model.card.name}. Press Use to segment with it")
            self._list(model)

        self.message.say("")
        call = self._session.models.child.call
        self._start(WorkerQueue.MODEL, "Importing a model", partial(call, work), done)
