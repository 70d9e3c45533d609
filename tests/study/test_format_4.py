"""The stored study of format 4 opens whole: each reader's work, lesions, and a consensus."""

import shutil
from pathlib import Path

import pytest

from tests.study.readings import voxels
from trusviewer.study.study import Study


@pytest.fixture
def stored(clinic):
    shutil.copytree(Path(__file__).with_name("version-4"), clinic.folder, dirs_exist_ok=True)
    clinic.path = clinic.folder / "sample.trus"
    return clinic


@pytest.mark.parametrize(
    ("reader", "author", "status", "grade", "columns"),
    [
        ("Ann", "Ann", "signed", "3+4", 3),
        ("Bo", "Bo", "not signed", "4+4", 5),
        ("Consensus", "Bo", "not signed", "4+4", 5),
    ],
)
def test_each_reading_of_the_volume(stored, reader, author, status, grade, columns):
    done = stored.cli("report", stored.path, "--json", "--keep-identity", "--reader", reader)
    volume = done.json["biopsies"][1]
    (core,), (lesion,), (ruler,) = (
        volume[key] for key in ("core_table", "lesions", "measurements")
    )
    assert (volume["status"], core["pathology"]) == (status, grade)
    assert (lesion["name"], lesion["pri_mus"]) == (f"Apex, by {author}", columns)
    assert (ruler["name"], ruler["length_mm"]) == ("Width", columns * 0.5)
    assert voxels(stored.path, "v", author) == 16 * columns
    assert (
        Study(stored.path, author).scans()[2].entry.outline.path.name == f"{author.lower()}.nii.gz"
    )


def test_its_first_write_changes_its_version_and_no_report(stored):
    before = stored.report()
    assert stored.study.summary()["format_version"] == 4
    stored.add(stored.volume("new.nrrd"))
    assert (stored.report()[:-1], stored.study.summary()["format_version"]) == (before, 5)


def test_which_readings_are_final_and_how_far_the_readers_agree(stored):
    scans = stored.study.scans()
    assert [(scan.review, bool(scan.unsettled)) for scan in scans] == [
        ("unreviewed", True),
        ("no needle", False),
        ("accepted", False),
    ]
    assert (voxels(stored.path, "v", None), scans[2].readings[0].author) == (80, "Cy")
    assert scans[0].entry.core.age_years == 66
    volume, frame = stored.cli("evaluate", "readers", stored.path, "--json").json["cases"]
    assert (volume["dice"], volume["lesion_dice"]) == pytest.approx((0.75, 2 / 3))
    assert (frame["pri_mus_a"], frame["pri_mus_b"]) == (3, 5)
    assert frame["tip_distance_mm"] == pytest.approx(0.2)
