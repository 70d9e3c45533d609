"""The study file's format, and how it is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from trusviewer.domain.errors import TrusError, about

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"TRUS")
_BUSY_SECONDS = 10

_TABLES = """
CREATE TABLE patients (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE scans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused: another window may still hold it
    patient INTEGER NOT NULL REFERENCES patients,
    name TEXT NOT NULL,
    lookup TEXT NOT NULL,  -- its name and its file's; with no file, its series or its table
    links TEXT NOT NULL,  -- JSON: the image, its outline and its targets
    digest TEXT, bytes INTEGER, changed_ns INTEGER,
    superseded INTEGER NOT NULL DEFAULT 0,  -- its file now holds another image
    choices TEXT,  -- JSON: the user's pixel size and orientation
    review TEXT NOT NULL DEFAULT 'unreviewed',
    position INTEGER NOT NULL DEFAULT 0,  -- how many of its edits are in force
    revision INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX scans_by_lookup ON scans (lookup);
CREATE INDEX scans_by_size ON scans (bytes);
CREATE TABLE cores (
    scan INTEGER NOT NULL REFERENCES scans,
    number INTEGER NOT NULL,  -- -1 is the core that a frame shows
    core_id TEXT NOT NULL, patient_id TEXT NOT NULL, centre TEXT NOT NULL, site TEXT NOT NULL,
    grade TEXT,  -- JSON: cancer, patterns, Gleason sum, group; NULL while pending
    involvement_percent REAL, track_lps TEXT, cancer_length_mm REAL, psa_ng_ml REAL,
    series_uid TEXT NOT NULL,
    PRIMARY KEY (scan, number)
);
CREATE TABLE edits (
    scan INTEGER NOT NULL REFERENCES scans, number INTEGER NOT NULL,
    label TEXT NOT NULL, author TEXT NOT NULL, time TEXT NOT NULL, fields TEXT NOT NULL,
    PRIMARY KEY (scan, number)
);
CREATE TABLE patches (
    scan INTEGER NOT NULL, edit INTEGER NOT NULL,
    layer TEXT NOT NULL, corner TEXT NOT NULL, shape TEXT NOT NULL, bits BLOB NOT NULL,
    FOREIGN KEY (scan, edit) REFERENCES edits ON DELETE CASCADE
);
CREATE INDEX patches_by_edit ON patches (scan, edit);
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    scan INTEGER NOT NULL REFERENCES scans, time_index INTEGER NOT NULL,
    image_digest TEXT NOT NULL, model_digest TEXT NOT NULL, made TEXT NOT NULL,
    facts TEXT NOT NULL, bits BLOB NOT NULL,
    UNIQUE (scan, time_index, model_digest)
);
"""

# Version 2 only adds. Version 1 did not record a core's table; where a patient is in several, the
# names of the scans that have no image tell them apart.
_VERSION_2 = """
CREATE TABLE {home}.core_details (
    scan INTEGER NOT NULL, number INTEGER NOT NULL,
    biopsy TEXT NOT NULL, listed_in TEXT NOT NULL, gland_ml REAL,
    PRIMARY KEY (scan, number), FOREIGN KEY (scan, number) REFERENCES cores ON DELETE CASCADE
);
CREATE TABLE {home}.statements (
    id INTEGER PRIMARY KEY,
    biopsy TEXT NOT NULL,  -- see biopsies.key_of
    core_id TEXT NOT NULL, topic TEXT NOT NULL, value TEXT NOT NULL,  -- the value is JSON
    author TEXT NOT NULL, time TEXT NOT NULL, blind INTEGER NOT NULL
);
CREATE INDEX {home}.statements_by_biopsy ON statements (biopsy)
"""
_TELL_TABLES_APART = """
WITH bare AS (SELECT * FROM scans WHERE json_extract(links, '$.image') IS NULL)
INSERT INTO core_details SELECT scan, number, '', name, NULL FROM cores JOIN bare ON id = scan
WHERE series_uid = '' AND patient IN (SELECT patient FROM bare GROUP BY 1 HAVING count(*) > 1)
"""


def is_study(path: Path) -> bool:
    """By its first bytes; or, since those may be damaged, by its ending."""
    with about(path):
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(72)
    ours = start.startswith(b"SQLite format 3\0") and int.from_bytes(start[68:]) == APPLICATION_ID
    return ours or path.suffix.lower() == ".trus"


def connect(path: Path, create: bool) -> sqlite3.Connection:
    # Not `as_uri`, which gives a network share a host name that SQLite refuses.
    address = f"file:{quote(bytes(path.absolute()), safe='')}?mode={'rwc' if create else 'rw'}"
    return sqlite3.connect(address, _BUSY_SECONDS, isolation_level=None, uri=True)


@contextmanager
def transaction(
    path: Path, write: bool = False, create: bool = False
) -> Iterator[sqlite3.Connection]:
    """One connection for one transaction, so any thread may call. It commits as the block ends."""
    with about(path):
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        else:
            path.stat()
        try:
            with closing(connect(path, create)) as db:
                db.row_factory = sqlite3.Row
                db.executescript(f"PRAGMA foreign_keys = {write}; PRAGMA synchronous = EXTRA;")
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                _check_format(db, create, write)
                yield db
                db.execute("COMMIT")
        except sqlite3.Error as error:
            raise TrusError(
                f"the study cannot be {'written' if write else 'read'}: {error}"
            ) from error
        except (ValueError, LookupError, TypeError) as error:  # SQLite has no checksums.
            raise TrusError("the study is damaged: one of its entries cannot be read") from error


def _check_format(db: sqlite3.Connection, create: bool, write: bool) -> None:
    """A study of version 1 is migrated by its first write. Until then it is only read."""
    (application,), (version,) = (
        db.execute(f"PRAGMA {p}").fetchone() for p in ("application_id", "user_version")
    )
    if create and not application and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        for statement in _TABLES.split(";\n"):
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    elif application != APPLICATION_ID:
        raise TrusError("not a TRUS Viewer study")
    elif version > FORMAT_VERSION:
        raise TrusError(f"study format {version} needs a newer TRUS Viewer; the file is untouched")
    if version < FORMAT_VERSION:
        for statement in _VERSION_2.format(home="main" if write else "temp").split(";\n"):
            db.execute(statement)
        db.execute(_TELL_TABLES_APART)
        if write:
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
