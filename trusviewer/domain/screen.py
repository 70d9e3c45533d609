"""Which parts of a scanner's screen show tissue, as a DICOM header's ultrasound regions say."""

from dataclasses import dataclass

Box = tuple[int, int, int, int]
"""A rectangle of pixels as (first column, first row, last column, last row), all inclusive."""
Point = tuple[float, float]
"""A position in pixels as (column, row), measured from the picture's top left corner."""


@dataclass(frozen=True)
class ScreenLayout:
    """The regions of a scanner's screen. There are none if the picture was later resized."""

    scanner: str = ""
    """The manufacturer and model. It tells layouts apart, and identifies no patient or site."""
    tissue: tuple[Box, ...] = ()
    """The boxes of 2D pictures, B-mode or colour, whether or not they have a scale."""
    traces: tuple[Box, ...] = ()
    """The boxes of M-mode and spectral Doppler traces, whose horizontal axis is time."""
    waveforms: tuple[Box, ...] = ()
    """The boxes of waveforms such as an ECG, which may be drawn over tissue without hiding it."""

    def on_trace(self, point: Point) -> bool:
        """Whether a point is on a trace, and not on a small 2-D picture set into that trace."""
        return any(
            holds(trace, point)
            and not any(holds(box, point) and _within(box, trace) for box in self.tissue)
            for trace in self.traces
        )


def holds(box: Box, point: Point) -> bool:
    left, top, right, bottom = box
    return left <= point[0] <= right + 1 and top <= point[1] <= bottom + 1


def _within(inner: Box, outer: Box) -> bool:
    return holds(outer, inner[:2]) and holds(outer, inner[2:])
