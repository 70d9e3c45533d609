"""Statistics of RF in overlapping windows. Arrays of windows are indexed [row, column].

A window is a whole number of steps each way. Sums over blocks of one step are therefore made once,
and shared by every window that covers them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from trusviewer.domain.progress import Progress, unwatched
from trusviewer.rf.bmode import analytic_lines

Values = NDArray[np.floating]
_ROWS_AT_ONCE, _LINES_AT_ONCE = 64, 32
"""Pieces of these sizes stay in the processor's cache."""
_MOST_SILENT_SHARE = 0.1
"""A window with more of its samples than this in constant stretches is blank."""


@dataclass(frozen=True)
class Windows:
    step: tuple[int, int]
    """The samples, and the lines, from one window to the next."""
    steps: tuple[int, int] = (4, 4)
    """A window's depth and width, in steps."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.step[0] * self.steps[0], self.step[1] * self.steps[1]

    @property
    def frequencies(self) -> Values:
        """The frequency of each value of a spectrum, in cycles a sample."""
        return np.fft.rfftfreq(self.shape[0])

    def box(self, counts: tuple[int, ...]) -> tuple[float, float, float, float]:
        """The left, top, width and height, in pixels, of one step round each window's centre."""
        (down, across), (rows, columns) = self.step, self.shape
        return (columns - across) / 2, (rows - down) / 2, counts[1] * across, counts[0] * down

    def means(self, values: NDArray[Any]) -> Values:
        """Each window's mean of values that are indexed [sample, line]."""
        rows, columns = (size // step for size, step in zip(values.shape, self.step, strict=True))
        lines = values.T[: columns * self.step[1], : rows * self.step[0]]
        strips = lines.reshape(columns, self.step[1], -1).sum(axis=1, dtype=np.float32)
        blocks = strips.reshape(columns, rows, -1).sum(axis=2, dtype=float)
        sums = _moving_sums(_moving_sums(blocks, self.steps[1]).T, self.steps[0])
        return sums / (self.shape[0] * self.shape[1])

    def live(self, rf: NDArray[Any]) -> NDArray[np.bool_]:
        """Which windows hold signal throughout, and no padding or muted stretch."""
        still = np.zeros_like(rf, bool)
        same = rf[1:] == rf[:-1]
        still[2:-1] = same[:-2] & same[1:-1] & same[2:]
        return self.means(still) <= _MOST_SILENT_SHARE

    def nakagami_m(self, rf: NDArray[Any]) -> Values:
        """mean(A²)² / var(A²) of the envelope A. NaN where the envelope is constant."""
        power = np.empty(rf.shape, np.float32, order="F")
        for left in range(0, rf.shape[1], _LINES_AT_ONCE):
            lines = slice(left, left + _LINES_AT_ONCE)
            real, imaginary = analytic_lines(rf[:, lines])
            np.add(np.square(real), np.square(imaginary), out=power.T[lines])
        power /= power.max() or 1
        mean = self.means(power)
        variance = self.means(np.square(power, out=power)) - mean**2
        return mean**2 / np.where(variance > 1e-6 * mean**2, variance, np.nan)

    def spectra(self, rf: NDArray[Any], progress: Progress = unwatched) -> Values:
        """[row, column, frequency]: the Hann-windowed power spectrum, averaged over the lines."""
        from scipy import fft

        (length, width), across = self.shape, self.step[1]
        lines = by_line(rf).T[: rf.shape[1] // across * across]
        pieces = sliding_window_view(lines, length, axis=1)[:, :: self.step[0]].swapaxes(0, 1)
        taper, rows = np.hanning(length + 1)[:-1].astype(np.float32), []
        for number, piece in enumerate(pieces):  # One row of windows fits the processor's cache.
            progress(number / len(pieces))
            parts = fft.rfft(piece * taper, overwrite_x=True).view(np.float32)
            parts = parts.reshape(-1, across, parts.shape[1])
            rows.append(np.einsum("blf,blf->bf", parts, parts))
        squares = np.stack(rows, axis=1)
        blocks = np.add(squares[..., ::2], squares[..., 1::2], dtype=float) / width
        return _moving_sums(blocks, self.steps[1]).swapaxes(0, 1)


def by_line(rf: NDArray[Any]) -> NDArray[np.float32]:
    """The samples as floats with each line's together in memory, where they are read fastest."""
    if rf.dtype == np.float32 and rf.flags.f_contiguous:
        return rf
    lines = np.empty(rf.shape, np.float32, order="F")
    for top in range(0, len(rf), _ROWS_AT_ONCE):
        lines[top : top + _ROWS_AT_ONCE] = rf[top : top + _ROWS_AT_ONCE]
    return lines


def _moving_sums(blocks: Values, count: int) -> Values:
    """The sums of `count` successive blocks, along the first axis."""
    return np.asarray(sum(blocks[n : len(blocks) - count + n + 1] for n in range(count)))
