"""Reads the tables that are being added, and finds which of the study's tables each one is."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError
from trusviewer.formats.discovery.search import Files
from trusviewer.formats.tables.sheets import FaultyRowsError
from trusviewer.formats.tables.table_choices import TableChoices, TableQuestion
from trusviewer.study.contents import Contents
from trusviewer.study.plan import Answers, Plan, TableReading, TableSettings
from trusviewer.study.rows import TableRow

ReadTable = tuple[TableReading, tuple[Core, ...]]


def read_tables(
    contents: Contents, plan: Plan, files: Files, answers: Answers
) -> Iterator[ReadTable]:
    """Read each table, with the choices that the user gives now or gave when it was last added."""
    paths = list({each.resolve(): each for each in files.tables}.values())
    places = {row: path for row in contents.tables if (path := contents.table_path(row.id))}
    stored = {
        path: [row for row, place in places.items() if place == path.resolve()] for path in paths
    }
    wanted = {path: answers.tables.get(path, answers.other_tables) for path in paths}
    new = [path for path in paths if not (stored[path] or wanted[path].skip)]
    centred = set()
    for path, given in wanted.items():
        if given.skip:
            plan.tables.append(TableReading(path, given))
            continue
        is_general = path not in answers.tables
        if is_general and new and stored[path]:  # A centre is meant for the table that is new.
            given = replace(given, centre=None)
        beside = {
            given_centre(row)
            for row, place in places.items()
            if place.parent == path.resolve().parent
        }
        inherited = beside.pop() if len(beside) == 1 and not stored[path] else None
        tries = _settings(
            replace(given, centre=inherited) if given.centre is None else given, stored[path]
        )
        read = [_read(plan, files, path, settings) for settings in tries]
        if (
            is_general
            and len(paths) > 1
            and given.choices.sheet
            and read[0][0].question
            and read[0][0].sheets
        ):
            # That sheet is another workbook's.
            tries = [replace(each, choices=replace(each.choices, sheet=None)) for each in tries]
            read = [_read(plan, files, path, each) for each in _settings(tries[0], stored[path])]
        for reading, cores in read:
            if reading.question or cores:
                plan.tables.append(reading)
            if cores and is_general and given.centre:
                centred.add(path.resolve().parent)
                if len(centred) > 1:
                    reading.question = (
                        f"{path}: --centre names one hospital; add one folder at a time"
                    )
            if cores:
                yield reading, cores
        unread = (
            set(read[0][0].sheets)
            - {each.sheet for each, _ in read}
            - {row.sheet for row in stored[path]}
        )
        if unread and not read[0][0].question:
            plan.notes.append(f"{path}: not read: the sheet {', '.join(sorted(unread))}")


def _read(plan: Plan, files: Files, path: Path, settings: TableSettings) -> ReadTable:
    """Return how a table was read, and its cores. It has none if it could not be read."""
    reading = TableReading(path, settings)
    try:
        table = files.read_table(path, settings.choices)
    except TableQuestion as question:
        reading.question, reading.columns = str(question), question.columns
        reading.sheets = question.answers if question.option == "sheet" else ()
        return reading, ()
    except TrusError as error:
        # Nothing else is added without the pathology that was meant to come with it.
        if isinstance(error, FaultyRowsError) and (files.entries or len(files.tables) > 1):
            reading.question = f"{error}; to add the rest without it, give --skip {path}"
        else:
            plan.problems.append(str(error))
        return reading, ()
    if table is None:
        return reading, ()
    if table.note:
        plan.notes.append(f"{path}: {table.note}")
    reading.columns, reading.sheet, reading.sheets = table.columns, table.sheet, table.sheets
    centre = settings.centre
    return reading, tuple(
        replace(c, centre=centre) if centre and not c.centre else c for c in table.cores
    )


def given_centre(table: TableRow) -> str | None:
    """Return the centre that the user gave for a table's patients."""
    return json.loads(table.choices).get("centre") or None


def _settings(given: TableSettings, stored: list[TableRow]) -> list[TableSettings]:
    """Return the settings for each sheet to read. Those given now override the stored ones."""
    sheet = given.choices.sheet
    same_sheet = [row for row in stored if not sheet or row.sheet.casefold() == sheet.casefold()]
    merged = []
    for row in same_sheet:
        old = json.loads(row.choices)
        choices = TableChoices(
            sheet or (row.sheet if len(stored) > 1 else old.get("sheet")),
            {**old.get("columns", {}), **given.choices.columns},
            given.choices.involvement or old.get("involvement"),
        )
        merged.append(
            TableSettings(choices, given_centre(row) if given.centre is None else given.centre)
        )
    return merged or [given]


def settings_text(settings: TableSettings) -> str:
    return json.dumps(asdict(settings.choices) | {"centre": settings.centre}, sort_keys=True)


def table_at(contents: Contents, reading: TableReading) -> TableRow | None:
    """Return the stored table with a reading's path and sheet, allowing for a renamed sheet."""
    path = reading.path.resolve()
    here = [row for row in contents.tables if contents.table_path(row.id) == path]
    same = [row for row in here if row.sheet == reading.sheet]
    renamed = [row for row in here if row.sheet not in reading.sheets]
    return same[0] if same else renamed[0] if len(renamed) == 1 else None


def short_name(path: Path) -> str:
    """Return `folder/file`, which is all that study formats 1 and 2 kept of a table's path."""
    return f"{path.absolute().parent.name}/{path.name}"
