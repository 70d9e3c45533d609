"""Sweeps as users really have them: padded, misnamed, misnumbered, or in the wrong unit."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
from PIL import Image

from tests import sweeps
from tests.formats.sweeps.test_reading import OTHER_MAKER, assert_shows_the_gland
from tests.gui.sweeps.fans import frame_of
from tests.sweeps import EVEN, PIXEL_MM, write_sweep
from trusviewer import api
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.history import Annotations, History
from trusviewer.formats.writing import write
from trusviewer.session.angled_frames import AngledFrame

FRAMES = sweeps.pictures(EVEN)
FAN = {"angles_deg": (-50, 60), "spacing_mm": PIXEL_MM}


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["sweep"] = FRAMES
    return path


@pytest.mark.parametrize("at_top", [False, True])
def test_padding_and_captions_on_the_probes_side_are_not_tissue(tmp_path, at_top):
    padded = np.pad(FRAMES, ((0, 0), (0, 30), (0, 0)))
    padded[:, -12:-4, 10:70:2] = 255
    padded[:, -30:, 0] = 255
    cine = Frame(padded[:, ::-1] if at_top else padded, (PIXEL_MM,) * 2, SpacingSource.USER)
    write(tmp_path / "c.nrrd", cine)
    assert_shows_the_gland(api.reconstruct(tmp_path / "c.nrrd", probe_at_top=at_top, **FAN))


def test_a_padded_biopsy_frames_depth_counts_from_its_tissue():
    still = replace(frame_of(np.pad(FRAMES[:1], ((0, 0), (10, 30), (0, 0)))), angle_deg=0.0)
    placed = AngledFrame.of(still, Annotations((1, *still.shape), History()))
    assert placed.tissue_mm == pytest.approx((0, 2, 22, 22))


@pytest.mark.parametrize("angles_file", ["p7_roll.npz", "jones.npz", "p80_tracking.npz"])
def test_angles_that_are_named_for_another_sweep_are_refused(cli, tmp_path, angles_file):
    write_hdf5(tmp_path / "p8_sweep.h5")
    assert ".npz" in cli("info", tmp_path, "--json").json["note"]
    np.savez(tmp_path / angles_file, roll=EVEN)
    assert "named for another sweep" in cli("info", tmp_path).refusal()


def test_stills_with_a_frame_missing_or_copied_are_not_put_in_equal_steps(tmp_path):
    for number, picture in enumerate(FRAMES):
        Image.fromarray(picture).save(tmp_path / f"p7_f{5 * number}.png")
    assert_shows_the_gland(api.reconstruct(tmp_path, **FAN))
    copy = shutil.copy(tmp_path / "p7_f20.png", tmp_path / "p7_f20 - Copy.png")
    with pytest.raises(TrusError, match="'p7_f20 - Copy' is not named like"):
        api.reconstruct(tmp_path, **FAN)
    copy.unlink()
    (tmp_path / "p7_f20.png").unlink()
    with pytest.raises(TrusError, match="skips 1 frame, first after p7_f15"):
        api.reconstruct(tmp_path, step_mm=1, spacing_mm=PIXEL_MM)


def test_dicom_stills_are_counted_by_their_instance_numbers(tmp_path):
    stills = write_sweep(tmp_path, EVEN[:9], "none", **OTHER_MAKER)
    (stills / "IM4.dcm").rename(stills / "other.dcm")
    assert len(api.reconstruct(stills, **FAN).sweep) == 9
    (stills / "other.dcm").unlink()
    with pytest.raises(TrusError, match="skips 1 frame, first after IM3"):
        api.reconstruct(stills, **FAN)
    shutil.copy(stills / "IM5.dcm", stills / "IM4.dcm")
    with pytest.raises(TrusError, match="IM4 and IM5 have one number"):
        api.reconstruct(stills, **FAN)


@pytest.mark.parametrize(
    ("angles", "way_out"),
    [("290,70", "give -70,70"), ("70,290", "give 70,-70"), ("-1.2,1.2", "-68.8,68.8")],
)
def test_angles_that_may_wrap_or_be_radians_are_refused(cli, tmp_path, angles, way_out):
    words = "info", write_hdf5(tmp_path / "s.h5"), "--spacing", PIXEL_MM, "--angles"
    assert way_out in cli(*words, angles).refusal()
    assert cli(*words, "-110,110").status == 0


def test_a_files_radians_are_named_as_the_cause(cli, tmp_path):
    np.savez(tmp_path / "s.npz", roll=np.radians(EVEN))
    frames = write_sweep(tmp_path / "p", np.radians(EVEN), frames=FRAMES)
    for path in (write_hdf5(tmp_path / "s.h5"), frames):
        assert "radians" in cli("info", path, "--json").json["note"]
        assert "-50.0,60.0" in cli("reconstruct", path, "-o", tmp_path / "v.nrrd").refusal()
        assert "radians" in cli("info", path, "--angles", "header").refusal()


def test_labels_that_are_named_otherwise_are_found_and_matched_by_order(cli, tmp_path):
    write_sweep(tmp_path / "p", EVEN)
    for label in list((tmp_path / "p/labels").iterdir()):
        label.rename(label.with_stem(f"mask{int(label.stem[2:]) - 1}"))
    assert cli("study", "add", tmp_path / "s.trus", tmp_path / "p", "--json").json["images"] == 1
    (told,) = cli("report", tmp_path / "s.trus", "--json").json["biopsies"]
    assert told["planimetric_ml"] == pytest.approx(sweeps.GLAND_ML, rel=0.01)


def test_either_of_two_sweeps_in_a_folder_is_named_by_one_of_its_files(cli, tmp_path):
    frames, out = write_sweep(tmp_path / "p", EVEN[:9], PatientID="A"), tmp_path / "v.nrrd"
    write_sweep(tmp_path / "p", EVEN[:7], names=[f"B{n}" for n in range(7)], PatientID="B")
    shutil.rmtree(tmp_path / "p/labels")
    told = cli("info", frames, "--json").json
    assert {each["first_file"]: each["frames"] for each in told} == {"B0.dcm": 7, "IM1.dcm": 9}
    for command in ("reconstruct", "segment"):
        assert "B0.dcm and IM1.dcm" in cli(command, frames, "-o", out).refusal()
    assert cli("reconstruct", frames / "B3.dcm", "-o", out, "--json").json["frames"] == 7

    (masks := tmp_path / "p/masks").mkdir()
    for number in range(8):
        Image.fromarray(sweeps.label(0)).save(masks / f"m{number}.png")
    told = cli("info", tmp_path / "p", "--json")
    assert (len(told.json), "labels fit 2 sweeps" in told.err) == (2, True)


def test_a_fan_may_turn_about_the_probes_face(tmp_path):
    frames = write_sweep(tmp_path)
    areas = [sweeps.label(angle).sum() * sweeps.PIXEL_MM**2 for angle in sweeps.BY_HAND]
    less_ml = sweeps.RADIUS_MM * np.trapezoid(areas, np.radians(sweeps.BY_HAND)) / 1000  # Pappus
    gland = api.reconstruct(frames, labels=tmp_path / "labels", probe_radius_mm=0)
    assert gland.volume_ml == pytest.approx(sweeps.GLAND_ML - less_ml, rel=0.02)
    assert api.reconstruct(frames, probe_radius_mm=0).grid.coincides(gland.grid)


def test_frames_smaller_than_a_voxel_are_refused(tmp_path):
    with pytest.raises(TrusError, match="smaller than one voxel"):
        api.reconstruct(write_sweep(tmp_path), spacing_mm=0.0004)
