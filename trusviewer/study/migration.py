"""Brings a study of an earlier format to today's, with every image, core, edit and entry."""

import json
import re
import sqlite3
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.dates import possible_dates
from trusviewer.domain.readers import EVERYONE
from trusviewer.domain.statements import Log, Statement, Topic, listed_value
from trusviewer.formats.sources import Entry
from trusviewer.study import links, markup, signatures
from trusviewer.study.contents import Contents
from trusviewer.study.rows import BiopsyRow, CoreRow, CoreValues, PatientRow, TableRow
from trusviewer.study.scans import Scan, enter_scans, scans_of
from trusviewer.study.schema import CORE_TASK, FORMAT_VERSION, GLAND_TASK, OWN_MASKS, create_tables

_OF_FRAME = -1
"""In place of a core's number in its scan: the core that a frame shows."""
_OLD_TABLES = (
    "patches",
    "edits",
    "results",
    "core_details",
    "cores",
    "statements",
    "scans",
    "patients",
)

# Format 1 did not record a core's table. Where a patient is in several, the names of the scans
# that have no image tell them apart.
_FROM_1_TO_2 = """
CREATE TABLE core_details (scan, number, biopsy, listed_in, gland_ml);
CREATE TABLE statements (id, biopsy, core_id, topic, value, author, time, blind);
WITH bare AS (SELECT * FROM scans WHERE json_extract(links, '$.image') IS NULL)
INSERT INTO core_details SELECT scan, number, '', name, NULL FROM cores JOIN bare ON id = scan
WHERE series_uid = '' AND patient IN (SELECT patient FROM bare GROUP BY 1 HAVING count(*) > 1)
"""
_FROM_3_TO_4 = f"""
{OWN_MASKS};
ALTER TABLE cores ADD COLUMN age_years REAL;
ALTER TABLE statements ADD COLUMN reader TEXT NOT NULL DEFAULT '';
ALTER TABLE readings ADD COLUMN set_aside INTEGER NOT NULL DEFAULT 0;
ALTER TABLE images ADD COLUMN study_uid TEXT NOT NULL DEFAULT '';
ALTER TABLE images ADD COLUMN is_volume INTEGER NOT NULL DEFAULT 0
"""
_COPY_WORK = f"""
INSERT INTO image_files SELECT id, digest, NULL, bytes, changed_ns, choices FROM old_scans;
INSERT INTO readings SELECT id, '{EVERYONE}', review, position, revision, 0 FROM old_scans
WHERE revision OR id IN (SELECT scan FROM old_edits);
INSERT INTO edits SELECT scan, '{EVERYONE}', number, label, author, time, fields FROM old_edits;
INSERT INTO patches SELECT scan, '{EVERYONE}', edit, layer, corner, shape, bits FROM old_patches
ORDER BY rowid;
INSERT INTO results SELECT id, scan, iif(length(bits), '{GLAND_TASK}', '{CORE_TASK}'), time_index,
image_digest, model_digest, made, facts, bits FROM old_results;
DELETE FROM sqlite_sequence WHERE name = 'images';
UPDATE sqlite_sequence SET name = 'images' WHERE name = 'old_scans'
"""


def migrate(db: sqlite3.Connection, folder: Path, version: int) -> None:
    """Images keep their ids, so their names in exports and in training runs still hold.

    Format 5 has the tables of format 4, with new values that a reader of format 4 would misread.
    """
    if version < 2:
        _run(db, _FROM_1_TO_2)
    if version < 3:
        _rebuild_format_2(db, folder)
    if version == 3:
        _run(db, _FROM_3_TO_4)
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _rebuild_format_2(db: sqlite3.Connection, folder: Path) -> None:
    scans, logs = _read_format_2(db, folder)
    for table in _OLD_TABLES:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    create_tables(db)
    enter_scans(contents := Contents(folder), scans, logs)
    _enter_tables(contents, scans)
    for image_id, old_links in db.execute("SELECT id, links FROM old_scans").fetchall():
        contents.images.update(image_id, links=old_links)  # A spare path may lead nowhere today.
    contents.save(db)
    _run(db, _COPY_WORK)
    _identify_rejections(db)
    for table in _OLD_TABLES:
        db.execute(f"DROP TABLE old_{table}")

    contents = Contents.load(db, folder)
    contents.tidy(everything=True)
    _extend_signatures(contents)
    contents.save(db)


def _run(db: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";\n"):
        db.execute(statement)


def _identify_rejections(db: sqlite3.Connection) -> None:
    """Formats 1 and 2 stored a rejected outline as the words that the window showed for it."""

    def ids(image_id: int, words: str) -> list[str]:
        if from_file := re.fullmatch("From (.*?)(, made by .*|, which has holes)?", words, re.S):
            return [markup.file_outline_id(from_file[1])]
        models = db.execute(
            "SELECT model_digest FROM results "
            "WHERE image = ? AND 'By ' || json_extract(facts, '$.made_by') = ?",
            [image_id, words],
        )
        return [markup.model_outline_id(each) for (each,) in models] or [markup.DRAWN_OUTLINE_ID]

    for row_id, image_id, text in db.execute("SELECT rowid, image, fields FROM edits").fetchall():
        if markup.REJECTED in (fields := json.loads(text)):
            fields[markup.REJECTED] = [
                origins and sorted({each for words in origins for each in ids(image_id, words)})
                for origins in fields[markup.REJECTED]
            ]
            db.execute("UPDATE edits SET fields = ? WHERE rowid = ?", [json.dumps(fields), row_id])


def _read_format_2(db: sqlite3.Connection, folder: Path) -> tuple[list[Scan], dict[int, Log]]:
    """Format 2 had no biopsies. It grouped scans and statements by a key made from names."""
    cores: dict[int, dict[int, Core]] = defaultdict(dict)
    keys: dict[int, str] = {}
    for row in db.execute(
        "SELECT cores.*, biopsy, listed_in, gland_ml FROM cores "
        "LEFT JOIN core_details USING (scan, number) ORDER BY number"
    ):
        cores[row["scan"]][row["number"]] = core = _core(row)
        where = [core.series_uid] if core.series_uid else [core.table, row["biopsy"] or ""]
        keys.setdefault(row["scan"], json.dumps([core.patient, *where]))
    biopsy_ids: dict[str, int] = {}
    scans = []
    for row in db.execute(
        "SELECT scans.*, patients.name AS patient_name FROM scans "
        "JOIN patients ON patients.id = patient ORDER BY scans.id"
    ):
        own, key = cores[row["id"]], keys.get(row["id"], f"scan {row['id']}")
        shown = own.pop(_OF_FRAME, None)
        entry = Entry(row["name"], None, row["patient_name"], shown, cores=tuple(own.values()))
        biopsy_id = biopsy_ids.setdefault(key, len(biopsy_ids) + 1)
        entry = links.linked(entry, row["links"], folder)
        scans.append(Scan(row["id"], entry, biopsy_id, superseded=bool(row["superseded"])))
    listed = {(s.biopsy_id, c.key): c for s in scans for c in (*s.entry.cores, s.entry.core) if c}
    logs: dict[int, list[Statement]] = defaultdict(list)
    for row in db.execute("SELECT * FROM statements ORDER BY id"):
        biopsy_id, topic = (
            biopsy_ids.setdefault(row["biopsy"], len(biopsy_ids) + 1),
            Topic(row["topic"]),
        )
        what = row["core_id"], topic, json.loads(row["value"])
        said = Statement(*what, row["author"], row["time"], bool(row["blind"]))
        if subject := listed.get((biopsy_id, said.core_key)):
            said = replace(said, listed=listed_value(subject, topic))
        logs[biopsy_id].append(said)
    return scans, {biopsy_id: tuple(log) for biopsy_id, log in logs.items()}


def _core(row: sqlite3.Row) -> Core:
    patient = PatientRow(0, row["centre"], row["patient_id"])
    label, date = _label_and_date(row["biopsy"] or "")
    biopsy = BiopsyRow(0, None, label=label, date=date, series_uid=row["series_uid"])
    name = row["core_id"]
    numbered = bool(re.fullmatch(rf"{re.escape(patient.name)}_\d\d+\+*", name))
    values = (row[column] for column in CoreValues._fields if column != "age_years")
    stored = CoreRow(0, 0, name, name, numbered, 0, False, *values)
    return stored.as_core(patient, biopsy, row["listed_in"] or "")


def _label_and_date(text: str) -> tuple[str, str]:
    """Format 2 joined a table's biopsy id and its date with a space."""
    for start in (0, *(gap.end() for gap in re.finditer(" ", text))):
        if possible_dates(text[start:]):
            return text[:start].strip(), text[start:]
    return text, ""


def _enter_tables(contents: Contents, scans: list[Scan]) -> None:
    tables: dict[str, TableRow] = {}
    for scan in scans:
        core = scan.entry.core or next(iter(scan.entry.cores), None)
        if core and scan.biopsy_id and (core.table or not scan.entry.core):
            if core.table not in tables:
                row = TableRow(contents.tables.next_id, core.table)
                tables[core.table] = contents.tables.put(row)
            contents.biopsies.update(scan.biopsy_id, listed_in=tables[core.table].id)


def _extend_signatures(contents: Contents) -> None:
    """Format 2 signed the findings and the gland's volume. The rest is taken as it now stands."""
    for row in contents.statements:
        if row.topic == Topic.SIGNED and (value := json.loads(row.value)):
            scans = [scan for scan in scans_of(contents, [row.biopsy]) if scan.biopsy_id]
            findings, _, volume = str(value).partition(" ")
            parts = signatures.stored_parts(scans) if scans else {}
            seal = signatures.sealed(parts | {"findings": findings, "volume": volume})
            contents.statements.update(row.id, value=json.dumps(seal))
