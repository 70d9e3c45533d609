"""The pages of an import's plan: its questions, its tables' columns and its images."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHeaderView,
    QLabel,
    QLineEdit,
    QScrollArea,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from trusviewer.formats.tables.table_choices import FIELDS
from trusviewer.gui.widgets.controls import Choice, button, line_of
from trusviewer.gui.widgets.theme import Text, plain_tip
from trusviewer.session.loading.pending import PendingAddition
from trusviewer.session.wording import sentence
from trusviewer.study.plan import ALONE, EVERY, SUGGESTED, Ask, Question, TableReading

_SHOWN_QUESTIONS = 20
_FOR_ALL = {SUGGESTED: "as suggested", "correction": "a correction", "new": "a new biopsy"}
_MEND = "Correct the table, save it and read it again; or leave it out"
_UNITS = {"": "as its heading says", "percent": "percentages", "fraction": "fractions of 1"}


def choice_of(options: Mapping[str, str], current: str, chosen: Callable[[str], None]) -> Choice:
    """`options` gives each value's words."""
    choice, values = Choice(characters=28), list(options)
    choice.addItems([text[:1].upper() + text[1:] for text in options.values()])
    choice.setCurrentIndex(values.index(current) if current in values else 0)
    choice.activated.connect(lambda index: chosen(values[index]))
    return choice


class _Page(QScrollArea):
    """A form that is built anew for each plan, and keeps its place."""

    def __init__(self, pending: PendingAddition) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self._pending = pending

    def refresh(self) -> None:
        place, page = self.verticalScrollBar().value(), QWidget()
        self._fill(column := QVBoxLayout(page))
        column.addStretch(1)
        if old := self.takeWidget():
            old.deleteLater()
        self.setWidget(page)
        self.verticalScrollBar().setValue(place)

    def _fill(self, column: QVBoxLayout) -> None:
        raise NotImplementedError


class QuestionsPage(_Page):
    def _fill(self, column: QVBoxLayout) -> None:
        self.choices: dict[tuple[Ask, str], Choice] = {}
        by_kind: dict[Ask, list[Question]] = defaultdict(list)
        for question in self._pending.plan.questions:
            by_kind[question.kind].append(question)
        for kind, questions in by_kind.items():
            shared = {
                answer: _FOR_ALL.get(answer, meaning)
                for answer, meaning in questions[0].answers.items()
                if answer.isalpha() and all(answer in other.answers for other in questions)
            }
            if len(questions) > 1 and shared:
                column.addWidget(
                    Text(f"One answer for the next {len(questions):,} questions", "strong")
                )
                column.addWidget(
                    self._choice(
                        kind, EVERY, shared, self._pending.answers.given.get((kind, EVERY))
                    )
                )
            if len(questions) > _SHOWN_QUESTIONS:
                questions = sorted(questions, key=lambda question: question.given is not None)
            for question in questions[:_SHOWN_QUESTIONS]:
                column.addWidget(Text(question.text))
                column.addWidget(
                    self._choice(kind, question.subject, question.answers, question.given)
                )
            if (more := len(questions) - _SHOWN_QUESTIONS) > 0:
                column.addWidget(Text(f"{more:,} more follow as you answer these.", "quiet"))
            if any(question.hint for question in questions):
                hint = "If these are another hospital's patients, name that hospital under Tables."
                column.addWidget(Text(hint, "quiet"))

    def _choice(
        self, kind: Ask, subject: str, answers: Mapping[str, str], given: str | None
    ) -> Choice:
        answer = partial(self._pending.answer, kind, [subject])
        self.choices[kind, subject] = choice_of({"": "Choose…", **answers}, given or "", answer)
        return self.choices[kind, subject]


class TablesPage(_Page):
    def _fill(self, column: QVBoxLayout) -> None:
        self.controls: dict[tuple[Path, str], Any] = {}
        """By table, and by heading, by the label of a setting, or by `skip` or `again`."""
        for table in self._pending.plan.tables:
            column.addWidget(Text(str(table.path), "strong"))
            if table.question:
                column.addWidget(Text(_without_options(table), "warning"))
                again = self.controls[table.path, "again"] = button(
                    "Read it again", self._pending.replan
                )
                again.setAutoDefault(False)
                column.addWidget(again, alignment=Qt.AlignmentFlag.AlignLeft)
            skip = self.controls[table.path, "skip"] = QCheckBox("Leave this table out")
            skip.setChecked(table.settings.skip)
            skip.toggled.connect(lambda on, table=table: self._set(table, skip=on))
            column.addWidget(skip)
            if not table.settings.skip:
                column.addLayout(self._form(table))

    def _form(self, table: TableReading) -> QFormLayout:
        form, choices = QFormLayout(), table.settings.choices

        def add(label: str, control: QWidget) -> None:
            text = QLabel(label, wordWrap=True)
            text.setTextFormat(Qt.TextFormat.PlainText)
            text.setFixedWidth(220)
            form.addRow(text, control)
            self.controls.setdefault((table.path, label), control)

        def choose(**changes: Any) -> None:
            self._set(table, choices=replace(choices, **changes))

        if len(table.sheets) > 1:
            sheets = {"": "Choose…"} | {name: name for name in table.sheets}
            add(
                "Sheet",
                choice_of(
                    sheets,
                    table.sheet or choices.sheet or "",
                    lambda name: choose(sheet=name or None),
                ),
            )
        centre = QLineEdit(
            table.settings.centre or "", placeholderText="Only for another hospital's patients"
        )

        def take_centre() -> None:
            if centre.isModified():
                centre.setModified(False)
                self._set(table, centre=centre.text().strip())

        centre.editingFinished.connect(take_centre)
        add("Centre", centre)
        if "involvement_percent" in table.columns.values():
            units = choice_of(
                _UNITS, choices.involvement or "", lambda unit: choose(involvement=unit or None)
            )
            add("Involvement values are", units)
        for heading, read_as in table.columns.items():

            def map_to(field: str, heading: str = heading) -> None:
                choose(columns={**choices.columns, heading: field})

            if heading:
                add(f"Column “{heading}”", choice_of({"": "Ignored", **FIELDS}, read_as, map_to))
        return form

    def _set(self, table: TableReading, **changes: Any) -> None:
        self._pending.answers.tables[table.path] = replace(table.settings, **changes)
        self._pending.replan()


def _without_options(table: TableReading) -> str:
    """A table's question also names the command line's option, which is of no use here."""
    text = table.question.removeprefix(f"{table.path}: ")
    kept = [part for part in text.split("; ") if "--" not in part]
    advice = "Choose below" if table.columns or table.sheets else _MEND
    lines = re.split(r"\. (?=rows? \d|and \d+ more rows)", "; ".join(kept or [text]))
    return "\n".join(f"{sentence(line)}." for line in (*lines, advice))


class ImagesPage(QWidget):
    def __init__(self, pending: PendingAddition) -> None:
        super().__init__()
        self._pending, self.list = pending, QTreeWidget()
        self.list.setHeaderLabels(["Image", "Goes to", "Why"])
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.biopsy, self.core = Choice(characters=24), Choice(characters=14)
        self.pair = button("Pair the selected images", self._pair)
        self.biopsy.currentIndexChanged.connect(self._offer_cores)
        self.list.itemSelectionChanged.connect(self._enable)
        column = QVBoxLayout(self)
        column.addWidget(self.list, 1)
        column.addLayout(line_of(self.biopsy, self.core, self.pair, stretch=self.biopsy))

    def refresh(self) -> None:
        plan = self._pending.plan
        self.list.clear()
        for each in plan.pairings:
            item = QTreeWidgetItem(
                self.list, [each.subject, each.goes_to or "a case by itself", each.reason]
            )
            for column in range(3):
                item.setToolTip(column, plain_tip(item.text(column)))
        self._offered = plan.places()
        self._places = [ALONE, *self._offered]
        names = [
            "A case by itself",
            *(text[:1].upper() + text[1:] for text, _ in self._offered.values()),
        ]
        self.biopsy.offer(names, min(max(self.biopsy.currentIndex(), 0), len(names) - 1))
        self._offer_cores()
        self._enable()

    def _enable(self) -> None:
        self.pair.setEnabled(bool(self.list.selectedItems()))

    def _offer_cores(self) -> None:
        _, self._cores = self._offered.get(self._places[self.biopsy.currentIndex()], ("", []))
        self.core.offer(["The whole biopsy", *(f"Core {name}" for name in self._cores)], 0)
        self.core.setEnabled(bool(self._cores))

    def _pair(self) -> None:
        place, core = self._places[self.biopsy.currentIndex()], self.core.currentIndex()
        subjects = [item.text(0) for item in self.list.selectedItems()]
        self._pending.answer(
            Ask.PAIR, subjects, f"{place}/{self._cores[core - 1]}" if core > 0 else place
        )
