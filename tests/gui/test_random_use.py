"""TRUSVIEWER_ACTIONS=10000 makes the run long, and TRUSVIEWER_SEED makes it another."""

import faulthandler
import os
import shutil
import sys
import threading
from collections import Counter

import numpy as np
import pytest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from tests.biopsies import HEADINGS, table
from tests.evaluation import cohorts
from tests.formats.dicom.dicom_files import save, ultrasound
from tests.gui.sweeps.fans import write_biopsy
from tests.gui.tools.test_needles import small_frames
from tests.gui.wanderer import Wanderer
from tests.phantoms import l_mask, noise_volume
from trusviewer.formats.writing import write
from trusviewer.jobs import process
from trusviewer.jobs.run import RunFolder
from trusviewer.session.tasks import WorkerQueue

ACTIONS = int(os.environ.get("TRUSVIEWER_ACTIONS", 500))
A_SITTING, HANG_S = 500, 300


@pytest.fixture
def inputs(tmp_path, simulated_volumes, simulated_cores):
    """Small images of each kind, and a cohort of each kind that the models accept."""
    folder = tmp_path / "in"
    loose = small_frames(folder / "loose", 2)
    write(loose / "v.nrrd", noise_volume())
    write(loose / "v_mask.nrrd", l_mask())
    write(loose / "only-a-mask.nrrd", l_mask())
    save(loose / "cine.dcm", ultrasound(noise_volume().voxels_zyx, FrameTime=5))
    rows = ["v,one,LBL,3+4,-11,9,35,-9,19,44", "v,cine,RAM,Benign,,,,,,", "w,two,,,1,2,3,4,5,6"]
    table(loose / "t.csv", rows, "patient_id,core_id,site,grade," + HEADINGS.partition("psa,")[2])
    cohorts.framed_cohort(folder, simulated_cores, cohorts.cores_of(simulated_cores)[:3])
    write_biopsy(folder / "swept")
    for kind in ("images", "masks"):
        (folder / "glands" / kind).mkdir(parents=True)
        shutil.copy(min((simulated_volumes / kind).iterdir()), folder / "glands" / kind)
    return folder


def work_of(annotations):
    """All that a person has done to an image, in a form that compares."""
    history, fields = annotations.history, {k: v for k, v in annotations.fields.items() if v}
    masks = {key: np.packbits(annotations.mask(key)).tobytes() for key in annotations.reach}
    edits = [(edit.label, edit.author, edit.time) for edit in history.edits]
    return fields, {key: bits for key, bits in masks.items() if any(bits)}, edits, history.position


class Witness:
    """Remembers what was on screen, and compares it whenever an image comes back from the study."""

    def __init__(self):
        self.seen, self.geometries, self.compared = {}, {}, 0

    def look(self, case):
        if now := case.annotations:
            before = self.seen.setdefault(key := (case.scan.id, case.saving.record.reader), now)
            geometry = case.sweep and case.sweep.geometry
            then, self.geometries[key] = self.geometries.get(key), geometry
            if before is not now:
                # A sweep's new geometry moves every voxel and point, and must keep every edit.
                kept = slice(0 if geometry == then else 2, None)
                assert work_of(now)[kept] == work_of(before)[kept], f"{case.title} lost an edit"
                self.seen[key], self.compared = now, self.compared + 1


def on_screen(window):
    widgets = (*window.findChildren(QLabel), *window.findChildren(QAbstractButton))
    shown = {(each, each.text(), each.isEnabled()) for each in widgets if each.isVisible()}
    return shown | {name for name, action in window.commands.by_name.items() if action.isEnabled()}


def assert_nothing_is_stale(window):
    """The window refreshes only what a change needs, so refreshing all must change nothing."""
    before = on_screen(window)
    window.refresh()
    assert not (stale := on_screen(window) ^ before), str(stale)


def finish_what_is_under_way(user):
    """The window need not become idle, as a cine may be playing."""
    for task in user.session.tasks.active(*WorkerQueue):
        print("waiting for", task.label)
        user.qtbot.waitUntil(lambda task=task: task.ended, timeout=1000 * HANG_S)


def test_random_use_breaks_nothing_and_the_study_reopens_with_every_edit(
    new_user, inputs, tmp_path, monkeypatch
):
    wanderer, witness, tally = (
        Wanderer(os.environ.get("TRUSVIEWER_SEED", "0")),
        Witness(),
        Counter(),
    )
    wanderer.answer_dialogs(monkeypatch, inputs, tmp_path / "out")
    monkeypatch.setattr(process, "enqueue", RunFolder.remember)
    monkeypatch.chdir(tmp_path)
    threads = set(threading.enumerate())

    def sit_down(*paths):
        user = wanderer.user = new_user(model_process=ACTIONS > A_SITTING, unasked=True)
        user.session.worklist.case_changed.connect(witness.look)
        user.open(*paths)
        return user, user.session

    user, session = sit_down(*inputs.iterdir())
    for first in range(0, ACTIONS, A_SITTING):
        for number in range(first, min(first + A_SITTING, ACTIONS)):
            faulthandler.dump_traceback_later(HANG_S, exit=True, file=sys.__stderr__)
            tally["in flight"] += not session.tasks.idle
            tally["a model in flight"] += bool(session.tasks.active(WorkerQueue.MODEL))
            print(number, session.current and session.current.title, wanderer.act())
            QApplication.processEvents()
            if not session.editor.is_editing:  # During a stroke, only the panes repaint.
                assert_nothing_is_stale(user.window)
            if number % 100 == 50:  # Or no model would ever finish.
                finish_what_is_under_way(user)
        while over := QApplication.activePopupWidget() or QApplication.activeModalWidget():
            over.close()
        assert user.window.close(), session.autosaver.failed
        assert set(threading.enumerate()) == threads

        listed = {case.scan.id for case in session.cases}
        said = {biopsy.key: biopsy.said.log for biopsy in session.worklist.biopsies}
        last_view = session.study
        user, session = sit_down(session.study.path)
        kept = {case.scan.id for case in session.cases}
        assert len((listed | {scan_id for scan_id, _ in witness.seen}) - kept) <= wanderer.removals
        assert {key: last_view.statements(key) for key in said} == said
        for case in list(session.cases):
            session.select(case)
            user.wait()
            assert case.loaded, case.load_error
    faulthandler.cancel_dump_traceback_later()

    tally["edits"] = sum(len(each.history.edits) for each in witness.seen.values())
    tally["entries"] = sum(map(len, said.values()))
    tally["results"], tally["comparisons"] = len(session.study.latest_results()), witness.compared
    print(dict(wanderer.done), dict(tally))
    assert tally["edits"] > ACTIONS / 100
    assert min(tally["entries"], tally["comparisons"]) > 0
