import datetime

import openpyxl
import pytest

from trusviewer.domain.errors import TrusError
from trusviewer.formats.reading import read

CLEAN = """patient_id,core_id,site,grade,involvement_percent,psa
007,a,LEFT LATERAL BASE,3+4,12.5,6.25
007,b,RAM,Benign,,6.25
7,c,Target,,,0.5
"""


@pytest.fixture
def cores(tmp_path):
    def of(text, name="cores.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return read(tmp_path / name).cores

    return of


def test_our_own_layout(cores):
    first, second, third = cores(CLEAN)
    assert (first.patient, first.site, first.grade.group, first.involvement_percent) == (
        "007",
        "LBL",
        2,
        12.5,
    )
    assert (second.grade.cancer, third.grade, third.patient, third.psa_ng_ml) == (
        False,
        None,
        "7",
        0.5,
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Biopsies, March\n\n" + CLEAN.replace("\n007,b", "\n,,,,,\n\n007,b"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("patient_id,core_id", "Patient ID,CORE-ID").replace(
            "involvement_percent", "Involvement (%)"
        ),
        CLEAN.replace("3+4,12.5", '3 + 4 = 7,"12,5 %"'),
        CLEAN.replace("Benign,,", "BENIGN,NA,"),
        CLEAN + "Total,,,,12.5,13\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(cores, text):
    assert cores(text) == cores(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("3+4", "04-Mar", "row 2: .*date"),
        ("Benign", "suspicious", "row 3: 'suspicious' is not a grade"),
        ("Benign,", "Benign,30", "row 3: it is benign"),
        ("12.5", "125", "row 2: .*outside 0 to 100"),
        ("12.5", "12,5", "row 2 has more cells"),
        ("Benign,,6.25", "Benign", "row 3 has fewer cells"),
        (",0.5", ',"1,250"', "row 4: .*decimal or thousands"),
        ("007,b", "007,a", "row 3: the core a is listed twice"),
        ("7,c", ",c", "row 4: it has no patient_id"),
        ("site", "gleason", "two columns"),
        ("grade", "result", "no row of headings"),
        ("RAM", '"RAM', "quotation mark|fewer cells"),
    ],
)
def test_an_ambiguous_table_names_the_cause(cores, old, new, reason):
    with pytest.raises(TrusError, match=reason):
        cores(CLEAN.replace(old, new))


@pytest.mark.parametrize("text", ["1250.5", "1,250.5", "1.250,5", "1\xa0250,5", "1250,5"])
def test_thousands_that_cannot_be_mistaken(cores, text):
    assert cores(CLEAN.replace(",0.5", f',"{text}"'))[2].psa_ng_ml == 1250.5


def test_the_tcia_layout(cores):
    track = ",".join(f"Bx {end} {axis} (US Coord)" for end in ("Tip", "Base") for axis in "XYZ")
    graded, benign, ungraded = cores(
        f"Primary Gleason,Secondary Gleason,% Cancer in Core,Bx Tip X (MRI Coord),{track},Patient Number\n"
        "4.0,3.0,50,9,1,2,3,4,5,6,P-1\n,,,9,-1000,-1000,1000,-1000,-1000,1000,P-1\n,,5,9,1,2,3,4,5,,P-1\n"
    )
    assert (graded.grade.group, graded.track_lps) == (3, ((4, 5, 6), (1, 2, 3)))
    assert [(c.grade.category, c.track_lps) for c in (benign, ungraded)] == [
        ("benign", None),
        ("ungraded", None),
    ]


def test_the_trials_layout(cores):
    text = ",center,patient_id,loc,grade,pct_cancer,primary_grade,secondary_grade\n"
    first, second = cores(text + "0,UVA,1,LAL,GS7,40,4.0,3.0\n1,JH,1,RBM,Benign,,,\n")
    assert (first.grade.group, first.patient, second.patient) == (3, "UVA-1", "JH-1")
    with pytest.raises(TrusError, match=r"row 2: .*disagree"):
        cores(text + "0,UVA,1,LAL,GS8,40,4.0,3.0\n")


def test_xlsx_cells_mean_what_they_show(tmp_path, cores):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    rows = [["Title"], [], CLEAN.split()[0].split(",")]
    rows += [[7, "a", "LBL", "3+4", 0.125, 6.25], ["007", "b", "RAM", "Benign", None, 6.25]]
    for row in [*rows, [7, "c", "Target", None, None, 0.5]]:
        sheet.append(row)
    sheet["A4"].number_format, sheet["E4"].number_format = "000", "0.0%"
    book.save(path := tmp_path / "cores.xlsx")
    assert read(path).cores == cores(CLEAN)
    sheet["D4"] = datetime.date(2024, 3, 4)
    book.save(path)
    with pytest.raises(TrusError, match=r"row 4: .*date"):
        read(path)


def test_a_number_may_carry_its_own_unit_and_no_other(tmp_path):
    headings = "patient_id,grade,cancer_length_mm,psa,Prostate Volume (CC)\n"
    (path := tmp_path / "t.csv").write_text(headings + "7,3+4,4.5 mm,6.2 ng/mL,41.5cc")
    (core,) = read(path).cores
    assert (core.cancer_length_mm, core.psa_ng_ml, core.gland_ml) == (4.5, 6.2, 41.5)
    for amount in ("0.45 cm", "40%"):
        path.write_text(headings + f"7,3+4,{amount},6.2,41.5")
        with pytest.raises(TrusError, match=r"row 2: cancer_length_mm .* is not a number"):
            read(path)


def test_a_tiny_workbook_that_spans_a_vast_range_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("trusviewer.formats.tables.workbook_in._MAX_CELLS", 10**5)
    book = openpyxl.Workbook()
    for row in range(1, 10):
        book.active[f"XFD{row}"] = 1
    book.save(tmp_path / "wide.xlsx")
    with pytest.raises(TrusError, match="may span"):
        read(tmp_path / "wide.xlsx")
