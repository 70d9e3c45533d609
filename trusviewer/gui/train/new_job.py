"""The panel that describes a new training job."""

from pathlib import Path
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent, QStandardItemModel
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)

from trusviewer.domain.plurals import count_of
from trusviewer.gui.train.settings_form import SettingsForm
from trusviewer.gui.widgets.controls import fill_column, scrolling
from trusviewer.gui.widgets.theme import Text
from trusviewer.jobs.recipes import Preset, recipes
from trusviewer.jobs.run import RunFolder
from trusviewer.session.session import Session
from trusviewer.session.training import training_runs
from trusviewer.session.wording import sentence

_KINDS = {
    "volumes": ("To outline glands:", "adapt"),
    "frames": ("To outline the gland on frames:", "adapt-frames"),
    "cores": ("To score cores:", "trusformer-compact"),
}
"""For each kind of data, the recipe menu's heading and the recipe that is offered first."""
_FOR_B_MODE_CORES = "frame-heatmap"
_USABLE = {
    "volumes": "Volumes train once their outline is accepted.",
    "frames": "Stills and the frames of cines train once their outline is accepted.",
    "cores": "Graded frames train if their needle is accepted, or was never touched.",
}


class NewJob(QWidget):
    started = Signal(RunFolder)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.recipe, self.preset = QComboBox(maxVisibleItems=30), QComboBox()
        for reads, (heading, usual) in _KINDS.items():
            self.recipe.addItem(heading)
            cast(QStandardItemModel, self.recipe.model()).item(self.recipe.count() - 1).setEnabled(
                False
            )
            names = [name for name, each in recipes().items() if each.reads == reads]
            self.recipe.addItems(sorted(names, key=lambda name: name != usual))
        self.recipe.setCurrentText(_KINDS["volumes"][1])
        self._in_review: object = None
        self.preset.addItem("Compact, for a laptop", Preset.COMPACT)
        self.preset.addItem("The paper's, for a GPU", Preset.DEFAULT)
        self.about, self.problem = Text(role="quiet"), Text(role="warning")
        self.usable = Text(role="quiet")
        self.from_study = QRadioButton()
        self.from_folder = QRadioButton("A folder")
        self.folder, self.name, self.browse = QLineEdit(), QLineEdit(), QPushButton("Choose…")
        self.everything, self._settings = QCheckBox("All settings"), QVBoxLayout()
        self.start = QPushButton("Start")
        self.start.setProperty("role", "primary")
        self._lay_out()

        self.from_folder.setChecked(True)
        self.folder.textChanged.connect(lambda: self.from_folder.setChecked(True))
        self.browse.clicked.connect(self._browse)
        self.recipe.currentIndexChanged.connect(self.reset_form)
        self.preset.currentIndexChanged.connect(self.reset_form)
        self.everything.toggled.connect(lambda shown: self.form.show_everything(shown))
        self.start.clicked.connect(self._start)
        self.reset_form()

    def _lay_out(self) -> None:
        place, top, column = QHBoxLayout(), QFormLayout(), QVBoxLayout(page := QWidget())
        for widget in (self.from_folder, self.folder, self.browse):
            place.addWidget(widget)
        top.addRow("Recipe", self.recipe)
        top.addRow(self.about)
        top.addRow("Size", self.preset)
        top.addRow("Name", self.name)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(Text("New job", "title"))
        column.addLayout(top)
        column.addWidget(Text("Data", "heading"))
        column.addWidget(self.from_study)
        column.addWidget(self.usable)
        column.addLayout(place)
        column.addWidget(Text("Settings", "heading"))
        column.addLayout(self._settings)
        column.addStretch(1)
        parts = scrolling(page), self.everything, self.problem, self.start
        fill_column(self, *parts, margins=(9, 9, 9, 9), stretch=parts[0])

    def showEvent(self, event: QShowEvent) -> None:
        """The form follows what has been opened in Review, until that changes again."""
        session = self._session
        images = [case for case in session.cases if case.entry.source]
        self.from_study.setText(words := f"The {count_of(len(images), 'image')} in Review")
        if images:
            training_runs.count_accepted(
                session, lambda count: self.from_study.setText(f"{words}: {count:,} accepted")
            )
        self.from_study.setEnabled(bool(images))
        if (opened := (session.study.path, len(images))) != self._in_review:
            self._in_review = opened
            (self.from_study if images else self.from_folder).setChecked(True)
            if case := session.current:
                self.suit("cores" if case.entry.core else "frames" if case.frame else "volumes")

    def use_data(self, folder: Path, reads: str) -> None:
        self.folder.setText(str(folder))
        self.from_folder.setChecked(True)
        self.suit(reads)

    def suit(self, reads: str) -> None:
        """Choose a recipe that reads cores, frames or volumes, unless one is chosen already."""
        case, chosen = self._session.current, recipes()[self.recipe.currentText()]
        b_mode = bool(case and case.frame and not case.frame.is_rf)
        if chosen.reads != reads:
            usual = _FOR_B_MODE_CORES if reads == "cores" and b_mode else _KINDS[reads][1]
            self.recipe.setCurrentText(usual)

    def reset_form(self) -> None:
        recipe = recipes()[self.recipe.currentText()]
        self.about.setText(f"{recipe.description}.")
        self.usable.setText(_USABLE[recipe.reads])
        self.name.setText(training_runs.free_name(recipe.name))
        self.problem.say("")
        settings = recipe.preset(Preset(self.preset.currentData()))
        self.form = SettingsForm(settings, self.everything.isChecked())
        if (old := self._settings.takeAt(0)) and (old_form := old.widget()):
            old_form.hide()
            old_form.deleteLater()
        self._settings.addWidget(self.form)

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
        order = training_runs.Order(
            self.name.text().strip(),
            self.recipe.currentText(),
            Preset(self.preset.currentData()),
            Path(folder).expanduser() if self.from_folder.isChecked() else None,
            self.form.changes(),
        )
        self.problem.say("")
        training_runs.start(self._session, order, self._started, self._refused)

    def _refused(self, why: str) -> None:
        self.problem.say(sentence(self.form.in_own_words(why)))

    def _started(self, run: RunFolder) -> None:
        self.name.setText(training_runs.free_name(self.recipe.currentText()))
        self.started.emit(run)
