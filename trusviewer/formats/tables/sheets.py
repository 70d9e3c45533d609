"""Finds the table in a CSV file or a workbook, as people really save them; and writes CSV."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.formats.atomic import replacing
from trusviewer.formats.tables.cells import Sheet, read_sheets

TITLE_ROWS = 50
"""How many of a sheet's first rows are searched for the headings."""
_NAMED_ROWS = 6
_NOTHING = {"", "na", "n/a", "n.a.", "nan", "none", "null", "#n/a", "-", "--", "\u2013", "\u2014"}
_FOOTERS = {"total", "totals", "subtotal", "grand total", "sum", "mean", "average", "median"}
_INVISIBLE = re.compile("[\x00\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_KEPT_AS_TEXT = re.compile(r"""="([^"]*)"|'([-=+@\d].*)""")
_SENTENCE = re.compile(r"^[#*]\s*[^\W\d]|^\W{3}|:|\S\s+\S+\s+\S+\s+\S")
_PHRASE = re.compile(_SENTENCE.pattern + r"|\S\s+[^\W\d]|[^\W\d]{6}\s+\d{4}")
Row = tuple[int, dict[str, str]]
"""A row's number as a spreadsheet shows it, and its non-empty cells by column."""


class NoTableError(TrusError):
    """The file is readable, but is not the kind of table that was asked for."""


class FaultyRowsError(TrusError):
    """The file is the table that was asked for, and some of its rows cannot be read."""


def name_rows(numbers: Sequence[int]) -> str:
    """Such as `row 3`, or `rows 2, 3, 4, 5, 6, 7 and 3 more`."""
    more = f" and {len(numbers) - _NAMED_ROWS} more" if numbers[_NAMED_ROWS:] else ""
    return f"{'rows' if numbers[1:] else 'row'} {', '.join(map(str, numbers[:_NAMED_ROWS]))}{more}"


def column_key(heading: str) -> str:
    """Return a heading's key for matching: lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).lower().replace("%", "pct"))


def is_nothing(cell: str) -> bool:
    return cell.lower() in _NOTHING


def is_bound(cell: str) -> bool:
    """Whether a laboratory gave a limit, such as `<0.1`, so that the value is not known."""
    return bool(re.match(r"(?:[<>]=?|[\u2264\u2265]) ?[.,]?\d", cell))


def is_footer(cell: str) -> bool:
    return cell.lower().rstrip(":") in _FOOTERS


def tidy(cell: str) -> str:
    """Strip a cell of invisible characters, spare spaces, and the wrappers of ="007" and '007."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    cell = " ".join(cell.split())
    if cell.startswith(("=", "'")) and (kept := _KEPT_AS_TEXT.fullmatch(cell)):
        return kept[1] or kept[2] or ""
    return cell


@dataclass(frozen=True)
class SheetTable:
    """One row of a sheet, taken as the headings of the rows below it."""

    sheet: Sheet
    number: int
    header: list[str]

    @cached_property
    def headings(self) -> dict[str, int]:
        """Each heading's column index. A repeated heading gets its column's number appended."""
        places: dict[str, int] = {}
        for place, heading in enumerate(map(tidy, self.header)):
            if heading:
                places[f"{heading} (column {place + 1})" if heading in places else heading] = place
        return places

    @cached_property
    def body(self) -> list[tuple[int, list[str]]]:
        """The numbered rows below the headings, without blanks, repeated headings or footnotes."""
        numbered = islice(enumerate(self.sheet.rows(), 1), self.number, None)
        body = [
            (n, cells) for n, cells in numbered if cells != self.header and "".join(cells).strip()
        ]
        if len(self.headings) < 3:
            return body
        alone = {n for n, cells in body if {*map(str.strip, cells)} <= {cells[0].strip(), ""}}
        # Where the first column holds names or sites, a short phrase may be one of them.
        wordy = alone and any(_PHRASE.search(cells[0]) for n, cells in body if n not in alone)
        note = _SENTENCE if wordy else _PHRASE
        notes = {n for n, cells in body if n in alone and note.search(cells[0])}
        kept = [(n, cells) for n, cells in body if n not in notes]
        last = next((n for n, cells in reversed(kept) if not is_footer(cells[0].strip())), 0)
        for number, cells in body:
            if number in notes and number < last and not cells[0].startswith("#"):
                raise TrusError(f"row {number} is a remark or subheading among the rows; remove it")
        return kept

    def column(self, heading: str) -> list[str]:
        place = self.headings[heading]
        return [tidy(cells[place]) if place < len(cells) else "" for _, cells in self.body]

    def rows(self, columns: Mapping[str, str]) -> list[Row]:
        """Return the rows with their cells by field. `columns` maps headings to fields."""
        places = [(self.headings[heading], name) for heading, name in columns.items() if name]
        width, needed = len(self.header), max(places)[0] + 1
        is_text, rows = not self.sheet.name, []
        for number, cells in self.body:
            if is_text and "".join(cells[width:]).strip():
                raise TrusError(f"row {number} has more cells than there are headings")
            padded = cells + [""] * (needed - len(cells))
            row = {name: text for at, name in places if padded[at] and (text := tidy(padded[at]))}
            if row and is_text and len(cells) < needed and not is_footer(cells[0].strip()):
                raise TrusError(f"row {number} has fewer cells than there are headings")
            if row:
                rows.append((number, row))
        listing = [number for number, row in rows if not is_footer(next(iter(row.values())))]
        self._check_marks([self.number, *listing], {0, *(at for at, _ in places)})
        return rows

    def _check_marks(self, numbers: Sequence[int], columns: set[int]) -> None:
        """Refuse rows that somebody may have meant to cancel, by hiding or striking them."""
        marks = self.sheet.marks
        struck = {number for number, column in marks.struck if column in columns}
        doubtful = {
            "struck through; delete what is cancelled, or remove the strikethrough": struck,
            "hidden; delete what is cancelled, and unhide the rest": (
                marks.hidden - struck - {self.number}
            ),
        }
        faults = [
            f"{name_rows(found)}: {why}"
            for why, marked in doubtful.items()
            if (found := [number for number in numbers if number in marked])
        ]
        if marks.strikes_by_rule:
            faults.append(
                "conditional formatting may strike rows through; delete what is cancelled, and "
                "clear that rule"
            )
        if faults:
            raise FaultyRowsError(". ".join(faults))


def candidates(sheet: Sheet) -> Iterable[SheetTable]:
    """Yield a table for each of the sheet's first rows, with that row as its headings."""
    for number, cells in enumerate(islice(sheet.rows(), TITLE_ROWS), 1):
        yield SheetTable(sheet, number, cells)


def read_table(
    path: Path, columns: Mapping[str, str], is_header: Callable[[set[str]], bool], wanted: str
) -> tuple[set[str], list[Row]]:
    """Return the columns found and the rows under them.

    `columns` maps a heading's `column_key` to its column; other headings are ignored.
    """
    tables = []
    for sheet in read_sheets(path):
        for table in candidates(sheet):
            names = {
                heading: columns[key]
                for heading, place in table.headings.items()
                if (key := column_key(table.header[place])) in columns
            }
            if is_header(found := set(names.values())):
                if twice := [name for name in sorted(found) if [*names.values()].count(name) > 1]:
                    raise TrusError(f"two columns both give {twice[0]}; keep one")
                tables.append((found, table.rows(names)))
                break
    if not tables:
        raise NoTableError(f"no row of headings with {wanted}")
    if len(tables) > 1:
        raise TrusError("several sheets hold such a table; put all the rows on one")
    return tables[0]


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Write rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""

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
