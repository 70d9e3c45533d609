"""Ways to spoil a good input. Each takes a `random.Random`."""

import io
import json
import re
import zipfile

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
