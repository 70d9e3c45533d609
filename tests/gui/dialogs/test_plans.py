"""The window asks before it guesses, and can move, merge and undo."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from tests import biopsies
from tests.study.clinic import Clinic
from tests.study.test_people import two_men
from trusviewer.domain.statements import Topic
from trusviewer.gui.dialogs.plan_dialog import PlanDialog
from trusviewer.gui.review.image_details import ImageDetails
from trusviewer.study.plan import Ask

pytestmark = pytest.mark.usefixtures("no_3d")


@pytest.fixture
def clinic(cli, tmp_path):
    return Clinic(cli, tmp_path)


def dialog():
    return QApplication.activeModalWidget()


def pick(user, choice, words):
    """Open a drop-down list with the mouse, and click the entry that holds these words."""
    (index,) = [n for n in range(choice.count()) if words in choice.itemText(n)]
    QTest.mouseClick(choice, Qt.MouseButton.LeftButton)
    view = choice.view()
    user.until(view.isVisible)
    view.scrollTo(place := choice.model().index(index, 0))
    QTest.mouseMove(view.viewport(), at := view.visualRect(place).center())
    user.move(view, at)
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=at)
    assert choice.currentIndex() == index
    user.wait()


def press(user, button):
    assert button.isEnabled()
    user.click(button)
    user.wait()
    user.activate()


def rows(user):
    tree = user.window.worklist
    return [[tree.topLevelItem(n).text(c) for c in (0, 1)] for n in range(tree.topLevelItemCount())]


def test_a_changed_grade_is_shown_before_it_is_applied(user, clinic):
    user.open(clinic.table("t.csv", "007,LBL,", "007,RAM,Benign"))
    assert dialog() is None
    user.press(".")
    user.type(user.window.panel.form.core.fields[Topic.GRADE], "3+3")
    user.menu("sign")
    table = clinic.table("t.csv", "007,LBL,4+5", "007,RAM,Benign")
    for button, group in (("cancel", "1"), ("apply", "5")):
        user.open(table)
        assert (
            "grade from pending to 4+5. A reader had entered 3+3" in dialog().changes.toPlainText()
        )
        press(user, getattr(dialog(), button))
        assert rows(user) == [["007", group]]
    panel = user.window.panel
    assert ("the table now says 4+5" in panel.warning.text(), panel.status.text()[:13]) == (
        True,
        "Changed since",
    )
    user.menu("sign")
    assert "Not signed off. Core 1" in user.window.banner.lines[0]
    user.menu("restore_core")
    user.menu("sign")
    assert (panel.warning.text(), panel.status.text()[:10]) == ("", "Signed off")


@pytest.mark.parametrize(
    ("answer", "listed"),
    [
        ("A new biopsy", [["1 (1/2)", "5"], ["1 (2/2)", "B"]]),
        ("A correction", [["1", "B"]]),
        ("South", [["1", "5"], ["South-1", "B"]]),
    ],
)
def test_the_user_says_whose_rows_they_are(user, clinic, answer, listed):
    user.open(clinic.table("north/t.csv", "1,LBL,4+5"))
    user.open(table := clinic.table("south/t.csv", "1,LBL,Benign"))
    plan = dialog()
    assert (isinstance(plan, PlanDialog), plan.apply.isEnabled()) == (True, False)
    if answer == "South":
        plan.tabs.setCurrentWidget(plan.tables)
        user.type(plan.tables.controls[table, "Centre"], answer)
        user.wait()
    else:
        pick(user, plan.questions.choices[Ask.BIOPSY, "1"], answer)
    press(user, plan.apply)
    assert rows(user) == listed


@pytest.mark.parametrize(("answer", "patients"), [("One person", 1), ("with its biopsy", 2)])
def test_the_user_says_whether_one_id_is_two_people(user, clinic, answer, patients):
    table, adam, boris = two_men(clinic)
    user.open(table, adam)
    panel = user.window.panel
    assert panel.findChild(ImageDetails).person.text() == "Alpha, Adam, born 1950-01-01"
    user.open(boris)
    assert not dialog().apply.isEnabled()
    pick(user, dialog().questions.choices[Ask.PATIENT, "556677"], answer)
    press(user, dialog().apply)
    assert len({name.split()[0] for name, _ in rows(user)}) == patients
    assert "two people" not in panel.warning.text()
    user.menu("blinded")
    assert panel.findChild(ImageDetails).person.text() == ""


def test_a_column_is_mapped_and_an_image_paired_by_hand(user, clinic):
    table = clinic.table("t.csv", "007,LBL,4+5", "008,LBL,Benign", headings="Who,site,grade")
    user.open(clinic.volume("scan.nii.gz").parent)
    plan = dialog()
    assert (plan.tabs.currentWidget(), user.session.cases) == (plan.tables, [])
    pick(user, plan.tables.controls[table, "Column “Who”"], "Patient")
    plan.tabs.setCurrentWidget(images := plan.images)
    user.click(images.list, images.list.visualItemRect(images.list.topLevelItem(0)).center())
    pick(user, images.biopsy, "008")
    user.click(images.pair)
    user.wait()
    assert images.list.topLevelItem(0).text(1) == "patient 008, biopsy 1"
    press(user, plan.apply)
    assert (user.case.entry.patient, bool(user.case.volume), len(rows(user))) == ("008", True, 2)
    user.open(clinic.folder)
    assert dialog() is None


def test_a_table_joins_the_open_image_and_can_be_undone(user, clinic):
    case = user.open(clinic.volume("007.nii.gz"))
    user.type(user.window.panel.form.psa, "7.5", enter=False)
    user.open(clinic.table("t.csv", "007,LBL,4+5", "008,LBL,Benign"))
    assert (user.case, rows(user), user.session.reader.sheet.psa_ng_ml) == (
        case,
        [["007", "5"], ["008", "B"]],
        7.5,
    )
    user.menu("imports")
    assert "007.nii.gz goes to biopsy 1" in dialog().details.toPlainText()
    press(user, dialog().undo)
    assert (user.case, rows(user), user.session.reader.sheet.psa_ng_ml) == (
        case,
        [["007", ""]],
        7.5,
    )


@pytest.mark.parametrize(
    ("what", "listed"),
    [
        ("image", [["007", "5"], ["070", "B"]]),
        ("everything", [["007 (1/2)", "5"], ["007 (2/2)", "B"]]),
    ],
)
def test_an_image_or_a_patient_is_moved(user, clinic, what, listed):
    clinic.volume("070.nii.gz")
    case = user.open(clinic.table("t.csv", "007,LBL,4+5", "070,LBL,Benign").parent)
    user.menu("move")
    move = dialog()
    user.click(getattr(move, what), getattr(move, what).rect().topLeft() + QPoint(8, 8))
    user.type(move.patient.lineEdit(), "007", enter=False)
    press(user, move.move_button)
    assert (rows(user), user.case, user.window.panel.title.text()[:3]) == (listed, case, "007")


def test_a_case_removed_in_another_window_keeps_its_grade_on_screen(
    new_user, clinic, monkeypatch, file_dialog
):
    first, second = new_user(), new_user()
    for user in (first, second):
        user.open(clinic.table("t.csv", "007,LBL,"))
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
    first.menu("remove")
    second.activate()
    second.press(".")
    second.type(second.window.panel.form.core.fields[Topic.GRADE], "4+5")
    second.wait()
    assert ("removed from the study" in second.window.unsaved.text.text(), rows(second)) == (
        True,
        [["007", "5"]],
    )
    file_dialog(clinic.path)
    second.menu("save_as")
    assert (second.window.unsaved.isVisible(), clinic.grades()) == (False, [("007", "4+5")])


@pytest.mark.parametrize("outlined", [True, False])
def test_the_needle_just_drawn_is_edited_and_must_agree_with_its_core(user, tmp_path, outlined):
    folder = biopsies.patient(tmp_path / "data")
    case = user.open(folder / "P7.nrrd", *[folder / "P7_mask.nrrd"] * outlined)
    pane, fields = user.window.volume_view.panes[0], user.window.panel.form.core.fields

    def draw(x):
        ends = (case.volume.grid.index_xyz((x, y, 0)) for y in (8, -8))
        user.press("N")
        user.click_at(pane, *(pane.canvas.point(tuple(end)) for end in ends))

    draw(-15)
    user.press("Ins")
    draw(-45)
    for topic, text in ((Topic.GRADE, "4+3"), (Topic.LENGTH, "40"), (Topic.SITE, "LML")):
        user.type(fields[topic], text)
    assert [(c.site, str(c.grade)) for c in case.biopsy.cores.values()] == [
        ("", "None"),
        ("LML", "4+3"),
    ]
    user.menu("sign")
    length, side = user.window.banner.lines
    assert "Core 2: it has 40 mm of cancer, but its needle is 16." in length
    assert "Core 2: its site is left, but its needle lies right" in side
    for topic, text in ((Topic.LENGTH, "4"), (Topic.SITE, "RML")):
        user.type(fields[topic], text)
    user.menu("sign")
    assert user.window.panel.status.text()[:10] == "Signed off"
