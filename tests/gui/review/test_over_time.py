"""A patient's biopsies side by side, and one examination's images under one report."""

import threading

import pytest
from PySide6.QtWidgets import QPushButton

from tests import biopsies
from tests.biopsies import pages
from tests.report.test_examination import write_examination
from trusviewer.domain.statements import Topic
from trusviewer.gui.dialogs.history_dialog import HistoryDialog
from trusviewer.gui.dialogs.report_details_dialog import ReportDetailsDialog
from trusviewer.session.loading import case_cache

pytestmark = pytest.mark.usefixtures("no_3d")


def compare(user, tmp_path):
    """Two undated biopsies, of which the one that is listed first has the higher group."""
    rows = ["P7,b,LBL,3+4,7,35", "P7,a,LBL,3+3,5,40"]
    user.open(
        biopsies.table(tmp_path / "t.csv", rows, "patient_id,biopsy_id,site,grade,psa,gland_ml")
    )
    user.click(user.window.panel.history)
    user.wait()
    return user.window.findChild(HistoryDialog)


def marked(user, dialog):
    user.wait()
    groups = [user.window.worklist.topLevelItem(n).text(1) for n in range(2)]
    return [each.text() for each in dialog.changes], groups, user.window.panel.upgrade.text()


UNMARKED = ["", ""], ["2", "1"], ""
MARKED = ["", "Upgrade from group 1 to 2"], ["2 ↑", "1"], "Upgrade from group 1 to 2"


def test_an_upgrade_waits_for_the_readers_word_on_the_order(user, tmp_path):
    dialog = compare(user, tmp_path)
    assert (marked(user, dialog), "is not known" in dialog.ordering.text()) == (UNMARKED, True)
    (earlier,) = [b for b in dialog.findChildren(QPushButton) if b.text() == "Move earlier"]
    user.click(earlier)
    user.click(dialog.confirm)
    assert marked(user, dialog) == MARKED
    user.click(dialog.withdraw)
    assert marked(user, dialog) == UNMARKED


def test_typed_dates_order_biopsies_and_blinded_reading_hides_the_upgrade(user, tmp_path):
    dialog = compare(user, tmp_path)
    user.type(dialog.dates[0], "01/02/2024")
    assert "not one certain date" in dialog.problem.text()
    for number, date in enumerate(("2024-02-01", "3 March 2021")):
        user.type(dialog.dates[number], date)
        user.wait()
    assert marked(user, dialog) == MARKED
    assert [each.text() for each in dialog.dates] == ["2021-03-03", "2024-02-01"]
    dialog.reject()
    user.menu("blinded")
    user.session.reader.choose(next(iter(user.case.biopsy.cores)))
    user.session.reader.score(3)
    assert (user.window.panel.headline.text(), user.window.panel.upgrade.text()) == (
        "1 of 1 positive",
        "",
    )


def test_an_examination_is_one_row_one_sign_off_and_one_report(user, tmp_path, file_dialog):
    user.session.change_settings(author="Ada")
    user.open(write_examination(tmp_path / "in"))
    window, worklist = user.window, user.session.worklist
    assert (window.worklist.topLevelItemCount(), len(worklist.cases)) == (1, 3)
    user.session.select(next(case for case in worklist.cases if case.title == "cine"))
    user.wait()
    for time in (2, 4):
        user.session.show_time(time)
        user.wait()
        user.press("Shift+K")
    user.menu("details")
    dialog = window.findChild(ReportDetailsDialog)
    assert [dialog.images.item(n).text() for n in range(2)] == [
        "Frame 3 of cine",
        "Frame 5 of cine",
    ]
    user.click(dialog.remove)
    user.type(dialog.fields[Topic.OPERATOR], "Dr Who")
    user.activate()
    user.menu("sign")
    file_dialog(tmp_path / "r.pdf")
    user.menu("report")
    text = " ".join(pages(tmp_path / "r.pdf"))
    for words in (
        "Key image: cine, frame 5 of 6",
        "Operator Dr Who",
        "Signed off by Ada",
        "Plane A",
    ):
        assert words in text
    assert ("frame 3" in text, text.count("Prostate ultrasound report")) == (False, 1)
    user.press("Alt+4")
    assert window.panel.status.text().endswith("the examination's other images")


def test_sign_off_is_offered_once_the_examinations_volume_has_loaded(user, tmp_path, monkeypatch):
    rows, headings = ["4471203,1.2.1.3,LBL,3+4"], "patient_id,series_uid,site,grade"
    table = biopsies.table(tmp_path / "t.csv", rows, headings)
    user.open(write_examination(tmp_path / "in"), table)
    (still,) = (case for case in user.session.cases if case.title == "a_still")
    volume, release, restore = still.biopsy.lead.main, threading.Event(), case_cache.restore

    def held(study, scan, *arguments, **options):
        assert scan.id != volume.scan.id or release.wait(60)
        return restore(study, scan, *arguments, **options)

    monkeypatch.setattr(case_cache, "restore", held)
    user.session.select(still)
    user.wait()
    volume.unload()
    user.session.select(still)
    sign = user.window.commands.by_name["sign"]
    offered_early = sign.isEnabled()
    release.set()
    user.wait()
    assert (offered_early, sign.isEnabled()) == (False, True)
