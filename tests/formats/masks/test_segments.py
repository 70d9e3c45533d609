"""Which label of a mask file is the gland."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from tests.formats.masks.test_masks import GLAND, VOLUME, itk_image
from trusviewer import api
from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Segment
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.masks.gland import MaskChoice, without_identity
from trusviewer.formats.masks.segments import gland_among
from trusviewer.formats.reading import read, read_outline, read_shape
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write

GLAND_ML = VOLUME.grid.volume_ml(132)
ORGAN = np.zeros_like(GLAND)
ORGAN[6:10, 20:26, 5:15] = True
PROSTATE, RECTUM = "SCT^41216001^Prostate", "SCT^34402009^Rectum"


def nifti(path, values_zyx, stored_as=None):
    """Channels, if there are any, come first."""
    image = nib.Nifti1Image(values_zyx.T, np.diag([-1, -1, 1, 1]) @ VOLUME.grid.affine_lps)
    image.set_data_dtype(stored_as or values_zyx.dtype)
    nib.save(image, path)
    return Source(path)


def slicer_file(path, *segments):
    """Each segment is its voxels, its name and its terminology's type."""
    labels = sum(inside * np.uint8(n) for n, (inside, _, _) in enumerate(segments, 1))
    image = itk_image(labels)
    for number, (_, name, code) in enumerate(segments):
        entry = f"List~SCT^85756007^Tissue~{code or 'SCT^85756007^Tissue'}~^^~Codes~{PROSTATE}~^^"
        fields = {"Name": name, "Layer": "0", "LabelValue": str(number + 1)}
        for key, value in (fields | {"Tags": f"Status:done|TerminologyEntry:{entry}|"}).items():
            image.SetMetaData(f"Segment{number}_{key}", value)
    sitk.WriteImage(image, path)
    return Source(path)


@pytest.mark.parametrize("stored_as", [np.uint8, np.int16])
@pytest.mark.parametrize("top", [1.0, 255.0])
def test_a_mask_that_nibabel_has_scaled_is_still_binary(tmp_path, stored_as, top):
    source = nifti(tmp_path / "m.nii.gz", GLAND * (top + 6e-8), stored_as)
    assert read(source).volume_ml == pytest.approx(GLAND_ML)
    assert np.array_equal(read_outline(source, VOLUME).inside_zyx, GLAND)


def test_scaled_labels_stay_apart_and_are_never_added_up(tmp_path, cli):
    source = nifti(tmp_path / "m.nii.gz", GLAND + 2.0 * ORGAN + 1e-7 * ORGAN, np.uint8)
    with pytest.raises(TrusError, match=r"'label 1', 'label 2'.*--segment NAME"):
        read_outline(source, VOLUME)
    facts = cli("info", source.path, "--json").json
    assert facts["volume_ml"] is None
    assert [(each["volume_ml"], each["counted"]) for each in facts["segments"]] == [
        (pytest.approx(GLAND_ML), False),
        (pytest.approx(VOLUME.grid.volume_ml(240)), False),
    ]
    chosen = cli("info", source.path, "--segment", "1", "--json").json
    assert chosen["volume_ml"] == pytest.approx(GLAND_ML)
    assert "no segment named '3'" in cli("info", source.path, "--segment", "3").refusal()
    both = read_outline(source, VOLUME, MaskChoice(("label 1", "Label 2")))
    assert np.array_equal(both.inside_zyx, GLAND | ORGAN)
    assert read(source).undecided


@pytest.mark.parametrize(
    "channels",
    [
        np.uint8([~GLAND, GLAND]),
        np.uint8([GLAND, ~GLAND]),
        np.float32([0.97 - 0.9 * GLAND, 0.03 + 0.9 * GLAND]),
        np.uint8([GLAND, GLAND, GLAND]),
    ],
    ids=["background first", "background last", "softmax", "repeated"],
)
def test_a_background_channel_is_not_the_gland(tmp_path, channels):
    source = nifti(tmp_path / "m.nii", channels)
    assert np.array_equal(read_outline(source, VOLUME).inside_zyx, GLAND)


@pytest.mark.parametrize("channels", [[~(GLAND | ORGAN), ORGAN, GLAND], [ORGAN, GLAND]])
def test_two_organs_in_unnamed_channels_are_asked_about(tmp_path, channels):
    source, last = nifti(tmp_path / "m.nii", np.uint8(channels)), len(channels) - 1
    with pytest.raises(TrusError, match=f"holds 'channel {last - 1}', 'channel {last}'"):
        read_outline(source, VOLUME)
    chosen = read_outline(source, VOLUME, MaskChoice((f"channel {last}",)))
    assert np.array_equal(chosen.inside_zyx, GLAND)


def test_colours_are_segments_and_soft_edges_are_not(tmp_path):
    picture, path = np.zeros((40, 40, 3), np.uint8), tmp_path / "m.png"
    picture[5:20, 5:20], picture[25:30, 5:20] = (255, 0, 0), (0, 255, 0)
    Image.fromarray(picture).save(path)
    mask = read_shape(Source(path))
    assert mask.undecided
    assert [each.name for each in mask.segments] == ["colour 0-255-0", "colour 255-0-0"]
    soft = np.zeros((40, 40), np.uint8)
    soft[5:20, 5:20], soft[4, 5:8] = 255, (64, 128, 191)
    Image.fromarray(soft).save(path)
    assert read_shape(Source(path)).inside_zyx.sum() == 225 + 2


@pytest.mark.parametrize(
    ("segments", "gland"),
    [
        (["Segment_1"], [0]),
        (["Bladder", "ProstateGland"], [1]),
        (["whole gland", "Prostate lesion 1", "Prostatic urethra"], [0]),
        (["Prostate_Dr_Roe", "prostate PZ"], [0]),
        (["Tumor"], []),
        (["Prostate cancer"], []),
        (["ProstateLesion"], []),
        (["Prostate + 3 mm margin"], []),
        (["Left prostate"], []),
        (["Kidney"], []),
        (["Adrenal gland"], []),
        (["PZ"], []),
        (["Segment_1", "Segment_2"], []),
        (["Segment_1", "Tumor"], []),
        (["Prostate A", "Prostate B"], []),
        (["PZ", "Central gland", "AFS", "Lesion"], [0, 1, 2]),
        (["Left PZ", "Right PZ", "TZ"], [0, 1, 2]),
        (["Left PZ", "TZ"], []),
        (["PZ reader 1", "PZ reader 2", "TZ"], []),
        ([("Segment_1", RECTUM), ("Segment_2", PROSTATE)], [1]),
        ([("Prostate", RECTUM), ("Rectum", PROSTATE)], [1]),
        ([("Segment_1", "SRT^T-92000^Prostata"), "Prostate"], [0]),
        ([("Segment_1", "SCT^108369006^Neoplasm")], []),
        ([("Prostate", "SCT^64033007^Kidney")], []),
        ([("Prostate", "99LOCAL^7^Structure seven")], [0]),
        ([("Lesion 1", PROSTATE), ("Outline", PROSTATE)], [1]),
        ([("Tumor", PROSTATE)], []),
        ([("a", "SCT^279706003^Peripheral zone of the prostate"), "Transition zone"], [0, 1]),
    ],
)
def test_the_gland_comes_from_codes_then_names(segments, gland):
    pairs = [each if isinstance(each, tuple) else (each, "") for each in segments]
    listed = [Segment(name, 0, value, code) for value, (name, code) in enumerate(pairs)]
    assert [each.value for each in gland_among(listed)] == gland


def test_slicers_terminology_says_which_segment_is_the_gland(tmp_path):
    source = slicer_file(
        tmp_path / "a.seg.nrrd", (ORGAN, "Segment_1", RECTUM), (GLAND, "Segment_2", PROSTATE)
    )
    assert np.array_equal(read_outline(source, VOLUME).inside_zyx, GLAND)
    write(tmp_path / "b.seg.nrrd", read(source))
    assert [each.code for each in read(tmp_path / "b.seg.nrrd").segments] == [RECTUM, PROSTATE]


def test_a_lone_tumour_is_never_the_gland(tmp_path):
    source = slicer_file(tmp_path / "a.seg.nrrd", (GLAND, "Tumor", ""))
    assert read(source).volume_ml is None
    with pytest.raises(TrusError, match="none of its segments is the gland: it holds 'Tumor'"):
        read_outline(source, VOLUME)


@pytest.mark.parametrize("ending", [".seg.nrrd", ".nii.gz", ".mha"])
@pytest.mark.parametrize(
    "names", [["Roe prostate", "Roe"], ["Tumor Roe"], ["Roe"], ["Roe PZ", "Roe TZ"], ["Roe", "Roe"]]
)
def test_segments_lose_their_names_and_keep_their_meaning(tmp_path, names, ending):
    named = [(inside, name, "") for inside, name in zip((GLAND, ORGAN), names, strict=False)]
    mask = read(slicer_file(tmp_path / "a.seg.nrrd", *named))
    write(path := tmp_path / f"b{ending}", without_identity(mask))
    again = read(path)
    assert "Roe" not in repr(again.segments + again.gland_segments)
    assert again.volume_ml == pytest.approx(mask.volume_ml)
    assert np.array_equal(again.labels, mask.labels)


def test_convert_and_save_drop_names_and_convert_picks_a_segment(tmp_path, cli):
    given = slicer_file(tmp_path / "a.seg.nrrd", (ORGAN, "Roe", ""), (GLAND, "Jane Roe", "")).path
    write(image := tmp_path / "scan.nrrd", VOLUME)
    out = tmp_path / "b.seg.nrrd"
    api.save(out, api.open(given))
    assert b"Roe" not in out.read_bytes()
    for keep in ([], ["--keep-identity"]):
        assert cli("convert", given, out, "--overwrite", *keep).status == 0
        assert (b"Roe" in out.read_bytes()) == bool(keep)
    for name, like in (("c.stl", []), ("c.nii", ["--like", image])):
        assert "'Roe', 'Jane Roe'" in cli("convert", given, tmp_path / name, *like).refusal()
    for like in ([], ["--like", image]):
        assert cli("convert", given, out, "--overwrite", "--segment", "jane roe", *like).status == 0
        assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(out)), GLAND)


def test_a_remembered_choice_follows_the_masks_content(tmp_path):
    segments = (ORGAN, "Segment_1", ""), (GLAND, "Segment_2", "")
    mask = read_shape(slicer_file(tmp_path / "a.seg.nrrd", *segments))
    mask_choices.remember_segments(mask.of_segments(mask.segments[1:]))
    renamed = slicer_file(tmp_path / "b.seg.nrrd", *segments)
    assert np.array_equal(read_outline(renamed, VOLUME).inside_zyx, GLAND)
    redrawn = slicer_file(
        tmp_path / "a.seg.nrrd", (GLAND, "Segment_1", ""), (ORGAN, "Segment_2", "")
    )
    assert read(redrawn).undecided


def test_the_simulators_labels_are_all_gland(tmp_path, simulated_cores):
    masks = map(read, sorted((simulated_cores / "labels").iterdir()))
    mask = next(each for each in masks if each.labels.max() == 2)
    write(tmp_path / "m.nrrd", replace(mask, gland_segments=()))
    assert np.array_equal(read(tmp_path / "m.nrrd").inside_zyx, mask.labels[0] > 0)


@pytest.mark.real_data
def test_real_masks_with_faults(real_data):
    scene = read(real_data / "faults/scene.nii.gz")
    truth = read(real_data / "faults/scene_truth.nii.gz").inside_zyx
    paths = [*(real_data / "faults").glob("mask_*"), *(real_data / "faults").glob("seg_*")]
    assert len(paths) == 6
    for path in paths:
        assert read(path).volume_ml == pytest.approx(30.46, abs=0.005)
        assert np.array_equal(read_outline(Source(path), scene).inside_zyx, truth)
    for path in (real_data / "slicer").glob("*.seg.nrrd"):
        assert read(path).undecided
