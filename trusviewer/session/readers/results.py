"""Readers' agreement in words, charts and files."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from trusviewer.domain.plurals import count_of
from trusviewer.domain.readers import title
from trusviewer.evaluation.assessment import Measure
from trusviewer.evaluation.columns import Column
from trusviewer.evaluation.readers.agreement import (
    KAPPAS,
    PRI_MUS_LEVELS,
    Agreement,
    PairAgreement,
)
from trusviewer.evaluation.readers.differences import MEASURES
from trusviewer.formats.tables.sheets import write_table
from trusviewer.session.analysis import chart as charts
from trusviewer.session.analysis.chart import Axis, Chart, Pick, Series
from trusviewer.session.analysis.exports import RESULTS_VERSION, new_folder

_WORST_SHOWN = 5


def pair_title(pair: PairAgreement) -> str:
    counts = count_of(len(pair.cases), "case"), count_of(pair.patient_count, "patient")
    return "{} and {}: {} of {}".format(*pair.titles, *counts)


def figure_rows(pair: PairAgreement) -> list[tuple[str, str, str, str]]:
    """Each figure that has data: its name, its value, its 95% interval, and what it rests on."""
    return [
        (m.title, *m.text(estimate), count_of(count, "score" if m in KAPPAS else "case"))
        for m, (estimate, count) in pair.figures.items()
        if count
    ]


def remarks(pair: PairAgreement) -> list[str]:
    lines, (first, second) = [], pair.titles
    if pair.bland_altman.count:
        lines.append(f"Volume, {second} minus {first}: {pair.bland_altman.text('mL')}")
    if pair.unmatched:
        lines.append(f"Marked by only one of them, and in no mean: {pair.unmatched}")
    return lines


def columns(pair: PairAgreement) -> list[Column]:
    """The table of a pair's cases, without the columns that would be empty."""
    records, (first, second) = [case.as_json() for case in pair.cases], pair.titles
    measures = [
        *MEASURES,
        Measure("volume_a_ml", f"{first}, mL", ".1f"),
        Measure("volume_b_ml", f"{second}, mL", ".1f"),
        Measure("pri_mus_a", f"PRI-MUS, {first}", ".0f"),
        Measure("pri_mus_b", f"PRI-MUS, {second}", ".0f"),
    ]
    numbers = [
        Column(m.key, m.title, np.array([each[m.key] for each in records], float), form=m.form)
        for m in measures
    ]
    alone = np.array([each["unmatched"] or None for each in records], float)
    numbers.append(Column("unmatched", "Marked by one", alone, form=".0f"))
    decided = ["yes" if case.adjudicated else "" for case in pair.cases]
    return [
        Column.of_words("name", "Case", [case.name for case in pair.cases]),
        *(column for column in numbers if not np.isnan(column.values).all()),
        Column.of_words("adjudicated", "Adjudicated", decided),
    ]


def report(agreement: Agreement) -> str:
    lines = []
    for pair in agreement.pairs:
        lines.append(pair_title(pair))
        for name, value, interval, count in figure_rows(pair):
            lines.append(f"  {name:<26}{value:>9}  {interval and f'({interval})':<20}{count}")
        lines += [f"  {line}" for line in remarks(pair)]
    lines += [*agreement.cautions, "Worst disagreements"]
    for case in agreement.cases[:_WORST_SHOWN]:
        who = " and ".join(map(title, case.readers))
        state = ", adjudicated" if case.adjudicated else ""
        lines.append(f"  {case.name} ({who}{state}): {case.difference}")
    return "\n".join(lines)


def volume_chart(pair: PairAgreement, pick: Callable[[int], Pick] | None = None) -> Chart:
    first, second = pair.titles
    volumes = "", pair.volumes_ml[:, 0], pair.volumes_ml[:, 1]
    return charts.bland_altman(f"{second} minus {first}, mL", [volumes], pick)


def score_chart(pair: PairAgreement) -> Chart:
    """How many cores had each pair of PRI-MUS scores."""
    ticks = [(float(n), str(n)) for n in range(1, PRI_MUS_LEVELS + 1)]
    x, y = (Axis(name, 0.5, PRI_MUS_LEVELS + 0.5, ticks) for name in pair.titles)
    chart = Chart("pri-mus", "PRI-MUS: how often each pair of scores", x, y)
    chart.caption = "The readers agree on the diagonal."
    cells, counts = np.unique(pair.scores, axis=0, return_counts=True)
    chart.series += [
        charts.diagonal(x.low, x.high),
        Series(cells[:, 0].astype(float), cells[:, 1].astype(float), charts.BLUE, "square"),
    ]
    chart.notes = [(a + 0.12, b, f"{n}") for (a, b), n in zip(cells.tolist(), counts, strict=True)]
    return chart


def save(agreement: Agreement, folder: Path, study_path: Path, ending: str = "png") -> None:
    """Write the summary, the table of cases and each pair's charts into a new folder."""
    from trusviewer.session.analysis.saving import save_chart

    with new_folder(folder, study_path) as scratch:
        summary = {"format_version": RESULTS_VERSION, **agreement.as_json()}
        del summary["cases"]
        write_table(scratch / "results.csv", [case.as_json() for case in agreement.cases])
        (scratch / "summary.json").write_text(json.dumps(summary, indent=1), encoding="utf-8")
        for number, pair in enumerate(agreement.pairs, 1):
            drawn = [volume_chart(pair)] if pair.bland_altman.count else []
            drawn += [score_chart(pair)] if len(pair.scores) else []
            for chart in drawn:
                path = scratch / f"pair-{number}-{chart.name}.{ending}"
                save_chart(path, chart, pair_title(pair), agreement.cautions)
