"""A reference phantom: whether it suits a frame, its spectrum by depth, and its backscatter."""

from dataclasses import astuple

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.rf.qus.parameters import QusOptions
from trusviewer.rf.qus.spectra import decibels, gaussian_backscatter_db
from trusviewer.rf.qus.windows import Values, Windows, by_line

MOST_FRAMES = 16
_SAME_SPACING = 0.002
PHANTOM_NOT_RF = "the phantom is a B-mode picture; a reference must be RF"
_NO_SIGNAL = "the phantom holds no signal"
OTHER_SETTINGS = "the phantom was scanned with other settings"


def check_phantom(phantom: Frame, frame: Frame) -> None:
    """Refuse a phantom whose file shows that it was not scanned as the frame was."""
    if not phantom.is_rf:
        raise TrusError(PHANTOM_NOT_RF if phantom.pixels[0].any() else _NO_SIGNAL)
    if phantom.simulated and not frame.simulated:
        raise TrusError("the phantom is simulated, and the frame is not")
    if phantom.shape[0] != frame.shape[0]:
        raise TrusError(
            f"{OTHER_SETTINGS}: it has {phantom.shape[0]} samples a line, "
            f"and the frame {frame.shape[0]}"
        )
    theirs, ours = phantom.spacing_mm, frame.spacing_mm
    if theirs and ours:
        if not np.allclose(theirs, ours, rtol=_SAME_SPACING, atol=0):
            sizes = [f"{across:.4g} x {down:.4g} mm" for across, down in (theirs, ours)]
            raise TrusError(f"{OTHER_SETTINGS}: its samples are {sizes[0]}, the frame's {sizes[1]}")
    elif theirs or ours:
        which = "phantom" if ours else "frame"
        raise TrusError(f"the {which} has no pixel size, so the two scans cannot be compared")
    if phantom.rf_settings and frame.rf_settings and phantom.rf_settings != frame.rf_settings:
        words = [
            "{:g} MHz sampling from {:g} mm, foci {} mm".format(*astuple(each))
            for each in (phantom.rf_settings, frame.rf_settings)
        ]
        raise TrusError(f"{OTHER_SETTINGS}: {words[0]}; the frame has {words[1]}")


def reference_spectra(phantom: Frame, windows: Windows, progress: Progress) -> Values:
    """[row, frequency]: the mean over the phantom's width and frames. NaN where it is silent."""
    if phantom.shape[1] < windows.shape[1]:
        raise TrusError("the phantom's scan is narrower than one window")
    count = len(phantom.pixels)
    times = np.unique(np.linspace(0, count - 1, MOST_FRAMES).round().astype(int))
    totals, counts = [], []
    for number, time in enumerate(times):
        progress(number / len(times))
        rf = by_line(phantom.pixels[int(time)])
        live = windows.live(rf)[..., None]
        totals.append(windows.spectra(rf).sum(axis=1, where=live))
        counts.append(live.sum(axis=1))
    used = np.sum(counts, axis=0)
    if not used.any():
        raise TrusError(_NO_SIGNAL)
    return np.asarray(np.sum(totals, axis=0) / np.where(used, used, np.nan))


def backscatter_db(options: QusOptions, mhz: Values, k_per_mm: Values) -> Values:
    """10 log10 of the phantom's backscatter coefficient, in 1/(mm sr)."""
    if not options.phantom_backscatter:
        diameter_um, level_db = options.phantom_diameter_um, options.phantom_concentration_db
        return gaussian_backscatter_db(k_per_mm, diameter_um or 0, level_db or 0)
    known_mhz, per_cm = np.array(sorted(options.phantom_backscatter)).T
    if mhz[0] < known_mhz[0] or mhz[-1] > known_mhz[-1]:
        raise TrusError(
            f"the phantom's backscatter is given from {known_mhz[0]:g} to {known_mhz[-1]:g} MHz, "
            f"and the band is {mhz[0]:.1f} to {mhz[-1]:.1f} MHz; choose a band within it (--band)"
        )
    # Backscatter is close to a power of frequency, so it is interpolated on logarithmic axes.
    return np.asarray(np.interp(np.log(mhz), np.log(known_mhz), decibels(per_cm / 10)))
