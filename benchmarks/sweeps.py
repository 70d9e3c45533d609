"""Opening and rebuilding a sweep of 164 frames of 1372 x 962, beside a plain SciPy script."""

import tempfile
from pathlib import Path

import numpy as np
import pydicom
from scipy import ndimage

from benchmarks.measure import command, heading, row, timed
from trusviewer import api
from trusviewer.domain.frame import MICRO_BMODE_COLUMNS, MICRO_BMODE_PIXEL_MM
from trusviewer.domain.sweep import DEFAULT_PROBE_RADIUS_MM
from trusviewer.formats.dicom.simulated_sweep import write_simulated_sweep
from trusviewer.formats.reading import read_as_stored
from trusviewer.session.loading.inputs import one_source

FRAMES, ROWS, PADDING_ROWS, VOXEL_MM = 164, 962, 128, 0.2


def write_speckle(folder: Path) -> None:
    rng = np.random.default_rng(0)
    pictures = rng.integers(1, 256, (FRAMES, ROWS, MICRO_BMODE_COLUMNS), np.uint8)
    pictures[:, :PADDING_ROWS] = 0
    angles = (-68 + np.cumsum(rng.uniform(0.33, 1.33, FRAMES))).round(3).tolist()
    paths = [folder / f"{number:03}.dcm" for number in range(FRAMES)]
    write_simulated_sweep(paths, list(pictures), angles, MICRO_BMODE_PIXEL_MM, "BENCHMARK")


def plain(folder: Path) -> np.ndarray:
    """Read every frame, and interpolate each voxel linearly, a plane at a time."""
    files = [pydicom.dcmread(path) for path in sorted(folder.iterdir())]
    angles = [float(each.SliceLocation) for each in files]
    frames, pixel = np.stack([each.pixel_array for each in files]), MICRO_BMODE_PIXEL_MM
    near, turn = DEFAULT_PROBE_RADIUS_MM, np.radians(angles)
    far = near + ROWS * pixel
    across = np.arange(far * np.sin(turn.min()), far * np.sin(turn.max()), VOXEL_MM)
    column = np.arange(0, frames.shape[2], VOXEL_MM / pixel)
    planes = []
    for ahead in np.arange(near * np.cos(turn).min(), far, VOXEL_MM):
        frame = np.interp(np.arctan2(across, ahead), turn, range(FRAMES), left=-9, right=-9)
        down = (far - np.hypot(across, ahead)) / pixel
        where = np.broadcast_arrays(frame[:, None], down[:, None], column)
        planes.append(ndimage.map_coordinates(frames, where, order=1))
    return np.stack(planes)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_speckle(folder := Path(scratch, "frames"))
        heading("A sweep of 164 frames", "map_coordinates")
        row("First frame", timed(lambda: read_as_stored(one_source(folder, None)), 3))
        peak = command("reconstruct", folder, "--voxel", VOXEL_MM, "-o", Path(scratch, "v.nii"))
        ours = timed(lambda: api.reconstruct(folder, voxel_mm=VOXEL_MM), 3)
        row("Read and rebuild at 0.2 mm", ours, timed(lambda: plain(folder), 3, 0), peak)


if __name__ == "__main__":
    main()
