"""Whether a model has seen a case's patient, or why that cannot be told.

Beside its cases' marks, a card holds marks that say in which naming schemes all of them are known.
Only in such a scheme does a name that the card lacks show that the patient is new.
"""

from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path

from trusviewer.bundled import bundled
from trusviewer.formats.pseudonyms import ExportKey
from trusviewer.formats.sources import Entry
from trusviewer.inference.identity import marks_to_seek, names_of, schemes_of
from trusviewer.inference.model import Model

_ALL_KNOWN_IN = "all patients are known in "
_SOME_UNNAMED, _ALL_NAMED = "some patients are not known", "all patients have a name"


class OverlapDoubt(StrEnum):
    """Why it cannot be told whether a model trained on a patient."""

    UNRECORDED = "its training patients are not recorded"
    NO_ID = "these cases have no patient ids"
    STAND_IN = "these cases have only stand-ins for patient ids, such as an export's numbers"
    OLD_CARD = "its card, or that of a model that it started from, may hold no patient ids"
    UNNAMED = "it, or the model that it started from, trained on cases with no patient ids"
    OTHER_KEY = "these cases or its training cases have pseudonyms made with another export key"


def has_seen(model: Model, entry: Entry, fingerprint: str, key: ExportKey | None) -> bool:
    return model.card.seen.knows(marks_to_seek(entry, fingerprint, key))


def doubt_about(
    model: Model, entry: Entry, simulated: bool, key: ExportKey | None
) -> OverlapDoubt | None:
    """Why the model may have trained on an unrecognised case's patient; None if it cannot have."""
    if _is_bundled(model) or (model.card.simulated_only and not simulated):
        return None
    if not model.card.seen.hashes:
        return OverlapDoubt.UNRECORDED
    if not (schemes := schemes_of(names_of(entry, key))):
        return OverlapDoubt.STAND_IN if entry.patient else OverlapDoubt.NO_ID
    if any(_records(model, _ALL_KNOWN_IN + scheme) for scheme in schemes):
        return None
    if _records(model, _SOME_UNNAMED):
        return OverlapDoubt.UNNAMED
    return OverlapDoubt.OTHER_KEY if _records(model, _ALL_NAMED) else OverlapDoubt.OLD_CARD


def scheme_marks(
    cases: Sequence[tuple[Entry, bool]], start: Model | None, key: ExportKey | None
) -> list[str]:
    """Marks for the kinds of patient id that a model met, in `start` and in these entries."""
    real = [entry for entry, simulated in cases if not simulated]
    schemes = [schemes_of(names_of(entry, key)) for entry in real or [each for each, _ in cases]]
    marks = [_ALL_KNOWN_IN + scheme for scheme in set.intersection(*schemes)]
    marks.append(_ALL_NAMED if all(schemes) else _SOME_UNNAMED)
    if start and not (_is_bundled(start) or (real and start.card.simulated_only)):
        if not all(schemes) or _records(start, _SOME_UNNAMED):
            return [_SOME_UNNAMED]
        return [mark for mark in marks if _records(start, mark)]
    return marks


def _records(model: Model, mark: str) -> bool:
    return model.card.seen.knows([mark], with_earlier=False)


def _is_bundled(model: Model) -> bool:
    """A bundled model saw only simulated patients, and knows every image that there is of them."""
    return model.card.simulated_only and model.folder.is_relative_to(_bundled_folder())


@cache
def _bundled_folder() -> Path:
    return bundled("resources").resolve()
