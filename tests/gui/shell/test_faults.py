"""After each fault the window says what happened, loses nothing, and goes on."""

import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from tests.faults.test_log import NAME, check, slip
from tests.gui.researcher import start_job, train_page
from tests.gui.shell.test_saving import dab, scan, shows  # noqa: F401
from tests.limits import files_up_to, spare_memory
from tests.phantoms import noise_volume, oblique_grid
from trusviewer import faults
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.domain.volume import Volume
from trusviewer.formats.writing import write
from trusviewer.gui.shell.launch import report_to
from trusviewer.session.loading import changes
from trusviewer.study import database
from trusviewer.study.study import Study

# ruff: noqa: F811  The imported fixture is an argument.
pytestmark = pytest.mark.usefixtures("no_3d")


def said(user):
    return " ".join(user.window.banner.lines)


def saved_elsewhere(user, new_user, file_dialog, path):
    file_dialog(path)
    user.click(user.window.unsaved.buttons["Save elsewhere…"])
    user.wait()
    assert user.window.close()
    again = new_user()
    again.open(path)
    return again


@pytest.mark.parametrize("where", ["handler", "worker"])
def test_an_unexpected_error_is_shown_and_logged(user, scan, where, take_log, monkeypatch, capfd):
    monkeypatch.delenv(faults.DEBUG_VARIABLE)
    user.open(scan)
    with monkeypatch.context() as patch:
        for owner, hook in (
            (sys, "excepthook"),
            (sys, "unraisablehook"),
            (threading, "excepthook"),
        ):
            patch.setattr(owner, hook, getattr(owner, hook))  # So that each is put back.
        report_to(user.window)
        if where == "handler":
            patch.setattr("trusviewer.session.editing.reviewing.set_review", lambda *_: slip(NAME))
            user.press("F")
        else:
            patch.setattr(
                "trusviewer.session.loading.file_opener.open_paths", lambda *_: slip(NAME)
            )
            user.open(scan)
        user.until(lambda: said(user))
    check(said(user), take_log(), *capfd.readouterr())
    assert shows(user, dab(user))


def test_an_image_that_vanishes_is_still_edited_and_its_edits_wait_for_it(new_user, scan):
    user = new_user()
    user.open(scan)
    away = scan.rename(scan.with_name("away"))
    drawn = dab(user)
    assert user.window.close()
    again = new_user()
    again.menu("all")
    assert "it is missing" in said(again)
    away.rename(scan)
    again.open(scan)
    assert shows(again, drawn)


@pytest.mark.parametrize("fault", ["vanishes", "is overwritten", "is cut short"])
def test_work_is_rescued_from_a_study_that(fault, new_user, scan, tmp_path, file_dialog):
    user = new_user()
    first, path = user.open(scan), user.session.study.path
    dab(user)
    user.session.reader.enter(first.biopsy, WHOLE, Topic.PSA, "6.5")
    user.wait()
    if fault == "vanishes":
        path.unlink()
    elif fault == "is overwritten":
        path.write_bytes(b"junk" * 5000)
    else:
        os.truncate(path, 9000)
    drawn = dab(user, (30, 30))
    assert str(path) in user.window.unsaved.text.text()

    write(tmp_path / "other.nrrd", noise_volume())
    assert user.open(tmp_path / "other.nrrd") is not first  # A new file would reuse its id.
    again = saved_elsewhere(user, new_user, file_dialog, tmp_path / "rescued.trus")
    assert "in the old file only" in said(user)
    assert (shows(again, drawn), len(again.session.cases)) == (True, 2)
    assert again.session.reader.sheet.psa_ng_ml == 6.5


def test_a_damaged_study_is_refused_and_the_open_one_stays(user, scan, tmp_path):
    user.open(scan)
    drawn, good = dab(user), user.session.study.path.read_bytes()
    for damaged in (good[:5000], bytes(100) + good[100:], good.replace(b'"image"', b'"im\0ge"')):
        (bad := tmp_path / "bad.trus").write_bytes(damaged)
        user.open(bad)
        assert said(user).startswith(f"{bad}: the study")
        assert (shows(user, drawn), bad.read_bytes() == damaged) == (True, True)


def test_an_edit_outlasts_a_full_disk(new_user, scan):
    user = new_user()
    user.open(scan)
    with files_up_to(2000):
        drawn = dab(user)
    assert "disk" in user.window.unsaved.text.text()
    user.click(user.window.unsaved.buttons["Try again"])
    user.wait()
    assert user.window.close()
    again = new_user()
    again.open(scan)
    assert shows(again, drawn)


def test_a_study_is_not_left_while_an_edit_to_it_may_yet_fail(user, scan, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0)
    case, study, go = user.open(scan), user.session.study, threading.Event()
    user.session.autosaver.in_background(go.wait)
    with closing(sqlite3.connect(study.path)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        user.press("F")
        user.window.open([Study.create(tmp_path / "other.trus").path])
        user.session.cache.after_loading(go.set)
        user.wait()
    assert (user.session.study, list(user.session.autosaver.failed)) == (study, [case])


def test_an_edit_of_a_case_that_is_being_removed_does_not_keep_the_window_open(user, scan):
    def agreed(edits):
        user.session.tasks.post(lambda: user.press("F"))
        user.session.autosaver.in_background(pressed.wait)
        user.session.tasks.post(pressed.set)
        return True

    pressed, case = threading.Event(), user.open(scan)
    changes.remove(user.session, case, agreed)
    user.wait()
    assert (case.review, user.session.cases, user.session.autosaver.failed) == ("flagged", [], {})


def test_an_image_too_large_for_memory_is_not_called_damaged(user, scan, tmp_path):
    grid = oblique_grid((1000, 1000, 300))
    write(large := tmp_path / "large.nrrd", Volume(np.zeros(grid.shape_zyx, np.uint8), grid))
    user.open(scan)
    drawn = dab(user)
    with spare_memory(150 * 2**20):
        user.open(large)
    assert said(user).startswith(f"{large}: there is not enough memory")
    assert shows(user, drawn)


def test_the_models_process_may_run_out_of_memory_or_be_killed(
    new_user, simulated_volumes, take_log
):
    user = new_user(model_process=True)
    case = user.open(min((simulated_volumes / "images").iterdir()))
    user.menu("run")
    drawn, process = dab(user), user.session.models.child._process
    with spare_memory(-(2**27), process.pid):
        user.menu("run")
    assert "memory" in user.window.findings.refusal.text()
    take_log()
    process.kill()
    process.wait()
    user.menu("run")
    assert (case.results.refusal, shows(user, drawn)) == ("", True)


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the trainer in /proc")
@pytest.mark.usefixtures("no_job_outlives_its_test")
def test_a_killed_trainer_is_said_to_be_and_can_be_resumed(
    user, simulated_volumes, monkeypatch, file_dialog
):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)))
    page = train_page(user)
    file_dialog(simulated_volumes)
    user.click(page.new_job.browse)
    start_job(user, page.new_job, "unet", [])
    (supervisor,) = started
    children = Path(f"/proc/{supervisor.pid}/task/{supervisor.pid}/children")
    user.until(children.read_text)
    os.kill(int(children.read_text()), signal.SIGKILL)
    supervisor.wait()
    user.until(page.resume.isEnabled)
    assert "the trainer was killed" in page.view.status.text()
