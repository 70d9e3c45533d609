"""The panel that describes a new training job."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QRadioButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from trusviewer.gui.theme import Text
from trusviewer.gui.train.settings_form import SettingsForm
from trusviewer.jobs.recipes import Preset, recipes
from trusviewer.jobs.run import RunFolder
from trusviewer.session import training
from trusviewer.session.session import Session


class NewJob(QWidget):
    started = Signal(RunFolder)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.recipe, self.preset = QComboBox(maxVisibleItems=30), QComboBox()
        for reads in ("volumes", "cores"):
            self.recipe.addItems([name for name, each in recipes().items() if each.reads == reads])
            self.recipe.insertSeparator(self.recipe.count())
        self.recipe.removeItem(self.recipe.count() - 1)
        self.preset.addItem("Compact, for a laptop", Preset.COMPACT)
        self.preset.addItem("The paper's, for a GPU", Preset.DEFAULT)
        self.about, self.problem = Text(role="quiet"), Text(role="warning")
        self.from_study = QRadioButton("The open study's accepted annotations")
        self.from_folder = QRadioButton("A folder")
        self.folder, self.name, self.browse = QLineEdit(), QLineEdit(), QPushButton("Choose…")
        self.everything, self._scroll = QCheckBox("All settings"), QScrollArea(widgetResizable=True)
        self.start = QPushButton("Start")
        self.start.setProperty("role", "primary")
        self._lay_out()

        (self.from_study if session.cases else self.from_folder).setChecked(True)
        self.folder.textChanged.connect(lambda: self.from_folder.setChecked(True))
        self.browse.clicked.connect(self._browse)
        self.recipe.currentIndexChanged.connect(self.reset_form)
        self.preset.currentIndexChanged.connect(self.reset_form)
        self.everything.toggled.connect(lambda shown: self.form.show_everything(shown))
        self.start.clicked.connect(self._start)
        self.reset_form()

    def _lay_out(self) -> None:
        place, top, column = QHBoxLayout(), QFormLayout(), QVBoxLayout(self)
        for widget in (self.from_folder, self.folder, self.browse):
            place.addWidget(widget)
        top.addRow("Recipe", self.recipe)
        top.addRow(self.about)
        top.addRow("Size", self.preset)
        top.addRow("Name", self.name)
        self._scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        column.addWidget(Text("New job", "title"))
        column.addLayout(top)
        column.addWidget(Text("Data", "heading"))
        column.addWidget(self.from_study)
        column.addLayout(place)
        column.addWidget(Text("Settings", "heading"))
        column.addWidget(self._scroll, 1)
        for last in (self.everything, self.problem, self.start):
            column.addWidget(last)

    def reset_form(self) -> None:
        recipe = recipes()[self.recipe.currentText()]
        self.about.setText(f"{recipe.description}. Reads {recipe.reads}.")
        self.name.setText(training.free_name(recipe.name))
        self.problem.say("")
        settings = recipe.preset(Preset(self.preset.currentData()))
        self.form = SettingsForm(settings, self.everything.isChecked())
        self._scroll.setWidget(self.form)

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self, "A training folder", self.folder.text()
        ):
            self.folder.setText(folder)

    def _start(self) -> None:
        folder = self.folder.text().strip()
        if self.from_folder.isChecked() and not folder:
            self.problem.say("Choose a folder to train on.")
            return
        order = training.Order(
            self.name.text().strip(),
            self.recipe.currentText(),
            Preset(self.preset.currentData()),
            Path(folder).expanduser() if self.from_folder.isChecked() else None,
            self.form.changes(),
        )
        self.problem.say("")
        training.start(self._session, order, self._started, self.problem.say)

    def _started(self, run: RunFolder) -> None:
        self.name.setText(training.free_name(self.recipe.currentText()))
        self.started.emit(run)
