import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests import sweeps
from tests.export import screens
from tests.sweeps import EVEN, GLAND_ML, PIXEL_MM, write_sweep
from trusviewer import api
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.history import Annotations, History
from trusviewer.formats.dicom.simulated_sweep import write_simulated_sweep
from trusviewer.formats.sources import Entry, Source
from trusviewer.formats.writing import write
from trusviewer.session.loading.records import restore
from trusviewer.study import markup
from trusviewer.study.study import Study

LAYER = markup.key(markup.GLAND)


def opened(path):
    study = Study(path)
    return restore(study, study.scans()[0], note=True)


def save(path, restored, annotations=None):
    annotations = annotations or restored.annotations
    assert annotations.finish("Edit", "me")
    Study(path).save(1, restored.record, annotations.history)


def on_frames(restored, inside_zyx=None):
    """An outline as it lies on each native frame."""
    geometry = restored.loaded.image.sweep.geometry
    frame, row, column = np.indices((len(geometry.pictures), sweeps.ROWS, sweeps.COLUMNS))
    index = np.rint(geometry.grid.index_xyz(geometry.to_mm(frame, column, row))).astype(int)
    x, y, z = np.moveaxis(index.clip(0, np.subtract(geometry.grid.size_xyz, 1)), -1, 0)
    return (restored.annotations.mask(LAYER) if inside_zyx is None else inside_zyx)[z, y, x]


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def gland_ml(cli, study):
    return cli("report", study, "--json").json["biopsies"][0]["planimetric_ml"]


@pytest.fixture
def study(cli, tmp_path):
    frames = write_sweep(tmp_path / "p", EVEN)
    added = cli("study", "add", tmp_path / "s.trus", frames, "--mask", tmp_path / "p/labels")
    assert added.status == 0, added.err
    return tmp_path / "s.trus"


TRUTH = np.stack([sweeps.label(angle) for angle in EVEN])


def test_a_folder_of_frames_and_labels_is_one_case_that_is_found_again(cli, tmp_path):
    write_sweep(tmp_path / "p")
    assert cli("study", "add", tmp_path / "s.trus", tmp_path / "p", "--json").json["images"] == 1
    assert gland_ml(cli, tmp_path / "s.trus") == pytest.approx(GLAND_ML, rel=0.01)
    shutil.move(tmp_path / "p", tmp_path / "q")
    again = cli("study", "add", tmp_path / "s.trus", tmp_path / "q", "--json").json
    assert (again["images"], again["missing"]) == (1, 0)


def test_the_sites_radius_does_not_change_a_sweep_that_has_an_outline(cli, study):
    before = gland_ml(cli, study)
    assert cli("calibrate", "--probe-radius", 15).status == 0
    assert gland_ml(cli, study) == before == pytest.approx(GLAND_ML, rel=0.01)
    assert opened(study).loaded.image.grid.probe_radius_mm == 12.5


def test_an_acceptance_holds_only_for_the_geometry_that_was_accepted(cli, study, tmp_path):
    def states():
        told = cli("report", study, "--json").json["biopsies"][0]
        opened(study)
        return told["outline"], Study(study).scans()[0].review

    assert states() == ("accepted", "accepted")
    cli("calibrate", tmp_path / "p/frames", "--probe-at", "top")
    assert states() == ("unreviewed", "unreviewed")
    cli("calibrate", tmp_path / "p/frames", "--probe-at", "bottom")
    assert states() == ("accepted", "accepted")


def test_a_report_names_a_hole_in_the_sweep(cli, tmp_path):
    cli("study", "add", tmp_path / "s.trus", write_sweep(tmp_path, EVEN[(EVEN < 0) | (EVEN > 20)]))
    (told,) = cli("report", tmp_path / "s.trus", "--json").json["biopsies"]
    assert "missing from -2.5 to 22.5 degrees" in told["calibration"]


def test_edits_stay_on_their_pixels_through_a_new_radius_and_voxel_size(cli, study, tmp_path):
    restored, native = opened(study), (20, 30, 40)
    grid, geometry = restored.loaded.image.grid, restored.loaded.image.sweep.geometry
    point = grid.index_xyz(geometry.to_mm(*native)).tolist()
    restored.annotations.set(markup.TRACKS, {"Needle 1": [point, point]})
    save(study, restored)
    first = restored.annotations.mask(LAYER)

    cli("calibrate", tmp_path / "p/frames", "--probe-radius", 15, "--voxel", 0.3)
    restored = opened(study)
    image = restored.loaded.image
    assert dice(on_frames(restored), TRUTH) > 0.98
    (track,) = markup.tracks(restored.annotations, image, ())
    assert image.sweep.geometry.from_mm(image.grid.point_lps(track.tip_xyz)) == pytest.approx(
        native
    )
    cli("calibrate", tmp_path / "p/frames", "--probe-radius", 12.5, "--voxel", 0.4)
    assert np.array_equal(opened(study).annotations.mask(LAYER), first)

    # An edit on the other grid builds on the carried outline, and leaves no stray voxel.
    restored.annotations.paint(LAYER, np.zeros(image.grid.shape_zyx, bool))
    save(study, restored)
    restored = opened(study)
    assert restored.annotations.count(LAYER) == 0
    restored.annotations.undo()
    assert dice(on_frames(restored), TRUTH) > 0.97


def test_an_outline_drawn_when_degrees_were_millimetres_moves_into_the_fan(cli, tmp_path):
    path = tmp_path / "s.trus"
    cli("study", "add", path, write_sweep(tmp_path / "p", EVEN[::-1]))
    restored, as_slices = opened(path), Annotations(TRUTH.shape, History())
    as_slices.paint(LAYER, TRUTH)
    as_slices.set(LAYER, {"origin": "Drawn"})
    save(path, replace(restored, record=replace(restored.record, geometry=None)), as_slices)
    assert dice(on_frames(opened(path)), TRUTH) > 0.98
    assert gland_ml(cli, path) == pytest.approx(GLAND_ML, rel=0.01)


def test_a_frame_that_was_added_alone_stays_when_its_sweep_is_added(cli, tmp_path):
    frames = write_sweep(tmp_path / "p", tag="location")
    Study(tmp_path / "s.trus").add([Entry("IM1", Source(frames / "IM1.dcm"))])
    opened(tmp_path / "s.trus")
    told = cli("study", "add", tmp_path / "s.trus", frames, "--json").json
    assert (told["images"], told["missing"]) == (2, 0)


def test_a_cine_with_outlined_frames_stays_a_cine(cli, tmp_path):
    path, cine = tmp_path / "s.trus", tmp_path / "cine.nrrd"
    write(cine, Frame(sweeps.pictures(EVEN), (PIXEL_MM,) * 2, SpacingSource.USER))
    cli("study", "add", path, cine)
    restored = opened(path)
    restored.annotations.paint(markup.key(markup.GLAND, 20), TRUTH[20:21])
    save(path, restored)
    cli("calibrate", cine, "--angles", "-50,60")
    restored = opened(path)
    assert np.array_equal(restored.annotations.mask(markup.key(markup.GLAND, 20)), TRUTH[20:21])
    assert "opens as a cine" in restored.loaded.problems[0]


def test_a_study_keeps_a_declaration_for_another_machine(cli, tmp_path, private_user_folders):
    path, cine, labels = tmp_path / "s.trus", tmp_path / "cine.nrrd", tmp_path / "labels"
    write(cine, Frame(sweeps.pictures(EVEN), (PIXEL_MM,) * 2, SpacingSource.USER))
    write_sweep(tmp_path, EVEN)
    assert cli("study", "add", path, cine, "--angles", "-50,60", "--mask", labels).status == 0
    shutil.rmtree(private_user_folders / "data")
    assert gland_ml(cli, path) == pytest.approx(GLAND_ML, rel=0.01)
    cli("calibrate", cine, "--angles", "file")
    assert dice(opened(path).annotations.mask(LAYER), TRUTH) > 0.98


def test_an_export_holds_the_rebuilt_volume_and_its_mask(cli, study, tmp_path):
    assert cli("study", "export", study, tmp_path / "out", "--json").json["for_training"] == 1
    image, mask = (api.open(tmp_path / "out" / n / "case00001.nii.gz") for n in ("images", "masks"))
    assert np.array_equal(image.voxels_zyx, api.open(tmp_path / "p/frames").voxels_zyx)
    assert mask.grid.coincides(image.grid)
    assert (mask.volume_ml, mask.grid.probe_radius_mm) == (pytest.approx(GLAND_ML, rel=0.01), 12.5)


def test_text_on_a_sweeps_frames_is_not_rebuilt_into_a_file(cli, tmp_path):
    def exported(name, text):
        frames = []
        for seed in range(6):
            screen = screens.Screen()
            tissue = screens.rectangle(screen.shape, (0, 80, 479, 359))
            screen.scan(tissue, screens.speckle(screen.shape, seed)).write((20, 20), text)
            frames.append(screen.pixels())
        write(tmp_path / "c.nrrd", Frame(np.stack(frames), (0.1, 0.1), SpacingSource.USER))
        study = tmp_path / f"{name}.trus"
        assert cli("study", "add", study, tmp_path / "c.nrrd", "--angles", "-10,10").status == 0
        assert cli("study", "export", study, tmp_path / name).status == 0
        return api.open(tmp_path / name / "images/case00001.nii.gz").voxels_zyx

    def written(*words):
        assert cli(*words, tmp_path / "v.nrrd", "--overwrite").status == 0
        return api.open(tmp_path / "v.nrrd").voxels_zyx

    nameless, cine = exported("nameless", ""), tmp_path / "c.nrrd"
    assert np.array_equal(exported("named", screens.NAME), nameless)
    assert np.array_equal(written("reconstruct", cine, "-o"), nameless)
    assert np.array_equal(written("convert", cine), nameless)
    assert not np.array_equal(written("reconstruct", cine, "--keep-identity", "-o"), nameless)


def test_a_models_outline_is_on_the_rebuilt_grid_and_follows_a_new_radius(cli, tmp_path):
    sweep = tmp_path / "sweeps"
    cli("simulate", "sweeps", sweep, "--count", 1, "--seed", 5)
    told = cli("segment", sweep, "-o", tmp_path / "m.nrrd", "--json").json
    truth = api.reconstruct(next(sweep.glob("*/labels")))
    assert api.open(tmp_path / "m.nrrd").grid.coincides(truth.grid)
    assert (told["probe_radius_mm"], told["cut_off"], told["simulated"]) == (12.5, False, True)
    assert told["volume_ml"] == pytest.approx(truth.volume_ml, rel=0.1)
    assert cli("evaluate", "glands", sweep, "--json").json["mean_dice"] > 0.85

    native, cine = api.open(next(sweep.glob("*/frames"))).sweep, tmp_path / "upside_down.nrrd"
    flipped = np.stack([native.picture(n)[::-1] for n in range(len(native))])
    write(cine, Frame(flipped, native.geometry.spacing_mm, SpacingSource.USER))
    ends = f"{native.geometry.positions[0]},{native.geometry.positions[-1]}"
    words = "segment", cine, "--angles", ends, "-o", tmp_path / "declared.nrrd"
    assert "seems to be at the top" in cli(*words).refusal()
    declared = cli(*words, "--probe-at", "top", "--json").json
    assert declared["volume_ml"] == pytest.approx(told["volume_ml"], rel=0.1)

    exactvu = tmp_path / "turned"
    paths = [exactvu / f"{n}.dcm" for n in range(len(native))]
    angles, pixel_mm = list(native.geometry.positions), native.geometry.spacing_mm[0]
    write_simulated_sweep(paths, flipped, angles, pixel_mm, "P1")
    assert "seems to be at the top" in cli("segment", exactvu, "-o", tmp_path / "t.nrrd").refusal()

    study = tmp_path / "s.trus"
    cli("study", "add", study, next(sweep.glob("*/frames")))
    assert cli("study", "run", study, "--json").json["ran"] == 1
    cli("calibrate", "--probe-radius", 20)
    assert gland_ml(cli, study) == pytest.approx(told["volume_ml"], abs=0.01)
    cli("calibrate", sweep, "--probe-radius", 15)
    assert 1.06 < gland_ml(cli, study) / told["volume_ml"] < 1.12


def test_readers_who_rebuilt_a_sweep_with_other_radii_are_compared_on_one_grid(cli, study):
    folder = study.parent / "p"
    assert cli("calibrate", "--probe-radius", 15).status == 0
    frames = Study(study).scans()[0].entry.source.path
    fresh = study.with_name("other.trus")
    assert (
        cli("study", "add", fresh, frames, "--mask", folder / "labels", "--reader", "Bo").status
        == 0
    )
    assert cli("study", "combine", study, fresh).status == 0
    (case,) = cli("evaluate", "readers", study, "--json").json["cases"]
    assert case["dice"] > 0.95
    assert [case["volume_a_ml"], case["volume_b_ml"]] == pytest.approx([GLAND_ML] * 2, rel=0.03)
    assert cli("study", "adjudicate", study, "case00001", "--take", "Bo", "--by", "Cy").status == 0
    assert dice(on_frames(opened(study)), TRUTH) > 0.95
