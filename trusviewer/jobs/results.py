"""What a run's models scored, over all of its seeds and folds."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path

from trusviewer.domain.errors import about
from trusviewer.inference.card import CARD_FILE, AnyCard, Model
from trusviewer.jobs.run import MODEL, TEST, TRIALS, RunFolder


@dataclass(frozen=True)
class Spread:
    mean: float
    sd: float | None
    """Between trials; None for a single one."""

    def __str__(self) -> str:
        if self.mean.is_integer() and self.mean > 1 and not self.sd:
            return f"{self.mean:.0f}"
        digits = 1 if self.mean >= 1.5 else 3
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
            spreads[key] = Spread(statistics.fmean(values), sd)
    return spreads
