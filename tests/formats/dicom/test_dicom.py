import highdicom
import numpy as np
import pytest
from pydicom import dcmwrite, uid
from pydicom.sr.codedict import codes

from tests.formats.dicom import dicom_files as files
from tests.formats.dicom.dicom_files import item, region, save, ultrasound
from tests.phantoms import l_mask, noise_volume
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.dicom import pixels
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline

GREY = np.add.outer(np.arange(3) * 20, np.add.outer(np.arange(60), np.arange(120))).astype(np.uint8)
WHOLE = (0, 0, 119, 59)
SYNTAXES = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGBaseline8Bit,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
]


@pytest.fixture
def opened(tmp_path):
    return lambda dataset, syntax=None: read(save(tmp_path / "scan.dcm", dataset, syntax))


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_every_transfer_syntax_decodes_and_is_refused_when_cut_short(tmp_path, syntax):
    path = files.save_as_syntax(tmp_path / "IM0001", GREY, syntax)
    cine = read(path)
    error = abs(np.array([cine.pixels[t] for t in range(3)], int) - GREY).max()
    assert error <= (syntax == uid.JPEGBaseline8Bit)
    path.write_bytes(path.read_bytes()[:-120])
    with pytest.raises(TrusError, match="cut short"):
        read(path)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRBigEndian, uid.JPEGLSLossless, uid.RLELossless])
def test_sixteen_bits(tmp_path, syntax):
    deep = GREY.astype(np.uint16) * 257 + 1
    assert np.array_equal(
        read(files.save_as_syntax(tmp_path / "a.dcm", deep, syntax)).pixels[2], deep[2]
    )


def test_an_old_file_with_no_preamble_and_no_ending(tmp_path):
    dataset = ultrasound(GREY)
    del dataset.file_meta
    dcmwrite(tmp_path / "IMAGE1", dataset, implicit_vr=True, little_endian=True)
    (entry,) = discover([tmp_path]).entries
    assert np.array_equal(read(entry.source).pixels[1], GREY[1])


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEGLSLossless]
)
def test_ybr_is_converted_once(tmp_path, syntax):
    ybr = np.broadcast_to(np.uint8([100, 128, 128]), (1, 16, 16, 3))
    path = files.save_as_syntax(tmp_path / "a.dcm", ybr, syntax, "YBR_FULL")
    assert (read(path).pixels[0] == 100).all()


@pytest.mark.parametrize(
    ("syntax", "order"), [(uid.ExplicitVRLittleEndian, "<"), (uid.ExplicitVRBigEndian, ">")]
)
def test_a_palette_is_applied_in_either_byte_order(opened, syntax, order):
    dataset, ramp = ultrasound(GREY[:1], "PALETTE COLOR"), np.arange(256)
    for colour, values in (("Red", ramp), ("Green", 255 - ramp), ("Blue", ramp // 2)):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(
            f"{colour}PaletteColorLookupTableData",
            "OW",
            (values << 8).astype(f"{order}u2").tobytes(),
        )
    assert opened(dataset, syntax).pixels[0][10, 31].tolist() == [41, 214, 20]


def test_monochrome1_is_inverted(opened):
    assert np.array_equal(opened(ultrasound(GREY, "MONOCHROME1")).pixels[0], 255 - GREY[0])


def test_a_region_calibrates_and_a_trace_against_time_does_not(opened):
    regions = [region(WHOLE, 0.5, spatial=4, units=4), region(WHOLE, 0.01)]
    frame = opened(ultrasound(GREY[:1], SequenceOfUltrasoundRegions=regions))
    assert frame.distance_mm((5, 9), (105, 9)) == pytest.approx(10)
    assert frame.spacing_source is SpacingSource.REGIONS


def test_each_region_measures_by_its_own_scale(opened):
    regions = [region((0, 0, 58, 59), 0.01), region((61, 0, 119, 59), 0.03)]
    frame = opened(ultrasound(GREY[:1], SequenceOfUltrasoundRegions=regions))
    lengths = [frame.distance_mm((x, 9), (x + 20, 9)) for x in (10, 80, 50)]
    assert (lengths, frame.spacing_mm) == ([pytest.approx(2), pytest.approx(6), None], None)


def test_pixel_spacing_gives_rows_first(opened):
    assert opened(ultrasound(GREY[:1], PixelSpacing=[0.2, 0.1])).spacing_mm == (0.1, 0.2)


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        ({}, "MISSING"),
        ({"PixelSpacing": [0, 0]}, "MISSING"),
        ({"PixelSpacing": [1, 1]}, "PLACEHOLDER"),
        ({"PixelSpacing": [20, 20]}, "PLACEHOLDER"),
        ({"SequenceOfUltrasoundRegions": [region((0, 0, 300, 59), 0.01)]}, "STALE"),
        (
            {"PixelSpacing": [0.3, 0.3], "SequenceOfUltrasoundRegions": [region(WHOLE, 0.01)]},
            "CONTRADICTORY",
        ),
    ],
)
def test_no_millimetres_are_invented(opened, fields, source):
    frame = opened(ultrasound(GREY[:1], **fields))
    assert (frame.spacing_mm, frame.spacing_source.name) == (None, source)


def test_a_cine_is_time_and_is_decoded_lazily(opened, monkeypatch):
    decoded, decode = [], pixels.pixel_array
    monkeypatch.setattr(
        pixels, "pixel_array", lambda f, index: decoded.append(index) or decode(f, index=index)
    )
    cine = opened(ultrasound(GREY.repeat(20, axis=0), FrameTime=40, PixelSpacing=[0.2, 0.2]))
    assert (type(cine), len(cine.pixels), cine.interval_ms) == (Frame, 60, 40)
    assert sorted(decoded) == [0, 59]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize(
    ("ratio", "private", "side"),
    [([250, 250], "0.4", 0.25), ([1, 1], "0.4", 0.4), (None, None, 0.3)],
)
def test_artemis_frames_are_space(opened, syntax, ratio, private, side):
    voxels = np.random.default_rng(0).integers(0, 256, (8, 10, 12), np.uint8)
    dataset = files.artemis(voxels, PixelAspectRatio=ratio, PixelSpacing=[0.3, 0.3], FrameTime=33)
    if private:
        dataset.private_block(0x1129, "Eigen, Inc", create=True).add_new(0x16, "DS", private)
    volume, (i, j, k) = opened(dataset, syntax), (3, 7, 2)
    assert np.array_equal(volume.voxels_zyx, voxels)
    expected = np.array([j - 12 / 2, 8 / 2 - k, 10 / 2 - i]) * side
    assert volume.grid.point_lps((i, j, k)) == pytest.approx(expected)


def test_artemis_without_a_voxel_size_is_uncalibrated(opened):
    assert opened(files.artemis(GREY)).grid.spacing_mm is None


@pytest.mark.parametrize("space", ["Patient", "Volume"])
def test_an_enhanced_volume_is_oriented_only_in_patient_space(opened, space):
    suffix = "Volume" * (space == "Volume")

    def group(what, value):
        return {f"Plane{what}{suffix}Sequence": [item(**{f"Image{what}{space}": value})]}

    def frame(z, kind):
        return item(**group("Position", [4.0, 5.0, z]), ImageDataTypeSequence=[item(DataType=kind)])

    measures = [item(PixelSpacing=[0.2, 0.1])]
    dataset = ultrasound(
        np.concatenate([GREY, 0 * GREY]),
        SOPClassUID=uid.EnhancedUSVolumeStorage,
        SharedFunctionalGroupsSequence=[
            item(PixelMeasuresSequence=measures, **group("Orientation", [1.0, 0, 0, 0, 1, 0]))
        ],
        PerFrameFunctionalGroupsSequence=[
            frame(z, kind) for kind in ("TISSUE_INTENSITY", "FLOW_POWER") for z in (7.0, 6.5, 6.0)
        ],
    )
    volume = opened(dataset)
    assert (volume.grid.spacing_mm, volume.grid.origin_lps) == ((0.1, 0.2, 0.5), (4, 5, 6))
    assert volume.grid.oriented == (space == "Patient")
    assert np.array_equal(volume.voxels_zyx, GREY[::-1])


def test_a_series_folder_is_sorted_by_position_and_a_gap_is_refused(tmp_path):
    volume = noise_volume()
    files.series(tmp_path, volume)
    (entry,) = discover([tmp_path]).entries
    back = read(entry.source)
    assert back.grid.coincides(volume.grid)
    assert np.array_equal(back.voxels_zyx, volume.voxels_zyx)
    (tmp_path / "IM02").unlink()
    with pytest.raises(TrusError, match="missing"):
        read(discover([tmp_path]).entries[0].source)


def test_pictures_of_one_series_without_positions_stay_pictures(tmp_path):
    for number, picture in enumerate(GREY):
        save(tmp_path / f"{number}.dcm", ultrasound(picture[None]))
    assert [type(read(entry.source)) for entry in discover([tmp_path]).entries] == [Frame] * 3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_seg_finds_its_series_and_lands_on_it(tmp_path, kind):
    volume, gland = noise_volume(), l_mask().inside_zyx
    gland[9, 1:3, 1:3] = True
    blank = dict.fromkeys(
        ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
        "",
    )
    sources = files.series(tmp_path / "us", volume, FrameOfReferenceUID="1.2.9", **blank)
    labels = gland.astype(np.uint8)
    labels[3, 20:25, 15:] = 2
    tissue, described = codes.SCT.Tissue, highdicom.seg.SegmentDescription
    segments = [
        described(n + 1, name, tissue, tissue, "MANUAL")
        for n, name in enumerate(["Prostate", "Bladder"])
    ]
    seg = highdicom.seg.Segmentation(
        sources, labels, kind, segments, "1.2.5", 1, "1.2.6", 1, "m", "m", "1", "1"
    )
    seg.save_as(tmp_path / "seg.dcm")
    (entry,) = discover([tmp_path]).entries
    mask = read_outline(entry.outline, read(entry.source))
    assert np.array_equal(mask.inside_zyx, gland)
    assert [segment.name for segment in mask.segments] == ["Prostate", "Bladder"]


def test_an_absurd_size_and_an_unknown_compression_are_named(opened):
    with pytest.raises(TrusError, match="cut short"):
        opened(ultrasound(GREY, Rows=30000, Columns=30000))
    video = ultrasound(GREY)
    video.PixelData = files.encaps.encapsulate([b"\0\0"])
    with pytest.raises(TrusError, match=r"MPEG2.*not supported"):
        opened(video, uid.MPEG2MPML)
