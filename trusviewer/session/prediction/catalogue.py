"""The models that can be chosen, and their cards in words."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trusviewer.domain.errors import TrusError
from trusviewer.inference.card import AnyCard, CoreCard
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.registry import TASKS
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


def _scores(scores: dict[str, float | None]) -> str:
    return ", ".join(
        f"{_NAMES.get(name, name.replace('_', ' '))} {value:{'.0f' if value >= 100 else '.3g'}}"
        for name, value in scores.items()
        if value is not None
    )


def headline(card: AnyCard) -> str:
    main = _scores({name: card.test.get(name) for name in _NAMES})
    if not main:
        return "None recorded"
    return f"{main} (simulated)" if card.simulated_only else main


def details(model: Model) -> str:
    card = model.card
    simulated = " (simulated; no evidence about patients)" if card.simulated_only else ""
    lines = {
        "Architecture": card.architecture,
        "Trained on": card.training_summary,
        "Started from": card.started_from,
        "Map": card.map_name if isinstance(card, CoreCard) else "",
        f"Test{simulated}": _scores(card.test) or "none recorded",
        "Validation, which chose the checkpoint and so is optimistic": _scores(card.validation),
        "Notes": card.notes,
        "Folder": str(model.folder),
    }
    return "\n".join(f"{name}: {text}" for name, text in lines.items() if text)
