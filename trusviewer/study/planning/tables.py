"""Reads the tables that are being added, and finds which of the study's tables each one is."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError
from trusviewer.formats.discovery.search import Files
from trusviewer.formats.tables.core_table import FaultyRowsError
from trusviewer.formats.tables.table_choices import TableChoices, TableQuestion
from trusviewer.study.contents import Contents
from trusviewer.study.plan import Answers, Plan, TableReading, TableSettings
from trusviewer.study.rows import TableRow

ReadTable = tuple[TableReading, tuple[Core, ...]]


def read_tables(
    contents: Contents, plan: Plan, files: Files, answers: Answers
) -> Iterator[ReadTable]:
    """Read each table, with the choices that the user gives now or gave when it was last added."""
    for path in {each.resolve(): each for each in files.tables}.values():
        given = answers.tables.get(path, answers.other_tables)
        if given.skip:
            plan.tables.append(TableReading(path, given))
            continue
        stored = [row for row in contents.tables if contents.table_path(row.id) == path.resolve()]
        for settings in _settings(given, stored):
            reading = TableReading(path, settings)
            try:
                table = files.read_table(path, settings.choices)
            except TableQuestion as question:
                reading.question, reading.columns = str(question), question.columns
                reading.sheets = question.answers if question.option == "sheet" else ()
                plan.tables.append(reading)
                continue
            except TrusError as error:
                # Nothing else is added without the pathology that was meant to come with it.
                if isinstance(error, FaultyRowsError) and (files.entries or len(files.tables) > 1):
                    reading.question = f"{error}; to add the rest without it, give --skip {path}"
                    plan.tables.append(reading)
                else:
                    plan.problems.append(str(error))
                continue
            if table:
                reading.columns = table.columns
                reading.sheet = table.sheet
                reading.sheets = table.sheets
                plan.tables.append(reading)
                centre = settings.centre or ""
                yield (
                    reading,
                    tuple(
                        core if core.centre or not centre else replace(core, centre=centre)
                        for core in table.cores
                    ),
                )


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
            TableSettings(choices, old.get("centre") if given.centre is None else given.centre)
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
