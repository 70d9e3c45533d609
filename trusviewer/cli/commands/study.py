from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli import study_readers
from trusviewer.cli.options import Device, Json
from trusviewer.cli.output import Result, as_lines, finish, mention, progress_bar, show
from trusviewer.cli.study_changes import COMMANDS, StudyFile
from trusviewer.cli.study_details import details
from trusviewer.cli.study_layouts import approve, layouts

study = typer.Typer(
    name="study", help="Create and extend a study, run the models on it, or export it."
)
for command in (*COMMANDS, details, *study_readers.COMMANDS, layouts, approve):
    study.command()(command)


class OutlineFormat(StrEnum):
    NRRD = "nrrd"
    SEG_NRRD = "seg.nrrd"
    DCM = "dcm"
    STL = "stl"
    PLY = "ply"


@study.command()
def run(
    path: StudyFile,
    model: Annotated[
        list[str] | None, typer.Option(help="A gland or core model in place of the bundled one.")
    ] = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Outline each volume and score each RF frame. Run again, it goes on where it stopped."""
    from trusviewer.session.prediction.batch import BatchPlan
    from trusviewer.session.settings import Settings, model_setting
    from trusviewer.study.study import Study

    models = {key: value for name in model or () for key, value in model_setting(name).items()}
    plan = BatchPlan.of(
        Study(path), Settings(device=device or Settings.load().device).model_copy(update=models)
    )
    with progress_bar("Running the models") as progress:
        plan.run(progress)
    refused = sum(map(len, plan.refused.values()))
    show({"images": plan.total, "ran": plan.ran, "refused": refused}, as_json, as_lines)
    finish(plan.problems)


@study.command()
def export(
    path: StudyFile,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    also: Annotated[
        list[OutlineFormat] | None,
        typer.Option(help="Write each accepted outline in this format too."),
    ] = None,
    keep_identity: Annotated[
        bool,
        typer.Option(
            "--keep-identity", help="Name the patient in DICOM SEG, for the hospital's archive."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Write images, accepted outlines, needles and tables, under pseudonyms.

    Each picture is blanked outside its scan area. One whose area cannot be found safely is held
    back and listed: see `study layouts`.
    """
    from trusviewer.session.exporting.study_export import StudyExport
    from trusviewer.study.study import Study

    with progress_bar("Exporting") as progress:
        done = StudyExport(Study(path), folder, tuple(also or ()), keep_identity).run(progress)
    result: Result = {"folder": str(folder), "images": len(done.cases), "masks": done.masks}
    result["for_training"] = sum(case["train"] == "yes" for case in done.cases)
    result["unsettled"] = list(done.unsettled)
    mention(list(done.unsettled.values()))
    show(result | {"held_back": [each.case for each in done.held_back]}, as_json, as_lines)
    finish(done.left_out)
