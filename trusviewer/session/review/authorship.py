"""Chooses whose reading of an examination is reported, and sums up the other readers'."""

from collections.abc import Sequence
from dataclasses import replace

from trusviewer.domain.findings import Findings, gravity
from trusviewer.domain.readers import CONSENSUS, EVERYONE
from trusviewer.domain.statements import WHOLE, Statements, Topic, seen_by
from trusviewer.report.biopsy_summary import Authorship, OtherReader
from trusviewer.study import readings
from trusviewer.study.contents import Contents
from trusviewer.study.scans import Scan, is_adjudicated

_THE_READERS = (Topic.ADDED, Topic.SIGNED, Topic.PRI_MUS)


class ExaminationReaders:
    """Everybody's work on one examination. Its scans are given with the leading biopsy's first."""

    def __init__(self, contents: Contents, scans: Sequence[Scan]) -> None:
        self._contents, self._scans = contents, scans
        self._ids = list(dict.fromkeys(scan.biopsy_id for scan in scans if scan.biopsy_id))
        self._logs = [contents.log_of(n) for n in self._ids]
        self._read = [each for scan in scans for each in scan.readings if each.counts]
        named = {each.reader for log in self._logs for each in log} - {EVERYONE}
        topics = {reader: self._topics_of(reader) for reader in sorted(named)}
        self._scorers = {reader for reader, own in topics.items() if own}
        self._workers = {reader for reader, own in topics.items() if own - {Topic.PRI_MUS}}
        self._workers |= {each.reader for each in self._read} - {EVERYONE}
        self._workers |= {reader for scan in scans for reader in contents.facts[scan.id or 0].masks}
        if self._unnamed_stands_apart():
            self._workers.add(EVERYONE)
        self._waiting = any(scan.unsettled for scan in scans)

    def _said(self, reader: str) -> list[Statements]:
        return [Statements(seen_by(reader, log)) for log in self._logs]

    def _topics_of(self, reader: str) -> set[Topic]:
        standing = (
            s for said in self._said(reader) for t in _THE_READERS for s in said.standing(t)
        )
        return {each.topic for each in standing if each.reader == reader}

    def _unnamed_stands_apart(self) -> bool:
        """Whether unnamed work is a reading by itself, and not just part of every reader's."""
        if any(r.replaced and r.reader == EVERYONE for s in self._scans for r in s.readings):
            return False
        per_image = ([r.reader for r in readings.independent(s.readings)] for s in self._scans)
        return any(EVERYONE in own and len(own) > 1 for own in per_image) or bool(
            self._scorers and self._has_signed(EVERYONE)
        )

    def _has_signed(self, reader: str) -> bool:
        signatures = (said.latest(WHOLE, Topic.SIGNED) for said in self._said(reader)[:1])
        return any(each and each.reader == reader for each in signatures)

    def _findings(self, reader: str) -> Findings:
        return Findings(
            [
                core
                for n, said in zip(self._ids, self._said(reader), strict=True)
                for core in (*map(said.corrected, self._contents.cores_of(n)), *said.added(""))
            ]
        )

    def _grades(self, reader: str) -> list[str]:
        return sorted(str(core.grade) for core in self._findings(reader).cores)

    @property
    def _adjudicated(self) -> bool:
        decided = any(readings.adjudicated(scan.readings) for scan in self._scans)
        decided = decided or any(is_adjudicated(self._contents, n) for n in self._ids)
        return decided and not self._waiting

    def default_reader(self) -> str | None:
        """Whose view to report. None is each image's final reading.

        Until the examination is adjudicated it is the reading with the highest grade, then one
        with cores, then a signed one, and then the one that is final on most images.
        """
        if self._adjudicated:
            final = (Statements(scan.said).added("") for scan in self._scans)
            whole = gravity(self._findings(CONSENSUS).cores) >= max(map(gravity, final))
            return CONSENSUS if whole and self._has_signed(CONSENSUS) else None
        finals = [each.reader for s in self._scans if (each := readings.final(s.readings))]

        def rank(reader: str) -> tuple[object, ...]:
            finished = sum(each.finished for each in self._read if each.reader == reader)
            grade, signed = gravity(self._findings(reader).cores), self._has_signed(reader)
            return grade, signed, reader != CONSENSUS, finals.count(reader), finished

        return max(sorted(self._workers), key=rank, default=None)

    def authorship(self, reader: str | None) -> Authorship:
        """What a report of this reader's view says of its author, and of everybody else."""
        everybody = sorted(self._workers | self._scorers)
        if reader is None and not self._adjudicated:  # They have only given scores, which all show.
            return Authorship(tuple(each for each in everybody if each != CONSENSUS))
        reader = CONSENSUS if reader is None else reader
        others = [each for each in everybody if each != reader]
        if reader == CONSENSUS and self._adjudicated:
            by = [r.author for s in self._scans if (r := readings.adjudicated(s.readings))]
            by = by or [each.author for log in self._logs for each in log if each.reader == reader]
            alone = (readings.final(scan.readings) for scan in self._scans)
            named = {each.reader for each in alone if each} - {CONSENSUS, EVERYONE}
            return Authorship(
                (CONSENSUS, *sorted(named)),
                tuple(sorted(set(by))),
                others=tuple(self._summary_of(each) for each in others if each not in named),
            )
        drew = (each for each in others if Topic.ADDED in self._topics_of(each))
        differs = any(self._grades(each) != self._grades(reader) for each in drew)
        return Authorship(
            (reader,) if reader in everybody else (),
            waiting=not self._adjudicated and (self._waiting or differs),
            others=tuple(map(self._summary_of, others)),
        )

    def _summary_of(self, reader: str) -> OtherReader:
        reviews = {each.review for each in self._read if each.reader == reader}
        state = "signed off" if self._has_signed(reader) else " or ".join(sorted(reviews))
        scores = (s for said in self._said(reader) for s in said.standing(Topic.PRI_MUS))
        highest = max((int(s.value or 0) for s in scores if s.reader == reader), default=None)
        return OtherReader(reader, state, self._findings(reader), highest)


def without_readers_signatures(scan: Scan) -> Scan:
    """A reader's sign-off covers their own reading, and never the final readings together."""
    kept = (each for each in scan.said if not (each.topic is Topic.SIGNED and each.reader))
    return replace(scan, said=tuple(kept))
