"""Readers' entries about a biopsy. Nothing is overwritten: the latest statement counts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from trusviewer.domain.core import Core
from trusviewer.domain.findings import gravity
from trusviewer.domain.pathology import Grade
from trusviewer.domain.readers import CONSENSUS, EVERYONE

WHOLE = ""
"""The `core_key` of a statement about the whole biopsy."""
PENDING, ON_FRAME, ON_VOLUME = "Pending", "frame", "volume"
BEFORE_TABLE = "before table"
"""Marks a drawn core that a later table may list too. It is not counted until it is matched."""
Value = str | float | None
TO_THE_SECOND = len("2000-01-01T00:00:00")
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class Topic(StrEnum):
    """What a statement is about. The values are stored in studies, so they must not change."""

    SITE = "site"
    GRADE = "grade"
    LENGTH = "cancer_length_mm"
    INVOLVEMENT = "involvement_percent"
    PRI_MUS = "pri_mus"
    NOTE = "note"
    PSA = "psa_ng_ml"
    AGE = "age_years"
    VOLUME = "gland_ml"
    ADDED = "added"
    """Declares a core that no table lists. Its value is ON_FRAME, ON_VOLUME or BEFORE_TABLE."""
    SIGNED = "signed"
    DATE = "date"
    ORDER = "order"
    """The biopsy's mark in an order of time that a reader confirmed: see `chronology`."""
    INSTITUTION = "institution"
    OPERATOR = "operator"
    MAP = "map"
    """A `MapKind`."""
    KEY_IMAGES = "key_images"
    """The report's key images: see `examination`."""

    @property
    def in_words(self) -> str:
        return _TOPIC_WORDS.get(self, self.value)


_TOPIC_WORDS = {
    Topic.LENGTH: "cancer length",
    Topic.INVOLVEMENT: "involvement",
    Topic.PRI_MUS: "PRI-MUS score",
    Topic.PSA: "PSA",
    Topic.AGE: "age",
    Topic.VOLUME: "volume",
    Topic.SIGNED: "sign-off",
    Topic.ORDER: "order of the biopsies",
    Topic.KEY_IMAGES: "key images",
}
CORRECTIONS = (Topic.SITE, Topic.GRADE, Topic.LENGTH, Topic.INVOLVEMENT)
DETAILS = (Topic.DATE, Topic.ORDER, Topic.INSTITUTION, Topic.OPERATOR, Topic.MAP, Topic.KEY_IMAGES)
"""The topics that say how a whole examination is reported."""
PERSONAL = (Topic.PRI_MUS, Topic.SIGNED)
"""The topics on which a named reader's statements are hidden from the other readers."""


@dataclass(frozen=True)
class Statement:
    core_key: str
    topic: Topic
    value: Value
    """What the reader entered. None withdraws an earlier entry; "" means "not known"."""
    author: str
    time: str
    """When the statement was made: ISO 8601, in UTC."""
    blind: bool = False
    """Whether pathology and model output were hidden when the statement was made."""
    listed: Value = field(default=None, compare=False)
    """For a correction: the table's value that it corrected."""
    reader: str = EVERYONE
    """Whose alone it is. See `Statements.is_personal`."""

    @property
    def slot(self) -> tuple[str, Topic, str]:
        """The key under which a later statement replaces this one. Only PRI-MUS is per reader."""
        return self.core_key, self.topic, self.author if self.topic is Topic.PRI_MUS else ""

    def again(self, log: "Log", microsecond: int) -> "Statement":
        """A copy that puts it back in force, with its author and, to the second, its time.

        It takes another microsecond, because a log ignores an exact repeat.
        """
        made, used = datetime.fromisoformat(self.time), {each.time for each in log}
        times = (made.replace(microsecond=(microsecond + n) % 10**6) for n in range(10**6))
        return replace(self, time=next(t for t in map(datetime.isoformat, times) if t not in used))

    def repeats(self, other: "Statement") -> bool:
        """Whether it is the other statement, or what `again` made of it."""
        own, theirs = ((s.slot, s.value, s.author, s.time[:TO_THE_SECOND]) for s in (self, other))
        return own == theirs


Log = tuple[Statement, ...]
Restoration = dict[tuple[str, Topic], Statement | None]
"""By core and topic, the statement to put back in force, or None to withdraw the entry."""


def own_cores(log: Log) -> set[tuple[str, str]]:
    """The reader and the key of each core that a named reader made by drawing its needle."""
    return {
        (each.reader, each.core_key) for each in log if each.topic is Topic.ADDED and each.reader
    }


def seen_by(reader: str | None, log: Log, final: str | None = None) -> Log:
    """The shared statements and one reader's own.

    With no reader it is everybody's, with two exceptions. An adjudicated PRI-MUS score stands
    alone. Of readers' own cores only one reader's count: `final`'s, else the gravest.
    """
    if reader is not None:
        return tuple(each for each in log if each.reader in (EVERYONE, reader))
    drawn = own_cores(log)
    if drawn:
        final = _gravest(log) if final is None else final
        log = tuple(s for s in log if s.reader == final or (s.reader, s.core_key) not in drawn)
    scores = [each for each in log if each.topic is Topic.PRI_MUS]
    decided = {each.core_key: each for each in scores if each.reader == CONSENSUS}

    def is_overruled(score: Statement) -> bool:
        last = decided.get(score.core_key)
        if last and last.value is not None:
            return (score.reader, score.author) != (CONSENSUS, last.author)
        return score.reader == CONSENSUS

    return tuple(each for each in log if not (each.topic is Topic.PRI_MUS and is_overruled(each)))


def _gravest(log: Log) -> str:
    """The reader whose own cores have the highest grade."""
    owners = sorted({owner for owner, _ in own_cores(log)}, key=lambda n: (n == CONSENSUS, n))
    return max(owners, key=lambda owner: gravity(Statements(seen_by(owner, log)).added("")))


def listed_value(core: Core, topic: Topic) -> Value:
    """Return the table's value for one topic of a core, in the form that a correction takes."""
    core = core.original or core
    values: dict[Topic, Value] = {
        Topic.SITE: core.site,
        Topic.GRADE: str(core.grade or PENDING),
        Topic.LENGTH: core.cancer_length_mm or "",
        Topic.INVOLVEMENT: core.involvement_percent or "",
    }
    return values.get(topic)


class Statements:
    def __init__(self, log: Iterable[Statement] = ()) -> None:
        self.log = tuple(dict.fromkeys(log))
        self._latest = {statement.slot: statement for statement in self.log}
        if signed := self.latest(WHOLE, Topic.SIGNED):  # One that undo put back is the original.
            self._latest[signed.slot] = next(filter(signed.repeats, self.log))

    def latest(self, core_key: str, topic: Topic, reader: str = "") -> Statement | None:
        found = self._latest.get((core_key, topic, reader if topic is Topic.PRI_MUS else ""))
        return None if found is None or found.value is None else found

    def value(self, core_key: str, topic: Topic, reader: str = "") -> Value:
        found = self.latest(core_key, topic, reader)
        return found.value if found else None

    def standing(self, topic: Topic) -> list[Statement]:
        return [s for s in self._latest.values() if s.topic is topic and s.value is not None]

    def is_personal(self, core_key: str, topic: Topic, draws_core: bool) -> bool:
        """Whether a new statement is its reader's alone, as all about a core they drew is."""
        added = self._latest.get((core_key, Topic.ADDED, ""))
        return topic in PERSONAL or (bool(added.reader) if added else draws_core)

    def blind_score(self, score: Statement) -> int | None:
        """Return the reader's first PRI-MUS score of the same core, if that was made blind."""
        first = next(each for each in self.log if each.slot == score.slot)
        return int(first.value) if first.blind and first.value else None

    def added(self, patient: str, kind: str | None = None) -> list[Core]:
        return [
            self.corrected(Core(each.core_key, patient, added=True))
            for each in self.standing(Topic.ADDED)
            if (each.value == kind if kind else each.value != BEFORE_TABLE)
        ]

    def unmatched(self) -> list[Core]:
        """Return the drawn cores that are not counted, because a later table may list them."""
        return self.added("", BEFORE_TABLE)

    def overtaken(self, core: Core) -> list[Statement]:
        """Return a core's corrections that no longer count, because its table has changed since."""
        standing = filter(None, (self.latest(core.key, topic) for topic in CORRECTIONS))
        return [
            said
            for said in standing
            if said.listed is not None
            and listed_value(core, said.topic) not in (said.listed, said.value, PENDING, "")
        ]

    def corrected(self, core: Core) -> Core:
        """Return the core with readers' corrections. Its `original` keeps the table's values."""
        core = core.original or core
        said = {t: v for t in CORRECTIONS if (v := self.value(core.key, t)) is not None}
        for stale in self.overtaken(core) if said else ():
            del said[stale.topic]
        if not said:
            return core
        grade = core.grade
        if Topic.GRADE in said:
            grade = None if said[Topic.GRADE] == PENDING else Grade.parse(str(said[Topic.GRADE]))

        def amount(topic: Topic, listed: float | None) -> float | None:
            value = said.get(topic, listed)
            return float(value) if value and grade and grade.cancer else None

        return replace(
            core,
            site=str(said.get(Topic.SITE, core.site)),
            grade=grade,
            cancer_length_mm=amount(Topic.LENGTH, core.cancer_length_mm),
            involvement_percent=amount(Topic.INVOLVEMENT, core.involvement_percent),
            original=core,
        )


def printable(text: str) -> str:
    """Remove the control characters that neither a workbook nor a page can hold."""
    return _NOT_TEXT.sub("", text)
