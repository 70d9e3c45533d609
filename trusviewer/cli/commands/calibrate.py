from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, RememberedSpacing
from trusviewer.cli.output import Result, as_lines, show
from trusviewer.cli.sweep_options import Angles, ProbeAt, ProbeRadius, Step, Voxel, sweep_choices
from trusviewer.domain.progress import Progress


def calibrate(
    paths: Annotated[list[Path] | None, typer.Argument(help="Images, or folders of them.")] = None,
    spacing: RememberedSpacing = None,
    angles: Angles = None,
    step: Step = None,
    probe_radius: ProbeRadius = None,
    probe_at: ProbeAt = None,
    voxel: Voxel = None,
    as_json: Json = False,
) -> None:
    """Remember a pixel size for some images, or how a sweep's frames lie. Files are not changed.

    With no path, --probe-radius sets the radius of every fan that has none of its own.
    """
    from trusviewer.cli.inputs import for_each, image_entries
    from trusviewer.formats.description import describe
    from trusviewer.formats.sources import Entry, Source
    from trusviewer.formats.sweeps.site_radius import set_site_radius
    from trusviewer.session.loading.inputs import look_with

    sweep = sweep_choices(angles, step, probe_radius, probe_at, voxel)
    if spacing is None and not sweep.model_fields_set:
        raise typer.BadParameter("give --spacing, or an option for a sweep")
    if not paths:
        if probe_radius is None or spacing or len(sweep.model_fields_set) > 1:
            raise typer.BadParameter("give the images to calibrate")
        set_site_radius(probe_radius)
        show({"probe_radius_mm": probe_radius}, as_json, as_lines)
        return

    def work(entry: Entry, source: Source, progress: Progress) -> Result:
        return describe(look_with(source, spacing, sweep, remember=True))

    for_each(*image_entries(paths, sweep.declared), work, as_json, as_lines)
