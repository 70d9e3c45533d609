"""An image is known by its pixels, and goes to the patient and the core that are really its own."""

import gzip

import pytest

from tests.formats.dicom import dicom_files as files
from tests.phantoms import l_mask, noise_volume
from tests.study.clinic import HEADINGS, pixels
from trusviewer.domain.statements import Topic
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write

WITH_IDS = "patient_id,core_id,grade"


def numbered_table(clinic):
    rows = [f"{n // 12 + 1},{n + 1},GG{n // 12 + 1}" for n in range(48)]
    return clinic.table("data/cores.csv", *rows, headings=WITH_IDS)


def test_volumes_named_like_both_a_patient_and_a_core_go_to_the_patient(clinic):
    for name in "12345":
        clinic.volume(f"data/{name}.nii.gz")
    clinic.add(folder := numbered_table(clinic).parent)
    wanted = [(n, " ".join([f"GG{n}"] * 12)) for n in "1234"] + [("", "")]
    assert list(clinic.images().values()) == wanted
    assert [(e.patient, e.core) for e in discover([folder]).entries] == [
        (n, None) for n in (*"1234", "")
    ]


def test_frames_named_like_both_go_to_the_core_when_their_neighbours_do(clinic):
    for name in ("1", "2"):
        clinic.frame(f"data/{name}.nrrd")
    assert "2.nrrd fits several" in clinic.refused(numbered_table(clinic).parent)
    clinic.frame("data/14.nrrd")
    clinic.add(clinic.folder / "data")
    assert list(clinic.images().values()) == [("1", "1"), ("2", "14"), ("1", "2")]


def test_frames_of_repeated_core_ids_go_by_their_patients_folder(clinic):
    for name in ("007/1.png", "008/1.png"):
        clinic.frame(name)
    clinic.add(clinic.table("t.csv", "007,1,4+5", "008,1,Benign", headings=WITH_IDS).parent)
    assert clinic.images() == {"007/1.png": ("007", "1"), "008/1.png": ("008", "1")}
    assert "its folder is named like patient 008" in clinic.refused(clinic.volume("008/007.nrrd"))


@pytest.mark.parametrize("folder", ["in/1/2", "in/2", "in/scan"])
def test_a_header_outranks_a_folders_name(clinic, folder):
    files.series(clinic.folder / folder, noise_volume(), PatientID="1")
    table = clinic.table("in/t.csv", "1,LBL,4+5", "2,LBL,Benign")
    clinic.add(table.parent)
    assert clinic.images() == {folder: ("1", "4+5")}
    assert discover([table.parent]).entries[0].patient == "1"


def test_a_name_never_gives_a_stranger_a_patients_cores(clinic):
    picture = files.ultrasound(pixels("a", (1, 9, 8)), PatientID="SOMEONE")
    path = files.save(clinic.folder / "c1.dcm", picture)
    said = clinic.add(clinic.table("t.csv", "007,c1,4+5", headings=WITH_IDS).parent).err
    assert ("its header says patient SOMEONE" in said, clinic.images()) == (
        True,
        {"c1.dcm": ("SOMEONE", "")},
    )
    assert "no such image or biopsy" in clinic.refused(path, "--pair", "c1.dcm=070/1/c1")
    clinic.add(path, "--pair", "c1.dcm=007/1/c1")
    clinic.add(clinic.folder)
    assert clinic.images() == {"c1.dcm": ("007", "c1")}


def test_a_headers_date_chooses_among_a_patients_biopsies(clinic):
    files.series(clinic.folder / "us", noise_volume(), PatientID="007", StudyDate="20250301")
    rows = ("007,LBL,4+5,2024-03-01", "007,LBL,Benign,2025-03-01")
    clinic.add(clinic.table("t.csv", *rows, headings=f"{HEADINGS},date").parent)
    assert clinic.images() == {"us": ("007", "Benign")}


def test_a_volume_that_fits_two_biopsies_is_a_question(clinic):
    clinic.volume("007.nii.gz")
    clinic.table("t.csv", "007,LBL,4+5,a", "007,LBL,Benign,b", headings=f"{HEADINGS},biopsy_id")
    assert "--pair" in clinic.refused(clinic.folder)
    clinic.add(clinic.folder, "--pair", "007=007/2")
    assert clinic.images() == {"007.nii.gz": ("007", "Benign")}


@pytest.mark.parametrize("first", ["table", "images"])
def test_a_table_and_its_images_may_come_in_either_order(clinic, first):
    clinic.volume("scans/007.nii.gz")
    images = clinic.frame("scans/c2.png").parent
    table = clinic.table("tables/t.csv", "007,c1,4+5", "008,c2,3+3", headings=WITH_IDS)
    for path in (table, images) if first == "table" else (images, table):
        clinic.add(path)
    assert clinic.images() == {"scans/007.nii.gz": ("007", "4+5"), "scans/c2.png": ("008", "c2")}
    assert len(clinic.report()) == 2


def test_a_short_id_far_from_its_table_or_a_second_volume_is_a_question(clinic):
    clinic.add(clinic.table("north/data/t.csv", "1,LBL,4+5"))
    stranger = clinic.volume("south/data/1.nii.gz")
    assert "far from that table" in clinic.refused(stranger)
    clinic.add(stranger, "--pair", "alone")
    clinic.add(clinic.volume("north/data/1.nii.gz"))
    assert "so may another image" in clinic.refused(clinic.volume("north/later/1.nii.gz"))
    assert list(clinic.images().values()) == [("", ""), ("1", "4+5")]


@pytest.mark.parametrize("swapped", ["007.nii.gz", "c1.nrrd"])
def test_a_signed_cases_image_that_is_swapped_stays_changed(clinic, swapped):
    make = {"007.nii.gz": clinic.volume, "c1.nrrd": clinic.frame}
    for name, write_it in make.items():
        write_it(name)
    clinic.add(clinic.table("t.csv", "007,c1,4+5", headings=WITH_IDS).parent)
    clinic.sign("007")
    make[swapped](swapped, "another")
    before = clinic.path.read_bytes()
    for _ in range(2):
        assert [each["status"] for each in clinic.report()] == ["changed since signed"]
    assert clinic.path.read_bytes() == before
    clinic.add(clinic.folder)
    assert [(each["status"], each["complete"]) for each in clinic.report()] == [
        ("changed since signed", True)
    ]


@pytest.mark.parametrize("how", ["in place", "v.nii", "v.nrrd", "moved/other.mha"])
@pytest.mark.parametrize("original", ["deleted", "kept"])
def test_the_same_voxels_in_other_bytes_are_the_same_image(clinic, how, original):
    write(path := clinic.folder / "v.nii.gz", noise_volume())
    write(mask := clinic.folder / "m.nrrd", l_mask())
    clinic.add(path, "--mask", mask, "--reader", "Ann")
    if how == "in place":
        path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()), 9, mtime=5))
        assert clinic.report()[0]["outline"] == "accepted"
    else:
        write(clinic.folder / how, read(path))
        if original == "deleted":
            path.unlink()
        path = clinic.folder / how
    clinic.add(path)
    (scan,) = clinic.study.scans()
    assert (clinic.report()[0]["outline"], scan.id) == ("accepted", 1)
    assert clinic.study.record(1).history.last.author == "Ann"


def test_two_files_that_swap_names_keep_their_own_annotations(clinic):
    first, second = clinic.volume("007.nii.gz"), clinic.volume("008.nii.gz")
    clinic.add(clinic.table("t.csv", "007,LBL,4+5", "008,LBL,Benign").parent)
    first.rename(spare := clinic.folder / "spare")
    second.rename(first)
    spare.rename(second)
    assert "which its name, folder or header does not fit" in clinic.refused(clinic.folder)
    clinic.add(clinic.folder, "--pair", "suggested")
    assert [(s.id, s.entry.name, s.entry.patient) for s in clinic.study.scans()] == [
        (1, "008", "008"),
        (2, "007", "007"),
    ]


def test_a_frames_own_entries_become_its_cores_and_a_contradiction_shows(clinic):
    clinic.add(clinic.frame("c1.png"))
    clinic.say("", 0, Topic.NOTE, "mine")
    clinic.say("", 0, Topic.PRI_MUS, 4)
    clinic.add(clinic.table("t.csv", "007,c1,4+5", headings=WITH_IDS))
    ((core,),) = [each["core_table"] for each in clinic.report()]
    assert (core["note"], core["pri_mus"], core["pathology"]) == ("mine", 4, "4+5")


def test_the_trials_file_names_give_cores_that_a_table_completes(clinic):
    for name in ("UVA-0001_LBL_GS7.png", "UVA-0001_RAM_Benign.png"):
        clinic.add(clinic.frame(f"data/{name}"))
    assert clinic.grades() == [("UVA-0001", "GS7", "Benign")]
    rows = ("UVA-0001,UVA-0001_LBL,3+4", "UVA-0001,UVA-0001_RAM,Benign")
    clinic.add(clinic.table("t.csv", *rows, headings=WITH_IDS).parent)
    assert (clinic.grades(), len(clinic.report())) == ([("UVA-0001", "3+4", "Benign")], 1)


def test_a_report_names_a_calibration_that_overrides_the_header(clinic):
    path = clinic.volume("v.nrrd")
    clinic.add(path, "--spacing", "1", "--dry-run")
    clinic.add(path)
    assert clinic.report()[0]["calibration"] is None
    clinic.sign("")
    clinic.add(path, "--spacing", "1")
    (case,) = clinic.report()
    assert ("overrides the file's 0.21 x 0.5 x 1.25 mm" in case["calibration"], case["status"]) == (
        True,
        "changed since signed",
    )


def test_a_file_that_looks_like_data_is_listed(clinic):
    clinic.volume("data/v.nrrd")
    (clinic.folder / "data/loop.avi").write_bytes(b"RIFF")
    (clinic.folder / "data/README.md").write_text("Notes")
    said = clinic.add(clinic.folder / "data").err
    assert ("loop.avi" in said, "README" in said) == (True, False)


@pytest.mark.parametrize(
    "name", ["im/3/1.png", "im/2/1/1.png", "im/3/1.nii.gz", "2025-06-01/1.nii.gz"]
)
def test_a_folder_that_names_another_patient_or_day_is_a_question(clinic, name):
    (clinic.frame if name.endswith("png") else clinic.volume)(name)
    clinic.table(
        "t.csv", "1,1,4+5,2024-01-05", "2,2,Benign,2024-01-05", headings=f"{WITH_IDS},date"
    )
    assert "but its folder is" in clinic.refused(clinic.folder)
    found = discover([clinic.folder])
    assert (found.entries[0].patient, "its folder is" in found.passed_over[0]) == ("", True)


def test_a_frame_of_another_day_is_a_question(clinic):
    picture = files.ultrasound(pixels("a", (1, 9, 8)), PatientID="007", StudyDate="20250601")
    files.save(clinic.folder / "c1.dcm", picture)
    clinic.table("t.csv", "007,c1,4+5,2024-01-05", headings=f"{WITH_IDS},date")
    assert "its header is dated 2025-06-01" in clinic.refused(clinic.folder)


def test_a_table_in_an_images_own_folder_reopens_where_it_belongs(clinic):
    clinic.add(clinic.table("mary/t.csv", "7,LBL,4+5"))
    clinic.add(clinic.volume("royal/7.nii.gz"))
    table = clinic.table("royal/t.csv", "7,LBL,Benign")
    assert "is filed under patient 7" in clinic.refused(table, "--centre", "Royal")
    clinic.add(table, "--centre", "Royal", "--pair", "suggested")
    assert clinic.images() == {"royal/7.nii.gz": ("Royal-7", "Benign")}


def test_a_series_far_from_its_table_joins_by_its_date_or_is_asked_about(clinic):
    rows = "1,LBL,4+5,2024-03-20", "2,LBL,Benign,"
    clinic.add(clinic.table("clinic/tables/t.csv", *rows, headings=f"{HEADINGS},biopsy_date"))
    files.series(clinic.folder / "scans/a", noise_volume(), PatientID="1", StudyDate="20240320")
    clinic.add(clinic.folder / "scans/a")
    assert clinic.images() == {"scans/a": ("1", "4+5")}
    files.series(clinic.folder / "scans/b", noise_volume(), PatientID="2", SeriesInstanceUID="1.2")
    assert "may belong to patient 2" in clinic.refused(clinic.folder / "scans/b")


def test_a_series_of_a_later_biopsy_waits_for_its_table(clinic):
    images = clinic.folder / "images"
    for year in ("2024", "2025"):
        header = {"StudyDate": f"{year}0320", "SeriesInstanceUID": f"1.2.{year}"}
        files.series(images / year, noise_volume(), PatientID="7", **header)
    for year, grade in (("2024", "4+5"), ("2025", "Benign")):
        row = f"7,LBL,{grade},{year}-03-20"
        clinic.add(clinic.table(f"{year}.csv", row, headings=f"{HEADINGS},biopsy_date"), images)
    assert clinic.images() == {"images/2024": ("7", "4+5"), "images/2025": ("7", "Benign")}


def test_a_biopsy_whose_image_was_overwritten_is_said_to_lose_it(clinic):
    clinic.add(clinic.table("2024.csv", "007,LBL,4+5"), clinic.volume("images/007.nii.gz", "old"))
    done = clinic.add(
        clinic.table("2025.csv", "007,LBL,Benign"), clinic.volume("images/007.nii.gz", "new")
    )
    assert "loses its image" in done.out
