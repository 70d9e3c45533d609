"""Valid files that are seldom met open rightly, or are named with their true cause."""

import gzip

import numpy as np
import pydicom
import pytest
from PIL import Image

from tests.formats.dicom import dicom_files as files
from tests.formats.dicom import seg_files
from tests.phantoms import noise_volume
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline, read_shape
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write

VOXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 8), np.uint8)
NRRD = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 8 6 4\n"


def test_a_seg_of_every_other_thin_slice_stays_on_those_slices(tmp_path):
    volume, drawn = noise_volume(), np.zeros(noise_volume().grid.shape_zyx, bool)
    drawn[2:9:2, 5:15, 5:15] = True
    fields = {"FrameOfReferenceUID": "1.2.9", **seg_files.BLANK}
    files.series(tmp_path / "us", volume, **fields)
    sources = list(map(pydicom.dcmread, (tmp_path / "us").iterdir()))
    for each in sources:
        each.SliceThickness = 0.5
    sources.sort(key=lambda each: volume.grid.index_xyz(each.ImagePositionPatient)[2])
    seg_files.segmentation(sources, drawn).save_as(tmp_path / "seg.dcm")
    assert np.array_equal(read_outline(Source(tmp_path / "seg.dcm"), volume).inside_zyx, drawn)


def test_an_axis_that_moves_only_in_time_makes_a_cine(tmp_path):
    space = "space: RAST\nspace directions: (0.5,0,0,0) (0,0.6,0,0) (0,0,0,0.033)\n"
    (path := tmp_path / "t.nrrd").write_bytes(
        f"{NRRD}{space}encoding: raw\n\n".encode() + VOXELS.tobytes()
    )
    assert (type(cine := read(path)), len(cine.pixels), cine.spacing_mm) == (Frame, 4, (0.5, 0.6))


def test_a_trace_alone_has_no_millimetres_whatever_its_pixel_spacing(tmp_path):
    trace = files.region((0, 0, 7, 5), 0.02, spatial=2, units=4)
    picture = files.ultrasound(
        VOXELS[:1], SequenceOfUltrasoundRegions=[trace], PixelSpacing=[0.2, 0.2]
    )
    assert read(files.save(tmp_path / "m.dcm", picture)).spacing_mm is None


@pytest.mark.parametrize(
    ("name", "header", "data"),
    [
        (
            "a.nrrd",
            f"{NRRD}encoding: gzip\nbyte skip: -1\n\n",
            gzip.compress(b"junk" + VOXELS.tobytes()),
        ),
        (
            "a.mha",
            "NDims = 3\nDimSize = 8.0 6.0 4.0\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n",
            VOXELS.tobytes(),
        ),
    ],
    ids=["values at the end of gzip", "sizes with decimal points"],
)
def test_headers_that_itk_reads(tmp_path, name, header, data):
    (tmp_path / name).write_bytes(header.encode() + data)
    assert np.array_equal(read(tmp_path / name).voxels_zyx, VOXELS)


def test_a_missing_data_file_is_called_missing(tmp_path):
    (tmp_path / "a.nhdr").write_text(f"{NRRD}encoding: raw\ndata file: gone.raw\n")
    with pytest.raises(TrusError, match=r"'gone\.raw', is missing"):
        read(tmp_path / "a.nhdr")


def test_an_animated_png_is_a_cine_and_a_thumbnail_is_no_frame(tmp_path):
    first, *rest = map(Image.fromarray, VOXELS)
    first.save(tmp_path / "a.png", save_all=True, append_images=rest)
    first.save(tmp_path / "b.tif", save_all=True, append_images=[first.resize((3, 2))])
    assert np.array_equal(read(tmp_path / "a.png").pixels[3], VOXELS[3])
    assert np.array_equal(read(tmp_path / "b.tif").pixels, VOXELS[:1])


def test_a_mask_may_be_drawn_in_black_on_a_clear_ground(tmp_path):
    picture = np.zeros((6, 8, 4), np.uint8)
    picture[1:4, 2:6, 3] = 255
    Image.fromarray(picture).save(tmp_path / "m.png")
    assert np.array_equal(read(tmp_path / "m.png").inside_zyx[0], picture[..., 3] > 0)


def test_a_zone_that_was_never_drawn_leaves_the_gland_undecided(tmp_path):
    names = "".join(
        f"Segment{n}_Name:={zone}\nSegment{n}_ID:=s{n}\nSegment{n}_LabelValue:={n + 1}\nSegment{n}_Layer:=0\n"
        for n, zone in enumerate(("PZ", "TZ"))
    )
    for labels, undecided in ((VOXELS % 3, False), (VOXELS % 2, True)):
        path = tmp_path / "z.seg.nrrd"
        path.write_bytes(
            f"{NRRD}spacings: 2 2 2\nencoding: raw\n{names}\n".encode() + labels.tobytes()
        )
        assert read_shape(Source(path)).undecided is undecided


def test_data_with_no_ending_and_a_broken_link_are_listed(tmp_path):
    write(tmp_path / "v.nrrd", noise_volume())
    (tmp_path / "P4").write_bytes((tmp_path / "v.nrrd").read_bytes())
    (tmp_path / "P2.nii.gz").symlink_to(tmp_path / "gone")
    (tmp_path / "LICENSE").write_text("MIT")
    assert [line.removeprefix(f"{tmp_path}/") for line in discover([tmp_path]).passed_over] == [
        "P2.nii.gz: it is a link to a file that is missing",
        "P4: its name has no ending, but it is NRRD; end its name with .nrrd",
    ]
