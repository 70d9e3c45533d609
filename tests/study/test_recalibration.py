"""An acceptance and a sign-off are of the millimetres that the reader saw."""

import shutil

import pytest

from tests.study.readings import annotate, scan_named, slab, voxels
from trusviewer.domain.volume import Review
from trusviewer.inference.library import user_folder
from trusviewer.session.case import Case
from trusviewer.session.loading.records import restore
from trusviewer.session.review import summary
from trusviewer.session.review.listing import CHANGED, SIGNED, WorklistLine
from trusviewer.session.worklist import grouped
from trusviewer.study import markup
from trusviewer.study.study import Study


def calibrate(clinic, image, spacing):
    done = clinic.cli("calibrate", image, "--spacing", spacing)
    assert done.status == 0, done.err


def opened(path, reader, note=False, name="v"):
    study = Study(path, reader)
    return markup.review_of(restore(study, scan_named(study, name), note=note).record.history)


def listed(path):
    return {each.reader: each.review for each in scan_named(Study(path), "v").readings}


@pytest.fixture
def image(clinic):
    clinic.add(image := clinic.volume("v.nrrd"))
    return image


@pytest.mark.parametrize(("before", "after"), [("file", "2"), ("2", "2,2,3"), ("2", "file")])
def test_a_new_spacing_ends_every_readers_acceptance(clinic, image, before, after):
    calibrate(clinic, image, before)
    for reader in ("Ann", "Bob"):
        annotate(clinic.path, "v", reader, slab(3))
    assert opened(clinic.path, "Ann", note=True) is Review.ACCEPTED

    calibrate(clinic, image, after)
    assert opened(clinic.path, "Bob") is Review.UNREVIEWED
    assert opened(clinic.path, "Ann", note=True) is Review.UNREVIEWED
    assert listed(clinic.path) == {"Ann": Review.UNREVIEWED, "Bob": Review.UNREVIEWED}
    assert opened(clinic.path, "Bob") is Review.UNREVIEWED
    assert voxels(clinic.path, "v", "Bob") == 48

    annotate(clinic.path, "v", "Ann")
    assert opened(clinic.path, "Ann", note=True) is Review.ACCEPTED
    calibrate(clinic, image, before)
    assert opened(clinic.path, "Ann", note=True) is Review.UNREVIEWED
    assert listed(clinic.path) == {"Ann": Review.UNREVIEWED, "Bob": Review.ACCEPTED}


def test_an_outline_that_was_edited_meanwhile_does_not_regain_its_acceptance(clinic, image):
    annotate(clinic.path, "v", "Ann", slab(3))
    calibrate(clinic, image, "2")
    annotate(clinic.path, "v", "Ann", slab(5), review=None)
    calibrate(clinic, image, "file")
    assert opened(clinic.path, "Ann") is Review.UNREVIEWED


def test_typing_the_files_own_spacing_changes_nothing(clinic, image):
    annotate(clinic.path, "v", "Ann", slab(3))
    grid = restore(clinic.study, clinic.study.scans()[0]).loaded.image.grid
    calibrate(clinic, image, ",".join(map(str, grid.spacing_mm)))
    assert opened(clinic.path, "Ann", note=True) is Review.ACCEPTED


def test_a_frame_keeps_its_acceptance_only_through_its_first_calibration(clinic):
    from PIL import Image

    Image.effect_noise((9, 8), 50).save(picture := clinic.folder / "f.png")
    clinic.add(picture)
    annotate(clinic.path, "f", "Ann", (0, slice(2, 5), slice(2, 5)))
    annotate(clinic.path, "f", "Bob", review="flagged")
    calibrate(clinic, picture, "0.1")
    annotate(clinic.path, "f", "Bob", (0, slice(2, 5), slice(2, 5)))
    calibrate(clinic, picture, "0.2")
    assert opened(clinic.path, "Ann", name="f") is Review.ACCEPTED
    assert opened(clinic.path, "Bob", name="f") is Review.UNREVIEWED


@pytest.mark.parametrize(("answer", "accepted"), [("ours", "Ann"), ("theirs", "Bob")])
def test_combining_keeps_the_acceptances_of_the_calibration_that_counts(
    clinic, image, answer, accepted
):
    other = shutil.copy(clinic.path, clinic.folder / "other.trus")
    for path, reader, spacing in ((clinic.path, "Ann", "2"), (other, "Bob", "3")):
        calibrate(clinic, image, spacing)
        annotate(path, "v", reader, slab(3))
    shutil.rmtree(user_folder("choices"))
    for _ in range(2):
        done = clinic.run("combine", other, "--conflict", answer)
        assert done.status == 0, done.err
    assert listed(clinic.path).keys() == {"Ann", "Bob"}
    assert [n for n in ("Ann", "Bob") if opened(clinic.path, n) is Review.ACCEPTED] == [accepted]


def test_the_worklist_shows_a_recalibrated_sign_off_as_changed_without_the_image(clinic):
    clinic.add(image := clinic.volume("40001.nrrd"), clinic.table("t.csv", "40001,LBL,4+4"))
    clinic.sign("40001")

    def unopened():
        return grouped(map(Case, clinic.study.scans()))[0]

    assert WorklistLine(unopened()).state == SIGNED
    calibrate(clinic, image, "2")
    opened(clinic.path, None, note=True, name="40001")
    assert WorklistLine(unopened()).state == CHANGED
    assert summary.changed_since_signed(unopened()) == ["the calibration"]


def test_a_readers_copy_replaces_unnamed_work_that_was_done_at_another_spacing(clinic, image):
    annotate(clinic.path, "v", "", slab(3))
    calibrate(clinic, image, "2")
    annotate(clinic.path, "v", "Ann", slab(4), review=None)
    scan = scan_named(clinic.study, "v")
    assert [each.reader for each in scan.readings if each.counts] == ["Ann"]
    assert voxels(clinic.path, "v", "Ann") == 64
