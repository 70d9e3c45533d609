"""Undo puts sign-offs and entries back as they were made, and takes a joined step back whole."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from PySide6.QtWidgets import QMessageBox

from tests import biopsies
from tests.gui.review.test_drawn_cores import draw, opened
from trusviewer.domain.statements import WHOLE, Statement, Topic
from trusviewer.session.editing import calibration, matching
from trusviewer.session.review import biopsy_review, summary
from trusviewer.session.review.conflicts import conflicts
from trusviewer.session.worklist import grouped

pytestmark = pytest.mark.usefixtures("no_3d")
CHANGED = "changed since signed"


@pytest.fixture
def slow_clock(monkeypatch):
    """Each entry is made a minute after the last."""

    class Clock(datetime):
        minutes = 0

        @classmethod
        def now(cls, zone):
            cls.minutes += 1
            return datetime.now(zone) + timedelta(minutes=cls.minutes)

    monkeypatch.setattr(biopsy_review, "datetime", Clock)


def table(tmp_path, grade):
    rows = "P7,RBL,Benign", f"P7,LBL,{grade}"
    return biopsies.table(tmp_path / "data/cores.csv", rows, "patient_id,site,grade")


@pytest.fixture
def listed(user, tmp_path):
    (tmp_path / "data").mkdir()
    return user.open(table(tmp_path, "3+3")).biopsy


def reported(user, cli):
    user.wait()
    (biopsy,) = cli("report", user.session.study.path, "--json", "--keep-identity").json["biopsies"]
    return biopsy


def foot(user):
    return user.window.status.position.text()


def add_table(user, cli, path):
    assert cli("study", "add", user.session.study.path, path, "--pair", "suggested").status == 0


def test_a_sign_off_of_an_earlier_table_comes_back_as_changed_and_saving_goes_on(
    user, listed, tmp_path, cli, slow_clock
):
    user.menu("sign")
    first = reported(user, cli)["signed_at"]
    add_table(user, cli, table(tmp_path, "4+4"))
    user.open(user.session.study.path)
    user.menu("sign")
    assert reported(user, cli)["signed_at"] != first
    user.menu("undo")
    user.session.reader.enter(user.case.biopsy, WHOLE, Topic.NOTE, "later")
    found = reported(user, cli)
    assert (found["status"], found["signed_at"], found["case_note"]) == (CHANGED, first, "later")
    assert not user.window.unsaved.isVisible()


def test_a_refused_sign_off_holds_up_no_other_entry(user, listed, tmp_path, cli):
    add_table(user, cli, table(tmp_path, "4+4"))
    user.window.commands.by_name["sign"].trigger()
    user.session.reader.enter(listed, WHOLE, Topic.NOTE, "later")
    found = reported(user, cli)
    assert (found["signed_at"], found["case_note"], listed.signature) == (None, "later", None)
    (line,) = user.window.banner.lines
    assert ("changed since it was opened" in line, user.window.unsaved.isVisible()) == (True, False)
    user.menu("undo")
    assert not user.session.undo.can_step(user.case)


def test_undo_and_redo_bring_each_sign_off_back_with_its_own_time(user, listed, cli, slow_clock):
    def signed():
        found = reported(user, cli)
        return found["status"], found["signed_at"]

    user.menu("sign")
    first = signed()[1]
    user.session.reader.enter(listed, WHOLE, Topic.PSA, "7")
    user.menu("sign")
    second = signed()[1]
    for action, said, state in (
        ("undo", "Undone: the change to the sign-off", (CHANGED, first)),
        ("undo", "Undone: the change to the PSA", ("signed", first)),
        ("redo", "Redone: the change to the PSA", (CHANGED, first)),
        ("redo", "Redone: the change to the sign-off", ("signed", second)),
    ):
        user.menu(action)
        assert (foot(user), signed()) == (said, state)


def test_another_persons_sign_off_and_note_stay_theirs(new_user, user, listed, cli):
    study, then = user.session.study, "2025-03-04T05:06:07+00:00"
    note = Statement(WHOLE, Topic.NOTE, "theirs", "Bo", then)
    study.state(listed.key, (), [note, replace(note, topic=Topic.SIGNED, value="{}")])
    biopsy = (user := new_user()).open(study.path).biopsy
    before = reported(user, cli)
    user.session.reader.enter(biopsy, WHOLE, Topic.NOTE, "mine")
    user.session.reader.say(biopsy, {(WHOLE, Topic.SIGNED): summary.seal(biopsy)})
    for _ in range(2):
        user.menu("undo")
    assert (reported(user, cli), before["signed_by"]) == (before, "Bo")
    assert biopsy.said.latest(WHOLE, Topic.NOTE).repeats(note)


def test_undoing_the_settling_of_a_conflict_brings_the_conflict_back(user, listed, tmp_path, cli):
    user.session.reader.enter(listed, key := list(listed.cores)[1], Topic.GRADE, "3+4")
    user.wait()
    add_table(user, cli, table(tmp_path, "4+4"))
    biopsy = user.open(user.session.study.path).biopsy
    user.session.reader.enter(biopsy, key, Topic.GRADE, "5+5")
    assert not conflicts(biopsy)
    user.menu("undo")
    assert "the table now says" in reported(user, cli)["conflicts"]


def test_discarding_names_what_would_be_lost(user, listed, monkeypatch):
    theirs = Statement(WHOLE, Topic.PSA, 7.0, "Bo", "2025-03-04T05:06:07+00:00")
    user.session.study.state(listed.key, (), [theirs])
    second = list(listed.cores)[1]
    user.session.reader.say(listed, {(WHOLE, Topic.PSA): 8.0, (second, Topic.PRI_MUS): 4})
    user.wait()
    asked = []
    monkeypatch.setattr(
        QMessageBox, "question", lambda *a: asked.append(a[2]) or QMessageBox.StandardButton.Discard
    )
    user.click(user.window.unsaved.buttons["Discard…"])
    assert asked[0].endswith("P7: the PSA, the PRI-MUS score of core 2")


def test_swapped_sides_are_named_and_undo_says_that_they_stay(user, tmp_path):
    case = opened(user, tmp_path)
    user.menu("sign")
    sides = case.volume.orientation
    calibration.set_orientation(user.session, case, sides.naming(0, False, sides.letters[0]))
    user.wait()
    assert user.window.panel.status.text().endswith(": the orientation")
    (unopened,) = grouped(map(type(case), user.session.study.scans()))
    assert summary.changed_since_signed(unopened) == ["the orientation"]
    user.menu("undo")
    assert foot(user).endswith("sign-off. The calibration and orientation stay as they are")


def test_after_reopening_a_needle_takes_its_blank_core_with_it(new_user, user, tmp_path):
    case = opened(user, tmp_path)
    for x in (-13, -47, -37):
        draw(user, x, 12)
    user.menu("delete")
    user.session.reader.enter(case.biopsy, "Needle 1", Topic.GRADE, "3+4")
    user.wait()
    study = user.session.study.path
    for action, counts in (("undo", [(3, 3), (2, 2), (1, 1), (0, 1)]), ("redo", [(1, 1), (2, 2)])):
        case = (user := new_user()).open(study)
        for expected in counts:
            user.menu(action)
            assert (len(case.tracks), len(case.biopsy.cores)) == expected


def test_after_reopening_a_match_is_taken_back_whole_or_not_at_all(new_user, user, tmp_path, cli):
    def reopened():
        user.wait()
        (again := new_user()).open(user.session.study.path)
        return again

    def state():
        return reported(user, cli), [track.name for track in user.case.tracks]

    opened(user, tmp_path)
    for x in (-47, -13):
        draw(user, x, 12)
        user.session.reader.score(4)
    user.wait()
    add_table(user, cli, table(tmp_path, "4+4"))
    user = reopened()
    unmatched, keys = state(), list(user.case.biopsy.cores)
    matching.match(user.session, user.case, {"Needle 1": keys[0], "Needle 2": keys[1]})
    matched = state()
    assert matched != unmatched
    for action, expected in (("undo", unmatched), ("redo", matched)):
        user = reopened()
        user.menu(action)
        assert (state(), "Match the drawn cores, with" in foot(user)) == (expected, True)

    user.session.reader.say(user.case.biopsy, {(keys[1], Topic.PRI_MUS): 5})
    user.session.undo.clear()
    rescored = state()
    user.menu("undo")
    assert state() == rescored
    assert "PRI-MUS score of core 2, which has changed since" in user.window.banner.lines[0]


def test_a_match_that_carried_another_persons_score_is_not_undone(new_user, tmp_path, cli):
    opened(user := new_user(reader=""), tmp_path)
    draw(user, -47, 12)
    user.session.reader.score(4)
    user.wait()
    add_table(user, cli, table(tmp_path, "4+4"))
    case = (again := new_user(reader="")).open(user.session.study.path)
    matching.match(again.session, case, {"Needle 1": (key := next(iter(case.biopsy.cores)))})
    again.session.change_settings(author="Ann")
    again.wait()
    again.menu("undo")
    assert [track.name for track in again.case.tracks] == [key]
    assert again.window.banner.lines[0].endswith("which is another person's")
