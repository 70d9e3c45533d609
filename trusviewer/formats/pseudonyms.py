"""The pseudonyms that replace patients' ids in an export.

A pseudonym is a keyed hash of the patient's id, so it is the same in each of a user's exports, and
nobody can try ids against it without that user's secret key. It reads `patient-KEY-HASH`, where KEY
says which key made it. Where a centre was put before the id, a second hash, of the id alone,
follows, since the patient's next scan may come with no centre.
"""

import hmac
import re
import secrets
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import platformdirs

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.atomic import replacing
from trusviewer.formats.sources import Entry

PATIENT, NUMBERED, UNKNOWN = "patient", "numbered", "unknown"
"""What was hashed: a patient's id, an id such as `patient0001`, or an image's fingerprint."""

_SECRET_BYTES = 32
# Hashes are spelled in consonants, so that none reads as a record number, a date or a name.
_LETTERS = "bcdfghjkmnpqrstv"
_SPELLING = str.maketrans("0123456789abcdef", _LETTERS)
_PSEUDONYM = re.compile(
    rf"(?:.+-)?({PATIENT}|{NUMBERED}|{UNKNOWN})-([{_LETTERS}]{{6}})-([{_LETTERS}]{{12}})"
    rf"(?:-([{_LETTERS}]{{12}}))?"
)
NOBODY = re.compile(r"anon(ymous|ymi[sz]ed)?|unknown|none", re.IGNORECASE)
"""Matches the ids, such as `Anonymous`, that an anonymiser gives to every patient."""
_SERIAL = re.compile(r"(centre\d+-)?patient\d{4,}", re.IGNORECASE)


@dataclass(frozen=True)
class Pseudonym:
    kind: str
    key_name: str
    digest: str
    digest_without_centre: str = ""

    @classmethod
    def parse(cls, patient: str) -> Self | None:
        """The pseudonym in a patient's name, whatever centre a table has put before it."""
        match = _PSEUDONYM.fullmatch(patient.strip().casefold())
        return cls(*match.groups(default="")) if match else None

    def __str__(self) -> str:
        parts = self.kind, self.key_name, self.digest, self.digest_without_centre
        return "-".join(filter(None, parts))


def is_stand_in(patient: str) -> bool:
    """Whether an id is like `patient0001` or `Anonymous`, and so someone else in each folder."""
    return bool(_SERIAL.fullmatch(patient) or NOBODY.fullmatch(patient))


def folded_ids(entry: Entry) -> tuple[str, str]:
    """The patient's name in lower case, and their id alone if the name has a centre before it."""
    name = entry.patient.strip().casefold()
    for core in filter(None, [entry.core, *entry.cores[:1]]):
        alone, prefix = core.patient_id.casefold(), f"{core.centre}-".casefold()
        if core.centre and name == prefix + alone:
            return (alone, "") if alone.startswith(prefix) else (name, alone)
    return name, ""


@dataclass(frozen=True)
class ExportKey:
    """The user's secret for making pseudonyms. It stays in their data folder."""

    secret: bytes = field(repr=False)

    @classmethod
    def find(cls) -> Self | None:
        """The user's key, or None if they have none yet."""
        with about(path := key_path()):
            if not path.exists():
                return None
            if len(secret := path.read_bytes()) != _SECRET_BYTES:
                raise TrusError(
                    "this key is damaged; restore it from a backup, or delete its folder to give "
                    "all patients new pseudonyms"
                )
        return cls(secret)

    @classmethod
    def load(cls) -> Self:
        """The user's key, which is made the first time."""
        if key := cls.find():
            return key
        with about(path := key_path()):
            path.parent.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".key-", dir=path.parent.parent) as scratch:
                (folder := Path(scratch, path.parent.name)).mkdir(0o700)
                with replacing(folder / path.name) as file:
                    file.write_bytes(secrets.token_bytes(_SECRET_BYTES))
                # No system moves a folder onto a full one, so the first process's key stays.
                with suppress(OSError):
                    folder.rename(path.parent)
            return cls(path.read_bytes())

    @property
    def name(self) -> str:
        return self._digest("key", "")[:6]

    def patient(self, name: str, without_centre: str = "") -> Pseudonym:
        """Return the pseudonym for a patient's `folded_ids`. An id that is one already is kept."""
        if given := Pseudonym.parse(name):
            return given
        if is_stand_in(name) or is_stand_in(without_centre):
            return Pseudonym(NUMBERED, self.name, self._digest(NUMBERED, name))
        alone = without_centre and self._digest(PATIENT, without_centre)
        return Pseudonym(PATIENT, self.name, self._digest(PATIENT, name), alone)

    def patients(self, entries: Iterable[Entry]) -> dict[str, str]:
        """The pseudonym of each `Entry.patient` that is not empty."""
        ids = [(entry.patient, *folded_ids(entry)) for entry in entries if entry.patient]
        alone = {name: without_centre for _, name, without_centre in ids if without_centre}
        return {given: str(self.patient(name, alone.get(name, ""))) for given, name, _ in ids}

    def unknown_patient(self, fingerprint: str) -> str:
        """The pseudonym for an image with no patient, from its fingerprint before any blanking."""
        return str(Pseudonym(UNKNOWN, self.name, self._digest(UNKNOWN, fingerprint)))

    def reader(self, name: str) -> str:
        """The pseudonym for the author of an annotation."""
        return f"reader-{self._digest('reader', name.casefold())[:8]}"

    def _digest(self, kind: str, text: str) -> str:
        message = f"{kind} {text}".encode(errors="surrogatepass")
        return hmac.new(self.secret, message, "sha256").hexdigest()[:12].translate(_SPELLING)


def key_path() -> Path:
    return platformdirs.user_data_path("trusviewer", appauthor=False) / "export-key" / "secret"
