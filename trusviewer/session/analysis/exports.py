"""Writes an assessment as a table, a summary and figures. Runs on a worker thread."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.cores.assessment import CoreAssessment
from trusviewer.evaluation.cores.embedding import Embedding, embed
from trusviewer.evaluation.frames.assessment import FrameAssessment
from trusviewer.evaluation.glands.assessment import GlandAssessment
from trusviewer.evaluation.tags import tag_column
from trusviewer.formats.atomic import scratch_folder
from trusviewer.formats.tables.sheets import write_table
from trusviewer.session.analysis import (
    boards,
    core_boards,
    core_charts,
    gland_charts,
    gland_pictures,
)
from trusviewer.session.analysis.boards import Board
from trusviewer.session.analysis.chart import Chart
from trusviewer.session.analysis.core_pictures import CoreScene, core_scene
from trusviewer.session.analysis.gland_scene import gland_scene
from trusviewer.session.analysis.wording import figure_source
from trusviewer.session.view.scene3d import Camera

RESULTS_VERSION = 1
ENDINGS = ("png", "pdf", "svg")
_GALLERY, _WORST_GLANDS = 12, 3
Drawings = dict[str, Callable[[], Chart | Board]]


def check_new(folder: Path, cohort_folder: Path) -> None:
    with about(folder):
        if folder.exists() and any(folder.iterdir()):
            raise TrusError("not empty; an export never overwrites a file")
        if cohort_folder.is_dir() and folder.resolve().is_relative_to(cohort_folder.resolve()):
            raise TrusError("it is inside the cohort, whose cases its files would join")


@contextmanager
def new_folder(folder: Path, cohort_folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, so that a cancelled export leaves nothing that looks whole."""
    check_new(folder, cohort_folder)
    with about(folder), scratch_folder(folder) as scratch:
        yield scratch
        for made in list(scratch.iterdir()):
            made.rename(folder / made.name)


def save_drawing(path: Path, drawing: Chart | Board, assessment: Assessment) -> None:
    from trusviewer.session.analysis.saving import save_board, save_chart

    if path.suffix.lower()[1:] not in ENDINGS:
        raise TrusError(f"{path}: the name must end with .{', .'.join(ENDINGS)}")
    if isinstance(drawing, Chart):
        save_chart(path, drawing, figure_source(assessment), assessment.cautions)
    else:
        save_board(path, drawing, figure_source(assessment), assessment.cautions)


def case_records(assessment: Assessment, tags: dict[str, str]) -> list[dict[str, object]]:
    """Every case, worst first."""
    rows, tag = (
        assessment.worst_first(np.arange(len(assessment.cohort))),
        tag_column(assessment.cohort, tags),
    )
    return [
        each | {"tag": tag.cell(row)}
        for row, each in zip(rows, assessment.records(rows), strict=True)
    ]


@dataclass(frozen=True)
class Results:
    assessment: Assessment
    tags: dict[str, str] = field(default_factory=dict)
    chosen: Sequence[int] = ()
    """The cores of the paper's figure, if not typical ones."""
    probe_at_top: bool = True
    embedding: Embedding | None = None

    def save(self, folder: Path, ending: str = "png", progress: Progress = unwatched) -> None:
        assessment = self.assessment
        if isinstance(assessment, CoreAssessment) and assessment.resampled is None:
            resampled = assessment.sample.resampled()
            whole = CoreAssessment(assessment.sample, assessment.thresholds, resampled)
            return replace(self, assessment=whole).save(folder, ending, progress)
        with new_folder(folder, assessment.cohort.folder) as scratch:
            summary = {"format_version": RESULTS_VERSION} | assessment.summary()
            (scratch / "summary.json").write_text(json.dumps(summary, indent=1), encoding="utf-8")
            write_table(scratch / "results.csv", case_records(assessment, self.tags))
            drawings = self._drawings()
            for number, (name, make) in enumerate(drawings.items()):
                progress(number / len(drawings))
                save_drawing(scratch / f"{name}.{ending}", make(), assessment)
        return None

    def _drawings(self) -> Drawings:
        each = self.assessment
        if isinstance(each, CoreAssessment):
            charts, others = self._core_charts(each), self._core_boards(each)
        else:
            assert isinstance(each, GlandAssessment)
            ways = (gland_charts.by_case, gland_charts.by_third)
            suited = ways[:1] if isinstance(each, FrameAssessment) else ways
            charts = [way(each, measure) for way in suited for measure in each.measures]
            charts += [gland_charts.volumes(each)] if each.bland_altman(0).count else []
            charts += [gland_charts.comparison(each)] if each.compares else []
            worst = each.worst_first(each.sample.rows)[:_WORST_GLANDS].tolist()
            others = {f"case-{row + 1}": partial(_gland_board, each, row) for row in worst}
        return {chart.name: partial(replace, chart) for chart in charts} | others

    def _core_charts(self, each: CoreAssessment) -> list[Chart]:
        charts = core_charts.curves(each)
        charts += [core_charts.breakdown(each, factor) for factor in each.cohort.factors]
        with suppress(TrusError):  # Another tool's scores come with no features.
            embedding = self.embedding or embed(each.cohort)
            charts += [core_charts.features(each, embedding, by) for by in core_charts.COLOURINGS]
        return charts + ([core_charts.comparison(each)] if each.compares else [])

    def _core_boards(self, each: CoreAssessment) -> Drawings:
        made: Drawings = {"confusion": partial(boards.confusion, each)}
        if any(subject.entry.source for subject in each.cohort.subjects):
            made["figure-2"] = self.papers_figure
            if errors := each.worst_first(np.flatnonzero(each.wrong[0]))[:_GALLERY].tolist():
                made["errors"] = lambda: core_boards.gallery(
                    each, self._scenes(each, errors), 0, 4, 1000
                )
        return made

    def _scenes(self, each: CoreAssessment, rows: Sequence[int]) -> dict[int, CoreScene]:
        return {row: core_scene(each.cohort.subjects[row], self.probe_at_top) for row in rows}

    def papers_figure(self) -> Board:
        each = self.assessment
        assert isinstance(each, CoreAssessment)
        rows = self.chosen or core_boards.typical_rows(each)
        return core_boards.papers_figure(each, self._scenes(each, rows))


def _gland_board(assessment: GlandAssessment, row: int) -> Board:
    scene, size = (
        gland_scene(assessment.cohort.subjects[row]),
        (440.0 * len(assessment.models), 640),
    )
    if isinstance(assessment, FrameAssessment):
        return gland_pictures.frame_board(scene, 640)
    each, plane = gland_pictures.panel_size(size, len(assessment.models)), scene.planes[0]
    solids = [gland_pictures.surface_figure(scene, n, Camera(), each, 2) for n in assessment.models]
    return gland_pictures.case_board(scene, plane, scene.worst_xyz[0][plane.normal], size, solids)
