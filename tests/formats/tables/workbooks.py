"""Writes the workbooks that the tests of tables read."""

import struct
import zipfile

import openpyxl


def xlsx(path, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


def edit_xml(path, old, new):
    """Change the first sheet in a way that openpyxl cannot."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = members[name := "xl/worksheets/sheet1.xml"].decode()
    assert old in sheet
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in (members | {name: sheet.replace(old, new)}).items():
            archive.writestr(member, content)


XLS_FORMATS = ("General", "000", "0%", "dd/mm/yyyy")
XLS_NA = object()


def xls(path, rows, merged=()):
    """One sheet of Excel 97 records. A cell is text, a number, (number, format) or XLS_NA.

    A merged range is its first and last row, then its first and last column, from 0.
    """

    def record(code, body=b""):
        return struct.pack("<HH", code, len(body)) + body

    def text(words, length="H"):
        return struct.pack(f"<{length}B", len(words), 1) + words.encode("utf-16-le")

    def start(kind):
        return record(0x809, struct.pack("<4H2I", 0x600, kind, 3515, 1997, 0, 6))

    head = start(5) + record(0x42, struct.pack("<H", 1200))
    head += record(0x31, struct.pack("<5H4B", 200, 0, 0x7FFF, 400, 0, 0, 0, 0, 0) + text("A", "B"))
    for number, form in enumerate(XLS_FORMATS, 164):
        head += record(0x41E, struct.pack("<H", number) + text(form))
    for number in range(len(XLS_FORMATS)):
        head += record(0xE0, struct.pack("<3H", 0, 164 + number, 0xFFF5) + bytes(14))
    name, end = bytes(2) + text("Cores", "B"), record(0xA)
    head += record(0x85, struct.pack("<I", len(head) + 8 + len(name) + len(end)) + name) + end
    body = start(0x10)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            value, form = cell if isinstance(cell, tuple) else (cell, "General")
            place = struct.pack("<3H", row, column, XLS_FORMATS.index(form))
            if value is XLS_NA:
                body += record(0x205, place + b"\x2a\x01")
            elif isinstance(value, str):
                body += record(0x204, place + text(value))
            elif value is not None:
                body += record(0x203, place + struct.pack("<d", value))
    for cells in merged:
        body += record(0xE5, struct.pack("<5H", 1, *cells))
    path.write_bytes(head + body + end)
    return path
