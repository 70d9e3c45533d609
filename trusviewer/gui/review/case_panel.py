"""The right-hand panel: the biopsy's figures and map, then its entries or the image's details."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QScrollArea, QTabWidget, QVBoxLayout, QWidget

from trusviewer.gui.review.biopsy_form import BiopsyForm
from trusviewer.gui.review.image_details import ImageDetails
from trusviewer.gui.review.uncertainty_box import PlanesOffer
from trusviewer.gui.viewer.figure_view import CoreMap
from trusviewer.gui.widgets.controls import button_for, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.report import words
from trusviewer.report.biopsy_summary import BiopsySummary
from trusviewer.session.session import Session

FINDINGS, IMAGE = range(2)


class CasePanel(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction], image: ImageDetails) -> None:
        super().__init__()
        self._session = session
        self.title, self.warning = Text(role="title"), Text(role="warning")
        self.headline, self.figures = Text(role="headline"), Text()
        self.map, self.form = CoreMap(session), BiopsyForm(session, actions)
        self.tabs = QTabWidget(documentMode=True)
        for page, name in ((self.form, "Findings"), (image, "Image")):
            scroller = QScrollArea(widgetResizable=True)
            scroller.setFrameShape(QScrollArea.Shape.NoFrame)
            scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            scroller.setWidget(page)
            self.tabs.addTab(scroller, name)
        self.offer = PlanesOffer(actions["arrange"])
        self._kind = ""
        self._tab_for = {"biopsy": FINDINGS, "frame": IMAGE, "image": IMAGE, "blind": FINDINGS}
        """The tab that was last used for each kind of case."""
        self.tabs.currentChanged.connect(lambda tab: self._tab_for.update({self._kind: tab}))
        self.status = Text(role="quiet")
        self.sign = button_for("Sign off", actions["sign"])
        self.report = button_for("Print report…", actions["report"])
        self._ending = row_of(self.sign, self.report)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 4, 4, 2)
        column.setSpacing(3)
        for widget in (self.title, self.warning, self.headline, self.figures, self.map):
            column.addWidget(widget)
        column.addWidget(self.tabs, 1)
        column.addWidget(self.offer)
        column.addWidget(self.status)
        column.addWidget(self._ending)

    def refresh(self) -> None:
        case, reader = self._session.current, self._session.reader
        biopsy, sheet = reader.biopsy, reader.sheet
        self.map.refresh()
        self.offer.show_case(case)
        for widget in (self.tabs, self._ending):
            widget.setVisible(sheet is not None)
        if case is None or biopsy is None or sheet is None:
            for text in (self.title, self.warning, self.headline, self.figures, self.status):
                text.say("")
            return
        self.title.say("\n".join(filter(None, (sheet.patient, words.biopsy(sheet)))))
        self.warning.say(
            ". ".join(
                filter(None, (words.SIMULATED * sheet.simulated, *sheet.problems, *sheet.conflicts))
            )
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
            if button.property("role") != (role := "primary" * comes_next):
                button.setProperty("role", role)
                button.style().polish(button)
        listed = any(not row.core.added for row in sheet.rows)
        kind = "image" if not listed else "frame" if case.entry.core else "biopsy"
        kind = "blind" if self._session.settings.blinded else kind
        if kind != self._kind:
            self._kind = kind
            self.tabs.setCurrentIndex(self._tab_for[kind])

    def edit(self, field: QWidget) -> None:
        self.tabs.setCurrentIndex(FINDINGS)
        field.setFocus(Qt.FocusReason.ShortcutFocusReason)


def _summary(sheet: BiopsySummary) -> tuple[str, str]:
    if sheet.hidden:
        done = sum(not row.hidden for row in sheet.rows)
        progress = f"{done} of {len(sheet.rows)} cores scored. " * bool(sheet.rows)
        return "Blinded", f"{progress}Give a PRI-MUS score (Alt+1 to 5) to see the answer."
    if not (lines := words.cores(sheet)):
        return "", ""
    count, positive = sheet.findings.overall, lines.pop("Positive cores")
    if count.pending == count.total:
        return "Pathology pending", f"{count.total} core(s)"
    headline = positive.replace(f"of {count.total}", f"of {count.total} positive", 1)
    findings = sheet.findings
    kinds = {"Systematic": findings.systematic, "Targeted": findings.targeted}
    taken = [f"{name} {each}" for name, each in kinds.items() if each.total]
    taken += [f"Other sites {findings.elsewhere}"] * bool(taken and findings.elsewhere.total)
    highest = "Highest group " * bool(findings.highest_group) + lines["Highest group"]
    extent = [f"Longest cancer {lines['Longest cancer']}"] if findings.longest_mm else []
    extent += [f"Side: {findings.side.lower().removesuffix(' sides')}"] * any(
        core.side for core in findings.positive
    )
    return headline, "\n".join(filter(None, (". ".join(taken), highest, ". ".join(extent))))
