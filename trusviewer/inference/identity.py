"""The names by which one patient is known again: an id, with or without a centre, and a pseudonym.

Ids can be compared with ids, and pseudonyms with pseudonyms of the same key. Each of those is a
naming scheme. The user's own key turns an id into its pseudonym, which joins those two schemes.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from trusviewer.formats.pseudonyms import (
    PATIENT,
    UNKNOWN,
    ExportKey,
    Pseudonym,
    folded_ids,
    is_stand_in,
)
from trusviewer.formats.sources import Entry

IDS = "ids"
"""The scheme of ids as a header or a table gives them. Any other is called by its key's name."""


@dataclass(frozen=True)
class Name:
    full: str
    without_centre: str = ""
    scheme: str = ""
    """The system that the name belongs to. Empty for a folder's own, such as `patient0001`."""

    @classmethod
    def of_pseudonym(cls, given: Pseudonym) -> Self:
        full, alone = (
            digest and str(replace(given, digest=digest, digest_without_centre=""))
            for digest in (given.digest, given.digest_without_centre)
        )
        return cls(full, alone, given.key_name if given.kind == PATIENT else "")


def names_of(entry: Entry, key: ExportKey | None) -> list[Name]:
    names = []
    for full, alone in (folded_ids(entry), (entry.header_patient.casefold(), "")):
        if not full:
            continue
        if given := Pseudonym.parse(full):
            names.append(Name.of_pseudonym(given))
        elif is_stand_in(full) or is_stand_in(alone):
            names.append(Name(full, alone))
        else:
            names.append(Name(full, alone, IDS))
            if key:
                names.append(Name.of_pseudonym(key.patient(full, alone)))
    return names


def schemes_of(names: Iterable[Name]) -> set[str]:
    return {name.scheme for name in names if name.scheme}


def marks_to_record(names: Sequence[Name], fingerprint: str, key: ExportKey | None) -> list[str]:
    """What a card keeps of a training case, as salted hashes."""
    marks = [fingerprint, *_image_marks(names, fingerprint, None if schemes_of(names) else key)]
    for name in (each for each in names if each.scheme):
        marks.append(f"patient {name.full}")
        if name.without_centre:
            marks.append(f"some centre's patient {name.without_centre}")
    return marks


def marks_to_seek(entry: Entry, fingerprint: str, key: ExportKey | None) -> list[str]:
    """Any of these in a card shows that the model has seen this case's patient.

    Equal ids are one patient unless both have a centre, and the centres differ.
    """
    names = names_of(entry, key)
    marks = [fingerprint, f"patient {entry.patient.casefold()}"]
    for name in (each for each in names if each.scheme):
        marks.append(f"patient {name.full}")
        if name.without_centre:
            marks.append(f"patient {name.without_centre}")
        else:
            marks.append(f"some centre's patient {name.full}")
    return marks + _image_marks(names, fingerprint, key)


def _image_marks(names: Sequence[Name], fingerprint: str, key: ExportKey | None) -> list[str]:
    """Marks that know an image by its pixels, even after an export has blanked some of them."""
    pseudonyms = [name.full for name in names if name.full.startswith(f"{UNKNOWN}-")]
    if key:
        pseudonyms.append(key.unknown_patient(fingerprint))
    return [f"image {each}" for each in pseudonyms if Pseudonym.parse(each)]


def patient_numbers(
    entries: Sequence[Entry], key: ExportKey | None, links: Sequence[Iterable[Hashable]] = ()
) -> list[int]:
    """For each case, the index of the first case of its patient.

    Cases that share a name are one patient's, as are those that share one of their `links`.
    """
    known: dict[object, list[Name]] = {}
    names = []
    for entry in entries:
        if (ids := (folded_ids(entry), entry.header_patient)) not in known:
            known[ids] = names_of(entry, key)
        names.append(known[ids])
    full_names = {name.full for own in known.values() for name in own}
    earlier = list(range(len(entries)))

    def first(index: int) -> int:
        while earlier[index] != index:
            earlier[index] = earlier[earlier[index]]
            index = earlier[index]
        return index

    holders: dict[Hashable, int] = {}
    for index, own in enumerate(names):
        spellings = {text for name in own for text in (name.full, name.without_centre)}
        for link in (*(spellings & full_names), *(links[index] if links else ())):
            low, high = sorted((first(holders.setdefault(link, index)), first(index)))
            earlier[high] = low
    return [first(index) for index in range(len(entries))]
