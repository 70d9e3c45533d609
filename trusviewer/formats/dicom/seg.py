"""Reads DICOM segmentations (SEG)."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import encaps, uid
from pydicom.dataset import Dataset

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource
from trusviewer.formats.dicom import stacks
from trusviewer.formats.dicom.header import frame_count, functional, origin_of, read_dataset
from trusviewer.formats.dicom.pixels import pictures
from trusviewer.formats.dicom.seg_references import (
    Picture,
    references,
    segments_of,
    sources_of_file,
    sources_of_frame,
)
from trusviewer.formats.images.raster import HeaderNotes, Raster
from trusviewer.formats.limits import check_size, check_stored

MANUFACTURER = "TRUS Viewer"
SOURCE_MARK = "Source pixels "
"""How the ContentDescription of our de-identified SEG begins. Its source's mark follows."""
_RLE_HEADER_BYTES = 64
_SAME_PLACE_MM = 1e-3


@dataclass(frozen=True)
class _Layout:
    grid: Grid
    planes: list[list[int]]
    """For each stored frame, the indices along z that it fills."""
    drawn_on: tuple[Picture, ...] = ()


def read_segmentation(path: Path, header: Dataset) -> Raster:
    """Read a DICOM SEG. Each binary or fractional segment gets a layer; a label map has one."""
    pixels, segments = _decoder(path, header), segments_of(header)
    label_map = header.get("SegmentationType") == "LABELMAP"
    numbers = [
        None if label_map else _segment_number(header, frame)
        for frame in range(frame_count(header))
    ]
    layout = _layout(header, numbers)
    layers = 1 if label_map else len(header.SegmentSequence)
    dtype = pixels(0).dtype if label_map else np.dtype(np.uint8)
    check_size((*layout.grid.size_xyz, layers), dtype.itemsize)
    values = np.zeros((layers, *layout.grid.shape_zyx), dtype)
    padding = int(header.get("PixelPaddingValue") or 0)
    half = (header.get("MaximumFractionalValue") or 1) / 2
    for frame, (number, planes) in enumerate(zip(numbers, layout.planes, strict=True)):
        if number is None:
            labels = pixels(frame)
            # The background becomes 0, as it is on omitted slices, and label 0 takes its number.
            values[0, planes] = np.where(labels == padding, 0, np.where(labels, labels, padding))
        else:
            values[segments[number].layer, planes] |= pixels(frame) > half
    notes = HeaderNotes(kind="mask", segments=tuple(segments.values()), drawn_on=layout.drawn_on)
    outlined = references(header).instance_uids
    origin = replace(origin_of(header), outlined=outlined, renamed=_is_renamed(header))
    if (described := str(header.get("ContentDescription") or "")).startswith(SOURCE_MARK):
        origin = replace(origin, source_mark=described.removeprefix(SOURCE_MARK))
    if origin.renamed:
        origin = replace(origin, file=path)
    return Raster(values, layout.grid, notes, dicom_origin=origin)


def place_of_copy(seg: Path, of_slices: bool) -> Path:
    """Where a de-identified SEG's source is copied: a folder of slices, or one file."""
    return seg.with_name(f"{seg.stem}_source" if of_slices else f"{seg.stem}_source.dcm")


def _is_renamed(header: Dataset) -> bool:
    """Our own de-identified SEG refers to a copy of its source, and fits the original as well."""
    return header.get("Manufacturer") == MANUFACTURER and not header.get("PatientID")


def _segment_number(header: Dataset, frame: int) -> int:
    return int(
        functional(header, frame, "SegmentIdentificationSequence", "ReferencedSegmentNumber")
    )


def _decoder(path: Path, header: Dataset) -> Callable[[int], NDArray[Any]]:
    """A function that gives a frame's stored numbers."""
    syntax = header.file_meta.TransferSyntaxUID
    if header.BitsAllocated != 1 or (syntax.is_compressed and syntax != uid.RLELossless):
        return pictures(path, header).__getitem__
    shape, count = (header.Rows, header.Columns), frame_count(header)
    size = check_size(shape, 1)
    check_size((*shape, count), 1)
    data = read_dataset(path, pixels=True).PixelData
    if syntax == uid.RLELossless:
        streams = list(encaps.generate_frames(data, number_of_frames=count))
        return lambda frame: _rle_bits(streams[frame][_RLE_HEADER_BYTES:], size).reshape(shape)
    check_stored(size * count // 8, len(data), deflated=False)
    # Frames follow each other bit by bit, so one may start within a byte.
    return lambda frame: _bits(data, frame * size, size).reshape(shape)


def _bits(data: bytes, first: int, count: int) -> NDArray[np.uint8]:
    packed = np.frombuffer(data, np.uint8)[first // 8 : (first + count + 7) // 8]
    return np.unpackbits(packed, bitorder="little")[first % 8 :][:count]


def _rle_bits(runs: bytes, count: int) -> NDArray[np.uint8]:
    """Decode a 1-bit RLE (PackBits) frame, stored with a byte per pixel or as packed bits."""

    def unpacked(length: int) -> bytes:
        return Image.frombytes("L", (length, 1), runs, "packbits", "L").tobytes()

    try:
        return np.frombuffer(unpacked(count), np.uint8)
    except ValueError:
        return _bits(unpacked((count + 7) // 8), 0, count)


def _layout(header: Dataset, numbers: list[int | None]) -> _Layout:
    slices = [(header, frame) for frame in range(len(numbers))]
    if not stacks.space_of(header):
        flat = _on_pictures(header, numbers)
        if flat.drawn_on == (("", None),) and len(sources_of_file(header)) > 1:
            raise TrusError("this segmentation does not say which of its source images it outlines")
        return flat
    cosines = "PlaneOrientationSequence", "ImageOrientationPatient"
    positions = stacks.positions_of(slices)
    directions = np.array([functional(*each, *cosines) or [0] for each in slices], dtype=float)
    if np.ptp(directions, axis=0).max() > 1e-3:  # A tracked cine, whose frames are not a stack.
        return _on_pictures(header, numbers)
    if np.ptp(positions, axis=0).max() > _SAME_PLACE_MM:
        grid, order = stacks.stack_grid(slices, step_mm=_slice_step_mm(header, positions))
        return _Layout(grid, [[z] for z in order.tolist()])
    # All frames lie in one place: on one slice of a volume, on a still, or on frames of a cine.
    flat, thickness_mm = _on_pictures(header, numbers), max(_stated_steps_mm(header))
    if len(flat.drawn_on) > 1 or not thickness_mm:
        return flat
    grid, _ = stacks.stack_grid(slices, step_mm=thickness_mm)
    # An empty second slice gives it a volume.
    return replace(flat, grid=replace(grid, size_xyz=(*grid.size_xyz[:2], 2)))


def _on_pictures(header: Dataset, numbers: list[int | None]) -> _Layout:
    """Lay a SEG out as one plane for each outlined picture, with no position in the patient."""
    listed = sources_of_file(header)
    renamed = _is_renamed(header) and len(dict(listed)) < 2
    totals = Counter(numbers)
    seen: Counter[int | None] = Counter()
    plane_of: dict[tuple[Picture, int], int] = {}
    repeats: Counter[tuple[int | None, Picture]] = Counter()
    planes: list[list[int]] = []
    for frame, number in enumerate(numbers):
        named = sources_of_frame(header, frame)
        if not named and len(listed) in (1, totals[number]):
            named = [listed[seen[number] % len(listed)]]
        seen[number] += 1
        planes.append([])
        for instance, index in named or [("", None)]:
            picture = "" if renamed else instance, index
            # Frames that name a cine but none of its frames follow it in order.
            nth = repeats[number, picture] if index is None else 0
            repeats[number, picture] += 1
            planes[-1].append(plane_of.setdefault((picture, nth), len(plane_of)))
    grid = Grid(
        (header.Columns, header.Rows, len(plane_of)),
        (1, 1, 1),
        spacing_source=SpacingSource.MISSING,
        orientation_source=OrientationSource.MISSING,
    )
    return _Layout(grid, planes, tuple(picture for picture, _ in plane_of))


def _stated_steps_mm(header: Dataset) -> list[float]:
    return [
        abs(float(functional(header, 0, "PixelMeasuresSequence", keyword) or 0))
        for keyword in ("SpacingBetweenSlices", "SliceThickness")
    ]


def _slice_step_mm(header: Dataset, positions: NDArray[np.float64]) -> float:
    """Infer the distance between slices, since tags can be wrong and empty slices be omitted."""
    distances = np.linalg.norm(positions - positions[0], axis=1)
    heights = np.linalg.norm(positions - positions[distances.argmax()], axis=1)
    gaps = np.diff(np.sort(heights))
    gaps = gaps[gaps > _SAME_PLACE_MM]
    smallest, (between, thickness) = float(gaps.min()), _stated_steps_mm(header)
    tags_agree = between and np.isclose(between, thickness, rtol=0.01)
    if slices := _source_slices_in_gap(header, heights, smallest):
        return smallest / slices
    if np.isclose(gaps, smallest, rtol=0.05).sum() > 1 and not tags_agree:
        return smallest
    fitting = [
        step
        for step in (between, thickness)
        if 0 < step < 1.1 * smallest and np.allclose(gaps / step, np.rint(gaps / step), atol=0.1)
    ]
    # A tag is rounded, so it says only how many slices the smallest gap spans.
    return smallest / max(round(smallest / max(fitting, default=smallest)), 1)


def _source_slices_in_gap(header: Dataset, heights: NDArray[np.float64], gap_mm: float) -> int:
    """Count the source's slices in the smallest gap between frames; 0 if that is not known."""
    sources = [sources_of_frame(header, frame) for frame in range(len(heights))]
    if any(len(each) != 1 for each in sources):
        return 0
    listed = {instance: place for place, (instance, _) in enumerate(sources_of_file(header))}
    places = [listed.get(instance) if index is None else index for ((instance, index),) in sources]
    by_frame_number = all(index is not None for ((_, index),) in sources)
    # A list of only the outlined images says nothing of those between them.
    if None in places or not (by_frame_number or len(listed) > len(set(places))):
        return 0
    steps = abs(np.array(places) - places[int(heights.argmin())])
    slices = round(steps.max() * gap_mm / heights.max())
    # Sources may be listed in any order, which two frames alone would not reveal.
    ordered = slices == 1 or by_frame_number or len(set(places)) > 2
    return slices if ordered and np.allclose(steps, slices * heights / gap_mm, atol=0.3) else 0
