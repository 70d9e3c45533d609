"""Reads xlsx and xls. Each cell becomes the text that it shows, merged cells included."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from trusviewer.domain.errors import TrusError
from trusviewer.formats.limits import check_table_bytes

UNCALCULATED = "#UNCALCULATED!"
"""The cell text that stands for a formula that was saved without its value."""
EMPTY_OR_UNCALCULATED = "\N{ZERO WIDTH SPACE}"
"""Marks an xls cell of empty text, which may be a formula with no value. It reads as empty."""
_MAX_ROWS, _MAX_COLUMNS, _MAX_CELLS = 2**20, 2**14, 10**7
_MAX_EXACT = 10**15
"""The smallest number that a spreadsheet may have rounded, since it keeps 15 digits."""
Rows = list[list[str]]

warnings.filterwarnings("ignore", module="openpyxl")  # They tell of formatting that is not read.


@dataclass
class Marks:
    """How a sheet's formatting may say that a row does not count. Rows are numbered from 1."""

    struck: set[tuple[int, int]] = field(default_factory=set)
    """The row, and the column's index, of each cell with text that is struck through."""
    hidden: set[int] = field(default_factory=set)
    filtered: set[int] = field(default_factory=set)
    """The rows that are hidden under a filter in force. They are not among `hidden`."""
    hidden_columns: set[int] = field(default_factory=set)
    """By index."""
    strikes_by_rule: bool = False
    """Whether conditional formatting may strike cells through. Its conditions are not read."""


def read_workbook(path: Path) -> dict[str, tuple[Rows, Marks]]:
    book = _Book()
    with path.open("rb") as file:
        try:
            (_read_xlsx if zipfile.is_zipfile(file) else _read_xls)(file, book)
        except TrusError:
            raise
        except Exception as error:  # Damage surfaces from both libraries as any kind of error.
            raise TrusError(
                "not an Excel workbook, or one that is damaged or has a password; "
                "save it again as xlsx or CSV"
            ) from error
    return book.sheets


class _Book:
    """Collects sheets under a limit on cells, since gaps and merges can make a tiny file vast."""

    def __init__(self) -> None:
        self.sheets: dict[str, tuple[Rows, Marks]] = {}
        self._cells = 0

    def count(self, row: int, cells: int) -> None:
        self._cells += cells
        if row > _MAX_ROWS or self._cells > _MAX_CELLS:
            raise TrusError(f"a workbook may span {_MAX_ROWS:,} rows and {_MAX_CELLS:,} cells")

    def add(
        self, name: str, rows: Rows, merged: Iterable[tuple[int, int, int, int]], marks: Marks
    ) -> None:
        """Add a sheet, filling each merged (top, bottom, left, right) range. Ends are exclusive."""
        width = max(map(len, rows), default=0)
        used = [any(row) for row in rows]
        for top, bottom, left, right in merged:
            if top >= len(rows) or left >= len(rows[top]):
                continue
            filling = [rows[top][left]] * (min(right, width) - left)
            for number in range(top, min(bottom, len(rows))):
                self.count(
                    number, len(filling) + max(left - len(rows[number]), 0) if used[number] else 1
                )
                if used[number]:  # A row that only makes the one above taller stays empty.
                    rows[number] += [""] * (left - len(rows[number]))
                    rows[number][left : left + len(filling)] = filling
        self.sheets[name] = rows, marks


def _read_xlsx(file: BinaryIO, book: _Book) -> None:
    """Read xlsx with openpyxl's parser, since its streaming sheet hides merges and formulas."""
    from openpyxl import load_workbook
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

    with zipfile.ZipFile(file) as archive:
        check_table_bytes(sum(member.file_size for member in archive.infolist()))
        # XlsxWriter stores 0 for each formula, and asks for all to be calculated on opening.
        zero_is_unset = any(
            b'fullCalcOnLoad="1"' in archive.read(name)
            for name in archive.namelist()
            if name.endswith("/workbook.xml")
        )

    class Parser(WorkSheetParser):  # type: ignore[misc]
        def parse_cell(self, element: Any) -> dict[str, Any]:
            cell = super().parse_cell(element)
            if not cell["value"] and element.find(FORMULA_TAG) is not None:
                stored = element.findtext(VALUE_TAG)
                empty_text = stored == "" and element.get("t") == "str"
                if not empty_text and (not stored or zero_is_unset):
                    cell["value"] = UNCALCULATED
            return cell

    source = load_workbook(file, read_only=True, data_only=True, keep_links=False, rich_text=True)
    for sheet in source.worksheets:
        rows: Rows = []
        marks = Marks()
        with sheet._get_source() as xml:
            parser = Parser(
                xml, sheet._shared_strings, True, source.epoch, source._date_formats, rich_text=True
            )
            for number, cells in parser.parse():
                if filled := [cell for cell in cells if cell["value"] is not None]:
                    book.count(number, width := max(cell["column"] for cell in filled))
                    rows += [[] for _ in range(number - len(rows))]
                    row = rows[number - 1] = [""] * width
                    for cell in filled:
                        styled, column = ReadOnlyCell(sheet, **cell), cell["column"] - 1
                        row[column] = _shown(cell["value"], styled.number_format)
                        if _is_struck(styled):
                            marks.struck.add((number, column))
                    if _is_hidden(parser.row_dimensions.get(str(number), {})):
                        marks.hidden.add(number)
        _mark_sheet(marks, source, sheet, parser)
        merged = parser.merged_cells.mergeCell if parser.merged_cells else ()
        ranges = ((m.min_row - 1, m.max_row, m.min_col - 1, m.max_col) for m in merged)
        book.add(sheet.title, rows, ranges, marks)


def _is_hidden(line: Mapping[str, str]) -> bool:
    return line.get("hidden") in ("1", "true")


def _mark_sheet(marks: Marks, source: Any, sheet: Any, parser: Any) -> None:
    """Add what an xlsx sheet's filters, columns and conditional formats say."""
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.utils import range_boundaries
    from openpyxl.worksheet.table import Table
    from openpyxl.xml.functions import fromstring

    views = [getattr(parser, "auto_filter", None)]
    if marks.hidden and parser.tables.tablePart:  # "Format as Table" keeps a filter of its own.
        links = get_dependents(source._archive, get_rels_path(sheet._worksheet_path))
        parts = (
            source._archive.read(links.get(each.id).target) for each in parser.tables.tablePart
        )
        views += [Table.from_tree(fromstring(part)).autoFilter for part in parts]
    for view in views:
        if view and view.ref and view.filterColumn:
            _, top, _, bottom = range_boundaries(view.ref)
            marks.filtered |= {n for n in marks.hidden if (top or 1) < n <= (bottom or _MAX_ROWS)}
    marks.hidden -= marks.filtered
    for columns in parser.column_dimensions.values():
        if _is_hidden(columns):
            last = min(int(columns["max"]), _MAX_COLUMNS)
            marks.hidden_columns.update(range(int(columns["min"]) - 1, last))
    rules = (rule for each in parser.formatting for rule in each.rules if rule.dxfId is not None)
    fonts = (source._differential_styles[rule.dxfId].font for rule in rules)
    marks.strikes_by_rule = any(font and font.strike for font in fonts)


def _is_struck(cell: Any) -> bool:
    """Whether an xlsx cell is struck through, wholly or in one of its runs of text."""
    runs = cell.value if isinstance(cell.value, list) else ()
    return bool(cell.font.strike) or any(
        not isinstance(run, str) and run.font.strike for run in runs
    )


def _read_xls(file: BinaryIO, book: _Book) -> None:
    import xlrd

    file.seek(0)
    source = xlrd.open_workbook(
        file_contents=file.read(),
        logfile=io.StringIO(),
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
    )

    def shown(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_DATE:
            return str(xlrd.xldate_as_datetime(cell.value, source.datemode))
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return str(bool(cell.value))
        if cell.ctype == xlrd.XL_CELL_TEXT:
            return cell.value or EMPTY_OR_UNCALCULATED
        if cell.ctype != xlrd.XL_CELL_NUMBER:
            return cell.value
        form = source.format_map[source.xf_list[cell.xf_index].format_key]
        return _shown(cell.value, form.format_str or "")

    for index in range(source.nsheets):
        sheet = source.sheet_by_index(index)
        book.count(sheet.nrows, sum(map(sheet.row_len, range(sheet.nrows))))
        rows = [[*map(shown, row)] for row in sheet.get_rows()]
        book.add(sheet.name, rows, sheet.merged_cells, _xls_marks(source, sheet, rows))
        source.unload_sheet(index)


def _xls_marks(source: Any, sheet: Any, rows: Rows) -> Marks:
    """xlrd does not read filters, so a row that one hides counts as hidden by hand."""
    marks = Marks(hidden={n + 1 for n, row in sheet.rowinfo_map.items() if row.hidden})
    marks.hidden_columns = {n for n, column in sheet.colinfo_map.items() if column.hidden}
    struck = {n for n, font in enumerate(source.font_list) if font.struck_out}
    for n, row in enumerate(rows if struck else ()):
        for column in (column for column, text in enumerate(row) if text):
            fonts = {font for _, font in sheet.rich_text_runlist_map.get((n, column), ())}
            if struck & {source.xf_list[sheet.cell_xf_index(n, column)].font_index, *fonts}:
                marks.struck.add((n + 1, column))
    return marks


def _shown(value: object, form: str) -> str:
    """A cell as the user sees it, where its format changes what it says: 0007, or 40%."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if "%" in form:
        literal = "%" not in re.sub(r'"[^"]*"|\\.', "", form)
        return f"{value if literal else value * 100:.10g}%"
    if abs(value) >= _MAX_EXACT:
        return f"{value:.14E}"
    if value % 1 == 0:
        return str(int(value)).zfill(len(form) if not form.strip("0") else 0)
    return str(value)
