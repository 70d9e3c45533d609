"""The micro-ultrasound scanner's settings file: flat `.iq.xml`, or nested `.vxml`."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.domain.geometry import MAX_FIELD_MM, SpacingSource
from trusviewer.domain.rf_settings import RfSettings
from trusviewer.rf.iq import RF_SAMPLES_A_CYCLE, STANDARD_FOCI_MM, Acquisition

_MAX_BYTES = 16 * 2**20
_SOUND_MM_PER_S = 1_540_000
_MIN_SAMPLES, _MAX_NUMBER = 16, 1e12


@dataclass(frozen=True)
class ScannerSettings:
    samples: int
    lines: int
    zones: int
    width_mm: float
    carrier_hz: float
    acquisition: Acquisition

    def frame(self, pixels: LazyPictures) -> Frame:
        """Wrap RF in a frame, calibrated unless the settings' depth and sampling rate disagree."""
        depth_mm = self.acquisition.far_mm - self.acquisition.near_mm
        rate_hz = self.carrier_hz * (2 if self.acquisition.quad_2x else 1)
        frame = Frame(pixels, None, SpacingSource.CONTRADICTORY, is_rf=True)
        if not math.isclose(self.samples * _SOUND_MM_PER_S / (2 * rate_hz), depth_mm, rel_tol=0.1):
            return frame
        if max(self.width_mm, depth_mm) > MAX_FIELD_MM:
            return replace(frame, spacing_source=SpacingSource.PLACEHOLDER)
        spacing = self.width_mm / frame.shape[1], depth_mm / frame.shape[0]
        known = RfSettings(
            RF_SAMPLES_A_CYCLE * self.carrier_hz / 1e6,
            self.acquisition.near_mm,
            tuple(self.acquisition.foci_mm),
        )
        return replace(
            frame, spacing_mm=spacing, spacing_source=SpacingSource.SCANNER, rf_settings=known
        )


def read_settings(path: Path) -> ScannerSettings:
    with about(path.name):
        values = _values(path)

        def number(name: str, least: float) -> float:
            text = values.get(f"b-mode/{name.lower()}")
            try:
                if least <= float(text or "nan") < _MAX_NUMBER:
                    return float(text or "nan")
            except ValueError:
                pass
            raise TrusError(f"B-Mode/{name} is {'missing' if text is None else repr(text)}")

        zones = int(number("Focal-Zones-Count", 1))
        if zones == 1:
            foci: tuple[float, ...] = ()
        elif zones == len(STANDARD_FOCI_MM) and "b-mode/focal-zones-pos1" not in values:
            foci = STANDARD_FOCI_MM
        else:
            foci = tuple(number(f"Focal-Zones-Pos{zone + 1}", 0) for zone in range(zones))
        near = number("Depth-Offset", 0)
        quad_2x = values.get("b-mode/quad-2x", "").lower() == "true"
        return ScannerSettings(
            int(number("Samples", _MIN_SAMPLES)),
            int(number("Lines", 1)),
            zones,
            number("Width", 0.01),
            number("RX-Frequency", 1),
            Acquisition(quad_2x, foci, near, number("Depth", near + 0.01)),
        )


def _values(path: Path) -> dict[str, str]:
    """Each setting under its lower-case `group/name`. ElementTree fetches no outside entity."""
    if path.stat().st_size > _MAX_BYTES:
        raise TrusError("too large to be a settings file")
    try:
        root = ElementTree.fromstring(path.read_bytes())
    except (LookupError, ValueError) as error:
        raise TrusError("its text encoding is not supported; save it as UTF-8") from error
    except ElementTree.ParseError as error:
        raise TrusError("not XML, or damaged") from error
    values = {item.get("name", ""): item.get("value", "") for item in root}
    for group in root.iterfind(".//groups/*"):
        for parameter in group.iterfind("parameters/*"):
            if (setting := parameter.find("settings")) is not None:
                values[f"{group.get('name')}/{parameter.get('name')}"] = setting.get("value", "")
    return {name.lower(): value.strip() for name, value in values.items()}
