"""The open case: its pictures, its results and its tag."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QLabel, QStackedWidget, QVBoxLayout, QWidget

from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.cores.assessment import CoreAssessment
from trusviewer.evaluation.frames.assessment import FrameAssessment
from trusviewer.evaluation.frames.cohort import FrameSubject
from trusviewer.evaluation.glands.assessment import GlandAssessment
from trusviewer.evaluation.tags import CAUSES
from trusviewer.gui.analyse.board_view import BoardView
from trusviewer.gui.analyse.gland_view import GlandView
from trusviewer.gui.widgets.controls import Choice, line_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session.analysis import core_boards, gland_pictures, wording
from trusviewer.session.analysis.state import Analysis
from trusviewer.session.wording import sentence

_NO_TAG, _OTHER = "No tag", "Another cause…"
_BOARD_WIDTH = 440


class CasePane(QWidget):
    def __init__(self, analysis: Analysis, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._analysis, self._ask = analysis, actions["tag"]
        self.title, self.facts, self.warning = Text(role="title"), Text(), Text(role="warning")
        self.core, self.gland, self._views = (
            BoardView(analysis),
            GlandView(analysis),
            QStackedWidget(),
        )
        self._views.addWidget(self.core)
        self._views.addWidget(self.gland)
        self.tag, self.pinned = Choice(18), QCheckBox("In figure")
        self.tag.activated.connect(self._tagged)
        self.pinned.clicked.connect(lambda _: analysis.selection.toggle_pinned())
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 0, 0, 0)
        column.setSpacing(3)
        column.addWidget(self.title)
        column.addWidget(self._views, 1)
        for widget in (self.gland.controls, self.facts, self.warning):
            column.addWidget(widget)
        column.addLayout(line_of(QLabel("Cause"), self.tag, self.pinned, stretch=self.tag))

    def _tagged(self, index: int) -> None:
        selection = self._analysis.selection
        if index == self.tag.count() - 1:
            self._ask.trigger()
        elif selection.current is not None:
            selection.tag([selection.current], self.tag.itemText(index) if index else "")
        self._analysis.changed.emit()

    def refresh(self, assessment: Assessment) -> None:
        selection, cohort = self._analysis.selection, assessment.cohort
        row, of_cores = selection.current, isinstance(assessment, CoreAssessment)
        in_3d = row is not None and not isinstance(assessment, CoreAssessment | FrameAssessment)
        self._views.setCurrentWidget(self.gland if in_3d else self.core)
        self.gland.controls.setVisible(in_3d)
        self.pinned.setVisible(of_cores)
        self.pinned.setChecked(row in selection.pinned)
        for control in (self.tag, self.pinned):
            control.setEnabled(row is not None)
        tag = "" if row is None else selection.tags.get(cohort.subjects[row].key, "")
        causes = [*dict.fromkeys([*CAUSES, *sorted(set(selection.tags.values()) - {""})])]
        self.tag.offer([_NO_TAG, *causes, _OTHER], 1 + causes.index(tag) if tag else 0)
        self.title.setText("" if row is None else f"No. {row + 1}: {cohort.names.text(row)}")
        self.facts.setText("" if row is None else "\n".join(wording.case_lines(assessment, row)))
        self.warning.say("" if row is None else wording.case_warning(assessment, row))
        if row is None:
            self.core.say("No case is listed", dark=True)
        elif isinstance(assessment, FrameAssessment):
            self._show_frame(assessment.cohort.subjects[row])
        elif isinstance(assessment, GlandAssessment):
            self.gland.show_subject(assessment.cohort.subjects[row])
        elif isinstance(assessment, CoreAssessment):
            scene, width = self._analysis.scenes.core(assessment.cohort.subjects[row]), _BOARD_WIDTH
            self.core.show_board(
                (cohort, row, scene), lambda: core_boards.case_board(assessment, row, scene, width)
            )

    def _show_frame(self, subject: FrameSubject) -> None:
        scene = self._analysis.scenes.gland(subject)
        if isinstance(scene, str):
            self.core.say(sentence(scene), dark=True)
        else:
            self.core.show_board(scene, lambda: gland_pictures.frame_board(scene, _BOARD_WIDTH))
