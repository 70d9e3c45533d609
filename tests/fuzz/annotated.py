"""Targets for DICOM, pictures, and the outlines, labels and needles that come with them."""

import gzip
from dataclasses import replace

import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.sr.codedict import codes

from tests.formats.dicom import dicom_files, seg_files
from tests.formats.test_optimum import CANCER, speckle, write_core
from tests.fuzz.mutations import either, one_of, spoilt, spoilt_dicom, spoilt_json
from tests.fuzz.targets import show
from tests.labels.files import segmentation
from tests.phantoms import l_mask, noise_volume
from tests.sweeps import BY_HAND, write_sweep
from trusviewer import api
from trusviewer.domain.label import LESION_CODE
from trusviewer.domain.needle import Needle
from trusviewer.formats.description import describe
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.masks.segments import PROSTATE_CODE
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.session.loading.images import load


def open_all(folder):
    """Opens a folder's images with whatever is found to go with them, as the window does."""
    for entry in discover([folder]).entries:
        if (loaded := load(entry)).image:
            describe(loaded.image)
            assert loaded.picture is None or np.isfinite(loaded.picture).all()


def measure(image, labels):
    for lesion in api.measure_labels(image, labels):
        assert 0 <= (lesion.volume_ml or 0) < np.inf


def cines(folder):
    """DICOM stills and cines in each transfer syntax, to their last picture."""
    grey = seg_files.PICTURES[:3]
    colour = np.stack([grey] * 3, axis=-1)
    dicom_files.save(folder / "cine.dcm", seg_files.cine(grey, StudyDate="20240102"))
    dicom_files.save(folder / "still.dcm", seg_files.still(PatientAge="067Y"))
    dicom_files.save(folder / "artemis.dcm", dicom_files.artemis(grey, PixelSpacing=[0.4, 0.4]))
    timed = dicom_files.ultrasound(colour, "RGB", FrameTimeVector=[0, 40, 50])
    dicom_files.save(folder / "rgb.dcm", timed)
    palette = seg_files.cine(grey, PhotometricInterpretation="PALETTE COLOR")
    for name in ("Red", "Green", "Blue"):
        palette.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        palette.add_new(f"{name}PaletteColorLookupTableData", "OW", bytes(range(256)) * 2)
    dicom_files.save(folder / "palette.dcm", palette)
    for syntax in (uid.RLELossless, uid.JPEGBaseline8Bit, uid.JPEG2000Lossless, uid.JPEGLSLossless):
        dicom_files.save_as_syntax(folder / f"{syntax}.dcm", grey, syntax)

    def use(path):
        open_all(path)
        list(getattr(read(path), "pixels", ()))

    return one_of(sorted(folder.iterdir()), spoilt_dicom, use)


def series(folder):
    """One file of a DICOM volume or sweep."""
    dicom_files.series(folder / "volume/slices", noise_volume())
    for tag in ("position", "location"):
        write_sweep(folder / tag, BY_HAND[18:24], tag)
    files = [*folder.glob("*/slices/*0"), *folder.glob("*/frames/IM[136].dcm")]
    return one_of(sorted(files), spoilt_dicom, lambda path: open_all(path.parents[1]))


def dicom_segs(folder):
    """A gland and a lesion, on a volume and on a cine, in each kind of SEG."""
    gland, parts = l_mask().inside_zyx, [seg_files.PROSTATE, ("Lesion", codes.SCT.Neoplasm)]
    labels = np.where(np.roll(gland, 5, axis=0), 2, gland)
    for kind in ("BINARY", "LABELMAP", "FRACTIONAL"):
        known = {"FrameOfReferenceUID": "1.2.9", **seg_files.BLANK}
        slices = dicom_files.series(folder / kind / "image", noise_volume(), **known)
        seg = seg_files.segmentation(slices, labels, parts, kind)
        seg.save_as(folder / kind / "seg.dcm", enforce_file_format=True)
    dicom_files.save(folder / "cine/image", cine := seg_files.cine())
    seg = seg_files.segmentation(
        [cine], seg_files.on_frames(1, 2) + 2 * seg_files.on_frames(4), parts
    )
    seg.save_as(folder / "cine/seg.dcm", enforce_file_format=True)

    def use(path):
        open_all(path.parent)
        measure(path.with_name("image"), path)

    return one_of(sorted(folder.glob("*/seg.dcm")), spoilt_dicom, use)


def labels(folder):
    """Slicer's segmentations and plain label maps, on a volume and on a cine."""
    gland = l_mask().inside_zyx
    lesion = np.roll(gland, 5, axis=0)
    parts = (gland, "Gland", PROSTATE_CODE), (lesion, "A", LESION_CODE, (1, 2, 3), "PI-RADS 4")
    write(folder / "volume/v.nrrd", volume := noise_volume())
    cine = seg_files.cine(volume.voxels_zyx.astype(np.uint8))
    grid = read(dicom_files.save(folder / "cine/v.dcm", cine)).grid
    segmentation(folder / "volume/v.seg.nrrd", volume.grid, *parts)
    segmentation(folder / "cine/v.seg.nrrd", grid, *parts, in_time=True)
    write(folder / "map/v.nrrd", volume)
    write(folder / "map/v_mask.nii", replace(volume, voxels_zyx=(gland + 2 * lesion).astype("u1")))

    def in_header(chance, data):
        end = 352 if data.startswith(b"\x5c\x01") else data.index(b"\n\n")
        return spoilt(chance, data[:end]) + data[end:]

    def in_voxels(chance, data):
        header, gap, voxels = data.partition(b"\n\n")
        return header + gap + gzip.compress(spoilt(chance, gzip.decompress(voxels)))

    def use(path):
        open_all(path.parent)
        measure(min(path.parent.iterdir()), path)

    segmentations = sorted(folder.glob("*/v.seg.nrrd"))
    headers = one_of([*segmentations, folder / "map/v_mask.nii"], in_header, use)
    return either(headers, headers, headers, one_of(segmentations, in_voxels, use))


def pictures(folder):
    """Plain pictures and arrays, a frame's own notes, and the files of an OPTIMUM core."""
    picture = Image.fromarray(speckle(0)[:20, :30])
    for name in ("a.png", "b.jpg", "c.tif"):
        picture.save(folder / name, dpi=(100, 100))
    picture.save(folder / "d.tif", save_all=True, append_images=[picture], compression="packbits")
    np.save(folder / "e.npy", speckle(0)[:20, :30].astype(np.float32))
    frame = replace(read(folder / "a.png"), needle=Needle((2, 3), (9, 9), 2), angle_deg=4.0)
    write(folder / "f.nrrd", frame)
    image = write_core(folder / "trial", "UA-01", "1", 0, CANCER)

    def as_trial(_):
        open_all(folder / "trial")

    return either(
        *[one_of(sorted(folder.glob("?.*")), spoilt, show)] * 3,
        one_of([image.with_name("info.json")], spoilt_json, as_trial),
        one_of([image.with_name("needle_mask.png")], spoilt, as_trial),
    )


TARGETS = cines, series, dicom_segs, labels, pictures
