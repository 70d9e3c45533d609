"""Who a reading belongs to. Studies store these keys, so they are part of the study's format."""

import unicodedata
from collections.abc import Iterable

from trusviewer.domain.errors import TrusError

EVERYONE = ""
"""The reader of work that was done under no name, which all of a study's users share."""
CONSENSUS = " consensus"
"""The reader of the adjudicator's reading. No person's name begins with a space."""
_TITLES = {EVERYONE: "Unnamed", CONSENSUS: "Consensus"}
_LONGEST_NAME = 60


def title(reader: str) -> str:
    return _TITLES.get(reader, reader)


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def checked_name(text: str, known: Iterable[str] = ()) -> str:
    """A typed name as it is stored, spelled as a `known` reader's if only letter case differs."""
    name = _tidied(text)
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise TrusError(f"a reader's name has 1 to {_LONGEST_NAME} printable characters")
    if name.casefold() in (each.casefold() for each in _TITLES.values()):
        raise TrusError(f"{name} is not a person's name; choose another")
    alike = [each for each in known if each.casefold() == name.casefold()]
    return name if name in alike else next(iter(alike), name)


def reader_titled(text: str, known: Iterable[str], of: str = "the study") -> str:
    """The reader, among those `known`, whom a list shows under this title."""
    known = list(known)
    found = [each for each in known if title(each).casefold() == _tidied(text).casefold()]
    if not found:
        listed = ", ".join(map(title, known)) or "none"
        raise TrusError(f"{of} has no reader {text!r}; its readers are: {listed}")
    return _tidied(text) if _tidied(text) in found else found[0]
