"""Whom an image's header names, and whether two headers clearly name different people."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from difflib import SequenceMatcher

_TITLES = {"mr", "dr", "prof", "sir", "rev", "herr", "jr", "sr", "ii", "iii"}
_NO_NAME = re.compile(
    r"anonym|de-?ident|\b(?:anon|unknown|patient|subject|removed|redacted|none|no ?name|x{2,})\b"
)
_NO_BIRTH_DATES = ("1901-01-01", "1970-01-01")
"""What anonymisers write for a date of birth, besides any day up to the year 1900."""
_SET_APART = re.compile(r"(-\d\d?| \(\d+\))$")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "ł": "l", "đ": "d", "_": " "})
_SAME_WORD = 0.8
"""How alike two spellings of one name are at least, as Muller and Mueller."""


@dataclass(frozen=True, repr=False)
class Person:
    """It identifies somebody, so it is never stored, logged or exported."""

    patient_id: str
    name: str = ""
    birth_date: str = ""
    """As in 1950-03-21; or empty."""

    def differences(self, other: "Person") -> str:
        """What clearly differs between two headers of one id, in words; empty if nothing does.

        Headers of different ids are of one patient only because a user said so.
        """
        if self.patient_id.casefold().lstrip("0") != other.patient_id.casefold().lstrip("0"):
            return ""
        differs = {
            "name": _names_differ(_words(self.name), _words(other.name)),
            "date of birth": _born_apart(self.birth_date, other.birth_date),
        }
        return " and ".join(what for what, does in differs.items() if does)


def shared_id(patient_id: str) -> str:
    """An id without the ending, `-2` or ` (2)`, that a study gives to a second person with it."""
    return _SET_APART.sub("", patient_id)


def first_difference(people: Collection[Person], confirmed: Collection[Person]) -> str:
    """What differs between any two people, unless a user has `confirmed` both as one patient."""
    pairs = ((one, other) for one in people if one not in confirmed for other in people)
    return next(filter(None, (one.differences(other) for one, other in pairs)), "")


def _words(name: str) -> list[str]:
    """A name's words, without accents or titles. A pseudonym or a placeholder has none."""
    letters = unicodedata.normalize("NFKD", name.casefold().translate(_PLAIN_LETTERS))
    plain = "".join(each for each in letters if not unicodedata.combining(each))
    words = [word for word in re.findall(r"[^\W\d]+", plain) if word not in _TITLES]
    if re.search(r"\d", plain):  # `TRIAL_0007` is a pseudonym, but `SMITH^JOHN 72Y` is a name.
        words = [word for word in words if len(word) > 2]
        words = words if len(words) > 1 else []
    return [] if _NO_NAME.search(plain) else words


def _names_differ(ours: list[str], theirs: list[str]) -> bool:
    """Initials alone do not make two names one, as they would `Smith, J` and `Jones, S`."""
    if _has_word_of_its_own(ours, theirs) and _has_word_of_its_own(theirs, ours):
        return True
    whole, others = ([word for word in words if len(word) > 1] for words in (ours, theirs))
    pairs = [(word, others) for word in whole] + [(word, whole) for word in others]
    return bool(whole and others) and all(_has_word_of_its_own([w], rest) for w, rest in pairs)


def _has_word_of_its_own(words: list[str], others: list[str]) -> bool:
    """Whether a word, other than an initial, is in no way shortened or respelt among `others`."""

    def is_shared(word: str) -> bool:
        return word in "".join(others) or any(
            word.startswith(other) or SequenceMatcher(None, word, other).ratio() >= _SAME_WORD
            for other in others
        )

    return any(not is_shared(word) for word in words if len(word) > 1 or not word.isascii())


def _born_apart(first: str, second: str) -> bool:
    """An anonymiser may keep only the year, and write its first day."""
    dates = first, second
    if any(date < "1901" or date in _NO_BIRTH_DATES for date in dates):
        return False
    if any(date.endswith("-01-01") for date in dates):
        return first[:4] != second[:4]
    return first != second
