"""The scanner settings of an RF frame that its pixels and their size do not show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RfSettings:
    sampling_mhz: float
    near_mm: float
    """The depth of the first row."""
    foci_mm: tuple[float, ...]
    """The depths of the focal zones, where there are several."""
