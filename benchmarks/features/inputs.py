"""Simulated inputs, at a multiple of the usual size. Each is written once to the scratch folder."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, wraps
from itertools import islice, product
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import uid

from benchmarks import samples
from benchmarks.measure import LARGE, command, volume_files
from benchmarks.qus import speckle
from trusviewer.domain.core import SITES
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.needle import Needle
from trusviewer.domain.volume import Mask, Segment, Volume
from trusviewer.formats.dicom.simulated_sweep import write_simulated_sweep
from trusviewer.formats.reading import read
from trusviewer.formats.tables.sheets import write_table
from trusviewer.formats.writing import write
from trusviewer.simulate import cohort
from trusviewer.simulate.frames import PIXEL_MM
from trusviewer.simulate.sweeps import SimulatedSweep

USUAL = (208, 208, 135)
"""A tenth of the large volume's voxels."""
_NEEDLE = Needle((12.0, 22.0), (26.0, 10.0), 2.0)


def _kept(fill: Callable[[Path, int], None]) -> Callable[[Path, int], Path]:
    """Turn a function that fills a folder into one that returns that folder, filled once."""

    @wraps(fill)
    def folder_in(scratch: Path, times: int) -> Path:
        if not (folder := scratch / f"{fill.__name__}-{times}").exists():
            (unfinished := folder.with_suffix(".unfinished")).mkdir(exist_ok=True)
            fill(unfinished, times)
            unfinished.rename(folder)
        return folder

    return folder_in


def volume_and_mask(scratch: Path, times: int) -> tuple[Path, Path]:
    return volume_files(scratch, USUAL if times == 1 else LARGE)


@cache
def _sweep() -> SimulatedSweep:
    return cohort.sweep(3, 0)[1]


def _marked(picture: NDArray[np.uint8], number: int) -> NDArray[np.uint8]:
    """A copy with its own corner, since a study knows an image by its content."""
    picture = picture.copy()
    picture[0, :2] = divmod(number, 256)
    return picture


def _frame(number: int, zoom: float) -> Frame:
    """One of the sweep's middle frames, which all show the gland."""
    pictures = _sweep().pictures
    picture = Image.fromarray(pictures[len(pictures) // 2 - 6 + number % 12])
    pixels = np.asarray(picture.resize((round(picture.width * zoom), round(picture.height * zoom))))
    step_mm = PIXEL_MM / zoom
    marked = _marked(pixels, number)[None]
    return Frame(marked, (step_mm, step_mm), SpacingSource.HEADER, simulated=True)


@_kept
def stills(folder: Path, times: int) -> None:
    for number in range(10 * times):
        write(folder / f"{number:03}.nrrd", _frame(number, 1372 / 384))


@_kept
def cine(folder: Path, times: int) -> None:
    frames = [_frame(number, 800 / 384) for number in range(30 * times)]
    samples.write_dicom(
        folder / "cine.dcm",
        np.concatenate([each.pixels for each in frames]),
        uid.UltrasoundMultiFrameImageStorage,
        FrameTime=30,
        PixelSpacing=[round(PIXEL_MM * 384 / 800, 5)] * 2,
    )


@_kept
def sweep(folder: Path, times: int) -> None:
    made = _sweep()
    known = np.array([made.angle_deg(plane) for plane in made.planes])
    angles = np.linspace(known[0], known[-1], 160 * times).round(3).tolist()
    pictures = [_marked(made.pictures[abs(known - each).argmin()], times) for each in angles]
    paths = [folder / f"{number:04}.dcm" for number in range(len(angles))]
    write_simulated_sweep(paths, pictures, angles, PIXEL_MM, f"SWEEP{times}")


@_kept
def needled_frame(folder: Path, times: int) -> None:
    write(folder / "core.nrrd", replace(_frame(times, 1372 / 384 * times**0.5), needle=_NEEDLE))


@_kept
def heatmap_run(folder: Path, _: int) -> None:
    """The compact preset, after one epoch on arbitrary grades. Only its speed means anything."""
    data, rows = folder / "cores", []
    for number in range(12):
        write(data / "frames" / f"c{number}.nrrd", replace(_frame(number, 1), needle=_NEEDLE))
        grade = ("Benign", "3+4")[number % 2]
        rows.append({"patient_id": f"P{number}", "core_id": f"c{number}", "grade": grade})
    write_table(data / "metadata.csv", rows)
    # A test would find it no better than chance, and the window would then draw no map.
    quick = "--preset=compact", "--set=epochs=1", "--set=validation_share=0", "--set=test_share=0"
    command("train", "frame-heatmap", "--data", data, "--out", folder / "run", *quick)


@_kept
def rf(folder: Path, times: int) -> None:
    for name, seed, carrier_mhz in (("frame", 0, 16), ("phantom", 1, 17.5)):
        frame = speckle(seed, carrier_mhz)
        lines = np.tile(np.asarray(frame.pixels), times)
        write(folder / f"{name}.nrrd", replace(frame, pixels=lines))


@_kept
def lesions(folder: Path, times: int) -> None:
    """Balls 8 mm across, on the usual volume."""
    grid = cast(Volume, read(volume_files(folder.parent, USUAL)[0])).grid
    labels, count = np.zeros(grid.shape_zyx, np.uint8), 3 * times
    index_zyx = np.ogrid[tuple(slice(size) for size in grid.shape_zyx)]
    for value, place in enumerate(islice(product((0, -9, 9, 18), repeat=3), count), 1):
        along = zip(index_zyx, grid.shape_zyx, grid.step_xyz[::-1], place, strict=True)
        labels[sum(((i - n / 2) * step - mm) ** 2 for i, n, step, mm in along) < 16] = value
    segments = tuple(Segment(f"Lesion {n}", 0, n) for n in range(1, count + 1))
    mask = Mask(np.zeros(labels.shape, bool), grid, labels=labels[None], segments=segments)
    write(folder / "lesions.seg.nrrd", mask)


@_kept
def tracks(folder: Path, times: int) -> None:
    """A patient's usual volume, with its mask and a table of cores and their tracks."""
    image, mask = volume_files(folder.parent, USUAL)
    (folder / "P1.nii.gz").write_bytes(image.read_bytes())
    (folder / "P1_mask.nii.gz").write_bytes(mask.read_bytes())
    middle, rows = cast(Volume, read(image)).grid.point_lps(np.divide(USUAL, 2)), []
    for number, base in enumerate(np.random.default_rng(0).uniform(-9, 9, (12 * times, 3))):
        ends = {"base": middle + base, "tip": middle + base + (0, -12, 6)}
        row = {f"{k}_{'xyz'[n]}": float(end[n]) for k, end in ends.items() for n in range(3)}
        core = {"core_id": f"c{number}", "site": SITES[number % 12]}
        rows.append({"patient_id": "P1", "grade": ("3+4", "Benign")[number % 4 > 0]} | core | row)
    write_table(folder / "cores.csv", rows)
