from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from tests.phantoms import box_surface, l_mask, noise_volume, oblique_grid, rf_samples, write_stl
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, SpacingSource
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.masks.align import outline_on, voxelise
from trusviewer.formats.masks.gland import MaskChoice
from trusviewer.formats.reading import read, read_outline, read_shape
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write

VOLUME, GLAND = noise_volume(), l_mask().inside_zyx


def itk_image(values, grid=VOLUME.grid):
    image = sitk.GetImageFromArray(values, isVector=values.ndim == 4)
    image.SetSpacing(grid.step_xyz)
    image.SetOrigin(grid.origin_lps)
    image.SetDirection(np.transpose(grid.axes_lps).ravel())
    return image


@pytest.fixture
def place(tmp_path):
    def saved_and_placed(image, name="mask.nii.gz", on=VOLUME):
        sitk.WriteImage(image, tmp_path / name)
        return read_outline(Source(tmp_path / name), on)

    return saved_and_placed


@pytest.mark.parametrize(
    "value", [np.uint8(1), np.uint8(255), np.int16(1000), np.float32(1), np.float32(0.9)]
)
def test_any_value_marks_the_gland(place, value):
    assert np.array_equal(place(itk_image(GLAND * value)).inside_zyx, GLAND)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image[::-1],
        lambda image: sitk.PermuteAxes(image[:, ::-1], (2, 0, 1)),
        lambda image: image[3:15, 2:20, 1:6],
        lambda image: sitk.Expand(image, (3, 1, 3), sitk.sitkNearestNeighbor),
    ],
    ids=["flipped", "permuted", "cropped", "finer"],
)
@pytest.mark.parametrize(
    "grid",
    [VOLUME.grid, Grid((20, 30, 12), (0.5, 0.5, 0.5)), Grid((20, 30, 12), (1, 1, 1))],
    ids=["oblique", "bare", "unit"],
)
def test_a_mask_on_another_grid_lands_in_millimetres(place, tmp_path, change, grid):
    sitk.WriteImage(itk_image(VOLUME.voxels_zyx, grid), tmp_path / "image.nrrd")
    volume, changed = read(tmp_path / "image.nrrd"), change(itk_image(GLAND.view(np.uint8), grid))
    if volume.grid.spacing_mm is None and changed.GetSpacing() != (1, 1, 1):
        with pytest.raises(TrusError, match="uncalibrated"):
            place(changed, on=volume)
    else:
        mask = place(changed, on=volume)
        assert np.array_equal(mask.inside_zyx, GLAND)
        assert mask.grid == volume.grid


def test_a_mask_that_misses_the_image_is_refused(place):
    elsewhere = replace(VOLUME.grid, origin_lps=(200, 0, 0))
    with pytest.raises(TrusError, match="does not overlap"):
        place(itk_image(GLAND.view(np.uint8), elsewhere))


def test_a_headerless_array_of_the_same_size_shares_its_indices(place):
    assert np.array_equal(place(sitk.GetImageFromArray(GLAND.view(np.uint8))).inside_zyx, GLAND)


def test_an_image_is_not_taken_for_a_mask(place):
    with pytest.raises(TrusError, match="not a mask"):
        place(itk_image(VOLUME.voxels_zyx))


def test_in_four_dimensions_the_first_channel_is_the_gland_if_the_rest_are_landmarks(tmp_path):
    landmark = np.zeros_like(GLAND)
    landmark[0, 0, :3] = True
    channels = np.stack([GLAND, landmark]).T * np.uint8(255)
    nib.save(
        nib.Nifti1Image(channels, np.diag([-1, -1, 1, 1]) @ VOLUME.grid.affine_lps),
        tmp_path / "m.nii",
    )
    for name in ("m.nii", "again.nrrd", "again.nii.gz", "again.mha"):
        if name != "m.nii":
            write(tmp_path / name, read(tmp_path / "m.nii"))
        mask = read_outline(Source(tmp_path / name), VOLUME)
        assert np.array_equal(mask.inside_zyx, GLAND)
        assert np.array_equal(mask.labels.T, channels)


@pytest.mark.parametrize(("third", "zones"), [("Prostate", False), ("TZ", True)])
def test_slicer_layers(place, third, zones):
    layers = np.zeros((*GLAND.shape, 2), np.uint8)
    layers[0, :, :, 0], layers[3, :4, :, 0], layers[GLAND, 1] = 1, 2, 1
    image = itk_image(layers)
    for number, fields in enumerate([("PZ", 0, 1), ("Lesion", 0, 2), (third, 1, 1)]):
        for key, value in zip(("Name", "Layer", "LabelValue"), fields, strict=True):
            image.SetMetaData(f"Segment{number}_{key}", str(value))
    mask = place(image, "a.seg.nrrd")
    assert np.array_equal(mask.inside_zyx, (layers == 1).any(axis=3) if zones else GLAND)
    assert mask.of_segments([mask.segments[1]]).inside_zyx.sum() == 4 * 20


def rf_frame():
    return Frame(rf_samples((400, 30))[None], (0.09, 0.011), SpacingSource.HEADER, True)


def corner_png(path, mode="L"):
    """A mask of another size than `rf_frame`, and where it lies on that frame if not flipped."""
    picture, expected = np.zeros((20, 60), np.uint8), np.zeros((400, 30), bool)
    picture[:5, :20], expected[:100, :10] = 255, True
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(picture).convert(mode).save(path)
    return Source(path), expected


@pytest.mark.parametrize("mode", ["L", "1", "RGB", "P"])
def test_a_png_mask_is_stretched_over_a_frame_the_way_up_that_the_user_says(tmp_path, mode):
    source, expected = corner_png(tmp_path / "m.png", mode)
    for flip, wanted in ((False, expected), (True, expected[::-1])):
        mask = read_outline(source, rf_frame(), MaskChoice(flip=flip))
        assert np.array_equal(mask.inside_zyx[0], wanted)
    with pytest.raises(TrusError, match=r"may be upside down.*--no-flip"):
        read_outline(source, rf_frame())
    with pytest.raises(TrusError, match="another grid"):
        read_outline(source, VOLUME)


def test_convert_is_told_which_way_up_and_remembers_nothing(tmp_path, cli):
    write(frame := tmp_path / "rf.nrrd", rf_frame())
    source, expected = corner_png(tmp_path / "m.png")
    command = "convert", source.path, tmp_path / "m.nrrd", "--like", frame, "--overwrite"
    for flag, wanted in (("--no-flip", expected), ("--flip", expected[::-1])):
        assert cli(*command, flag).status == 0
        assert np.array_equal(read_outline(Source(command[2]), rf_frame()).inside_zyx[0], wanted)
    assert "may be upside down" in cli(*command).refusal()


def test_which_way_up_is_said_once_for_a_folder(tmp_path):
    (first, expected), (second, _) = (corner_png(tmp_path / "a" / n) for n in ("1.png", "2.png"))
    elsewhere, _ = corner_png(tmp_path / "b" / "1.png")
    before = mask_choices.stamp()
    mask_choices.remember_flip(first, True)
    assert mask_choices.stamp() != before
    assert np.array_equal(read_outline(second, rf_frame()).inside_zyx[0], expected[::-1])
    told = read_outline(second, rf_frame(), MaskChoice(flip=True))
    assert np.array_equal(told.inside_zyx[0], expected[::-1])
    with pytest.raises(TrusError, match="may be upside down"):
        read_outline(elsewhere, rf_frame())


@pytest.mark.parametrize(
    ("name", "flipped"),
    [
        ("UVA-0001_LAL_GS7/label.png", False),
        ("masks/UVA-0001_LAL__mask.png", False),
        ("prostate_masks/UVA-0001_LAL.png", True),
    ],
)
def test_a_known_layout_says_which_way_up_its_masks_lie_on_rf(tmp_path, name, flipped):
    source, expected = corner_png(tmp_path / name)
    mask = read_outline(source, rf_frame())
    assert np.array_equal(mask.inside_zyx[0], expected[::-1] if flipped else expected)
    with pytest.raises(TrusError, match="may be upside down"):
        read_outline(source, replace(rf_frame(), is_rf=False))


def test_a_mask_of_the_frames_own_size_needs_no_answer(tmp_path):
    source, expected = corner_png(tmp_path / "m.png")
    Image.fromarray(expected).save(source.path)
    assert np.array_equal(read_outline(source, rf_frame()).inside_zyx[0], expected)


def test_an_empty_mask_is_refused_for_a_volume_but_not_a_frame_or_a_prediction(place, tmp_path):
    with pytest.raises(TrusError, match="the mask is empty"):
        place(itk_image(GLAND * np.uint8(0)))
    assert not outline_on(VOLUME, read_shape(Source(tmp_path / "mask.nii.gz"))).inside_zyx.any()
    Image.new("L", (30, 400)).save(tmp_path / "off.png")
    assert not read_outline(Source(tmp_path / "off.png"), rf_frame()).inside_zyx.any()


@pytest.mark.parametrize(("shift_mm", "refusal"), [(9, ""), (35, r"62% of it \(20.0 of 32.0 mL\)")])
def test_a_mask_that_sticks_out_of_its_image_is_refused(place, shift_mm, refusal):
    grid, inside = Grid((60, 50, 30), (1, 1, 2), (5, 5, 5)), np.zeros((30, 50, 60), np.uint8)
    inside[5:15, 5:45, 10:50] = 1
    shifted = itk_image(inside, replace(grid, origin_lps=(5 + shift_mm, 5, 5)))
    if refusal:
        with pytest.raises(TrusError, match=f"{refusal} lies outside the image"):
            place(shifted, on=noise_volume(grid))
    else:
        assert place(shifted, on=noise_volume(grid)).volume_ml == 32


def test_a_mask_drawn_in_itk_lands_on_a_nifti_whose_forms_disagree(tmp_path):
    sform = np.diag([-1, -1, 1, 1]) @ VOLUME.grid.affine_lps
    image, qform = nib.Nifti1Image(VOLUME.voxels_zyx.T, None), sform.copy()
    qform[0, 3] += 8
    image.set_sform(sform, 2)
    image.set_qform(qform, 1)
    nib.save(image, path := tmp_path / "scan.nii")
    drawn = sitk.GetImageFromArray(GLAND.view(np.uint8))
    drawn.CopyInformation(sitk.ReadImage(path))
    for mask in (drawn, drawn[3:15, 2:20, 1:6]):
        sitk.WriteImage(mask, tmp_path / "m.nrrd")
        assert np.array_equal(
            read_outline(Source(tmp_path / "m.nrrd"), read(path)).inside_zyx, GLAND
        )


def test_binary_text_and_ras_stl_are_one_surface(tmp_path):
    box = box_surface((1, 2, 3), (11, 22, 33))
    facets = "".join(
        "facet normal 0 0 0\nouter loop\n"
        + "".join(f" vertex {x:e} {y} {z}\n" for x, y, z in corners)
        + "endloop\nendfacet\n"
        for corners in box.vertices_lps[box.triangles]
    )
    (tmp_path / "text.stl").write_text(f"solid a\n{facets}endsolid a\n")
    write_stl(tmp_path / "binary.STL", box)
    write_stl(
        tmp_path / "ras.stl",
        replace(box, vertices_lps=box.vertices_lps * (-1, -1, 1)),
        b"3D Slicer SPACE=RAS",
    )
    for path in tmp_path.iterdir():
        surface = read(path)
        assert surface.volume_ml == pytest.approx(6)
        assert surface.vertices_lps.min(axis=0).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "grid", [oblique_grid((60, 30, 12)), Grid((30, 30, 30), (1, 1, 1), (-20, 0, 25))]
)
def test_a_surface_fills_exactly_the_voxels_inside_it(tmp_path, grid):
    low, high = (-30.5, 10.5, 36.5), (-5.5, 18.5, 44.5)
    source, volume = (
        Source(write_stl(tmp_path / "a.stl", box_surface(low, high))),
        noise_volume(grid),
    )
    centres = grid.point_lps(np.indices(grid.size_xyz).T)
    assert np.array_equal(
        voxelise(read(source), grid).inside_zyx, ((centres > low) & (centres < high)).all(axis=3)
    )
    with pytest.raises(TrusError, match=r"of 1.6 mL\) lies outside the image"):
        read_outline(source, volume)
    write_stl(source.path, box_surface((300, 0, 0), (310, 9, 9)))
    with pytest.raises(TrusError, match="does not overlap"):
        read_outline(source, volume)


@pytest.mark.real_data
def test_real_frames_keep_their_outlines(real_data):
    def area_mm2(folder, name):
        frame = read(real_data / folder / "frames" / name)
        mask = read_outline(Source(real_data / folder / "labels" / name), frame)
        return round(mask.inside_zyx.sum() * np.prod(frame.spacing_mm))

    areas = [area_mm2("micro-frames", f"{name}.nrrd") for name in ("a1", "a2", "b1", "c1")]
    assert areas == [478, 583, 353, 695]
    labels = sorted((real_data / "breast-frames/labels").iterdir())
    assert all(area_mm2("breast-frames", each.name) for each in labels[::10])
