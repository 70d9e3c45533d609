"""Makes a frame's quantitative maps, and records what each one rests on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import HOW_TO_CALIBRATE
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.value_map import ValueMap
from trusviewer.rf.qus import phantom as phantoms
from trusviewer.rf.qus import spectra
from trusviewer.rf.qus.parameters import (
    SOUND_SPEED_LIMITS_M_S,
    SOUND_SPEED_M_S,
    Parameter,
    QusOptions,
)
from trusviewer.rf.qus.windows import Values, Windows, by_line

NOT_RF = "this is a B-mode picture; quantitative maps need RF"
_NO_SIGNAL = "the frame holds no signal"
WINDOW_MM = (2.0, 3.0)
_UNCALIBRATED_STEP = (32, 8)
_LEAST_WINDOW_SAMPLES = 32
_SAME_PULSE_DB = 20.0


@dataclass(frozen=True)
class Basis:
    """What a map rests on. None is what played no part in it."""

    window_samples: tuple[int, int]
    """A window's samples along depth, and its lines."""
    window_mm: tuple[float, float] | None
    band_mhz: tuple[float, float] | None = None
    sampling_rate_mhz: float | None = None
    sampling_rate_source: str | None = None
    sound_speed_m_s: float | None = None
    attenuation_corrected: bool | None = None

    def __str__(self) -> str:
        size = "{} samples x {} lines".format(*self.window_samples)
        if self.window_mm:
            size = "{:.1f} mm deep x {:.1f} mm".format(*self.window_mm)
        if self.band_mhz is None:
            return f"Windows of {size}."
        return (
            f"Windows of {size}. Band {self.band_mhz[0]:.1f} to {self.band_mhz[1]:.1f} MHz. "
            f"Sampled at {self.sampling_rate_mhz:.4g} MHz, {self.sampling_rate_source}. "
            f"{'Corrected' if self.attenuation_corrected else 'Not corrected'} for attenuation."
        )


@dataclass(frozen=True, eq=False)
class QusMap(ValueMap):
    basis: Basis

    @property
    def median(self) -> float:
        """The median of the windows that are not blank."""
        return float(np.nanmedian(self.values))

    @property
    def blank_share(self) -> float:
        return float(np.isnan(self.values).mean())


def windows_for(frame: Frame, window_mm: tuple[float, float] | None) -> Windows:
    """Windows of about this size that overlap by three quarters."""
    if frame.spacing_mm is None:
        if window_mm:
            raise TrusError(f"a window in mm needs a pixel size; {HOW_TO_CALIBRATE}")
        windows = Windows(_UNCALIBRATED_STEP)
    else:
        sizes = zip(window_mm or WINDOW_MM, frame.spacing_mm[::-1], strict=True)
        down, across = (max(round(size / spacing / 4), 1) for size, spacing in sizes)
        if window_mm and 4 * down < _LEAST_WINDOW_SAMPLES:
            raise TrusError(f"a window must be at least {_LEAST_WINDOW_SAMPLES} samples deep")
        windows = Windows((max(down, _LEAST_WINDOW_SAMPLES // 4), across))
    if frame.shape[0] < windows.shape[0] or frame.shape[1] < windows.shape[1]:
        size = "{} samples x {} lines".format(*windows.shape)
        raise TrusError(f"the frame is smaller than one window of {size} (--window)")
    return windows


def sampling_of(frame: Frame, options: QusOptions) -> tuple[float, str, float]:
    """The sampling rate in MHz, where it came from, and the speed of sound in m/s."""
    rate, source = options.sampling_rate_mhz, "as given"
    if rate is None and frame.rf_settings:
        rate, source = frame.rf_settings.sampling_mhz, "by the scanner's settings"
    speed = options.sound_speed_m_s or SOUND_SPEED_M_S
    if frame.spacing_mm is None:
        if rate is None:
            raise TrusError(
                "its sampling rate is not known (--sampling-rate), nor a pixel size to derive it "
                f"from; {HOW_TO_CALIBRATE}"
            )
        return rate, source, speed
    speed_a_mhz = 2000 * frame.spacing_mm[1]
    if rate is None:
        return speed / speed_a_mhz, f"from the sample spacing at {speed:g} m/s", speed
    if not SOUND_SPEED_LIMITS_M_S[0] <= rate * speed_a_mhz <= SOUND_SPEED_LIMITS_M_S[1]:
        raise TrusError(
            f"sampling at {rate:g} MHz does not fit samples {frame.spacing_mm[1]:.4g} mm apart: "
            f"sound would travel at {rate * speed_a_mhz:.0f} m/s"
        )
    return rate, source, speed


class QusAnalysis:
    """One picture of RF. What its maps share is computed once, when a map first needs it."""

    def __init__(
        self,
        frame: Frame,
        phantom: Frame | None,
        options: QusOptions,
        time_index: int = 0,
        progress: Progress = unwatched,
    ) -> None:
        if not frame.is_rf:
            raise TrusError(NOT_RF if frame.pixels[time_index].any() else _NO_SIGNAL)
        self._frame, self._phantom, self._options = frame, phantom, options
        self._windows, self._progress = windows_for(frame, options.window_mm), progress
        self._rf = by_line(frame.pixels[time_index])
        (rows, columns), spacing = self._windows.shape, frame.spacing_mm
        self._basis = Basis((rows, columns), spacing and (rows * spacing[1], columns * spacing[0]))

    def map(self, parameter: Parameter) -> QusMap:
        if parameter is Parameter.NAKAGAMI_M:
            values, basis = self._nakagami_m(), self._basis
        else:
            values, basis = self._spectral(parameter)
        box, limits = self._windows.box(values.shape), _limits(values)
        return QusMap(parameter.full_name, parameter.units, values, box, limits, basis)

    @cached_property
    def _spectra(self) -> tuple[Values, NDArray[np.bool_], Values]:
        """Each window's spectrum, which windows are not silent, and the frame's pulse."""
        live = self._windows.live(self._rf)
        if not live.any():
            raise TrusError(_NO_SIGNAL)
        with np.errstate(over="ignore", invalid="ignore"):
            power = self._windows.spectra(self._rf, lambda done: self._progress(done / 2))
        if not np.isfinite(power).all():
            raise TrusError("its samples are too large to be RF")
        # The shallow half is used, since the deep half may be mostly noise.
        shallow = power[live][: (int(live.sum()) + 1) // 2]
        return power, live, spectra.pulse_of(shallow, self._windows.frequencies)

    def _nakagami_m(self) -> Values:
        power, live, pulse = self._spectra
        # Noise alone has an m of 1, as speckle has.
        live = live & spectra.above_noise(power, spectra.band_of(pulse), parts=1)
        values = np.where(live, self._windows.nakagami_m(self._rf), np.nan)
        if np.isnan(values).all():
            raise TrusError("no window holds echoes above the noise")
        return values

    def _spectral(self, parameter: Parameter) -> tuple[Values, Basis]:
        name = parameter.full_name.lower()
        if self._phantom is None:
            raise TrusError(f"the {name} needs a reference phantom's RF (--reference)")
        phantoms.check_phantom(self._phantom, self._frame)
        if missing := self._options.missing_for(parameter):
            raise TrusError(f"the {name} needs {', and '.join(missing)}")
        mhz, ratio_db, basis = self._ratio
        if parameter in (Parameter.DIAMETER, Parameter.CONCENTRATION):
            assert basis.sound_speed_m_s
            k_per_mm = 2000 * np.pi * mhz / basis.sound_speed_m_s
            tissue_db = ratio_db + phantoms.backscatter_db(self._options, mhz, k_per_mm)
            diameter, concentration = spectra.gaussian_scatterers(k_per_mm, tissue_db)
            if np.isnan(diameter).all():
                raise TrusError(
                    "no window has a solution: its backscatter rises faster than any scatterer's. "
                    "Check the phantom's figures and the attenuations"
                )
            return diameter if parameter is Parameter.DIAMETER else concentration, basis
        slope, intercept = spectra.line_through(mhz, ratio_db)
        lines = {Parameter.SLOPE: slope, Parameter.INTERCEPT: intercept}
        return lines.get(parameter, intercept + slope * mhz.mean()), basis

    @cached_property
    def _ratio(self) -> tuple[Values, Values, Basis]:
        """The band's frequencies in MHz, and each window's spectrum over the phantom's in dB."""
        assert self._phantom is not None
        options, windows = self._options, self._windows
        rate_mhz, source, speed_m_s = sampling_of(self._frame, options)
        power, live, own_pulse = self._spectra
        reference = phantoms.reference_spectra(
            self._phantom, windows, lambda done: self._progress(0.5 + done / 2)
        )
        heard = np.isfinite(reference[:, 0])
        pulse = spectra.pulse_of(reference[heard][: (heard.sum() + 1) // 2], windows.frequencies)
        if not spectra.above_noise(reference[heard], spectra.band_of(pulse), parts=1).any():
            raise TrusError("the phantom holds no echoes above the noise")
        mhz = windows.frequencies * rate_mhz
        wide = spectra.band_of(pulse, _SAME_PULSE_DB)
        if spectra.shows_noise(own_pulse) and not wide.start <= own_pulse.argmax() < wide.stop:
            raise TrusError(
                f"{phantoms.OTHER_SETTINGS}: its echoes peak at {mhz[pulse.argmax()]:.1f} MHz, "
                f"and the frame's at {mhz[own_pulse.argmax()]:.1f} MHz"
            )
        band = _band(options.band_mhz, mhz, pulse)
        heard &= spectra.above_noise(reference, band, parts=3)
        live = live & spectra.above_noise(power, band, parts=3)
        live, mhz = live & heard[:, None], mhz[band]
        if not live.any():
            raise TrusError(
                f"no window lies above the noise all the way from {mhz[0]:.1f} to {mhz[-1]:.1f} "
                "MHz, in both the frame and the phantom; choose a narrower band (--band)"
            )
        ratio_db = spectra.decibels(power[..., band]) - spectra.decibels(reference[:, None, band])
        tissue, phantom = options.attenuation_db_cm_mhz, options.phantom_attenuation_db_cm_mhz
        if tissue is not None and phantom is not None:
            centres = np.arange(len(power)) * windows.step[0] + windows.shape[0] / 2
            depth_cm = centres * speed_m_s / (2e4 * rate_mhz)
            depth_cm += self._frame.rf_settings.near_mm / 10 if self._frame.rf_settings else 0
            ratio_db += 2 * (tissue - phantom) * depth_cm[:, None, None] * mhz
        basis = replace(
            self._basis,
            band_mhz=(float(mhz[0]), float(mhz[-1])),
            sampling_rate_mhz=rate_mhz,
            sampling_rate_source=source,
            sound_speed_m_s=speed_m_s,
            attenuation_corrected=tissue is not None,
        )
        return mhz, np.where(live[..., None], ratio_db, np.nan), basis


def _band(given_mhz: tuple[float, float] | None, mhz: Values, pulse: Values) -> slice:
    band = spectra.band_of(pulse)
    if given_mhz:
        if given_mhz[1] > mhz[-1]:
            raise TrusError(f"the band must end below half the sampling rate, {mhz[-1]:.1f} MHz")
        low, high = np.searchsorted(mhz, given_mhz[0]), np.searchsorted(mhz, given_mhz[1], "right")
        band = slice(int(low), int(high))
    if band.stop - band.start < spectra.LEAST_BINS:
        raise TrusError(
            f"the band holds under {spectra.LEAST_BINS} frequencies, which are {mhz[1]:.2g} MHz "
            "apart; choose a wider band (--band) or a deeper window (--window)"
        )
    return band


def _limits(values: Values) -> tuple[float, float]:
    """The colour bar's ends: round numbers about the middle 96% of the values."""
    low, high = np.nanpercentile(values, (2, 98))
    unit = 2 * 10 ** np.floor(np.log10(max(high - low, 0.1) / 3))
    return float(np.floor(low / unit) * unit + 0.0), float((np.floor(high / unit) + 1) * unit)
