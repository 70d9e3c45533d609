"""DICOM frames, cines, volumes and segmentations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource
from trusviewer.domain.volume import Segment, Volume
from trusviewer.formats.dicom import stacks
from trusviewer.formats.dicom.calibration import calibrate, pixel_aspect
from trusviewer.formats.dicom.header import frame_count, functional, parsing, read_dataset
from trusviewer.formats.dicom.pixels import pictures
from trusviewer.formats.limits import check_size
from trusviewer.formats.raster import Notes, Raster


def read_dicom(path: Path) -> Frame | Volume | Raster:
    header = read_dataset(path)
    with parsing(path):
        pixels, count = pictures(path, header), frame_count(header)
        if "SegmentSequence" in header:
            return _segmentation(header, [pixels[index] for index in range(count)])
        if stacks.is_artemis(header):
            return _volume(header, stacks.artemis_grid(header), range(count), pixels.__getitem__)
        tissue = [(header, index) for index in range(count) if _shows_tissue(header, index)]
        if (
            len(tissue) > 1
            and stacks.space_of(header)
            and np.ptp(stacks.positions_of(tissue), axis=0).any()
        ):
            grid, order = stacks.stack_grid(tissue)
            return _volume(header, grid, order.tolist(), lambda n: pixels[tissue[n][1]])
        spacing, source, regions = calibrate(header)
        return Frame(
            pixels,
            spacing,
            source,
            regions=regions,
            pixel_aspect=1.0 if spacing else pixel_aspect(header),
            interval_ms=_interval_ms(header) if count > 1 else None,
        )


def read_series(paths: Sequence[Path]) -> Volume:
    """Slices in any order, one a file."""
    headers = [read_dataset(path) for path in paths]
    with parsing(paths[0].parent):
        grid, order = stacks.stack_grid([(header, 0) for header in headers])
        return _volume(
            headers[0], grid, order.tolist(), lambda n: pictures(paths[n], headers[n])[0]
        )


def _shows_tissue(header: Dataset, index: int) -> bool:
    """An Enhanced US Volume may interleave flow or elasticity frames with its B-mode."""
    return functional(header, index, "ImageDataTypeSequence", "DataType") in (
        None,
        "TISSUE_INTENSITY",
    )


def _volume(
    header: Dataset, grid: Grid, order: Sequence[int], picture: Callable[[int], NDArray[Any]]
) -> Volume:
    def grey(number: int) -> NDArray[Any]:
        pixels: NDArray[Any] = picture(number)
        return (
            np.rint(pixels @ (0.299, 0.587, 0.114)).astype(pixels.dtype)
            if pixels.ndim == 3
            else pixels
        )

    first = grey(0)
    check_size(grid.size_xyz, first.itemsize)
    voxels = np.empty(grid.shape_zyx, first.dtype)
    for number, z in enumerate(order):
        plane = grey(number) if number else first
        voxels = voxels.astype(np.result_type(voxels, plane), copy=False)  # Rescales can differ.
        voxels[z] = plane
    modality = "US" if stacks.is_artemis(header) else str(header.get("Modality", ""))
    return Volume(voxels, grid, modality=modality)


def _interval_ms(header: Dataset) -> float | None:
    steps = [float(step) for step in np.ravel(header.get("FrameTimeVector") or [])[1:]]
    rate = float(header.get("CineRate") or header.get("RecommendedDisplayFrameRate") or 0)
    stated = (float(header.get("FrameTime") or 0), np.mean(steps or [0]), rate and 1000 / rate)
    return next((float(each) for each in stated if 0 < each < np.inf), None)


def _segmentation(header: Dataset, planes: list[NDArray[Any]]) -> Raster:
    """Each segment of a binary or fractional SEG gets a layer; a label map has one."""
    names = {
        int(item.SegmentNumber): str(item.get("SegmentLabel", ""))
        for item in header.SegmentSequence
    }
    label_map = header.get("SegmentationType") == "LABELMAP"
    if stacks.space_of(header):
        grid, order = stacks.stack_grid(
            [(header, index) for index in range(len(planes))], sparse=True
        )
    elif len(planes) <= len(names):  # Drawn on a 2D picture, which has no place in the patient.
        size, order = (header.Columns, header.Rows, 1), np.zeros(len(planes), np.int64)
        grid = Grid(
            size,
            (1, 1, 1),
            spacing_source=SpacingSource.MISSING,
            orientation_source=OrientationSource.MISSING,
        )
    else:
        raise TrusError("this segmentation does not say where its frames lie")
    if grid.size_xyz[2] == 1 and stacks.space_of(header):  # One slice of a volume has a thickness.
        grid = replace(grid, size_xyz=(*grid.size_xyz[:2], 2))
    layers = 1 if label_map else len(names)
    check_size((*grid.size_xyz, layers), planes[0].itemsize)
    values = np.zeros((layers, *grid.shape_zyx), planes[0].dtype)
    half = (header.get("MaximumFractionalValue") or 1) / 2
    for index, (plane, z) in enumerate(zip(planes, order, strict=True)):
        if label_map:
            values[0, z] = plane
        else:
            number = functional(
                header, index, "SegmentIdentificationSequence", "ReferencedSegmentNumber"
            )
            values[list(names).index(number), z] = plane > half
    segments = tuple(
        Segment(name, 0, number) if label_map else Segment(name, layer, 1)
        for layer, (number, name) in enumerate(names.items())
        if number
    )
    return Raster(values, grid, Notes(kind="mask", segments=segments))
