from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trusviewer.cli.options import Device, Json, ModelName, Segments, Spacing
from trusviewer.cli.output import finish, progress_bar, report_error, show
from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress

if TYPE_CHECKING:
    from trusviewer.session.analysis.evaluation import Evaluation

evaluate = typer.Typer(name="evaluate", help="Score a model, or another tool, against the truth.")


class FigureFormat(StrEnum):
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
Format = Annotated[FigureFormat, typer.Option("--format", help="Of the figures.")]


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
        list[str] | None, typer.Option(help="A core for the figure of examples. May be repeated.")
    ] = None,
    ending: Format = FigureFormat.PNG,
    device: Device = None,
    spacing: Spacing = None,
    segment: Segments = None,
    as_json: Json = False,
) -> None:
    """AUROC, average precision, sensitivity and specificity of a core classifier."""
    from trusviewer import api

    if core and not out:
        raise TrusError("--core chooses the cores of a figure, so it needs --out")
    with _reading(spacing, segment):
        with _scoring(data, out) as progress:
            result = api.evaluate_cores(
                data,
                model,
                scores=scores,
                against=against,
                threshold=threshold,
                papers_filter=papers_filter,
                include_trained=include_trained,
                device=device,
                progress=progress,
            )
        _report(result, out, ending, as_json, core or ())


@evaluate.command()
def masks(
    predicted: Annotated[Path, typer.Argument(help="A folder of masks, named like the true ones.")],
    true: Annotated[Path, typer.Argument(help="True masks; or images/ with masks/.")],
    against: Against = None,
    include_trained: Trained = False,
    out: Out = None,
    ending: Format = FigureFormat.PNG,
    device: Device = None,
    spacing: Spacing = None,
    segment: Segments = None,
    as_json: Json = False,
) -> None:
    """Dice, HD95 and volume error of masks. A missing or empty one counts as a failure."""
    from trusviewer import api

    with _reading(spacing, segment):
        with _scoring(true, out) as progress:
            result = api.evaluate_glands(
                true,
                masks=predicted,
                against=against,
                include_trained=include_trained,
                device=device,
                progress=progress,
            )
        _report(result, out, ending, as_json)


@evaluate.command()
def glands(
    data: Annotated[Path, typer.Argument(help="images/ with masks/.")],
    model: ModelName = None,
    against: Against = None,
    include_trained: Trained = False,
    out: Out = None,
    ending: Format = FigureFormat.PNG,
    device: Device = None,
    spacing: Spacing = None,
    segment: Segments = None,
    as_json: Json = False,
) -> None:
    """Run a gland model on a folder, and score it as `masks` does."""
    from trusviewer import api

    with _reading(spacing, segment):
        with _scoring(data, out) as progress:
            result = api.evaluate_glands(
                data,
                model,
                against=against,
                include_trained=include_trained,
                device=device,
                progress=progress,
            )
        _report(result, out, ending, as_json)


@evaluate.command()
def readers(
    study: Annotated[Path, typer.Argument(help="A study that two or more readers have read.")],
    out: Out = None,
    ending: Format = FigureFormat.PNG,
    as_json: Json = False,
) -> None:
    """Agreement of each pair of readers on outlines, needles, volumes and PRI-MUS scores."""
    from trusviewer.session.readers import results
    from trusviewer.session.readers.loading import study_agreement
    from trusviewer.study.study import Study

    with _scoring(study, out) as progress:
        agreement = study_agreement(Study(study), progress=progress)
    if out:
        results.save(agreement, out, study, ending)
    show(agreement.as_json(), as_json, lambda _: results.report(agreement))
    finish(agreement.problems)


@evaluate.command()
def frames(
    data: Annotated[Path, typer.Argument(help="frames/ with labels/; or MicroSegNet's layout.")],
    model: ModelName = None,
    masks: Annotated[
        Path | None, typer.Option(help="Another tool's masks, named like the frames, as the model.")
    ] = None,
    against: Against = None,
    include_trained: Trained = False,
    out: Out = None,
    ending: Format = FigureFormat.PNG,
    device: Device = None,
    spacing: Spacing = None,
    segment: Segments = None,
    as_json: Json = False,
) -> None:
    """Dice, HD95 and area error of the gland's outline on stills and cines."""
    from trusviewer import api

    with _reading(spacing, segment):
        with _scoring(data, out) as progress:
            result = api.evaluate_frames(
                data,
                model,
                masks=masks,
                against=against,
                include_trained=include_trained,
                device=device,
                progress=progress,
            )
        _report(result, out, ending, as_json)


@contextmanager
def _reading(spacing: str | None, segments: list[str] | None) -> Iterator[None]:
    """Apply the options that say how images and masks are read."""
    from trusviewer.cli.inputs import using_spacing
    from trusviewer.formats.masks.mask_choices import choosing

    with using_spacing(spacing), choosing(segments or ()):
        yield


@contextmanager
def _scoring(data: Path, out: Path | None) -> Iterator[Progress]:
    """An output that cannot be used is refused before the long run."""
    from trusviewer.session.analysis.exports import check_new

    if out:
        check_new(out, data)
    with progress_bar("Scoring") as progress:
        yield progress


def _report(
    result: "Evaluation",
    out: Path | None,
    ending: FigureFormat,
    as_json: bool,
    cores: Sequence[str] = (),
) -> None:
    if out:
        with progress_bar("Drawing") as progress:
            result.save(out, ending, cores=cores, progress=progress)
    show(
        result.summary | {"cases": result.cases} if as_json else {}, as_json, lambda _: str(result)
    )
    for remark in result.remarks:
        report_error(remark)
    finish(result.problems)
