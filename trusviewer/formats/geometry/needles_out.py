"""Writes needles as 3D Slicer markups and as CSV."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Grid, Vector3
from trusviewer.formats.atomic import replacing
from trusviewer.formats.tables.sheets import write_table

MARKUPS_ENDING = ".mrk.json"
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)
"""The schema URL by which 3D Slicer recognises a markups file. Nothing fetches it."""


@dataclass(frozen=True)
class NeedleLine:
    case: str
    name: str
    grid: Grid
    base_xyz: Vector3
    """The needle's rear end as a voxel index in file order. On a frame, z is time."""
    tip_xyz: Vector3
    length_mm: float | None
    width_mm: float | None
    review: str
    pathology: str


def write_markups(path: Path, needles: Sequence[NeedleLine]) -> None:
    lines = []
    for needle in needles:
        if needle.grid.spacing_mm is None:
            raise TrusError("markups are in millimetres, and the image is uncalibrated; write CSV")
        points = [
            {
                "id": str(number),
                "label": f"{needle.name} {end}",
                "position": needle.grid.in_itk.point_lps(index).tolist(),
                "positionStatus": "defined",
            }
            for number, (end, index) in enumerate(
                (("base", needle.base_xyz), ("tip", needle.tip_xyz)), 1
            )
        ]
        lines.append(
            {
                "type": "Line",
                "name": needle.name,
                "coordinateSystem": "LPS",
                "coordinateUnits": "mm",
                "controlPoints": points,
            }
        )
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({"@schema": _SCHEMA, "markups": lines}, indent=1), "utf-8")


def write_needle_table(path: Path, needles: Sequence[NeedleLine]) -> None:
    """Write needles' ends as CSV, in voxel indices and, if calibrated, in LPS millimetres."""
    rows = []
    for needle in needles:
        row: dict[str, object] = {"case": needle.case, "needle": needle.name}
        for end, index in (("base", needle.base_xyz), ("tip", needle.tip_xyz)):
            point = needle.grid.point_lps(index).tolist() if needle.grid.spacing_mm else [None] * 3
            row |= {f"{end}_{axis}": value for axis, value in zip("ijk", index, strict=True)}
            row |= {f"{end}_{axis}_mm": value for axis, value in zip("xyz", point, strict=True)}
        row |= {"oriented": "yes" if needle.grid.oriented else "no"}
        rows.append(
            row
            | {
                key: getattr(needle, key)
                for key in ("length_mm", "width_mm", "review", "pathology")
            }
        )
    write_table(path, rows)
