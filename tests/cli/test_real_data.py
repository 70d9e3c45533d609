"""The right answers for the real files, which are not part of the project."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from tests import sweeps
from trusviewer.formats.reading import read
from trusviewer.metrics.agreement import dice

pytestmark = pytest.mark.real_data

PICTURES = {
    "dicom/JPGLosslessP14SV1_1s_1f_8b.dcm": ("frame", [1024, 768], [0.25477] * 2),
    "dicom/OBXXXX1A.dcm": ("frame", [800, 600], [0.26229] * 2),
    "dicom/OBXXXX1A_rle_2frame.dcm": ("cine", [800, 600, 2], [0.26229] * 2),
    "dicom/US1_J2KR.dcm": ("frame", [640, 480], None),
    "dicom/US1_UNCR.dcm": ("frame", [640, 480], None),
    "dicom/color-px.dcm": ("frame", [256, 120], None),
    "dicom/examples_ybr_color.dcm": ("cine", [320, 240, 30], None),
    "rf/MouseLiverRF.mha": ("rf", [1536, 128, 4], [0.01284, 0.1]),
    "trus-volumes/images/case000065.nii.gz": ("volume", [81, 118, 88], [0.8] * 3),
    "trus-volumes/masks/case000065.nii.gz": ("mask", [81, 118, 88], [0.8] * 3),
    "slicer/CTChest4.nrrd": ("volume", [128, 128, 34], [3.04688, 3.04688, 10]),
    "slicer/Segmentation.seg.nrrd": ("mask", [128, 128, 34], [3.04688, 3.04688, 10]),
    "slicer/SegmentationOverlapping.seg.nrrd": ("mask", [128, 128, 34], [3.04688, 3.04688, 10]),
}


@pytest.mark.parametrize("name", PICTURES)
def test_info_and_convert(cli, real_data, tmp_path, name):
    kind, size, spacing = PICTURES[name]
    original = cli("info", real_data / name, "--json").json
    assert (original["kind"], original["size"]) == (kind, size)
    assert original["spacing_mm"] == (spacing and pytest.approx(spacing, abs=1e-5))
    for ending in (".nii.gz", ".nrrd", ".mha", *[".png"] * (kind == "frame")):
        out = tmp_path / f"a{ending}"
        assert cli("convert", real_data / name, out).status == 0
        again = cli("info", out, "--json").json
        for key in ("kind", "size", "spacing_source", "orientation"):
            assert again.get(key) == original.get(key)
        for key in ("spacing_mm", "volume_ml"):
            assert again.get(key) == (original.get(key) and pytest.approx(original[key], rel=1e-6))


def test_two_encodings_of_one_picture_agree(real_data):
    first, second = (
        read(real_data / f"dicom/US1_{name}.dcm").pixels[0] for name in ("J2KR", "UNCR")
    )
    assert np.array_equal(first, second)


def test_gland_volumes(cli, real_data):
    masks = cli("info", real_data / "trus-volumes/masks", "--json").json
    assert [round(mask["volume_ml"], 1) for mask in masks] == [46.3, 31.2, 31.2, 33.8]
    assert {mask["orientation"] for mask in masks} == {None}


def test_the_biopsy_table_and_surface(cli, real_data, tmp_path):
    surface, mask, table = cli("info", real_data / "biopsy", "--json").json
    assert (round(surface["volume_ml"], 2), round(mask["volume_ml"], 2)) == (114.11, 114.10)
    groups = {"benign": 3137, "1": 625, "2": 334, "3": 90, "4": 96, "5": 59, "ungraded": 4}
    assert (table["patients"], table["cores"], table["grade_groups"]) == (197, 4345, groups)
    cores = read(real_data / "biopsy/tcia-cores.csv").cores
    assert len({core.series_uid for core in cores}) == 310
    assert [np.linalg.norm(np.subtract(*core.track_lps)) for core in cores] == pytest.approx(
        [19] * 4345, abs=0.1
    )

    assert cli("convert", surface["path"], tmp_path / "m.nrrd", "--like", mask["path"]).status == 0
    (label_map,) = (real_data / "biopsy").glob("*.nii.gz")
    assert dice(read(tmp_path / "m.nrrd").inside_zyx, read(label_map).inside_zyx) > 0.99


def test_segment_reaches_dice_088_with_no_flags(cli, real_data, tmp_path):
    images, scores = sorted((real_data / "trus-volumes/images").iterdir()), []
    assert cli("segment", *images, "-o", tmp_path).status == 0
    for image in images:
        made, truth = (
            nib.load(tmp_path / image.name),
            nib.load(image.parents[1] / "masks" / image.name),
        )
        assert np.array_equal(made.affine, nib.load(image).affine)
        pair = [sitk.ReadImage(path) for path in (image, tmp_path / image.name)]
        assert (
            len({(i.GetSize(), i.GetSpacing(), i.GetOrigin(), i.GetDirection()) for i in pair}) == 1
        )
        scores.append(dice(made.get_fdata() > 0, truth.get_fdata()[..., 0] > 0))
    assert np.mean(scores) >= 0.88


def test_a_sweep_through_a_real_gland_gives_its_volume(cli, real_data, tmp_path):
    image, mask = (
        read(real_data / f"trus-volumes/{k}/case000065.nii.gz") for k in ("images", "masks")
    )
    frames = sweeps.write_sweep_through(tmp_path, image.voxels_zyx, mask.inside_zyx, 0.8)
    drawn = cli("reconstruct", tmp_path / "labels", "-o", tmp_path / "drawn.nii", "--json").json
    found = cli("segment", frames, "-o", tmp_path / "found.nii", "--json").json
    assert drawn["volume_ml"] == pytest.approx(mask.volume_ml, rel=0.02)
    assert found["volume_ml"] == pytest.approx(mask.volume_ml, rel=0.1)
    assert (drawn["cut_off"], found["cut_off"]) == (False, False)


def test_no_result_is_invented(cli, real_data, tmp_path):
    assert (
        "no gland"
        in cli("segment", real_data / "slicer/CTChest4.nrrd", "-o", tmp_path / "m.nii").refusal()
    )
    assert "only on simulation" in cli("classify", real_data / "rf/MouseLiverRF.mha").refusal()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("spacing", ["0.8,0.8,2.5", "1,1,2"])
def test_a_ct_shrunk_to_the_size_of_a_sweep_has_no_gland(cli, real_data, tmp_path, spacing):
    words = ("segment", real_data / "slicer/CTChest4.nrrd", "-o", tmp_path / "m.nii")
    assert "no gland" in cli(*words, "--spacing", spacing).refusal()
