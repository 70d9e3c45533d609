from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trusviewer.cli.options import Device, Json, ModelName, Spacing
from trusviewer.cli.output import complain, finish, progress_bar, show
from trusviewer.domain.errors import TrusError

if TYPE_CHECKING:
    from trusviewer.evaluation.assessment import Assessment
    from trusviewer.evaluation.core_cohort import CoreCohort
    from trusviewer.evaluation.predictors import Predictor

evaluate = typer.Typer(name="evaluate", help="Score a model, or another tool, against the truth.")
_WORST_SHOWN = 5


class Ending(StrEnum):
    PNG = "png"
    PDF = "pdf"
    SVG = "svg"


Against = Annotated[
    str | None,
    typer.Option(help="A second model, table of scores or folder of masks, on the same cases."),
]
Trained = Annotated[
    bool, typer.Option("--include-trained", help="Count the patients that a model trained on.")
]
Out = Annotated[
    Path | None, typer.Option("--out", "-o", help="A new folder for the table and the figures.")
]
Format = Annotated[Ending, typer.Option("--format", help="Of the figures.")]


@evaluate.command()
def cores(
    data: Annotated[Path, typer.Argument(help="frames/ with metadata.csv; or the table alone.")],
    model: ModelName = None,
    scores: Annotated[
        Path | None, typer.Option(help="Another tool's table of core_id and score, as the model.")
    ] = None,
    against: Against = None,
    threshold: Annotated[
        float | None, typer.Option(help="From 0 to 1. Default: the model's own, or 0.5.")
    ] = None,
    papers_filter: Annotated[
        bool, typer.Option("--papers-filter", help="Leave out cancers that fill 40% or less.")
    ] = False,
    include_trained: Trained = False,
    out: Out = None,
    core: Annotated[
        list[str] | None, typer.Option(help="A core for the paper's Figure 2. May be repeated.")
    ] = None,
    ending: Format = Ending.PNG,
    device: Device = None,
    spacing: Spacing = None,
    as_json: Json = False,
) -> None:
    """AUROC, average precision, sensitivity and specificity of a core classifier."""
    from trusviewer.evaluation.cohort import Rules
    from trusviewer.evaluation.core_assessment import CoreAssessment, CoreSample
    from trusviewer.evaluation.core_scoring import score_cores
    from trusviewer.evaluation.predictors import Predictor
    from trusviewer.inference.model import DEFAULT_CORE_MODEL

    if model and scores:
        raise TrusError("give --model or --scores; --against compares two")
    if threshold is not None and not 0 <= threshold <= 1:
        raise TrusError("--threshold is a probability, from 0 to 1")
    if core and not out:
        raise TrusError("--core chooses the cores of a figure, so it needs --out")
    first = (
        Predictor.of_files(scores) if scores else Predictor.of_model(model or DEFAULT_CORE_MODEL)
    )
    predictors, where = _prepared(data, first, against, out, device, spacing)
    with progress_bar("Scoring") as progress:
        cohort = score_cores(data, predictors, where, progress)
    sample = CoreSample(cohort, Rules(include_trained, papers_filter))
    thresholds = tuple(each.threshold if threshold is None else threshold for each in predictors)
    assessment = CoreAssessment(sample, thresholds, sample.resampled())
    _report(assessment, out, ending, as_json, _rows_named(cohort, core or []))


@evaluate.command()
def masks(
    predicted: Annotated[Path, typer.Argument(help="A folder of masks, named like the true ones.")],
    true: Annotated[Path, typer.Argument(help="True masks; or images/ with masks/.")],
    against: Against = None,
    include_trained: Trained = False,
    out: Out = None,
    ending: Format = Ending.PNG,
    device: Device = None,
    spacing: Spacing = None,
    as_json: Json = False,
) -> None:
    """Dice, HD95 and volume error of masks. A missing or empty one counts as a failure."""
    from trusviewer.evaluation.predictors import Predictor

    prepared = _prepared(true, Predictor.of_files(predicted), against, out, device, spacing)
    _report(_assess_glands(true, *prepared, include_trained), out, ending, as_json)


@evaluate.command()
def glands(
    data: Annotated[Path, typer.Argument(help="images/ with masks/.")],
    model: ModelName = None,
    against: Against = None,
    include_trained: Trained = False,
    out: Out = None,
    ending: Format = Ending.PNG,
    device: Device = None,
    spacing: Spacing = None,
    as_json: Json = False,
) -> None:
    """Run a gland model on a folder, and score it as `masks` does."""
    from trusviewer.evaluation.predictors import Predictor
    from trusviewer.inference.model import DEFAULT_GLAND_MODEL

    first = Predictor.of_model(model or DEFAULT_GLAND_MODEL)
    prepared = _prepared(data, first, against, out, device, spacing)
    _report(_assess_glands(data, *prepared, include_trained), out, ending, as_json)


def _prepared(
    data: Path,
    first: "Predictor",
    against: str | None,
    out: Path | None,
    device: str | None,
    spacing: str | None,
) -> tuple[list["Predictor"], str]:
    """The predictors and the device, once all that can be refused before a long run has been."""
    from trusviewer.cli.inputs import calibrate_all
    from trusviewer.evaluation.predictors import Predictor
    from trusviewer.session.analysis.exports import check_new
    from trusviewer.session.settings import Settings

    predictors = [first, Predictor.find(against)] if against else [first]
    if out:
        check_new(out, data)
    if spacing:
        calibrate_all([data], spacing)
    return predictors, device or Settings.load().device


def _assess_glands(
    data: Path, predictors: list["Predictor"], device: str, include_trained: bool
) -> "Assessment":
    from trusviewer.evaluation.cohort import Rules
    from trusviewer.evaluation.gland_assessment import GlandAssessment
    from trusviewer.evaluation.gland_scoring import score_glands

    with progress_bar("Scoring") as progress:
        return GlandAssessment(
            score_glands(data, predictors, device, progress), Rules(include_trained)
        )


def _rows_named(cohort: "CoreCohort", names: list[str]) -> list[int]:
    from trusviewer.session.analysis.core_boards import FIGURE_CORES

    if len(names) > FIGURE_CORES:
        raise TrusError(f"the figure holds {FIGURE_CORES} cores at most")
    rows = {cohort.names.text(row).casefold(): row for row in range(len(cohort))}
    if unknown := [name for name in names if name.casefold() not in rows]:
        raise TrusError(f"{cohort.folder}: it has no core {unknown[0]}")
    return [rows[name.casefold()] for name in names]


def _report(
    assessment: "Assessment",
    out: Path | None,
    ending: Ending,
    as_json: bool,
    chosen: list[int] | None = None,
) -> None:
    from trusviewer.evaluation.tags import read_tags
    from trusviewer.session.analysis import wording
    from trusviewer.session.analysis.exports import Results, case_records
    from trusviewer.session.settings import Settings

    cohort = assessment.cohort
    if not assessment.sample.counted.any():
        hint = "; --include-trained counts those" * bool(cohort.trained.any())
        raise TrusError(f"{cohort.folder}: {assessment.why_none_count}{hint}")
    problems = list(cohort.problems)
    tags = read_tags((each.key for each in cohort.subjects), problems)
    if out:
        with progress_bar("Drawing") as progress:
            Results(assessment, tags, chosen or (), Settings.load().probe_at_top).save(
                out, ending, progress
            )
    result = assessment.summary() | ({"cases": case_records(assessment, tags)} if as_json else {})
    show(
        result,
        as_json,
        lambda _: wording.report(assessment) + wording.worst(assessment, _WORST_SHOWN),
    )
    for remark in cohort.remarks:
        complain(TrusError(remark))
    finish(problems)
