"""Finds the table in a CSV or xlsx file, as people really save them; and writes CSV."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from trusviewer.domain.errors import TrusError
from trusviewer.formats.atomic import replacing

MAX_TABLE_BYTES = 200 * 2**20
_MAX_ROWS, _MAX_CELLS = 2**20, 10**7
_TITLE_ROWS = 50
_NOTHING = {"", "na", "n/a", "nan", "none", "null", "-", "#n/a"}
_FOOTERS = {"total", "totals", "grand total", "sum", "mean", "average", "median"}
Row = tuple[int, dict[str, str]]
"""A row's number as a spreadsheet shows it, and its non-empty cells by column."""


class NoTableError(TrusError):
    """The file is readable, but is not the kind of table that was asked for."""


def column_key(heading: str) -> str:
    """Headings match whatever their letter case, spaces and punctuation."""
    return re.sub(r"[^a-z0-9]", "", heading.lower().replace("%", "pct"))


def is_nothing(cell: str) -> bool:
    return cell.lower() in _NOTHING


def is_footer(cell: str) -> bool:
    return cell.lower().rstrip(":") in _FOOTERS


def read_table(
    path: Path, columns: Mapping[str, str], is_header: Callable[[set[str]], bool], wanted: str
) -> tuple[set[str], list[Row]]:
    """Return the columns found and the rows under them.

    `columns` maps a heading's `column_key` to its column; other headings are ignored.
    """
    _check_bytes(path.stat().st_size)
    tables = []
    for sheet in _xlsx_sheets(path) if path.suffix.lower() == ".xlsx" else _csv_readings(path):
        numbered = enumerate(sheet, start=1)
        for _, header in islice(numbered, _TITLE_ROWS):
            names = [columns.get(column_key(cell)) for cell in header]
            if is_header(found := {name for name in names if name}):
                if twice := [name for name in sorted(found) if names.count(name) > 1]:
                    raise TrusError(f"two columns both give {twice[0]}; keep one")
                whole_rows = path.suffix.lower() != ".xlsx"
                tables.append((found, list(_rows(numbered, header, names, whole_rows))))
                break
    if not tables:
        raise NoTableError(f"no row of headings with {wanted}")
    if len(tables) > 1:
        raise TrusError("several sheets hold such a table; put all the rows on one")
    return tables[0]


def _rows(
    numbered: Iterable[tuple[int, list[str]]],
    header: list[str],
    names: list[str | None],
    whole_rows: bool,
) -> Iterator[Row]:
    for number, cells in numbered:
        if cells == header:
            continue
        if whole_rows and any(cell.strip() for cell in cells[len(header) :]):
            raise TrusError(f"row {number} has more cells than there are headings")
        row = {name: cell.strip() for name, cell in zip(names, cells, strict=False) if name}
        if row := {name: cell for name, cell in row.items() if cell}:
            if whole_rows and any(names[len(cells) :]):
                raise TrusError(f"row {number} has fewer cells than there are headings")
            yield number, row


def _check_bytes(count: int) -> None:
    if count > MAX_TABLE_BYTES:
        raise TrusError(f"a table may hold {MAX_TABLE_BYTES // 2**20} MiB at most")


def _csv_readings(path: Path) -> Iterator[Iterator[list[str]]]:
    """The file split by each separator. Only the right one will show the headings."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise TrusError("not UTF-8 text; save it as CSV UTF-8 or as xlsx") from error
    for separator in ",;\t|":
        yield _csv_rows(text, separator)


def _csv_rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.count(separator) > 1 and "\n" in cell for cell in cells) and len(cells) > 1:
                _check_quotes(text)
            yield cells
    except csv.Error as error:
        raise TrusError(f"line {reader.line_num} cannot be read as CSV: {error}") from error


def _check_quotes(text: str) -> None:
    if text.count('"') % 2:
        raise TrusError("a quotation mark is never closed, so rows run together")


def _xlsx_sheets(path: Path) -> Iterator[Iterator[list[str]]]:
    import openpyxl

    sheets: list[list[list[str]]] = []
    cells = 0
    path.open("rb").close()  # So that a lack of permission is not reported as damage.
    try:
        with zipfile.ZipFile(path) as archive:
            _check_bytes(sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some writers record a size that leaves rows out.
                sheets.append([])
                for number, row in enumerate(sheet.iter_rows(), 1):
                    # Each gap before a cell is filled in, so a tiny file can be vast.
                    if number > _MAX_ROWS or (cells := cells + len(row)) > _MAX_CELLS:
                        raise TrusError(
                            f"a workbook may span {_MAX_ROWS:,} rows and {_MAX_CELLS:,} cells"
                        )
                    sheets[-1].append([_shown(cell) for cell in row])
    except TrusError:
        raise
    except Exception as error:  # Damage surfaces from openpyxl as almost any kind of error.
        raise TrusError("not an xlsx workbook, or one that is damaged") from error
    return map(iter, sheets)


def _shown(cell: Any) -> str:
    """A cell as the user sees it, where its format changes what it says: 0007, or 40%."""
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool):
        if cell.number_format.endswith("%") and not cell.number_format.endswith("\\%"):
            return f"{value * 100:.10g}%"
        if value % 1 == 0:
            padded = re.fullmatch("0+", cell.number_format)
            return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return "" if value is None else str(value)


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value + 0.0:.7g}"
        return (
            f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
        )

    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        table.writeheader()
        table.writerows({key: cell(value) for key, value in row.items()} for row in rows)
