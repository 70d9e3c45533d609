"""The bar that chooses the cohort, and one or two models or other tools' predictions."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QFileDialog, QLabel, QWidget

from trusviewer.domain.errors import TrusError
from trusviewer.evaluation.predictors import Predictor
from trusviewer.gui.widgets import theme
from trusviewer.gui.widgets.controls import Choice, button_for, line_of
from trusviewer.inference.model import Model
from trusviewer.session.analysis.state import Analysis

_BLANKS = ("The model in use", "Nothing")
_ASKING = ("Scores from another tool (CSV)…", "Masks from another tool…", "A model's folder…")


def ask_folder(parent: QWidget, title: str) -> Path | None:
    return Path(name) if (name := QFileDialog.getExistingDirectory(parent, title)) else None


def ask_table(parent: QWidget, title: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, "", "Tables (*.csv *.tsv *.txt *.xls*)")
    return Path(name) if name else None


class Sources(QWidget):
    def __init__(self, analysis: Analysis, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._analysis, self.folder = analysis, theme.OneLine(role="strong")
        self._listed: list[Predictor] = []
        self._offered: list[list[Predictor]] = [[], []]
        self.choosers = [Choice(22), Choice(22)]
        for which, chooser in enumerate(self.choosers):
            chooser.setMinimumWidth(90)
            chooser.activated.connect(partial(self._chosen, which))
        texts = {
            "open_cases": "Cases in Review",
            "cohort": "A folder…",
            "readers": "Readers",
            "again": "Analyse again",
            "save": "Save results…",
        }
        self.buttons = {name: button_for(text, actions[name]) for name, text in texts.items()}
        for each in self.buttons.values():
            each.setMinimumWidth(each.sizeHint().width())
        open_cases, cohort, readers, *others = self.buttons.values()
        first, second = self.choosers
        self._of_models = QLabel("Model (A)"), first, QLabel("against (B)"), second, *others
        row = line_of(
            QLabel("Cohort"),
            open_cases,
            cohort,
            readers,
            self.folder,
            *self._of_models,
            stretch=self.folder,
        )
        row.setContentsMargins(0, 0, 0, 0)
        self.setLayout(row)

    def showEvent(self, event: QShowEvent) -> None:
        """List the models again, since a run may have finished in the Train workspace."""
        problems: list[str] = []
        self._listed = [Predictor(model.folder, model) for model in Model.listed(problems)]
        if problems:
            self._analysis.problems.emit(problems)
        self.refresh()

    def refresh(self, of_readers: bool = False) -> None:
        analysis = self._analysis
        readers = f"The readers of {analysis.session.study.path.name}"
        self.folder.setText(readers if of_readers else str(analysis.source or ""))
        for which, chooser in enumerate(self.choosers):
            chosen = analysis.predictors[which : which + 1]
            # A second model must be of the first's kind, and so must any once a cohort is on show.
            kind = analysis.predictors[:1] if which or analysis.assessment else []
            suited = [each for each in self._listed if all(map(each.can_rival, kind))]
            if not which and analysis.has_outlined_cores:
                suited += [each for each in self._listed if each.outlines_frames]
            offered = self._offered[which] = list(
                {each.path: each for each in suited + chosen}.values()
            )
            names = [_BLANKS[which], *(_name(each, offered) for each in offered), *_ASKING]
            chooser.offer(names, 1 + offered.index(chosen[0]) if chosen else 0)
        self.choosers[1].setEnabled(bool(analysis.predictors))
        for each in self._of_models:
            each.setVisible(not of_readers)

    def _chosen(self, which: int, index: int) -> None:
        analysis, offered = self._analysis, self._offered[which]
        try:
            chosen = (
                offered[index - 1 : index]
                if index <= len(offered)
                else self._ask(index - len(offered) - 1)
            )
        except TrusError as error:
            analysis.report_error(str(error))
            chosen = []
        if index and not chosen:
            self.refresh()
        elif which:
            analysis.analyse(analysis.source, analysis.predictors[:1] + chosen)
        else:
            rivals = [b for b in analysis.predictors[1:] for a in chosen if a.can_rival(b)]
            analysis.analyse(analysis.source, chosen + rivals)

    def _ask(self, way: int) -> list[Predictor]:
        ask = ask_folder if way else ask_table
        make: Callable[[Path], Predictor] = Predictor.of_model if way == 2 else Predictor.of_files
        path = ask(self, _ASKING[way].removesuffix("…"))
        return [make(path)] if path else []


def _name(predictor: Predictor, among: list[Predictor]) -> str:
    """A model's label in the list, which tells apart the runs of one recipe."""
    alike = sum(other.name == predictor.name for other in among) > 1
    return f"{predictor.name} ({predictor.path.parent})" if alike else predictor.name
