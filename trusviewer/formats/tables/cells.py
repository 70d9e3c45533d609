"""The cells of a CSV file or a workbook, as the text that a spreadsheet would show."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.formats.limits import check_table_bytes
from trusviewer.formats.tables.workbook_in import Marks, read_workbook

_TEXT_ENDINGS = (".csv", ".tsv")
_WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ERROR = re.compile(r"#(?:N/[AD]|NV|DIV/0!|[^\W\d][\w .]*[!?]|#+)|Err:\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    name: str
    """The sheet's name in its workbook. Empty for a text file."""
    rows: Callable[[], Iterator[list[str]]]
    marks: Marks = field(default_factory=Marks, compare=False)


def is_table(path: Path) -> bool:
    """Whether a file's ending is a table's. A `.txt` file counts only if it contains tabs."""
    if path.suffix.lower() == ".txt":
        with path.open("rb") as file:
            return b"\t" in file.read(4096)
    return path.suffix.lower() in (*_TEXT_ENDINGS, *_WORKBOOK_ENDINGS)


def is_error(cell: str) -> bool:
    """Whether a cell holds a spreadsheet's error, such as #N/A or #REF!, in place of a value."""
    return bool(_ERROR.fullmatch(cell))


def read_sheets(path: Path) -> list[Sheet]:
    """Return a workbook's sheets or, for a text file, one sheet for each possible separator."""
    check_table_bytes(path.stat().st_size)
    if path.suffix.lower() in _WORKBOOK_ENDINGS:
        sheets = read_workbook(path).items()
        return [Sheet(name, partial(iter, rows), marks) for name, (rows, marks) in sheets]
    from charset_normalizer import from_bytes

    # Ids look like noise beside prose, so a reading need only be valid. Unicode comes first.
    readings = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf)
    decoded = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if decoded is None or "\0" in (text := str(decoded))[:4]:  # As in unmarked UTF-16.
        raise TrusError("not UTF-8, UTF-16 or Windows-1252 text; save it as CSV UTF-8 or as xlsx")
    return [Sheet("", partial(_csv_rows, text, separator)) for separator in ",;\t|"]


def _csv_rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    unclosed = text.count('"') % 2
    try:
        for cells in reader:
            run_on = unclosed and any(cell.count(separator) > 1 and "\n" in cell for cell in cells)
            if run_on and len(cells) > 1:
                raise TrusError("a quotation mark is never closed, so rows run together")
            yield cells
    except csv.Error as error:
        raise TrusError(f"line {reader.line_num} cannot be read as CSV: {error}") from error
