"""Times a full frame's six quantitative maps against a plain loop: `python -m benchmarks.qus`."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from benchmarks.measure import heading, row
from trusviewer.domain.frame import MICRO_SHAPE, MICRO_SPACING_MM, Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.rf.qus.maps import QusAnalysis, QusMap, windows_for
from trusviewer.rf.qus.parameters import SOUND_SPEED_M_S, Parameter, QusOptions

RATE_MHZ = SOUND_SPEED_M_S / 2000 / MICRO_SPACING_MM[1]
BAND_MHZ, PHANTOM_UM, PHANTOM_DB = (11.0, 22.0), 20.0, 30.0
OPTIONS = QusOptions(
    band_mhz=BAND_MHZ,
    attenuation_db_cm_mhz=0.5,
    phantom_attenuation_db_cm_mhz=0.5,
    phantom_diameter_um=PHANTOM_UM,
    phantom_concentration_db=PHANTOM_DB,
)


def speckle(seed: int, carrier_mhz: float) -> Frame:
    noise = np.random.default_rng(seed).standard_normal(MICRO_SHAPE)
    pulse = signal.gausspulse(np.arange(-20, 21) / RATE_MHZ, carrier_mhz, 0.6)
    rf = (1000 * signal.fftconvolve(noise, pulse[:, None], "same")).astype(np.int16)
    return Frame(rf[None], MICRO_SPACING_MM, SpacingSource.HEADER, is_rf=True)


def ours(frame: Frame, phantom: Frame) -> list[QusMap]:
    return list(map(QusAnalysis(frame, phantom, OPTIONS).map, Parameter))


def plain(frame: Frame, phantom: Frame, shared: bool) -> NDArray[np.float64]:
    """The definitions, a window at a time. With `shared`, the envelope is made once for all.

    The phantom's spectrum is always made once for each row of windows.
    """
    windows = windows_for(frame, None)
    (height, width), rf = windows.shape, frame.pixels[0].astype(float)
    mhz = np.fft.rfftfreq(height, 1 / RATE_MHZ)
    band = (mhz >= BAND_MHZ[0]) & (mhz <= BAND_MHZ[1])
    mhz, envelope = mhz[band], abs(signal.hilbert(rf, axis=0)) if shared else None
    k, radius = 2000 * np.pi * mhz / SOUND_SPEED_M_S, PHANTOM_UM / 2000
    known = 4 / 9 * radius**6 * 10 ** (PHANTOM_DB / 10) * np.exp(-0.827 * (k * radius) ** 2)
    taper = signal.get_window("hann", height)[:, None]

    def spectrum(samples: NDArray[np.float64]) -> NDArray[np.float64]:
        tapered = samples * taper
        return np.asarray((abs(np.fft.rfft(tapered, axis=0)) ** 2).mean(axis=1)[band])

    rows = []
    for top in range(0, len(rf) - height + 1, windows.step[0]):
        reference, cells = spectrum(phantom.pixels[0][top : top + height]), []
        for left in range(0, rf.shape[1] - width + 1, windows.step[1]):
            window = slice(top, top + height), slice(left, left + width)
            ratio = spectrum(rf[window]) / reference
            slope, intercept = np.polyfit(mhz, 10 * np.log10(ratio), 1)
            fall, level = np.polyfit(k**2, 10 * np.log10(known * ratio), 1)
            size = np.sqrt(-fall * np.log(10) / 8.27) if fall < 0 else np.nan
            own = abs(signal.hilbert(rf[window], axis=0)) if envelope is None else envelope[window]
            m = (own**2).mean() ** 2 / (own**2).var()
            midband, amount = intercept + slope * mhz.mean(), level - 10 * np.log10(4 / 9 * size**6)
            cells.append((m, midband, slope, intercept, 2000 * size, amount))
        rows.append(cells)
    return np.moveaxis(np.array(rows), -1, 0)


def processor_seconds(work: Callable[[], object]) -> list[float]:
    seconds = []
    for _ in range(5):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return seconds


def main() -> None:
    frame, phantom = speckle(0, 16), speckle(1, 17.5)
    maps, seconds = ours(frame, phantom), processor_seconds(partial(ours, frame, phantom))
    heading("All six maps of a 2504 x 512 frame, in processor time", "A loop over windows")
    for shared, words in ((False, "each window's own envelope"), (True, "one shared envelope")):
        loop = partial(plain, frame, phantom, shared)
        pairs = zip(maps, loop(), strict=True)
        worst = max(np.nanmedian(abs(a.values - b)) / np.nanstd(b) for a, b in pairs)
        remark = f"Median difference: at most {worst:.1%} of a map's deviation"
        row(f"Against a loop with {words}", seconds, processor_seconds(loop), remark)


if __name__ == "__main__":
    main()
