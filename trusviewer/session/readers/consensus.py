"""Takes one reader's reading as the consensus, in one edit that can be undone."""

from datetime import UTC, datetime

from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import Annotations
from trusviewer.domain.readers import CONSENSUS, reader_titled, title
from trusviewer.domain.statements import Statement, Topic
from trusviewer.domain.volume import Review
from trusviewer.session.loading.records import restore
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def label_of_taking(reader: str) -> str:
    return f"Take the reading by {title(reader)}"


def copy_into(consensus: Annotations, reading: Annotations) -> None:
    """Make the consensus's masks and fields the reading's, its review state included."""
    for layer in sorted({*consensus.reach, *reading.reach}):
        consensus.paint(layer, reading.mask(layer))
    for name in sorted({*consensus.fields, *reading.fields}):
        consensus.set(name, reading.fields.get(name))


def adjudicate_stored(study: Study, scan: Scan, reader_title: str, adjudicator: str) -> str:
    """Take a reader's finished reading and their scores, with no window. Returns that reader."""
    from trusviewer.session.readers.one_image import other_readings

    restored = restore(view := study.as_reader(CONSENSUS), scan)
    if (consensus := restored.annotations) is None or scan.id is None:
        raise TrusError(f"{scan.entry.name} has no image")
    others = {each.reader: each for each in other_readings(view, scan, restored.loaded)}
    taken = others[reader_titled(reader_title, others, scan.entry.name)]
    if taken.stored:
        if taken.stored.review not in (Review.ACCEPTED, Review.NO_NEEDLE):
            raise TrusError(f"{title(taken.reader)} has not accepted {scan.entry.name}")
        copy_into(consensus, taken.annotations)
        if consensus.finish(label_of_taking(taken.reader), adjudicator):
            view.save(scan.id, restored.record, consensus.history)
    time = datetime.now(UTC).isoformat()
    if scores := [
        Statement(key, Topic.PRI_MUS, score, adjudicator, time, reader=CONSENSUS)
        for key, score in taken.scores.items()
    ]:
        view.state(scan.biopsy_key, None, scores)
    return taken.reader
