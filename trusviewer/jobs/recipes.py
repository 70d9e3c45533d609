"""A recipe is a TOML file in trainers/: a program, its default settings, and a compact preset.

It may build on others, named by `base`. A file whose name starts with `_` is only for that.
"""

import tomllib
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any

from trusviewer.bundled import bundled
from trusviewer.domain.errors import TrusError
from trusviewer.jobs.settings import Settings


class Preset(StrEnum):
    DEFAULT = "default"
    COMPACT = "compact"


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    program: str
    reads: str
    """`cores` or `volumes`."""
    settings: Settings
    compact: Settings
    """The changes that make it practical on a laptop's CPU."""
    architecture: str = ""

    def preset(self, which: Preset) -> Settings:
        return self.settings | self.compact if which is Preset.COMPACT else dict(self.settings)


def _read(name: str) -> dict[str, Any]:
    own = tomllib.loads((bundled("trainers") / f"{name}.toml").read_text(encoding="utf-8"))
    merged: dict[str, Any] = {"settings": {}, "compact": {}}
    for layer in (*map(_read, own.pop("base", [])), own):
        merged |= layer | {key: merged[key] | layer.get(key, {}) for key in ("settings", "compact")}
    return merged


@cache
def recipes() -> dict[str, Recipe]:
    names = sorted(path.stem for path in bundled("trainers").glob("[!_]*.toml"))
    return {name: Recipe(name, **_read(name)) for name in names}


def find_recipe(name: str) -> Recipe:
    if recipe := recipes().get(name):
        return recipe
    raise TrusError(f"there is no recipe {name!r}; choose {', '.join(recipes())}")
