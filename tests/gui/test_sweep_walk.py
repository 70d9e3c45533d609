"""A urologist's walk, from an untidy folder of sweeps and an Excel table to a signed report."""

import re
import shutil
from datetime import datetime

import openpyxl
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from tests.biopsies import pages
from tests.sweeps import EVEN, GLAND_ML, SEMI_AXES_MM, write_sweep
from trusviewer.domain.statements import Topic

HEADINGS = ["MRN", "Patient name", "Date of biopsy", "PSA (ng/ml)", "Core #", "Location"]
HEADINGS += ["Gleason Score", "% core involved", "Cancer length (mm)"]
OBRIEN, MULLER = ("MRN004512", "O'Brien, Seán"), ("MRN007733", "Müller, Hans")
ROWS = [
    (*OBRIEN, datetime(2024, 3, 4), 6.8, 1, "Right base lateral", "BENIGN"),
    (*OBRIEN, "04/03/2024", 6.8, 2, "R apex med", "neg"),
    (*OBRIEN, "4 Mar 2024", 6.8, 3, "Lt mid lateral", "3+4=7", 40, 6),
    (*OBRIEN, "04.03.2024", 6.8, 4, "L apex lat", "HGPIN"),
    (*OBRIEN, "2024-03-04", 6.8, 5, "Target 1 (left apex)", "4+3 (GG3)", "60%", "9,5"),
    (*MULLER, "05.03.2024", "11,2", 1, "RIGHT MID", "Gleason 4+4", 70, 11),
    ("MRN008120", "Nosweep, Nick", "21/03/2024", 4.1, 1, "Left base", "pending"),
]


def save_log(folder, rows):
    book = openpyxl.Workbook()
    for row in (["Prostate biopsy log, March 2024"], [], HEADINGS, *rows):
        book.active.append(row)
    book.save(folder / "Biopsy log MARCH.xlsx")


@pytest.fixture
def folder(tmp_path):
    """Only O'Brien's sweep has masks of its frames, so that his gland is known exactly."""
    folder = tmp_path / "Biopsy clinic (March)"

    def sweep(place, number, patient, name, day, angles):
        who = {"PatientID": patient, "PatientName": name, "SpecificCharacterSet": "ISO_IR 192"}
        uids = {"StudyInstanceUID": f"1.2.{number}", "SeriesInstanceUID": f"1.2.{number}.1"}
        return write_sweep(folder / place, angles, StudyDate=day, **who, **uids)

    own = sweep("O'Brien, Seán - 04.03.2024", 1, "MRN004512", "O'Brien^Seán", "20240304", EVEN)
    shutil.copy(own / "IM20.dcm", own / "IM20 - Copy.dcm")
    (own / "Thumbs.db").write_bytes(bytes(100))
    for place, *facts in (
        ("müller", 2, "mrn007733", "Müller^Hans", "20240305", EVEN[::3]),
        ("New folder (2)", 3, "MRN009001", "Unlisted^Ned", "20240312", EVEN[1::3]),
    ):
        frames = sweep(place, *facts)
        shutil.rmtree(frames.with_name("labels"))
        frames.rename(frames.with_name("0001"))
    shutil.copytree(folder / "müller", folder / "backup of müller")
    save_log(folder, ROWS)
    (folder / "~$Biopsy log MARCH.xlsx").write_bytes(b"\x05admin")
    return folder


def cells(tree, *columns):
    rows = map(tree.topLevelItem, range(tree.topLevelItemCount()))
    return [[row.text(column) for column in columns] for row in rows]


def click_row(user, tree, first_cell):
    item = tree.topLevelItem(cells(tree, 0).index([first_cell]))
    user.click(tree, tree.visualItemRect(item).center())
    user.wait()


def name_the_edge(user, pane, edge, side):
    user.click(pane, pane.edge_boxes()[edge].center())
    user.choose(QApplication.activePopupWidget(), side)
    user.wait()


def test_from_a_folder_of_sweeps_and_a_workbook_to_a_signed_report(
    new_user, folder, file_dialog, tmp_path, opened_outside, no_3d
):
    user = new_user(reader="Dr Ana Roe")
    window, view, panel = user.window, user.window.volume_view, user.window.panel

    file_dialog(folder)
    user.press("Ctrl+Shift+O")
    user.wait()
    plan = QApplication.activeModalWidget()
    said = "\n".join(label.text() for label in plan.tables.findChildren(QLabel))
    assert "\nRow 7: 'HGPIN' is not a grade; write Benign to count it as no cancer" in said
    assert not plan.apply.isEnabled()
    save_log(folder, [["Benign" if cell == "HGPIN" else cell for cell in row] for row in ROWS])
    user.click(plan.tables.controls[folder / "Biopsy log MARCH.xlsx", "again"])
    user.wait()
    user.click(plan.apply)
    user.wait()
    user.activate()

    assert sorted(cells(window.worklist, 0, 1)) == [
        ["MRN004512", "3"],
        ["MRN007733", "4"],
        ["MRN008120", ""],
        ["MRN009001 2024-03-12", ""],
    ]
    (copy,) = window.banner.lines
    assert re.search("backup of müller/0001: it is the same image as .*It is one case", copy)
    click_row(user, window.worklist, "MRN008120")
    assert "This biopsy has no scan" in window.notice.text()
    click_row(user, window.worklist, "MRN007733")
    assert (len(user.case.sweep), panel.form.psa.text()) == (15, "11.2")

    click_row(user, window.worklist, "MRN004512")
    assert cells(window.cores, 1, 2, 3, 4) == [
        ["RBL", "Benign", "", ""],
        ["RAM", "Benign", "", ""],
        ["LML", "3+4 GG2", "6", "40"],
        ["LAL", "Benign", "", ""],
        ["L target", "4+3 GG3", "9.5", "60"],
    ]
    assert window.cores.sizeHintForColumn(1) <= window.cores.columnWidth(1)
    assert not view.needle.isVisible()  # No core has coordinates, so it would be blank.
    frame = view.native.pane
    name_the_edge(user, view.panes[0], "left", "Patient's right")
    name_the_edge(user, frame, "left", "Superior (base)")
    assert frame.letters() == {"left": "S", "right": "I"}
    user.click(panel.form.accept)
    user.wheel(frame, 2)
    user.wait()
    user.press("M")
    user.stroke(frame, (5, 20), (35, 20))
    user.wheel(frame, 2)
    user.wait()
    frame.setFocus()
    user.press("Shift+K")
    user.press("V")

    click_row(user, window.cores, "5")
    user.press("Alt+5")
    click_row(user, window.cores, "4")
    user.press("Ctrl+E")
    for value in ("3+3", "1.5", "10"):
        QTest.keyClicks(window.focusWidget(), value)
        user.press("Tab")
    user.type(panel.form.core.fields[Topic.NOTE], "HGPIN beside it")
    user.click(panel.sign)
    file_dialog(report := tmp_path / "report.pdf")
    user.click(panel.report)
    user.wait()
    assert (opened_outside, window.banner.lines) == ([report], [copy])
    assert ["MRN004512", "signed"] in cells(window.worklist, 0, 3)

    first, *_ = every = pages(report)
    for words in (
        "Name O'Brien, Seán Patient ID MRN004512",
        "Date 2024-03-04",
        "Signed off by Dr Ana Roe",
        "Positive cores 3 of 5 Systematic 2 of 4 Targeted 1 of 1",
        "Highest grade group 3 (4+3) Longest cancer 9.5 mm Side Left",
        "PSA 6.8 ng/mL",
        "Core Site Pathology",
        "2 Right apex medial Benign 3 Left mid lateral 3+4 GG2 6 40",
        "4 Left apex lateral 3+3 GG1 1.5 10 Corrected from Benign. HGPIN beside it",
        "5 Target 1 (left apex) 4+3 GG3 9.5 60 5",
        "Ruler 1 30.0 mm",
    ):
        assert words in first

    def numbers(pattern):
        return [float(each) for each in re.search(pattern, first).groups()]

    length, width, height = (2 * semi for semi in SEMI_AXES_MM)
    volume = numbers(r"Planimetric volume (\S+) mL, accepted, probe radius 12.5 mm")
    assert volume == pytest.approx([GLAND_ML], rel=0.015)
    assert numbers(r"L (\S+) . (\S+) . (\S+) mm") == pytest.approx([width, height, length], abs=1)
    assert numbers(r"density (\S+) ng") == pytest.approx([6.8 / GLAND_ML], rel=0.015)
    pictures = " ".join(every)
    assert "S I Key image: Frame 28 / 45" in pictures
    assert "30.0 mm S I Measurement: Frame 26 / 45" in pictures
    assert "S I A P Sagittal" in pictures  # Left, right, top and bottom, as in the window.
    assert "Core 5" not in pictures  # No picture shows it.
    foot = f"MRN004512, Biopsy 2024-03-04, anonymous case number {user.case.scan.id} "
    assert all(foot in page for page in every)
    assert not re.search("Müller|MRN00[789]|hanged since|unreviewed", pictures)
