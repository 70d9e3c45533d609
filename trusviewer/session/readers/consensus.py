"""Takes one reader's reading as the consensus, in one edit that can be undone."""

from datetime import UTC, datetime

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.history import Annotations
from trusviewer.domain.readers import CONSENSUS, reader_titled, title
from trusviewer.domain.statements import WHOLE, Statement, Topic
from trusviewer.evaluation.readers.agreement import scores_by_core
from trusviewer.session.loading.records import restore
from trusviewer.session.readers.loading import annotations_by
from trusviewer.study import readings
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


def scores_shown(scan: Scan, scores: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    """Of a biopsy's PRI-MUS scores by core and reader, those of the cores that one case shows."""
    own = scan.entry.core
    return {key: given for key, given in scores.items() if own is None or key in (own.key, WHOLE)}


def adjudicate_stored(study: Study, scan: Scan, reader_title: str, adjudicator: str) -> str:
    """Take a reader's finished reading and their scores, with no window. Returns that reader."""
    assert scan.id is not None
    finished = {each.reader for each in readings.independent(scan.readings) if each.finished}
    reader = reader_titled(reader_title, study.readers())
    if reader not in finished:
        raise TrusError(f"{title(reader)} has no accepted reading of {scan.entry.name}")
    restored = restore(view := study.as_reader(CONSENSUS), scan)
    if (consensus := restored.annotations) is None:
        raise TrusError(f"{scan.entry.name} has no image")
    copy_into(consensus, annotations_by(study, scan, restored.loaded, reader))
    if consensus.finish(label_of_taking(reader), adjudicator):
        with about(study.path):
            view.save(scan.id, restored.record, consensus.history)
    if scan.biopsy_id:
        scores = scores_shown(scan, scores_by_core(study.contents().log_of(scan.biopsy_id)))
        time = datetime.now(UTC).isoformat()
        taken = [
            Statement(key, Topic.PRI_MUS, given[reader], adjudicator, time, reader=CONSENSUS)
            for key, given in scores.items()
            if reader in given
        ]
        view.state(scan.biopsy_key, None, taken)
    return reader
