"""What a run's models scored, over all of its seeds and folds."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path

from trusviewer.domain.errors import about
from trusviewer.inference.card import CARD_FILE, AnyCard
from trusviewer.inference.model import Model
from trusviewer.jobs.run import MODEL, TEST, TRIALS, RunFolder

_UNITS = {"mm": "mm"} | dict.fromkeys(("volumes", "failures", "cores", "refused"), "count")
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

    def __str__(self) -> str:
        if self.unit == "count" and not self.sd:
            return f"{self.mean:.0f}"
        digits = 1 if self.unit else 3
        return f"{self.mean:.{digits}f}" + ("" if self.sd is None else f" ± {self.sd:.{digits}f}")


@dataclass(frozen=True)
class Trial:
    folder: Path
    card: AnyCard

    @property
    def cases(self) -> dict[str, dict[str, float | None]]:
        """Each test case's scores, by the fingerprint of its image."""
        with about(self.folder / TEST):
            return dict(json.loads((self.folder / TEST).read_bytes()))


def trials_of(run: RunFolder) -> list[Trial]:
    folders = [run.path, *sorted(run.path.glob(f"{TRIALS}/*"))]
    finished = [folder for folder in folders if (folder / MODEL / CARD_FILE).is_file()]
    return [Trial(folder, Model.find(folder / MODEL).card) for folder in finished]


def summary(trials: list[Trial]) -> dict[str, Spread]:
    """Each test figure, over the trials in which it is defined."""
    spreads = {}
    for key in dict.fromkeys(key for trial in trials for key in trial.card.test):
        if values := [value for trial in trials if (value := trial.card.test.get(key)) is not None]:
            sd = statistics.stdev(values) if len(values) > 1 else None
            spreads[key] = Spread(
                statistics.fmean(values), sd, _UNITS.get(key.rpartition("_")[2], "")
            )
    return spreads


def in_words(trials: list[Trial]) -> list[str]:
    """A run's test results, a line for each group of cases."""
    found, lines = summary(trials), []
    sites = [key.removesuffix("volumes") for key in found if key.endswith("volumes")]
    for site in sites:
        adapted = f"{site}dice_before" in found
        place = site.replace("_", " ").capitalize().strip() or ("New site" if adapted else "Test")
        before = f"{found[site + 'dice_before']} before, " if adapted else ""
        parts = [f"Dice {before}{found[site + 'dice']}{' after' if adapted else ''}"]
        parts += [f"HD95 {found[key]} mm" for key in [site + "hd95_mm"] if key in found]
        parts += [
            f"no gland found in {found[key]}" for key in [site + "failures"] if found[key].mean
        ]
        lines.append(f"{place}, {found[site + 'volumes']} volume(s): {'; '.join(parts)}")
    for prefix, title in (("", "Test"), ("filtered_", "With the paper's filter and balance")):
        if f"{prefix}cores" in found:
            parts = [
                f"{label} {found.get(prefix + key, 'undefined')}" for key, label in _CORES.items()
            ]
            lines.append(f"{title}, {found[prefix + 'cores']} core(s): {'; '.join(parts)}")
    if "refused" in found and found["refused"].mean:
        lines.append(f"The model refused to score {found['refused']} more test core(s).")
    if len(trials) > 1:
        lines.append(
            f"Mean ± standard deviation of {len(trials)} trainings. The model is the first."
        )
    return lines
