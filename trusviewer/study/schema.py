"""The study file's tables. What is stored in them is the study's format."""

import sqlite3
from pathlib import Path

from trusviewer.domain.errors import about

FORMAT_VERSION = 5
APPLICATION_ID = int.from_bytes(b"TRUS")
GLAND_TASK, CORE_TASK = "gland", "core"

# No id is ever used again, since another window or an import's record may still hold it.
_ID = "id INTEGER PRIMARY KEY AUTOINCREMENT"
_LATER = "DEFERRABLE INITIALLY DEFERRED"
OWN_MASKS = """CREATE TABLE own_masks (
    image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE, reader TEXT NOT NULL,
    links TEXT NOT NULL, replaces TEXT NOT NULL,
    PRIMARY KEY (image, reader)
)"""
_TABLES = f"""
CREATE TABLE patients ({_ID}, centre TEXT NOT NULL, code TEXT NOT NULL);
CREATE TABLE biopsy_tables (
    {_ID}, name TEXT NOT NULL, place TEXT NOT NULL, sheet TEXT NOT NULL,
    choices TEXT NOT NULL, listed TEXT NOT NULL
);
CREATE TABLE biopsies (
    {_ID}, patient INTEGER REFERENCES patients {_LATER},
    listed_in INTEGER REFERENCES biopsy_tables {_LATER},
    listed_centre TEXT NOT NULL, listed_code TEXT NOT NULL,
    label TEXT NOT NULL, date TEXT NOT NULL, series_uid TEXT NOT NULL
);
CREATE TABLE cores (
    {_ID}, biopsy INTEGER NOT NULL REFERENCES biopsies {_LATER},
    key TEXT NOT NULL, name TEXT NOT NULL, numbered INTEGER NOT NULL,
    position INTEGER NOT NULL, withdrawn INTEGER NOT NULL,
    site TEXT NOT NULL, grade TEXT, involvement_percent REAL, cancer_length_mm REAL,
    track_lps TEXT, psa_ng_ml REAL, gland_ml REAL, age_years REAL
);
CREATE INDEX cores_by_biopsy ON cores (biopsy);
CREATE TABLE images (
    {_ID}, biopsy INTEGER NOT NULL REFERENCES biopsies {_LATER}, core TEXT,
    name TEXT NOT NULL, file_name TEXT NOT NULL, links TEXT NOT NULL,
    stated_patient TEXT NOT NULL, series_uid TEXT NOT NULL, date TEXT NOT NULL,
    pairing TEXT NOT NULL, superseded INTEGER NOT NULL,
    study_uid TEXT NOT NULL, is_volume INTEGER NOT NULL
);
CREATE INDEX images_by_biopsy ON images (biopsy);
CREATE TABLE statements (
    {_ID}, biopsy INTEGER NOT NULL REFERENCES biopsies {_LATER},
    core TEXT NOT NULL, topic TEXT NOT NULL, value TEXT NOT NULL,
    author TEXT NOT NULL, time TEXT NOT NULL, blind INTEGER NOT NULL, listed TEXT NOT NULL,
    came_with INTEGER,
    reader TEXT NOT NULL DEFAULT ''  -- whose alone it is; empty if all readers share it
);
CREATE INDEX statements_of_biopsy ON statements (biopsy);
CREATE TABLE imports (
    {_ID}, author TEXT NOT NULL, time TEXT NOT NULL, title TEXT NOT NULL,
    changes TEXT NOT NULL,  -- JSON: what it added, changed and withdrew, in words
    earlier_rows TEXT NOT NULL,  -- JSON: by table and id, each row as it was before
    undone INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE image_files (
    image INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE,
    digest TEXT, content TEXT, bytes INTEGER, changed_ns INTEGER,
    choices TEXT  -- JSON: the user's pixel size and orientation
);
CREATE TABLE readings (
    image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE, reader TEXT NOT NULL,
    review TEXT NOT NULL,
    position INTEGER NOT NULL,  -- how many of its edits are in force
    revision INTEGER NOT NULL,
    set_aside INTEGER NOT NULL DEFAULT 0,  -- kept from a combined study, but not counted
    PRIMARY KEY (image, reader)
);
CREATE TABLE edits (
    image INTEGER NOT NULL, reader TEXT NOT NULL, number INTEGER NOT NULL,
    label TEXT NOT NULL, author TEXT NOT NULL, time TEXT NOT NULL, fields TEXT NOT NULL,
    PRIMARY KEY (image, reader, number),
    FOREIGN KEY (image, reader) REFERENCES readings ON DELETE CASCADE
);
CREATE TABLE patches (
    image INTEGER NOT NULL, reader TEXT NOT NULL, edit INTEGER NOT NULL,
    layer TEXT NOT NULL, corner TEXT NOT NULL, shape TEXT NOT NULL, bits BLOB NOT NULL,
    FOREIGN KEY (image, reader, edit) REFERENCES edits ON DELETE CASCADE
);
CREATE INDEX patches_of_edit ON patches (image, reader, edit);
{OWN_MASKS};
CREATE TABLE results (
    id INTEGER PRIMARY KEY, image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE,
    task TEXT NOT NULL, time_index INTEGER NOT NULL,
    image_digest TEXT NOT NULL, model_digest TEXT NOT NULL, made TEXT NOT NULL,
    facts TEXT NOT NULL, bits BLOB NOT NULL,
    UNIQUE (image, task, time_index, model_digest)
)
"""


def create_tables(db: sqlite3.Connection) -> None:
    for statement in _TABLES.split(";\n"):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def is_study(path: Path) -> bool:
    """By its first bytes; or, since those may be damaged, by its ending."""
    with about(path):
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(72)
    ours = start.startswith(b"SQLite format 3\0") and int.from_bytes(start[68:]) == APPLICATION_ID
    return ours or path.suffix.lower() == ".trus"
