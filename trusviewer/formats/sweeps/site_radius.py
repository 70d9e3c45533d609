"""The probe radius of every fan that has none of its own."""

from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, Field, TypeAdapter

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.sweep import DEFAULT_PROBE_RADIUS_MM
from trusviewer.formats.documents import read_document, write_document

MAX_RADIUS_MM = 50


class _Probe(BaseModel):
    format_version: Literal[1] = 1
    radius_mm: float = Field(ge=0, le=MAX_RADIUS_MM)


def site_radius_mm() -> float:
    if not (path := _path()).exists():
        return DEFAULT_PROBE_RADIUS_MM
    with about(path):
        return read_document(path, TypeAdapter(_Probe), 1).radius_mm


def set_site_radius(radius_mm: float) -> None:
    write_document(_path(), _Probe(radius_mm=checked_radius(radius_mm)))


def checked_radius(radius_mm: float) -> float:
    if not 0 <= radius_mm <= MAX_RADIUS_MM:
        raise TrusError(f"a probe's radius is from 0 to {MAX_RADIUS_MM} mm")
    return radius_mm


def _path() -> Path:
    return platformdirs.user_config_path("trusviewer", appauthor=False) / "probe.json"
