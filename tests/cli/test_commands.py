import json
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy import io

from tests.formats.dicom import dicom_files as files
from tests.phantoms import box_surface, l_mask, noise_volume, oblique_grid, rf_samples, write_stl
from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import OrientationSource
from trusviewer.formats.reading import read
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write

MAIN = Path(__file__).parents[2] / "main.py"


def test_info_gives_file_order(cli, tmp_path):
    write(tmp_path / "v.nrrd", noise_volume())
    write(tmp_path / "m.nii.gz", l_mask())
    volume, mask = cli("info", tmp_path / "v.nrrd", tmp_path / "m.nii.gz", "--json").json
    assert (volume["kind"], volume["size"], volume["spacing_mm"]) == (
        "volume",
        [20, 30, 12],
        [0.21, 0.5, 1.25],
    )
    assert (mask["kind"], mask["volume_ml"]) == ("mask", pytest.approx(0.017325))
    assert "spacing_source: file header" in cli("info", tmp_path / "v.nrrd").out


def test_info_loads_no_heavy_library(tmp_path):
    write(tmp_path / "v.nii.gz", noise_volume())
    command = [sys.executable, "-X", "importtime", MAIN, "info", tmp_path / "v.nii.gz"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [
        name for name in ("torch", "PySide6", "vtkmodules", "SimpleITK") if name in imports
    ] == []


def test_a_command_that_only_reads_remembers_no_spacing(cli, tmp_path, private_user_folders):
    write(path := tmp_path / "v.nii", noise_volume())
    assert cli("info", path, "--spacing", "1", "--json").json["spacing_mm"] == [1, 1, 1]
    assert cli("convert", path, tmp_path / "out.nrrd", "--spacing", "1").status == 0
    cli("segment", path, "-o", tmp_path / "m.nii", "--spacing", "1")
    cli("classify", path, "--spacing", "1")
    assert cli("info", path, "--json").json["spacing_mm"] == [0.21, 0.5, 1.25]
    assert not list(private_user_folders.rglob("choices"))


def test_a_given_spacing_is_remembered_by_content_and_can_be_forgotten(cli, tmp_path):
    nib.save(nib.Nifti1Image(noise_volume().voxels_zyx.T, np.eye(4)), path := tmp_path / "v.nii")
    assert cli("info", path, "--json").json["spacing_mm"] is None
    assert "--spacing" in cli("segment", path, "-o", tmp_path / "m.nii").refusal()
    assert cli("convert", path, tmp_path / "before.nrrd").status == 0
    for bad in ("0,5", "abc", "1,2", "-1", "500"):
        assert "spacing" in cli("info", path, "--spacing", bad).refusal()
    given = cli("calibrate", path, "--spacing", "0.2,0.3,1", "--json").json
    assert given["spacing_mm"] == [0.2, 0.3, 1]

    facts = cli("info", path := path.rename(tmp_path / "renamed.nii"), "--json").json
    assert (facts["spacing_mm"], facts["spacing_source"]) == ([0.2, 0.3, 1], "given by the user")
    assert cli("convert", path, tmp_path / "after.mha").status == 0
    assert cli("info", path, "--spacing", "file", "--json").json["spacing_mm"] is None
    assert cli("info", path, "--json").json["spacing_mm"] == [0.2, 0.3, 1]
    assert cli("calibrate", path, "--spacing", "file").status == 0
    assert cli("info", path, "--json").json["spacing_mm"] is None
    before, after = cli("info", tmp_path / "before.nrrd", tmp_path / "after.mha", "--json").json
    assert [(f["spacing_mm"], f["orientation"]) for f in (before, after)] == [
        (None, None),
        ([0.2, 0.3, 1], None),
    ]


@pytest.fixture(scope="module")
def good_files(tmp_path_factory):
    folder, volume = tmp_path_factory.mktemp("good"), noise_volume()
    for name in ("a.nii", "a.nii.gz", "a.nrrd", "a.mha"):
        write(folder / name, volume)
    for name in ("raw.nrrd", "raw.mha"):
        sitk.WriteImage(sitk.GetImageFromArray(volume.voxels_zyx), folder / name)
    for name in ("a.png", "a.jpg", "a.tif"):
        Image.fromarray(volume.voxels_zyx.reshape(80, 90)).save(folder / name)
    files.save(folder / "a.dcm", files.ultrasound(volume.voxels_zyx))
    np.save(folder / "a.npy", rf_samples((300, 8)))
    io.savemat(folder / "a.mat", {"RF": rf_samples((300, 8))})
    with h5py.File(folder / "a.h5", "w") as file:
        file["rf/core"] = rf_samples((300, 8))
    write_stl(folder / "a.stl", box_surface((0, 0, 0), (1, 1, 1)))
    return sorted(folder.iterdir())


@pytest.mark.parametrize("damage", ["empty", "header only", "half", "nearly whole", "mislabelled"])
def test_a_bad_file_of_any_format_gets_one_line(cli, tmp_path, good_files, damage):
    for good in good_files:
        assert cli("info", good).status == 0
        data = good.read_bytes()
        kept = {"empty": 0, "header only": 90, "half": len(data) // 2, "nearly whole": -70}.get(
            damage
        )
        (bad := tmp_path / good.name).write_bytes(
            b"<html>Sign in</html>\n" * 50 if kept is None else data[:kept]
        )
        assert str(bad) in cli("info", bad, "--json").refusal()


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha", "a.png"])
def test_a_damaged_compressed_stream_is_never_shown_as_an_image(cli, tmp_path, good_files, name):
    data = bytearray((good_files[0].parent / name).read_bytes())
    data[-2000:-1990] = bytes(10)
    (tmp_path / name).write_bytes(data)
    assert "damaged" in cli("info", tmp_path / name).refusal()


def test_one_bad_file_does_not_stop_a_folder(cli, tmp_path):
    write(tmp_path / "good.nrrd", noise_volume())
    (tmp_path / "bad.dcm").write_text("junk")
    (tmp_path / "notes.txt").write_text("passed over")
    outcome = cli("info", tmp_path, "--json")
    assert [each.get("kind") for each in json.loads(outcome.out)] == ["volume", None]
    assert (outcome.status, outcome.err.count("\n"), "bad.dcm" in outcome.err) == (1, 1, True)
    assert "No such file" in cli("info", tmp_path / "absent.nii").refusal()
    assert "not a format" in cli("info", tmp_path / "notes.txt").refusal()


def test_convert_drops_identity_and_overwrites_only_on_request(cli, tmp_path):
    files.series(tmp_path / "series", noise_volume())
    out = tmp_path / "v.nii"
    outcome = cli("convert", tmp_path / "series", out, "--json")
    assert outcome.json["spacing_mm"] == [0.21, 0.5, 1.25]
    assert (
        b"secret" not in (out.read_bytes() + cli("info", tmp_path / "series").out.encode()).lower()
    )
    assert "--overwrite" in cli("convert", tmp_path / "series", out).refusal()
    assert "is an input" in cli("convert", out, out, "--overwrite").refusal()
    assert "one picture" in cli("convert", out, tmp_path / "v.png").refusal()
    assert "must end with" in cli("convert", out, tmp_path / "v.txt").refusal()


def test_a_surface_of_an_unoriented_mask_does_not_reopen_oriented(cli, tmp_path):
    for source, letters in ((OrientationSource.HEADER, "LPS"), (OrientationSource.MISSING, None)):
        write(tmp_path / "m.nrrd", l_mask(replace(oblique_grid(), orientation_source=source)))
        assert cli("convert", tmp_path / "m.nrrd", tmp_path / "m.stl", "--overwrite").status == 0
        assert cli("info", tmp_path / "m.stl", "--json").json["orientation"] == letters


def test_segment_writes_on_the_inputs_grid(cli, simulated_volumes, tmp_path):
    source, out = simulated_volumes / "images/sim7-00001.nii.gz", tmp_path / "gland.nrrd"
    result, mask = cli("segment", source, "-o", out, "--json").json, read(out)
    assert mask.grid.coincides(read(source).grid)
    assert result["volume_ml"] == pytest.approx(mask.volume_ml)
    assert (result["model"], result["review"], mask.review) == (
        "gland-compact",
        "unreviewed",
        "unreviewed",
    )
    assert "simulated" in result["trained_on"]
    assert "exists" in cli("segment", source, "-o", out).refusal()
    assert "is an input" in cli("segment", source, "-o", source.parent, "--overwrite").refusal()
    assert "needs a 3D volume" in cli("segment", out, "-o", tmp_path / "b.nii").refusal()
    assert (
        "cannot outline"
        in cli("segment", source, "-o", out, "--model", "trusformer-compact").refusal()
    )
    assert (
        "no device"
        in cli("segment", source, "-o", tmp_path / "b.nii", "--device", "abacus").refusal()
    )


def test_segment_goes_on_after_a_volume_with_no_gland(cli, simulated_volumes, tmp_path):
    source, volume = simulated_volumes / "images/sim7-00001.nii.gz", noise_volume()
    write(blank := tmp_path / "blank.nrrd", replace(volume, voxels_zyx=0 * volume.voxels_zyx))
    outcome = cli("segment", blank, source, "-o", tmp_path / "out", "--json")
    assert (outcome.status, "no gland" in outcome.err) == (1, True)
    assert ["volume_ml" in each for each in json.loads(outcome.out)] == [False, True]
    assert [path.name for path in (tmp_path / "out").iterdir()] == [source.name]
    twin = shutil.copy(source, tmp_path)
    assert "share the output" in cli("segment", source, twin, "-o", tmp_path / "other").refusal()


def test_classify_scores_simulated_frames_only(cli, simulated_cores, tmp_path):
    source = min((simulated_cores / "frames").iterdir())
    result = cli("classify", source, "--json").json
    assert 0 <= result["cancer_probability"] <= 1
    assert (result["model"], result["simulated"]) == ("trusformer-compact", True)
    maps = {"benign", "cancer", "benign_relevancy", "cancer_relevancy"}
    assert set(result["rois"][0]) == {"row", "column", *maps}
    assert "simulated cores only" in cli("classify", source).out

    unmarked = sitk.ReadImage(source)
    unmarked.EraseMetaData("trusviewer")
    sitk.WriteImage(unmarked, tmp_path / "real.nrrd")
    assert cli("info", tmp_path / "real.nrrd", "--json").json["kind"] == "rf"
    assert (
        "trusviewer train trusformer-compact"
        in cli("classify", tmp_path / "real.nrrd", "--json").refusal()
    )


def test_simulate_writes_the_training_layouts(cli, tmp_path):
    assert cli("simulate", "volumes", tmp_path / "v", "--count", 2).status == 0
    assert cli("simulate", "cores", tmp_path / "c", "--count", 5, "--seed", 3).status == 0
    counts = [
        len(list((tmp_path / name).iterdir())) for name in ("v/images", "v/masks", "c/frames")
    ]
    table = cli("info", tmp_path / "c/metadata.csv", "--json").json
    assert (counts, table["cores"], table["patients"]) == ([2, 2, 5], 5, 2)
    assert "not empty" in cli("simulate", "cores", tmp_path / "c").refusal()


def test_doctor_tries_each_part(cli):
    report = cli("doctor", "--json").json
    assert report["window"].startswith("works")
    assert (report["3d"], len(report["models"])) == ("works", 5)


def test_a_damaged_header_gives_a_result_or_a_refusal_and_nothing_else(good_files, tmp_path):
    chance, refused = random.Random(0), 0
    for good in good_files:
        for _ in range(60):
            data = bytearray(good.read_bytes())
            for _ in range(3):
                data[chance.randrange(min(len(data), 400))] = chance.choice(b"\0\xff\x0e9- ")
            (tmp_path / good.name).write_bytes(data)
            try:
                read(Source(tmp_path / good.name, "core" * (good.suffix == ".h5")))
            except TrusError:
                refused += 1
    assert refused > 10 * len(good_files)
