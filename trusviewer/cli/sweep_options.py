"""The options that say how a sweep's frames lie."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trusviewer.domain.errors import TrusError

if TYPE_CHECKING:
    from trusviewer.formats.sweeps.poses import SweepChoices


class Side(StrEnum):
    TOP = "top"
    BOTTOM = "bottom"


def _option(name: str, text: str, metavar: str | None = "MM") -> Any:
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel="Sweeps")


Angles = Annotated[
    str | None,
    _option(
        "--angles",
        "Take a cine or stack as a fan, in equal steps of degrees. `header` takes its positions as "
        "degrees, and `file` drops all that was said of the sweep.",
        "FIRST,LAST",
    ),
]
Step = Annotated[
    float | None, _option("--step", "Take a cine or stack as a stepper's parallel series.")
]
ProbeRadius = Annotated[
    float | None, _option("--probe-radius", "From a fan's axis to the probe's face.")
]
ProbeAt = Annotated[
    Side | None, _option("--probe-at", "The probe's edge of a fan's frames. Default: bottom.", None)
]
Voxel = Annotated[float | None, _option("--voxel", "A rebuilt sweep's voxel size. Default: 0.3.")]


def sweep_choices(
    angles: str | None,
    step: float | None,
    probe_radius: float | None,
    probe_at: Side | None,
    voxel: float | None = None,
) -> "SweepChoices":
    """The choices that the options make. One that was not given leaves what is remembered."""
    from trusviewer.formats.sweeps.poses import SweepChoices

    forget = angles is not None and angles.lower() == "file"
    values = {
        "angles_deg": None if forget or angles is None else _angles(angles),
        "step_mm": step,
        "probe_radius_mm": probe_radius,
        "probe_at_top": probe_at and probe_at is Side.TOP,
        "voxel_mm": voxel,
    }
    given = {name: value for name, value in values.items() if forget or value is not None}
    return SweepChoices.model_validate(given).checked()


def _angles(text: str) -> tuple[float, float] | str:
    if text.lower() == "header":
        return "header"
    try:
        first, last = map(float, text.replace("\N{MINUS SIGN}", "-").split(","))
    except ValueError as error:
        raise TrusError(f"--angles {text}: give the first and the last, as in -60,60") from error
    return first, last
