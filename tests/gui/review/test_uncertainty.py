import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QLabel

from tests.gui.drawn import has_map
from trusviewer.domain.geometry import Grid, OrientationSource
from trusviewer.domain.volume import Mask, Review, Uncertainty, Volume
from trusviewer.formats.writing import write
from trusviewer.inference import segment
from trusviewer.inference.whole_volume import stated_pose

pytestmark = pytest.mark.usefixtures("no_3d")
GRID = Grid((60, 40, 50), (0.5, 1.0, 0.8))
ADVICE = "Check the whole outline: a model can be sure and wrong. Shift+B corrects its border"


@pytest.fixture
def scan(tmp_path, monkeypatch):
    """Its model finds the probe along axis 1 and at the start of axis 3, and doubts two spots."""
    doubt, inside = np.zeros((10, 8, 12), np.uint8), np.zeros(GRID.shape_zyx, bool)
    doubt[1:3, 5:7, 9], doubt[6:8, 1:3, 2] = 255, 120
    inside[20:30, 10:20, 20:40] = True
    box = slice(10, 50), slice(4, 36), slice(6, 54)
    appraisal = Uncertainty(0.871, doubt, box, 0, (2, False))
    monkeypatch.setattr(
        segment,
        "segment",
        lambda volume, *_: Mask(
            inside, volume.grid, False, Review.UNREVIEWED, "a model", appraisal=appraisal
        ),
    )

    def written(source=OrientationSource.MISSING, **changes):
        grid = replace(GRID, orientation_source=source, **changes)
        write(
            tmp_path / "v.nii",
            Volume(np.random.default_rng(0).integers(0, 200, grid.shape_zyx, np.uint8), grid),
        )
        return tmp_path / "v.nii"

    return written


def segmented(user, path):
    case = user.open(path)
    user.menu("run")
    return case


def tinted(user, pane, index_xyz):
    colour = user.colour(pane, pane.canvas.point(index_xyz))
    return colour.blue() - colour.green() > 60


def test_the_doubt_is_drawn_where_it_is_and_is_there_on_reopening(new_user, scan):
    segmented(first := new_user(), path := scan())
    assert first.window.close()
    case = (user := new_user()).open(path)
    box, panes = user.window.findings.appraisal, user.window.volume_view.panes
    assert box.advice.text() == ADVICE
    assert not any("0.87" in label.text() for label in user.window.findChildren(QLabel))
    visited = []
    for _ in range(3):
        user.click(box.step)
        visited.append(case.view.crosshair_xyz[0])
    assert (visited, box.overlay.isChecked()) == ([44, 16, 44], True)

    case.move_crosshair(spot := (44, 28, 18))
    assert [tinted(user, pane, spot) for pane in panes] == [True] * 3
    assert [tinted(user, pane, (30, 16, 34)) for pane in panes] == [False] * 3
    user.press("Q")
    assert [tinted(user, pane, spot) for pane in panes] == [False] * 3
    user.press("Shift+Q")
    case.move_crosshair((44, 28, 5))  # The model did not see this slice.
    assert not tinted(user, panes[0], spot)


def test_the_advice_outlasts_accepting_but_not_editing_or_blinding(new_user, scan):
    segmented(first := new_user(), path := scan())
    first.press("A")
    assert first.window.close()
    (user := new_user()).open(path)
    box, pane = user.window.findings.appraisal, user.window.volume_view.panes[0]
    assert box.advice.text() == ADVICE
    user.press("Q")
    user.press("B")
    user.stroke(pane, (4, 30), (8, 30))
    assert "from before the outline was edited" in box.advice.text()
    user.press("Ctrl+Z")
    assert (box.advice.text(), has_map(pane)) == (ADVICE, True)
    for keys in ("Ctrl+B", "J"):
        user.press(keys)
        assert (box.advice.text(), has_map(pane)) == ("", False)
        assert not user.window.panel.offer.isVisible()
        assert not user.window.commands.by_name["doubtful"].isEnabled()
        user.press("Ctrl+B")


def test_a_result_from_before_appraisals_opens_without_one(new_user, scan):
    segmented(first := new_user(), path := scan())
    assert first.window.close()
    with closing(sqlite3.connect(first.session.study.path)) as db, db:
        facts = json.loads(db.execute("SELECT facts FROM results").fetchone()[0])
        del facts["appraisal"]
        db.execute("UPDATE results SET facts = ?", [json.dumps(facts)])
    case = (user := new_user()).open(path)
    assert case.outline.volume_ml == pytest.approx(0.8)
    assert (user.window.findings.appraisal.isVisible(), user.window.panel.offer.isVisible()) == (
        False,
        False,
    )


@pytest.mark.parametrize("source", [OrientationSource.MISSING, OrientationSource.HEADER])
def test_the_models_planes_name_the_probes_side_and_no_other(new_user, scan, source):
    segmented(first := new_user(), path := scan(source))
    assert ("header" in first.window.panel.offer.text.text()) == (
        source is OrientationSource.HEADER
    )
    first.click(first.window.panel.offer.button)
    assert first.window.close()
    case = (user := new_user()).open(path)
    axial, sagittal, coronal = panes = user.window.volume_view.panes
    assert [(pane.plane.title, pane.plane.normal) for pane in panes] == [
        ("Axial", 0),
        ("Sagittal", 1),
        ("Coronal", 2),
    ]
    assert axial.letters() == {"left": "?", "right": "?", "top": "A", "bottom": "P"}
    assert sagittal.letters() == {"left": "?", "right": "?", "top": "A", "bottom": "P"}
    assert set(coronal.letters().values()) == {"?"}
    near, far = (axial.to_screen(axial.canvas.point((0, 0, z))).y() for z in (0, 49))
    assert near > far
    assert stated_pose(case.volume.orientation) == ((2, 0, 1), True)
    assert not user.window.panel.offer.isVisible()
    assert not user.window.commands.by_name["From the left"].isEnabled()


def test_nothing_is_offered_against_the_user_or_an_agreeing_header(user, scan):
    segmented(user, scan(OrientationSource.HEADER, axes_lps=((0, 0, 1), (1, 0, 0), (0, -1, 0))))
    assert not user.window.panel.offer.isVisible()
    user.menu("sweep")
    assert not user.window.panel.offer.isVisible()
    user.menu("unknown")
    assert user.window.panel.offer.isVisible()
