from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Device, Json, ModelName, Overwrite, Spacing
from trusviewer.cli.output import Result
from trusviewer.cli.segmenting import frame_facts, size_in_words, volume_facts
from trusviewer.cli.startup import device_name, importing_torch
from trusviewer.cli.sweep_options import Angles, ProbeAt, ProbeRadius, Step, Voxel, sweep_choices
from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress


def segment(
    images: Annotated[
        list[Path], typer.Argument(help="Volumes, sweeps, frames or cines, or folders of them.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The mask's file; with several images, a folder.")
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
    """Outline the gland, and write its mask on the image's exact grid."""
    from trusviewer import api
    from trusviewer.cli.inputs import check_free, for_each, image_entries, read_input
    from trusviewer.domain.frame import Frame
    from trusviewer.formats.sources import Entry, Source
    from trusviewer.formats.writing import VOLUME_ENDINGS, check_name, write
    from trusviewer.inference.card import ClassifierCard
    from trusviewer.inference.model import Model
    from trusviewer.inference.tasks.frame import FRAME
    from trusviewer.inference.tasks.gland import GLAND
    from trusviewer.session.loading.inputs import check_one_series_a_folder

    given = Model.find(model) if model else None
    if given and isinstance(given.card, ClassifierCard):
        GLAND.card(given)  # It refuses the model once, and not for each image.
    sweep = sweep_choices(angles, step, probe_radius, probe_at, voxel)
    entries, problems = image_entries(images, sweep.declared)
    inputs = [entry.source for entry in entries if entry.source]
    check_one_series_a_folder(inputs)
    named_as_file = out.name.lower().endswith((*VOLUME_ENDINGS, ".png")) and not out.is_dir()
    if len(entries) + len(problems) > 1 and named_as_file:
        raise TrusError(f"{out}: with several images, the output is a folder")
    if out.suffix and not out.is_dir() and len(entries) == 1:
        check_name(out)

    def mask_path(entry: Entry) -> Path:
        name = entry.source.path.name if entry.source else ""
        keeps_name = name.lower().endswith(VOLUME_ENDINGS)
        return out if named_as_file else out / (name if keeps_name else f"{entry.name}.nii.gz")

    for name, count in Counter(mask_path(entry).name.lower() for entry in entries).items():
        if count > 1:
            raise TrusError(f"{count} images would share the output {name}; segment them apart")
    credits: dict[str, str] = {}

    def work(entry: Entry, source: Source, progress: Progress) -> Result:
        check_free(mask_path(entry), overwrite, inputs)
        with importing_torch():
            image = read_input(source, spacing, sweep)
            if not (isinstance(image, Frame) and len(image.pixels) == 1):
                check_name(mask_path(entry), VOLUME_ENDINGS)
            chosen = (FRAME if isinstance(image, Frame) else GLAND).find_model(given)
            mask = api.segment(image, chosen, device=device, progress=progress)
        write(mask_path(entry), mask)
        credits[str(mask_path(entry))] = chosen.card.credit
        return {
            "mask": str(mask_path(entry)),
            **(frame_facts if isinstance(image, Frame) else volume_facts)(mask),
            "review": mask.review,
            "model": chosen.card.name,
            "trained_on": chosen.card.training_summary,
            "simulated": mask.simulated,
            "device": device_name(device),
        }

    def words(result: Result) -> str:
        mask = result["mask"]
        return f"{mask}: {size_in_words(result)}, unreviewed, by {credits[mask]}"

    for_each(entries, problems, work, as_json, words)
