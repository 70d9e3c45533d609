import shutil
import sqlite3

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication, QMessageBox

from tests.phantoms import noise_volume, oblique_grid
from trusviewer.formats.writing import write
from trusviewer.study import database


@pytest.fixture
def scan(tmp_path):
    write(path := tmp_path / "work/images/v.nrrd", noise_volume(oblique_grid((200, 90, 12))))
    return path


def dab(user, point=(10, 10)):
    user.activate()
    user.session.display.tool = type(user.session.display.tool).BRUSH
    user.click_at(user.window.volume_view.panes[0], point)
    user.wait()
    return user.case.outline.mask.inside_zyx.copy()


def shows(user, mask):
    return user.case.outline is not None and np.array_equal(user.case.outline.mask.inside_zyx, mask)


def test_a_study_moves_with_its_images_and_they_are_never_written(
    new_user, scan, tmp_path, file_dialog
):
    user, before = new_user(), scan.read_bytes()
    file_dialog(tmp_path / "work/mine")
    user.menu("new")
    user.open(scan)
    drawn = dab(user)
    assert (scan.read_bytes(), user.window.status.saved.text().strip()) == (
        before,
        "Saved in mine.trus",
    )
    (tmp_path / "work").rename(tmp_path / "moved")
    again = new_user()
    again.open(tmp_path / "moved/mine.trus")
    assert shows(again, drawn)


def test_a_missing_image_is_relinked_by_its_content(new_user, scan, tmp_path, file_dialog):
    user = new_user()
    user.open(scan)
    drawn = dab(user)
    (tmp_path / "elsewhere").mkdir()
    scan.rename(tmp_path / "elsewhere/renamed.nrrd")
    write(tmp_path / "elsewhere/v.nrrd", noise_volume())

    again = new_user()
    again.menu("all")
    assert "it is missing" in again.window.notice.text()
    file_dialog(tmp_path / "elsewhere")
    again.menu("relink")
    assert (shows(again, drawn), again.case.title, len(again.session.cases)) == (True, "renamed", 1)


def test_a_changed_image_does_not_get_the_old_ones_annotations(new_user, scan, tmp_path):
    user = new_user()
    user.open(scan)
    drawn, original = dab(user), shutil.copy(scan, tmp_path / "backup.nrrd")
    changed = noise_volume(oblique_grid((200, 90, 12)))
    changed.voxels_zyx[3, 3, 3] ^= 1
    write(scan, changed)

    again = new_user()
    assert again.open(scan).outline is None
    assert "changed since it was annotated" in again.window.banner.lines[0]
    again.open(original)
    assert shows(again, drawn)


def test_a_second_window_cannot_overwrite_the_first(new_user, scan, monkeypatch):
    first, second = new_user(), new_user()
    first.open(scan)
    second.open(scan)
    theirs, ours = dab(first), dab(second, (30, 30))
    assert shows(second, ours)
    assert "another window" in second.window.unsaved.text.text()
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
    second.click(second.window.unsaved.buttons["Discard…"])
    second.wait()
    assert (shows(second, theirs), second.window.unsaved.isVisible()) == (True, False)


def break_study(monkeypatch, path, how):
    """Permissions do not bind root, who runs CI, so SQLite itself is told to refuse."""
    connect = database.connect

    def broken(asked, create):
        if asked != path:
            return connect(asked, create)
        if how == "readonly":
            return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None)
        db = connect(asked, create)
        db.execute("PRAGMA max_page_count = 1")
        return db

    monkeypatch.setattr(database, "connect", broken)


@pytest.mark.parametrize("how", ["readonly", "full"])
def test_an_edit_that_cannot_be_saved_stays_and_can_go_elsewhere(
    new_user, scan, tmp_path, monkeypatch, file_dialog, how
):
    user = new_user()
    user.open(scan)
    dab(user)
    break_study(monkeypatch, user.session.study.path, how)
    annotations = user.session.editor.begin(user.case, "Enough to need a new page")
    annotations.paint("gland@0", np.random.default_rng(0).random(annotations.shape_zyx) < 0.01)
    drawn = dab(user, (30, 30))
    assert how in user.window.unsaved.text.text()
    assert ("NOT SAVED" in user.window.status.saved.text(), shows(user, drawn)) == (True, True)
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    assert not user.window.close()

    file_dialog(tmp_path / "rescue/copy.trus")
    user.click(user.window.unsaved.buttons["Save elsewhere…"])
    user.wait()
    assert (user.window.unsaved.isVisible(), user.window.close()) == (False, True)
    again = new_user()
    again.open(tmp_path / "rescue/copy.trus")
    assert (shows(again, drawn), len(again.case.saving.record.history.edits)) == (True, 3)


def test_with_no_usable_data_folder_an_image_still_opens(
    user, new_user, scan, tmp_path, private_user_folders, file_dialog
):
    (private_user_folders / "data").write_text("a file, where the folder should be")
    assert user.open(scan).volume
    drawn = dab(user)
    assert user.window.unsaved.isVisible()
    file_dialog(tmp_path / "copy.trus")
    user.menu("save_as")
    again = new_user()
    again.open(tmp_path / "copy.trus")
    assert shows(again, drawn)


def test_a_calibration_travels_in_the_study(new_user, scan, private_user_folders, cli):
    assert cli("calibrate", scan, "--spacing", "0.3").status == 0
    new_user().open(scan)
    shutil.rmtree(private_user_folders / "data/trusviewer/choices")
    assert new_user().open(scan).volume.grid.spacing_mm == (0.3, 0.3, 0.3)


def test_removing_a_case_asks_first_and_leaves_its_file(user, scan, monkeypatch):
    user.open(scan)
    dab(user)
    asked, buttons = [], QMessageBox.StandardButton
    for answer, left in ((buttons.Cancel, 1), (buttons.Discard, 0)):
        monkeypatch.setattr(
            QMessageBox, "question", lambda *a, answer=answer: asked.append(a[2]) or answer
        )
        user.menu("remove")
        assert (len(user.session.cases), len(user.session.study.scans())) == (left, left)
    assert ("its 1 edit " in asked[0], "Drop a scan" in user.window.notice.text()) == (True, True)
    assert (user.open(scan).outline, user.case.scan.export_name) == (None, "case00002")


def test_an_open_study_notices_an_annotated_image_that_changed(new_user, scan):
    user = new_user()
    user.open(scan)
    dab(user)
    write(scan, noise_volume())
    again = new_user()
    again.menu("all")
    assert [case.scan.superseded for case in again.session.cases] == [True, False]
    assert (again.case.outline, again.case.volume.grid.size_xyz) == (None, (20, 30, 12))


def test_pathology_never_passes_to_another_image_or_table(user, scan, tmp_path):
    (table := scan.with_name("t.csv")).write_text("patient_id,grade\nv,4+4\n1,3+4\n1,3+3\n")
    assert len(user.open(scan, table).entry.cores) == 1
    write(scan, noise_volume())
    assert user.open(scan).entry.cores == ()

    before = user.session.study.scans()
    (other := tmp_path / "t.csv").write_text("patient_id,core_id,grade\n1,a,Benign\n")
    table.write_text("patient_id,grade\n1,4+3\n")
    for path, question in ((other, "new, or a correction?"), (table, "no longer lists")):
        user.open(path)
        dialog = QApplication.activeModalWidget()
        assert question in dialog.pending.plan.refusals[-1]
        user.click(dialog.cancel)
        assert user.session.study.scans() == before
