"""Describes a sweep for the `info` and `reconstruct` commands."""

from typing import Any

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import HOW_TO_CALIBRATE
from trusviewer.domain.sweep import Sweep, SweepGeometry
from trusviewer.formats.sweeps.poses import header_poses
from trusviewer.formats.sweeps.site_radius import site_radius_mm


def describe_sweep(sweep: Sweep) -> dict[str, Any]:
    geometry, grid = sweep.geometry, sweep.geometry.grid
    facts: dict[str, Any] = {
        "frames": len(sweep),
        "frames_dropped": len(sweep.cine.pixels) - len(sweep),
        "angles_deg": list(geometry.positions) if geometry.is_fan else None,
        "probe_radius_mm": geometry.probe_radius_mm,
    }
    if geometry.is_fan:
        facts["probe_at"] = "top" if geometry.probe_at_top else "bottom"
    else:
        facts["step_mm"] = geometry.positions[1] - geometry.positions[0]
    facts |= {
        "frame_size": list(sweep.cine.shape[::-1]),
        "pixel_mm": list(geometry.spacing_mm),
        "size": list(grid.size_xyz),
        "spacing_mm": list(grid.step_xyz),
        "spacing_source": sweep.cine.spacing_source.value,
        "simulated": sweep.cine.simulated,
    }
    if missing := missing_frames(geometry):
        facts["warning"] = missing
    return facts


def missing_frames(geometry: SweepGeometry) -> str:
    """Where a fan has holes, in words. Empty if it has none."""
    gaps = [
        f"from {geometry.positions[n]:.1f} to {geometry.positions[n + 1]:.1f} degrees"
        for n in np.flatnonzero(geometry.gaps)
    ]
    return f"frames are missing {' and '.join(gaps)}, so that part is blank" if gaps else ""


def describe_uncalibrated(cine: Frame) -> dict[str, Any]:
    """What is known of a fan that cannot be rebuilt, because it has no pixel size."""
    pictures, angles = header_poses(cine)
    return {
        "frames": len(pictures),
        "angles_deg": angles,
        "probe_radius_mm": site_radius_mm(),
        "note": f"it cannot be rebuilt without a pixel size; {HOW_TO_CALIBRATE}",
    }
