"""The part of the Image tab that maps cancer probability through a sweep."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from trusviewer.gui.widgets.controls import button_for, fill_column, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.report import words
from trusviewer.session import wording
from trusviewer.session.case import Case


class SweepMapBox(QWidget):
    def __init__(self, actions: dict[str, QAction]) -> None:
        super().__init__()
        self.warning, self.credit = Text(role="warning"), Text(role="quiet")
        self.run = button_for("", actions["classify"])
        self._other_models = row_of(
            button_for("Train a model…", actions["train_cores"]),
            button_for("Choose another…", actions["model"]),
        )
        parts = Text("Cancer heatmap", "heading"), self.warning, self.credit, self._other_models
        fill_column(self, *parts, self.run, spacing=4)

    def show_case(self, case: Case | None) -> None:
        self.setVisible(bool(case and case.sweep and not case.hidden))
        if case is None or case.sweep is None:
            return
        results, warnings, credit = case.results, [], ""
        if refusal := results.sweep_refusal:
            warnings.append(wording.refusal(refusal))
        if results.mapped_sweep and results.score_is_old:
            warnings.append("Out of date: the PSA, age or calibration has changed")
        elif results.mapped_sweep and (card := results.mapped_sweep.heatmap.card).warning:
            warnings += [card.caution, "Its map is not shown"]
            credit = f"By {card.credit}."
        elif results.mapped_sweep:
            heatmap = results.mapped_sweep.heatmap
            where = "within the gland's outline" if case.outline else "wherever was swept"
            credit = (
                f"From {len(heatmap.pictures)} of {len(case.sweep)} frames, drawn {where}. "
                f"By {heatmap.card.credit}. {words.UNSAMPLED}."
            )
            warnings.append(words.cautions(heatmap.card, case.simulated))
        self.warning.say(". ".join(filter(None, warnings)))
        self.credit.say(credit)
        self._other_models.setVisible(bool(refusal))
        self.run.setText("Map again" if results.mapped_sweep else "Map the sweep")
