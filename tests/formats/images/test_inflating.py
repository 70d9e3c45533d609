import gzip

import nibabel as nib
import numpy as np
import pytest

from trusviewer.domain.errors import TrusError
from trusviewer.formats.images import inflating
from trusviewer.formats.reading import read


@pytest.fixture(params=[64, inflating._PIECE])
def plain(request, tmp_path, monkeypatch):
    """Big-endian and scaled, and read in pieces both far smaller and larger than it is."""
    monkeypatch.setattr(inflating, "_PIECE", request.param)
    values = np.random.default_rng(0).integers(-900, 900, (9, 7, 5)).astype(">i2")
    image = nib.Nifti1Image(
        values, np.diag([0.3, 0.5, 0.7, 1]), nib.Nifti1Header(endianness=">"), dtype=">i2"
    )
    image.header.set_slope_inter(0.1, 7)
    nib.save(image, tmp_path / "v.nii")
    return tmp_path / "v.nii"


def packed(plain, contents):
    (path := plain.with_suffix(".nii.gz")).write_bytes(contents)
    return path


@pytest.mark.parametrize("between", [b"", b"\0" * 40])
def test_several_streams_give_what_the_plain_file_does(plain, between):
    whole, expected = plain.read_bytes(), read(plain).voxels_zyx
    streams = gzip.compress(whole[:500]) + between + gzip.compress(whole[500:]) + between
    for contents in (gzip.compress(whole), streams):
        voxels = read(packed(plain, contents)).voxels_zyx
        assert (voxels.dtype, voxels.tolist()) == (expected.dtype, expected.tolist())


def test_a_short_stream_or_a_wrong_checksum_is_refused(plain):
    whole = gzip.compress(plain.read_bytes())
    wrong_sum = whole[:-8] + bytes(4) + whole[-4:]
    for contents in (whole[:-4], whole[:-90], wrong_sum, gzip.compress(plain.read_bytes()[:-2])):
        with pytest.raises(TrusError, match="damaged or cut short"):
            read(packed(plain, contents))
