"""Why a model gave no result, with a button for each thing that the user can do about it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QVBoxLayout, QWidget

from trusviewer.domain.clinical import COVARIATES, conflicts_in
from trusviewer.domain.geometry import HOW_TO_CALIBRATE
from trusviewer.gui.widgets.controls import button_for
from trusviewer.gui.widgets.theme import Text
from trusviewer.inference.bags import NO_NEEDLE, NO_ROIS, NO_SIGNAL
from trusviewer.inference.frame_heatmap import MISSES_GLAND, MISSES_PICTURE
from trusviewer.inference.noise import IS_NOISE
from trusviewer.inference.tasks.heatmap import NEEDS_CLINICAL
from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.view.display import Tool

_BUTTONS = {
    "run_other": "",
    "train_cores": "Train a model on your cores…",
    "model": "Choose another model…",
    Tool.NEEDLE: "Draw the needle",
    "psa": "Enter the PSA",
    "age": "Enter the age",
    "calibrate": "Give the pixel size…",
}
"""Each action that can mend a refusal, with its button's label."""


def _remedies(refusal: str, other_model: str) -> tuple[str, ...]:
    """The actions that could get a refused frame its score."""
    if other_model:
        return ("run_other",)
    if any(
        cause in refusal for cause in (NO_NEEDLE, NO_ROIS, NO_SIGNAL, MISSES_GLAND, MISSES_PICTURE)
    ):
        return (Tool.NEEDLE,)
    if lacking := refusal.partition(NEEDS_CLINICAL)[2]:
        return *(name for name, word in COVARIATES.items() if word in lacking), "model"
    if IS_NOISE in refusal:
        return ()
    if HOW_TO_CALIBRATE in refusal:
        return ("calibrate",)
    return "train_cores", "model"


class RefusalBox(QWidget):
    def __init__(self, actions: dict[str, QAction]) -> None:
        super().__init__()
        self.reason = Text(role="warning")
        self.buttons = {name: button_for(text, actions[name]) for name, text in _BUTTONS.items()}
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        for widget in (self.reason, *self.buttons.values()):
            column.addWidget(widget)

    def show_case(self, case: Case | None, stale: bool) -> None:
        """`stale` says that a result of an earlier run is shown above."""
        refusal, other = (case.results.refusal, case.results.other_model) if case else ("", "")
        said = wording.refusal(refusal) if refusal else ""
        if case and case.biopsy and NEEDS_CLINICAL in refusal:
            said = "; ".join(filter(None, (said, conflicts_in(list(case.biopsy.cores.values())))))
        earlier = " The result above is from an earlier run." if stale else ""
        self.reason.say(said and f"{said}.{earlier}")
        offered = _remedies(refusal, other) if case and case.frame and refusal else ()
        for name, button in self.buttons.items():
            button.setVisible(name in offered)
        short = self.fontMetrics().elidedText(other, Qt.TextElideMode.ElideMiddle, 170)
        self.buttons["run_other"].setText(f"Score with {short.replace('&', '&&')}")
        self.setVisible(bool(refusal))
