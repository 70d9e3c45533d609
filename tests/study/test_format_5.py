"""The stored study of format 5 opens whole, with each value that format 4 lacks."""

import shutil
from pathlib import Path

import pytest

from tests.study.readings import voxels
from tests.study.test_recalibration import calibrate, opened
from trusviewer.domain.volume import Review


@pytest.fixture
def stored(clinic):
    shutil.copytree(Path(__file__).with_name("version-5"), clinic.folder, dirs_exist_ok=True)
    clinic.path = clinic.folder / "sample.trus"
    return clinic


def test_a_restored_sign_off_and_the_word_that_two_headers_are_one_man(stored):
    first, second, *_ = stored.report()
    assert (first["status"], first["signed_at"]) == ("signed", "2026-01-02T03:04:00+00:00")
    assert (second["patient"], bool(second["upgrade"])) == ("556677", True)


def test_a_core_that_was_drawn_before_its_table_is_not_counted(stored):
    biopsy = stored.report()[2]
    assert [(c["site"], c["pathology"]) for c in biopsy["core_table"]] == [("Left apex", "4+4")]
    assert "Not counted: 1 core drawn before" in biopsy["conflicts"]


def test_each_acceptance_holds_at_its_own_voxel_size(stored):
    def accepting():
        return [name for name in ("Ann", "Bo") if opened(stored.path, name) is Review.ACCEPTED]

    assert [voxels(stored.path, "v", name) for name in ("Ann", "Bo")] == [48, 80]
    assert accepting() == ["Bo"]
    calibrate(stored, stored.folder / "v.nrrd", "file")
    assert accepting() == ["Ann"]
