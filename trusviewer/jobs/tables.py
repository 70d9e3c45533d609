"""A comparison's results: mean and deviation over seeds, and paired tests."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from trusviewer.domain.plurals import count_of
from trusviewer.inference.verdicts import verdict
from trusviewer.jobs.comparison import Comparison, ComparisonTable
from trusviewer.jobs.results import Spread, Trial, summary, trials_of, warning_of
from trusviewer.metrics.agreement import finite
from trusviewer.metrics.intervals import Cases, patient_numbers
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
TESTED = {"filtered_auroc": "p", "dice": "p", "old_site_1_dice": "p, source"}


@dataclass(frozen=True)
class MethodResult:
    label: str
    trials: int
    figures: dict[str, Spread]
    p_values: dict[str, float | None]
    """By figure, the p-value of a paired t-test against the reference row."""
    simulated: bool
    warning: str = ""
    """Why its test does not show that the classifier works."""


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


def paired_p(first: dict[str, float], second: dict[str, float], cases: Cases) -> float | None:
    """The paired t-test's p-value over the keys that both have, or None where it is undefined.

    Keys that are of one patient's `cases` count once, by their mean difference.
    """
    shared = [key for key in first if key in second]
    differences = np.array([first[key] - second[key] for key in shared])
    patients = patient_numbers({key: cases.get(key, {}) for key in shared})
    return finite(paired_t(differences, np.array([patients[key] for key in shared], np.intp)))


def rows_of(comparison: Comparison, table: ComparisonTable) -> list[MethodResult]:
    """The result of each of the table's runs that has a model."""
    reference, rows = trials_of(comparison.run_of(table.reference)), []
    for experiment in table.rows:
        if trials := trials_of(comparison.run_of(experiment)):
            figures = summary(trials)
            cases = {key: case for trial in trials for key, case in trial.cases.items()}
            p_values = {
                name: paired_p(paired_values(trials, name), paired_values(reference, name), cases)
                for name in TESTED
                if name in figures and experiment != table.reference
            }
            simulated, warning = trials[0].card.simulated_only, warning_of(trials)
            rows.append(
                MethodResult(experiment.label, len(trials), figures, p_values, simulated, warning)
            )
    return rows


def as_markdown(table: ComparisonTable, rows: list[MethodResult]) -> str:
    shown = [
        name
        for name in HEADINGS
        if any(name in row.figures and (row.figures[name].mean or name in TESTED) for row in rows)
    ]
    tested = [name for name in TESTED if name in shown]
    lines = [[table.swept or "Method", *map(HEADINGS.get, shown), *map(TESTED.get, tested)]]
    for row in rows:
        p_values = (
            f"{p:.2g}" if (p := row.p_values.get(name)) is not None else "" for name in tested
        )
        cells = (row.figures[name].with_interval if name in row.figures else "" for name in shown)
        lines.append([row.label, *cells, *p_values])
    if any(row.warning for row in rows):
        for line, cell in zip(lines, ["Warning", *(row.warning for row in rows)], strict=True):
            line.append(verdict(cell))
    text = ["| " + " | ".join(map(str, line)) + " |" for line in lines]
    text.insert(1, "|" + "---|" * len(lines[0]))
    caption = f"{trainings(table, rows)}; p is against {table.reference.label}."
    if any(spread.interval for row in rows for spread in row.figures.values()):
        caption += " Brackets hold 95% intervals."
    return "\n".join([caption + caution(rows), "", *text, ""])


def trainings(table: ComparisonTable, rows: list[MethodResult]) -> str:
    return f"{table.name}: {count_of(max(row.trials for row in rows), 'training')} each"


def caution(rows: list[MethodResult]) -> str:
    return " Simulated: no evidence about patients." if any(row.simulated for row in rows) else ""


def as_records(rows: list[MethodResult]) -> list[dict[str, object]]:
    names = dict.fromkeys(name for row in rows for name in row.figures)
    bounded = {name for row in rows for name, spread in row.figures.items() if spread.interval}
    records = []
    for row in rows:
        record: dict[str, object] = {"label": row.label, "trials": row.trials}
        for name in names:
            spread = row.figures.get(name)
            record |= {name: spread and spread.mean, f"{name}_sd": spread and spread.sd}
            if name in bounded:
                low, high = (spread and spread.interval) or (None, None)
                record |= {f"{name}_low": low, f"{name}_high": high}
            record |= {f"{name}_p": row.p_values.get(name)} if name in TESTED else {}
        records.append(record | {"simulated": row.simulated, "warning": row.warning})
    return records
