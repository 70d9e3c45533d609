"""Dates as tables and file names spell them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
_TIME = re.compile(
    r"(?:[t\s,_]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?|t\d{4,6})\s*(?:[ap]m)?\s*(?:z|utc|[-+]\d\d:?\d\d)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b(?: of)?")
_YEARS = range(1900, 2100)
_LAST_SHORT_YEAR = 68
"""As in POSIX, the year 68 is 2068 and 69 is 1969."""
_FIRST_BIOPSY_YEAR = 1980
"""Ultrasound guided no prostate biopsy before then, and 1900 or 1970 stands for a missing date."""
_SERIAL_START = date(1899, 12, 30)
_SERIAL_DAYS = range(25_569, 73_051)
"""The years 1970 to 2099, as a spreadsheet's serial day numbers."""


@lru_cache(maxsize=4096)
def possible_dates(text: str) -> frozenset[date]:
    """Every day that the text could mean: two for 01/02/2024, and none if it is no date."""
    return frozenset(_readings(text).values())


def biopsy_days(text: str) -> frozenset[date]:
    """Those of `possible_dates` on which a biopsy can have been taken."""
    tomorrow = date.today() + timedelta(1)  # It is today in another time zone.
    days = possible_dates(text)
    return frozenset(day for day in days if day.year >= _FIRST_BIOPSY_YEAR and day <= tomorrow)


def date_fault(text: str, may_be_planned: bool = False) -> str:
    """Why a text that is written as a date is no biopsy's; "" if it can be, or is only words."""
    if days := possible_dates(text):
        if max(days).year < _FIRST_BIOPSY_YEAR:
            return f"is before {_FIRST_BIOPSY_YEAR}"
        return "" if may_be_planned or biopsy_days(text) else "is in the future"
    parts = _parts(text)
    is_written_as_date = any(_orders(parts)) and all(p.isdigit() or p in _MONTHS for p in parts)
    return "is no day on which a biopsy can have been taken" if is_written_as_date else ""


def may_be_same_day(first: str, second: str) -> bool:
    """Whether two cells can be one day. Texts that are no dates can only if they are equal."""
    same_text = bool(first) and first.casefold() == second.casefold()
    return same_text or bool(possible_dates(first) & possible_dates(second))


def dates_differ(first: str, second: str) -> bool:
    """Whether two cells cannot be one day. A word such as `unknown` beside a date says nothing."""
    comparable = first and second and bool(possible_dates(first)) == bool(possible_dates(second))
    return bool(comparable) and not may_be_same_day(first, second)


def settled_dates(column: Iterable[str]) -> dict[str, str]:
    """Each cell of a column as YYYY-MM-DD where that is certain, or else as it is written.

    01/02/2024 is settled by a 13/02/2024 in its column, unless another cell puts the month first.
    If it is not settled, a later 1/2/24 takes its spelling.
    """
    readings = {text: _readings(text) for text in dict.fromkeys(column)}
    spellings: dict[object, str] = {}
    orders = {order for each in readings.values() if len(each) == 1 for order in each} - {""}
    settled = {}
    for text, each in readings.items():
        days = {each[order] for order in orders & each.keys()} or set(each.values())
        first = spellings.setdefault(tuple(each.values()) or text, text)
        settled[text] = days.pop().isoformat() if len(days) == 1 else first
    return settled


def _day_alone(text: str) -> str:
    return _ORDINAL.sub("", _WEEKDAY.sub("", _TIME.sub("", text.strip().lower()))).strip()


def _parts(text: str) -> list[str]:
    return re.findall(r"[0-9]+|[a-z]+", _day_alone(text))


def _readings(text: str) -> dict[str, date]:
    """Map each possible order, `dmy` or `mdy`, to the date. The key is "" if there is no choice."""
    if serial := re.fullmatch(r"([0-9]{5})(?:[.,][0-9]+)?", _day_alone(text)):
        days = int(serial[1])
        return {"": _SERIAL_START + timedelta(days)} if days in _SERIAL_DAYS else {}
    readings = {}
    for order, year, month, day in _orders(_parts(text)):
        if len(year) in (2, 4) and len(day) <= 2:
            with suppress(ValueError):
                full = int(year)
                if len(year) == 2:
                    full += 2000 if full <= _LAST_SHORT_YEAR else 1900
                if full in _YEARS:
                    readings[order] = date(full, _MONTHS.get(month) or int(month), int(day))
    return readings


def _orders(parts: list[str]) -> Iterator[tuple[str, str, str, str]]:
    """Yield (order, year, month, day) for each way in which a date's parts can be read."""
    if len(parts) == 1 and len(digits := parts[0]) == 8:
        if digits[:2] in ("19", "20") and digits[4:6] <= "12":
            parts = [digits[:4], digits[4:6], digits[6:]]
        else:
            parts = [digits[:2], digits[2:4], digits[4:]]
    if len(parts) != 3:
        return
    first, second, third = parts
    if first in _MONTHS:
        yield "", third, first, second
    elif len(first) == 4:
        yield "", first, second, third
    elif second in _MONTHS:
        yield "", third, second, first
    else:
        yield "dmy", third, second, first
        yield "mdy", third, first, second
