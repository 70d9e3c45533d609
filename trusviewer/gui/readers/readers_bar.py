"""The bar under the image that offers, lists and compares the other readers' work."""

import math
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QVBoxLayout, QWidget

from trusviewer.domain.plurals import count_of
from trusviewer.domain.readers import title
from trusviewer.domain.volume import Review
from trusviewer.gui.widgets.controls import button, button_for, fill_column, line_of, scrolling
from trusviewer.gui.widgets.theme import OneLine, Text, plain_tip
from trusviewer.report import words
from trusviewer.session.case import Case
from trusviewer.session.readers import actions as reader_actions
from trusviewer.session.readers.other_reading import OtherReading
from trusviewer.session.session import Session
from trusviewer.session.wording import sentence

_MOST_LINES = 6


class ReadingRow(QWidget):
    def __init__(self, session: Session, number: int) -> None:
        super().__init__()
        self._swatch, self.text = QLabel(), Text()
        self._swatch.setFixedSize(22, 4)
        self.take = button("Take this reading", partial(self._take, session, number))
        self.take.setToolTip(f"Ctrl+Alt+{number + 1}" if number < 3 else "")
        row = line_of(self._swatch, self.text, self.take, stretch=self.text)
        row.setContentsMargins(0, 0, 0, 0)
        self.setLayout(row)

    @staticmethod
    def _take(session: Session, number: int) -> None:
        if session.current:
            reader_actions.take(session, session.current, number)

    def show_reading(self, other: OtherReading, case: Case, adjudicating: bool) -> None:
        self._swatch.setStyleSheet(f"background: rgb{other.colour}")
        parts = [other.stored.review.value] if other.stored else []
        parts += ["replaced, and not counted"] if not other.counts else []
        if (found := words.pathology_found(other.findings)) and not case.hidden:
            parts.append(found)
        keys = list(case.biopsy.cores) if case.biopsy and not case.entry.core else []
        scores = [str(other.scores.get(key, "-")) for key in keys or other.scores]
        parts += [f"PRI-MUS {' '.join(scores)}"] if other.scores else []
        parts += ["signed off"] if other.signed else []
        self.text.setText(f"{title(other.reader)}: {', '.join(parts)}")
        self.take.setVisible(adjudicating)


class ReadersBar(QFrame):
    def __init__(self, session: Session, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.heading, self.figures = OneLine(role="strong"), Text(role="quiet")
        self.figures.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._figures_room = scrolling(self.figures)
        self.compare = button_for("Compare", actions["compare"])
        self.adjudicate = button_for("Adjudicate", actions["adjudicate"])
        self.next = button_for("Next to adjudicate", actions["next_unreviewed"])
        self.rows: list[ReadingRow] = []
        self._listing = QVBoxLayout()
        buttons = self.next, self.compare, self.adjudicate
        foot = line_of(self.heading, *buttons, stretch=self.heading)
        # The bar grows upwards. What loads later stands higher, so no button moves under a click.
        fill_column(self, self._figures_room, self._listing, foot, margins=(6, 2, 6, 2), spacing=2)
        self.hide()

    def refresh(self) -> None:
        session, case = self._session, self._session.current
        comparison, adjudicating = session.comparison, session.adjudicating
        others = reader_actions.other_readers(session, case) if case else 0
        self.setVisible(bool(case and (others or comparison.on)))
        if case is None or self.isHidden():
            return
        self.heading.setText(_heading(session, case, others))
        self.compare.setText("Hide the others" if comparison.on else "Compare")
        self.compare.setVisible(not adjudicating)
        self.next.setVisible(adjudicating)
        self.adjudicate.setText("Stop adjudicating" if adjudicating else "Adjudicate")
        readings = comparison.readings or ()
        while len(self.rows) < len(readings):
            self.rows.append(ReadingRow(session, len(self.rows)))
            self._listing.addWidget(self.rows[-1])
        for number, row in enumerate(self.rows):
            row.setVisible(number < len(readings))
            if number < len(readings):
                row.show_reading(readings[number], case, adjudicating)
        # Room is kept for every pair, so that the image stays still when a first stroke adds some.
        pairs = min(math.comb(sum(each.counts for each in readings) + 1, 2), _MOST_LINES)
        self._figures_room.setFixedHeight(pairs * self.figures.fontMetrics().height() + 2)
        self._figures_room.setVisible(pairs > 0)
        self.figures.say("\n".join(comparison.lines[:_MOST_LINES]))
        self.figures.setToolTip(plain_tip("\n".join(comparison.lines)))


def _heading(session: Session, case: Case, others: int) -> str:
    if session.adjudicating:
        if case.review is not Review.UNREVIEWED:
            return f"Consensus: {case.review}"
        if case.last_edit[0]:
            return "Consensus: not accepted yet. Press Enter"
        return "Consensus: take a reading, or draw one"
    if session.comparison.on:
        return "Other readers" if session.comparison.readings != () else "Nobody else has read this"
    return sentence(f"{count_of(others, 'other reading')} of this image, hidden")


class ReaderButton(QPushButton):
    """Names the reader in the status bar. A click changes the name."""

    def __init__(self, session: Session, action: QAction) -> None:
        super().__init__(flat=True)
        self._session = session
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("padding: 1px 8px")
        self.clicked.connect(action.trigger)
        session.settings_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        role = "Adjudicator" if self._session.adjudicating else "Reader"
        name = self._session.settings.author.replace("&", "&&")
        self.setText(f"{role}: {name or 'not named'}")
