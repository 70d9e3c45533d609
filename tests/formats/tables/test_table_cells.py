"""Pathology is never guessed, and a cell that cannot be read is never benign."""

import datetime

import pytest

from tests.formats.tables.workbooks import XLS_NA, edit_xml, xls, xlsx
from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError
from trusviewer.domain.findings import Findings
from trusviewer.domain.pathology import Grade
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read
from trusviewer.formats.tables.cells import is_table
from trusviewer.formats.tables.core_table import read_cores, write_cores
from trusviewer.formats.tables.sheets import NoTableError
from trusviewer.formats.tables.table_choices import TableChoices, TableQuestion

TCIA = "Patient Number,Core Label,Primary Gleason,Secondary Gleason"
PATTERNS = "patient_id,site,Primary Gleason,Secondary Gleason"


@pytest.fixture
def table(tmp_path):
    def of(*lines, **choices):
        (path := tmp_path / "cores.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_cores(path, TableChoices(**choices))

    return of


def grades(table):
    return [str(core.grade or "Pending") for core in table.cores]


def each(table, name):
    return [getattr(core, name) for core in table.cores]


def asked(reading, *arguments, **choices):
    with pytest.raises(TableQuestion) as raised:
        reading(*arguments, **choices)
    return raised.value


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NV", "#WERT!", "####"])
@pytest.mark.parametrize(
    ("more", "cells"),
    [
        ("% Cancer in Core", "{0},{0},"),
        ("% Cancer in Core", ",,{0}"),
        ("Cancer Length (mm)", ",,{0}"),
        ("ISUP", "3,4,{0}"),
        ("Diagnosis", "3,4,{0}"),
        ("Date", "3,4,{0}"),
    ],
)
def test_an_error_cell_names_its_row(table, error, more, cells):
    with pytest.raises(TrusError, match=r"^row 2: .* holds the spreadsheet error #"):
        table(f"{TCIA},{more}", "7,LBL," + cells.format(error))


def test_a_psa_that_was_not_found_is_only_missing(table):
    assert each(table("patient_id,grade,psa", "7,3+4,#N/A"), "psa_ng_ml") == [None]


def test_a_formula_is_read_only_by_its_stored_value(tmp_path):
    def stored(value, kind=""):
        rows = [TCIA.split(","), [7, "LBL", "=Z1", "=Z1"]]
        path = xlsx(tmp_path / "t.xlsx", Cores=rows)
        edit_xml(path, "><f>Z1</f><v />", f"{kind}><f>Z1</f>{value}")
        return grades(read(path))

    assert stored("<v>4</v>") == ["4+4"]
    assert stored("<v></v>", ' t="str"') == ["Benign"]
    for unset in (("<v />",), ("",), ("", ' t="str"'), ("<v>0</v>",)):
        with pytest.raises(TrusError, match="row 2: Primary Gleason is a formula with no stored"):
            stored(*unset)


@pytest.mark.parametrize("layout", [TCIA, PATTERNS])
@pytest.mark.parametrize(
    ("heading", "cell", "grade"),
    [
        ("Gleason Grade Group", "4", "GG4"),
        ("Gleason Grade Group", "", "Pending"),
        ("Diagnosis", "pending", "Pending"),
        ("Diagnosis", "Benign prostatic tissue", "Benign"),
        ("Diagnosis", "Acinar adenocarcinoma", "Cancer, ungraded"),
        ("Histology", '"Adenocarcinoma, Gleason 4+3=7 (Grade Group 3)"', "4+3"),
        ("Tumour length (mm)", "7", "Cancer, ungraded"),
    ],
)
def test_blank_patterns_yield_to_other_columns(table, layout, heading, cell, grade):
    assert grades(table(f"{layout},{heading}", f"7,LBL,,,{cell}")) == [grade]


@pytest.mark.parametrize(
    ("headings", "grade"),
    [
        (TCIA, "Benign"),
        ("patient_specifier,loc,primary_grade,secondary_grade", "Benign"),
        (PATTERNS, "Pending"),
        ("patient_id,site,primary_grade,secondary_grade", "Pending"),
        ("MRN,site,Gleason 1,Gleason 2", "Pending"),
    ],
)
def test_blank_is_benign_only_in_two_layouts(table, headings, grade):
    found = table(f"{headings},Operator", "7,LBL,,,Dr A", "7,RAM,4,3,Dr A")
    assert grades(found) == [grade, "4+3"]


def test_a_placeholder_is_blank_only_where_a_program_wrote_it_for_every_blank(table):
    assert grades(table(TCIA, "7,LBL,NA,NA", "7,RAM,3,4")) == ["Benign", "3+4"]
    for rows in (["7,LBL,NA,NA", "7,RAM,,"], ["7,LBL,N/A,N/A"]):
        with pytest.raises(TrusError, match=r"row 2: .*benign or not known"):
            table(TCIA, *rows)


@pytest.mark.parametrize(("heading", "cell"), [("Remark", "awaiting stains"), ("Tumour size", "7")])
def test_an_unread_column_that_may_deny_benign_is_asked_about(table, heading, cell):
    lines = f"{TCIA},{heading}", f"7,LBL,,,{cell}"
    assert asked(table, *lines).answers == (heading,)
    assert grades(table(*lines, columns={heading: ""})) == ["Benign"]


@pytest.mark.parametrize(
    ("cells", "result"),
    [
        ("0+0,0,,,", "Benign"),
        (",0,,,", "Benign"),
        (",,0,0.0,", "Benign"),
        ("N/A,-,,,No malignancy", "Benign"),
        ("Benign,,,,Chronic inflammation", "Benign"),
        ("3+4,,,,Carcinoma with perineural invasion", "3+4"),
        ("3+4,0,,,", "disagree"),
        ("3+4,,,,Benign", "disagree"),
        (",,0,4,", "needs both patterns"),
        (",,4,,", "needs both patterns"),
        (",0,,,pending", "benign, and another pending"),
        (",0,,,Small focus of carcinoma", "benign, yet"),
        (",,,,ASAP", "not a grade"),
        (",,,,0", "not a grade"),
        ("N/A,,,,", "not a grade"),
    ],
)
def test_the_columns_of_a_grade_must_agree(table, cells, result):
    lines = "patient_id,gleason,isup,primary_grade,secondary_grade,diagnosis", f"7,{cells}"
    if result in ("Benign", "3+4"):
        assert grades(table(*lines)) == [result]
    else:
        with pytest.raises(TrusError, match=f"row 2: .*{result}"):
            table(*lines)


def test_merged_cells_hold_for_each_row(tmp_path):
    def rows(day):
        return [
            [*TCIA.split(","), "Date", "PSA"],
            [7, "LBL", 4, 5, day, 6.5],
            [None, "LBM"],
            [],
            [None, "RAM"],
            [8, "RAM", None, None, day],
        ]

    ranges = ["A2:A5", "C2:C4", "D2:D4", "E2:E5", "F2:F5"]
    numbers = [(1, 4, 0, 0), (1, 3, 2, 2), (1, 3, 3, 3), (1, 4, 4, 4), (1, 4, 5, 5)]
    for path in (
        xlsx(tmp_path / "t.xlsx", ranges, Cores=rows(datetime.date(2024, 3, 1))),
        xls(tmp_path / "t.xls", rows((45352, "dd/mm/yyyy")), numbers),
    ):
        found = read(path)
        assert grades(found) == ["4+5", "4+5", "Benign", "Benign"]
        assert each(found, "patient") == ["7", "7", "7", "8"]
        assert each(found, "psa_ng_ml") == [6.5, 6.5, 6.5, None]
        assert each(found, "date") == ["2024-03-01"] * 4


def test_merged_headings_and_remarks(tmp_path):
    rows = [["MRN", "Site", "Gleason"], [None, None, "Primary", "Secondary"], [7, "LBL", 4, 3]]
    path = xlsx(tmp_path / "t.xlsx", ["A1:A2", "B1:B2", "C1:D1"], Cores=rows)
    assert grades(read(path)) == ["4+3"]
    rows = [["Patient Number", "Core Label", "Note", *TCIA.split(",")[2:]], [7, "LBL", "Lost"]]
    with pytest.raises(TrusError, match=r"row 2: .*'Lost'"):
        read(xlsx(path, ["C2:E2"], Cores=rows))


def test_a_vast_merge_costs_only_the_rows_that_are_there(tmp_path):
    path = xlsx(tmp_path / "t.xlsx", ["C2:C3"], Cores=[["MRN", "grade", "x"], [7, "3+4", "x"]])
    edit_xml(path, "C2:C3", "C2:XFD1048576")
    assert grades(read(path)) == ["3+4"]


def test_xls_cells_mean_what_they_show(tmp_path):
    rows = [["MRN", "Gleason", "Involvement"], [(7, "000"), "3+4", (0.4, "0%")]]
    (core,) = read(path := xls(tmp_path / "t.xls", rows)).cores
    assert (core.patient, str(core.grade), core.involvement_percent) == ("007", "3+4", 40)
    assert [entry.patient for entry in discover([tmp_path]).entries] == ["007"]
    with pytest.raises(TrusError, match=r"row 3: .*#N/A"):
        read(xls(path, [*rows, [8, XLS_NA]]))
    assert grades(read(xls(path, [*rows, [8, ""]]))) == ["3+4", "Pending"]
    with pytest.raises(TrusError, match=r"row 2: .*formula with no stored value"):
        read(xls(path, [TCIA.split(","), [8, "LBL", "", ""]]))
    path.write_text("<html><table>")
    assert "not an Excel workbook" in discover([tmp_path]).problems[0]


def test_involvement_of_at_most_one_needs_a_unit(table):
    def lines(heading, *cells):
        return f"patient_id,grade,{heading}", *(f"7,3+4,{cell}" for cell in cells)

    small = lines("involvement", 0.8, 0.45, "30%")
    question = asked(table, *small)
    assert (question.option, question.answers) == ("involvement", ("percent", "fraction"))
    assert "--involvement fraction" in str(question)
    for found, percents in (
        (table(*small, involvement="fraction"), [80, 45, 30]),
        (table(*small, involvement="percent"), [0.8, 0.45, 30]),
        (table(*lines("involvement", 0.8, 45)), [0.8, 45]),
        (table(*lines("involvement", "0.8%")), [0.8]),
        (table(*lines("Involvement (%)", 0.8)), [0.8]),
        (table(*lines("involvement_fraction", 0.07)), [7]),
    ):
        assert each(found, "involvement_percent") == percents
    with pytest.raises(TrusError, match="outside 0 to 1"):
        table(*lines("involvement", 45), involvement="fraction")


def test_a_length_in_centimetres(table):
    assert each(table("MRN,grade,Tumor length (cm)", "7,3+4,0.7"), "cancer_length_mm") == [7]


def test_our_own_tables_raise_no_question(tmp_path):
    cores = (
        Core("a", "7", "UVA", "Right apex target", Grade.parse("3+4"), 0.5),
        Core("b", "7", "UVA", "LBL", Grade.parse("Cancer"), 1),
        Core("c", "7", "UVA", "RAM", None),
    )
    write_cores(tmp_path / "metadata.csv", cores)
    assert read(tmp_path / "metadata.csv").cores == cores


@pytest.mark.parametrize(
    ("label", "side", "kind", "standard"),
    [
        ("Right apex target", "Right", "targeted", "Right apex target"),
        ("Targeted: Lt anterior (Dr Smith)", "Left", "targeted", "Left target"),
        ("RAL target2", "Right", "targeted", "Right apex lateral target"),
        ("Target 2 (R)", "Right", "targeted", "Right target"),
        ("MRI target - R mid PZ", "Right", "targeted", "Right mid target"),
        ("Target 1 LAM", "Left", "targeted", "Left apex medial target"),
        ("Lesion 1 (L)", "Left", "elsewhere", ""),
        ("Target apex L", "", "targeted", "Target"),
        ("Target 1 R/L", "", "targeted", "Target"),
        ("Target, r/o cancer", "", "targeted", "Target"),
        ("Target L1", "", "targeted", "Target"),
        ("Target", "", "targeted", "Target"),
        ("Right base non-target", "Right", "systematic", "Right base"),
        ("R base lateral (not targeted)", "Right", "systematic", "RBL"),
        ("left anterior, systematic", "Left", "systematic", ""),
        ("left systematic and targeted", "Left", "elsewhere", ""),
        ("Right base L", "Right", "elsewhere", ""),
    ],
)
def test_a_label_gives_its_side_and_whether_it_is_targeted(table, label, side, kind, standard):
    (core,) = table("patient_id,site,grade", f'7,"{label}",3+4').cores
    assert (core.side, core.standard_site) == (side, standard)
    counts = {
        k: getattr(Findings([core]), k).total for k in ("targeted", "systematic", "elsewhere")
    }
    assert counts == dict.fromkeys(counts, 0) | {kind: 1}


def test_a_label_loses_no_number_and_gains_no_zone(table):
    sectors = ["Right anterior", "Right mid", "Right posterior", "Right basal", "Target 1"]
    found = table("patient_id,site,grade", *(f"7,{s},3+4" for s in sectors), "8,Right mid,3+4")
    assert each(found, "site_in_words") == [*sectors, "Right mid"]
    assert (found.cores[1].sector, Findings(found.cores[:5]).systematic.total) == ("Right mid", 4)


def test_side_and_targeting_in_columns_of_their_own(table):
    headings = "patient_id,Side,Site,Targeted,grade"
    found = table(headings, "7,R,Apex,yes,3+4", "7,Left,lateral base,no,3+4")
    assert each(found, "standard_site") == ["Right apex target", "LBL"]
    for cells in ("R,LBL,", ",Target,no", ",non-target,yes"):
        with pytest.raises(TrusError, match=r"row 2: .*disagree"):
            table(headings, f"7,{cells},3+4")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["Müller", "Ødegård", "É", "Šimon \u2013 µ°", "ÄÖÜ-ß§½"])
def test_text_as_excel_encodes_it(tmp_path, encoding, name):
    (path := tmp_path / "t.txt").write_bytes(f"MRN\tGleason\r\n{name}\t3+4\r\n".encode(encoding))
    assert is_table(path)
    assert each(read_cores(path), "patient") == [name]


def test_text_in_another_encoding_is_listed(tmp_path):
    (tmp_path / "t.csv").write_bytes("MRN,Gleason\n7,3+4".encode("utf-16-le"))
    assert "save it as CSV UTF-8" in discover([tmp_path]).problems[0]


def test_a_choice_of_sheet(tmp_path):
    headings = ["MRN", "Site", "Gleason"]
    sheets = {
        "Notes": [["Made by hand"]],
        "Old": [headings, [7, "LBL", "3+3"]],
        "Blank": [headings],
    }
    path = xlsx(tmp_path / "t.xlsx", **sheets)
    assert read(path).sheet == "Old"
    for later in (headings, ["Who", "Site", "Gleason"]):
        question = asked(read, xlsx(path, **sheets, New=[later, [7, "LBL", "4+5"]]))
        assert (question.option, question.answers) == ("sheet", ("Old", "New"))
        assert str(question).startswith(f"{path}: ")
    found = read_cores(path, TableChoices("new", {"Who": "patient_id"}))
    assert (grades(found), found.sheet, found.sheets) == (["4+5"], "New", ("Old", "New"))
    assert "no sheet named 'Notes'" in str(asked(read_cores, path, TableChoices("Notes")))


def test_a_clinics_headings(table):
    found = table(
        "MRN,Hospital,Date of birth,Date,Report date,Biopsy site,Gleason Grade Group",
        "007,St Mary,1950-01-01,2024-03-01,2024-03-09,LBL,2",
    )
    fields = ["patient_id", "centre", "", "biopsy_date", "", "site", "grade_group"]
    assert list(found.columns.values()) == fields
    assert (found.cores[0].patient, found.cores[0].date) == ("St Mary-007", "2024-03-01")


def test_a_choice_of_columns(table):
    lines = "Liste", "Номер;Ort;Befund", "7;LBL;3+4"
    question = asked(table, *lines)
    assert question.columns == {"Номер": "", "Ort": "", "Befund": ""}
    assert '--column "HEADING=patient_id"' in str(question)
    assert "HEADING=grade" in str(asked(table, *lines, columns={"Номер": "patient_id"}))
    assert grades(table(*lines, columns={"Номер": "patient_id", "befund": "grade"})) == ["3+4"]
    with pytest.raises(TrusError, match="'nonsense' is not a field"):
        table(*lines, columns={"Ort": "nonsense"})


def test_two_columns_for_one_field(table):
    lines = "MRN,Gleason,Gleason", "7,3+3,4+4"
    assert asked(table, *lines).answers == ("Gleason", "Gleason (column 3)")
    assert grades(table(*lines, columns={"Gleason (column 3)": "grade"})) == ["4+4"]
    assert grades(table(*lines, columns={"Gleason": ""})) == ["4+4"]
    assert each(table("MRN,patient_id,grade", "1,a,3+3"), "patient") == ["a"]
    namesakes = asked(table, "MRN,Patient,grade", "1,Smith,3+3", "2,Smith,Benign")
    assert namesakes.answers == ("Patient", "MRN")


@pytest.mark.parametrize(
    "text",
    [
        "Who,Site,Gleason\n7,LBL,3+4",
        "MRN,Site,Outcome\n7,LBL,1",
        "MRN,Diagnosis\n7,BPH",
        "MRN,Score\n7,3+4",
        "core_id,grade\na,3+4",
    ],
)
def test_a_near_miss_in_a_folder_is_listed(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    (problem,) = discover([tmp_path]).problems
    assert "t.csv: no row of headings has a column for" in problem


@pytest.mark.parametrize(
    "text",
    [
        "Series UID,Collection,Subject ID,Study Date,Study Description\n1.2,P,7,03-01-2024,Cancer",
        "case,patient_id,kind,review,train\na,7,volume,accepted,yes",
        "case,needle,base_i,pathology\na,1,0,3+4",
        "case,patient,core_id,site,pathology,table_pathology\na,7,b,LBL,3+4,3+4",
        "id,patient,site,pathology,score,left_out,tag\na,7,LBL,Benign,0.5,,",
        "core_id,patient_id,site,cancer_probability\na,7,LBL,0.5",
        "patient_id,fold\n7,1",
        "epoch,loss\n1,0.5",
    ],
)
def test_other_tables_are_not_biopsy_tables(table, text):
    with pytest.raises(NoTableError):
        table(text)


def test_a_remark_is_never_a_benign_core(table):
    lines = TCIA, "7,LBL,3,4"
    assert grades(table(*lines, "Checked by hand,,,", "Total,1,3,4", "* draft")) == ["3+4"]
    with pytest.raises(TrusError, match="row 3 is a remark"):
        table(*lines, "Second biopsy,,,", "7,LBL,,")
    with pytest.raises(TrusError, match="row 2: it holds units"):
        table(f"{TCIA},Tumour length (mm)", ",,,,(cm)", "7,LBL,3,4,1")


@pytest.mark.parametrize("word", ["neg", "Negative", "NO CANCER", "Benign prostatic tissue"])
def test_a_gleason_column_may_say_benign_in_other_words(table, word):
    assert grades(table("MRN,Gleason", f"7,{word}", "7,3+4")) == ["Benign", "3+4"]


@pytest.mark.parametrize(
    "heading", ["% core involved", "Percentage of core involved", "% of tumour in core"]
)
def test_involvement_is_read_under_a_clinics_headings(table, heading):
    lines = f"MRN,Gleason,{heading},Length of cancer (cm),Core length (mm)", "7,3+4,40,0.6,15"
    (core,) = table(*lines).cores
    assert (core.involvement_percent, core.cancer_length_mm) == (40, 6)


def test_a_fault_of_many_rows_is_named_once_and_hides_no_other(table):
    with pytest.raises(TrusError) as refusal:
        table("MRN,Gleason", *["7,HGPIN"] * 9, "7,3+9")
    common, other = str(refusal.value).split(". ")
    assert common.startswith("rows 2, 3, 4, 5, 6, 7 and 3 more: 'HGPIN' is not a grade")
    assert "write Benign to count it as no cancer" in common
    assert other.startswith("row 11: '3+9' is not a grade")
