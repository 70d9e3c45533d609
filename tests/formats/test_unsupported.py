"""A valid file opens or gets its true cause. Only a damaged one is called damaged."""

import gzip
import io

import h5py
import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from scipy.io import savemat

from tests.formats.dicom.dicom_files import save, ultrasound
from trusviewer.domain.errors import TrusError
from trusviewer.formats.reading import read, unsupported

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 7), np.uint8)
NIFTI = nib.Nifti1Image(PICTURE, np.eye(4)).to_bytes()


def cause(path):
    with pytest.raises(TrusError) as refusal:
        read(path)
    words = str(refusal.value).removeprefix(str(path))
    assert "damaged" not in words
    return words


def test_files_that_look_like_data_are_named_and_others_are_not(tmp_path):
    data = ("a.AVI", "a.mp4", "a.zip", "a.tar.gz", "a.vtk", "b.hdr", "a.ods", "a.bmp", "a.npz")
    data += ("a.vol", "a.mvl", "lone.raw", "c.dcm.gz")
    rest = ("README", "LICENSE.txt", "a.json", "a.pdf", "b.img", "v.mhd", "v.raw", "w.nhdr")
    rest += ("w.raw.gz", "v.nii.gz", "s.trus", "Thumbs.db")
    for name in (*data, *rest):
        (tmp_path / name).write_bytes(b"some bytes")
    (tmp_path / "scan.img").write_bytes(bytes(128) + b"DICM")
    assert {path.name for path in tmp_path.iterdir() if unsupported(path)} == set(data)
    assert "a video" in cause(tmp_path / "a.AVI")
    assert "open its header, v.mhd" in cause(tmp_path / "v.raw")


def picture_as(kind, **options):
    Image.fromarray(PICTURE).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.nii.gz", NIFTI, "uncompressed NIfTI; end its name with .nii"),
        ("a.nii", gzip.compress(NIFTI), "compressed with gzip"),
        ("a.png", picture_as("BMP"), "a BMP"),
        ("a.dcm", picture_as("JPEG"), "a picture"),
        ("a.mha", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.h5", b"<!DOCTYPE html><html></html>", "web page"),
        ("a.mat", b"# Created by Octave 8\n" * 9, "Octave"),
        ("a.mha", b"ObjectType = Tube\nNDims = 3\n", "'Tube', not an image"),
        ("a.nrrd", b"NRRD0005\ntype: float\ndimension: 1\nsizes: 1\nencoding: raw\n\n1234", "one axis"),
        ("a.nrrd", b"NRRD0005\ntype: int8\ndimension: 2\nsizes: 2 2\nencoding: zstd\n\n", "'zstd'"),
        ("a.jpg", picture_as("JPEG").replace(b"\xc0\0\x0b\x08", b"\xc1\0\x0b\x0c"), "pixel type"),
        ("a.tif", picture_as("TIFF").replace(b"\2\1\3\0\1\0\0\0\x08", b"\2\1\3\0\1\0\0\0\x40"), "pixel type"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)  # fmt: skip
def test_a_misnamed_or_rare_file_gets_its_true_cause(tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    assert words in cause(tmp_path / name)


def test_cifti_and_pickled_arrays_are_named(tmp_path):
    axes = (
        nib.cifti2.ScalarAxis(["a"]),
        nib.cifti2.BrainModelAxis.from_mask(np.ones(5), "cortex_left"),
    )
    nib.save(nib.Cifti2Image(np.ones((1, 5), np.float32), axes), tmp_path / "a.dscalar.nii")
    assert "CIFTI" in cause(tmp_path / "a.dscalar.nii")
    np.save(tmp_path / "a.npy", np.array([[{}]]), allow_pickle=True)
    assert "Python objects" in cause(tmp_path / "a.npy")


def test_dicom_that_is_no_image_is_named(tmp_path):
    dataset = ultrasound(PICTURE[None], "HSV")
    assert "HSV, is not supported" in cause(save(tmp_path / "a.dcm", dataset))
    dataset = ultrasound(PICTURE[None])
    del dataset.PixelData
    assert "no pixels" in cause(save(tmp_path / "a.dcm", dataset))
    del dataset.Rows
    dataset.SOPClassUID = uid.RTStructureSetStorage
    assert "DICOM RT Structure Set, not an image" in cause(save(tmp_path / "a.dcm", dataset))


def test_a_missing_hdf5_filter_is_named(tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w") as file:
        options = {"chunks": True, "compression": 32001, "allow_unknown_filter": True}
        file.create_dataset("RF", (8, 64), "f4", **options)
    assert "filter 32001" in cause(path)


def save_v73(path, variables):
    with h5py.File(path, "w") as file:
        for name, value in variables.items():
            stored = np.ascontiguousarray(np.atleast_2d(value).T)
            halves = [("real", "f8"), ("imag", "f8")]
            file[name] = stored.view(halves) if np.iscomplexobj(value) else stored


@pytest.mark.parametrize("version", ["4", "5", "7.3"])
def test_matlab_signals_open_under_every_spelling_and_version(tmp_path, version):
    def pixels(**variables):
        if version == "7.3":
            save_v73(tmp_path / "a.mat", variables)
        else:
            savemat(tmp_path / "a.mat", variables, format=version)
        return read(tmp_path / "a.mat").pixels[0]

    i, q = np.random.default_rng(0).normal(0, 100, (2, 64, 8))
    expected = pixels(I=i, Q=q)
    assert expected.shape == (120, 8)
    assert np.array_equal(pixels(iq=i + 1j * q), expected)
    assert np.array_equal(pixels(I=i, Q=q, i=7.0), expected)
    assert np.array_equal(pixels(q=np.arange(3.0), I=i, Q=q), expected)
    assert np.array_equal(pixels(RF=i, i=1.0, q=2.0), i)
