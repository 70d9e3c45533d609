"""What the window does unasked, as its default settings have it."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from tests.formats.dicom.dicom_files import save, ultrasound
from tests.gui.readers.test_readers import become
from tests.phantoms import noise_volume
from trusviewer.domain.errors import NoGlandError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource
from trusviewer.domain.volume import Mask, Review, Uncertainty, Volume
from trusviewer.formats.writing import write
from trusviewer.inference import frame_outline, segment
from trusviewer.session import wording
from trusviewer.session.review import summary
from trusviewer.session.settings import Settings
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.study import Study

pytestmark = pytest.mark.usefixtures("no_3d")
GRID = Grid((60, 40, 50), (0.5, 1.0, 0.8), orientation_source=OrientationSource.MISSING)
MODEL_ML, REFUSED = 0.8, 9


class FakeModel:
    """Knows each scan by its first voxel, and finds the probe at the start of the last axis."""

    def __init__(self):
        self.began, self.may_finish = [], threading.Event()
        self.may_finish.set()

    def __call__(self, volume, model, device, progress):
        self.began.append(number := int(volume.voxels_zyx[0, 0, 0]))
        while not self.may_finish.wait(0.01):
            progress(0.3)
        if number == REFUSED:
            raise NoGlandError("no gland found")
        inside = np.zeros(GRID.shape_zyx, bool)
        inside[20:30, 10:20, 20:40] = True
        box = (slice(0, 40),) * 3
        found = Uncertainty(0.9, np.zeros((4, 4, 4), np.uint8), box, 0, (2, False))
        return Mask(inside, volume.grid, False, Review.UNREVIEWED, "a model", appraisal=found)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(segment, "segment", fake := FakeModel())
    yield fake
    fake.may_finish.set()


@pytest.fixture
def scans(tmp_path):
    def written(*numbers, grid=GRID):
        for number in numbers:
            voxels = np.random.default_rng(number).integers(0, 200, grid.shape_zyx, np.uint8)
            voxels[0, 0, 0] = number
            write(tmp_path / "in" / f"v{number}.nrrd", Volume(voxels, grid))
        return tmp_path / "in"

    return written


@pytest.fixture
def user(new_user):
    return new_user(unasked=True)


def held(user, model, folder):
    model.may_finish.clear()
    user.window.open([folder])
    user.until(lambda: model.began and not user.session.tasks.active(WorkerQueue.LOAD))
    return user.case


def test_the_open_scan_and_the_next_are_outlined_once_and_stored(user, new_user, model, scans):
    first = user.open(scans(1, 2, 3, 4))
    assert (model.began, first.outline.volume_ml) == ([1, 2], pytest.approx(MODEL_ML))
    assert (first.outline.mask.review, first.last_edit[0]) == (Review.UNREVIEWED, 0)
    user.press("PgDown")
    assert user.case.outline.volume_ml == pytest.approx(MODEL_ML)  # With no wait at all.
    user.wait()
    assert user.window.close()
    assert new_user(unasked=True).open(user.session.study.path).outline
    assert model.began == [1, 2, 3]


def test_the_setting_turns_it_off_and_is_remembered(user, model, scans):
    user.menu("outline_on_opening")
    assert not Settings.load().outline_on_opening
    assert (user.open(scans(1, 2)).outline, model.began) == (None, [])
    user.menu("outline_on_opening")
    assert model.began == [1, 2]


def test_a_files_a_persons_or_a_rejected_outline_is_left_alone(new_user, model, scans):
    folder = scans(1, 2, 3)
    write(folder / "v1_mask.nrrd", Mask(np.indices(GRID.shape_zyx).max(axis=0) < 9, GRID))
    (first := new_user()).open(folder)
    first.press("PgDown")
    first.wait()
    first.press("B")
    first.stroke(first.window.volume_view.panes[0], (4, 30), (8, 30))
    first.press("PgDown")
    first.wait()
    first.stroke(first.window.volume_view.panes[0], (4, 30), (8, 30))
    first.press("J")
    assert first.window.close()
    (user := new_user(unasked=True)).open(first.session.study.path)
    origins = []
    for case in user.session.cases:
        user.session.select(case)
        user.wait()
        origins.append(case.outline and case.outline.origin)
    assert (origins, model.began) == (["From v1_mask.nrrd", "Drawn here", None], [])


def test_a_mask_that_is_loaded_meanwhile_stays_first(user, model, scans, tmp_path):
    case = held(user, model, scans(1))
    write(tmp_path / "m.nrrd", Mask(np.indices(GRID.shape_zyx).max(axis=0) < 9, GRID))
    user.window.open([tmp_path / "m.nrrd"])
    user.until(lambda: case.outline)
    model.may_finish.set()
    user.wait()
    assert [each.origin for each in case.outlines] == ["From m.nrrd", "By a model"]


def test_a_refusal_is_said_once_in_the_panel_and_an_unknown_scale_waits(user, model, scans):
    folder = scans(REFUSED)
    write(folder / "w.png", Frame(np.zeros((1, 40, 50), np.uint8), None, SpacingSource.MISSING))
    case = user.open(folder)
    for key in ("PgDown", "PgUp"):
        user.press(key)
        user.wait()
    assert (model.began, user.window.banner.lines) == ([REFUSED], [])
    assert user.window.findings.refusal.text() == "No gland found."
    assert wording.worklist_row(case)[1] == "no outline"
    assert not user.session.cases[1].results.running


def test_nothing_runs_until_a_blinded_reader_has_scored(user, model, scans):
    user.press("Ctrl+B")
    case = user.open(scans(1, 2))
    assert (model.began, case.volume.orientation.planes_known) == ([], False)
    user.press("Alt+3")
    user.wait()
    assert (model.began, case.outline.volume_ml) == ([1], pytest.approx(MODEL_ML))


def test_no_readers_signature_is_outdated(new_user, model, scans):
    (signer := new_user(reader="A")).open(folder := scans(1))
    signer.menu("sign")
    assert signer.case.biopsy.signature
    assert signer.window.close()
    for reader in ("B", "A"):
        case = (user := new_user(reader=reader, unasked=True)).open(folder)
        assert (model.began, summary.changed_since_signed(case.biopsy)) == ([], [])
        assert user.window.close()


def larger_gland(volume, *_):
    inside = np.zeros(GRID.shape_zyx, bool)
    inside[10:30, 10:20, 20:40] = True
    return Mask(inside, volume.grid, False, Review.UNREVIEWED, "another model")


@pytest.mark.parametrize("outlined", [True, False])
def test_another_readers_model_run_leaves_a_sign_off_standing(
    new_user, model, scans, monkeypatch, cli, outlined
):
    (bob := new_user(reader="Bob", unasked=outlined)).open(scans(1))
    bob.menu("sign")
    bob.wait()
    path = bob.session.study.path
    assert bob.window.close()
    (ann := new_user(reader="Ann", unasked=True)).open(path)
    assert len(model.began) == outlined  # Opening a signed case runs nothing.
    monkeypatch.setattr(segment, "segment", larger_gland)
    ann.session.models.run(ann.case)
    ann.wait()
    assert ann.case.outline.volume_ml == pytest.approx(2 * MODEL_ML)
    ann.menu("accept")
    ann.wait()
    assert not Study(path).scans()[0].unsettled  # Bob drew nothing, so hers may be trained on.
    become(ann, "Bob")
    assert ann.window.panel.status.text().startswith("Signed off by Bob")
    signed_ml = pytest.approx(MODEL_ML) if outlined else None
    assert summary.gland_of(ann.case.biopsy).planimetric_ml == signed_ml
    (found,) = cli("report", path, "--json").json["biopsies"]
    assert (found["status"], found["planimetric_ml"]) == ("signed", signed_ml)


def test_it_gives_way_to_the_users_run_and_stays_cancelled(user, model, scans):
    case = held(user, model, scans(1, 2))
    assert user.window.status.task.text() == "Outlining v1"
    user.press("Esc")
    user.until(lambda: model.began == [1, 2])
    assert not user.window.status.task.isVisible()
    user.press("Ctrl+R")
    user.until(lambda: model.began == [1, 2, 1])
    assert case.busy
    model.may_finish.set()
    user.wait()
    assert model.began == [1, 2, 1, 2]
    assert all(each.outline for each in user.session.cases)


def test_paging_past_a_scan_drops_its_run(user, model, scans):
    first = held(user, model, scans(1, 2))
    assert user.window.commands.by_name["run"].isEnabled()
    user.press("PgDown")
    user.until(lambda: model.began == [1, 2])
    model.may_finish.set()
    user.wait()
    assert model.began == [1, 2, 1]  # It is the next unreviewed one, going round.
    assert first.outline


def test_an_outline_never_lands_in_another_study(user, model, scans, tmp_path):
    held(user, model, scans(1, 2))
    first = user.session.study
    user.press("Esc")
    user.until(lambda: model.began == [1, 2])
    user.window.open([Study.create(tmp_path / "other.trus").path])
    user.until(lambda: not user.session.cases)
    model.may_finish.set()
    user.wait()
    assert (first.latest_results(), user.session.study.latest_results()) == ({}, {})


def test_the_planes_go_round_the_probe_and_name_no_side(user, model, scans):
    case = user.open(scans(1))
    axial, _, coronal = user.window.volume_view.panes
    assert (axial.plane.title, axial.plane.normal) == ("Axial", 0)
    assert axial.letters() == {"left": "?", "right": "?", "top": "A", "bottom": "P"}
    assert set(coronal.letters().values()) == {"?"}
    user.menu("forget")
    assert not case.volume.orientation.planes_known


def test_the_planes_turn_neither_against_a_header_nor_under_a_brush(user, model, scans):
    case = held(user, model, scans(1))
    user.press("B")
    model.may_finish.set()
    user.wait()
    assert case.outline
    assert not case.volume.orientation.planes_known
    user.press("V")
    oriented = replace(GRID, orientation_source=OrientationSource.HEADER)
    case = user.open(scans(2, grid=oriented) / "v2.nrrd")
    assert case.outline
    assert (case.volume.orientation.letters, user.window.panel.offer.isVisible()) == ("LPS", True)


def test_a_cine_is_outlined_and_rf_is_not(user, tmp_path, monkeypatch):
    def everywhere(pictures, *_):
        return (np.ones(each.shape, bool) for each in pictures)

    monkeypatch.setattr(frame_outline, "outline_pictures", everywhere)
    rf = np.random.default_rng(0).normal(size=(1, 256, 64)).astype(np.float32)
    write(tmp_path / "rf.nrrd", Frame(rf, (0.1, 0.02), SpacingSource.HEADER, is_rf=True))
    assert not user.open(tmp_path / "rf.nrrd").results.running
    pixels = noise_volume().voxels_zyx
    save(tmp_path / "cine.dcm", ultrasound(pixels, FrameTime=5, PixelSpacing=[0.5, 0.5]))
    assert len(user.open(tmp_path / "cine.dcm").outline.frame_patches) == len(pixels)
