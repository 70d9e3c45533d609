from dataclasses import replace

import highdicom
import numpy as np
import pytest
import SimpleITK as sitk
from openpyxl import load_workbook

from tests.biopsies import SCRAMBLED, patient
from tests.formats.dicom import dicom_files
from tests.labels.files import TYPED, ball, segmentation
from tests.phantoms import box_surface, l_mask, noise_volume, write_stl
from trusviewer import api
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.label import KINDS, LESION_CODE
from trusviewer.formats.masks.align import outline_on
from trusviewer.formats.masks.segments import PROSTATE_CODE
from trusviewer.formats.writing import write

PINK, GREEN = (250, 20, 130), (3, 200, 77)


def voxels_by_name(path, image):
    mask = api.open(path)
    return {s.name: outline_on(image, mask.of_segments([s])).inside_zyx for s in mask.segments}


@pytest.fixture(params=["volume", "cine"])
def labelled(request, tmp_path):
    """A DICOM image, and a file of a gland, a lesion that overlaps it and a urethra."""
    named = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller^Jörg"}
    if request.param == "volume":
        dicom_files.series(path := tmp_path / "series", noise_volume(), **named)
    else:
        frames = np.full((12, 30, 20), 90, np.uint8)
        cine = dicom_files.ultrasound(frames, FrameTime=50, PixelSpacing=[0.5, 0.2], **named)
        path = dicom_files.save(tmp_path / "cine.dcm", cine)
    image = api.open(path)
    gland, (lesion, urethra) = l_mask().inside_zyx, np.zeros((2, 12, 30, 20), bool)
    lesion[4:7, 3:9, 5:8] = urethra[9, 20:22, 15] = True
    parts = [
        (gland, "Gland", PROSTATE_CODE),
        (lesion, TYPED, LESION_CODE, PINK, "PI-RADS 4"),
        (urethra, "Roe", KINDS["Urethra"], GREEN),
    ]
    file = segmentation(tmp_path / "in.seg.nrrd", image.grid, *parts, in_time=path.is_file())
    return path, file, [inside for inside, *_ in parts]


@pytest.mark.parametrize("ending", [".seg.nrrd", ".dcm"])
def test_labels_go_out_and_come_back_whole(labelled, tmp_path, cli, ending):
    (image, file, insides), out = labelled, tmp_path / f"out{ending}"
    first = cli("labels", image, file, "-o", out, "--keep-identity", "--json").json["labels"]
    assert [(e["name"], e["kind"], e["colour"], e["pi_rads"]) for e in first] == [
        (TYPED, "Lesion", "#fa1482", 4),
        ("Roe", "Urethra", "#03c84d", None),
    ]
    assert cli("labels", image, out, "--json").json["labels"] == first
    found = voxels_by_name(out, api.open(image))
    assert list(found) == ["Prostate", TYPED, "Roe"]
    assert np.array_equal(list(found.values()), insides)
    if ending == ".dcm":  # By another program's reader.
        seg = highdicom.seg.segread(out)
        lesion = seg.get_segment_description(2)
        assert (seg.PatientName, lesion.segment_label) == ("Müller^Jörg", TYPED)
        assert lesion.segmented_property_type.value == "52988006"
    else:
        layers = sitk.GetArrayFromImage(sitk.ReadImage(out))
        assert np.array_equal(layers[..., 1] == 1, insides[1])


@pytest.mark.parametrize("ending", [".seg.nrrd", ".dcm"])
def test_a_typed_name_stays_behind_and_the_rest_goes(labelled, tmp_path, cli, ending):
    (image, file, _), out = labelled, tmp_path / "out" / f"out{ending}"
    before = cli("labels", image, file, "-o", out, "--json").json["labels"]
    for path in filter(lambda each: each.is_file(), out.parent.rglob("*")):
        assert not any(word in path.read_bytes() for word in (b"Jane Roe", b"ller^J", b"SECRET"))
    names = [{"name": "Lesion 1"}, {"name": "Urethra 1"}]
    after = cli("labels", image, out, "--json").json["labels"]
    assert after == [old | name for old, name in zip(before, names, strict=True)]


def test_a_simulated_lesion_alone_is_not_read_back_as_the_gland(tmp_path, cli):
    write(tmp_path / "v.nrrd", replace(noise_volume(SCRAMBLED), simulated=True))
    file = segmentation(tmp_path / "l.seg.nrrd", SCRAMBLED, (ball((-14, 6, 9), 5), "Tumor"))
    assert cli("labels", tmp_path / "v.nrrd", file, "-o", tmp_path / "o.seg.nrrd").status == 0
    assert api.open(tmp_path / "o.seg.nrrd").undecided


def test_a_file_with_only_a_gland_or_from_elsewhere_is_refused(tmp_path, cli):
    image = patient(tmp_path) / "P7.nrrd"
    inside, far = ball((-14, 6, 9), 5), replace(SCRAMBLED, origin_lps=(500, 0, 0))
    for grid, name, why in ((SCRAMBLED, "Prostate", "no label beside"), (far, "Tumor", "overlap")):
        file = segmentation(tmp_path / "l.seg.nrrd", grid, (inside, name))
        outcome = cli("study", "add", tmp_path / "s.trus", image, "--labels", file)
        assert why in outcome.refusal()
        assert not (tmp_path / "s.trus").exists()


def test_a_report_gives_lesions_and_the_cores_through_them(tmp_path, cli):
    folder, study = patient(tmp_path / "in"), tmp_path / "s.trus"
    # The left core runs along y through (-16, 8); the right one ends 4 mm inside the second ball.
    parts = [
        (ball((-16, 3, 8), 5), TYPED, LESION_CODE, PINK, "PRI-MUS 5"),
        (ball((-38, -10, 0), 5), "Right lesion"),
        (ball((-30, 0, 0), 2), "Urethra"),
    ]
    file = segmentation(tmp_path / "l.seg.nrrd", SCRAMBLED, *parts)
    assert cli("study", "add", study, folder).status == 0
    for _ in range(2):
        assert cli("study", "add", study, folder / "P7.nrrd", "--labels", file).status == 0
    (biopsy,) = cli("report", study, "--json", "-o", tmp_path / "r.xlsx").json["biopsies"]
    left, right = biopsy["lesions"]
    assert (left["name"], left["side"], left["pri_mus"]) == ("Lesion 1", "left", 5)
    assert (right["name"], right["side"], right["pri_mus"]) == ("Right lesion", "right", None)
    assert left["cores"] == [{"core": 1, "length_mm": pytest.approx(10, abs=0.5)}]
    assert right["cores"] == [{"core": 2, "length_mm": pytest.approx(4, abs=0.5)}]
    book = load_workbook(tmp_path / "r.xlsx")
    assert [row[1] for row in book["Lesions"].values] == ["name", "Lesion 1", "Right lesion"]
    assert len(list(book["Cores in lesions"].values)) == 3
    named = cli("report", study, "--json", "--keep-identity").json["biopsies"][0]
    assert named["lesions"][0]["name"] == TYPED

    assert cli("study", "export", study, tmp_path / "out").status == 0
    (exported,) = (tmp_path / "out" / "outlines").iterdir()
    assert [s.name for s in api.open(exported).segments] == ["Lesion 1", "Right lesion", "Urethra"]


def test_a_masks_other_segments_and_a_seg_of_lesions_join_their_image(labelled, tmp_path, cli):
    image, file, insides = labelled
    assert cli("study", "add", tmp_path / "a.trus", image, "--mask", file).status == 0
    lone = segmentation(
        tmp_path / "l.seg.nrrd",
        api.open(image).grid,
        (insides[1], "Tumor"),
        in_time=image.is_file(),
    )
    assert cli("labels", image, lone, "-o", tmp_path / "seg.dcm", "--keep-identity").status == 0
    assert cli("study", "add", tmp_path / "b.trus", image, tmp_path / "seg.dcm").status == 0
    for study, where in (("a.trus", "here"), ("b.trus", "in a file")):
        (lesion,) = cli("report", tmp_path / study, "--json").json["biopsies"][0]["lesions"]
        assert lesion["drawn"] == where
        if image.is_file():
            assert (lesion["area_mm2"], lesion["frames"]) == (1.8, [5, 6, 7])
        else:
            assert lesion["volume_ml"] == round(54 * 0.21 * 0.5 * 1.25 / 1000, 3)


@pytest.mark.parametrize("with_gland", [True, False])
def test_tcias_targets_are_lesions(tmp_path, cli, with_gland):
    name = "Prostate-MRI-US-Biopsy-0007-{}-seriesUID-1.2.9.STL"
    (folder := tmp_path / "in").mkdir()
    if with_gland:
        write_stl(folder / name.format("ProstateSurface"), box_surface((0, 0, 0), (40, 30, 36)))
    write_stl(folder / name.format("Target1"), box_surface((31, 20, 2), (37, 28, 7)))
    write_stl(folder / name.format("Target2"), box_surface((11, 2, 28), (14, 6, 32)))
    assert cli("study", "add", tmp_path / "s.trus", folder).status == 0
    lesions = cli("report", tmp_path / "s.trus", "--json").json["biopsies"][0]["lesions"]
    assert [(e["name"], e["volume_ml"]) for e in lesions] == [
        ("Target 1", 0.24),
        ("Target 2", 0.048),
    ]
    places = [("left", "posterior lateral apex"), ("right", "anterior medial base")]
    assert [(e["side"], e["sector"]) for e in lesions] == (
        places if with_gland else [(None,) * 2] * 2
    )


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["Segmentation", "SegmentationOverlapping"])
def test_slicers_own_files_survive_a_round_trip(real_data, tmp_path, cli, name):
    image, file = real_data / "slicer" / "CTChest4.nrrd", real_data / "slicer" / f"{name}.seg.nrrd"
    assert cli("labels", image, file, "-o", tmp_path / "o.seg.nrrd", "--keep-identity").status == 0
    old, new = (api.open(each).segments for each in (file, tmp_path / "o.seg.nrrd"))
    assert (old[0].name, old[0].colour, old[0].code) == (
        "ribs",
        (253, 232, 158),
        "SCT^113197003^Rib",
    )
    assert [(s.name, s.colour, s.code) for s in new] == [(s.name, s.colour, s.code) for s in old]
    before, after = (
        voxels_by_name(each, api.open(image)) for each in (file, tmp_path / "o.seg.nrrd")
    )
    assert np.array_equal(list(before.values()), list(after.values()))


def test_a_flipped_masks_lesion_is_flipped_with_its_gland(tmp_path, cli):
    frame = Frame(np.full((1, 30, 20), 90, np.uint8), (0.2, 0.5), SpacingSource.HEADER)
    write(image := tmp_path / "f.nrrd", frame)
    gland, lesion = np.zeros((2, 1, 30, 20), bool)
    gland[0, 1:12, 2:15] = lesion[0, 2:5, 4:7] = True
    file = segmentation(tmp_path / "m.seg.nrrd", frame.grid, (gland, "Prostate"), (lesion, "Tumor"))
    assert cli("study", "add", tmp_path / "s.trus", image, "--mask", file, "--flip").status == 0
    assert cli("study", "export", tmp_path / "s.trus", tmp_path / "out").status == 0
    found = voxels_by_name(next((tmp_path / "out" / "outlines").iterdir()), frame)
    assert np.array_equal(list(found.values()), [gland[:, ::-1], lesion[:, ::-1]])
