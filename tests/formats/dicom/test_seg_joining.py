"""Which image in a folder a DICOM SEG is joined to, and how masks enter a study."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

from tests.formats.dicom import dicom_files as files
from tests.formats.dicom.seg_files import BLANK, cine, on_frames, segmentation, still
from tests.formats.masks.test_masks import GLAND, VOLUME, corner_png, rf_frame
from tests.formats.masks.test_segments import ORGAN, slicer_file
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.volume import Mask
from trusviewer.formats.dicom.seg_out import write_seg_with_copy
from trusviewer.formats.dicom.source_copy import copy_of
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write
from trusviewer.session.loading.records import restore
from trusviewer.study import markup
from trusviewer.study.study import Study

pytestmark = pytest.mark.filterwarnings("ignore")


def glands(folder):
    """The outline of each image that has one, by the image's name."""
    entries = [each for each in discover([folder]).entries if each.source and each.outline]
    return {e.name: read_outline(e.outline, read(e.source)).inside_zyx for e in entries}


def stored(study, time=0):
    (scan,) = Study(study).scans()
    restored = restore(Study(study), scan)
    return markup.gland(restored.annotations, restored.loaded.image, time)


@pytest.mark.parametrize("lesion_name", ["a.dcm", "z.dcm"])
def test_a_lesions_seg_beside_the_prostates_is_not_the_gland(tmp_path, lesion_name):
    slices = files.series(tmp_path / "us", VOLUME, FrameOfReferenceUID="1.2.9", **BLANK)
    segmentation(slices, ORGAN, [("Segment_1", codes.SCT.Neoplasm)]).save_as(tmp_path / lesion_name)
    segmentation(slices, GLAND).save_as(tmp_path / "m.dcm")
    assert np.array_equal(glands(tmp_path)["us"], GLAND)


def test_a_seg_with_only_source_images_is_joined(tmp_path):
    slices = files.series(tmp_path / "us", VOLUME, FrameOfReferenceUID="1.2.9", **BLANK)
    seg = segmentation(slices, GLAND)
    del seg.ReferencedSeriesSequence
    seg.save_as(tmp_path / "seg.dcm")
    assert np.array_equal(glands(tmp_path)["us"], GLAND)


def test_a_seg_of_one_still_is_joined_to_that_still_alone(tmp_path):
    stills = [still(number) for number in range(3)]
    for number, dataset in enumerate(stills):
        files.save(tmp_path / f"still{number}.dcm", dataset)
    segmentation(stills[1:2], on_frames(0, count=1)).save_as(tmp_path / "seg.dcm")
    assert list(glands(tmp_path)) == ["still1"]


def test_study_add_needs_the_segment_named(cli, tmp_path):
    write(image := tmp_path / "scan.nrrd", VOLUME)
    mask = slicer_file(tmp_path / "m.seg.nrrd", (ORGAN, "Segment_1", ""), (GLAND, "Segment_2", ""))
    command = "study", "add", tmp_path / "s.trus", image, "--mask", mask.path
    assert "'Segment_1', 'Segment_2'" in cli(*command).refusal()
    assert cli(*command, "--segment", "Segment_2").status == 0
    assert np.array_equal(stored(tmp_path / "s.trus").inside_zyx, GLAND)


def test_study_add_puts_a_cines_seg_on_its_frames(cli, tmp_path):
    loop, planes, study = cine(), on_frames(4), tmp_path / "s.trus"
    segmentation([loop], planes).save_as(seg := tmp_path / "seg.dcm")
    assert (
        cli("study", "add", study, files.save(tmp_path / "a.dcm", loop), "--mask", seg).status == 0
    )
    assert stored(study, 0) is None
    assert np.array_equal(stored(study, 4).inside_zyx[0], planes[4])


def test_study_add_confirms_a_folders_masks(cli, tmp_path):
    source, as_stored = corner_png(tmp_path / "masks/a.png")
    write(tmp_path / "a.nrrd", rf_frame())
    paths = tmp_path / "a.nrrd", tmp_path / "masks"
    assert cli("study", "add", tmp_path / "s.trus", *paths, "--flip").status == 0
    assert np.array_equal(read_outline(source, rf_frame()).inside_zyx[0], as_stored[::-1])


@pytest.mark.parametrize(
    ("theirs", "cause"),
    [
        ({"PatientID": "10077"}, "another patient"),
        ({"FrameOfReferenceUID": "1.2.8"}, "another DICOM image"),
    ],
)
def test_another_patients_or_scans_seg_is_refused_though_it_fits(cli, tmp_path, theirs, cause):
    own = BLANK | {"PatientID": "40001", "FrameOfReferenceUID": "1.2.9"}
    files.series(image := tmp_path / "us", VOLUME, **own)
    other = files.series(tmp_path / "other", VOLUME, **own | theirs)
    segmentation(other, GLAND).save_as(gland := tmp_path / "gland.dcm")
    lesion = tmp_path / "lesion.dcm"
    segmentation(other, ORGAN, [("Lesion", codes.SCT.Neoplasm)]).save_as(lesion)
    add = "study", "add", tmp_path / "s.trus", image
    for command in (*add, "--mask", gland), (*add, "--labels", lesion), ("labels", image, lesion):
        assert cause in cli(*command).refusal()
    assert not (tmp_path / "s.trus").exists()
    cli("convert", lesion, plain := tmp_path / "lesion.seg.nrrd")
    assert cli("labels", image, plain).status == 0


def test_our_deidentified_seg_fits_its_source_and_no_other_scan(tmp_path):
    own = BLANK | {"FrameOfReferenceUID": "1.2.9"}
    files.series(tmp_path / "us", VOLUME, **own)
    (entry,) = discover([tmp_path / "us"]).entries
    image, seg = read(entry.source), tmp_path / "seg.dcm"
    write_seg_with_copy(seg, Mask(GLAND, image.grid), image, entry.source.files)
    assert np.array_equal(read_outline(Source(seg), image).inside_zyx, GLAND)
    with pytest.raises(TrusError, match="another DICOM image"):
        read_outline(Source(seg), replace(image, voxels_zyx=image.voxels_zyx + 1))
    unmarked = pydicom.dcmread(seg)
    del unmarked.ContentDescription
    unmarked.save_as(seg)
    assert np.array_equal(read_outline(Source(seg), image).inside_zyx, GLAND)
    with pytest.raises(TrusError, match="another DICOM image"):
        read_outline(Source(seg), replace(image, voxels_zyx=image.voxels_zyx[:, ::-1]))
    (tmp_path / "seg_source").rename(tmp_path / "elsewhere")
    with pytest.raises(TrusError, match="seg_source, is not beside it"):
        read_outline(Source(seg), image)


@pytest.mark.parametrize("times", [1, 3])
def test_an_unmarked_seg_of_a_blanked_picture_joins_no_other_patient(cli, tmp_path, times):
    pixels = np.random.default_rng(0).integers(1, 256, (2, times, 12, 16), np.uint8)
    for name, own in zip(("own", "other"), pixels, strict=True):
        frame = Frame(own, (0.1, 0.1), SpacingSource.HEADER)
        (dataset,) = copy_of(frame)
        dataset.PatientID = name
        dataset.save_as(tmp_path / f"{name}.dcm", enforce_file_format=True)
    image, seg = read(Source(tmp_path / "own.dcm")), tmp_path / "out/seg.dcm"
    blanked = replace(image, pixels=pixels[0] * (np.arange(16) > 4).astype(np.uint8))
    write_seg_with_copy(seg, Mask(pixels[0] > 99, image.grid), blanked, [tmp_path / "own.dcm"])
    unmarked = pydicom.dcmread(seg)
    del unmarked.ContentDescription
    unmarked.save_as(seg)
    add = "study", "add", tmp_path / "s.trus"
    assert "another DICOM image" in cli(*add, tmp_path / "other.dcm", "--mask", seg).refusal()
    assert cli(*add, tmp_path / "own.dcm", "--mask", seg).status == 0
    assert np.array_equal(stored(tmp_path / "s.trus").inside_zyx[0], pixels[0, 0] > 99)
