from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Device, Json, ModelName, Overwrite, Spacing
from trusviewer.cli.output import Result
from trusviewer.cli.startup import device_name, importing_torch
from trusviewer.cli.sweep_options import Angles, ProbeAt, ProbeRadius, Step, Voxel, sweep_choices
from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress


def segment(
    volumes: Annotated[list[Path], typer.Argument(help="Volumes, or folders of them.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The mask's file; with several volumes, a folder.")
    ],
    model: ModelName = None,
    device: Device = None,
    spacing: Spacing = None,
    angles: Angles = None,
    step: Step = None,
    probe_radius: ProbeRadius = None,
    probe_at: ProbeAt = None,
    voxel: Voxel = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Outline the gland, and write its mask on the volume's exact grid."""
    from trusviewer import api
    from trusviewer.cli.inputs import check_free, for_each, image_entries, read_input
    from trusviewer.formats.sources import Entry, Source
    from trusviewer.formats.writing import VOLUME_ENDINGS, check_name, write
    from trusviewer.inference.tasks.gland import GLAND
    from trusviewer.report.words import volume as volume_in_words

    chosen = GLAND.find_model(model)
    card = GLAND.card(chosen)
    sweep = sweep_choices(angles, step, probe_radius, probe_at, voxel)
    entries, problems = image_entries(volumes, sweep.declared)
    named_as_file = out.name.lower().endswith(VOLUME_ENDINGS) and not out.is_dir()
    if len(entries) + len(problems) > 1 and named_as_file:
        raise TrusError(f"{out}: with several volumes, the output is a folder")
    if out.suffix and not out.is_dir() and len(entries) == 1:
        check_name(out, VOLUME_ENDINGS)

    def mask_path(entry: Entry) -> Path:
        name = entry.source.path.name if entry.source else ""
        keeps_name = name.lower().endswith(VOLUME_ENDINGS)
        return out if named_as_file else out / (name if keeps_name else f"{entry.name}.nii.gz")

    for name, count in Counter(mask_path(entry).name.lower() for entry in entries).items():
        if count > 1:
            raise TrusError(f"{count} volumes would share the output {name}; segment them apart")
    inputs = [entry.source for entry in entries if entry.source]

    def work(entry: Entry, source: Source, progress: Progress) -> Result:
        check_free(mask_path(entry), overwrite, inputs)
        with importing_torch():
            volume = read_input(source, spacing, sweep)
            mask = api.segment(volume, chosen, device=device, progress=progress)
        write(mask_path(entry), mask)
        appraisal = mask.appraisal
        assert appraisal is not None
        return {
            "mask": str(mask_path(entry)),
            "volume_ml": mask.volume_ml,
            "cut_off": mask.cut_off,
            "probe_radius_mm": mask.grid.probe_radius_mm,
            "review": mask.review,
            "confidence": appraisal.confidence,
            "probe_axis": appraisal.along_probe,
            "doubtful_slices": appraisal.doubtful_slices,
            "model": card.name,
            "trained_on": card.training_summary,
            "simulated": mask.simulated,
            "device": device_name(device),
        }

    def words(result: Result) -> str:
        size = volume_in_words(result["volume_ml"], result["cut_off"])
        if result["probe_radius_mm"] is not None:
            size += f" with a probe radius of {result['probe_radius_mm']:g} mm"
        if result["cut_off"]:
            size += " (the gland runs out of the scan)"
        return f"{result['mask']}: {size}, unreviewed, by {card.credit}"

    for_each(entries, problems, work, as_json, words)
