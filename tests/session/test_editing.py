"""Saving, meshing and undo, through a session that has no window."""

import queue
import threading

import numpy as np
import pytest

from tests.phantoms import noise_volume
from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import History
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.formats.writing import write
from trusviewer.session.editing import editor, outlines
from trusviewer.session.editing.copying import carry_on_in_copy
from trusviewer.session.editing.replica import OutlineReplica
from trusviewer.session.loading.file_opener import FileOpener
from trusviewer.session.session import Session
from trusviewer.session.settings import Settings
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study import markup
from trusviewer.study.study import Study

GLAND = markup.key(markup.GLAND)


class Driver:
    """The test's thread stands in for the GUI thread, and takes answers only when it chooses."""

    def __init__(self, path):
        self.mail, self.problems = queue.SimpleQueue(), []
        self.session = Session(self.mail.put, Settings())
        self.session.problems.connect(self.problems.extend)
        FileOpener(self.session).open([path])
        self.wait()
        self.case = self.session.current

    def wait(self):
        while not self.session.tasks.idle:
            self.mail.get(timeout=30)()

    def hold(self, worker):
        release = threading.Event()
        self.session.tasks.start(worker, "", lambda _: release.wait(30), bool, print)
        return release

    def dab(self, x, finish=True):
        self.session.editor.own_layer(self.case, markup.GLAND, "Brush")
        box = slice(0, 1), slice(0, 1), slice(x, x + 1)
        self.case.annotations.paint(GLAND, np.ones((1, 1, 1), bool), box)
        if finish:
            self.session.editor.finish()

    def stored(self, study):
        history = study.record(self.case.scan.id).history
        return painted(markup.annotations_of(self.case.image, history).mask(GLAND))


def painted(mask):
    return np.flatnonzero(mask).tolist()


@pytest.fixture
def driver(tmp_path, monkeypatch):
    monkeypatch.setattr(editor, "meshed", lambda mask: painted(mask.inside_zyx))
    write(tmp_path / "v.nrrd", noise_volume())
    driver = Driver(tmp_path / "v.nrrd")
    yield driver
    driver.session.tasks.close()
    assert driver.problems == []


@pytest.mark.parametrize("failing", [(), (0,), (1, 2), (3,)])
def test_queued_saves_build_on_each_other_and_mend_those_that_failed(driver, monkeypatch, failing):
    session, case, save, numbers = driver.session, driver.case, Study.save, iter(range(9))

    def flaky(*arguments):
        if next(numbers) in failing:
            raise TrusError("the disk is full")
        return save(*arguments)

    monkeypatch.setattr(Study, "save", flaky)
    before, release = case.saving.record, driver.hold(WorkerQueue.SAVE)
    driver.dab(1)
    driver.dab(2)
    session.undo.step(case)
    driver.dab(3)
    release.set()
    session.tasks.mark(WorkerQueue.SAVE)()
    assert case.saving.record is before  # The saving thread has left the case alone.
    driver.wait()
    assert (case.unsaved, case in session.autosaver.failed) == (3 in failing,) * 2
    session.autosaver.retry()
    driver.wait()
    assert (driver.stored(session.study), case.unsaved) == ([1, 3], False)
    assert case.saving.record.revision == session.study.record(case.scan.id).revision


def test_edits_made_before_during_and_after_save_as_all_reach_the_copy(driver, tmp_path):
    session, old = driver.session, driver.session.study
    release = driver.hold(WorkerQueue.SAVE)
    driver.dab(1)
    carry_on_in_copy(session, tmp_path / "copy.trus")
    driver.dab(2)
    driver.dab(3)
    release.set()
    while session.study is old:
        driver.mail.get(timeout=30)()
    driver.dab(4)
    driver.wait()
    driver.dab(5)
    driver.wait()
    assert (driver.stored(old), driver.stored(session.study)) == ([1, 2, 3], [1, 2, 3, 4, 5])
    assert (driver.case.unsaved, session.autosaver.failed) == (False, {})


def test_a_surface_is_made_of_the_finished_edits_and_not_of_the_next_stroke(driver):
    release = driver.hold(WorkerQueue.SHAPE)
    driver.dab(1)
    driver.dab(2, finish=False)
    release.set()
    driver.wait()
    assert driver.case.drawn_surface == [1]


def test_the_replica_follows_edits_undos_and_changes_of_image():
    random, volume, replica = np.random.default_rng(0), noise_volume(), OutlineReplica()
    images = [markup.annotations_of(volume, History()) for _ in range(2)]
    for step in range(300):
        live = images[step // 40 % 2]
        if (choice := random.integers(4)) < 2:
            live.set(GLAND, {"origin": "Drawn here"})
            live.paint(GLAND, random.random(live.shape_zyx) < 0.1)
            live.finish("Brush", "me")
        else:
            (live.undo if choice == 2 else live.redo)()
        if random.random() < 0.5:  # Otherwise this mesh was cancelled.
            mask = replica.gland(volume, live.history)
            assert painted(mask.inside_zyx if mask else []) == painted(live.mask(GLAND))


def test_entries_and_strokes_are_undone_and_redone_in_the_order_made(driver):
    session, case, states = driver.session, driver.case, []

    def state():
        return painted(case.annotations.mask(GLAND)), case.biopsy.said.value(WHOLE, Topic.NOTE)

    for number in (1, 2):
        states.append(state())
        driver.dab(number)
        states.append(state())
        session.reader.enter(case.biopsy, WHOLE, Topic.NOTE, f"note {number}")
    states.append(state())
    for forward, expected in ((False, states[-2::-1]), (True, states[1:])):
        for each in expected:
            session.undo.step(case, forward)
            assert state() == each
        assert not session.undo.can_step(case, forward)


def test_restoring_a_rejected_outline_brings_its_brushwork_back(driver):
    session, case = driver.session, driver.case
    for x, painted in ((3, [3]), (5, [3, 5])):
        driver.dab(x)
        outlines.reject(session, case)
        assert not case.annotations.count(GLAND)
        outlines.reconsider(session, case)
        driver.wait()
        assert np.flatnonzero(case.outline.mask.inside_zyx).tolist() == painted
