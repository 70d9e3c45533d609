"""The part of the Image tab that gives the gland's area on a frame, and outlines it."""

from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from trusviewer.gui.widgets.controls import button_for, fill_column, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.editing import cine
from trusviewer.session.session import Session
from trusviewer.session.view.frame_area import frame_area


class FrameOutlineBox(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.figure, self.state = Text(role="figure"), Text(role="warning")
        self.credit, self.refusal = Text(role="quiet"), Text(role="warning")
        self.run, self.fill = (
            button_for("", actions["outline"]),
            button_for("Fill", actions["fill"]),
        )
        self.export = button_for("Export…", actions["save"])
        texts = Text("Gland area", "heading"), self.figure, self.state, self.credit, self.refusal
        fill_column(self, *texts, row_of(self.run, self.fill, self.export), spacing=4)

    def show_case(self, case: Case | None) -> None:
        frame = case.frame if case and case.has_image else None
        self.setVisible(frame is not None)
        if case is None or frame is None:
            return
        area, count, results = frame_area(case), len(frame.pixels), case.results
        self.figure.say(area.figure if area else "")
        if area:
            self.state.say("" if area.accepted else "Unreviewed")
            lines = [area.outline.origin]
            if area.has_gland and area.area_mm2 is None:
                lines.append("No single calibration covers it")
            if len(case.outlines) > 1 and self._session.display.other_outline:
                lines.append(wording.thin_line(case.outlines[1]))
        else:
            self.state.say(_why_no_outline(case))
            lines = [f"Model: {Path(self._session.settings.frame_model).name}"]
        if count > 1 and (outlined := cine.outlined_frames(case)):
            lines.append(f"Outlined on {len(outlined)} of {count} frames")
        self.credit.say("\n".join(lines))
        stale = " The outline on show is from an earlier run." if results.outline else ""
        refusal = results.outline_refusal
        self.refusal.say(f"{wording.sentence(refusal)}.{stale}" if refusal else "")
        again = "Segment again" if results.outline else "Segment"
        self.run.setText("Running…" if case.busy else again)
        self.fill.setVisible(count > 1)
        self.export.setVisible(case.outline is not None)


def _why_no_outline(case: Case) -> str:
    if case.no_outline != "none":
        return "Outline rejected" if case.no_outline == "rejected" else wording.HIDDEN
    model = case.results.outline
    if model and not case.running and case.view.time_index not in model.frame_patches:
        return "The model found no prostate on this frame"
    return ""
