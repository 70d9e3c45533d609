"""The plan of a change to a study: its effects in words, its questions, and the user's answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from trusviewer.formats.sources import Source
from trusviewer.formats.tables.table_choices import NO_CHOICES, TableChoices


class ChangeKind(StrEnum):
    READ = "read"
    ADD = "add"
    JOIN = "join"
    RELINK = "relink"
    MOVE = "move"
    CHANGE = "change"
    WITHDRAW = "withdraw"


ALTERING = (ChangeKind.CHANGE, ChangeKind.WITHDRAW, ChangeKind.MOVE)
"""The kinds of change that alter the pathology that a patient already has."""


@dataclass(frozen=True)
class PlannedChange:
    action: ChangeKind
    patient: str
    text: str

    def __str__(self) -> str:
        return f"Patient {self.patient}: {self.text}" if self.patient else self.text


class Ask(StrEnum):
    """Each kind of question. Its value is the option of `study add` that answers it."""

    BIOPSY = "biopsy"
    MISSING = "missing"
    CORE = "core"
    PAIR = "pair"
    PATIENT = "patient"


EVERY = ""
"""The subject of an answer that applies to every question of its kind."""
NEW, OTHER, CORRECTION, SKIP = "new", "other-patient", "correction", "skip"
KEEP, WITHDRAW = "keep", "withdraw"
NONE, ALONE, SUGGESTED = "none", "alone", "suggested"
SAME = "same"


@dataclass(frozen=True)
class Question:
    kind: Ask
    subject: str
    text: str
    answers: Mapping[str, str]
    """Each possible answer, and what it means."""
    given: str | None = None
    hint: str = ""
    """A sentence that offers another way to settle the question on the command line."""

    def __str__(self) -> str:
        ways = [
            f"{answer} ({meaning})" if meaning != answer else answer
            for answer, meaning in list(self.answers.items())[:8]
        ]
        option = f"--{self.kind} {self.subject}=ANSWER"
        return f"{self.text} Settle it with {option}: {', '.join(ways)}. {self.hint}".strip()


@dataclass(frozen=True)
class TableSettings:
    """The user's choices for reading one table. A study keeps them for its next import."""

    choices: TableChoices = NO_CHOICES
    centre: str | None = None
    """The centre of the patients for whom the table gives none."""
    skip: bool = False


@dataclass
class Answers:
    given: dict[tuple[Ask, str], str] = field(default_factory=dict)
    """The user's answers, by the question's kind and subject."""
    tables: dict[Path, TableSettings] = field(default_factory=dict)
    other_tables: TableSettings = field(default_factory=TableSettings)


@dataclass
class TableReading:
    path: Path
    settings: TableSettings
    columns: dict[str, str] = field(default_factory=dict)
    """The field that each heading was read as; "" for a heading that was ignored."""
    sheet: str = ""
    sheets: tuple[str, ...] = ()
    question: str = ""
    """What the user must settle before the table can be read; empty if nothing."""

    @property
    def ignored(self) -> list[str]:
        return [heading for heading, read_as in self.columns.items() if heading and not read_as]

    def __str__(self) -> str:
        read = ", ".join(
            h if h == name else f"{h} as {name}" for h, name in self.columns.items() if name
        )
        ignored = f"; ignored {', '.join(self.ignored)}" if self.ignored else ""
        sheet = f", sheet {self.sheet}" if len(self.sheets) > 1 else ""
        return f"{self.path}{sheet}: {f'read {read}{ignored}' if read else 'left out'}"


@dataclass(frozen=True)
class ImagePairing:
    subject: str
    """The image's path, by which an answer names it."""
    goes_to: str
    """The biopsy or core that the image joins, in words; empty if it stands alone."""
    reason: str


@dataclass
class Plan:
    title: str
    tables: list[TableReading] = field(default_factory=list)
    pairings: list[ImagePairing] = field(default_factory=list)
    changes: list[PlannedChange] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    """Every question raised, including those that have been answered."""
    problems: list[str] = field(default_factory=list)
    """A message for each file that could not be used. The other files are still added."""
    notes: list[str] = field(default_factory=list)
    """Warnings about outcomes that the user would not expect."""
    places: Callable[[], dict[str, tuple[str, list[str]]]] = dict
    """Lists each biopsy that an image can join: by its name, its words and its cores' ids."""
    used_answers: set[tuple[Ask, str]] = field(default_factory=set)
    image_ids: dict[Source, int] = field(default_factory=dict)
    """The image id of each file that was added or was already in the study."""
    biopsy_ids: dict[tuple[Path, str, str], int] = field(default_factory=dict)
    """The biopsy id for each (table path, patient, series UID or biopsy label)."""

    @property
    def open_questions(self) -> list[Question]:
        return [question for question in self.questions if question.given is None]

    @property
    def is_settled(self) -> bool:
        return not (self.open_questions or any(table.question for table in self.tables))

    @property
    def alters_pathology(self) -> bool:
        return any(change.action in ALTERING for change in self.changes)

    @property
    def refusals(self) -> list[str]:
        """One line for each thing that must be settled."""
        unread = [table.question for table in self.tables if table.question]
        return unread + [str(question) for question in self.open_questions]

    def tell(self, action: ChangeKind, patient: str, text: str) -> None:
        self.changes.append(PlannedChange(action, patient, text))

    def ask(self, question: Question, answers: Answers) -> str | None:
        """Record a question, and return its answer if the user has given one that it allows."""
        allowed = {answer.casefold(): answer for answer in question.answers}
        given = None
        for key in ((question.kind, EVERY), (question.kind, question.subject)):
            if found := allowed.get(answers.given.get(key, "").casefold()):
                given = found
                self.used_answers.add(key)
        self.questions.append(replace(question, given=given))
        return given
