"""NRRD and MetaImage are read and written as SimpleITK does, and where it cannot."""

import bz2
import gzip
import os
import stat
import tempfile
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from tests.formats.dicom.dicom_files import save_as_syntax
from tests.phantoms import l_mask, noise_volume, oblique_grid
from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Volume
from trusviewer.formats.atomic import replacing
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write

VALUES = np.random.default_rng(0).integers(-900, 900, (5, 6, 7)).astype("<i2")
RAW = VALUES.tobytes()
TEXT = " ".join(map(str, VALUES.ravel())).encode()
NRRD = "NRRD0004\n# a: comment\ntype: signed short\ndimension: 3\nsizes: 7 6 5\n"
MHA = "NDims = 3\nDimSize = 7 6 5\nElementType = MET_SHORT\n"


def made(path, header, data=RAW):
    ending = "\n\n" if path.suffix == ".nrrd" else "\nElementDataFile = LOCAL\n"
    path.write_bytes(((NRRD if path.suffix == ".nrrd" else MHA) + header + ending).encode() + data)
    return path


def assert_read_as_itk_does(path):
    volume, image = read(path), sitk.ReadImage(path)
    assert np.array_equal(volume.voxels_zyx, sitk.GetArrayFromImage(image))
    for index in ((0, 0, 0), (6, 2, 4), (1, 5, 3)):
        place = image.TransformIndexToPhysicalPoint(index)
        assert volume.grid.point_lps(index) == pytest.approx(place, abs=1e-5)


@pytest.mark.parametrize("ending", [".nrrd", ".nhdr", ".mha", ".mhd"])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_every_type_passes_to_and_from_itk(tmp_path, ending, dtype):
    grid, voxels = oblique_grid((7, 6, 5)), VALUES.astype(dtype)
    write(ours := tmp_path / ("a.nrrd" if "n" in ending else "a.mha"), Volume(voxels, grid))
    assert_read_as_itk_does(ours)
    sitk.WriteImage(sitk.ReadImage(ours), theirs := tmp_path / f"b{ending}", dtype[0] == "u")
    np.testing.assert_array_equal(read(theirs).voxels_zyx, voxels, strict=True)
    assert read(theirs).grid.coincides(grid)


def test_itk_reads_a_metaimage_whose_note_is_long(tmp_path):
    mask = replace(l_mask(), made_by="a b " * 20_000)
    write(path := tmp_path / "m.mha", mask)
    assert (read(path).made_by, sitk.ReadImage(path).GetSize()) == (mask.made_by, (20, 30, 12))


PLACED = "space directions: (0,0.5,0) (0.25,0,0) (0,0,-2)\nspace origin: (1,2,3)"


@pytest.mark.parametrize(
    ("name", "header"),
    [
        *(
            ("a.nrrd", f"endian: little\nencoding: raw\n{geometry}")
            for geometry in (
                f"space: right-anterior-superior\n{PLACED}",
                f"space: LAS\n{PLACED}",
                f"space: scanner-xyz\n{PLACED}",
                f"space dimension: 3\n{PLACED}",
                "spacings: 0.5 0.25 -2\naxis mins: 1 2 3",
                "spacings: 0.5 0.25 2\naxis mins: 1 2 3\ncenters: node node node",
            )
        ),
        ("a.nrrd", "endian: big\nencoding: raw"),
        ("a.mha", "ElementSize = 2 3 4\nPosition = 1 2 3\nOrientation = 0 1 0 0 0 1 1 0 0"),
        ("a.mha", "ElementSpacing = 2 3 4\nElementSize = 1 1 1\nElementByteOrderMSB = True"),
    ],
)
def test_rare_headers_mean_what_they_do_in_itk(tmp_path, name, header):
    assert_read_as_itk_does(made(tmp_path / name, header))


@pytest.mark.parametrize(
    ("name", "header", "data"),
    [
        ("a.nrrd", "encoding: bzip2", bz2.compress(RAW)),
        ("a.nrrd", "encoding: gzip\nbyte skip: 3", gzip.compress(b"abc" + RAW, mtime=0) + b"\n"),
        ("a.nrrd", "encoding: hex", RAW.hex("\n", 32).encode()),
        ("a.nrrd", "encoding: ascii", TEXT),
        ("a.nrrd", "encoding: raw\nline skip: 2", b"one\ntwo\n" + RAW),
        ("a.nrrd", "encoding: raw\nbyte skip: -1", b"anything" + RAW),
        ("a.mha", "BinaryData = False", TEXT),
        ("a.mha", "HeaderSize = -1", b"anything" + RAW),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_every_encoding_opens_and_is_refused_when_cut_short(tmp_path, name, header, data):
    assert np.array_equal(read(made(tmp_path / name, header, data)).voxels_zyx, VALUES)
    with pytest.raises(TrusError, match="cut short"):
        read(made(tmp_path / name, header, data[:-20]))


@pytest.mark.parametrize(
    ("unit", "spacing"),
    [("cm", (2, 3, 4)), ("um", (2e-4, 3e-4, 4e-4)), ("?", (0.2, 0.3, 0.4)), ("px", None)],
)
def test_metaimage_distance_units_are_applied(tmp_path, unit, spacing):
    path = made(tmp_path / "a.mha", f"ElementSpacing = 0.2 0.3 0.4\nDistanceUnits = {unit}")
    assert read(path).grid.spacing_mm == spacing


def test_itk_is_never_given_a_path_that_windows_could_not_open(tmp_path, monkeypatch):
    (folder := tmp_path / "Müller 前").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    given, read_image = [], sitk.ReadImage
    monkeypatch.setattr(sitk, "ReadImage", lambda p, **k: given.append(p) or read_image(p, **k))
    for name in ("ImageFileReader", "WriteImage"):
        monkeypatch.setattr(sitk, name, None)
    voxels = noise_volume().voxels_zyx
    for name in ("é.nrrd", "é.mha"):
        write(folder / name, noise_volume())
        assert np.array_equal(read(folder / name).voxels_zyx, voxels)
    cine = read(save_as_syntax(folder / "é.dcm", voxels[:2], uid.JPEGLosslessSV1))
    assert np.array_equal(cine.pixels[1], voxels[1])
    assert {str(path).isascii() for path in given} == {True}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_an_output_is_made_in_a_folder_with_ordinary_permissions(tmp_path):
    (plain := tmp_path / "plain").mkdir()
    with replacing(tmp_path / "a.txt") as scratch:
        scratch.write_text("a")
        assert stat.S_IMODE(scratch.parent.stat().st_mode) == stat.S_IMODE(plain.stat().st_mode)
