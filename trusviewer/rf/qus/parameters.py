"""The quantitative parameters, and what the user may say about how to measure them."""

import math
from dataclasses import dataclass
from enum import StrEnum

from trusviewer.domain.errors import TrusError


class Parameter(StrEnum):
    NAKAGAMI_M = "nakagami-m"
    MIDBAND_FIT = "midband-fit"
    SLOPE = "slope"
    INTERCEPT = "intercept"
    DIAMETER = "scatterer-diameter"
    CONCENTRATION = "acoustic-concentration"

    @property
    def full_name(self) -> str:
        return _NAMES_AND_UNITS[self][0]

    @property
    def units(self) -> str:
        return _NAMES_AND_UNITS[self][1]

    @property
    def needs_phantom(self) -> bool:
        return self is not Parameter.NAKAGAMI_M


_NAMES_AND_UNITS = {
    Parameter.NAKAGAMI_M: ("Nakagami m", ""),
    Parameter.MIDBAND_FIT: ("Midband fit", "dB"),
    Parameter.SLOPE: ("Spectral slope", "dB/MHz"),
    Parameter.INTERCEPT: ("Spectral intercept", "dB"),
    Parameter.DIAMETER: ("Scatterer diameter", "µm"),
    Parameter.CONCENTRATION: ("Acoustic concentration", "dB re 1/mm³"),
}
SOUND_SPEED_M_S = 1540.0
"""The speed that scanners assume in soft tissue when they turn echo time into depth."""
SOUND_SPEED_LIMITS_M_S = (1300.0, 1800.0)


@dataclass(frozen=True)
class QusOptions:
    """What is known of the scan, the tissue and the phantom. None is not known, or automatic."""

    window_mm: tuple[float, float] | None = None
    """A window's depth and width. The default is 2 by 3 mm."""
    band_mhz: tuple[float, float] | None = None
    sampling_rate_mhz: float | None = None
    sound_speed_m_s: float | None = None
    attenuation_db_cm_mhz: float | None = None
    """The tissue's one-way attenuation."""
    phantom_attenuation_db_cm_mhz: float | None = None
    phantom_diameter_um: float | None = None
    """The effective diameter of the phantom's scatterers. 0 is Rayleigh scattering."""
    phantom_concentration_db: float | None = None
    """Their acoustic concentration, in dB re 1/mm³."""
    phantom_backscatter: tuple[tuple[float, float], ...] = ()
    """In place of those two: rows of MHz, and the backscatter coefficient in 1/(cm sr)."""

    def __post_init__(self) -> None:
        for size in self.window_mm or ():
            _check("a window's depth or width", size, 0.1, 50, "mm")
        for end in self.band_mhz or ():
            _check("each end of the band", end, 0.1, 500, "MHz")
        _check("the sampling rate", self.sampling_rate_mhz, 1, 2000, "MHz")
        _check("the speed of sound", self.sound_speed_m_s, *SOUND_SPEED_LIMITS_M_S, "m/s")
        attenuations = self.attenuation_db_cm_mhz, self.phantom_attenuation_db_cm_mhz
        for attenuation in attenuations:
            _check("an attenuation", attenuation, 0, 5, "dB/cm/MHz")
        _check("the phantom's scatterer diameter", self.phantom_diameter_um, 0, 500, "µm")
        _check("the phantom's concentration", self.phantom_concentration_db, -100, 200, "dB")
        if self.band_mhz and self.band_mhz[0] >= self.band_mhz[1]:
            raise TrusError("the band must be given from its low end to its high end")
        if attenuations.count(None) == 1:
            raise TrusError("give both the tissue's attenuation and the phantom's, or neither")
        described = (self.phantom_diameter_um, self.phantom_concentration_db) != (None, None)
        if self.phantom_backscatter and described:
            raise TrusError("give the phantom's backscatter table or its scatterers, not both")
        if self.phantom_diameter_um == 0 and self.phantom_concentration_db is not None:
            raise TrusError("the phantom's concentration needs a scatterer diameter above 0")
        if not all(0 < value < math.inf for row in self.phantom_backscatter for value in row):
            raise TrusError("the phantom's frequencies and backscatter must all be above 0")

    def missing_for(self, parameter: Parameter) -> list[str]:
        """The facts that a parameter still needs, each with the option that gives it."""
        if parameter not in (Parameter.DIAMETER, Parameter.CONCENTRATION):
            return []
        missing = []
        if not self.phantom_backscatter:
            if self.phantom_diameter_um is None:
                missing.append("the diameter of the phantom's scatterers (--phantom-diameter)")
            if parameter is Parameter.CONCENTRATION and self.phantom_concentration_db is None:
                missing.append("the phantom's concentration (--phantom-concentration)")
        if missing:
            missing[-1] += " or its table of backscatter (--phantom-backscatter)"
        if self.attenuation_db_cm_mhz is None:
            missing.append(
                "the tissue's and the phantom's attenuation (--attenuation, --phantom-attenuation)"
            )
        return missing


def _check(name: str, value: float | None, least: float, most: float, units: str) -> None:
    if value is not None and not least <= value <= most:
        raise TrusError(f"{name} must be from {least:g} to {most:g} {units}, not {value:g}")
