"""The stored study of format 3 opens whole: rows, edits, results, entries and imports."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.phantoms import l_mask
from trusviewer.session.loading.records import restore
from trusviewer.study import markup


@pytest.fixture
def stored(clinic):
    shutil.copytree(Path(__file__).with_name("version-3"), clinic.folder, dirs_exist_ok=True)
    clinic.path = clinic.folder / "sample.trus"
    return clinic


def test_its_biopsies_images_and_signature_are_as_they_were_stored(stored):
    assert stored.grades() == [("007", "4+5", "3+3"), ("007", "Benign"), ("008", "3+3")]
    assert stored.images() == {
        "007_2024-03-20.nii.gz": ("007", "4+5 3+3"),
        "e.nrrd": ("008", "e"),
        "loose.nrrd": ("009", ""),
    }
    assert [each["status"] for each in stored.report()] == ["signed", *["not signed"] * 3]


def test_its_drawing_rejection_and_model_outline_are_kept(stored):
    restored = restore(stored.study, stored.study.scans()[0])
    drawn = markup.gland(restored.annotations, restored.loaded.image)
    assert np.array_equal(drawn.inside_zyx, l_mask().inside_zyx)
    assert np.array_equal(restored.model_outline.mask.inside_zyx, l_mask().inside_zyx)
    assert restored.annotations.fields[markup.REJECTED] == [restored.model_outline.id]


def test_its_imports_can_be_undone_and_a_withdrawn_cores_note_returns(stored):
    assert stored.run("undo").status == 0
    assert stored.images()["loose.nrrd"] == ("", "")
    with (table := stored.folder / "cores.csv").open("a") as file:
        file.write("\n007,c,RML,Benign,6,2024-03-20\n")
    stored.add(table)
    first = stored.report()[0]
    assert (first["status"], first["core_table"][2]["note"]) == (
        "changed since signed",
        "set aside",
    )
