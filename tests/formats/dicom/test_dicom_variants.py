"""A scale holds only where it was given, and DICOM colour is right however it is tagged."""

import io

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, encaps, uid

from tests.formats.dicom import dicom_files as files
from tests.formats.dicom.dicom_files import item, region, save, ultrasound
from tests.phantoms import noise_volume
from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.screen import ScreenLayout
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write

GREY = np.random.default_rng(0).integers(0, 256, (4, 60, 120), np.uint8)
TOP, BOTTOM, WHOLE = (0, 0, 119, 24), (0, 30, 119, 59), (0, 0, 119, 59)


@pytest.fixture
def opened(tmp_path):
    return lambda dataset, syntax=None: read(save(tmp_path / "scan.dcm", dataset, syntax))


def with_regions(*regions, **fields):
    return ultrasound(GREY[:1], SequenceOfUltrasoundRegions=list(regions), **fields)


@pytest.mark.parametrize("spatial", [2, 3], ids=["M-mode", "spectral"])
@pytest.mark.parametrize("tissue", [TOP, WHOLE])
def test_a_trace_has_no_millimetres_even_in_an_export(opened, tmp_path, tissue, spatial):
    frame = opened(with_regions(region(tissue, 0.03), region(BOTTOM, 0.01, None, spatial, 4)))
    write(tmp_path / "out.png", frame)
    for each in (frame, read(tmp_path / "out.png")):
        assert each.spacing_mm == pytest.approx((0.3, 0.3))
        assert each.distance_mm((5, 9), (105, 9)) == pytest.approx(30)
        assert each.distance_mm((5, 40), (105, 40)) is None
        assert each.distance_mm((5, 9), (5, 40)) is None


def test_a_ruler_may_not_span_two_pictures_of_one_scale(opened):
    frame = opened(with_regions(region(TOP, 0.03), region(BOTTOM, 0.03)))
    assert frame.distance_mm((5, 32), (5, 52)) == pytest.approx(6)
    assert frame.distance_mm((5, 12), (5, 32)) is None


def test_the_layout_lists_regions_with_or_without_a_scale_unless_they_are_stale(opened):
    regions = region((0, 0, 120, 24), 0, units=0), region(BOTTOM, 0.01, None, 3, 4)
    names = {"Manufacturer": "Acme", "ManufacturerModelName": "One"}
    frame = opened(with_regions(*regions, **names))
    assert (frame.spacing_mm, frame.layout) == (None, ScreenLayout("Acme One", (TOP,), (BOTTOM,)))
    stale = opened(with_regions(region((0, 0, 300, 24), 0.03), regions[1], **names))
    assert stale.layout == ScreenLayout("Acme One")


@pytest.mark.parametrize("by_region", [False, True])
def test_a_stack_whose_zoom_changes_is_refused(tmp_path, by_region):
    def give_scale(path, cm):
        dataset = dcmread(path)
        dataset.PixelSpacing = None if by_region else [cm * 10, cm * 10]
        dataset.SequenceOfUltrasoundRegions = [region((0, 0, 19, 29), cm)] if by_region else []
        dataset.save_as(path)

    files.series(tmp_path, noise_volume())
    for path in tmp_path.iterdir():
        give_scale(path, 0.05)
    (entry,) = discover([tmp_path]).entries
    volume = read(entry.source)
    assert (volume.grid.spacing_mm, len(volume.layout.tissue)) == ((0.5, 0.5, 1.25), by_region)
    give_scale(tmp_path / "IM09", 0.08)
    with pytest.raises(TrusError, match="different pixel sizes"):
        read(entry.source)


def per_frame(sequence, keyword, values, **more):
    return [item(**{sequence: [item(**{keyword: value}, **more)]}) for value in values]


def test_a_cine_has_a_scale_only_if_all_its_frames_share_it(opened):
    def cine(*sizes):
        groups = per_frame("PixelMeasuresSequence", "PixelSpacing", [[s, s] for s in sizes])
        return opened(ultrasound(GREY, PerFrameFunctionalGroupsSequence=groups))

    assert cine(0.2, 0.2, 0.2, 0.2).spacing_mm == (0.2, 0.2)
    zoomed = cine(0.2, 0.2, 0.1, 0.2)
    assert (zoomed.spacing_mm, zoomed.spacing_source) == (None, SpacingSource.PER_FRAME)


def test_a_rescale_in_functional_groups_is_applied_to_its_own_frame(opened, tmp_path):
    slopes = [1, 0.5, 2, 3]
    groups = per_frame("PixelValueTransformationSequence", "RescaleSlope", slopes)
    write(tmp_path / "a.nrrd", opened(ultrasound(GREY, PerFrameFunctionalGroupsSequence=groups)))
    assert np.array_equal(read(tmp_path / "a.nrrd").pixels, GREY * np.reshape(slopes, (4, 1, 1)))
    shared = per_frame("PixelValueTransformationSequence", "RescaleSlope", [2], RescaleIntercept=-9)
    cine = opened(ultrasound(GREY, SharedFunctionalGroupsSequence=shared))
    assert np.array_equal(cine.pixels[3], GREY[3] * 2.0 - 9)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_whole_volumes_counted_as_frames_are_refused(opened, syntax):
    with pytest.raises(TrusError, match=r"holds 2 slices.*volumes over time"):
        opened(ultrasound(GREY, NumberOfFrames=2), syntax)


def test_a_slice_spacing_makes_a_volume_on_request(tmp_path, cli):
    dataset = ultrasound(GREY, PixelSpacing=[1.25, 1.25], SpacingBetweenSlices=2)
    facts = cli("info", path := save(tmp_path / "a.dcm", dataset), "--json").json
    assert (facts["kind"], facts["slice_spacing_mm"]) == ("cine", 2)
    assert "--spacing 1.25,1.25,2 " in facts["note"]
    assert cli("convert", path, tmp_path / "a.nii", "--spacing", "1.25,1.25,2").status == 0
    assert cli("info", path, "--spacing", "0.5", "--json").json["kind"] == "cine"
    assert cli("calibrate", path, "--spacing", "1.25,1.25,2").status == 0
    assert np.array_equal(read(path).voxels_zyx, GREY)
    for volume in (read(path), read(tmp_path / "a.nii")):
        assert (volume.grid.spacing_mm, volume.grid.oriented) == ((1.25, 1.25, 2), False)


BLOCKS = np.zeros((48, 64, 3), np.uint8)
BLOCKS[16:32, :16], BLOCKS[16:32, 16:32], BLOCKS[16:32, 32:48] = 90, (220, 20, 20), (20, 20, 220)
COLOURFUL = np.where(BLOCKS.any(axis=2, keepdims=True), BLOCKS, np.uint8([200, 150, 30]))


def jpeg(picture, markers=True, **options):
    """Without `markers`, nothing in the stream names its colour space."""
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=100, **options)
    stream = file.getvalue()
    if markers:
        return stream
    stream = stream[:2] + stream[4 + int.from_bytes(stream[4:6]) :]
    stream = stream.replace(b"R\x11\x00G\x11\x00B", b"\1\x11\x00\2\x11\x00\3")
    return stream.replace(b"\3R\x00G\x00B", b"\3\1\x00\2\x00\3")


@pytest.mark.parametrize("planar", [0, 1])
@pytest.mark.parametrize("tag", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize(
    ("picture", "options"),
    [
        (COLOURFUL, {"subsampling": 1}),
        (COLOURFUL, {"subsampling": 1, "markers": False}),
        (COLOURFUL, {"keep_rgb": True}),
        (BLOCKS, {"subsampling": 0, "markers": False}),
        (BLOCKS, {"keep_rgb": True, "markers": False}),
    ],
)
def test_jpeg_colour_is_right_however_it_is_tagged(opened, picture, options, tag, planar):
    dataset = ultrasound(picture[None], tag, PlanarConfiguration=planar)
    dataset.PixelData = encaps.encapsulate([jpeg(picture, **options)])
    shown = opened(dataset, uid.JPEGBaseline8Bit).pixels[0]
    assert abs(shown[8::16, 8::16].astype(int) - picture[8::16, 8::16]).max() <= 3


def test_jpeg_2000_is_not_scrambled_by_a_planar_tag(opened):
    Image.fromarray(BLOCKS).save(stream := io.BytesIO(), "JPEG2000", no_jp2=True)
    dataset = ultrasound(BLOCKS[None], "RGB", PlanarConfiguration=1)
    dataset.PixelData = encaps.encapsulate([stream.getvalue()])
    assert np.array_equal(opened(dataset, uid.JPEG2000Lossless).pixels[0], BLOCKS)


def test_lossless_ybr_that_is_tagged_rgb_is_told_by_its_grey(tmp_path):
    ybr = np.asarray(Image.fromarray(BLOCKS).convert("YCbCr"))
    frame = read(files.save_as_syntax(tmp_path / "a.dcm", ybr[None], uid.JPEGLSLossless, "RGB"))
    assert abs(frame.pixels[0].astype(int) - BLOCKS).max() <= 3
