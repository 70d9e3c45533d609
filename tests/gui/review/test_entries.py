"""What a reader enters, signs and reports."""

from dataclasses import replace

import openpyxl
from PySide6.QtCore import QPointF
from PySide6.QtGui import QEnterEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests import biopsies
from tests.biopsies import NOTE, ROWS, pages
from tests.gui.tools.test_needles import small_frames
from trusviewer.domain.statements import Topic
from trusviewer.inference.tasks.gland import GLAND
from trusviewer.session.loading.images import outline_of
from trusviewer.session.prediction.running import Answer
from trusviewer.study.records import Result


def two_patients(folder):
    """With no coordinates, so that no 3D picture has to be drawn."""
    rows = [",".join(row.split(",")[:6]) + "," * 6 for row in ROWS]
    return biopsies.table(folder / "t.csv", [*rows, "P8,LAM,Benign,,,3,,,,,,"])


def test_a_case_is_corrected_signed_and_reported_from_the_keyboard(new_user, tmp_path, file_dialog):
    user = new_user()
    user.open(two_patients(tmp_path))
    panel = user.window.panel
    for keys in (".", ".", "Alt+4", "Ctrl+E"):
        user.press(keys)
    for text in ("4 + 5", "12,5", "80", "", NOTE):
        QTest.keyClicks(QApplication.focusWidget(), text + "\t")
    user.press("Ctrl+T")
    QTest.keyClicks(QApplication.focusWidget(), f"Case {NOTE}")
    user.press("Ctrl+Return")
    assert (panel.headline.text(), panel.status.text()[:13]) == (
        "3 of 4 positive, 1 pending",
        "Signed off by",
    )
    for name, kind in (("r.pdf", "PDF"), ("r.xlsx", "names the patient")):
        file_dialog(tmp_path / name, kind)
        user.menu("report")
    (page,) = pages(tmp_path / "r.pdf")
    assert f"2 Right mid 4+5 GG5 12.5 80 4 Corrected from Benign. {NOTE}" in page
    assert (f"Case {NOTE}" in page, "Signed off by" in page, "Both sides" in page) == (True,) * 3
    assert NOTE in [cell.value for cell in openpyxl.load_workbook(tmp_path / "r.xlsx")["Cores"][3]]

    again = new_user()
    again.open(user.session.study.path)
    again.press(".")
    again.press(".")
    panel, row = again.window.panel, again.window.worklist.topLevelItem(0)
    assert [row.text(n) for n in range(4)] == ["P7", "5", "3 of 4?", "signed"]
    assert (panel.form.core.fields[Topic.NOTE].text(), panel.form.notes.toPlainText()) == (
        NOTE,
        f"Case {NOTE}",
    )
    assert "&lt;b&gt;=1+1" in again.window.cores.currentItem().toolTip(0)
    again.menu("restore_core")
    assert (row.text(1), row.text(3), panel.status.text()[:13]) == ("3", "changed", "Changed since")
    again.menu("undo")
    assert (row.text(1), row.text(3)) == ("5", "signed")


def test_half_typed_text_goes_to_its_own_patient(new_user, tmp_path):
    user = new_user()
    first, form = user.open(two_patients(tmp_path)), user.window.panel.form
    user.type(form.psa, "7.5", enter=False)
    QApplication.sendEvent(user.window.volume_view.panes[0], QEnterEvent(*[QPointF(5, 5)] * 3))
    assert form.psa.hasFocus()
    user.press("PgDown")
    assert (form.psa.text(), first.biopsy.said.value("", Topic.PSA)) == ("3", 7.5)
    user.type(form.notes, "last words", enter=False)
    assert user.window.close()
    assert [[s.value for s in scan.said] for scan in user.session.study.scans()] == [
        [7.5],
        ["last words"],
    ]


def test_nonsense_is_refused_and_changes_nothing(user, tmp_path):
    case, form = user.open(two_patients(tmp_path)), user.window.panel.form
    user.press(".")
    user.press(".")
    for field, text, why in (
        (form.core.fields[Topic.GRADE], "2+2", "is not a grade"),
        (form.core.fields[Topic.LENGTH], "4", "needs a core with cancer"),
        (form.core.fields[Topic.INVOLVEMENT], "140", "outside 0 to 100"),
        (form.psa, "1,250", "decimal or thousands"),
        (form.volume, "nan", "not a number"),
    ):
        before = field.text()
        user.type(field, text)
        assert (why in user.window.banner.lines[0], field.text()) == (True, before)
    assert case.biopsy.said.log == ()


def test_two_windows_do_not_overwrite_each_others_findings(new_user, tmp_path, file_dialog):
    first, second = new_user(), new_user()
    for user in (first, second):
        user.activate()
        user.open(two_patients(tmp_path))
    for user, psa in ((first, "7"), (second, "8")):
        user.activate()
        user.type(user.window.panel.form.psa, psa)
        user.wait()
    assert (second.window.unsaved.isVisible(), second.window.panel.form.psa.text()) == (True, "8")
    second.menu("report")
    assert "save the study elsewhere" in second.window.banner.lines[0]
    file_dialog(tmp_path / "copy.trus")
    second.menu("save_as")
    assert not second.window.unsaved.isVisible()
    assert [[s.value for s in u.session.study.scans()[0].said] for u in (first, second)] == [
        [7],
        [7, 8],
    ]


def test_a_frame_with_no_table_can_be_given_a_core(user, tmp_path):
    small_frames(tmp_path, 1)
    user.open(tmp_path)
    for keys in ("Alt+3", "Ins", "Ctrl+E"):
        user.press(keys)
    user.type(QApplication.focusWidget(), "GG2")
    user.wait()
    (scan,) = user.session.study.scans()
    assert (str(scan.entry.core.grade), user.window.cores.topLevelItem(0).text(5)) == ("GG2", "3")
    user.menu("restore_core")
    assert (user.case.entry.core, user.session.study.scans()[0].entry.core) == (None, None)


def test_the_report_gives_the_outline_that_was_on_show(user, tmp_path, file_dialog):
    case, form = user.open(biopsies.patient(tmp_path / "data")), user.window.panel.form
    from_file = form.planimetric.text()
    inside = case.outline.mask.inside_zyx.copy()
    inside[30:] = False
    mask = replace(case.outline.mask, inside_zyx=inside, made_by="a model")
    stored = Result(GLAND.name, 0, case.saving.record.digest, "", *GLAND.pack(mask, case.image))
    answer = Answer(outline_of(mask, "By a model"), stored, "cpu")
    user.session.models.deliver(case, [answer], user.session.settings, asked_for=False)
    assert form.planimetric.text() == from_file
    user.session.models.deliver(case, [answer], user.session.settings)
    user.menu("sign")
    file_dialog(tmp_path / "r.pdf")
    user.menu("report")
    page = pages(tmp_path / "r.pdf")[0]
    assert form.planimetric.text() == f"{mask.volume_ml:.1f} mL, unreviewed" != from_file
    assert (f"Planimetric volume {form.planimetric.text()}" in page, "Signed off by" in page) == (
        True,
        True,
    )
