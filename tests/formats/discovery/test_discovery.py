import numpy as np
from PIL import Image

from tests.formats.dicom import dicom_files as files
from tests.phantoms import box_surface, l_mask, noise_volume, write_stl
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.writing import write


def tcia_folder(folder):
    """One patient: a biopsy with images, an MRI surface, and a second biopsy in the table alone."""
    voxels = np.random.default_rng(0).integers(0, 256, (40, 50, 50), np.uint8)
    patient = "Prostate-MRI-US-Biopsy-0007"
    scan = files.artemis(
        voxels, PixelAspectRatio=[500, 500], SeriesInstanceUID="1.3.6.10", PatientID=patient
    )
    files.save(folder / patient / "study/series/1-1.dcm", scan)
    for what, uid, half in (
        ("ProstateSurface", "1.3.6.10", 5.25),
        ("Target1", "1.3.6.10", 1),
        ("ProstateSurface", "1.3.6.1", 9),
    ):
        write_stl(
            folder / f"{patient}-{what}-seriesUID-{uid}.STL", box_surface([-half] * 3, [half] * 3)
        )
    track = ",".join(f"Bx {end} {axis} (US Coord)" for end in ("Tip", "Base") for axis in "XYZ")
    rows = [
        f"Primary Gleason,Secondary Gleason,Core Label,Series Instance UID (US),Patient Number,{track}"
    ]
    for grade, uid in (("3,4", "1.3.6.10"), (",", "1.3.6.99"), (",", "1.3.6.10")):
        rows.append(f"{grade},LEFT MID,{uid},{patient},1,-9,0,1,9,0")
    (folder / "biopsies.csv").write_text("\n".join(rows))
    (folder / "metadata.csv").write_text("Series UID,Collection\n1.3.6.10,x\n")
    (folder / "LICENSE").write_text("CC BY")
    return folder


def test_a_tcia_download_is_matched_by_series_uid(tmp_path):
    found = discover([tcia_folder(tmp_path)])
    assert found.problems == []
    assert {entry.patient for entry in found.entries} == {"Prostate-MRI-US-Biopsy-0007"}
    summary = [
        (bool(e.source), bool(e.outline), len(e.targets), len(e.cores)) for e in found.entries
    ]
    assert summary == [(True, True, 1, 2), (False, True, 0, 0), (False, False, 0, 1)]
    volume = found.entries[0]
    assert read_outline(volume.outline, read(volume.source)).inside_zyx.sum() == 21**3


def test_masks_are_paired_by_name_and_never_across_data_sets(tmp_path):
    for name in ("a/images/2.nii.gz", "a/images/10.nii.gz", "b/images/2.nii.gz", "b/scan.nrrd"):
        write(tmp_path / name, noise_volume())
    for name in ("a/masks/10.nrrd", "b/masks/2.nii.gz", "b/scan.seg.nrrd", "b/masks/orphan.nrrd"):
        write(tmp_path / name, l_mask())

    def short(source):
        return source and source.path.relative_to(tmp_path).as_posix()

    assert {short(e.source): short(e.outline) for e in discover([tmp_path]).entries} == {
        "a/images/2.nii.gz": None,
        "a/images/10.nii.gz": "a/masks/10.nrrd",
        "b/images/2.nii.gz": "b/masks/2.nii.gz",
        "b/scan.nrrd": "b/scan.seg.nrrd",
        "b/masks/orphan.nrrd": None,
    }


def test_the_trials_png_masks_find_their_frames(tmp_path):
    for name in (
        "GS7/UVA-0001_LAL_GS7.png",
        "seg/UVA-0001_LAL_GS7/label.png",
        "JH-0002_RAM.png",
        "JH-0002_RAM__mask.png",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4)).save(tmp_path / name)
    assert [entry.outline.path.name for entry in discover([tmp_path]).entries] == [
        "JH-0002_RAM__mask.png",
        "label.png",
    ]


def test_a_folder_that_links_to_itself_ends_and_an_empty_one_says_so(tmp_path):
    write(tmp_path / "a/scan.nrrd", noise_volume())
    (tmp_path / "a/loop").symlink_to(tmp_path / "a")
    (tmp_path / "empty").mkdir()
    found = discover([tmp_path / "a", tmp_path / "empty"])
    assert len(found.entries) == 1
    assert found.problems == [f"{tmp_path / 'empty'}: nothing in this folder opens here"]
