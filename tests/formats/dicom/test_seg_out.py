"""Writing DICOM SEG, and the copy of its source."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from tests.formats.dicom import dicom_files as files
from tests.formats.dicom.seg_files import PICTURES, cine, on_frames, still
from tests.phantoms import l_mask, noise_volume
from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Mask
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Source
from trusviewer.session.exporting.annotation_export import write_outline

pytestmark = pytest.mark.filterwarnings("ignore")
JAPANESE = {"SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": "Secret^Taro=山田^太郎"}
OLD_STYLE = {"StudyDate": "1994.11.05", "StudyTime": "11:20:00", "PatientSex": "male"}
COLOURED = np.stack([PICTURES, PICTURES // 2, PICTURES // 3], -1)
PICTURE_KINDS = {
    "still": lambda: (still(), on_frames(0, count=1)),
    "cine": lambda: (cine(), on_frames(1, 4)),
    "colour cine": lambda: (cine(COLOURED, photometric="RGB"), on_frames(2)),
    "16-bit cine": lambda: (cine(PICTURES * np.uint16(9)), on_frames(5)),
    "japanese": lambda: (still(**JAPANESE), on_frames(0, count=1)),
    "old style": lambda: (still(**OLD_STYLE), on_frames(0, count=1)),
}
KINDS = [*PICTURE_KINDS, "series", "rescaled series"]


def source_and_gland(folder, kind):
    if kind in PICTURE_KINDS:
        dataset, gland = PICTURE_KINDS[kind]()
        return Source(files.save(folder / "in.dcm", dataset)), gland
    rescale = {"RescaleSlope": 2, "RescaleIntercept": -100} if kind == "rescaled series" else {}
    files.series(folder, noise_volume(), **rescale)
    return Source(folder, slices=tuple(folder.iterdir())), l_mask().inside_zyx


def export(tmp_path, kind, keep_identity, made_by=None):
    source, gland = source_and_gland(tmp_path / "in", kind)
    image = read(source)
    mask = Mask(gland, image.grid, made_by=made_by)
    written = write_outline(tmp_path / "out/seg.dcm", mask, source, keep_identity, image)
    assert set(written) == {each for each in (tmp_path / "out").rglob("*") if each.is_file()}
    return image, gland, written


def pixels_of(image):
    if hasattr(image, "voxels_zyx"):
        return image.voxels_zyx
    return np.stack([image.pixels[time] for time in range(len(image.pixels))])


@pytest.mark.parametrize("kind", KINDS)
def test_a_seg_goes_out_with_a_nameless_copy_of_its_source(tmp_path, kind):
    image, gland, written = export(tmp_path, kind, keep_identity=False)
    (entry,) = discover([tmp_path / "out"]).entries
    copy = read(entry.source)
    assert np.array_equal(pixels_of(copy), pixels_of(image))
    assert copy.grid.coincides(image.grid)
    assert copy.grid.spacing_mm == pytest.approx(image.grid.spacing_mm)
    for host in (copy, image):
        assert np.array_equal(read_outline(entry.outline, host).inside_zyx, gland)
    for path in written:
        data = path.read_bytes()
        assert b"secret" not in data.lower()
        assert not any(instance.encode() in data for instance, _ in image.dicom_frames)


@pytest.mark.parametrize("kind", KINDS)
def test_a_seg_with_identity_joins_the_original(tmp_path, kind):
    image, gland, (path,) = export(tmp_path, kind, keep_identity=True)
    (entry,) = discover([tmp_path]).entries
    assert np.array_equal(read_outline(entry.outline, image).inside_zyx, gland)
    seg = pydicom.dcmread(path)
    assert seg.PatientName == pydicom.dcmread(entry.source.files[0]).PatientName
    if kind == "old style":
        assert (seg.StudyDate, seg.StudyTime, seg.PatientSex) == ("19941105", "112000", "")
    if kind == "cine":
        assert read(path).drawn_on == tuple(image.dicom_frames[time] for time in (1, 4))


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
@pytest.mark.parametrize("keep_identity", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_dciodvfy_finds_no_error(tmp_path, kind, keep_identity):
    made_by = "a model" if "cine" in kind else None
    for path in export(tmp_path, kind, keep_identity, made_by)[2][:2]:
        verdict = subprocess.run(["dciodvfy", path], capture_output=True, errors="replace")
        assert [line for line in verdict.stderr.splitlines() if "Error" in line] == []
        assert verdict.returncode == 0


def test_the_copy_replaces_only_an_earlier_copy(tmp_path):
    image, gland, (seg, copy) = export(tmp_path, "cine", keep_identity=False)
    mask, source = Mask(gland, image.grid), Source(tmp_path / "in/in.dcm")
    assert write_outline(seg, mask, source, image=image) == [seg, copy]
    with pytest.raises(TrusError, match="holds something else"):
        write_outline(seg, mask, Source(copy), image=image)
    shutil.copy(source.path, copy)
    with pytest.raises(TrusError, match="holds something else"):
        write_outline(seg, mask, source, image=image)
    assert copy.read_bytes() == source.path.read_bytes()
    with pytest.raises(TrusError, match="outline is empty"):
        write_outline(seg, replace(mask, inside_zyx=gland & False), source, True)


def test_the_copy_has_no_banner(tmp_path):
    pictures = np.random.default_rng(0).integers(40, 200, (1, 200, 240), np.uint8)
    pictures[:, :40] = 0
    pictures[:, 10:20, 20:200:3] = 255
    regions = [files.region((0, 40, 239, 199), 0.02)]
    source = Source(
        files.save(tmp_path / "in.dcm", cine(pictures, SequenceOfUltrasoundRegions=regions))
    )
    _, copy = write_outline(tmp_path / "seg.dcm", Mask(pictures == 99, read(source).grid), source)
    assert not read(copy).pixels[0][:40].any()
    assert np.array_equal(read(copy).pixels[0][40:], pictures[0, 40:])


def test_convert_writes_a_cines_seg_with_its_source_or_with_identity(cli, tmp_path):
    loop, gland = files.save(tmp_path / "loop.dcm", cine()), on_frames(1, 4)
    np.save(tmp_path / "m.npy", gland)
    command = "convert", tmp_path / "m.npy", tmp_path / "seg.dcm", "--like", loop, "--json"
    result = cli(*command).json
    assert (result["volume_ml"], result["source_copy"]) == (None, str(tmp_path / "seg_source.dcm"))
    assert "source_copy" not in cli(*command, "--keep-identity", "--overwrite").json
    assert pydicom.dcmread(tmp_path / "seg.dcm").PatientID == "SECRET-ID"
    assert np.array_equal(read_outline(Source(tmp_path / "seg.dcm"), read(loop)).inside_zyx, gland)
