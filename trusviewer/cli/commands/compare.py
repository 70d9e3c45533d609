from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Device, Json
from trusviewer.cli.output import Result, finish, mention, show
from trusviewer.cli.training_options import Changes, PresetName
from trusviewer.domain.errors import TrusError


class Paper(StrEnum):
    CORES = "cores"
    GLANDS = "glands"


def compare(
    paper: Paper,
    data: Annotated[Path, typer.Option(help="The training folder; for glands, the source site.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="For the runs, tables and plots.")],
    preset: PresetName = None,
    seeds: Annotated[int, typer.Option(min=1, help="Trainings of each method.")] = 3,
    changes: Changes = None,
    only: Annotated[
        list[str] | None, typer.Option(help="A recipe to include. The last is the reference.")
    ] = None,
    new_site: Annotated[
        list[Path] | None, typer.Option(help="For glands: a site to adapt to, in order.")
    ] = None,
    sweep: Annotated[
        str | None, typer.Option(metavar="KEY=A,B,C", help="Vary one setting of one method.")
    ] = None,
    parallel: Annotated[int, typer.Option(min=1, help="Runs at a time.")] = 1,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Rebuild a paper's comparison of methods, or sweep a setting. Run it again to resume."""
    from trusviewer.formats.tables.sheets import write_table
    from trusviewer.jobs import comparison, tables
    from trusviewer.jobs.recipes import Preset, find_recipe
    from trusviewer.session.analysis.saving import save_chart
    from trusviewer.session.analysis.training_charts import comparison_chart
    from trusviewer.session.settings import Settings

    reads = "cores" if paper is Paper.CORES else "volumes"
    if new_site and paper is Paper.CORES:
        raise TrusError("--new-site is for glands")
    for name in only or []:
        if find_recipe(name).reads != reads:
            raise TrusError(f"the recipe {name} does not read {reads}")
    subject = (paper.value, data.resolve(), [site.resolve() for site in new_site or []], only or [])
    wanted = (
        [comparison.sweep_table(*subject, sweep)] if sweep else comparison.paper_tables(*subject)
    )
    runs = comparison.Comparison(
        out.resolve(),
        preset or Preset.DEFAULT,
        [f"repeats={seeds}", *(changes or [])],
        device or Settings.load().device,
    )
    problems = runs.run_training(wanted, parallel, partial(typer.echo, err=True))
    if not only and (passed_over := [each for each in problems if comparison.NEEDS_RF in each]):
        mention([f"{comparison.NEEDS_RF}, so it is left out"])
        problems = [each for each in problems if each not in passed_over]
    results: list[Result] = []
    for table in wanted:
        if rows := tables.rows_of(runs, table):
            records, text = tables.as_records(rows), tables.as_markdown(table, rows)
            write_table(out / f"{table.name}.csv", records)
            source, caution = tables.trainings(table, rows), tables.caution(rows).strip()
            save_chart(out / f"{table.name}.png", comparison_chart(table, rows), source, [caution])
            results.append({"table": table.name, "rows": records, "text": text})
    show(results, as_json, lambda result: str(result["text"]))
    finish(problems)
