"""The selected core, and all that a reader enters of a biopsy. Call from the GUI thread only."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

import numpy as np
from psygnal import Signal

from trusviewer.domain.errors import TrusError
from trusviewer.domain.findings import Findings
from trusviewer.domain.readers import EVERYONE
from trusviewer.domain.statements import (
    BEFORE_TABLE,
    CORRECTIONS,
    ON_FRAME,
    ON_VOLUME,
    WHOLE,
    Restoration,
    Statement,
    Topic,
    Value,
    listed_value,
)
from trusviewer.report.biopsy_summary import BiopsySummary
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case, Change
from trusviewer.session.editing.autosaver import Autosaver
from trusviewer.session.review import summary
from trusviewer.session.review.typed import parsed
from trusviewer.session.worklist import Worklist

Entries = dict[tuple[str, Topic], Value]


class BiopsyReview:
    chosen = Signal()
    """Another core is selected."""
    changed = Signal(object)
    """Readers' entries about this biopsy have changed."""
    settle = Signal()
    """Whatever is half typed must be entered now."""
    entered = Signal(object, dict)
    """A reader has changed a biopsy's entries. Carries it, and what would undo that."""

    def __init__(
        self,
        worklist: Worklist,
        autosaver: Autosaver,
        select: Callable[[Case], None],
        load: Callable[[Case], None],
        author: Callable[[], str],
        report_error: Callable[[str], None],
    ) -> None:
        self._worklist, self._autosaver, self._select, self._load = (
            worklist,
            autosaver,
            select,
            load,
        )
        self._author, self._report_error = author, report_error
        self._core_key: str | None = None
        self._of: Biopsy[Case] | None = None
        self._aim = False
        self._refused: set[tuple[Biopsy[Case] | None, Hashable]] = set()
        """The fields whose last typed text was refused, each with its biopsy."""
        self._sheet: BiopsySummary | None = None
        autosaver.statements_changed.connect(self.changed)
        for signal in (worklist.listed, self.changed):
            signal.connect(self._forget_sheet)
        worklist.case_changed.connect(self._case_changed)

    def _case_changed(self, case: Case, change: Change) -> None:
        if change is not Change.VIEW:
            self._forget_sheet()
        self._take_aim(case)

    def _forget_sheet(self) -> None:
        self._sheet = None

    @property
    def sheet(self) -> BiopsySummary | None:
        if self.biopsy is None:
            return None
        self._sheet = self._sheet or summary.sheet_of(self.biopsy)
        return self._sheet

    @property
    def biopsy(self) -> Biopsy[Case] | None:
        return self._worklist.biopsy

    @property
    def core_key(self) -> str | None:
        biopsy = self.biopsy
        return self._core_key if biopsy and self._core_key in biopsy.cores else None

    @property
    def new_needle(self) -> str | None:
        """The needle that was just drawn, while it has no core. Its first entry gives it one."""
        case, key = self._worklist.current, self._core_key
        drawn = case and self.core_key is None and any(track.name == key for track in case.tracks)
        return key if drawn else None

    def take_needle(self, name: str) -> None:
        """The needle that is being drawn or moved is the one that entries go to."""
        if name != self._core_key:
            self._core_key, self._aim = name, False
            self.chosen.emit()

    @property
    def frame_case(self) -> Case | None:
        return self.biopsy.frames.get(self.core_key) if self.biopsy and self.core_key else None

    def follow(self, case: Case) -> None:
        """Select the right core for a case that has just been opened."""
        self._forget_sheet()
        self._aim = case.biopsy is self._of or bool(case.entry.core)
        if case.biopsy is not self._of:
            self._of, self._core_key = case.biopsy, None
            if case.biopsy and case.entry.source and case.entry.cores:
                # A volume opens on its worst core; but for a blinded reader that is a giveaway.
                cores = list(case.biopsy.cores.values())
                worst = None if case.biopsy.hidden else Findings(cores).worst
                self._core_key = (worst or cores[0]).key
        if case.entry.core:
            self._core_key = case.entry.core.key
        elif frame := self.frame_case:
            self._load(frame)
        self._take_aim(case)

    def choose(self, core_key: str, aim: bool = True) -> None:
        """Select a core everywhere. From a frame, that opens the core's own frame."""
        case, biopsy = self._worklist.current, self.biopsy
        if biopsy is None or case is None or core_key not in biopsy.cores:
            return
        self.settle.emit()
        self._core_key, self._aim = core_key, aim
        if case.entry.core or not (case.volume or case is biopsy.main):
            holder = next((each for each in biopsy.cases if not each.entry.core), biopsy.main)
            self._select(biopsy.frames.get(core_key, holder))
        elif frame := self.frame_case:
            self._load(frame)
        self._take_aim(self._worklist.current)
        self.chosen.emit()

    def step(self, steps: int) -> None:
        if ids := list(self.biopsy.cores if self.biopsy else ()):
            index = ids.index(self.core_key) + steps if self.core_key else 0
            self.choose(ids[min(max(index, 0), len(ids) - 1)])

    def swap_view(self) -> None:
        """Switch between the selected core's frame and the whole biopsy."""
        if (biopsy := self.biopsy) and (frame := self.frame_case):
            self._select(biopsy.main if self._worklist.current is frame else frame)

    def _take_aim(self, case: Case | None) -> None:
        """Put the crosshair on the selected track, as soon as the volume has been read."""
        if self._aim and case and case is self._worklist.current and case.volume:
            self._aim = False
            for track in case.tracks:
                if track.name == self.core_key:
                    case.move_crosshair(tuple(np.add(track.base_xyz, track.tip_xyz) / 2))

    def enter(self, biopsy: Biopsy[Case], core_key: str, topic: Topic, text: str) -> None:
        """Parse and enter typed text. Text that cannot be parsed is reported, changing nothing."""
        self.note_typed(biopsy, (core_key, topic))
        try:
            if core_key and core_key not in biopsy.cores and not text.strip():
                return
            self._say_of_core(biopsy, core_key, topic, parsed(biopsy, core_key, topic, text))
        except TrusError as error:
            self.note_typed(biopsy, (core_key, topic), error)
            self.changed.emit(biopsy)

    def note_typed(
        self, biopsy: Biopsy[Case] | None, field: Hashable, refusal: TrusError | None = None
    ) -> None:
        """Report why a field's text was refused, and remember that until it is typed again."""
        if refusal:
            self._refused.add((biopsy, field))
            self._report_error(f"Not entered: {refusal}")
        else:
            self._refused.discard((biopsy, field))

    def take_refusals(self) -> bool:
        """Whether the open biopsy has a refused entry that was not retyped. It says so once."""
        own = {each for each in self._refused if each[0] is self.biopsy}
        self._refused -= own
        return bool(own)

    def score(self, pri_mus: int | None) -> None:
        key = self.core_key or (self.new_needle if pri_mus else None)
        if (biopsy := self.biopsy) and (key or not biopsy.cores):
            self._say_of_core(biopsy, key or WHOLE, Topic.PRI_MUS, pri_mus)

    def _say_of_core(self, biopsy: Biopsy[Case], key: str, topic: Topic, value: Value) -> None:
        is_new = key != WHOLE and key not in biopsy.cores
        if is_new and not any(t.name == key for case in biopsy.cases for t in case.tracks):
            refusal = TrusError("that core is no longer part of the biopsy")
            self.note_typed(biopsy, (key, topic), refusal)
            return
        if biopsy.said.value(key, Topic.ADDED) == BEFORE_TABLE:
            refusal = TrusError("choose Biopsy > Match the drawn cores first")
            self.note_typed(biopsy, (key, topic), refusal)
            return
        added: Entries = {(key, Topic.ADDED): ON_VOLUME} if is_new else {}
        self.say(biopsy, added | {(key, topic): value})

    def restore_core(self) -> None:
        """Withdraw the selected core's corrections, or the core itself if a reader added it."""
        if (biopsy := self.biopsy) and (core_key := self.core_key):
            gone = (Topic.ADDED, Topic.PRI_MUS, Topic.NOTE) if biopsy.cores[core_key].added else ()
            self.say(biopsy, {(core_key, topic): None for topic in (*CORRECTIONS, *gone)})

    def add_core(self) -> None:
        """Add a core that no table lists: for a bare frame, or for the needle last drawn."""
        case, biopsy = self._worklist.current, self.biopsy
        if case and biopsy:
            taken = {each.core_key for each in biopsy.said.log} | biopsy.cores.keys()
            with_core = {*biopsy.cores, *(core.key for core in biopsy.said.unmatched())}
            drawn = [track.name for track in case.tracks if track.name not in with_core]
            name = (
                self.new_needle
                or next(reversed(drawn), None)
                or next(f"Core {n}" for n in count(1) if f"Core {n}" not in taken)
            )
            own = case.frame and not biopsy.cores
            changes: Entries = {(name, Topic.ADDED): ON_FRAME if own else ON_VOLUME}
            if own:
                reader = self._author()
                changes[name, Topic.PRI_MUS] = biopsy.said.value(WHOLE, Topic.PRI_MUS, reader)
                changes[WHOLE, Topic.PRI_MUS] = None
            self.say(biopsy, changes)
            self.choose(name)

    def say(
        self,
        biopsy: Biopsy[Case],
        changes: Entries,
        new_step: bool = True,
        carried: Sequence[Statement] = (),
    ) -> Restoration:
        """Save entries, and return what would undo them.

        An entry that is `carried` from another core keeps its `blind` and `listed`.
        """
        author, time = self._author(), datetime.now(UTC).isoformat()
        cores = [biopsy.cores[key] for key, _ in changes if key in biopsy.cores]
        # To say again what the table has since contradicted settles that conflict.
        disputed = {(s.core_key, s.topic) for core in cores for s in biopsy.said.overtaken(core)}
        kept = {(s.core_key, s.topic): s for s in carried}
        new = []
        for of, value in changes.items():
            if value != biopsy.said.value(*of, author) or of in disputed:
                said, old = self._statement(biopsy, *of, value, time), kept.get(of)
                new.append(replace(said, blind=old.blind, listed=old.listed) if old else said)
        reversing = self._append(biopsy, new)
        if reversing and new_step:
            self.entered.emit(biopsy, reversing)
        self.changed.emit(biopsy)
        return reversing

    def restore(self, biopsy: Biopsy[Case], earlier: Restoration) -> Restoration:
        """Put statements back as they were made, for undo and redo. Returns what reverses that."""
        now = datetime.now(UTC)
        new = [
            said.again(biopsy.said.log, now.microsecond)
            if said
            else self._statement(biopsy, *of, None, now.isoformat())
            for of, said in earlier.items()
        ]
        if reversing := self._append(biopsy, new):
            self.changed.emit(biopsy)
        return reversing

    def _statement(
        self, biopsy: Biopsy[Case], key: str, topic: Topic, value: Value, time: str
    ) -> Statement:
        blind = biopsy.hides(key) if key else biopsy.hidden
        listed = listed_value(biopsy.cores[key], topic) if key in biopsy.cores else None
        return Statement(key, topic, value, self._author(), time, blind, listed)

    def _append(self, biopsy: Biopsy[Case], new: Sequence[Statement]) -> Restoration:
        """Save statements, each as this reader's alone or as shared. Returns those they replace."""
        said, reader = biopsy.said, self._worklist.study.reader or EVERYONE
        drawn = {s.core_key for s in new if (s.topic, s.value) == (Topic.ADDED, ON_VOLUME)}
        for each in new:
            is_own = said.is_personal(each.core_key, each.topic, each.core_key in drawn)
            biopsy.unsaved += (replace(each, reader=reader if is_own else EVERYONE),)
        if new:
            biopsy.refresh()
            self._autosaver.save_statements(biopsy)
        return {(s.core_key, s.topic): said.latest(s.core_key, s.topic, s.author) for s in new}
