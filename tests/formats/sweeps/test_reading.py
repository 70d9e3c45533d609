import shutil

import h5py
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from tests import sweeps
from tests.formats.dicom import dicom_files
from tests.sweeps import BY_HAND, EVEN, GLAND_ML, PIXEL_MM, write_sweep
from trusviewer import api
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, SpacingSource
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.dicom.header import read_dataset
from trusviewer.formats.dicom.pixels import only_picture
from trusviewer.formats.writing import write

NO_MAKER = {"Manufacturer": "", "ManufacturerModelName": ""}
OTHER_MAKER = {"Manufacturer": "Acme", "ManufacturerModelName": "Stepper"}
SHUFFLED = [f"f{n}" for n in np.random.default_rng(2).permutation(45)]


def assert_is_the_gland(inside_zyx, grid, rel=0.01):
    assert grid.volume_ml(inside_zyx.sum()) == pytest.approx(GLAND_ML, rel=rel)
    assert sweeps.centre_mm(inside_zyx, grid) == pytest.approx(sweeps.CENTRE_MM, abs=0.1)


def assert_shows_the_gland(volume):
    assert_is_the_gland((volume.voxels_zyx > 0) & (volume.voxels_zyx < 120), volume.grid)


@pytest.mark.parametrize(
    ("angles", "options", "dropped"),
    [
        (BY_HAND, {}, 0),
        (EVEN, {}, 0),
        (BY_HAND[::-1], {"tag": "location"}, 0),
        (BY_HAND, {"names": SHUFFLED}, 0),
        (np.r_[BY_HAND[12:0:-2] + 0.2, BY_HAND], {}, 6),
        (np.r_[BY_HAND, BY_HAND[-3:-13:-2] + 0.2], {"tag": "location"}, 5),
        (np.sort(np.r_[BY_HAND, BY_HAND[20:23]]), {}, 3),
        (BY_HAND % 360, {"frames": sweeps.pictures(BY_HAND)}, 0),
    ],
)
def test_a_sweep_and_its_labels_are_rebuilt_in_the_right_place(tmp_path, angles, options, dropped):
    frames = write_sweep(tmp_path, angles, **options)
    volume = api.open(frames)
    facts = api.describe(volume)
    assert (facts["kind"], facts["frames"], facts["frames_dropped"]) == ("sweep", 45, dropped)
    assert facts["probe_radius_mm"] == 12.5
    assert_shows_the_gland(volume)
    mask = api.reconstruct(frames, labels=tmp_path / "labels")
    assert_is_the_gland(mask.inside_zyx, mask.grid)
    assert not mask.cut_off


def test_what_was_not_swept_is_blank_and_cuts_the_gland_off(tmp_path):
    angles = EVEN[(EVEN < 0) | (EVEN > 20)]
    frames = write_sweep(tmp_path, angles, frames=sweeps.pictures(angles, padding=15))
    volume = api.open(frames)
    z, y = np.indices(volume.grid.shape_zyx[:2])
    _, across, toward = volume.grid.point_lps(np.stack([0 * y, y, z], -1)).transpose(2, 0, 1)
    turn, reach = np.degrees(np.arctan2(across, -toward)), np.hypot(across, toward)
    swept = (reach > 12.5) & (abs(turn - 5) < 55) & ((turn < -2.5) | (turn > 22.5))
    assert not volume.voxels_zyx[~swept | (reach > 53)].any()
    assert volume.voxels_zyx[swept & (reach < 52)].all()
    assert not volume.coverage_zyx[reach > 53].any()
    assert "from -2.5 to 22.5 degrees" in api.describe(volume)["warning"]
    assert api.reconstruct(frames, labels=tmp_path / "labels").cut_off


def test_speckle_finer_than_a_voxel_is_averaged_and_not_sampled(tmp_path):
    noise = np.random.default_rng(0).integers(0, 2, (120, 100, 100), np.uint8) * 200 + 20
    write(tmp_path / "cine.nrrd", Frame(noise, (0.05, 0.05), SpacingSource.USER))
    volume = api.reconstruct(tmp_path / "cine.nrrd", angles_deg=(-20, 20), voxel_mm=0.4)
    swept = volume.voxels_zyx[volume.coverage_zyx]
    # A voxel holds 64 pixels of each of four frames, so their spread of 100 falls 16 times.
    assert (swept.mean(), swept.std()) == (pytest.approx(120, abs=1), pytest.approx(5, abs=2))


@pytest.mark.parametrize("angles_file", ["p7_sweep.npz", "p7_roll.npz", "tracking.npz"])
def test_hdf5_frames_take_the_angles_beside_them(cli, tmp_path, angles_file):
    with h5py.File(tmp_path / "p7_sweep.h5", "w") as file:
        file["sweep"] = sweeps.pictures(BY_HAND)
    np.savez(tmp_path / angles_file, roll=BY_HAND)
    told = cli("info", tmp_path, "--json")
    assert (told.json["kind"], told.json["spacing_mm"], told.err) == ("sweep", None, "")
    assert "pixel size" in cli("reconstruct", tmp_path, "-o", tmp_path / "v.nrrd").refusal()
    assert_shows_the_gland(api.open(tmp_path, spacing_mm=PIXEL_MM))
    np.savez(tmp_path / angles_file, roll=BY_HAND[1:])
    assert "45 frames, and" in cli("info", tmp_path).refusal()


def test_hdf5_frames_of_the_scanners_width_have_its_pixel_size(tmp_path):
    with h5py.File(tmp_path / "s.h5", "w") as file:
        file["sweep"] = np.full((8, 30, 1372), 90, np.uint8)
    np.savez(tmp_path / "s.npz", roll=np.arange(8) * 2.0)
    assert api.open(tmp_path / "s.h5").sweep.geometry.extent_mm[0] == pytest.approx(46.08, abs=0.01)


def test_another_scanners_even_series_is_a_volume(tmp_path):
    volume = api.open(write_sweep(tmp_path, EVEN, **OTHER_MAKER))
    assert (volume.sweep, volume.grid.spacing_mm) == (None, (0.4, 0.4, 2.5))


@pytest.mark.parametrize(
    ("angles", "fields"),
    [(BY_HAND, OTHER_MAKER), (EVEN, NO_MAKER), (EVEN, {"SpacingBetweenSlices": 2.5})],
)
def test_positions_of_unknown_unit_are_not_guessed(cli, tmp_path, angles, fields):
    frames = write_sweep(tmp_path, angles, **fields)
    told = cli("info", frames, "--json").json
    assert (told["kind"], "degrees or millimetres" in told["note"]) == ("cine", True)
    assert "--angles header" in cli("reconstruct", frames, "-o", tmp_path / "v.nrrd").refusal()
    assert_shows_the_gland(api.reconstruct(frames, angles_deg="header"))


@pytest.mark.parametrize("tag", ["position", "location"])
def test_biopsy_stills_of_one_series_stay_frames_with_their_angles(cli, tmp_path, tag):
    angles = [-40, -41, -39.5, -15, -14, -16, 15, 14, 16.5, 40, 41, 39]
    told = cli("info", write_sweep(tmp_path, angles, tag), "--json").json
    assert {each["kind"] for each in told} == {"frame"}
    assert sorted(each["angle_deg"] for each in told) == sorted(angles)


def test_a_biopsy_cines_angle_is_its_last_frames_and_is_saved_with_it(tmp_path):
    vector = {"SliceLocationVector": [20, 21, 22.5], **sweeps.EXACTVU}
    path = dicom_files.save(
        tmp_path / "c.dcm", dicom_files.ultrasound(sweeps.pictures([0] * 3), **vector)
    )
    api.save(tmp_path / "c.nrrd", api.open(path))
    assert api.open(tmp_path / "c.nrrd").angle_deg == 22.5


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"PixelSpacing": [0.5, 0.5]}, "different pixel sizes"),
        ({"frames": sweeps.pictures(EVEN[:9], padding=3)}, "differ in size"),
        ({}, "several sweeps"),
    ],
)
def test_mixed_frames_are_refused(tmp_path, other, cause):
    frames = write_sweep(tmp_path)
    numbers = {"InstanceNumber": 99} if other else {}
    count = 1 if "PixelSpacing" in other else 9
    angles = EVEN[:count] + 0.1
    if "frames" in other:
        numbers = {}
    write_sweep(tmp_path, angles, names=[f"x{n}" for n in range(count)], **other | numbers)
    with pytest.raises(TrusError, match=cause):
        api.open(frames)


def test_any_cine_or_stack_can_be_declared_a_fan(cli, tmp_path):
    frames, grid = sweeps.pictures(EVEN), Grid((110, 100, 45), (PIXEL_MM, PIXEL_MM, 1.0))
    write(tmp_path / "cine.nrrd", Frame(frames, (PIXEL_MM,) * 2, SpacingSource.USER))
    write(tmp_path / "stack.nii.gz", Volume(frames, grid))
    stills = write_sweep(tmp_path, EVEN, "none", **OTHER_MAKER)
    (pngs := tmp_path / "pngs").mkdir()
    for number, picture in enumerate(frames):
        Image.fromarray(picture).convert("RGB").save(pngs / f"{number}.png")
    for path in (tmp_path / "cine.nrrd", tmp_path / "stack.nii.gz", stills, pngs):
        out = ["-o", tmp_path / "v.nrrd", "--overwrite", "--spacing", PIXEL_MM]
        assert cli("reconstruct", path, "--angles", "-50,60", *out, "--json").json["frames"] == 45
        assert_shows_the_gland(api.open(tmp_path / "v.nrrd"))
    write(tmp_path / "back.nrrd", Volume(frames[::-1, ::-1], grid))
    assert_shows_the_gland(
        api.reconstruct(tmp_path / "back.nrrd", angles_deg=(60, -50), probe_at_top=True)
    )


def test_a_stepper_series_has_the_volume_of_its_areas_times_its_step(cli, tmp_path):
    inside = np.stack([sweeps.label(angle) for angle in EVEN[15:30]])
    write(tmp_path / "m.nrrd", Mask(inside, Grid((110, 100, 15), (PIXEL_MM, PIXEL_MM, 1.0))))
    told = cli("reconstruct", tmp_path / "m.nrrd", "--step", 3, "-o", tmp_path / "o.nrrd", "--json")
    expected = inside.sum() * PIXEL_MM**2 * 3 / 1000
    assert told.json["volume_ml"] == pytest.approx(expected, rel=0.01)
    assert told.json["probe_radius_mm"] is None


def test_a_declaration_is_remembered_until_it_is_forgotten(cli, tmp_path):
    cine = tmp_path / "cine.nrrd"
    write(cine, Frame(sweeps.pictures(EVEN), (PIXEL_MM,) * 2, SpacingSource.USER))
    assert "--angles FIRST,LAST" in cli("reconstruct", cine, "-o", tmp_path / "v.nrrd").refusal()
    assert cli("info", cine, "--step", 2, "--json").json["step_mm"] == 2
    assert cli("info", cine, "--json").json["kind"] == "cine"
    assert cli("calibrate", cine, "--angles", "-50,60").status == 0
    assert_shows_the_gland(api.open(shutil.move(cine, tmp_path / "moved.nrrd")))
    forgotten = cli("calibrate", tmp_path / "moved.nrrd", "--angles", "file", "--json")
    assert forgotten.json["kind"] == "cine"


def test_the_radius_is_the_commands_or_else_the_sweeps_or_else_the_sites(cli, tmp_path):
    frames = write_sweep(tmp_path)

    def volume_and_radius(*options):
        out = tmp_path / "m.nii.gz"
        assert (
            cli("reconstruct", tmp_path / "labels", "-o", out, "--overwrite", *options).status == 0
        )
        told = cli("info", out, "--json").json
        return told["volume_ml"], told["probe_radius_mm"]

    # By Pappus, each frame's area sweeps a further 2.5 mm of radius.
    areas = [sweeps.label(angle).sum() * PIXEL_MM**2 for angle in BY_HAND]
    more_ml = 2.5 * np.trapezoid(areas, np.radians(BY_HAND)) / 1000
    assert cli("calibrate", "--probe-radius", 15).status == 0
    assert volume_and_radius() == (pytest.approx(GLAND_ML + more_ml, rel=0.01), 15)
    assert cli("calibrate", frames, "--probe-radius", 12.5).status == 0
    assert volume_and_radius() == (pytest.approx(GLAND_ML, rel=0.01), 12.5)
    assert volume_and_radius("--probe-radius", 10)[1] == 10
    # That mask, made with 10 mm, still lies on the same tissue.
    told = cli("convert", tmp_path / "m.nii.gz", tmp_path / "n.nrrd", "--like", frames, "--json")
    assert told.json["volume_ml"] == pytest.approx(GLAND_ML, rel=0.01)


@pytest.mark.parametrize(
    "options",
    [
        ("--angles", "10"),
        ("--angles", "5,5"),
        ("--angles", "0,nan"),
        ("--angles", "0,90", "--step", "1"),
        ("--step", "0"),
        ("--voxel", "0"),
        ("--voxel", "0.02"),
        ("--probe-radius", "-1"),
    ],
)
def test_impossible_options_are_refused(cli, tmp_path, options):
    frames = write_sweep(tmp_path, EVEN[::3])
    assert cli("reconstruct", frames, "-o", tmp_path / "v.nrrd", *options).refusal()
    assert not (tmp_path / "v.nrrd").exists()


def test_a_stack_of_labels_follows_the_acquisition_unless_its_header_is_sorted(tmp_path):
    frames = write_sweep(tmp_path, EVEN[::-1])
    inside, size = np.stack([sweeps.label(angle) for angle in EVEN]), (110, 100, 45)
    write(tmp_path / "acquired.nrrd", Mask(inside[::-1].copy(), Grid(size, (1.0, 1.0, 1.0))))
    write(tmp_path / "sorted.nrrd", Mask(inside, Grid(size, (0.4, 0.4, 2.5), (0.0, 0.0, -50.0))))
    for name in ("acquired.nrrd", "sorted.nrrd"):
        mask = api.reconstruct(frames, labels=tmp_path / name)
        assert_is_the_gland(mask.inside_zyx, mask.grid)


def test_labels_that_skip_frames_are_refused(tmp_path):
    frames, middle = write_sweep(tmp_path), tmp_path / "labels" / "IM22.png"
    Image.new("L", (110, 100)).save(middle)
    with pytest.raises(TrusError, match="skips 1 frame within the gland"):
        api.reconstruct(frames, labels=middle.parent)
    middle.unlink()
    with pytest.raises(TrusError, match="no label, such as IM22"):
        api.reconstruct(frames, labels=middle.parent)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize(
    ("shape", "photometric"),
    [((8, 6), "MONOCHROME2"), ((7, 5), "MONOCHROME2"), ((8, 6), "MONOCHROME1"), ((8, 6, 3), "RGB")],
)
def test_a_frame_of_a_sweep_has_the_pixels_that_it_has_alone(tmp_path, syntax, shape, photometric):
    pixels = np.random.default_rng(0).integers(0, 256, (1, *shape), np.uint8)
    path = dicom_files.save(tmp_path / "f.dcm", dicom_files.ultrasound(pixels, photometric), syntax)
    assert np.array_equal(only_picture(path, read_dataset(path)), api.open(path).pixels[0])


def test_pixels_much_finer_than_a_voxel_land_in_the_same_place(tmp_path):
    fine = sweeps.pictures(EVEN).repeat(5, axis=1).repeat(5, axis=2)
    write(tmp_path / "c.mha", Frame(fine, (PIXEL_MM / 5,) * 2, SpacingSource.USER))
    assert_shows_the_gland(api.reconstruct(tmp_path / "c.mha", angles_deg=(-50, 60), voxel_mm=0.45))
