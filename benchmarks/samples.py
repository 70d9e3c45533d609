"""A file of each format, at some multiple of a usual size. Each returns what to open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from scipy import io

from trusviewer.domain.core import SITES
from trusviewer.domain.geometry import Grid
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.geometry.surfaces_out import write_surface
from trusviewer.formats.tables.sheets import write_table
from trusviewer.formats.tables.workbook import write_workbook
from trusviewer.formats.writing import write
from trusviewer.render.mesh import surface_of

_STEP_MM = 0.4


def _noise(*shape: int) -> NDArray[np.uint8]:
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def volume(times: int) -> Volume:
    grid = Grid((160, 160, 60 * times), (_STEP_MM,) * 3, (1.0, 2.0, 3.0))
    return Volume(_noise(*grid.shape_zyx), grid, simulated=True)


def gland(grid: Grid) -> Mask:
    z, y, x = np.meshgrid(
        *(np.linspace(-1.3, 1.3, n) for n in grid.shape_zyx), indexing="ij", sparse=True
    )
    return Mask(x**2 + y**2 + z**2 < 1, grid, simulated=True)


def _volume(ending: str, folder: Path, times: int) -> Path:
    write(path := folder / f"v{ending}", volume(times))
    return path


def write_dicom(path: Path, pixels: NDArray[np.uint8], kind: str, **fields: Any) -> None:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8)
    common = {
        "SOPClassUID": kind,
        "Modality": "US",
        "StudyInstanceUID": "1.2",
        "SeriesInstanceUID": "1.2.3",
    }
    for keyword, value in (common | fields).items():
        setattr(dataset, keyword, value)
    dataset.save_as(path, enforce_file_format=True)


def dicom_series(folder: Path, times: int) -> Path:
    made = volume(times)
    for z, plane in enumerate(made.voxels_zyx):
        write_dicom(
            folder / f"{z}.dcm",
            plane,
            uid.UltrasoundImageStorage,
            ImagePositionPatient=made.grid.point_lps((0, 0, z)).round(4).tolist(),
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            PixelSpacing=[_STEP_MM] * 2,
            SliceThickness=_STEP_MM,
        )
    return folder


def _dicom_cine(folder: Path, times: int) -> Path:
    write_dicom(
        path := folder / "c.dcm",
        _noise(10 * times, 480, 640),
        uid.UltrasoundMultiFrameImageStorage,
        FrameTime=30,
    )
    return path


def _matlab(folder: Path, times: int) -> Path:
    samples = _noise(1256, 1536, times).astype(np.int16) - 128
    io.savemat(path := folder / "iq.mat", {"I": samples, "Q": samples[::-1]})
    return path


def _scanner(folder: Path, times: int) -> Path:
    settings = {
        "Samples": 1256,
        "Lines": 512,
        "Focal-Zones-Count": 3,
        "Depth": 30,
        "Depth-Offset": 2,
        "Width": 46.08,
        "RX-Frequency": 17500000,
        "Quad-2X": "true",
    }
    lines = "".join(f'<parameter name="B-Mode/{k}" value="{v}"/>' for k, v in settings.items())
    (folder / "s.iq.xml").write_text(f"<systemParameters>{lines}</systemParameters>")
    _noise(40 + times * (56 + 1536 * (4 + 4 * 1256))).tofile(path := folder / "s.iq.bmode")
    return path


def _cohort(folder: Path, times: int) -> Path:
    with h5py.File(path := folder / "c.h5", "w") as file:
        for number in range(20 * times):
            file[f"rf/core{number}"] = _noise(256, 64).astype(np.float32) - 128
    return path


def _array(folder: Path, times: int) -> Path:
    np.save(path := folder / "a.npy", _noise(2504, 512 * times).astype(np.float32) - 128)
    return path


def _picture(ending: str, folder: Path, times: int) -> Path:
    Image.fromarray(_noise(768, 1024 * times)).save(path := folder / f"p{ending}")
    return path


def _surface(folder: Path, times: int) -> Path:
    one = surface_of(gland(Grid((40, 40, 40), (1.0, 1.0, 1.0))))
    assert one is not None
    points = np.vstack([one.vertices_lps + 50 * number for number in range(times)])
    faces = np.vstack([one.triangles + len(one.vertices_lps) * number for number in range(times)])
    write_surface(path := folder / "s.stl", Surface(points, faces))
    return path


def table(ending: str, folder: Path, patients: int) -> Path:
    rows = [
        {"patient_id": f"P{patient}", "site": site, "grade": ("3+4", "Benign")[n > 1], "psa": 6.5}
        for patient in range(patients)
        for n, site in enumerate(SITES)
    ]
    path = folder / f"cores{ending}"
    write_table(path, rows) if ending == ".csv" else write_workbook(path, {"Cores": rows})
    return path


FILES: dict[str, Callable[[Path, int], Path]] = {
    **{f"{each}, 60 slices": partial(_volume, each) for each in (".nii.gz", ".nrrd", ".mha")},
    "DICOM series, 60 files": dicom_series,
    "DICOM cine, 10 frames": _dicom_cine,
    "MATLAB IQ, 1 frame": _matlab,
    "Scanner IQ export, 1 frame": _scanner,
    "HDF5 cohort, 20 cores": _cohort,
    ".npy, 512 lines": _array,
    **{f"{each}, 1024 x 768": partial(_picture, each) for each in (".png", ".jpg", ".tif")},
    ".stl, 1 gland": _surface,
    ".csv, 600 cores": lambda folder, times: table(".csv", folder, 50 * times),
    ".xlsx, 600 cores": lambda folder, times: table(".xlsx", folder, 50 * times),
}
