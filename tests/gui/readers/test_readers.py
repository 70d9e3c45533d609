"""Two readers and an adjudicator, who share one window."""

import csv

import numpy as np
import pytest
from PySide6.QtCore import QSize
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.biopsies import table
from tests.gui.researcher import start_job, train_page
from tests.gui.sight.test_small_screens import check
from tests.gui.test_walks import photograph
from tests.gui.tools.test_needles import small_frames
from tests.study.clinic import Clinic
from tests.study.test_readers import mask_file
from tests.training.tiny import tiny
from trusviewer.domain.statements import Topic
from trusviewer.domain.volume import Mask
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.gui.widgets.theme import Text
from trusviewer.jobs import process
from trusviewer.jobs.history import State
from trusviewer.session.editing.cores import place_track
from trusviewer.session.view.case_layers import layers_of
from trusviewer.study.study import Study
from trusviewer.training.runner import run_training


def dialog():
    return QApplication.activeModalWidget()


def give_name(user, name, claim=None):
    user.until(dialog)
    asked = dialog()
    user.type(asked.name.lineEdit(), name, enter=False)
    if claim is not None:
        asked.claim.setChecked(claim)
    QTest.keyClicks(asked.name, "\r")
    user.wait()
    user.activate()


def become(user, name):
    user.click(user.window.reader_button)
    give_name(user, name)


def select(user, title):
    user.session.select(next(case for case in user.session.cases if case.title == title))
    user.wait()
    user.window.views.setFocus()


def drawn_by_others(user):
    return [each.key for each in layers_of(user.case, user.session.display) if "reader" in each.key]


def bar_lines(user):
    user.wait()
    bar = user.window.readers
    return [
        row.text.text() for row in bar.rows if row.isVisible()
    ] + bar.figures.text().splitlines()


@pytest.fixture
def clinic(cli, tmp_path):
    return Clinic(cli, tmp_path)


def paint(user, across):
    user.press("B")
    pane = user.window.volume_view.panes[0]
    width, height = pane.canvas.extent
    user.stroke(pane, (across * width, 0.3 * height), (across * width, 0.6 * height))
    user.wait()
    return user.case.drawn.mask.inside_zyx.copy()


def test_two_readers_annotate_and_an_adjudicator_settles_what_is_trained_on(
    user, file_dialog, tmp_path, simulated_volumes, monkeypatch, cli, no_3d
):
    monkeypatch.setattr(process, "enqueue", lambda run: (run.remember(), run_training(run)))
    small_frames(tmp_path / "cores" / "frames", 20)
    rows = (f"f{n:02d},P{n // 4},{'3+4' if n % 2 else 'Benign'}" for n in range(20))
    table(tmp_path / "cores" / "metadata.csv", rows, "core_id,patient_id,grade")
    masks = sorted((simulated_volumes / "masks").iterdir())[:3]
    file_dialog(path := tmp_path / "study.trus")
    user.menu("new")
    user.open(tmp_path / "cores")
    frames = [case.title for case in user.session.cases if case.entry.source]
    user.open(*(simulated_volumes / "images" / mask.name for mask in masks))
    volumes = [mask.name.removesuffix(".nii.gz") for mask in masks]

    def read_everything(name, shift_mm, shift_voxels):
        """The tip moves further on each frame, and the outline further in each volume."""
        become(user, name)
        assert {case.review for case in user.session.cases} == {"unreviewed"}
        for number, title in enumerate(frames):
            select(user, title)
            assert (user.case.annotations.history.edits, drawn_by_others(user)) == ((), [])
            assert {each.reader for each in user.case.biopsy.said.log} <= {name}
            user.press("N")
            tip = (10, 15 - shift_mm * number)
            user.click_at(user.window.frame_view.panes[0], (25, 4), tip)
            user.press(f"Alt+{1 + (number + bool(shift_mm and number % 4 == 0)) % 5}")
            user.press("Return")
        for number, (title, mask) in enumerate(zip(volumes, masks, strict=True), 1):
            select(user, title)
            assert user.case.outline is None  # Not even the other reader's mask file.
            outline = read(mask)
            inside = read_inside(outline)
            inside = inside & np.roll(inside, shift_voxels * number, axis=2)
            write(own := tmp_path / name / mask.name, Mask(inside, outline.grid))
            file_dialog(own)
            user.menu("mask")
            user.press("Return")
        user.wait()

    read_everything("Ann", 0, 0)
    read_everything("Bo", 0.1, 1)

    select(user, frames[10])
    assert user.window.readers.heading.text().startswith("1 other reading")
    user.click(user.window.readers.compare)
    who, figures = bar_lines(user)
    assert who == "Ann: accepted, PRI-MUS 1"
    assert drawn_by_others(user) == ["reader Ann"]
    assert "Tip distance 1.00 mm. Needle angle 2.6°. PRI-MUS 1 and 1" in figures

    user.menu("agreement")
    page = user.window.workspaces.currentWidget().readers
    (pair,) = cli("evaluate", "readers", path, "--json").json["pairs"]
    assert (pair["readers"], pair["cases"]) == (["Ann", "Bo"], 23)
    assert pair["mean_tip_distance_mm"] == pytest.approx(0.95, abs=0.01)
    assert page.figures.topLevelItem(0).text(1) == f"{pair['mean_dice']:.3f}"
    assert page.cells.index(0, 0).data() == frames[4]  # PRI-MUS 5 against 1.
    photograph(user, "pictures/readers-agreement")
    assert (page.volumes.isVisible(), page.scores.isVisible()) == (True, True)
    for size in (QSize(960, 470), QSize(1366, 768)):
        user.window.resize(size)
        check(user, size)

    user.click(page.adjudicate)
    user.wait()
    become(user, "Cy")
    user.menu("adjudicate")
    assert user.window.reader_button.text() == "Adjudicator: Cy"
    for title in frames[1:]:
        select(user, title)
        user.click(user.window.readers.rows[1].take)
    assert user.case.needle.tip_mm == pytest.approx((10, 13.1), abs=0.01)
    for title in volumes:
        select(user, title)
        user.press("Ctrl+Alt+1")
    user.wait()
    assert user.case.review == "accepted"
    assert user.case.entry.outline.path.parent.name == "Ann"  # It may hold her lesions.
    corrected = paint(user, 0.2)
    assert user.case.review == "unreviewed"
    user.press("Return")
    user.wait()
    assert user.case.title == frames[0]  # The only one that still waits.

    jobs = train_page(user)
    start_job(user, jobs.new_job, "adapt", [*tiny("adapt"), "test_share=0.3"])
    assert jobs.job.state is State.FINISHED, jobs.job.standing
    data = jobs.job.request.data
    with (data / "cases.csv").open(encoding="utf-8-sig") as file:
        rows = {row["case"]: row for row in csv.DictReader(file)}
    names = {case.title: case.scan.export_name for case in user.session.cases}
    left_out = rows.pop(names[frames[0]])
    assert (left_out["train"], left_out["review"]) == ("no", "unsettled")
    assert f"none is final: {names[frames[0]]}." in jobs.view.warning.text()
    assert {(row["adjudicated"], row["review"]) for row in rows.values()} == {("yes", "accepted")}
    assert len({row["author"] for row in rows.values()}) == 1
    trained_on = read_inside(read(data / "masks" / f"{names[volumes[2]]}.nii.gz"))
    assert np.array_equal(trained_on, corrected)
    assert read(data / "frames" / f"{names[frames[19]]}.nrrd").needle.tip_mm == pytest.approx(
        (10, 13.1), abs=0.01
    )
    assert {name: (n.images, n.finished) for name, n in Study(path).readers().items()} == {
        " consensus": (22, 22),
        "Ann": (23, 23),
        "Bo": (23, 23),
    }


def read_inside(image):
    return image.inside_zyx if isinstance(image, Mask) else image.voxels_zyx > 0


def test_the_first_sign_off_asks_for_a_name_and_the_work_so_far_goes_with_it(
    new_user, clinic, no_3d
):
    user = new_user(reader="")
    user.open(clinic.volume("v.nii.gz"))
    drawn = paint(user, 0.5)
    user.press("Alt+4")
    user.menu("sign")
    assert dialog().claim.text().endswith("1 image and 1 entry")
    assert dialog().findChild(Text).text() == "Who is signing off v?"
    user.click(dialog().ok)
    assert dialog().problem.text().startswith("A reader's name has")
    dialog().reject()
    user.activate()
    assert user.case.biopsy.signature is None

    user.menu("sign")
    give_name(user, " Dr  Ann ")
    assert user.window.panel.status.text().startswith("Signed off by Dr Ann")
    assert np.array_equal(user.case.drawn.mask.inside_zyx, drawn)

    become(user, "Bo")
    assert (user.case.drawn, user.case.biopsy.said.log) == (None, ())
    paint(user, 0.2)
    user.press("Alt+2")
    user.press("Ctrl+Shift+C")
    assert bar_lines(user)[0] == "Dr Ann: unreviewed, PRI-MUS 4, signed off"

    become(user, "dr ann")
    assert user.window.panel.status.text().startswith("Signed off by Dr Ann")
    assert np.array_equal(user.case.drawn.mask.inside_zyx, drawn)
    assert drawn_by_others(user) == []


def test_a_name_that_brings_another_reading_on_show_signs_nothing(new_user, clinic, no_3d):
    user = new_user(reader="Ann")
    user.open(volume := clinic.volume("v.nii.gz"))
    paint(user, 0.2)
    other = new_user(reader="")
    other.open(volume)
    other.menu("sign")
    give_name(other, "Ann")
    assert other.window.banner.lines[0].startswith("Not signed off: Ann's own reading")
    assert other.case.biopsy.signature is None


def test_two_windows_with_two_readers_save_the_same_image(new_user, clinic, no_3d):
    volume, users = clinic.volume("v.nii.gz"), [new_user(reader="Ann"), new_user(reader="Bo")]
    for user in users:
        user.open(volume)
    for user, across in zip(users, (0.3, 0.7), strict=True):
        user.activate()
        paint(user, across)
        user.press("Alt+3")
        user.wait()
        assert not user.session.autosaver.failed
    assert list(Study.default().readers()) == ["Ann", "Bo"]


def test_comparing_ends_at_an_image_that_the_reader_has_not_finished(user, clinic, no_3d):
    user.open(clinic.volume("a/1.nii.gz").parent, clinic.volume("a/2.nii.gz"))
    for name in ("Ann", "Bo"):
        become(user, name)
        for title in ("1", "2") if name == "Ann" else ("1",):
            select(user, title)
            paint(user, 0.5)
            user.press("A")
    user.menu("compare")
    assert drawn_by_others(user) == ["reader Ann gland@0"]
    user.press("PgDown")
    user.wait()
    assert (user.case.title, drawn_by_others(user), bar_lines(user)) == ("2", [], [])


def test_combining_asks_about_a_conflict_and_then_shows_the_other_studys_work(
    user, clinic, file_dialog, no_3d
):
    drawn = {}
    for name, across in (("laptop", 0.7), ("desk", 0.3)):
        file_dialog(clinic.folder / f"{name}.trus")
        user.menu("new")
        user.open(clinic.volume(f"{name}/only-{name}.nii.gz"))
        user.open(clinic.volume(f"{name}/{name}.nii.gz", seed="shared"))
        drawn[name] = paint(user, across)
    file_dialog(clinic.folder / "laptop.trus")
    user.menu("combine")
    asked = dialog()
    assert (asked.combine.isEnabled(), len(asked.choices)) == (False, 1)
    asked.choices[0].activated.emit(1)
    user.wait()
    user.click(asked.combine)
    user.wait()
    user.activate()
    assert [case.title for case in user.session.cases] == ["only-desk", "desk", "only-laptop"]
    select(user, "desk")
    assert np.array_equal(user.case.drawn.mask.inside_zyx, drawn["laptop"])
    user.menu("compare")
    assert bar_lines(user) == ["Test reader (2): unreviewed, replaced, and not counted"]
    assert np.array_equal(
        user.case.view.other_readings[0].annotations.mask("gland@0"), drawn["desk"]
    )


def test_the_cores_that_a_reader_draws_are_theirs_until_an_adjudicator_takes_them(
    user, clinic, no_3d
):
    def cores():
        return [(core.key, str(core.grade)) for core in user.case.biopsy.cores.values()]

    def reported():
        (biopsy,) = clinic.report()
        return [(core["pathology"], core["pri_mus"]) for core in biopsy["core_table"]]

    clinic.add(clinic.volume("v.nii.gz"))
    user.open(clinic.path)
    for name, grade, score in (("Ann", "3+4", 4), ("Bo", "4+4", 2)):
        become(user, name)
        assert cores() == []
        place_track(user.session, user.case, (1, 1, 1), (6, 5, score))
        user.session.reader.enter(user.case.biopsy, "Needle 1", Topic.GRADE, grade)
        user.session.reader.score(score)
        user.menu("accept")
        assert cores() == [("Needle 1", grade)]
    assert reported() == [("4+4", 2)]
    (case,) = clinic.cli("evaluate", "readers", clinic.path, "--json").json["cases"]
    assert (case["pri_mus_a"], case["pri_mus_b"]) == (4, 2)
    assert case["tip_distance_mm"] == pytest.approx(2 * 1.25)

    user.menu("adjudicate")
    for action, taken in (("take_2", ("4+4", 2)), ("take_1", ("3+4", 4))):
        user.menu(action)
        assert (cores(), reported()) == ([("Needle 1", taken[0])], [taken])
    for stored, back in ((False, [("Needle 1", "4+4")]), (True, [])):
        if stored:  # As after reopening.
            user.session.undo.clear()
        user.menu("undo")
        assert (cores(), len(user.case.tracks)) == (back, len(back))


def test_the_open_image_drops_one_readers_mask_file_for_the_next(user, clinic, file_dialog, no_3d):
    user.open(clinic.volume("v.nii.gz"))
    file_dialog(mask_file(clinic, "own/m.nii.gz", 3))
    user.menu("mask")
    for name, outlined in (("Bo", False), ("Test reader", True)):
        become(user, name)
        assert (user.case.has_image, bool(user.case.outline)) == (True, outlined)
