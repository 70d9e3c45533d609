"""The Image tab: what the image is, what was found in it, and its layers."""

from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QPushButton, QVBoxLayout, QWidget

from trusviewer.domain.volume import Review
from trusviewer.formats.images.slices import could_be_slices
from trusviewer.formats.people import person_in
from trusviewer.gui.review.display_form import DisplayForm
from trusviewer.gui.review.frame_outline_box import FrameOutlineBox
from trusviewer.gui.review.mask_file_box import MaskFileBox
from trusviewer.gui.review.quantitative_box import QuantitativeBox
from trusviewer.gui.review.refusal_box import RefusalBox
from trusviewer.gui.review.sweep_map_box import SweepMapBox
from trusviewer.gui.review.uncertainty_box import UncertaintyBox
from trusviewer.gui.widgets.controls import button_for, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.inference.frame_heatmap import MapScore
from trusviewer.report import words
from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.session import Session


class ImageDetails(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction], orientation: QMenu) -> None:
        super().__init__()
        self._session = session
        self.title = Text(role="strong")
        self.person = Text()
        self.person.setToolTip("As the image's DICOM header gives them")
        self.size_and_spacing, self.orientation = Text(role="quiet"), Text(role="quiet")
        self.orient = QPushButton("Orientation")
        self.orient.setMenu(orientation)
        self.declare = button_for("Sweep…", actions["declare"])
        self._geometry_buttons = row_of(
            button_for("Calibrate…", actions["calibrate"]), self.declare, self.orient
        )

        self.heading, self.figure = Text(role="heading"), Text(role="figure")
        self.state, self.credit = Text(role="warning"), Text(role="quiet")
        self.advice = RefusalBox(actions)
        self.refusal, self.run_other = self.advice.reason, self.advice.buttons["run_other"]
        self.run = button_for("", actions["run"])
        self.classify = button_for("", actions["classify"])
        self.run.setProperty("role", "primary")
        self.appraisal = UncertaintyBox(session.display, actions)
        self._export = button_for("Export…", actions["save"])
        self.needle, self.number = Text(role="quiet"), Text(role="quiet")
        self.number.setToolTip("Exported files have this number in place of any name")
        self._review_heading, self.review = Text("Review", "heading"), Text()
        self.accept, self.no_needle = (
            button_for("Accept", actions["accept"]),
            button_for("No needle", actions["no_needle"]),
        )
        self.reject = button_for("Reject", actions["reject"])
        self._review_buttons = row_of(
            self.accept, self.no_needle, self.reject, button_for("Flag", actions["flag"])
        )
        self.mask_file = MaskFileBox(session)
        self.segments = self.mask_file.segments
        self.flip = button_for("Flip this mask upside down", actions["flip"])

        self.frame_outline = FrameOutlineBox(session, actions)
        self.sweep_map = SweepMapBox(actions)
        self.layers = DisplayForm(session.display)
        self.quantitative = QuantitativeBox(session, actions)
        column = self._column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 4)
        column.setSpacing(4)
        about = (self.title, self.person, self.size_and_spacing, self.orientation)
        result = (self.heading, self.figure, self.state, self.credit, self.appraisal)
        refused = (self.advice, self.needle)
        review = (self._review_heading, self.review, self._review_buttons, self.number)
        for widget in (
            *(
                *about,
                self._geometry_buttons,
                self.frame_outline,
                *result,
                *refused,
                self.mask_file,
                row_of(self.run, self.classify, self._export),
            ),
            *(self.flip, *review, self.sweep_map, self.layers, self.quantitative),
        ):
            column.addWidget(widget)
        column.addStretch()

    def show_case(self, case: Case | None) -> None:
        image = case.loaded.image if case and case.loaded and case.has_image else None
        volume, frame = case and case.volume, case and case.frame
        named = self._session.reader.sheet and self._session.reader.sheet.patient
        self.title.say(case.title if case and case.entry.source and case.title != named else "")
        is_blind = self._session.blind_reader is not None
        person = person_in(case.entry) if case and image and not is_blind else None
        name, born = (person.name, person.birth_date) if person else ("", "")
        self.person.say(", ".join(filter(None, (name, born and f"born {born}"))))
        self.size_and_spacing.say(
            wording.geometry(image) if image else "No image" if volume or frame else ""
        )
        self.orientation.say(wording.orientation(volume) if volume and image else "")
        self._geometry_buttons.setVisible(image is not None)
        self.orient.setVisible(bool(volume))
        self.declare.setVisible(bool(case and (case.sweep or (frame and could_be_slices(frame)))))

        is_rf = bool(frame and frame.is_rf)
        self.heading.say("Gland volume" if volume else "Cancer probability" if frame else "")
        figure, state, credit = ("", "", "")
        if case and (volume or frame):
            figure, state, credit = self._gland(case) if volume else self._core(case)
        self.figure.say(figure)
        self.state.say(state)
        self.credit.say(credit)
        self.advice.show_case(case, stale=bool(figure))
        self.appraisal.show_case(case)
        self.run.setVisible(image is not None and bool(volume or is_rf))
        self.classify.setVisible(bool(image and frame and not is_rf))
        scored = bool(case and frame and (case.shown_score or case.shows_heatmap))
        ran = bool(case and case.results.outline) if volume else scored
        verb = ("Segment" if volume else "Classify") + (" again" if ran else "")
        for button in (self.run, self.classify):
            button.setText("Running…" if case and case.busy else verb)
        mask = case.outline.mask if case and case.outline and case.loaded else None
        self._export.setVisible(bool(mask and volume))
        may_flip = mask and not mask.unconfirmed and case and case.loaded and case.loaded.outline
        self.flip.setVisible(bool(may_flip and frame and image and not image.simulated))
        self.needle.say(wording.needle(case) if case and frame and image else "")
        number = case.scan.id if case and image else None
        self.number.say(f"Anonymous case number: {number}" if number else "")
        self.review.say(wording.review(case) if case and image else "")
        for widget in (self._review_heading, self._review_buttons):
            widget.setVisible(image is not None)
        self.no_needle.setVisible(bool(frame))
        self.reject.setVisible(bool(volume or mask))
        self.mask_file.show_case(case)
        self.frame_outline.show_case(case)
        # Where there are maps, their controls matter more, unless the mask file has a question.
        has_maps = is_rf or scored
        self._place(self.frame_outline, self.quantitative if has_maps else self._geometry_buttons)
        asks = bool(self.mask_file.question.text())
        self._place(self.mask_file, self.frame_outline if has_maps and not asks else self.needle)
        self.quantitative.show_case(case)
        self.sweep_map.show_case(case)
        self.layers.show_case(case)

    def _place(self, box: QWidget, below: QWidget) -> None:
        if self._column.indexOf(box) != self._column.indexOf(below) + 1:
            self._column.removeWidget(box)
            self._column.insertWidget(self._column.indexOf(below) + 1, box)

    def _gland(self, case: Case) -> tuple[str, str, str]:
        outline = case.outline
        if outline is None:
            why = {"rejected": "Outline rejected", "hidden": wording.HIDDEN}.get(
                case.no_outline, ""
            )
            return "", why, f"Model: {Path(self._session.settings.gland_model).name}"
        size = outline.volume_ml
        figure = "No volume" if size is None else words.volume(size, case.cut_off)
        thin = len(case.outlines) > 1 and self._session.display.other_outline
        other = f"\n{wording.thin_line(case.outlines[1])}" if thin else ""
        state = "Unreviewed" if outline.mask.review is Review.UNREVIEWED else ""
        if case.cut_off:
            state = ". ".join(filter(None, (state, words.CUT_OFF)))
        radius = words.capital(words.probe_radius(outline.mask.grid.probe_radius_mm))
        return figure, state, "\n".join(filter(None, (radius, outline.origin + other)))

    def _core(self, case: Case) -> tuple[str, str, str]:
        mapped = case.results.mapped
        if (case.results.scored or mapped) and case.hidden:
            return "", wording.HIDDEN, ""
        if mapped and case.results.score_is_old:
            return "", "Out of date: the scale, PSA or age has changed since it was mapped", ""
        if (score := case.own_score) is None or case.frame is None:
            if mapped and (case.shows_heatmap or mapped.heatmap.card.warning):
                state = words.cautions(mapped.heatmap.card, case.simulated)
                return "", state, f"Mapped by {mapped.heatmap.card.credit}. {words.UNSAMPLED}."
            return "", "", "" if case.results.refusal else "Not scored yet"
        if case.results.score_is_old:
            return "", "Out of date: the needle or the scale has changed since it was scored", ""
        card, value = score.card, score.cancer_probability
        if card.warning:
            given = f"It gave {words.probability(value)}, which is left out of tables and reports."
            return "", words.cautions(card, case.frame.simulated), f"{given} By {card.credit}."
        side = "At or above" if value >= card.threshold else "Below"
        credit = f"{side} the threshold of {card.threshold:g} for grade group 2 or higher."
        if isinstance(score, MapScore):
            within = " within the gland" if score.within_gland else ""
            credit = f"{credit} It is the map's mean in the needle{within}. {words.UNSAMPLED}."
        state = words.cautions(card, case.frame.simulated)
        return words.probability(value, card.threshold), state, f"{credit} By {card.credit}."
