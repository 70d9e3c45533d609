"""Reads DICOM segmentations (SEG)."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource
from trusviewer.domain.volume import Segment
from trusviewer.formats.dicom import stacks
from trusviewer.formats.dicom.header import frame_count, functional
from trusviewer.formats.dicom.pixels import pictures
from trusviewer.formats.limits import check_size
from trusviewer.formats.raster import Notes, Raster


def read_segmentation(path: Path, header: Dataset) -> Raster:
    """Each segment of a binary or fractional SEG gets a layer; a label map has one."""
    pixels = pictures(path, header)
    planes = [pixels[index] for index in range(frame_count(header))]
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
