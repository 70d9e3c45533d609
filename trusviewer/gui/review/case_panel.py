"""The right-hand panel: the biopsy's figures and map, then its entries or the image's details."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QApplication,
    QLineEdit,
    QPlainTextEdit,
    QScrollArea,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from trusviewer.domain.plurals import count_of
from trusviewer.domain.statements import Topic
from trusviewer.gui.layers.layer_panel import LayerPanel
from trusviewer.gui.layers.spare_room import SpareRoom
from trusviewer.gui.review.biopsy_form import BiopsyForm
from trusviewer.gui.review.image_details import ImageDetails
from trusviewer.gui.review.uncertainty_box import PlanesOffer
from trusviewer.gui.viewer.figure_view import CoreMap
from trusviewer.gui.widgets.controls import button_for, fill_column, row_of, scrolling
from trusviewer.gui.widgets.theme import Text
from trusviewer.report import words
from trusviewer.report.biopsy_summary import BiopsySummary
from trusviewer.session.session import Session

FINDINGS, IMAGE, LAYERS = range(3)
_LEAST_TAB_HEIGHT = 110


class CasePanel(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction], image: ImageDetails) -> None:
        super().__init__()
        self._session, self._image = session, image
        self.title, self.warning = Text(role="title"), Text(role="warning")
        self.headline, self.figures = Text(role="headline"), Text()
        self.map, self.form = CoreMap(session), BiopsyForm(session, actions)
        self.tabs = QTabWidget(documentMode=True)
        self.layers = LayerPanel(session, actions)
        self._spare, self._layers_page = SpareRoom(self.layers), QWidget()
        self._layers_column = QVBoxLayout(self._layers_page)
        self._layers_column.setContentsMargins(0, 0, 0, 0)
        self._layers_column.addWidget(self.layers)
        details = fill_column(QWidget(), image, self._spare, spacing=6, stretch=self._spare)
        pages = (self.form, "Findings"), (details, "Image"), (self._layers_page, "Layers")
        for page, name in pages:
            self.tabs.addTab(scrolling(page), name)
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.tabs.setMinimumHeight(_LEAST_TAB_HEIGHT)
        self.offer = PlanesOffer(actions["arrange"])
        self._kind = ""
        self._tab_for = {"biopsy": FINDINGS, "frame": IMAGE, "image": IMAGE, "blind": FINDINGS}
        """The tab that was last used for each kind of case."""
        self.tabs.currentChanged.connect(lambda tab: self._tab_for.update({self._kind: tab}))
        self.tabs.currentChanged.connect(self._place_layers)
        actions["tab"].triggered.connect(
            lambda: self.tabs.setCurrentIndex(
                IMAGE if self.tabs.currentIndex() == FINDINGS else FINDINGS
            )
        )
        for name in ("layers", "new_lesion", "load_labels"):
            actions[name].triggered.connect(lambda: self.tabs.setCurrentIndex(LAYERS))
        grade = self.form.core.fields[Topic.GRADE]
        for name, field in (
            ("pathology", grade),
            ("psa", self.form.psa),
            ("age", self.form.age),
            ("notes", self.form.notes),
        ):
            actions[name].triggered.connect(partial(self._edit, field))
        actions["sign"].triggered.connect(self._leave_field)
        self.status = Text(role="quiet")
        self.sign = button_for("Sign off", actions["sign"])
        self.report = button_for("Print report…", actions["report"])
        self._ending = row_of(self.sign, self.report)
        self.history = button_for("", actions["history"])
        self.history.setProperty("role", "link")
        self.history.setStyleSheet("padding: 0")
        self.upgrade = Text(role="warning")
        above = (
            self.title,
            self.warning,
            self.headline,
            self.figures,
            self.upgrade,
            self.history,
            self.map,
        )
        parts = *above, self.tabs, self.offer, self.status, self._ending
        fill_column(self, *parts, margins=(4, 4, 4, 2), spacing=3, stretch=self.tabs)

    def refresh(self) -> None:
        """Qt passes the focus on when its field is locked or hidden. Typing must not follow it."""
        field = QApplication.focusWidget()
        was_typing = field and self.form.isAncestorOf(field)
        self._show_case()
        if was_typing and (heir := QApplication.focusWidget()) and heir is not field:
            heir.clearFocus()

    def _show_case(self) -> None:
        case, reader = self._session.current, self._session.reader
        biopsy, sheet = reader.biopsy, reader.sheet
        self.map.refresh()
        self.offer.show_case(case)
        for widget in (self.tabs, self._ending):
            widget.setVisible(sheet is not None)
        self.upgrade.say(words.upgrade(sheet) if sheet else "")
        self.history.setVisible(bool(sheet and sheet.course.count > 1))
        if case is None or biopsy is None or sheet is None:
            for text in (self.title, self.warning, self.headline, self.figures, self.status):
                text.say("")
            return
        self.title.say("\n".join(filter(None, (sheet.patient, words.biopsy(sheet)))))
        undated = ", order unknown" if sheet.course.rank is None else ""
        self.history.setText(f"Compare the {sheet.course.count} biopsies{undated}…")
        simulated = [words.SIMULATED] if sheet.simulated else []
        cautions = [f"{card.name}: {card.caution}" for card in sheet.cards if card.caution]
        self.warning.say(
            ". ".join([*simulated, *cautions, *sheet.problems, *sheet.conflicts, *sheet.unplaced])
        )
        headline, figures = _summary(sheet)
        self.headline.say(headline)
        self.figures.say(figures)
        self.form.show_sheet(biopsy, sheet)
        self.status.say(words.status(sheet) if sheet.signature else "")
        self.status.set_role("warning" if sheet.changed_since else "quiet")
        signed = bool(sheet.signature and not sheet.changed_since)
        self.sign.setText("Reopen" if signed else "Sign off")
        for button, comes_next in ((self.sign, not signed), (self.report, signed)):
            if button.property("role") != (role := "primary" if comes_next else ""):
                button.setProperty("role", role)
                button.style().polish(button)
        of_cores = sheet.is_listed or (sheet.rows and not case.frame)
        kind = "image" if not of_cores else "frame" if case.entry.core else "biopsy"
        kind = "blind" if self._session.settings.blinded else kind
        if kind != self._kind:
            self._kind = kind
            self.tabs.setCurrentIndex(self._tab_for[kind])

    def show_refusal(self, reason: str) -> bool:
        """Bring into sight why a model gave nothing. False if folded away, or a field is in use."""
        case, focus = self._session.current, QApplication.focusWidget()
        if not (case and self.isVisible()) or isinstance(focus, QLineEdit | QPlainTextEdit):
            return False
        self.tabs.setCurrentIndex(IMAGE)
        page, image, results = self.tabs.currentWidget(), self._image, case.results
        boxes = {results.sweep_refusal: image.sweep_map, results.refusal: image.advice}
        box = boxes.get(reason, image.frame_outline)
        assert isinstance(page, QScrollArea)
        QTimer.singleShot(50, page, lambda: page.ensureWidgetVisible(box, 0, 4))  # Once laid out.
        return True

    def _place_layers(self, tab: int) -> None:
        """The layer list also fills the foot of the Image tab, where there is room for it."""
        if tab == IMAGE:
            self._spare.take_guest()
        elif tab == LAYERS:
            self._layers_column.addWidget(self.layers)
            self.layers.show()

    def _leave_field(self) -> None:
        """Make the next key a command again, as Enter does."""
        if (field := self.form.focusWidget()) and field.hasFocus():
            field.clearFocus()

    def _edit(self, field: QWidget, *_: object) -> None:
        self.tabs.setCurrentIndex(FINDINGS)
        field.clearFocus()  # A line selects its text only as it gains the focus.
        field.setFocus(Qt.FocusReason.ShortcutFocusReason)
        page, middle = self.tabs.currentWidget(), field.mapTo(self.form, field.rect().center())
        assert isinstance(page, QScrollArea)
        page.ensureVisible(middle.x(), middle.y(), 0, field.height() // 2 + 2)


def _summary(sheet: BiopsySummary) -> tuple[str, str]:
    if sheet.hidden:
        done = sum(not row.hidden for row in sheet.rows)
        progress = f"{done} of {len(sheet.rows)} cores scored. " if sheet.rows else ""
        return "Blinded", f"{progress}Give a PRI-MUS score (Alt+1 to 5) to see the answer."
    if not (lines := words.cores(sheet)):
        return "", ""
    count, positive = sheet.findings.overall, lines.pop("Positive cores")
    if count.pending == count.total:
        return "Pathology pending", count_of(count.total, "core")
    headline = positive.replace(f"of {count.total}", f"of {count.total} positive", 1)
    findings = sheet.findings
    kinds = {"Systematic": findings.systematic, "Targeted": findings.targeted}
    taken = [f"{name} {each}" for name, each in kinds.items() if each.total]
    if taken and findings.elsewhere.total:
        taken.append(f"Other sites {findings.elsewhere}")
    highest = ("Highest grade group " if findings.highest_group else "") + lines[
        "Highest grade group"
    ]
    extent = [f"Longest cancer {lines['Longest cancer']}"] if findings.longest_mm else []
    if any(row.side for row in sheet.rows if row.core.positive):
        extent.append(f"Side: {findings.side.lower().replace(' sides', '')}")
    return headline, "\n".join(filter(None, (". ".join(taken), highest, ". ".join(extent))))
