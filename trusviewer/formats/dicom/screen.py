"""Reads the layout of the scanner's screen from a DICOM header's ultrasound regions."""

from collections.abc import Iterable, Iterator

from pydicom.dataset import Dataset

from trusviewer.domain.screen import Box, ScreenLayout

TWO_D, TRACES = 1, {2, 3}
_KINDS = {TWO_D: "tissue", 2: "traces", 3: "traces", 4: "waveforms"}
"""The `ScreenLayout` field for each Region Spatial Format: 2D, M-mode, spectral, waveform."""
_GREY_BAR, _COLOUR_BAR = 0x0D, 0x0E
_CORNERS = ("MinX0", "MinY0", "MaxX1", "MaxY1")


def screen_layout(headers: Iterable[Dataset]) -> ScreenLayout:
    """Return the screen regions of one DICOM file, or of all the slices of a series together."""
    boxes: dict[str, dict[Box, None]] = {kind: {} for kind in _KINDS.values()}
    scanner = ""
    for header in headers:
        names = (header.get(keyword) for keyword in ("Manufacturer", "ManufacturerModelName"))
        scanner = scanner or " ".join(str(name).strip() for name in names if name)
        if is_resized(header):
            continue
        for item, (left, top, right, bottom) in regions_of(header):
            box = left, top, min(right, header.Columns - 1), min(bottom, header.Rows - 1)
            if left <= box[2] and top <= box[3]:
                boxes[_KINDS[item.RegionSpatialFormat]][box] = None
    return ScreenLayout(scanner, **{kind: tuple(found) for kind, found in boxes.items()})


def regions_of(header: Dataset) -> Iterator[tuple[Dataset, Box]]:
    """Each region that shows tissue, a trace or a waveform, with its box."""
    for item in header.get("SequenceOfUltrasoundRegions") or []:
        corners = [item.get(f"RegionLocation{corner}") for corner in _CORNERS]
        is_bar = item.get("RegionDataType") in (_GREY_BAR, _COLOUR_BAR)
        if item.get("RegionSpatialFormat") in _KINDS and not is_bar and None not in corners:
            left, top, right, bottom = map(int, corners)
            yield item, (left, top, right, bottom)


def is_resized(header: Dataset) -> bool:
    """Whether a 2-D region reaches beyond the picture. Scanners may overshoot by one pixel."""
    regions = list(regions_of(header))
    pictures = [box for item, box in regions if item.RegionSpatialFormat == TWO_D]
    return any(
        right > header.Columns or bottom > header.Rows
        for _, _, right, bottom in pictures or [box for _, box in regions]
    )
