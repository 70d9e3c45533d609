"""Adjudicates an image with no window."""

from datetime import UTC, datetime

from trusviewer.domain.errors import TrusError
from trusviewer.domain.readers import CONSENSUS, reader_titled
from trusviewer.domain.statements import Statement
from trusviewer.session.loading.records import restore
from trusviewer.session.readers.consensus import copy_into, entries_taken, label_of_taking
from trusviewer.session.readers.one_image import other_readings
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def adjudicate_stored(study: Study, scan: Scan, reader_title: str, adjudicator: str) -> str:
    """Take a reader's reading and their scores, with no window. Returns that reader."""
    restored = restore(view := study.as_reader(CONSENSUS), scan)
    if (consensus := restored.annotations) is None or scan.id is None:
        raise TrusError(f"{scan.entry.name} has no image")
    others = {each.reader: each for each in other_readings(view, scan, restored.loaded)}
    taken = others[reader_titled(reader_title, others, scan.entry.name)]
    if taken.stored:
        copy_into(consensus, taken.annotations)
        if consensus.finish(label_of_taking(taken.reader), adjudicator):
            view.save(scan.id, restored.record, consensus.history)
        if taken.mask_file:
            view.link_outline(scan, taken.mask_file)
    time = datetime.now(UTC).isoformat()
    entries = entries_taken(taken, view.statements(scan.biopsy_key), scan.entry.core is None)
    if entries:
        said = [Statement(*of, v, adjudicator, time, reader=CONSENSUS) for of, v in entries.items()]
        view.state(scan.biopsy_key, None, said)
    return taken.reader
