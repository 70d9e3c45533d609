"""Loads the other readings of one image, and says how they differ. Runs on a worker thread."""

from itertools import combinations, cycle

from trusviewer.domain.findings import Findings
from trusviewer.domain.history import History
from trusviewer.domain.readers import CONSENSUS, EVERYONE, title
from trusviewer.domain.statements import WHOLE, Statements, Topic, own_cores, seen_by
from trusviewer.evaluation.readers.agreement import scores_by_core
from trusviewer.evaluation.readers.differences import Difference, difference
from trusviewer.session.loading.images import Loaded
from trusviewer.session.readers.consensus import own_entries
from trusviewer.session.readers.other_reading import COLOURS, OtherReading
from trusviewer.session.readers.stored_reading import annotations_by
from trusviewer.study import markup, readings
from trusviewer.study.markup import Image
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def other_readings(study: Study, scan: Scan, loaded: Loaded) -> tuple[OtherReading, ...]:
    """The work of everybody but the study's reader. Those that count come first."""
    assert scan.id is not None
    assert loaded.image is not None
    record, log = study.record(scan.id), study.whole_log(scan.biopsy_key)
    stored = {each.reader: each for each in record.others if each.position}
    if not record.revision and readings.shown_to(record.reader, record.others):
        stored.pop(EVERYONE, None)  # It is on show already, as the reader's own.
    hidden = tuple(each for each in log if each.reader or record.reader == CONSENSUS)
    scores: dict[str, dict[str, int]] = {}
    for key, given in scores_by_core(hidden).items():
        for reader, score in (
            given.items() if not scan.entry.core or key == scan.entry.core.key else ()
        ):
            scores.setdefault(reader, {})[key] = score

    def rank(reader: str) -> tuple[bool, bool, str]:
        return reader in stored and stored[reader].replaced, reader == CONSENSUS, reader

    def signed(reader: str) -> bool:
        signature = Statements(seen_by(reader, log)).latest(WHOLE, Topic.SIGNED)
        return bool(signature and signature.reader == reader)

    masks = study.own_masks(scan.id)
    drawn = {} if scan.entry.core else {name: own_entries(log, name) for name, _ in own_cores(log)}
    drawn = {name: entries for name, entries in drawn.items() if entries}
    readers = sorted({*stored, *scores, *drawn} - {record.reader}, key=rank)
    return tuple(
        OtherReading(
            reader,
            colour,
            stored.get(reader),
            annotations_by(study, scan, loaded, reader)
            if reader in stored
            else markup.annotations_of(loaded.image, History()),
            scores.get(reader, {}),
            signed(reader),
            drawn.get(reader, {}),
            masks.get(reader),
            Findings(
                Statements(s for s in log if s.reader == reader).added("")
                if reader in drawn
                else ()
            ),
        )
        for reader, colour in zip(readers, cycle(COLOURS))
    )


def difference_lines(
    scan: Scan,
    image: Image,
    reader: str,
    history: History | None,
    scores: dict[str, int],
    others: tuple[OtherReading, ...],
) -> list[str]:
    """A line for each pair, among the reader and those whose readings count, that shares work."""
    own = markup.annotations_of(image, history or History())
    everybody = [(each.reader, each.annotations, each.scores) for each in others if each.counts]
    everybody.insert(len(everybody) if reader == CONSENSUS else 0, (reader, own, scores))
    lines = []
    for (first, drawn, given), (second, other, theirs) in combinations(everybody, 2):
        both_drew = drawn.history.position and other.history.position
        found = difference(image, scan.entry.cores, drawn, other) if both_drew else Difference()
        found.scores += [(given[key], theirs[key]) for key in given if key in theirs]
        if both_drew or found.scores:
            lines.append(f"{title(first)} and {title(second)}: {found}")
    return lines
