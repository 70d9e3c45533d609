"""Reads and checks settings as recipes, `--set` and the Train form give them: by key."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple, get_args

from trusviewer.domain.errors import TrusError
from trusviewer.jobs import typed_settings

Setting = bool | int | float | str
Settings = dict[str, Setting]
MODEL_SETTINGS, FOLDER_SETTINGS = ("backbone", "teacher"), ("old_data",)
_SWITCHES = {"true": True, "false": False}


class Rule(NamedTuple):
    kind: Any
    choices: tuple[str, ...]
    name: str
    """What the Train form calls it, with its unit."""
    meaning: str
    least: float | None
    """None stands for 1 if the setting is a whole number, and otherwise for 0."""
    most: float


RULES = {
    field.name: Rule(field.type, get_args(field.type), *field.metadata["rule"])
    for group in filter(is_dataclass, vars(typed_settings).values())
    for field in fields(group)
}


def with_changes(settings: Settings, changes: Iterable[str]) -> Settings:
    """Apply `KEY=VALUE` changes.

    Pre-training keeps its proportion to `epochs`, unless it is changed too.
    """
    changed: Settings = {}
    for change in changes:
        key, _, text = (part.strip() for part in change.partition("="))
        if key not in settings:
            raise TrusError(f"there is no setting {key!r}; choose {', '.join(settings)}")
        changed[key] = _parse(key, text)
    if "epochs" in changed and settings.get("pretrain_epochs"):
        before, old = (int(_parse(key, settings[key])) for key in ("pretrain_epochs", "epochs"))
        scaled = before * int(changed["epochs"]) / old
        changed.setdefault("pretrain_epochs", max(round(scaled), 1))
    return settings | changed


def checked(settings: Settings) -> Settings:
    """Convert each value to its setting's type, and refuse one that is out of range."""
    if unknown := settings.keys() - RULES.keys():
        raise TrusError(f"there is no setting {min(unknown)!r}")
    return {key: _parse(key, value) for key, value in settings.items()}


def as_text(value: Setting) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _parse(key: str, given: Setting) -> Setting:
    (kind, choices, _, _, least, most), text = RULES[key], as_text(given)
    if kind is str:
        return text
    if choices:
        if text.lower() not in choices:
            raise TrusError(f"{key} must be one of {', '.join(choices)}, not {text!r}")
        return text.lower()
    if kind is bool:
        if text.lower() not in _SWITCHES:
            raise TrusError(f"{key} must be true or false, not {text!r}")
        return _SWITCHES[text.lower()]
    if least is None:
        least = 1 if kind is int else 0
    with suppress(ValueError):
        if least <= (value := kind(text)) <= min(most, 2**62):
            return value
    span = f"{least:g} or more" if math.isinf(most) else f"from {least:g} to {most:g}"
    noun = "whole number" if kind is int else "number"
    raise TrusError(f"{key} must be a {noun}, {span}, not {text!r}")
