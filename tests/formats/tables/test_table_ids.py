"""No row of a table lands on another patient or biopsy."""

import pytest

from trusviewer.domain.errors import TrusError
from trusviewer.formats.tables.core_table import read_cores
from trusviewer.formats.tables.table_choices import TableChoices, TableQuestion


@pytest.fixture
def cores(tmp_path):
    def of(headings, *rows, **columns):
        lines = [f"{headings},grade", *(f"{row},3+4" for row in rows)]
        (path := tmp_path / "cores.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_cores(path, TableChoices(columns=columns)).cores

    return of


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["2024-03-01", "2025-03-01"], ["2024-03-01", "2025-03-01"]),
        (["1 Mar 2024", "20240301", "45352"], ["2024-03-01"] * 3),
        (["01/02/2024", "1.2.24", "02/01/2024"], ["01/02/2024", "01/02/2024", "02/01/2024"]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["01/02/2024", "2024-02-01"], ["2024-02-01"] * 2),
        (["spring", "autumn"], ["spring", "autumn"]),
    ],
)
def test_dates_tell_biopsies_apart(cores, written, read):
    assert [core.date for core in cores("MRN,Date", *(f"7,{day}" for day in written))] == read


def test_an_empty_cell_never_makes_another_biopsy(cores):
    for heading in ("Date", "biopsy_id", "centre", "series_uid"):
        with pytest.raises(TrusError, match=r"^row 3: it has no \w+, which the patient's other"):
            cores(f"MRN,{heading}", "7,20240301", "7,", "8,")
    headings = "MRN,biopsy_id,Date"
    found = cores(headings, "7,a,2024-03-01", "7,a,", "7,b,")
    assert [core.biopsy_label for core in found] == ["a 2024-03-01", "a 2024-03-01", "b"]
    with pytest.raises(TrusError, match="row 4: it has no biopsy_date"):
        cores(headings, "7,a,2024-03-01", "7,a,2025-03-01", "7,a,")


def test_an_unread_column_that_tells_biopsies_apart_is_asked_about(cores):
    rows = "7,1,LBL", "7,1,RAM", "7,2,LBL", "7,2,RAM"
    with pytest.raises(TableQuestion, match="Visit=biopsy_id"):
        cores("MRN,Visit,site", *rows)
    assert [core.biopsy for core in cores("MRN,Visit,site", *rows, Visit="biopsy_id")] == [*"1122"]
    assert len(cores("MRN,Visit,site", *rows, Visit="")) == 4
    with pytest.raises(TableQuestion, match="'Biopsy number' may tell"):
        cores("MRN,Biopsy number,site", *rows)
    with pytest.raises(TableQuestion, match="'Exam date' may tell"):
        cores("MRN,Exam date", "7,2024-03-01", "7,2025-03-01")
    for heading in ("Biopsy number", "Report date"):
        assert len(cores(f"MRN,{heading},site", "7,1,LBL", "7,2,LBL")) == 2


@pytest.mark.parametrize(
    ("headings", "rows", "reason"),
    [
        ("MRN", ["ab1", "AB1"], "row 3: the patients ab1 and AB1 differ only by letter case"),
        ("MRN,centre", ["1,uva", "1,UVA"], "patients uva-1 and UVA-1"),
        ("MRN,core_id", ["7,a", "7,A"], "cores a and A"),
        ("MRN,biopsy_id", ["7,a", "7,A"], "biopsies a and A"),
        ("MRN,Date", ["007,2024-03-01", "7,2024-03-01"], "007 and 7 have the same date"),
        ("MRN,psa", ["007,6.2", "7,6.2"], "007 and 7 have the same PSA"),
        ("MRN", ["7", "7.0"], "7 and 7.0"),
        ("MRN", ["1.23E+11"], "rounded number"),
        ("MRN,core_id", ["7,01-Feb"], "made a date of the core_id"),
        ("MRN", ["#N/A"], "spreadsheet error"),
        ("MRN", ["NA"], "no patient_id"),
    ],
)
def test_ids_that_may_be_confused_are_refused(cores, headings, rows, reason):
    with pytest.raises(TrusError, match=reason):
        cores(headings, *rows)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["7.0", "8.0"], ["7", "8"]),
        (["1.0", "1.1"], ["1.0", "1.1"]),
        (['="007"', "'007", "007\u200b", "007\xa0"], ["007"] * 4),
        (["M\u00fcller", "Mu\u0308ller"], ["M\u00fcller"] * 2),
        (["007", "7", "12E4"], ["007", "7", "12E4"]),
    ],
)
def test_ids_as_programs_write_them(cores, written, read):
    assert [core.patient for core in cores("MRN", *written)] == read
