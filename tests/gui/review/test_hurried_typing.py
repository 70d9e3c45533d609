"""A value that is typed and signed off in one breath is the value that is signed."""

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests import biopsies
from tests.biopsies import pages
from tests.study.clinic import Clinic
from tests.study.test_people import two_men
from trusviewer.study.planning import addition


@pytest.fixture
def reader(user, tmp_path):
    rows = ["P1,LBL,4+3,", "P2,LBL,3+3,5"]
    user.open(biopsies.table(tmp_path / "t.csv", rows, "patient_id,site,grade,psa"))
    return user


def keys(user, *steps):
    """Each step is a shortcut, or text for whatever has the focus."""
    for step in steps:
        if step.startswith("Ctrl"):
            user.press(step)
        else:
            QTest.keyClicks(QApplication.focusWidget(), step)
        user.wait()
    sheet = user.session.reader.sheet
    return sheet.patient, sheet.psa_ng_ml, bool(sheet.signature)


@pytest.mark.parametrize("typo", [("Ctrl+D", "7.5.1"), (".", "Ctrl+E", "4+6")])
def test_a_refused_entry_stops_the_sign_off(reader, typo):
    if typo[0] == ".":
        reader.press(typo[0])
    assert keys(reader, *typo[-2:], "Ctrl+Return") == ("P1", None, False)
    assert keys(reader, "Ctrl+Return") == ("P1", None, True)


def test_typing_replaces_the_value_and_never_adds_digits_to_it(reader):
    assert keys(reader, "Ctrl+D", "8", "Ctrl+D", "6", "Ctrl+Return") == ("P1", 6, True)
    assert keys(reader, "Ctrl+Z") == ("P1", 6, False)
    assert keys(reader, "Ctrl+D", "Ctrl+PgDown", "6.2", "Ctrl+Return") == ("P2", 6.2, True)


def test_the_tables_psa_stands_beside_a_typed_one(reader, tmp_path, file_dialog):
    keys(reader, "Ctrl+PgDown")
    assert not (listed := reader.window.panel.form.listed_psa).isVisible()
    keys(reader, "Ctrl+D", "6.2", "Ctrl+Return")
    assert (listed.isVisible(), listed.text()) == (True, "Entered; the table gives 5")
    file_dialog(tmp_path / "r.pdf")
    reader.menu("report")
    assert "6.2 ng/mL, entered; the table gives 5" in " ".join(pages(tmp_path / "r.pdf"))


def test_a_patient_who_may_be_two_people_is_not_signed_off(user, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(addition, "ask_about_people", lambda *_: None)
    (clinic := Clinic(cli, tmp_path)).add(*two_men(clinic))
    user.open(clinic.path)
    assert keys(user, "Ctrl+Return") == ("556677", None, False)


def test_a_crowded_panel_scrolls_and_squeezes_no_line(reader):
    reader.press(".")
    keys(reader, "Ctrl+D", "6.2", "Ctrl+Return")
    panel = reader.window.panel
    panel.warning.say("A long warning. " * 30)
    panel.form.density.setText("0.112 ng/mL/mL, by the unreviewed outline")
    reader.wait()
    density = panel.form.density
    assert panel.tabs.currentWidget().verticalScrollBar().maximum() > 0
    assert density.height() >= density.heightForWidth(density.width())
    keys(reader, "Ctrl+T")
    assert panel.form.notes.visibleRegion().boundingRect().height() == panel.form.notes.height()


def test_a_shortcut_leaves_one_field_for_another(reader):
    reader.press(".")
    assert keys(reader, "Ctrl+D", "5", "Ctrl+E", "4+4", "Ctrl+T", "seen", "Ctrl+E")[1] == 5
    assert QApplication.focusWidget().text() == "4+4"


@pytest.mark.parametrize(
    ("retyped", "outcome"), [((), (None, False)), (("Ctrl+D", "9"), (9, True))]
)
def test_a_refusal_outlasts_leaving_the_field_until_it_is_retyped(reader, retyped, outcome):
    keys(reader, "Ctrl+D", "9,9x")
    reader.press("Return")
    assert keys(reader, *retyped, "Ctrl+Return")[1:] == outcome


@pytest.mark.parametrize("key", ["Ctrl+B", "Ctrl+PgDown"])
def test_a_field_that_is_locked_or_hidden_passes_the_typing_to_no_other(reader, key):
    reader.press(".")
    keys(reader, "Ctrl+E", key)
    assert not reader.window.panel.isAncestorOf(QApplication.focusWidget())


def test_typing_adds_to_the_end_of_a_stored_note(reader):
    keys(reader, "Ctrl+T", "One.", "Ctrl+PgDown", "Ctrl+PgUp", "Ctrl+T", " Two.", "Ctrl+D")
    assert reader.session.reader.sheet.note == "One. Two."
