"""TRUSVIEWER_ACTIONS=10000 makes the run long, and TRUSVIEWER_SEED makes it another."""

import faulthandler
import os
import re
import shutil
import sys
import threading
from collections import Counter

import numpy as np
import pytest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from tests.biopsies import HEADINGS, table
from tests.bmode_cores import sweep_with_a_patch, write_cores
from tests.evaluation import cohorts
from tests.formats.dicom.dicom_files import save, ultrasound
from tests.frames import cine, written
from tests.gui.sweeps.fans import write_biopsy
from tests.gui.tools.test_needles import small_frames
from tests.gui.wanderer import HANG_S, Wanderer
from tests.labels.files import segmentation
from tests.phantoms import l_mask, noise_volume
from trusviewer.formats.writing import write
from trusviewer.jobs import process
from trusviewer.jobs.run import RunFolder
from trusviewer.session.tasks import WorkerQueue

ACTIONS = int(os.environ.get("TRUSVIEWER_ACTIONS", 500))
A_SITTING = 500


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
    write_cores(folder / "bmode", 2)
    sweep_with_a_patch(folder / "patched")
    written(loose / "gland-cine.nrrd", cine([0, 1, None, 2])[0])
    segmentation(loose / "v-lesion.seg.nrrd", l_mask().grid, (l_mask().inside_zyx[::-1], "Tumor"))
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


def histories(session):
    return {case: case.annotations.history for case in session.cases if case.annotations}


def assert_each_case_has_its_own(user):
    """The panes show the chosen case, and each case's outlines and labels lie on its own image."""
    session = user.session
    assert {pane.case for pane in user.window.views.shown.panes if pane.isVisible()} <= {
        session.current,
        None,
    }
    for case in filter(lambda each: each.image, session.cases):
        for outline in case.outlines:
            assert outline.mask.grid.size_xyz[:2] == case.image.grid.size_xyz[:2], case.title
        for region in case.labels if case.annotations else ():
            assert all(s.whole_zyx == case.annotations.shape_zyx for s in region.shapes.values())


def shown_of(case):
    """What a reader would report of a case. A cine's is of the picture on show, so is left out."""
    labels = {each.label for each in case.labels}
    # Frames stand in a sweep only once it has been on show, and have no track until then.
    tracks = [each for each in case.tracks if each.drawn or not case.sweep]
    shown = {"review": case.review, "labels": labels, "tracks": tracks}
    shown["signature"] = case.biopsy and case.biopsy.signature
    if case.volume or len(case.frame.pixels) == 1:
        outline, score = case.outline, case.shown_score
        shown["outline"] = outline and (outline.origin, int(outline.mask.inside_zyx.sum()))
        shown["score"] = score and round(score.cancer_probability, 3)
        shown["heatmap"] = case.shows_heatmap
    return shown


def test_random_use_breaks_nothing_and_the_study_reopens_with_every_edit(
    new_user, inputs, heatmap_runs, tmp_path, monkeypatch
):
    wanderer = Wanderer(os.environ.get("TRUSVIEWER_SEED", "0"), heatmap_runs.plain)
    witness, tally = Witness(), Counter()
    wanderer.answer_dialogs(monkeypatch, inputs, tmp_path / "out")
    monkeypatch.setattr(process, "enqueue", RunFolder.remember)
    monkeypatch.chdir(tmp_path)
    threads = set(threading.enumerate())

    def sit_down(*paths, unasked=True):
        user = wanderer.user = new_user(model_process=ACTIONS > A_SITTING, unasked=unasked)
        user.session.worklist.case_changed.connect(witness.look)
        user.open(*paths)
        return user, user.session

    user, session = sit_down(*inputs.iterdir())
    for first in range(0, ACTIONS, A_SITTING):
        for number in range(first, min(first + A_SITTING, ACTIONS)):
            faulthandler.dump_traceback_later(HANG_S, exit=True, file=sys.__stderr__)
            tally["in flight"] += not session.tasks.idle
            tally["a model in flight"] += bool(session.tasks.active(WorkerQueue.MODEL))
            chosen, before = session.current, histories(session)
            print(number, chosen and chosen.title, did := wanderer.act())
            if re.search(r"draw 0\.", did) and chosen is session.current:
                now = histories(session)
                assert {case for case in now if now[case] is not before.get(case)} <= {chosen}
            QApplication.processEvents()
            assert_each_case_has_its_own(user)
            if not session.editor.is_editing:  # During a stroke, only the panes repaint.
                assert_nothing_is_stale(user.window)
            if number % 100 == 50:  # Or no model would ever finish.
                wanderer.let_work_end()
        while over := QApplication.activePopupWidget() or QApplication.activeModalWidget():
            over.close()
        session.display.playing = False
        if session.adjudicating:  # The next window opens as the reader.
            user.menu("adjudicate")
        annotated = {scan_id for scan_id, _ in witness.seen}
        session.select(next(case for case in session.cases if case.scan.id in annotated))
        user.wait()
        shown = {
            (case.scan.id, case.saving.record.reader): shown_of(case)
            for case in session.cases
            if case.annotations
        }
        assert user.window.close(), session.autosaver.failed
        assert set(threading.enumerate()) == threads

        listed = {case.scan.id for case in session.cases}
        said = {biopsy.key: biopsy.said.log for biopsy in session.worklist.biopsies}
        last_view = session.study
        user, session = sit_down(session.study.path, unasked=False)
        kept = {case.scan.id for case in session.cases}
        assert len((listed | {scan_id for scan_id, _ in witness.seen}) - kept) <= wanderer.removals
        assert {key: last_view.statements(key) for key in said} == said
        for case in list(session.cases):
            session.select(case)
            user.wait()
            assert case.loaded, case.load_error
            if then := shown.get((case.scan.id, case.saving.record.reader)):
                assert shown_of(case) == then, f"{case.title} reopened differently"
                tally["reopened"] += 1
        session.change_settings(outline_on_opening=True)
    faulthandler.cancel_dump_traceback_later()

    tally["edits"] = sum(len(each.history.edits) for each in witness.seen.values())
    tally["entries"] = sum(map(len, said.values()))
    tally["results"], tally["comparisons"] = len(session.study.latest_results()), witness.compared
    print(dict(wanderer.done), dict(tally))
    print(Counter(edit.label for each in witness.seen.values() for edit in each.history.edits))
    assert tally["edits"] > ACTIONS / 100
    assert min(tally["entries"], tally["comparisons"], tally["reopened"]) > 0
