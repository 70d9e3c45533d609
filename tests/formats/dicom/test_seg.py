"""Reading DICOM SEG."""

import numpy as np
import pytest
from pydicom import encaps, uid
from pydicom.sr.codedict import codes

from tests.formats.dicom import dicom_files as files
from tests.formats.dicom.seg_files import BLANK, PROSTATE, cine, on_frames, segmentation, still
from tests.phantoms import l_mask, noise_volume
from trusviewer.domain.errors import TrusError
from trusviewer.formats.dicom.seg_references import references
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write

pytestmark = pytest.mark.filterwarnings("ignore")
VOLUME, GLAND = noise_volume(), l_mask().inside_zyx


@pytest.fixture
def slices(tmp_path):
    return files.series(tmp_path / "us", VOLUME, FrameOfReferenceUID="1.2.9", **BLANK)


@pytest.fixture
def saved(tmp_path):
    def save(dataset, name="seg.dcm"):
        dataset.save_as(tmp_path / name, enforce_file_format=True)
        return Source(tmp_path / name)

    return save


def test_codes_say_what_a_segment_is(slices, saved):
    labels = GLAND + 2 * np.roll(GLAND, 5, axis=0)
    segments = [("Segment_1", codes.SCT.Rectum), ("Segment_2", codes.SCT.Prostate)]
    seg = segmentation(slices, labels, segments)
    assert np.array_equal(read_outline(saved(seg), VOLUME).inside_zyx, labels == 2)
    assert references(seg).has_gland is True


@pytest.mark.parametrize(
    ("segment", "has_gland"),
    [(("Segment_1", codes.SCT.Neoplasm), False), (("Roe", codes.SCT.Tissue), None)],
)
def test_a_seg_of_something_else_is_not_the_gland(slices, saved, segment, has_gland):
    seg = segmentation(slices, GLAND, [segment])
    assert references(seg).has_gland is has_gland
    with pytest.raises(TrusError, match="--segment NAME"):
        read_outline(saved(seg), VOLUME)


def test_a_label_maps_background_and_palette_are_ignored(slices, saved):
    seg = segmentation(slices, GLAND, [("Segment_1", codes.SCT.Tissue)], "LABELMAP")
    seg.PhotometricInterpretation = "PALETTE COLOR"
    for colour in ("Red", "Green", "Blue"):
        seg.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [2, 0, 16])
        seg.add_new(f"{colour}PaletteColorLookupTableData", "OW", b"\0\0\xff\xff")
    del seg.PixelPaddingValue
    assert np.array_equal(read_outline(saved(seg), VOLUME).inside_zyx, GLAND)


def test_a_label_map_whose_background_is_not_zero(slices, saved):
    seg = segmentation(slices, GLAND, kind="LABELMAP")
    seg.PixelData = np.where(seg.pixel_array, 0, 9).astype(np.uint8).tobytes()
    background, prostate = seg.SegmentSequence
    background.SegmentNumber, prostate.SegmentNumber, seg.PixelPaddingValue = 9, 0, 9
    assert np.array_equal(read_outline(saved(seg), VOLUME).inside_zyx, GLAND)


@pytest.mark.parametrize(
    ("drawn", "between", "thickness", "with_sources"),
    [
        ([2, 3, 4], 0.625, 1.25, False),
        ([2, 3, 4], 0.625, 0.625, True),
        ([2, 3, 4], 2.5, 2.5, False),
        ([2, 3, 4, 9], None, 0.625, False),
        ([2, 3], 0.625, 1.25, False),
        ([2, 4, 6], 1.25, 1.25, False),
        ([2, 4, 6], 1.25, 1.25, True),
        ([2, 5, 7], None, 1.25, False),
        ([4], 0.625, 1.25, True),
        ([4], 1.25, 1.25, False),
    ],
)
def test_slices_lie_where_their_positions_say(
    slices, saved, drawn, between, thickness, with_sources
):
    gland = np.zeros_like(GLAND)
    gland[drawn] = GLAND[2]
    seg = segmentation(slices, gland)
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SpacingBetweenSlices, measures.SliceThickness = between, thickness
    for group in [] if with_sources else seg.PerFrameFunctionalGroupsSequence:
        del group.DerivationImageSequence
    assert read(saved(seg)).volume_ml == pytest.approx(VOLUME.grid.volume_ml(gland.sum()), 1e-4)
    assert np.array_equal(read_outline(saved(seg), VOLUME).inside_zyx, gland)


def test_a_seg_with_only_source_images_says_what_it_outlines(slices):
    seg = segmentation(slices, GLAND)
    assert references(seg).series_uids == {"1.2.3.4"}
    del seg.ReferencedSeriesSequence
    assert references(seg).instance_uids == {each.SOPInstanceUID for each in slices[2:5]}
    for group in seg.PerFrameFunctionalGroupsSequence:
        del group.DerivationImageSequence
    assert references(seg).instance_uids == {each.SOPInstanceUID for each in slices}


def test_a_seg_with_no_positions_goes_on_the_slices_that_it_names(slices, saved, tmp_path):
    seg = segmentation(slices, GLAND)
    for group in seg.PerFrameFunctionalGroupsSequence:
        del group.PlanePositionSequence
    volume = read(Source(tmp_path / "us", slices=tuple((tmp_path / "us").iterdir())))
    assert read_outline(saved(seg), volume).volume_ml == pytest.approx(l_mask().volume_ml, 1e-4)
    assert np.array_equal(read_outline(saved(seg), volume).inside_zyx, GLAND)
    with pytest.raises(TrusError, match="open it with that source"):
        read_outline(saved(seg), VOLUME)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize("times", [(4,), (1, 4), range(6)])
def test_a_cines_seg_goes_on_the_frames_that_it_names(saved, tmp_path, times, kind):
    loop, planes = cine(), on_frames(*times)
    frame, source = read(saved(loop, "loop.dcm")), saved(segmentation([loop], planes, kind=kind))
    mask = read_outline(source, frame)
    assert np.array_equal(mask.inside_zyx, planes)
    for name, converted in (("alone.nrrd", read(source)), ("placed.nii.gz", mask)):
        write(tmp_path / name, converted)
        assert read(tmp_path / name).volume_ml is None
        assert np.array_equal(read_outline(Source(tmp_path / name), frame).inside_zyx, planes)
    with pytest.raises(TrusError, match="another DICOM image"):
        read_outline(source, read(saved(cine(), "other.dcm")))


def test_two_segments_on_different_frames_of_a_cine(saved):
    loop, labels = cine(), on_frames(1) + 2 * on_frames(4)
    seg = segmentation([loop], labels, [("Lesion", codes.SCT.Neoplasm), PROSTATE])
    mask = read_outline(saved(seg), read(saved(loop, "loop.dcm")))
    assert np.array_equal(mask.inside_zyx, on_frames(4))


@pytest.mark.parametrize(
    ("numbers", "refusal"),
    [([2, 3], ""), (None, "does not say which frames"), (7, "does not have")],
)
def test_one_plane_names_several_frames_or_none_or_a_missing_one(saved, numbers, refusal):
    loop = cine()
    frame, seg = read(saved(loop, "loop.dcm")), segmentation([loop], on_frames(4))
    (derivation,) = seg.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence
    derivation.SourceImageSequence[0].ReferencedFrameNumber = numbers
    if refusal:
        with pytest.raises(TrusError, match=refusal):
            read_outline(saved(seg), frame)
    else:
        drawn = read_outline(saved(seg), frame).inside_zyx.any(axis=(1, 2))
        assert np.flatnonzero(drawn).tolist() == [1, 2]


def test_a_seg_of_some_stills_of_a_series_is_on_those_alone(saved):
    stills, planes = [still(number) for number in range(3)], on_frames(0, 2, count=3)
    seg = segmentation(stills, planes)
    frames = [read(saved(each, f"{number}.dcm")) for number, each in enumerate(stills)]
    for number in (0, 2):
        assert np.array_equal(
            read_outline(saved(seg), frames[number]).inside_zyx[0], planes[number]
        )
    with pytest.raises(TrusError, match="another DICOM image"):
        read_outline(saved(seg), frames[1])


def test_a_seg_of_a_still_that_has_a_position(slices, saved):
    seg = segmentation(slices[3:4], GLAND[3:4])
    frame = read(saved(slices[3], "still.dcm"))
    assert np.array_equal(read_outline(saved(seg), frame).inside_zyx, GLAND[3:4])


@pytest.mark.parametrize("packed", [True, False])
def test_one_bit_rle(saved, packed):
    loop, planes = cine(), on_frames(1, 4)
    seg, streams = segmentation([loop], planes), []
    for plane in planes[[1, 4]]:
        data = (np.packbits(plane, bitorder="little") if packed else plane).tobytes()
        runs = [data[start : start + 100] for start in range(0, len(data), 100)]
        header = np.array([1, 64, *[0] * 14], "<u4").tobytes()
        streams.append(header + b"".join(bytes([len(run) - 1]) + run for run in runs))
    seg.add_new("PixelData", "OB", encaps.encapsulate(streams))
    seg.file_meta.TransferSyntaxUID = uid.RLELossless
    assert np.array_equal(
        read_outline(saved(seg), read(saved(loop, "loop.dcm"))).inside_zyx, planes
    )


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "times"), [("frame_5", [4]), ("frames_2_5", [1, 4])])
def test_real_segs_of_a_cine(real_data, name, times):
    loop, seg = (real_data / f"faults/loop{end}.dcm" for end in ("", f"_seg_{name}"))
    drawn = read_outline(Source(seg), read(loop)).inside_zyx.any(axis=(1, 2))
    assert np.flatnonzero(drawn).tolist() == times
