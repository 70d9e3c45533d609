"""What combining two studies would change, and the conflicts that the user must settle first."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

OURS, THEIRS, BOTH, SAME, SKIP = "ours", "theirs", "both", "same", "skip"


@dataclass(frozen=True)
class Conflict:
    subject: str
    """What an answer names it by. It is the same each time that the two studies are compared."""
    text: str
    answers: Mapping[str, str]
    """Each possible answer, and what it means."""
    given: str | None
    shows_pathology: bool = False

    def __str__(self) -> str:
        ways = ", ".join(f"{answer} ({meaning})" for answer, meaning in self.answers.items())
        return f'{self.text} Settle it with --conflict "{self.subject}=ANSWER": {ways}'


@dataclass
class Combination:
    answers: Mapping[str, str]
    """By subject. The empty subject answers every conflict that allows its answer."""
    readers: list[str]
    """This study's readers."""
    unnamed: str | None = None
    """The reader to whom the other study's new unnamed work belongs."""
    counts: Counter[str] = field(default_factory=Counter)
    """How many of each kind of thing arrive or change, by the words for them."""
    conflicts: list[Conflict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    writes: list[Callable[[sqlite3.Connection], object]] = field(default_factory=list)
    """What to write once the rows of patients, biopsies, cores and images are saved."""
    backup: Path | None = None
    """A copy of the study as it was before. It is set once the study has been changed."""

    def ask(
        self, subject: str, text: str, answers: Mapping[str, str], shows_pathology: bool = False
    ) -> str | None:
        offered = (self.answers.get(subject), self.answers.get(""))
        given = next((each for each in offered if each in answers), None)
        self.conflicts.append(Conflict(subject, text, answers, given, shows_pathology))
        return given

    def spelled(self, reader: str) -> str:
        """One of the other study's readers, in the letter case that this study has for them."""
        alike = (each for each in self.readers if each.casefold() == reader.casefold())
        return reader if reader in self.readers else next(alike, reader)

    @staticmethod
    def free_name(name: str, taken: Collection[str]) -> str:
        return next(each for n in count(2) if (each := f"{name} ({n})") not in taken)

    @property
    def unsettled(self) -> list[Conflict]:
        return [each for each in self.conflicts if each.given is None]

    @property
    def changes(self) -> list[str]:
        return [f"{words}: {n:,}" for words, n in self.counts.items() if n]
