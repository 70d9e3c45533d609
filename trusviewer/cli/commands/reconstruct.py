from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, Overwrite, Spacing
from trusviewer.cli.output import mention, progress_bar, show
from trusviewer.cli.sweep_options import Angles, ProbeAt, ProbeRadius, Step, Voxel, sweep_choices


def reconstruct(
    sweep: Annotated[
        Path, typer.Argument(help="A sweep's folder or any file, a cine or stack, or their labels.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", help=".nii.gz, .nii, .nrrd or .mha.")],
    labels: Annotated[
        Path | None,
        typer.Option(
            help="Write these labels of its frames instead: a folder of PNGs, or a stack."
        ),
    ] = None,
    voxel: Voxel = None,
    probe_radius: ProbeRadius = None,
    angles: Angles = None,
    step: Step = None,
    probe_at: ProbeAt = None,
    spacing: Spacing = None,
    keep_identity: Annotated[
        bool, typer.Option("--keep-identity", help="Leave text that is burned into the frames.")
    ] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Rebuild a sweep as a volume, or its labels as a mask. What was not swept is blank."""
    from trusviewer import api
    from trusviewer.cli.inputs import check_free
    from trusviewer.domain.volume import Mask
    from trusviewer.formats.description import describe
    from trusviewer.formats.sources import Source
    from trusviewer.formats.writing import VOLUME_ENDINGS, check_name
    from trusviewer.report.words import volume as volume_in_words
    from trusviewer.session.loading import reconstruction

    given = sweep_choices(angles, step, probe_radius, probe_at, voxel)
    check_name(out, VOLUME_ENDINGS)
    check_free(out, overwrite, [Source(sweep), Source(labels or sweep)])
    with progress_bar(sweep.name) as progress:
        frames, image = reconstruction.reconstruct(sweep, labels, spacing, given, progress)
    api.save(out, image, overwrite=True, keep_identity=keep_identity)
    result = {"path": str(out), **describe(frames), "kind": "volume"}
    size = " x ".join(map(str, image.grid.size_xyz))
    summary = (
        f"Wrote {out}: {size} voxels of {frames.geometry.voxel_mm:g} mm, from {len(frames)} frames"
    )
    if isinstance(image, Mask):
        result |= {"kind": "mask", "volume_ml": image.volume_ml, "cut_off": image.cut_off}
        summary += f", {volume_in_words(image.volume_ml or 0, image.cut_off)}"
    if frames.geometry.is_fan:
        summary += f", probe radius {frames.geometry.probe_radius_mm:g} mm"
    if frames.probe_edge_assumed:
        summary += ", with the probe taken to be at the bottom of the frames (see --probe-at)"
    mention([f"{sweep}: {result['warning']}"] if "warning" in result else [])
    show(result, as_json, lambda _: summary)
