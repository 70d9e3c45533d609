"""A scan's cores as rows. They are stored as the table gave them, without readers' corrections."""

import json
import sqlite3
from collections import defaultdict
from dataclasses import astuple
from functools import cache

from trusviewer.domain.core import Core
from trusviewer.domain.geometry import vector3
from trusviewer.domain.pathology import Grade
from trusviewer.formats.sources import Entry

OF_FRAME = -1


def select(db: sqlite3.Connection, where: str, *values: object) -> dict[int, dict[int, Core]]:
    """By scan, then by number."""
    cores: dict[int, dict[int, Core]] = defaultdict(dict)
    for row in db.execute(
        "SELECT cores.*, biopsy, listed_in, gland_ml FROM scans JOIN cores ON cores.scan = scans.id"
        f" LEFT JOIN core_details USING (scan, number) WHERE {where} ORDER BY number",
        values,
    ):
        cores[row["scan"]][row["number"]] = _core(row)
    return cores


def store(db: sqlite3.Connection, scan_id: int | None, entry: Entry) -> None:
    db.execute("DELETE FROM cores WHERE scan = ?", [scan_id])
    numbered = [
        (number, core.original or core)
        for number, core in enumerate((entry.core, *entry.cores), OF_FRAME)
        if core and not core.added
    ]
    db.executemany(
        f"INSERT INTO cores VALUES ({', '.join('?' * 12)})",
        [(scan_id, n, *_cells(core)) for n, core in numbered],
    )
    db.executemany(
        "INSERT INTO core_details VALUES (?, ?, ?, ?, ?)",
        [(scan_id, n, core.biopsy_label, core.table, core.gland_ml) for n, core in numbered],
    )


def _cells(core: Core) -> tuple[object, ...]:
    names = (core.core_id, core.patient_id, core.centre, core.site)
    grade = _grade_text(core.grade) if core.grade else None
    track = json.dumps(core.track_lps) if core.track_lps else None
    amounts = (core.involvement_percent, track, core.cancer_length_mm, core.psa_ng_ml)
    return (*names, grade, *amounts, core.series_uid)


@cache
def _grade_text(grade: Grade) -> str:
    return json.dumps(astuple(grade))


@cache
def _grade(text: str) -> Grade:
    cancer, patterns, total, group = json.loads(text)
    return Grade(cancer, patterns and tuple(patterns), total, group)


def _core(row: sqlite3.Row) -> Core:
    track = None
    if row["track_lps"]:
        base, tip = json.loads(row["track_lps"])
        track = vector3(base), vector3(tip)
    names = ("core_id", "patient_id", "centre", "site", "series_uid")
    amounts = ("involvement_percent", "cancer_length_mm", "psa_ng_ml", "gland_ml")
    return Core(
        grade=_grade(row["grade"]) if row["grade"] else None,
        track_lps=track,
        biopsy=row["biopsy"] or "",
        table=row["listed_in"] or "",
        **{name: row[name] for name in (*names, *amounts)},
    )
