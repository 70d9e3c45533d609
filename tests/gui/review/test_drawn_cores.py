"""A needle that is drawn in a volume makes its core, or belongs to one."""

import math

import pytest

from tests import biopsies
from trusviewer.domain.core import SITES
from trusviewer.domain.statements import Topic
from trusviewer.session.labels import commands as labels
from trusviewer.study import markup

pytestmark = pytest.mark.usefixtures("no_3d")
# The gland's middle is at x = -30, and it measures 50 x 35 x 40 mm.
ACROSS, ALONG = {"RL": -47, "RM": -37, "LM": -23, "LL": -13}, {"B": 12, "M": 0, "A": -12}


def opened(user, tmp_path, rows=None):
    folder = biopsies.patient(tmp_path / "data")
    if rows:
        biopsies.table(folder / "cores.csv", rows, "patient_id,site,grade")
    else:
        (folder / "cores.csv").unlink()
    case = user.open(folder)
    user.press("N")
    return case


def draw(user, x, z, y=(14, 2)):
    """Click twice in the axial plane, from the back toward the front."""
    case, pane = user.case, user.window.volume_view.panes[0]
    ends = case.volume.grid.index_xyz([(x, each, z) for each in y])
    case.move_crosshair(tuple(ends[0]))
    user.click_at(pane, *map(pane.canvas.point, ends))


def test_twelve_cores_take_two_clicks_each_and_one_for_their_sites(user, tmp_path, cli):
    case, window = opened(user, tmp_path), user.window
    user.type(window.tools.throw, "18")
    window.views.setFocus()
    for site in SITES:
        draw(user, ACROSS[site[0] + site[2]], ALONG[site[1]])
    assert [window.cores.topLevelItem(n).text(1) for n in range(12)] == [f"{s}?" for s in SITES]
    grid = case.volume.grid
    lengths = [math.dist(*grid.point_lps([t.base_xyz, t.tip_xyz])) for t in case.tracks]
    assert lengths == pytest.approx([18] * 12)
    user.click(window.panel.form.core.use_sites)
    user.wait()
    (biopsy,) = cli("report", user.session.study.path, "--json").json["biopsies"]
    assert [core["site"] for core in biopsy["core_table"]] == list(SITES)
    assert (biopsy["systematic_cores"], biopsy["conflicts"]) == (12, None)


def test_a_needle_and_its_core_are_one_step_and_a_graded_core_outlives_its_needle(user, tmp_path):
    case = opened(user, tmp_path)

    def counts():
        return len(case.tracks), len(case.biopsy.cores)

    draw(user, -20, 0)
    for keys, after in (("Ctrl+Z", 0), ("Ctrl+Y", 1), ("Del", 0), ("Ctrl+Z", 1)):
        user.press(keys)
        assert counts() == (after, after)
    user.type(user.window.panel.form.core.fields[Topic.GRADE], "3+4")
    user.menu("delete")
    assert counts() == (0, 1)


def test_needles_go_to_a_tables_cores_in_turn_and_only_then_make_new_ones(user, tmp_path):
    case = opened(user, tmp_path, ["P7,LMM,3+4", "P7,RMM,Benign"])
    for x, hint in ((-23, "core 1 left mid medial"), (-37, "core 2 right"), (-13, "a new core")):
        assert hint in user.window.tools.hint.text()
        draw(user, x, 0)
    assert [track.name for track in case.tracks] == list(case.biopsy.cores)
    assert (len(case.tracks), user.session.reader.sheet.conflicts) == (3, ())


def test_the_report_lists_and_shows_a_lesion_and_a_named_ruler(user, tmp_path, file_dialog):
    case, pane = opened(user, tmp_path), user.window.volume_view.panes[0]
    draw(user, -16, 8, (9, -9))
    left, right = map(pane.canvas.point, case.volume.grid.index_xyz([(-21, 0, 8), (-11, 0, 8)]))
    labels.new_lesion(user.session, case)
    for key in "BM":
        user.press(key)
        user.stroke(pane, left, right)
    labels.rename_ruler(user.session, case, case.field(markup.CALIPERS)[0], "<b>前列腺")
    user.wait()
    file_dialog(tmp_path / "r.pdf")
    user.menu("report")
    text, (lesion,) = (
        " ".join(biopsies.pages(tmp_path / "r.pdf")),
        user.session.reader.sheet.lesions,
    )
    assert f"{lesion.volume_ml:.2f} mL {lesion.longest_mm:.1f} mm 1 (" in text
    assert ("Lesion 1 Left" in text, text.count("<b>前列腺"), "Lesion 1: Axial" in text) == (
        True,
        2,
        True,
    )


def test_transperineal_sectors_are_offered_and_suggested(user, tmp_path):
    case = opened(user, tmp_path)
    user.menu("transperineal")
    for x, y in ((-20, (-8, -14)), (-40, (3, -3)), (-22, (14, 8))):
        draw(user, x, 0, y)
    user.menu("use_sites")
    sectors = [core.sector for core in case.biopsy.cores.values()]
    assert sectors == ["Left anterior", "Right mid", "Left posterior"]
    front, mid, back = map(user.window.panel.map.figure.spots.get, case.biopsy.cores)
    assert (front[1] < mid[1] < back[1], mid[0] < front[0] == back[0]) == (True, True)
