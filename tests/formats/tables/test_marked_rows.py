"""A row that is hidden or struck through is never counted, or dropped, in silence."""

import struct

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font
from openpyxl.worksheet.filters import AutoFilter
from openpyxl.worksheet.table import Table

from tests.formats.tables.workbooks import xls, xlsx
from tests.study.clinic import Clinic
from trusviewer.formats.tables.core_table import read_cores
from trusviewer.formats.tables.sheets import FaultyRowsError

ROWS = [
    ["MRN", "Site", "Gleason", "Tumour length (mm)", "Comment"],
    ["7", "LBL", "3+3", 2, "old"],
    ["7", "RBL", "4+5", 9],
    ["7", "RAM", "Benign"],
]


@pytest.fixture
def sheet(tmp_path):
    return openpyxl.load_workbook(xlsx(tmp_path / "t.xlsx", Cores=ROWS)).active


def saved(sheet, folder):
    sheet.parent.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def test_struck_and_hidden_rows_stop_the_whole_addition(sheet, cli, tmp_path):
    sheet["C3"].font = Font(strike=True)
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[4].hidden = True
    clinic = Clinic(cli, tmp_path)
    said = clinic.refused(saved(sheet, tmp_path), clinic.volume("7.nrrd"))
    assert "row 3: struck through;" in said
    assert "row 4: hidden;" in said


def test_a_struck_digit_is_not_read_with_its_correction(sheet, tmp_path):
    sheet["D2"] = CellRichText(TextBlock(InlineFont(strike=True), "1"), "2")
    with pytest.raises(FaultyRowsError, match="row 2: struck through"):
        read_cores(saved(sheet, tmp_path))


def test_marks_on_what_is_not_read_make_no_difference(sheet, tmp_path):
    sheet["E2"].font = sheet["D4"].font = Font(strike=True)
    sheet["C2"] = CellRichText(TextBlock(InlineFont(b=True), "3"), "+3")
    sheet.row_dimensions[9].hidden = True
    table = read_cores(saved(sheet, tmp_path))
    assert ([str(core.grade) for core in table.cores], table.note) == (["3+3", "4+5", "Benign"], "")


def test_rows_under_a_filter_are_read_and_named(sheet, cli, tmp_path):
    sheet.auto_filter.ref, sheet.row_dimensions[3].hidden = "A1:E4", True
    clinic = Clinic(cli, tmp_path)
    assert "row 3: hidden" in clinic.refused(saved(sheet, tmp_path))  # It filters nothing yet.
    sheet.auto_filter.add_filter_column(1, ["LBL", "RAM"])
    assert "a filter hides row 3; all rows were read" in clinic.add(saved(sheet, tmp_path)).err
    assert clinic.grades() == [("7", "3+3", "4+5", "Benign")]


def test_an_xls_file_has_such_marks_too(tmp_path):
    plain = (path := xls(tmp_path / "t.xls", ROWS)).read_bytes()
    hidden_row = struct.pack("<8HI", 0x208, 16, 2, 0, 4, 255, 0, 0, 0x20)
    path.write_bytes(plain[:-4] + hidden_row + plain[-4:])
    with pytest.raises(FaultyRowsError, match="row 3: hidden"):
        read_cores(path)
    path.write_bytes(plain.replace(*(struct.pack("<3H", 200, bits, 0x7FFF) for bits in (0, 8))))
    with pytest.raises(FaultyRowsError, match="rows 1, 2, 3, 4: struck through"):
        read_cores(path)


def test_the_filter_of_a_formatted_table_is_a_filter_too(sheet, tmp_path):
    (view := AutoFilter("A1:E4")).add_filter_column(1, ["LBL", "RAM"])
    sheet.add_table(Table(displayName="Cores", ref="A1:E4", autoFilter=view))
    sheet.row_dimensions[3].hidden = True
    table = read_cores(saved(sheet, tmp_path))
    assert (len(table.cores), table.note) == (3, "a filter hides row 3; all rows were read")


def by_rule(sheet, **font):
    rule = FormulaRule(formula=['$E2="old"'], font=Font(**font))
    sheet.conditional_formatting.add("A2:E4", rule)


@pytest.mark.parametrize(
    ("mark", "said"),
    [
        (lambda sheet: sheet.column_dimensions.group("B", "C", hidden=True), "'Gleason' is hidden"),
        (lambda sheet: setattr(sheet["C1"], "font", Font(strike=True)), "row 1: struck through"),
        (lambda sheet: by_rule(sheet, strike=True), "conditional formatting may strike"),
    ],
)
def test_other_ways_to_cancel_a_grade(sheet, tmp_path, mark, said):
    mark(sheet)
    with pytest.raises(FaultyRowsError, match=said):
        read_cores(saved(sheet, tmp_path))


def test_hidden_ids_a_hidden_total_and_a_bold_rule_cancel_nothing(sheet, tmp_path):
    sheet.append(["Total", None, None, 11])
    sheet.column_dimensions["A"].hidden = sheet.row_dimensions[5].hidden = True
    by_rule(sheet, bold=True)
    assert len(read_cores(saved(sheet, tmp_path)).cores) == 3
