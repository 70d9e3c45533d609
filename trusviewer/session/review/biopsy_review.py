"""The selected core, and all that a reader enters of a biopsy. Call from the GUI thread only."""

from datetime import UTC, datetime
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
from psygnal import Signal

from trusviewer.domain.errors import TrusError
from trusviewer.domain.findings import Findings
from trusviewer.domain.statements import (
    CORRECTIONS,
    ON_FRAME,
    ON_VOLUME,
    WHOLE,
    Statement,
    Topic,
    Value,
    listed_value,
)
from trusviewer.report.biopsy_summary import BiopsySummary
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.editing import outlines
from trusviewer.session.review import summary
from trusviewer.session.review.conflicts import conflicts
from trusviewer.session.review.typed import parsed

if TYPE_CHECKING:
    from trusviewer.session.session import Session

Changes = dict[tuple[str, Topic], Value]


class BiopsyReview:
    chosen = Signal()
    """Another core is selected."""
    changed = Signal(object)
    """What is said of a biopsy, or known of its scores."""
    settle = Signal()
    """Whatever is half typed must be entered now."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._core_key: str | None = None
        self._of: Biopsy | None = None
        self._aim = False
        self.undoable: list[Changes] = []
        self.redoable: list[Changes] = []
        """Entries made since this biopsy was opened, or since an image was last edited."""
        self._sheet: BiopsySummary | None = None
        for signal in (session.case_changed, session.listed, self.changed):
            signal.connect(self._forget_sheet)
        session.case_changed.connect(self._take_aim)

    def _forget_sheet(self) -> None:
        self._sheet = None

    @property
    def sheet(self) -> BiopsySummary | None:
        if self.biopsy is None:
            return None
        self._sheet = self._sheet or summary.sheet_of(self.biopsy)
        return self._sheet

    @property
    def biopsy(self) -> Biopsy | None:
        return self._session.current.biopsy if self._session.current else None

    @property
    def core_key(self) -> str | None:
        biopsy = self.biopsy
        return self._core_key if biopsy and self._core_key in biopsy.cores else None

    @property
    def new_needle(self) -> str | None:
        """The needle that was just drawn, while it has no core. Its first entry gives it one."""
        case, key = self._session.current, self._core_key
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
        """A case has been opened."""
        self._forget_sheet()
        self._aim = case.biopsy is self._of or bool(case.entry.core)
        if case.biopsy is not self._of:
            self._of, self._core_key, self.undoable, self.redoable = case.biopsy, None, [], []
            if case.biopsy and case.entry.source and case.entry.cores:
                # A volume opens on its worst core; but for a blinded reader that is a giveaway.
                cores = list(case.biopsy.cores.values())
                worst = None if case.biopsy.hidden else Findings(cores).worst
                self._core_key = (worst or cores[0]).key
        if case.entry.core:
            self._core_key = case.entry.core.key
        elif frame := self.frame_case:
            self._session.load(frame)
        self._take_aim(case)

    def choose(self, core_key: str, aim: bool = True) -> None:
        """Select a core everywhere. From a frame, that opens the core's own frame."""
        session, biopsy = self._session, self.biopsy
        if biopsy is None or session.current is None or core_key not in biopsy.cores:
            return
        self.settle.emit()
        self._core_key, self._aim = core_key, aim
        if session.current.entry.core or not (
            session.current.volume or session.current is biopsy.main
        ):
            holder = next((case for case in biopsy.cases if not case.entry.core), biopsy.main)
            session.select(biopsy.frames.get(core_key, holder))
        elif frame := self.frame_case:
            session.load(frame)
        self._take_aim(session.current)
        self.chosen.emit()

    def step(self, steps: int) -> None:
        if ids := list(self.biopsy.cores if self.biopsy else ()):
            index = ids.index(self.core_key) + steps if self.core_key else 0
            self.choose(ids[min(max(index, 0), len(ids) - 1)])

    def swap_view(self) -> None:
        """Between the selected core's frame and the whole biopsy."""
        if (biopsy := self.biopsy) and (frame := self.frame_case):
            self._session.select(biopsy.main if self._session.current is frame else frame)

    def _take_aim(self, case: Case) -> None:
        """Put the crosshair on the selected track, as soon as the volume has been read."""
        if self._aim and case is self._session.current and case.volume:
            self._aim = False
            for track in case.tracks:
                if track.name == self.core_key:
                    case.move_crosshair(tuple(np.add(track.base_xyz, track.tip_xyz) / 2))

    def enter(self, biopsy: Biopsy, core_key: str, topic: Topic, text: str) -> None:
        """Take what was typed. It is refused, changing nothing, unless it makes sense."""
        try:
            if core_key and core_key not in biopsy.cores and not text.strip():
                return
            self._say_of_core(biopsy, core_key, topic, parsed(biopsy, core_key, topic, text))
        except TrusError as error:
            self._session.report_error(f"Not entered: {error}")
            self.changed.emit(biopsy)

    def score(self, pri_mus: int | None) -> None:
        key = self.core_key or (self.new_needle if pri_mus else None)
        if (biopsy := self.biopsy) and (key or not biopsy.cores):
            self._say_of_core(biopsy, key or WHOLE, Topic.PRI_MUS, pri_mus)

    def _say_of_core(self, biopsy: Biopsy, key: str, topic: Topic, value: Value) -> None:
        is_new = key != WHOLE and key not in biopsy.cores
        if is_new and not any(t.name == key for case in biopsy.cases for t in case.tracks):
            self._session.report_error("Not entered: that core is no longer part of the biopsy")
            return
        added: Changes = {(key, Topic.ADDED): ON_VOLUME} if is_new else {}
        self.say(biopsy, added | {(key, topic): value})

    def restore_core(self) -> None:
        """Go back to the table's row. For a core that a reader added, that is to none."""
        if (biopsy := self.biopsy) and (core_key := self.core_key):
            gone = (Topic.ADDED, Topic.PRI_MUS, Topic.NOTE) * biopsy.cores[core_key].added
            self.say(biopsy, {(core_key, topic): None for topic in (*CORRECTIONS, *gone)})

    def add_core(self) -> None:
        """For a frame that has none, or for the needle last drawn that has none."""
        case, biopsy = self._session.current, self.biopsy
        if case and biopsy:
            taken = {each.core_key for each in biopsy.said.log} | biopsy.cores.keys()
            drawn = [track.name for track in case.tracks if track.name not in biopsy.cores]
            name = (
                self.new_needle
                or next(reversed(drawn), None)
                or next(f"Core {n}" for n in count(1) if f"Core {n}" not in taken)
            )
            own = case.frame and not biopsy.cores
            changes: Changes = {(name, Topic.ADDED): ON_FRAME if own else ON_VOLUME}
            if own:
                reader = self._session.settings.author_name
                changes[name, Topic.PRI_MUS] = biopsy.said.value(WHOLE, Topic.PRI_MUS, reader)
                changes[WHOLE, Topic.PRI_MUS] = None
            self.say(biopsy, changes)
            self.choose(name)

    def sign_off(self) -> None:
        """Or withdraw a signature that stands."""
        self._session.editor.finish()
        self.settle.emit()
        if biopsy := self.biopsy:
            stands = biopsy.signature and not summary.changed_since_signed(biopsy)
            if not stands and (open_points := conflicts(biopsy)):
                self._session.problems.emit([f"Not signed off. {line}" for line in open_points])
                return
            outlines.pin(self._session, biopsy.main)
            self.say(biopsy, {(WHOLE, Topic.SIGNED): None if stands else summary.seal(biopsy)})

    def say(self, biopsy: Biopsy, changes: Changes) -> None:
        if (before := self._apply(biopsy, changes)) and biopsy is self._of:
            self.undoable, self.redoable = [*self.undoable, before], []

    def undo(self, forward: bool = False) -> None:
        """The last entry if that is the last thing that was done; else the image's last edit."""
        self.settle.emit()
        source, other = (
            (self.redoable, self.undoable) if forward else (self.undoable, self.redoable)
        )
        if source and self.biopsy:
            other.append(self._apply(self.biopsy, source.pop()))
        elif self._session.current:
            self._session.editor.undo(self._session.current, forward)

    def _apply(self, biopsy: Biopsy, changes: Changes) -> Changes:
        """Returns what would take it back."""
        author, time = self._session.settings.author_name, datetime.now(UTC).isoformat()
        before = {key: biopsy.said.value(*key, author) for key in changes}
        cores = [biopsy.cores[key] for key, _ in changes if key in biopsy.cores]
        # To say again what the table has since contradicted settles that conflict.
        disputed = {(s.core_key, s.topic) for core in cores for s in biopsy.said.overtaken(core)}
        before = {key: old for key, old in before.items() if old != changes[key] or key in disputed}
        biopsy.unsaved += tuple(
            Statement(
                core_key,
                topic,
                changes[core_key, topic],
                author,
                time,
                biopsy.hides(core_key) if core_key else biopsy.hidden,
                listed_value(biopsy.cores[core_key], topic) if core_key in biopsy.cores else None,
            )
            for core_key, topic in before
        )
        if before:
            biopsy.refresh()
            self._session.autosaver.save_statements(biopsy)
        self.changed.emit(biopsy)
        return before
