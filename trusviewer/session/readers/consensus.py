"""What it means to take one reader's reading as the consensus."""

from trusviewer.domain.history import Annotations
from trusviewer.domain.readers import CONSENSUS, title
from trusviewer.domain.statements import Log, Topic, Value, own_cores
from trusviewer.session.editing.joined_entries import TAKE
from trusviewer.session.readers.other_reading import OtherReading

Entries = dict[tuple[str, Topic], Value]


def label_of_taking(reader: str) -> str:
    return f"{TAKE} {title(reader)}"


def copy_into(consensus: Annotations, reading: Annotations) -> None:
    """Make the consensus's masks and fields the reading's, its review state included."""
    for layer in sorted({*consensus.reach, *reading.reach}):
        consensus.paint(layer, reading.mask(layer))
    for name in sorted({*consensus.fields, *reading.fields}):
        consensus.set(name, reading.fields.get(name))


def own_entries(log: Log, reader: str) -> Entries:
    """What a reader has entered of the cores that they drew."""
    own = own_cores(log)
    said = (each for each in log if each.reader == reader and (reader, each.core_key) in own)
    latest = {(each.core_key, each.topic): each.value for each in said}
    return {subject: value for subject, value in latest.items() if value is not None}


def entries_taken(other: OtherReading, log: Log, whole_biopsy: bool) -> Entries:
    """The reader's scores and drawn cores, which replace any cores that the consensus has drawn."""
    entries: Entries = dict.fromkeys(own_entries(log, CONSENSUS) if whole_biopsy else ())
    return entries | other.cores | {(key, Topic.PRI_MUS): n for key, n in other.scores.items()}
