"""Finding cases, reading them blind, and running the models over all of them."""

import shutil

import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QLineEdit

from tests import biopsies
from tests.gui.drawn import has_map
from tests.phantoms import noise_volume
from trusviewer.formats.writing import write
from trusviewer.report import colours
from trusviewer.session.prediction import running


def listed(tree):
    rows = map(tree.topLevelItem, range(tree.topLevelItemCount()))
    return [[row.text(column) for column in range(tree.columnCount())] for row in rows]


@pytest.fixture
def frames(simulated_cores, tmp_path):
    """Two cores each of two patients. The first core is given a grade that can be looked for."""
    paths = sorted((simulated_cores / "frames").iterdir())[:4]
    for path, name in zip(paths, "abcd", strict=True):
        shutil.copy(path, tmp_path / f"{name}.nrrd")
    rows = ["P1,a,LBL,5+4,77", "P1,b,RAM,Benign,", "P2,c,LBL,Benign,", "P2,d,RAM,3+3,5"]
    return biopsies.table(
        tmp_path / "t.csv", rows, "patient_id,core_id,site,grade,pct_cancer"
    ).parent


def test_search_filter_and_sort_lead_the_paging(user, tmp_path):
    rows = ["P10,1,3+3", "P9,1,Benign", "P9,2,4+4", "P9,2,Benign", "P11,1,", "P12,1,GS7"]
    user.open(biopsies.table(tmp_path / "t.csv", rows, "patient_id,biopsy_id,grade"))
    worklist = user.window.worklist
    assert listed(worklist) == [
        ["P10", "1", "1 of 1", ""],
        ["P9 (1/2)", "B", "0 of 1", ""],
        ["P9 (2/2)", "4", "1 of 2", ""],
        ["P11", "", "pending", ""],
        ["P12", "2/3", "1 of 1", ""],
    ]

    def names():
        return [row[0] for row in listed(worklist)]

    user.menu("sort_Name")
    assert names() == ["P9 (1/2)", "P9 (2/2)", "P10", "P11", "P12"]
    header = worklist.header()
    for _ in range(2):
        QTest.mouseClick(
            header.viewport(),
            Qt.MouseButton.LeftButton,
            pos=QPoint(header.sectionPosition(1) + 15, 5),
        )
    assert names() == ["P9 (2/2)", "P12", "P10", "P9 (1/2)", "P11"]
    QTest.keyClicks(worklist.kind, "G")
    assert names() == ["P9 (2/2)", "P12"]
    seen = []
    for _ in range(3):
        user.press("PgDown")
        seen.append(user.window.panel.title.text())
    assert seen == ["P9\nBiopsy 2 of 2 (2)", "P12\nBiopsy 1", "P12\nBiopsy 1"]
    user.type(worklist.search, "p9")
    assert (names(), user.case.biopsy.place) == (["P9 (2/2)"], (2, 2))


def test_blinded_reading_hides_each_answer_until_its_score(new_user, frames):
    user = new_user()
    user.open(frames)
    user.menu("run_all")
    window, case = user.window, user.case
    score = window.findings.figure.text()

    def on_screen():
        texts = [
            w.text()
            for kind in (QLabel, QLineEdit)
            for w in window.findChildren(kind)
            if w.isVisible()
        ]
        child = window.worklist.item_of(case)
        return str(
            [texts, listed(window.cores), listed(window.worklist), child.text(1), child.text(2)]
        )

    assert all(words in on_screen() for words in ("5+4", "77", score, "1 of 2"))
    user.press("Ctrl+B")
    assert [
        w for w in ("5+4", "'77", "'5'", f"{score}'", "Benign", "1 of 2") if w in on_screen()
    ] == []
    assert (has_map(window.frame_view.panes[0]), window.strip.count()) == (False, 0)
    assert {
        look(row)
        for row in user.session.reader.sheet.rows
        for look in (colours.by_model, colours.by_pathology)
    } == {colours.HIDDEN}
    QTest.keyClicks(window.worklist.kind, "C")
    assert listed(window.worklist) == []
    user.menu("report")
    assert ("hidden" in window.banner.lines[0], window.panel.sign.isEnabled()) == (True, False)

    user.press("Alt+2")
    user.press("Alt+5")
    assert [row[2:] for row in listed(window.cores)] == [
        ["5+4 GG5", "", "77", "5", score],
        ["Hidden", "", "", "", ""],
    ]
    assert (has_map(window.frame_view.panes[0]), window.panel.headline.text()) == (
        True,
        "Blinded",
    )
    assert "PRI-MUS 5 (blind 2)" in window.panel.form.core.remark.text()
    user.press(".")
    user.press("Alt+1")
    assert window.panel.headline.text() == "1 of 2 positive"
    user.session.change_settings(author="A second reader")
    user.wait()

    second = new_user()
    second.open(user.session.study.path)
    assert [row[2:] for row in listed(second.window.cores)] == [["Hidden", "", "", "", ""]] * 2
    second.press("Ctrl+B")
    assert all(row[6] for row in listed(second.window.cores))


def test_a_batch_gives_way_to_the_open_case_and_resumes(user, frames, monkeypatch, slow_model):
    started, held = [], running.run
    monkeypatch.setattr(
        running,
        "run",
        lambda request, progress: (
            started.append(request.scan.entry.name) or held(request, progress)
        ),
    )
    user.open(frames)
    a, _, c, d = user.session.cases
    user.session.select(d)
    user.wait()
    user.press("Ctrl+Alt+R")
    user.until(lambda: started == ["d"])
    user.session.select(a)
    user.until(lambda: a.loaded)
    user.press("Ctrl+R")
    user.until(lambda: started == ["d", "a"])
    user.session.select(c)

    def stop():
        if c.results.scored:
            c.changed.disconnect(stop)
            QTimer.singleShot(0, user.window.status.cancel.click)

    c.changed.connect(stop)
    slow_model.set()
    user.wait()
    assert (started[2], len(user.session.study.latest_results())) == ("c", 2)

    started.clear()
    user.menu("batch")
    assert (started, len(user.session.study.latest_results())) == (["d", "b"], 4)
    assert user.window.status.position.text() == "The models ran on 2 of 4 images"


def test_paging_follows_a_walk_until_a_case_outside_it_is_chosen(user, tmp_path):
    for name in "abcd":
        write(tmp_path / f"{name}.nrrd", noise_volume())
    user.open(tmp_path)
    a, b, c, d = user.session.cases
    user.session.worklist.walk = [d, a, c]
    seen = []
    for key in ("PgDown", "PgDown", "PgUp", "PgUp"):
        user.press(key)
        seen.append(user.case)
    assert seen == [c, c, a, d]
    user.session.select(b)
    user.press("PgDown")
    assert (user.session.worklist.walk, user.case) == (None, c)
