"""An export lies on its source in other programs, and our note vouches only for its own grid."""

import json

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tests.formats.images.test_rasters import VOXELS, placed
from tests.phantoms import oblique_grid
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, SpacingSource
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.description import describe
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import VOLUME_ENDINGS, write
from trusviewer.session import wording

QFORM = placed(0.5, 0.8, 2)
SFORMS = {
    "mirrored": placed(-0.5, 0.8, 2),
    "shifted": QFORM + np.outer([8, 0, 0, 0], [0, 0, 0, 1]),
    "turned": oblique_grid().affine_lps @ np.diag([0.5 / 0.21, 0.8 / 0.5, 2 / 1.25, 1]),
    "identity": np.eye(4),
    "rescaled": placed(0.25, 0.4, 1),
}


def two_forms(path, sform, sform_code=2, units="mm"):
    image = nib.Nifti1Image(VOXELS.T, None)
    image.header.set_qform(QFORM, 1)
    image.header.set_sform(sform, sform_code)
    image.header.set_xyzt_units(units)
    nib.save(image, path)
    return path


def itk_geometry(path):
    image = sitk.ReadImage(path)
    return pytest.approx([*image.GetOrigin(), *image.GetSpacing(), *image.GetDirection()], abs=1e-4)


@pytest.mark.parametrize("sform_code", [1, 2, 4])
@pytest.mark.parametrize("sform", SFORMS)
def test_an_export_overlays_a_source_whose_forms_conflict(tmp_path, sform, sform_code):
    source = two_forms(tmp_path / "v.nii", SFORMS[sform], sform_code)
    volume = read(source)
    assert "two different positions" in describe(volume)["warning"]
    for ending in (*VOLUME_ENDINGS, ".seg.nrrd"):
        write(out := tmp_path / f"m{ending}", Mask(VOXELS > 99, volume.grid))
        assert itk_geometry(out).expected == itk_geometry(source)
        back = read_outline(Source(out), volume)
        assert np.array_equal(back.inside_zyx, VOXELS > 99)
        write(again := tmp_path / "again.nii", back)
        for form in (nib.Nifti1Header.get_sform, nib.Nifti1Header.get_qform):
            theirs, ours = (form(nib.load(path).header, coded=True) for path in (source, again))
            assert (ours[0].tolist(), ours[1]) == (theirs[0].tolist(), theirs[1])


def test_the_distance_between_the_forms_is_given_only_when_they_differ(tmp_path):
    assert "8.0 mm" in describe(read(two_forms(tmp_path / "a.nii", SFORMS["shifted"])))["warning"]
    assert "8.0 mm apart" in wording.geometry(read(tmp_path / "a.nii"))
    assert "warning" not in describe(read(two_forms(tmp_path / "b.nii", QFORM)))


def test_an_export_keeps_its_sources_unit(tmp_path):
    volume = read(source := two_forms(tmp_path / "v.nii", QFORM, units="micron"))
    write(out := tmp_path / "m.nii", Mask(VOXELS > 99, volume.grid))
    assert np.array_equal(nib.load(out).affine, nib.load(source).affine)
    assert read(out).grid.spacing_mm == (0.0005, 0.0008, 0.002)


def test_a_users_voxel_size_keeps_both_forms_directions(tmp_path, cli):
    source = two_forms(tmp_path / "v.nii", SFORMS["mirrored"])
    assert cli("convert", source, out := tmp_path / "out.nii", "--spacing", "3").status == 0
    assert np.array_equal(nib.load(out).affine, placed(-3, 3, 3))
    assert sitk.ReadImage(out).GetDirection() == sitk.ReadImage(source).GetDirection()


def export(path, spacing=0.5, source=SpacingSource.HEADER, origin=(5.0, 6.0, 7.0), old=False):
    """With `old`, its note is as version 0.3.0 wrote it, which recorded no grid."""
    grid = Grid((7, 6, 5), (spacing,) * 3, origin, spacing_source=source)
    write(path, Volume(VOXELS, grid))
    if old:
        data = path.read_bytes()
        start = data.index(b'"written"')
        end = data.index(b"]]}", start) + 3
        path.write_bytes(data[:start] + b'"simulated":false'.ljust(end - start) + data[end:])
    return path


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("source", [SpacingSource.HEADER, SpacingSource.USER])
def test_an_export_saved_again_with_an_identity_affine_is_uncalibrated(tmp_path, source, old):
    ours = nib.load(export(tmp_path / "a.nii", source=source, old=old))
    assert read(tmp_path / "a.nii").grid.spacing_source is source
    nib.save(nib.Nifti1Image(ours.get_fdata(), np.eye(4), ours.header), tmp_path / "b.nii")
    grid = read(tmp_path / "b.nii").grid
    assert (grid.spacing_mm, grid.oriented) == (None, False)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("ending", [".nrrd", ".mha"])
def test_a_note_copied_onto_a_bare_array_vouches_for_nothing(tmp_path, ending, old):
    bare = sitk.GetImageFromArray(VOXELS)
    ours = sitk.ReadImage(export(tmp_path / f"a{ending}", old=old))
    bare.SetMetaData("trusviewer", ours.GetMetaData("trusviewer"))
    sitk.WriteImage(bare, path := tmp_path / f"b{ending}")
    assert (read(path).grid.spacing_mm, read(path).grid.oriented) == (None, False)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha"])
def test_a_users_one_millimetre_is_believed(tmp_path, ending, old):
    path = export(tmp_path / f"a{ending}", 1.0, SpacingSource.USER, (0.0, 0.0, 0.0), old)
    assert read(path).grid.spacing_mm == (1, 1, 1)


def test_an_uncalibrated_export_is_calibrated_by_a_new_affine_but_not_by_a_shift(tmp_path):
    ours = nib.load(export(tmp_path / "a.nii", source=SpacingSource.CONTRADICTORY))
    for step, spacing in ((0.5, None), (0.3, (0.3, 0.3, 0.3))):
        again = nib.Nifti1Image(ours.get_fdata(), placed(step, step, step), ours.header)
        nib.save(again, tmp_path / "b.nii")
        assert read(tmp_path / "b.nii").grid.spacing_mm == spacing


def test_a_resized_png_loses_the_scale_in_its_note(tmp_path):
    write(path := tmp_path / "a.png", Frame(VOXELS[:1], (0.2, 0.2), SpacingSource.REGIONS))
    with Image.open(path) as image:
        note, larger = PngInfo(), image.resize((14, 12))
        note.add_text("trusviewer", image.info["trusviewer"])
        assert json.loads(image.info["trusviewer"])["spacing_mm"] == [0.2, 0.2]
    larger.save(path, pnginfo=note)
    assert read(path).spacing_source is SpacingSource.STALE
