"""From unlabelled screens, through two readers, to a model's errors and a nameless export."""

import csv
import gzip

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QScrollArea

from tests.biopsies import table
from tests.bmode_cores import QUICK
from tests.export.screens import Screen, rectangle
from tests.formats.dicom.dicom_files import region, save, ultrasound
from tests.frames import SHAPE, still
from tests.gui.conftest import User
from tests.gui.dialogs.test_export_preview import preview
from tests.gui.readers.test_readers import become
from tests.gui.researcher import Researcher, start_job, train_page
from tests.gui.sight.test_small_screens import clipped
from tests.gui.test_walks import new_study
from trusviewer import api
from trusviewer.jobs import process
from trusviewer.jobs.history import State
from trusviewer.jobs.results import trials_of
from trusviewer.metrics.agreement import dice
from trusviewer.training.runner import run_training

pytestmark = pytest.mark.usefixtures("no_3d")
SURNAMES = "Brambleton", "Oxenford", "Pettigrew", "Thackeray", "Wrenfield"
TITLES = [f"{surname}_{site}" for surname in SURNAMES for site in ("LAM", "RBL")]
SECRETS = (*SURNAMES, "Quillfeather", "Ondine", "Fairweather", "Stoneleigh", "903419", "19510302")
SCREEN, LEFT, TOP = (330, 480), 50, 50
TISSUE = rectangle(SCREEN, (LEFT, TOP, LEFT + SHAPE[1] - 1, TOP + SHAPE[0] - 1))
NAMED_ON_TISSUE, UNCALIBRATED, UNSETTLED, READ_ONCE = 2, 4, 1, 9
"""The places in `TITLES` of the frames that are not like the rest."""
ENTRY_MM, TIP_MM = (18, 18), (36, 20)
SIZES = QSize(1366, 690), QSize(960, 470)
"""A maximised window at 1366 x 768, and at 200% on 1920 x 1080."""


def write_stills(folder):
    """Screens with names in their paths, headers and pixels. Returns where each has ink."""
    rows, inks = [], []
    for number, title in enumerate(TITLES):
        (surname, site), screen = title.split("_"), Screen(SCREEN)
        patient, picture = f"7{number // 2}903419", still(number % 6)[0].pixels[0]
        screen.rgb[TISSUE] = 0.8 * (picture if number < 6 else picture[:, ::-1]).reshape(-1, 1)
        screen.write((8, 6), f"{surname.upper()} {patient}").write((8, 308), "St Ondine 19510302")
        if number == NAMED_ON_TISSUE:
            screen.write((120, 90), f"{surname.upper()} {site}")
        fields = {"PatientName": surname, "PatientID": patient, "PatientBirthDate": "19510302"}
        fields |= {"StudyInstanceUID": f"1.2.{patient}", "SeriesInstanceUID": f"1.3.{number + 1}"}
        if number != UNCALIBRATED:
            fields["SequenceOfUltrasoundRegions"] = [region((0, 0, 479, 329), 0.012)]
        save(folder / surname / f"{title}.dcm", ultrasound(screen.pixels()[None], **fields))
        rows.append(f"{patient},{surname},{title},{site},{'4+3,70' if number % 2 else 'benign,'}")
        inks.append(screen.ink)
    table(folder / "Quillfeather.csv", rows, "MRN,Name,Core,Location,Gleason,Involvement (%)")
    return inks


def mark_needles(user, name, count, tip_shift_mm):
    become(user, name)
    user.click(user.window.worklist, user.window.worklist.visualItemRect(first_row(user)).center())
    user.wait()
    user.press("N")
    for number in range(count):
        assert (user.case.title, user.case.needle) == (TITLES[number], None)
        points = np.array([ENTRY_MM, np.add(TIP_MM, (0, tip_shift_mm * number))])
        scale = 0.12 if number == UNCALIBRATED else 1
        user.click_at(user.window.frame_view.panes[0], *(points / scale))
        user.press("Return")
        user.wait()
    assert user.window.status.position.text() == f"{count} of 10 images reviewed"


def first_row(user):
    return user.window.worklist.topLevelItem(0)


def waiting(user):
    """The patients whom the worklist's filter says an adjudicator must still look at."""
    worklist = user.window.worklist
    QTest.keyClicks(worklist.kind, "T")
    patients = [worklist.topLevelItem(row).text(0) for row in range(worklist.topLevelItemCount())]
    QTest.keyClick(worklist.kind, Qt.Key.Key_Home)
    return patients


def check_it_fits(user):
    for size in reversed(SIZES):
        user.window.resize(size)
        user.wait()
        assert (clipped(user.window), user.window.size()) == ([], size)


def approve_every_layout(user):
    dialog = preview(user)
    for row in range(dialog.layouts.count()):
        place = dialog.layouts.visualItemRect(dialog.layouts.item(row))
        user.click(dialog.layouts, place.center())
        user.wait()
        user.click(dialog.approve)
        user.wait()
    user.click(dialog.close_button)
    user.activate()


def secrets_in(folder):
    found = set()
    for path in filter(lambda each: each.is_file(), folder.rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".nrrd":
            header, _, voxels = content.partition(b"\n\n")
            content = header + gzip.decompress(voxels)
        content = (content + str(path.relative_to(folder)).encode()).lower()
        found |= {(path.name, word) for word in SECRETS if word.lower().encode() in content}
    return found


def test_two_readers_mark_screen_captures_and_a_model_is_trained_inspected_and_exported(
    user, file_dialog, tmp_path, monkeypatch
):
    monkeypatch.setattr(process, "enqueue", lambda run: (run.remember(), run_training(run)))
    window, inks = user.window, write_stills(stills := tmp_path / "Stills of Dr Quillfeather")
    new_study(user, file_dialog, tmp_path, stills)
    user.press("Ctrl+R")
    user.wait()
    assert dice(user.case.outline.mask.inside_zyx[0][TISSUE].reshape(SHAPE), still(0)[1]) > 0.8

    mark_needles(user, "Ann Fairweather", 10, 0)
    mark_needles(user, "Bob Stoneleigh", READ_ONCE, 0.3)
    assert waiting(user) == [f"7{number}903419" for number in range(5)]
    train_page(user)
    user.menu("agreement")
    page = window.workspaces.currentWidget().readers
    worst_first = [page.cells.index(row, 0).data() for row in range(page.cells.rowCount())]
    assert [each for each in worst_first if each != TITLES[UNCALIBRATED]] == [
        TITLES[number] for number in (8, 7, 6, 5, 3, 2, 1, 0)
    ]
    figures = {
        page.figures.topLevelItem(row).text(0): page.figures.topLevelItem(row).text(1)
        for row in range(page.figures.topLevelItemCount())
    }
    assert float(figures["Tip distance, mm"]) == pytest.approx(0.3 * 32 / 8, abs=0.01)
    check_it_fits(user)

    user.click(page.adjudicate)
    user.wait()
    pane = window.frame_view.panes[0]
    assert user.case.title == TITLES[8]
    before = pane.geometry(), pane.to_screen(TIP_MM)
    user.click_at(pane, ENTRY_MM, (36, 21))
    user.wait()
    assert len(window.readers.figures.text().splitlines()) == 3
    assert (pane.geometry(), pane.to_screen(TIP_MM)) == before
    user.press("Return")
    user.wait()
    assert window.status.position.text() == "8 images left to adjudicate"
    for title in worst_first[1:]:
        assert user.case.title == title
        if title != TITLES[UNSETTLED]:
            user.click(window.readers.rows[1].take)
        user.click(window.readers.next)
        user.wait()
    assert user.case.title == TITLES[UNSETTLED]
    assert waiting(user) == ["70903419"]

    jobs = train_page(user)
    form = jobs.new_job
    assert (form.recipe.currentText(), form.from_study.text()) == (
        "frame-heatmap",
        "The 10 images in Review: 9 accepted",
    )
    start_job(user, form, "frame-heatmap", [*QUICK, "test_share=0.4"])
    assert form.problem.text().startswith(
        "Held back, since a name may be left in the picture: case00003. Look and approve"
    )
    user.menu("preview_export")
    approve_every_layout(user)
    user.click(form.start)
    user.wait()
    assert jobs.job.state is State.FINISHED, jobs.job.standing
    assert "none is final: case00002." in jobs.view.warning.text()
    assert "Left out, with no pixel size: case00005" in jobs.view.warning.text()
    assert jobs.view.curves.loss.isVisible()
    assert not jobs.view.curves.score.isVisible()  # No patient was spent on validation.
    check_it_fits(user)
    assert jobs.view.findChild(QScrollArea).verticalScrollBar().maximum() == 0
    assert secrets_in(jobs.job.run.path) == set()

    (trial,) = trials_of(jobs.job.run)
    tested = sorted(case["cancer_probability"] for case in trial.cases.values())
    assert trial.card.trained_on.real + len(tested) == 8
    user.click(jobs.next_steps.errors)
    user.wait()
    me = Researcher(user)
    assert me.space.pages["Errors"].isVisible()
    columns = (me.listed(title) for title in ("Case", "Score", "Left out", "Outcome"))
    counted = [row for row in zip(*columns, strict=True) if not row[2]]
    # The job was tested on blanked copies, and Analyse reads the screens with their text.
    assert sorted(float(row[1]) for row in counted) == pytest.approx(tested, abs=0.001)
    for title, score, _, outcome in counted:
        called = float(score) >= trial.card.threshold
        assert outcome.startswith("True") == (called == title.endswith("RBL"))

    user.press("Ctrl+1")
    user.type(window.worklist.search, "case00004")
    assert user.case.title == TITLES[3]  # The second of its patient's frames.

    file_dialog(out := tmp_path / "out")
    user.menu("export")
    assert secrets_in(out) == set()
    with (out / "cases.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [n for n, row in enumerate(rows) if row["train"] == "no"] == [UNSETTLED, UNCALIBRATED]
    assert [n for n, row in enumerate(rows) if row["adjudicated"] == "no"] == [UNSETTLED, READ_ONCE]
    frames = [api.open(out / "frames" / f"{row['case']}.nrrd") for row in rows]
    for frame, ink in zip(frames, inks, strict=True):
        assert not frame.pixels[0][ink].any()
        assert (frame.pixels[0][TISSUE] > 0).mean() > 0.85
    tips = [frames[number].needle.tip_mm for number in (7, 8, READ_ONCE)]
    assert np.allclose(tips, [(36, 22.1), (36, 21), TIP_MM], atol=0.01)


@pytest.mark.parametrize("workspace", ["Analyse", "Train"])
def test_a_window_can_be_destroyed_while_it_shows(qtbot, themed, workspace):
    window, gone = User(qtbot, None).window, []
    window.workspaces.open(workspace)
    window.stop_work()
    window.destroyed.connect(lambda: gone.append(workspace))
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert gone == [workspace]
