"""Calibrating in the window, after an outline has been accepted and signed off."""

import numpy as np
import pytest

from tests.gui.shell.test_outside_changes import come_back
from trusviewer.domain.volume import Review
from trusviewer.session.editing import calibration


def test_a_new_pixel_size_ends_the_acceptance_and_undoing_does_not_bring_it_back(
    user, simulated_volumes, no_3d
):
    case = user.open(*simulated_volumes.glob("*/sim7-00001.nii.gz"))
    user.menu("batch")
    for action in ("accept_here", "unreview", "accept_here", "sign"):
        user.menu(action)
    before_ml = case.outline.volume_ml
    assert (case.review, user.session.reader.sheet.changed) == (Review.ACCEPTED, ())

    calibration.set_spacing(user.session, case, tuple(1.1 * np.array(case.volume.grid.spacing_mm)))
    user.wait()
    sheet = user.session.reader.sheet
    assert sheet.gland.planimetric_ml == pytest.approx(before_ml * 1.1**3)
    assert (sheet.gland.outline, sheet.changed) == ("unreviewed", ("the calibration", "the gland"))
    assert user.session.study.scans()[0].review is Review.UNREVIEWED
    for _ in range(3):
        user.press("Ctrl+Z")
        assert case.review is Review.UNREVIEWED

    user.menu("accept_here")
    case.unload()
    user.session.cache.load(case, afresh=True)
    user.wait()
    assert case.outline.mask.review is Review.ACCEPTED


def accepted_volume(user, simulated_volumes):
    case = user.open(*simulated_volumes.glob("*/sim7-00001.nii.gz"))
    user.menu("batch")
    user.menu("accept_here")
    return case


def test_going_back_to_the_first_size_shows_what_a_report_would(
    user, simulated_volumes, no_3d, cli
):
    case = accepted_volume(user, simulated_volumes)
    for spacing_mm in ((1.1,) * 3, None):
        calibration.set_spacing(user.session, case, spacing_mm)
        user.wait()
    user.menu("sign")
    (stored,) = cli("report", user.session.study.path, "--json").json["biopsies"]
    assert (stored["outline"], stored["status"]) == ("accepted", "signed")
    assert user.session.reader.sheet.gland.outline == "accepted"


def test_a_calibration_from_a_shell_is_shown_on_coming_back(user, simulated_volumes, no_3d, cli):
    case = accepted_volume(user, simulated_volumes)
    before_ml, spacing = case.outline.volume_ml, 1.1 * np.array(case.volume.grid.spacing_mm)
    given = ",".join(map(str, spacing))
    assert cli("calibrate", case.entry.source.path, "--spacing", given).status == 0
    assert come_back(user)[1] == [f"Calibrated outside this window: {case.title}"]
    gland = user.session.reader.sheet.gland
    assert gland.planimetric_ml == pytest.approx(before_ml * 1.1**3)
    assert (gland.outline, come_back(user)[1]) == ("unreviewed", [])
