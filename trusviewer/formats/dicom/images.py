"""DICOM frames, cines and volumes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Volume
from trusviewer.formats.dicom import rolls, stacks
from trusviewer.formats.dicom.calibration import calibrate_frames, pixel_aspect
from trusviewer.formats.dicom.header import (
    frame_count,
    functional,
    origin_of,
    parsing,
    read_dataset,
)
from trusviewer.formats.dicom.pixels import pictures
from trusviewer.formats.dicom.screen import screen_layout
from trusviewer.formats.dicom.seg import read_segmentation
from trusviewer.formats.images.raster import Raster
from trusviewer.formats.images.slices import stacked


def read_dicom(path: Path) -> Frame | Volume | Raster:
    header = read_dataset(path)
    with parsing(path):
        if "SegmentSequence" in header:
            return read_segmentation(path, header)
        pixels, count = pictures(path, header), frame_count(header)
        frames = [(header, index) for index in range(count)]
        if stacks.is_artemis(header):
            return _volume(frames, stacks.artemis_grid(header), range(count), pixels.__getitem__)
        tissue = [frame for frame in frames if _shows_tissue(*frame)]
        rolled = rolls.rolls_of(frames)
        if (
            len(tissue) > 1
            and not rolled
            and stacks.space_of(header)
            and np.ptp(stacks.positions_of(tissue), axis=0).any()
        ):
            grid, order = stacks.stack_grid(tissue)
            return _volume(tissue, grid, order.tolist(), lambda n: pixels[tissue[n][1]])
        spacing, source, regions = calibrate_frames(frames)
        return Frame(
            pixels,
            spacing,
            source,
            regions=regions,
            pixel_aspect=1.0 if spacing else pixel_aspect(header),
            interval_ms=_interval_ms(header) if count > 1 else None,
            layout=screen_layout([header]),
            slice_grid=stacks.hinted_grid(header, spacing, source) if spacing else None,
            dicom_frames=_references(frames),
            dicom_origin=origin_of(header),
            angle_deg=rolls.own_angle(header, count - 1),
            positions=rolled.values if rolled else (),
            positions_are_degrees=bool(rolled and rolled.certain),
        )


def read_series(paths: Sequence[Path]) -> Volume | Frame:
    """Read a volume, or a sweep's frames, from DICOM files of one picture each, in any order."""
    slices = [(read_dataset(path), 0) for path in paths]
    with parsing(paths[0].parent):
        rolled = rolls.rolls_of(slices)
        if rolled or not stacks.space_of(slices[0][0]):
            return rolls.read_rolled(paths, [header for header, _ in slices], rolled)
        grid, order = stacks.stack_grid(slices)
        return _volume(slices, grid, order.tolist(), lambda n: pictures(paths[n], slices[n][0])[0])


def _shows_tissue(header: Dataset, index: int) -> bool:
    """Whether a frame is B-mode. An Enhanced US Volume may also hold flow or elasticity frames."""
    return functional(header, index, "ImageDataTypeSequence", "DataType") in (
        None,
        "TISSUE_INTENSITY",
    )


def _volume(
    slices: Sequence[stacks.Slice],
    grid: Grid,
    order: Sequence[int],
    picture: Callable[[int], NDArray[Any]],
) -> Volume:
    """Stack DICOM slices into a volume. `order` gives each slice's index along z."""
    header = slices[0][0]
    modality = "US" if stacks.is_artemis(header) else str(header.get("Modality", ""))
    return Volume(
        stacked(grid, order, picture),
        grid,
        modality=modality,
        dicom_frames=_references([slices[n] for n in np.argsort(order)]),
        dicom_origin=origin_of(header),
        layout=screen_layout(each for each, index in slices if index == slices[0][1]),
    )


def _references(frames: Sequence[stacks.Slice]) -> tuple[tuple[str, int], ...]:
    return tuple((str(header.get("SOPInstanceUID", "")), index) for header, index in frames)


def _interval_ms(header: Dataset) -> float | None:
    steps = [float(step) for step in np.ravel(header.get("FrameTimeVector") or [])[1:]]
    rate = float(header.get("CineRate") or header.get("RecommendedDisplayFrameRate") or 0)
    stated = (float(header.get("FrameTime") or 0), np.mean(steps or [0]), rate and 1000 / rate)
    return next((float(each) for each in stated if 0 < each < np.inf), None)
