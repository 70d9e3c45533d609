"""What a run's models scored, over all of its seeds and folds."""

import statistics
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from pydantic import TypeAdapter

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.plurals import count_of
from trusviewer.evaluation import training_results
from trusviewer.formats.documents import read_document
from trusviewer.inference import verdicts
from trusviewer.inference.card import CARD_FILE, AnyCard
from trusviewer.inference.model import Model
from trusviewer.jobs.request import RUN_VERSION
from trusviewer.jobs.run import MODEL, TEST, TRIALS, RunFolder
from trusviewer.metrics.intervals import Interval

_CASES = TypeAdapter(dict[str, dict[str, float | None]])
_COUNTS = ("volumes", "failures", "cores", "refused", "frames", "missed", "gland", "outlines")
_UNITS = {"mm": "mm"} | dict.fromkeys(_COUNTS, "count")
"""By the last word of a figure's key."""
_CORES = {
    "auroc": "AUROC",
    "average_precision": "average precision",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
}


@dataclass(frozen=True)
class Spread:
    mean: float
    sd: float | None
    """The standard deviation between trials; None for a single trial."""
    unit: str = ""
    interval: Interval | None = None
    """The mean's 95% interval, from the choice of test patients."""

    def of(self, noun: str) -> str:
        """A count with its noun. It may differ between trials."""
        return f"{self} {noun}s" if self.sd else count_of(round(self.mean), noun)

    def __str__(self) -> str:
        if self.unit == "count" and not self.sd:
            return f"{self.mean:.0f}"
        digits = 1 if self.unit else 3
        return f"{self.mean:.{digits}f}" + ("" if self.sd is None else f" ± {self.sd:.{digits}f}")

    @property
    def with_interval(self) -> str:
        if self.interval is None:
            return str(self)
        low, high = (f"{end:.{1 if self.unit else 2}f}" for end in self.interval)
        return f"{self} ({low} to {high})"


@dataclass(frozen=True)
class Trial:
    folder: Path
    card: AnyCard

    @cached_property
    def cases(self) -> dict[str, dict[str, float | None]]:
        """Each test case's scores, by the fingerprint of its image."""
        if not self.card.test:  # The earliest runs had no test, and so no file.
            return {}
        with about(self.folder / TEST):
            cases = read_document(self.folder / TEST, _CASES, RUN_VERSION)
            needed = ("significant", "cancer_probability") if "cores" in self.card.test else ()
            if any(case.get(key) is None for case in cases.values() for key in needed):
                raise TrusError("one of its cores has no score, or no grade")
        return cases


def trials_of(run: RunFolder) -> list[Trial]:
    folders = [run.path, *sorted(run.path.glob(f"{TRIALS}/*"))]
    finished = [folder for folder in folders if (folder / MODEL / CARD_FILE).is_file()]
    return [Trial(folder, Model.find(folder / MODEL).card) for folder in finished]


def summary(trials: list[Trial]) -> dict[str, Spread]:
    """Each test figure, over the trials in which it is defined."""
    spreads = {}
    intervals = _intervals(trials)
    keys = dict.fromkeys(key for trial in trials for key in trial.card.test)
    for key in filterfalse(training_results.is_recorded_end, keys):
        if values := [value for trial in trials if (value := trial.card.test.get(key)) is not None]:
            sd = statistics.stdev(values) if len(values) > 1 else None
            unit = _UNITS.get(key.rpartition("_")[2], "")
            spreads[key] = Spread(statistics.fmean(values), sd, unit, intervals.get(key))
    return spreads


def _intervals(trials: list[Trial]) -> dict[str, Interval]:
    if not trials:
        return {}
    return training_results.intervals_of([trial.cases for trial in trials], trials[0].card)


def warning_of(trials: list[Trial]) -> str:
    """Why a run's test does not show that its classifier works, or else nothing."""
    if not trials or "cores" not in trials[0].card.test:
        return ""
    first, scores = trials[0], training_results.score_range(trials[0].cases)
    if whole := verdicts.warning(_intervals(trials).get("auroc"), scores):
        return whole
    # Other seeds' success says little of the first model, which is the one that is used.
    if len(trials) > 1 and first.card.settings.get("folds") == 1:
        return warning_of([first])
    return ""


def tested_worse(trials: list[Trial]) -> bool:
    """Whether an adapted model's Dice at the new site is below that of the one it started from."""
    test = trials[0].card.test
    before, after = test.get("dice_before"), test.get("dice")
    return before is not None and after is not None and after < before


def in_words(trials: list[Trial]) -> list[str]:
    """A run's test results, a line for each group of cases."""
    found, lines = summary(trials), []
    cases, lost = ("frames", "missed") if "missed" in found else ("volumes", "failures")
    sites = [key.removesuffix(cases) for key in found if key.endswith(cases)]
    for site in (each for each in sites if f"{each}dice" in found):
        adapted = f"{site}dice_before" in found
        place = site.replace("_", " ").capitalize().strip() or ("New site" if adapted else "Test")
        before = f"{found[site + 'dice_before'].with_interval} before, " if adapted else ""
        dice = found[site + "dice"].with_interval
        parts = [f"Dice {before}{dice}{' after' if adapted else ''}"]
        if distance := found.get(site + "hd95_mm"):
            parts.append(f"HD95 {distance.with_interval} mm")
        if found[site + lost].mean:
            parts.append(f"no gland found in {found[site + lost]}")
        if (empty := found.get(site + "frames_without_gland")) and empty.mean:
            parts.append(f"an outline on {found[site + 'false_outlines']} of {empty} with no gland")
        lines.append(f"{place}, {found[site + cases].of(cases[:-1])}: {'; '.join(parts)}")
    balanced = "Without small cancers, and with as many benign cores as cancers"
    for prefix, title in (("", "Test"), ("filtered_", balanced)):
        if f"{prefix}cores" in found:
            figures = {label: found.get(prefix + key) for key, label in _CORES.items()}
            parts = [
                f"{label} {each.with_interval if each else 'undefined'}"
                for label, each in figures.items()
            ]
            lines.append(f"{title}, {found[prefix + 'cores'].of('core')}: {'; '.join(parts)}")
    if "refused" in found and found["refused"].mean:
        lines.append(f"The model refused to score {found['refused'].of('more test core')}.")
    if any(spread.interval for spread in found.values()):
        folded = trials[0].card.settings.get("folds", 1) != 1
        lines.append(f"Brackets hold 95% intervals{', from all the folds' if folded else ''}.")
    if len(trials) > 1:
        lines.append(
            f"Mean ± standard deviation of {len(trials)} trainings. The model is the first."
        )
    return lines
