"""Describes a file's contents for the `info` command, never with a patient's identity."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from trusviewer.domain.core import Core, grade_counts
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.surface import Surface
from trusviewer.domain.sweep import Sweep
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.masks.gland import question
from trusviewer.formats.reading import Content
from trusviewer.formats.sources import Entry
from trusviewer.formats.sweeps.description import describe_sweep, describe_uncalibrated
from trusviewer.formats.sweeps.poses import why_no_fan
from trusviewer.formats.tables.core_table import CoreTable


def kind_of(content: Content) -> str:
    if (isinstance(content, Frame) and content.is_fan) or getattr(content, "sweep", None):
        return "sweep"
    if isinstance(content, Frame):
        return "rf" if content.is_rf else "cine" if len(content.pixels) > 1 else "frame"
    return {Volume: "volume", Mask: "mask", Surface: "surface", CoreTable: "cores"}[type(content)]


def describe(content: Content | Sweep) -> dict[str, Any]:
    if isinstance(content, Sweep):
        return {"kind": "sweep"} | describe_sweep(content)
    if isinstance(content, Volume) and content.sweep:
        return describe(content.sweep)
    facts: dict[str, Any] = {"kind": kind_of(content)}
    if isinstance(content, CoreTable):
        return facts | _cores(content.cores)
    if isinstance(content, Surface):
        facts |= {"triangles": len(content.triangles), "volume_ml": content.volume_ml}
        return facts | {"orientation": "LPS" if content.oriented else None}
    grid = content.grid
    axes = 2 if grid.size_xyz[2] == 1 else 3
    facts |= {
        "size": list(grid.size_xyz[:axes]),
        "spacing_mm": grid.spacing_mm
        and list(grid.spacing_mm[: 2 if isinstance(content, Frame) else axes]),
        "spacing_source": grid.spacing_source.value,
        "simulated": content.simulated,
    }
    if grid.probe_radius_mm is not None:
        facts["probe_radius_mm"] = grid.probe_radius_mm
    if grid.conflict:
        facts["warning"] = grid.conflict
    if isinstance(content, Frame):
        return facts | _frame(content)
    named = content.named_axes if isinstance(content, Volume) else None
    orientation = named or Orientation.of(grid)
    facts["orientation"] = orientation.letters if orientation.known_axes else None
    facts["orientation_source"] = "given by the user" if named else grid.orientation_source.value
    return facts | (_mask(content) if isinstance(content, Mask) else {})


def describe_cohort(members: Sequence[Entry]) -> dict[str, Any]:
    """Describe an HDF5 file of many cores. Patients and grades come from the table beside it."""
    cores = [entry.core for entry in members if entry.core]
    return {"kind": "cores"} | _cores(cores) | {"cores": len(members), "cores_in_table": len(cores)}


def _cores(cores: Sequence[Core]) -> dict[str, Any]:
    counts = grade_counts(cores)
    return {
        "patients": len({core.patient for core in cores}),
        "cores": len(cores),
        "pending": counts.pop("pending"),
        "grade_groups": counts,
    }


def _frame(frame: Frame) -> dict[str, Any]:
    facts: dict[str, Any] = {"frames": len(frame.pixels), "colour": frame.pixels[0].ndim == 3}
    if frame.interval_ms:
        facts["frame_interval_ms"] = frame.interval_ms
    if frame.is_fan:
        facts |= describe_uncalibrated(frame)
    elif frame.angle_deg is not None:
        facts["angle_deg"] = frame.angle_deg
    if why := why_no_fan(frame):
        facts["note"] = why
    elif frame.slice_grid:
        spacing = ",".join(f"{step:.7g}" for step in frame.slice_grid.step_xyz)
        facts["slice_spacing_mm"] = frame.slice_grid.step_xyz[2]
        facts["note"] = f"if its frames are parallel slices, --spacing {spacing} makes it a volume"
    if frame.layout.traces:
        facts["traces_without_millimetres"] = [list(box) for box in frame.layout.traces]
    if frame.from_iq:
        facts["signal"] = "IQ, shown as its envelope"
    if frame.regions:
        facts["regions"] = [asdict(region) for region in frame.regions]
    if frame.is_rf:
        guide = "the scanner's guide" if frame.needle_region else "none"
        facts["needle"] = (
            asdict(frame.needle)
            if isinstance(frame.needle, Needle)
            else "mask"
            if frame.needle
            else guide
        )
    return facts


def _mask(mask: Mask) -> dict[str, Any]:
    facts: dict[str, Any] = {"volume_ml": mask.volume_ml}
    if mask.review:
        facts |= {"review": mask.review, "made_by": mask.made_by}
    if mask.undecided:
        facts["note"] = question(mask)
    if mask.on_frames and mask.drawn_on[0][1] is not None:
        facts["on_frames"] = [index for _, index in mask.drawn_on]
    if mask.labels is not None:
        facts["segments"] = []
        for segment in mask.segments:
            count = int(np.count_nonzero(mask.labels[segment.layer] == segment.value))
            volume_ml = mask.grid.volume_ml(count) if mask.measurable else None
            facts["segments"].append(
                {
                    "name": segment.name,
                    **({"code": segment.code_meaning} if segment.code else {}),
                    "volume_ml": volume_ml,
                    "counted": segment in mask.gland_segments,
                }
            )
    return facts
