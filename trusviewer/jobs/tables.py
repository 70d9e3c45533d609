"""A comparison's results: mean and deviation over seeds, paired tests, and a plot."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from trusviewer.formats.atomic import replacing
from trusviewer.formats.tables.sheets import write_table
from trusviewer.jobs.comparison import Comparison, Table
from trusviewer.jobs.results import Spread, Trial, summary, trials_of
from trusviewer.metrics.agreement import finite
from trusviewer.metrics.resampling import paired_t

HEADINGS = {
    "filtered_auroc": "AUROC, filtered",
    "filtered_average_precision": "Average precision, filtered",
    "filtered_sensitivity": "Sensitivity, filtered",
    "filtered_specificity": "Specificity, filtered",
    "auroc": "AUROC, all",
    "refused": "Refused",
    "dice_before": "Dice before",
    "dice": "Dice",
    "hd95_mm": "HD95, mm",
    "failures": "Failures",
    "old_site_1_dice": "Source Dice",
    "old_site_1_forgetting": "Source forgetting",
    "old_site_2_forgetting": "Site 1 forgetting",
}
_TESTED = {"filtered_auroc": "p", "dice": "p", "old_site_1_dice": "p, source"}


@dataclass(frozen=True)
class Row:
    label: str
    trials: int
    figures: dict[str, Spread]
    p_values: dict[str, float | None]
    """Of a paired t-test against the reference row."""
    simulated: bool


def paired_values(trials: list[Trial], figure: str) -> dict[str, float]:
    """Dice is paired by case, as a mean over the seeds. AUROC is paired by seed and fold."""
    values: dict[str, list[float]] = defaultdict(list)
    for number, trial in enumerate(trials):
        if figure.endswith("dice"):
            site = figure.removesuffix("dice")
            for case, scores in trial.cases.items():
                if case.rpartition("_")[0] == site.rstrip("_") and scores.get("dice") is not None:
                    values[case].append(scores["dice"] or 0)
        elif (value := trial.card.test.get(figure)) is not None:
            values[str(number)].append(value)
    return {key: fmean(each) for key, each in values.items()}


def paired_p(first: dict[str, float], second: dict[str, float]) -> float | None:
    """The paired t-test's p-value over the keys that both have, or None where it is undefined."""
    differences = np.array([first[key] - second[key] for key in first if key in second])
    return finite(paired_t(differences, np.arange(len(differences))))


def rows_of(comparison: Comparison, table: Table) -> list[Row]:
    """A run that has no model is left out."""
    reference, rows = trials_of(comparison.run_of(table.reference)), []
    for experiment in table.rows:
        if trials := trials_of(comparison.run_of(experiment)):
            figures = summary(trials)
            p_values = {
                name: paired_p(paired_values(trials, name), paired_values(reference, name))
                for name in _TESTED
                if name in figures and experiment != table.reference
            }
            simulated = trials[0].card.simulated_only
            rows.append(Row(experiment.label, len(trials), figures, p_values, simulated))
    return rows


def as_markdown(table: Table, rows: list[Row]) -> str:
    shown = [
        name
        for name in HEADINGS
        if any(name in row.figures and (row.figures[name].mean or name in _TESTED) for row in rows)
    ]
    tested = [name for name in _TESTED if name in shown]
    lines = [[table.swept or "Method", *map(HEADINGS.get, shown), *map(_TESTED.get, tested)]]
    for row in rows:
        p_values = (
            f"{p:.2g}" if (p := row.p_values.get(name)) is not None else "" for name in tested
        )
        lines.append([row.label, *(str(row.figures.get(name, "")) for name in shown), *p_values])
    text = ["| " + " | ".join(map(str, line)) + " |" for line in lines]
    text.insert(1, "|" + "---|" * len(lines[0]))
    simulated = " Simulated: no evidence about patients." * any(row.simulated for row in rows)
    count = max(row.trials for row in rows)
    caption = f"{table.name}: {count} trainings each; p is against {table.reference.label}."
    return "\n".join([caption + simulated, "", *text, ""])


def as_records(rows: list[Row]) -> list[dict[str, object]]:
    names = dict.fromkeys(name for row in rows for name in row.figures)
    records = []
    for row in rows:
        record: dict[str, object] = {"label": row.label, "trials": row.trials}
        for name in names:
            spread = row.figures.get(name)
            record |= {name: spread and spread.mean, f"{name}_sd": spread and spread.sd}
            record |= {f"{name}_p": row.p_values.get(name)} if name in _TESTED else {}
        records.append(record | {"simulated": row.simulated})
    return records


def save(folder: Path, table: Table, rows: list[Row]) -> None:
    """Write the table as CSV, and plot its tested figures."""
    from matplotlib.figure import Figure

    write_table(folder / f"{table.name}.csv", as_records(rows))
    figure = Figure(figsize=(max(5, 0.7 * len(rows)), 3.8), layout="constrained")
    axes, places = figure.add_subplot(), range(len(rows))
    for name, marker in zip(_TESTED, "oos", strict=True):
        spreads = [row.figures.get(name, Spread(math.nan, None)) for row in rows]
        if any(name in row.figures for row in rows):
            means, deviations = [s.mean for s in spreads], [s.sd or 0 for s in spreads]
            style = marker + "-" * bool(table.swept)
            axes.errorbar(places, means, deviations, fmt=style, capsize=3, label=HEADINGS[name])
    turn, side = (0, "center") if table.swept else (30, "right")
    axes.set_xticks(places, [row.label for row in rows], rotation=turn, ha=side)
    title = table.name + " (simulated)" * any(row.simulated for row in rows)
    axes.set(xlabel=table.swept, ylabel="Mean ± standard deviation", title=title)
    axes.grid(axis="y", alpha=0.3)
    if axes.containers:
        axes.legend()
    with replacing(folder / f"{table.name}.png") as scratch:
        figure.savefig(scratch, dpi=150)
