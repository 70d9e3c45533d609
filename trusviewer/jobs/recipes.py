"""A recipe is a TOML file in trainers/: a program, its default settings, and a compact preset.

It may build on others, named by `base`. A file whose name starts with `_` is only for that.
"""

import tomllib
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter

from trusviewer.bundled import bundled
from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.documents import validated
from trusviewer.jobs.settings import Settings, checked


class Preset(StrEnum):
    DEFAULT = "default"
    COMPACT = "compact"


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    program: str
    reads: Literal["cores", "volumes", "frames"]
    settings: Settings
    compact: Settings
    """The changed settings that make the recipe practical on a laptop's CPU."""
    architecture: str = ""

    def preset(self, which: Preset) -> Settings:
        return self.settings | self.compact if which is Preset.COMPACT else dict(self.settings)


class _File(BaseModel, extra="forbid"):
    base: list[str] = []
    description: str = ""
    program: str = ""
    reads: Literal["cores", "volumes", "frames"] = "cores"
    architecture: str = ""
    settings: Settings = {}
    compact: Settings = {}


_FILE, _RECIPE = TypeAdapter(_File), TypeAdapter(Recipe)
_parsed = cache(tomllib.loads)
"""Most recipes build on the same few files."""


def _read(name: str, built_on_it: tuple[str, ...] = ()) -> dict[str, Any]:
    with about(path := bundled("trainers") / f"{name}.toml"):
        if name in built_on_it:
            raise TrusError("it builds on itself")
        try:
            document = _parsed(path.read_text(encoding="utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise TrusError(f"not valid TOML: {error}") from error
        file = validated(_FILE, document)
        merged: dict[str, Any] = {"settings": {}, "compact": {}}
        for base in file.base:
            merged = _overlaid(merged, _read(base, (*built_on_it, name)))
        file.settings, file.compact = checked(file.settings), checked(file.compact)
    return _overlaid(merged, file.model_dump(exclude={"base"}, exclude_unset=True))


def _overlaid(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    return below | above | {key: below[key] | above[key] for key in ("settings", "compact")}


def _recipe(path: Path) -> Recipe:
    merged = _read(path.stem)
    with about(path):
        return validated(_RECIPE, merged | {"name": path.stem})


@cache
def recipes() -> dict[str, Recipe]:
    paths = sorted(bundled("trainers").glob("[!_]*.toml"), key=lambda path: path.stem)
    return {path.stem: _recipe(path) for path in paths}


def find_recipe(name: str) -> Recipe:
    if recipe := recipes().get(name):
        return recipe
    raise TrusError(f"there is no recipe {name!r}; choose {', '.join(recipes())}")
