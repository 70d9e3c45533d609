"""Reads a reference phantom's backscatter coefficient at each frequency."""

import math
from pathlib import Path

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.tables.sheets import column_key, read_table

_FREQUENCY, _BACKSCATTER = "frequency_mhz", "backscatter_per_cm_sr"


def read_backscatter(path: Path) -> tuple[tuple[float, float], ...]:
    """Rows of MHz and 1/(cm sr). The headings must name those units, so that none is guessed."""
    names = _FREQUENCY, _BACKSCATTER
    with about(path):
        columns = {column_key(name): name for name in names}
        _, rows = read_table(path, columns, lambda found: len(found) == 2, " and ".join(names))
        table: dict[float, float] = {}
        for number, cells in rows:
            with about(f"row {number}"):
                mhz, per_cm = (_positive(name, cells.get(name, "")) for name in names)
                if table.setdefault(mhz, per_cm) != per_cm:
                    raise TrusError(f"{mhz:g} MHz is listed twice")
        if len(table) < 2:
            raise TrusError("it needs at least two frequencies")
    return tuple(table.items())


def _positive(name: str, text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise TrusError(f"{name} must be a number above 0, not {text!r}")
    return value
