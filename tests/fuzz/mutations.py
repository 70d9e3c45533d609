"""Ways to spoil a good input. Each takes a `random.Random`."""

import io
import json
import re
import sqlite3
import warnings
import zipfile
from contextlib import closing

import pydicom
from pydicom.dataelem import RawDataElement

WORDS = [
    *"0 1 -1 2 3 7 0.5 16 255 2048 65536 999999 4294967296 1e9 1e308 1e999 1e-320 nan inf".split(),  # noqa: SIM905
    *("", " ", "true", "3+4", "GG2", "1,234", "40%", "=", "..", "XFD1048576", "A99999999999"),
    *('"', "'", "\n", "\r", ",", ";", "\0", "<", "&a;", "[]", "{}", "\\", "~x", "\u0663", "\u00b2"),
    *("\ufeff", "\u0130", "9" * 5000, "x" * 5000, "[" * 5000, "1," * 3000),
]
VALUES = [None, True, 0, -1, 1, 4, 32, 48, 256, 2048, 2**70, 0.5, 1e-300, 1e300, float("nan")]
VALUES += [float("inf"), "", "x", "\0", "\ud800", "x" * 5000, [], [0, 0], [""], ["#", "##"], {}]
COUNTS = [0, 1, 2, 3, 4, 5, 6, 8, 9, 14, 15, 16, 17, 0x806, 2**16, 2**24, 2**28, 2**31, 2**32 - 1]


def spoilt(chance, data):
    """Bytes, with a few of their words, counts or stretches changed."""
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 1, 2, 3, 6])):
        at, roll = chance.randrange(len(data) + 1), chance.random()
        stretch = slice(at, at + chance.choice([1, 1, 4, 8, 50, len(data)]))
        words = list(re.finditer(rb"[\d.]+" if roll < 0.25 else rb"[\w.+]+", data))
        if roll < 0.5 and words:
            word = chance.choice([*WORDS, chance.choice(words)[0].decode()])
            data[slice(*chance.choice(words).span())] = word.encode()
        elif roll < 0.6:
            data[at:at] = chance.choice(WORDS).encode()
        elif roll < 0.7:
            data[stretch] *= chance.choice([0, 0, 2, 20])
        elif roll < 0.85:
            data[at : at + 1] = chance.randbytes(1)
        else:
            data = recounted(chance, data)
    return bytes(data)


def recounted(chance, data):
    """With another count, size or type code in one of its 32-bit words."""
    at = chance.randrange(len(data) + 1) // 4 * 4
    return data[:at] + chance.choice(COUNTS).to_bytes(4, "little") + data[at + 4 :]


def spoilt_text(chance, text):
    return spoilt(chance, text.encode()).decode(errors="surrogateescape")


def spoilt_json(chance, data):
    """Mostly still JSON, so that the change gets past the parser."""
    if chance.random() < 0.2:
        return spoilt(chance, data)
    document = json.loads(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        holder = document
        while holder:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if isinstance(holder[key], dict | list) and chance.random() < 0.8:
                holder = holder[key]
                continue
            holder[key] = json.loads(json.dumps(chance.choice(VALUES)))
            if chance.random() < 0.1:
                del holder[key]
            break
    return json.dumps(document).encode()


def spoilt_zip(chance, data):
    """Mostly still an archive, with one member spoilt."""
    if chance.random() < 0.2:
        return spoilt(chance, data)
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        names = old.namelist()
        victim = chance.choice(names + [name for name in names if "worksheets" in name] * 5)
        for name in names:
            new.writestr(name, spoilt(chance, old.read(name)) if name == victim else old.read(name))
    return out.getvalue()


def spoilt_lines(chance, data):
    """JSON lines, of which one is spoilt."""
    lines = data.split(b"\n")
    at = chance.choice([number for number, line in enumerate(lines) if line])
    lines[at] = (spoilt_json if lines[at].startswith(b"{") else spoilt)(chance, lines[at])
    return b"\n".join(lines)


def spoilt_dicom(chance, data):
    """Mostly still DICOM, with an element left out, emptied or changed, at any depth."""
    if chance.random() < 0.2:
        return spoilt(chance, data)
    holders = [dataset := pydicom.dcmread(io.BytesIO(data))]
    for holder in holders:
        sequences = [tag for tag in list(holder.keys()) if holder.get_item(tag).VR == "SQ"]
        holders += [item for tag in sequences for item in holder[tag].value[:2]]
    elements = [(holder, tag) for holder in holders for tag in holder.keys()]  # noqa: SIM118
    for holder, tag in chance.sample(elements, chance.choice([1, 1, 2, 4])):
        old, roll = holder.get_item(tag), chance.random()
        if roll < 0.25:
            del holder[tag]
        elif old.VR == "SQ":
            old.value = list(old.value) * chance.choice([0, 2])
        elif isinstance(old, RawDataElement):
            value = old.value or b""
            count = chance.choice(COUNTS).to_bytes(8, "little")[: len(value)]
            several = value + b"\\" * (old.VR not in ("US", "UL", "FD")) + value
            value = chance.choice([b"", count, several, *[spoilt(chance, value)[:9000]] * 3])
            value += b" " * (len(value) % 2)
            holder._dict[tag] = old._replace(value=value, length=len(value))
    try:
        with warnings.catch_warnings(action="ignore"):
            pydicom.dcmwrite(out := io.BytesIO(), dataset)
    except Exception:  # pydicom will not write every fault.
        return spoilt(chance, data)
    return out.getvalue()


def spoilt_study(chance, data):
    """Damage to the file's bytes, or to a cell that SQLite still finds sound."""
    if chance.random() < 0.3:
        return spoilt(chance, data)
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(data)
        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = [row for (t,) in names for row in db.execute(f"SELECT '{t}', * FROM {t}")]
    cells = [cell for row in rows for cell in row[1:] if isinstance(cell, str | bytes) and cell]
    cell = chance.choices(cells, [len(each) ** 0.5 for each in cells])[0]
    cell = cell.encode() if isinstance(cell, str) else cell
    if chance.random() < 0.5:
        return data.replace(cell, spoilt(chance, cell)[: len(cell)].ljust(len(cell)), 1)
    at = chance.randrange(len(cell))
    flipped = cell[:at] + bytes([cell[at] ^ 1 << chance.randrange(7)]) + cell[at + 1 :]
    return data.replace(cell, flipped, 1)


def one_of(paths, spoil, use):
    """An attempt that spoils one of the files for the time that `use` takes."""
    good = {path: path.read_bytes() for path in paths}

    def attempt(chance):
        path = chance.choice(list(good))
        path.write_bytes(spoil(chance, good[path]))
        try:
            use(path)
        finally:
            path.write_bytes(good[path])

    return attempt


def either(*attempts):
    return lambda chance: chance.choice(attempts)(chance)
