import openpyxl
import pytest

from tests.formats.dicom import dicom_files
from tests.phantoms import l_mask, noise_volume
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.writing import write

RIGHT = {"a": ("P1", True), "b": ("P1", True), "007": ("P2", False)}


@pytest.fixture
def data(tmp_path):
    for name in RIGHT:
        write(tmp_path / "images" / f"{name}.nii.gz", noise_volume())
        write(tmp_path / "masks" / f"{name}.nii.gz", l_mask())
    return tmp_path


def found_with(folder, text, name="cases.csv", encoding="utf-8"):
    (folder / name).write_text(text, encoding=encoding)
    return discover([folder])


def owners(found):
    return {entry.name: (entry.patient, entry.trainable) for entry in found.entries if entry.source}


@pytest.mark.parametrize(
    "text",
    [
        "case,patient_id,train\na,P1,yes\nb,P1,yes\n007,P2,no",
        "case,patient,train\na.nii.gz,P1,yes\nB.NII.GZ,P1,yes\n007.nii,P2,no",
        "Case,Patient ID,Train?\nimages/a.nii.gz,P1,Y\n./images/b,P1,TRUE\n007,P2,FALSE",
        "File name;MRN;Use for training\nC:\\data\\images\\a.nii.gz;P1;\nb;P1;\n7;P2;No\n;;\n",
        "Our cohort\n\ncase,file,Patient,MRN,train\na,x,Al,P1,1\nb,y,Al,P1,1\n007,z,Bo,P2,0",
        "case,patient_id,train\na,P1,yes\na,P1,yes\nb,P1,yes\n007,P2,no\ndeleted,P3,no",
    ],
)
def test_a_table_is_honoured_as_people_write_it(data, text):
    found = found_with(data, text)
    assert (owners(found), found.problems) == (RIGHT, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "xlsx"])
def test_a_table_saved_by_excel_is_honoured(data, encoding):
    rows = [("Case", "MRN", "Train", "Note"), ("a", "P1", True, "révisé"), ("b", "P1", True, "")]
    rows.append((7, "P2", False, ""))
    if encoding == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(data / "Cases.xlsx")
    else:
        text = "\r\n".join(",".join(map(str, row)) for row in rows)
        (data / "CASES.CSV").write_text(text, encoding=encoding, newline="")
    found = discover([data])
    assert (owners(found), found.problems) == (RIGHT, [])


def test_a_table_may_list_only_some_images_or_only_whether_to_train(data):
    found = found_with(data, "case,train\n007,no")
    assert (owners(found)["007"], owners(found)["a"], found.problems) == (
        ("", False),
        ("", True),
        [],
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,P1,yes\nb,P1,no", "no row of headings with a case and a patient_id"),
        ("volume,who,use\na,P1,no", "no row of headings"),
        ("patient_id,train\nP1,no", "no column is headed case"),
        ("case,patient_id,Do not train\na,P1,yes", "donottrain is not understood"),
        ("case,patient_id,train\na,P1,maybe", "row 2: it needs a case, and yes or no"),
        ("case,patient_id,train\na,P1,yes\nb,P1,", "row 3: it needs a case, and yes or no"),
        ("case,patient_id\na,P1\nb,N/A", "row 3: it needs a patient_id"),
        ("case,patient_id\na,1.23457E+11", "has rounded its patient_id"),
        ("case,patient_id\na,P1\nA.nii.gz,P2", "a is listed as P1 in row 2, and as P2 in row 3"),
        ("case,patient_id,train\na,P1,yes\nb,P1,yes\n0O7,P2,no", "such as 0O7 in row 4"),
        ("case,patient_id\nother/a,P1", "no image for 1 row,"),
    ],
)
def test_a_table_that_cannot_be_honoured_is_a_problem_with_its_cause(data, text, cause):
    (problem,) = found_with(data, text).problems
    assert "cases.csv: " in problem
    assert cause in problem


def test_paths_tell_apart_images_of_one_name(tmp_path):
    for site in "xy":
        write(tmp_path / site / "scan.nrrd", noise_volume())
    found = found_with(tmp_path, "case,patient_id\ny/scan.nrrd,P2\nx/scan,P1")
    assert ([entry.patient for entry in found.entries], found.problems) == (["P1", "P2"], [])
    found = found_with(tmp_path, "case,patient_id,train\nscan,P1,no")
    assert [(entry.patient, entry.trainable) for entry in found.entries] == [("", False)] * 2
    assert "row 2 fits both" in found.problems[0]


@pytest.mark.parametrize(
    ("headers", "listed", "patients"),
    [
        (["H1", "H1", "H2"], ["h1", "H1", "H2"], ["H1", "H1", "H2"]),
        (["007", "007", "8"], ["7", "", "8"], ["007", "007", "8"]),
        (["H1", "H1", "H2"], ["X", "X", "X"], ["X", "X", "X"]),
        (["H1", "H1", "H2"], ["", "", "H1"], ["H1", "H1", "H1"]),
        (["Anonymous"] * 3, ["X", "Y", "Z"], ["X", "Y", "Z"]),
        (["H1", "H1", "H2"], ["X", "Y", "H2"], None),
        (["H1", "H1", "H2"], ["X", "", ""], None),
        (["H1", "H1", "H2"], ["H2", "H2", "H1"], None),
    ],
)
def test_a_table_may_join_the_patients_of_headers_but_not_part_or_swap_them(
    tmp_path, headers, listed, patients
):
    for name, header in zip("abc", headers, strict=True):
        dataset = dicom_files.artemis(noise_volume().voxels_zyx, PatientID=header)
        dicom_files.save(tmp_path / f"{name}.dcm", dataset)
    rows = [f"{name}.dcm,{patient}" for name, patient in zip("abc", listed, strict=True) if patient]
    found = found_with(tmp_path, "\n".join(["case,patient_id", *rows]))
    assert [owners(found)[name][0] for name in "abc"] == (patients or headers)
    assert bool(found.problems) == (patients is None)
    assert all("but its header gives it to H" in problem for problem in found.problems)


def test_a_table_does_not_overrule_a_biopsy_table(data):
    (data / "cores.csv").write_text("core_id,patient_id,centre,grade\nc1,a,,3+4\nb,7,UVA,benign")
    found = found_with(data, "case,patient_id,train\na,P1,no\nb,7,yes")
    assert (owners(found)["a"], owners(found)["b"]) == (("a", False), ("UVA-7", True))
    (problem,) = found.problems
    assert "row 2 gives a to the patient P1, but the biopsy table gives it to a" in problem


@pytest.mark.parametrize("column", ["case", "accession"])
def test_a_biopsy_table_may_be_called_cases(data, column):
    found = found_with(
        data, f"core_id,patient_id,grade,{column}\nc1,a,3+4,S24-1\nc2,a,benign,S24-1"
    )
    assert (sum(len(entry.cores) for entry in found.entries), found.problems) == (2, [])
