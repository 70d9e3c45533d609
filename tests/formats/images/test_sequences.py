"""An axis is space only on evidence: sequences in NRRD, MetaImage and NIfTI are cines."""

import zlib

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from tests.phantoms import rf_samples
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.reading import read
from trusviewer.formats.writing import VOLUME_ENDINGS, write

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 6, 7), np.uint8)
"""Three, so that they could be taken for red, green and blue."""


def plus_file(path, frames, tracked=True, **fields):
    header = {
        "ObjectType": "Image",
        "NDims": frames.ndim,
        "CompressedData": True,
        "DimSize": " ".join(map(str, frames.shape[::-1])),
        "Kinds": "domain domain list",
        "ElementSpacing": "0.5 0.25" + " 1" * (frames.ndim - 2),
        "ElementType": "MET_UCHAR" if frames.itemsize == 1 else "MET_SHORT",
        "UltrasoundImageOrientation": "MFA",
        "UltrasoundImageType": "BRIGHTNESS",
    } | fields
    for number in range(len(frames) if tracked else 1):
        header[f"Seq_Frame{number:04d}_ProbeToTrackerTransform"] = "1.000000000000 " * 16
        header[f"Seq_Frame{number:04d}_Timestamp"] = 7 + number / 10
    text = "".join(f"{key} = {value}\n" for key, value in header.items())
    path.write_bytes(f"{text}ElementDataFile = LOCAL\n".encode() + zlib.compress(frames.tobytes()))
    return path


def nrrd_file(path, values, *lines):
    sizes = " ".join(map(str, values.shape[::-1]))
    fields = ["type: uint8", f"dimension: {values.ndim}", f"sizes: {sizes}", "encoding: raw"]
    path.write_bytes("\n".join(["NRRD0004", *fields, *lines, "", ""]).encode() + values.tobytes())
    return path


def assert_cine(cine, frames=FRAMES):
    assert (type(cine), cine.is_rf, cine.spacing_mm) == (Frame, False, (0.5, 0.25))
    assert np.array_equal(cine.pixels, frames)


@pytest.mark.parametrize("frames", [FRAMES, FRAMES[:, None]], ids=["3-D", "4-D"])
def test_tracked_frames_are_a_cine_and_stay_one_when_written(tmp_path, frames):
    cine = read(plus_file(tmp_path / "a.igs.mha", frames))
    assert_cine(cine)
    assert cine.interval_ms == 100
    for ending in VOLUME_ENDINGS:
        write(path := tmp_path / f"out{ending}", cine)
        assert_cine(read(path))


def test_a_long_sequence_has_a_long_header_and_no_depth(tmp_path):
    frames = np.resize(FRAMES, (4000, 6, 7))
    path = plus_file(tmp_path / "a.mha", frames)
    assert path.stat().st_size > 2**20
    assert_cine(read(path), frames)


def test_a_reconstructed_volume_is_space_whatever_its_kinds_say(tmp_path):
    mha = plus_file(tmp_path / "a.mha", FRAMES, tracked=False)
    directions = "space directions: (0.5,0,0) (0,0.25,0) (0,0,1)"
    nrrd = nrrd_file(tmp_path / "a.nrrd", FRAMES, "kinds: domain domain list", directions)
    for volume in map(read, (mha, nrrd)):
        assert (type(volume), volume.grid.spacing_mm) == (Volume, (0.5, 0.25, 1))


FLAT, SOLID = "(0.5,0) (0,0.25)", "(0.5,0,0) (0,0.25,0)"
COLOURED = np.stack([FRAMES, 255 - FRAMES, FRAMES // 2], axis=-1)


@pytest.mark.parametrize(
    ("values", "kinds", "geometry"),
    [
        (FRAMES, "domain domain list", f"space dimension: 2\nspace directions: {FLAT} none"),
        (FRAMES, "domain domain list", f"space: LPS\nspace directions: {SOLID} none"),
        (FRAMES, "domain domain time", f"space dimension: 2\nspace directions: {FLAT} none"),
        (FRAMES, "domain domain time", "spacings: 0.5 0.25 900"),
        (FRAMES, "domain domain domain", 'spacings: 0.5 0.25 40\nunits: "mm" "mm" "ms"'),
        (FRAMES, "domain domain domain", "spacings: 0.5 0.25 1\nSeq_Frame0001_Timestamp:=3"),
        (FRAMES.transpose(1, 2, 0), "time domain domain", "spacings: 30 0.5 0.25"),
        (FRAMES[:, None], "domain domain domain time", f"space directions: {SOLID} (0,0,1) none"),
        (
            FRAMES.transpose(1, 2, 0)[None],
            "list domain domain domain",
            f"space: RAS\nspace directions: none {SOLID} (0,0,1)\naxis 0 index type:=numeric",
        ),
        (COLOURED, "vector domain domain list", f"space directions: none {FLAT} none"),
    ],
)
def test_every_layout_of_a_nrrd_sequence_is_a_cine(tmp_path, values, kinds, geometry):
    cine = read(nrrd_file(tmp_path / "a.nrrd", values, f"kinds: {kinds}", geometry))
    assert_cine(cine, COLOURED if values is COLOURED else FRAMES)


@pytest.mark.parametrize(("unit", "interval_ms"), [("unknown", None), ("msec", 40)])
def test_a_nifti_of_one_slice_over_time_is_a_cine_and_keeps_its_layout(tmp_path, unit, interval_ms):
    image = nib.Nifti1Image(FRAMES[:, None].T, np.diag([0.5, 0.25, 1, 1]))
    image.header.set_xyzt_units("mm", unit)
    image.header["pixdim"][4] = 40
    nib.save(image, source := tmp_path / "a.nii")
    assert_cine(cine := read(source))
    assert cine.interval_ms == interval_ms
    write(out := tmp_path / "out.nii", cine)
    assert_cine(read(out))
    assert np.array_equal(nib.load(out).dataobj, image.dataobj)


def test_a_few_flat_label_maps_are_layers_and_many_are_a_cines_mask(tmp_path):
    for count, planes in ((2, 1), (9, 9)):
        labels = (np.resize(FRAMES, (count, 1, 6, 7)) > 200).astype(np.uint8)
        nib.save(nib.Nifti1Image(labels.T, np.diag([0.5, 0.25, 1, 1])), tmp_path / "m.nii")
        mask = read(tmp_path / "m.nii")
        assert (type(mask), mask.grid.size_xyz, mask.volume_ml) == (Mask, (7, 6, planes), None)


def test_volumes_over_time_are_refused(tmp_path):
    with pytest.raises(TrusError, match="volumes over time"):
        read(plus_file(tmp_path / "a.mha", np.stack([FRAMES, FRAMES[::-1]])))


def test_a_sequence_with_no_pixels_is_named(tmp_path):
    empty = np.zeros((5, 0, 0), np.uint8)
    mha = plus_file(tmp_path / "a.mha", empty, ElementType="MET_OTHER")
    for path in (mha, nrrd_file(tmp_path / "a.nrrd", empty, "kinds: domain domain list")):
        with pytest.raises(TrusError, match="tracking data alone, with no pixels"):
            read(path)


@pytest.mark.parametrize("orientation", ["FM", "NM", "NU", "MF", "UN"])
@pytest.mark.parametrize("signal", ["RF_IQ_LINE", "RF_I_LINE_Q_LINE"])
def test_iq_is_paired_up_and_has_the_probe_on_top(tmp_path, signal, orientation):
    strength = np.full((512, 32), 50.0)
    strength[100:130, 5:8] = 5000
    phase = np.random.default_rng(0).uniform(0, 7, strength.shape)
    i, q = strength * np.cos(phase), strength * np.sin(phase)
    if signal == "RF_IQ_LINE":
        stored = np.stack([i, q], axis=1).reshape(1024, 32)
    else:
        stored = np.stack([i, q], axis=2).reshape(512, 64)
    stored = stored[::-1] if "N" in orientation else stored
    stored = (stored.T if orientation[0] in "FN" else stored).astype(np.int16)[None]
    fields = {"UltrasoundImageType": signal, "UltrasoundImageOrientation": orientation}
    frame = read(plus_file(tmp_path / "a.mha", stored, **fields))
    assert (frame.shape, frame.from_iq, frame.is_rf) == ((512, 32), True, False)
    assert np.array_equal(frame.pixels[0] > 150, strength > 50)


@pytest.mark.parametrize("orientation", ["FM", "NM", "MN"])
def test_real_rf_has_the_probe_on_top_and_its_export_overlays_it(tmp_path, orientation):
    rf = rf_samples((200, 12)).astype(np.int16)
    stored = rf[::-1] if "N" in orientation else rf
    stored = (stored.T if orientation[0] in "FN" else stored)[None]
    fields = {"UltrasoundImageType": "RF_REAL", "UltrasoundImageOrientation": orientation}
    frame = read(source := plus_file(tmp_path / "a.mha", stored, **fields))
    assert frame.is_rf
    assert np.array_equal(frame.pixels[0], rf)
    write(out := tmp_path / "out.nrrd", frame)
    assert np.array_equal(read(out).pixels[0], rf)
    written, original = (sitk.ReadImage(path) for path in (out, source))
    overlaid = sitk.Resample(written, original[:, :, 0], interpolator=sitk.sitkNearestNeighbor)
    assert np.array_equal(sitk.GetArrayFromImage(overlaid), stored[0])
