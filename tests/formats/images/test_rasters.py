import gzip
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from tests.phantoms import l_mask, noise_volume, oblique_grid, rf_samples
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame, Region
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource, vector3
from trusviewer.domain.needle import PaintedNeedle, scanner_guide
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.formats.reading import read
from trusviewer.formats.writing import VOLUME_ENDINGS, write

VOXELS = np.random.default_rng(0).integers(0, 256, (5, 6, 7), np.uint8)
steps = st.floats(0.05, 5)


@st.composite
def grids(draw):
    size = draw(st.tuples(*[st.integers(2, 9)] * 3))
    turned = oblique_grid(size, draw(st.tuples(*[st.integers(-180, 180)] * 3)))
    axes = np.array(turned.axes_lps) * [[draw(st.sampled_from([1, -1]))], [1], [1]]
    return Grid(
        size,
        draw(st.tuples(steps, steps, steps)),
        draw(st.tuples(*[st.floats(-300, 300, width=16)] * 3)),
        tuple(map(vector3, axes)),
        draw(st.sampled_from(SpacingSource)),
        draw(st.sampled_from(OrientationSource)),
    )


@pytest.mark.parametrize("ending", VOLUME_ENDINGS)
@given(grid=grids())
def test_a_volume_and_its_unknowns_survive_every_writer(tmp_path, ending, grid):
    volume, path = noise_volume(grid), tmp_path / f"v{ending}"
    write(path, volume)
    back = read(path)
    assert np.array_equal(back.voxels_zyx, volume.voxels_zyx)
    assert back.grid.coincides(grid)
    assert (back.grid.spacing_source, back.grid.oriented) == (grid.spacing_source, grid.oriented)
    corner = [side - 1 for side in grid.size_xyz]
    by_itk = sitk.ReadImage(path).TransformIndexToPhysicalPoint(corner)
    assert by_itk == pytest.approx(grid.point_lps(corner), abs=0.01)


@pytest.mark.parametrize("ending", [*VOLUME_ENDINGS, ".png"])
@given(spacing=st.none() | st.tuples(steps, steps), colour=st.booleans(), count=st.integers(1, 3))
def test_a_frame_survives_every_writer(tmp_path, ending, spacing, colour, count):
    shape = (1 if ending == ".png" else count, 6, 9, *[3] * colour)
    pixels = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    source = SpacingSource.REGIONS if spacing else SpacingSource.PER_REGION
    regions = (
        () if spacing else (Region((0, 0, 3, 5), (0.1, 0.1)), Region((4, 0, 8, 5), (0.2, 0.2)))
    )
    write(path := tmp_path / f"f{ending}", Frame(pixels, spacing, source, regions=regions))
    back = read(path)
    assert np.array_equal(back.pixels, pixels)
    assert back.spacing_mm == (spacing and pytest.approx(spacing, rel=1e-6))
    assert (back.spacing_source, back.regions, back.grid.oriented) == (source, regions, False)


@pytest.mark.parametrize("ending", VOLUME_ENDINGS)
@pytest.mark.parametrize("depth_first", [False, True])
def test_rf_keeps_its_needle_and_its_marks(tmp_path, ending, depth_first):
    painted = PaintedNeedle(scanner_guide().mask((2504, 512), (0.09, 0.01118))[::-1])
    for needle in (scanner_guide(), painted):
        frame = Frame(
            rf_samples()[None],
            (0.09, 0.01118),
            SpacingSource.HEADER,
            True,
            True,
            needle,
            depth_first,
        )
        write(path := tmp_path / f"rf{ending}", frame)
        back = read(path)
        assert (back.is_rf, back.simulated, back.spacing_mm) == (True, True, (0.09, 0.01118))
        assert np.array_equal(back.pixels, frame.pixels)
        assert np.array_equal(*(n.mask(frame.shape, frame.step) for n in (back.needle, needle)))


@pytest.mark.parametrize("ending", [*VOLUME_ENDINGS, ".NRRD", ".NII.GZ"])
def test_a_mask_keeps_its_history_in_a_folder_of_any_name(tmp_path, ending):
    mask = replace(l_mask(), review=Review.ACCEPTED, made_by='modèle "x"\\n := 前')
    write(path := tmp_path / "Müller 前列腺" / f"m{ending}", mask)
    back = read(path)
    assert (back.review, back.made_by) == (Review.ACCEPTED, mask.made_by)
    assert np.array_equal(back.inside_zyx, mask.inside_zyx)
    assert [each.name for each in path.parent.iterdir()] == [path.name]


def nifti(path, pixdim, sform=None, qform=None, voxels=VOXELS, units="unknown"):
    image = nib.Nifti1Image(voxels.T, None)
    if sform is not None:
        image.header.set_sform(sform, 2)
    if qform is not None:
        image.header.set_qform(qform, 1)
    image.header["pixdim"][1:4] = pixdim
    image.header.set_xyzt_units(units)
    nib.save(image, path)
    return path


def placed(*spacing):
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = 5, 6, 7
    return affine


@pytest.mark.parametrize(
    ("header", "spacing", "oriented"),
    [
        ({"pixdim": 0.8, "sform": np.eye(4)}, (0.8, 0.8, 0.8), False),
        ({"pixdim": 1, "sform": np.eye(4)}, None, False),
        ({"pixdim": 0.5}, (0.5, 0.5, 0.5), False),
        ({"pixdim": 0}, None, False),
        ({"pixdim": (1, 1, 4)}, None, False),
        ({"pixdim": 1, "sform": placed(1, 1, 1)}, (1, 1, 1), True),
        ({"pixdim": 1, "sform": placed(0.2, 0.3, 0.4)}, (0.2, 0.3, 0.4), True),
        ({"pixdim": 0.8, "sform": placed(0.5, 0.5, 0.5)}, None, True),
        ({"pixdim": 2, "sform": placed(2, 2, 2), "qform": placed(-2, 2, 2)}, (2, 2, 2), False),
        ({"pixdim": 2, "qform": placed(-2, 2, 2)}, (2, 2, 2), True),
        ({"pixdim": 200, "sform": placed(200, 200, 200)}, None, True),
        ({"pixdim": 200, "sform": placed(200, 200, 200), "units": "micron"}, (0.2, 0.2, 0.2), True),
    ],
)
def test_what_a_nifti_header_really_says(tmp_path, header, spacing, oriented):
    grid = read(nifti(tmp_path / "v.nii", **header)).grid
    assert (grid.spacing_mm, grid.oriented) == (spacing, oriented)


@pytest.mark.parametrize(
    "header", [{"sform": np.eye(4)}, {}, {"sform": np.diag([-0.8, -0.8, 0.8, 1])}]
)
def test_a_mask_overlays_a_placeholder_source_in_other_programs(tmp_path, header):
    source, out = nifti(tmp_path / "v.nii", 0.8, **header), tmp_path / "m.nii.gz"
    write(out, Mask(VOXELS > 99, read(source).grid))
    assert np.allclose(nib.load(out).affine, nib.load(source).affine)
    images = [sitk.ReadImage(path) for path in (source, out)]
    assert len({(i.GetSpacing(), i.GetOrigin(), i.GetDirection()) for i in images}) == 1


def nrrd(path, *lines, attached=True):
    fields = ["NRRD0004", "type: uchar", "dimension: 3", "sizes: 7 6 5", "encoding: raw", *lines]
    path.write_bytes("\n".join([*fields, "", ""]).encode() + VOXELS.tobytes() * attached)
    return path


DIRECTIONS = ("space directions: (0.02,0,0) (0,0.03,0) (0,0,0.04)", "space origin: (1,2,3)")


@pytest.mark.parametrize(
    ("lines", "spacing", "oriented"),
    [
        ((), None, False),
        (("spacings: 0.2 0.3 0.4",), (0.2, 0.3, 0.4), False),
        (("spacings: 0.2 0.3 nan",), None, False),
        (("space: RAS", *DIRECTIONS), (0.02, 0.03, 0.04), True),
        (("space: scanner-xyz", *DIRECTIONS), (0.02, 0.03, 0.04), False),
        (("space: LPS", 'space units: "cm" "cm" "cm"', *DIRECTIONS), (0.2, 0.3, 0.4), True),
        (("space: LPS", 'space units: "px" "px" "px"', *DIRECTIONS), None, True),
    ],
)
def test_what_a_nrrd_header_really_says(tmp_path, lines, spacing, oriented):
    grid = read(nrrd(tmp_path / "v.nrrd", *lines)).grid
    assert (grid.spacing_mm, grid.oriented) == (spacing, oriented)


def test_a_nrrd_time_axis_is_a_cine(tmp_path):
    cine = read(nrrd(tmp_path / "v.nrrd", "kinds: domain domain time", "spacings: 0.2 0.3 33"))
    assert (len(cine.pixels), cine.spacing_mm) == (5, (0.2, 0.3))


def test_foreign_rf_is_recognised_with_depth_on_either_axis(tmp_path):
    rf = rf_samples((600, 40))
    for pixels, spacing in ((rf, (0.1, 0.0128)), (rf.T, (0.0128, 0.1))):
        image = sitk.GetImageFromArray(pixels)
        image.SetSpacing(spacing)
        sitk.WriteImage(image, path := tmp_path / "rf.mha")
        frame = read(path)
        assert (frame.is_rf, frame.simulated, frame.spacing_mm) == (True, False, (0.1, 0.0128))
        assert np.array_equal(frame.pixels[0], rf)
        assert frame.needle_region is None


def test_a_standardised_volume_is_not_taken_for_rf(tmp_path):
    voxels = np.random.default_rng(0).normal(size=(4, 200, 200)).astype(np.float32)
    assert isinstance(read(nifti(tmp_path / "v.nii", 0.3, voxels=voxels)), Volume)


def test_nan_voxels_are_refused(tmp_path):
    with pytest.raises(TrusError, match="NaN"):
        read(nifti(tmp_path / "v.nii", 0.5, voxels=np.where(VOXELS > 200, np.nan, VOXELS)))


@pytest.mark.parametrize(("side", "reason"), [(30000, "limits"), (1000, "cut short")])
def test_an_absurd_size_is_refused_from_the_header(tmp_path, side, reason):
    header = nib.Nifti1Image(VOXELS, np.eye(4)).header
    header.set_data_shape((side,) * 3)
    (tmp_path / "v.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(100)))
    text = nrrd(tmp_path / "v.nrrd").read_bytes().replace(b"7 6 5", b"%d %d %d" % ((side,) * 3))
    (tmp_path / "v.nrrd").write_bytes(text)
    fields = f"NDims = 3\nDimSize = {side} {side} {side}\nElementType = MET_UCHAR\n"
    (tmp_path / "v.mha").write_text(fields + "ElementDataFile = LOCAL\nxx")
    for path in tmp_path.iterdir():
        with pytest.raises(TrusError, match=reason):
            read(path)


@pytest.mark.parametrize("name", ["../secret.raw", "//host/share/v.raw", "http://localhost/v.raw"])
def test_a_header_is_not_followed_out_of_its_folder(tmp_path, name):
    with pytest.raises(TrusError, match="one file beside it"):
        read(nrrd(tmp_path / "v.nhdr", f"data file: {name}", attached=False))


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    write(path := tmp_path / "m.nii", l_mask())
    before = path.read_bytes()

    def disk_full(image, scratch):
        scratch.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(nib, "save", disk_full)
    with pytest.raises(TrusError, match=r"m\.nii: No space left"):
        write(path, noise_volume())
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])
