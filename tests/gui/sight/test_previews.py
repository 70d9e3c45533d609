"""The worklist's thumbnails, volumes and reasons for a match."""

from dataclasses import replace

import numpy as np
import pytest

from tests import biopsies
from tests.gui.review.test_worklist import listed
from tests.gui.viewer.test_planes import GRID, corner_volume
from trusviewer.domain.volume import Mask
from trusviewer.formats.writing import write
from trusviewer.session.review import previews

pytestmark = pytest.mark.usefixtures("no_3d")


def cohort(folder, count):
    """Case n has a gland of n + 1 slices, each of 0.2 mL."""
    for part in ("images", "masks"):
        (folder / part).mkdir()
    for n in range(count):
        volume = corner_volume(GRID.axes_lps)
        volume.voxels_zyx[0, 0, 0] = n
        inside = np.zeros(GRID.shape_zyx, bool)
        inside[2 : 3 + n % 15, 5:15, 10:30] = True
        write(folder / f"images/c{n:02}.nrrd", volume)
        write(folder / f"masks/c{n:02}.nrrd", Mask(inside, GRID))
    return folder


def results(user):
    return [row[2] for row in listed(user.window.worklist)]


def test_rows_in_sight_get_a_thumbnail_and_a_volume_and_no_others_are_read(user, tmp_path):
    user.open(cohort(tmp_path, 30))
    worklist, cases = user.window.worklist, user.session.cases
    user.until(lambda: all(results(user)[:12]))
    assert results(user)[:12] == [f"{0.2 * (n + 1):.1f} mL" for n in range(12)]
    assert (cases[9].loaded, cases[-1].view.preview) == (None, None)
    row, shown = worklist.visualItemRect(worklist.item_of(cases[9])), worklist.viewport().grab()
    shades = [
        shown.toImage().pixelColor(row.left() + 28 + step, row.center().y() + step).red()
        for step in (-7, 7)
    ]
    assert shades[0] < 50 < 200 < shades[1]  # Left and posterior, as in the axial pane.
    user.wheel(worklist, -20)
    user.until(lambda: results(user)[-1] == "3.0 mL")


def test_a_row_keeps_its_edited_volume_and_gives_it_to_the_next_window(new_user, tmp_path):
    user = new_user()
    first = user.open(cohort(tmp_path, 7))
    user.press("B")
    user.stroke(user.window.volume_view.panes[0], (2, 20), (18, 28))
    user.wait()
    edited = results(user)[0]
    assert edited != "0.2 mL"
    for _ in range(4):
        user.press("PgDown")
        user.wait()
    assert (first.loaded, results(user)[0]) == (None, edited)
    user.window.close()
    user = new_user()
    user.open(tmp_path / "images/c05.nrrd")
    user.menu("all")
    user.until(lambda: all(results(user)))
    assert edited in results(user)


def test_a_file_that_now_holds_another_image_lends_its_row_nothing(user, tmp_path):
    case = user.open(cohort(tmp_path, 1))
    study = user.session.study
    (scan,) = study.scans()
    assert previews._read(study, scan, False, lambda _: None).volume == "0.2 mL"
    other = replace(case.volume, voxels_zyx=case.volume.voxels_zyx[::-1].copy())
    write(tmp_path / "images/c00.nrrd", other)
    case.scan, case.view.preview = scan, None
    case.unload()
    user.window.worklist.viewport().update()
    user.until(lambda: case.view.preview)
    assert (case.view.preview.picture, results(user)) == (None, [""])


def test_a_search_says_where_it_found_its_words(user, tmp_path):
    rows = ["P7,first,3+3", "P8,B7,Benign", "P9,other,Benign"]
    user.open(biopsies.table(tmp_path / "t.csv", rows, "patient_id,biopsy_id,grade"))
    worklist = user.window.worklist

    def found(text):
        user.type(worklist.search, text, enter=False)
        rows = map(worklist.topLevelItem, range(worklist.topLevelItemCount()))
        return [(row.text(0), worklist.why_found(row)) for row in rows]

    assert found("7") == [("P7", ""), ("P8", "Biopsy B7")]
    marked = worklist.viewport().grab().toImage()
    row = worklist.visualItemRect(worklist.topLevelItem(1))
    line = [marked.pixelColor(x, row.top() + 6) for x in range(marked.width())]
    assert any(each.red() > each.blue() + 40 for each in line)
    assert found("p9 case00003") == [("P9", "Exported as case00003")]
