"""The Analysis menu: opening cohorts, tagging cases, and saving or handing on results."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypeVar

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QMenuBar, QWidget

from trusviewer.domain.progress import Progress
from trusviewer.evaluation.cores.assessment import CoreAssessment
from trusviewer.evaluation.cores.embedding import Embedding
from trusviewer.evaluation.frames.assessment import FrameAssessment
from trusviewer.gui.analyse.sources import ask_folder, ask_table
from trusviewer.session.analysis.exports import ENDINGS, Results, save_drawing
from trusviewer.session.analysis.handover import to_review
from trusviewer.session.analysis.selection import EVERYTHING
from trusviewer.session.analysis.state import Analysis
from trusviewer.session.analysis.training_set import write_training_set
from trusviewer.session.tasks import WorkerQueue

T = TypeVar("T")
_READS: dict[type, str] = {CoreAssessment: "cores", FrameAssessment: "frames"}
"""What a recipe reads, to train on the cases of each kind of assessment."""
_OPENING = ("open_cases", "cohort", "table", "readers")
"""The commands that need no model's results to be on show."""


class Commands:
    def __init__(
        self,
        analysis: Analysis,
        menu_bar: QMenuBar,
        show_review: Callable[[], object],
        train_on: Callable[[Path, str], None],
        compare_readers: Callable[[], object],
    ) -> None:
        self._window, self._analysis, selection = menu_bar.window(), analysis, analysis.selection
        self._train_on = train_on

        def always() -> bool:
            return True

        def assessed() -> bool:
            return analysis.assessment is not None

        def on_case() -> bool:
            return selection.current is not None

        def of_cores() -> bool:
            return isinstance(analysis.assessment, CoreAssessment)

        # fmt: off
        self._table: list[tuple[str, str, str, Callable[[], object], Callable[[], bool]]] = [
            ("open_cases", "Analyse the cases that are op&en in Review", "", analysis.analyse_open_cases, lambda: bool(analysis.session.cases)),
            ("cohort", "Open a &cohort's folder…", "Ctrl+Alt+O", partial(self._open, ask_folder), always),
            ("table", "Open a cohort's ta&ble alone…", "", partial(self._open, ask_table), always),
            ("readers", "Compare the stu&dy's readers", "", compare_readers, lambda: bool(analysis.session.cases)),
            ("again", "&Analyse again", "F5", self._again, lambda: analysis.source is not None),
            ("next", "&Next listed case", "PgDown", partial(selection.step, 1), on_case),
            ("previous", "&Previous listed case", "PgUp", partial(selection.step, -1), on_case),
            ("all", "&List all cases", "Ctrl+L", partial(selection.choose, EVERYTHING), assessed),
            ("tag", "Ta&g this case…", "Ctrl+Shift+T", self._tag, on_case),
            ("tag_all", "Tag the listed cases that have n&o tag…", "", self._tag_all, on_case),
            ("pin", "Put &in the figure, or take out", "Ctrl+Shift+F", selection.toggle_pinned, lambda: of_cores() and on_case()),
            ("review", "Annotate the listed cases in &Review", "Ctrl+Shift+A", partial(to_review, analysis, show_review), on_case),
            ("train", "&Train on the listed cases…", "", self._train, on_case),
            ("save", "&Save the results…", "", self._save, assessed),
            ("figure", "Save the &figure of examples…", "", self._save_figure, of_cores),
        ]
        # fmt: on
        self.menu = QMenu("&Analysis", self._window)
        menu_bar.insertMenu(menu_bar.actions()[-1], self.menu)
        self.by_name: dict[str, QAction] = {}
        for name, text, keys, run, _ in self._table:
            action = self.by_name[name] = self.menu.addAction(text)
            action.setShortcut(QKeySequence(keys))
            action.triggered.connect(lambda _=False, run=run: run())

    def refresh(self, in_sight: bool, of_readers: bool) -> None:
        """While Analyse is out of sight, its keys are left to the other workspaces."""
        self.menu.menuAction().setVisible(in_sight)
        for name, _, _, _, needs in self._table:
            suits = not of_readers or name in _OPENING
            self.by_name[name].setEnabled(in_sight and suits and needs())

    def _open(self, ask: Callable[[QWidget, str], Path | None]) -> None:
        if path := ask(self._window, "A cohort with its truth"):
            self._analysis.analyse(path)

    def _again(self) -> None:
        self._analysis.analyse(self._analysis.source, self._analysis.predictors)

    def _tag(self) -> None:
        selection, assessment = self._analysis.selection, self._analysis.assessment
        if assessment and (row := selection.current) is not None:
            old = selection.tags.get(assessment.cohort.subjects[row].key, "")
            cause, given = QInputDialog.getText(
                self._window, "Tag", "Cause of the failure", text=old
            )
            if given:
                selection.tag([row], cause)

    def _tag_all(self) -> None:
        selection, assessment = self._analysis.selection, self._analysis.assessment
        assert assessment is not None
        rows = [
            r
            for r in selection.rows.tolist()
            if not selection.tags.get(assessment.cohort.subjects[r].key)
        ]
        cause, given = QInputDialog.getText(self._window, "Tag", f"Cause, for {len(rows):,} cases")
        if given and cause.strip():
            selection.tag(rows, cause)

    def _export(self, label: str, work: Callable[[Progress], T], done: Callable[[T], None]) -> None:
        self._analysis.session.tasks.start(
            WorkerQueue.EXPORT, label, work, done, self._analysis.report_error
        )

    def new_folder(self, title: str, name: str) -> Path | None:
        """Ask for a folder to write in. If it is not empty, a new one is named inside it."""
        folder = ask_folder(self._window, title)
        if folder is None or not next(folder.glob("*"), None):
            return folder
        return next(path for n in count(1) if not (path := folder / f"{name}-{n}").exists())

    def _train(self) -> None:
        assessment, rows = self._analysis.assessment, self._analysis.selection.rows.tolist()
        if assessment and (folder := self.new_folder("Where to write the cases", "cases")):

            def done(written: int) -> None:
                self._train_on(folder, _READS.get(type(assessment), "volumes"))
                self._say(f"Wrote {written:,} of the {len(rows):,} listed cases to {folder}")

            self._export(
                "Writing cases", partial(write_training_set, folder, assessment.cohort, rows), done
            )

    def _results(self) -> Results:
        analysis, selection = self._analysis, self._analysis.selection
        assert analysis.assessment is not None
        embedding = analysis.embedding if isinstance(analysis.embedding, Embedding) else None
        on_top = analysis.session.display.probe_at_top
        return Results(
            analysis.assessment, dict(selection.tags), selection.pinned, on_top, embedding
        )

    def _save(self) -> None:
        if folder := self.new_folder("Where to save the table and figures", "results"):
            work = partial(self._results().save, folder, ENDINGS[0])
            self._export(
                "Saving results", work, lambda _: self._say(f"Saved the results in {folder}")
            )

    def _save_figure(self) -> None:
        kinds = ";;".join(f"{ending.upper()} (*.{ending})" for ending in ENDINGS)
        name, _ = QFileDialog.getSaveFileName(
            self._window, "Save the figure", "figure-2.png", kinds
        )
        if name:
            results = self._results()
            self._export(
                "Saving the figure",
                lambda _: save_drawing(Path(name), results.papers_figure(), results.assessment),
                lambda _: self._say(f"Saved {name}"),
            )

    def _say(self, words: str) -> None:
        self._analysis.session.noted.emit(words)
