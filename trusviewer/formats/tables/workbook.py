"""Writes tables as an Excel workbook (xlsx)."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from trusviewer.domain.statements import printable
from trusviewer.formats.atomic import replacing

Tables = Mapping[str, Sequence[Mapping[str, object]]]


def write_workbook(path: Path, tables: Tables) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(_workbook(tables))


def _workbook(tables: Tables) -> bytes:
    """Return an xlsx file with a sheet for each table. No text in it can run as a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    book.properties.creator = "TRUS Viewer"
    for title, rows in tables.items():
        sheet, names = book.create_sheet(title), list({key: None for row in rows for key in row})
        sheet.freeze_panes = "B2"
        for column, name in enumerate(names, 1):
            sheet.column_dimensions[get_column_letter(column)].width = max(len(name), 10) + 2
        sheet.append(names)
        for row in rows:
            cells = [row.get(name) for name in names]
            for column, value in enumerate(cells):
                if isinstance(value, str):
                    cells[column] = cell = WriteOnlyCell(sheet, printable(value))
                    cell.data_type = "s"
                    if value.startswith(tuple("=+-@")):  # It stays text when the cell is edited.
                        cell.quotePrefix = True
            sheet.append(cells)
    book.save(made := io.BytesIO())
    return made.getvalue()
