"""The models that can be chosen, and their cards in words."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.evaluation.training_results import is_recorded_end
from trusviewer.inference.card import SIGNAL_NAMES, AnyCard, ClassifierCard, HeatmapCard
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.registry import TASKS
from trusviewer.inference.verdicts import recorded_interval, verdict
from trusviewer.session.settings import Settings

_NAMES = {"dice": "Dice", "hd95_mm": "HD95 (mm)", "auroc": "AUROC"}


@dataclass(frozen=True)
class Catalogue:
    models: list[Model]
    in_use: set[Path]
    problems: list[str]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """It reads every card, so call it on a worker thread. A folder in use is listed too."""
        problems: list[str] = []
        models, in_use = {model.folder: model for model in Model.listed(problems)}, set()
        for name in map(settings.model_for, TASKS.values()):
            try:
                model = Model.find(name)
            except TrusError as error:
                problems.append(str(error))
            else:
                models.setdefault(model.folder, model)
                in_use.add(model.folder)
        return cls(list(models.values()), in_use, list(dict.fromkeys(problems)))


def _scores(scores: dict[str, float | None], only: Container[str] | None = None) -> str:
    parts = []
    for name, value in scores.items():
        if value is not None and not is_recorded_end(name) and (only is None or name in only):
            ends = recorded_interval(scores, name)
            span = f" (95% interval {ends[0]:.2f} to {ends[1]:.2f})" if ends else ""
            number = f"{value:{'.0f' if value >= 100 else '.3g'}}"
            parts.append(f"{_NAMES.get(name, name.replace('_', ' '))} {number}{span}")
    return ", ".join(parts)


def headline(card: AnyCard) -> str:
    main = _scores(card.test, _NAMES)
    if main and card.simulated_only:
        main += " (simulated)"
    return ". ".join(filter(None, [verdict(card.warning), main])) or "None recorded"


def _input(card: ClassifierCard) -> str:
    needed = Clinical().lacking(card.sizes.covariates) if isinstance(card, HeatmapCard) else ""
    return f"{SIGNAL_NAMES[card.signal]} frames" + (needed and f", given the patient's {needed}")


def details(model: Model) -> str:
    card = model.card
    simulated = " (simulated; no evidence about patients)" if card.simulated_only else ""
    lines = {
        "Warning": card.warning,
        "Architecture": card.architecture,
        "Trained on": card.training_summary,
        "Started from": card.started_from,
        "Scores": _input(card) if isinstance(card, ClassifierCard) else "",
        "Map": card.map_name if isinstance(card, ClassifierCard) else "",
        f"Test{simulated}": _scores(card.test) or "none recorded",
        "Validation, which chose the checkpoint and so is optimistic": _scores(card.validation),
        "Notes": card.notes,
        "Folder": str(model.folder),
    }
    return "\n".join(f"{name}: {text}" for name, text in lines.items() if text)
