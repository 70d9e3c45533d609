"""A recipe is a TOML file in trainers/: a program's name and its default settings."""

import math
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from trusviewer.bundled import bundled
from trusviewer.domain.errors import TrusError

Setting = bool | int | float
_SWITCHES = {"true": True, "false": False}


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    program: str
    settings: dict[str, Setting]


def recipes() -> dict[str, Recipe]:
    paths = sorted(bundled("trainers").glob("*.toml"))
    return {p.stem: Recipe(p.stem, **tomllib.loads(p.read_text(encoding="utf-8"))) for p in paths}


def find_recipe(name: str) -> Recipe:
    if recipe := recipes().get(name):
        return recipe
    raise TrusError(f"there is no recipe {name!r}; choose {', '.join(recipes())}")


def with_changes(settings: dict[str, Setting], changes: Iterable[str]) -> dict[str, Setting]:
    """Apply `KEY=VALUE` changes. A value must be of its default's type."""
    changed = dict(settings)
    for change in changes:
        key, _, text = (part.strip() for part in change.partition("="))
        if key not in settings:
            raise TrusError(f"there is no setting {key!r}; choose {', '.join(settings)}")
        changed[key] = _parse(key, text, type(settings[key]))
    return changed


def _parse(key: str, text: str, kind: type[Setting]) -> Setting:
    least, beyond = 0, math.inf
    if kind is bool:
        wanted = "true or false"
    elif kind is int:
        least = 0 if key == "seed" else 1
        wanted = f"a whole number, {least} or more"
    elif key.endswith(("_share", "dropout")):
        beyond, wanted = 1, "a number from 0 to under 1"
    else:
        wanted = "a number, 0 or more"
    with suppress(KeyError, ValueError):
        value = _SWITCHES[text.lower()] if kind is bool else kind(text)
        if least <= value < beyond:
            return value
    raise TrusError(f"{key} must be {wanted}, not {text!r}")
