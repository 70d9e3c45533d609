"""The OPTIMUM trial's layout: `CASE/CINE/` with `image.png`, `needle_mask.png` and `info.json`.

A case's folder is read as a biopsy table, with a row for each `info.json`.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.pathology import Grade
from trusviewer.formats.limits import check_table_bytes
from trusviewer.formats.tables.core_grades import stated_grade
from trusviewer.formats.tables.core_headings import MEANINGS
from trusviewer.formats.tables.core_table import (
    UNITS,
    CoreTable,
    parse_age,
    parse_number,
)
from trusviewer.formats.tables.sheets import FaultyRowsError, column_key, is_bound, is_nothing
from trusviewer.formats.tables.table_choices import NO_CHOICES, TableChoices, TableQuestion

IMAGE, NEEDLE, INFO = "image.png", "needle_mask.png", "info.json"
_GRADES = {"Diagnosis": "diagnosis", "GG": "grade_group"}
_COLUMNS = {"case": "patient_id", "center": "centre", "cine_id": "core_id", **_GRADES}
_COLUMNS |= {"% Cancer": "involvement_percent", "psa": "psa", "age": "age"}
_CANCER = "% Cancer"
_KEYS = {column_key(key): key for key in (*_COLUMNS, "widthMm", "heightMm")}
_KEY_OF_FIELD = {name: key for key, name in _COLUMNS.items()}
_SYNONYMS = {
    heading: _KEY_OF_FIELD[name] for heading, (name, _) in MEANINGS.items() if name in _KEY_OF_FIELD
} | {"caseid": "case", "cine": "cine_id"}
"""A table's headings for the same things. One counts only where OPTIMUM's own key is absent."""
_MOST_NEIGHBOURS = 200


def is_image(path: Path) -> bool:
    return path.name == IMAGE and path.with_name(INFO).is_file()


def serves_image(path: Path) -> bool:
    """Whether a file is one of a core's needle masks, or a frame of the cine behind its image."""
    if path.name.startswith("needle_mask"):
        return is_image(path.with_name(IMAGE))
    return path.parent.name == "frames" and is_image(path.parent.parent / IMAGE)


def case_folder(image: Path) -> Path:
    return image.absolute().parent.parent


def core_id(image: Path) -> str:
    with suppress(TrusError):  # Reading the case's folder reports it.
        return _info(image).get("cine_id") or image.absolute().parent.name
    return image.absolute().parent.name


def calibrated(frame: Frame, image: Path) -> Frame:
    """The frame with the pixel size that its width and height in millimetres give."""
    info = _info(image)
    if not ("widthMm" in info and "heightMm" in info):
        return frame
    with about(image.with_name(INFO)):
        width, height = (parse_number(k, info[k], 1, 500, "mm") for k in ("widthMm", "heightMm"))
    spacing_mm = width / frame.shape[1], height / frame.shape[0]
    return replace(frame, spacing_mm=spacing_mm, spacing_source=SpacingSource.INFO, placement=None)


def read_case(folder: Path, choices: TableChoices = NO_CHOICES) -> CoreTable:
    cores: dict[tuple[str, str], Core] = {}
    if not choices.involvement:
        _ask_if_fractions(folder)
    scale = 100 if choices.involvement == "fraction" else 1
    for image in sorted(filter(is_image, folder.glob(f"*/{IMAGE}"))):
        try:
            info = _info(image)
            with about(image.with_name(INFO)):
                core = _core(info, image, scale)
                if cores.setdefault((core.patient, core.core_id.casefold()), core) is not core:
                    raise TrusError(f"another folder has the cine_id {core.core_id} too")
        except TrusError as error:
            raise FaultyRowsError(str(error)) from error
    return CoreTable(tuple(cores.values()), _COLUMNS)


def _bare_involvements(images: Iterable[Path]) -> Iterator[float]:
    """Each `% Cancer` that is given with no percent sign."""
    for image in images:
        with suppress(TrusError):  # Reading the image's own case reports it.
            yield parse_number(_CANCER, _info(image).get(_CANCER, ""), 0, 100, "")


def _ask_if_fractions(folder: Path) -> None:
    """Ask where a case's involvements could be fractions. A 1 among other cases' percents is 1%."""
    most = max(_bare_involvements(folder.glob(f"*/{IMAGE}")), default=0)
    neighbours = islice(folder.parent.glob(f"*/*/{IMAGE}"), _MOST_NEIGHBOURS)
    if 0 < most < 1 or (most == 1 and all(each <= 1 for each in _bare_involvements(neighbours))):
        raise TableQuestion(
            f"{folder}: its {_CANCER} of {most:g} could mean {most:g}% or {most * 100:g}%; write "
            f'it with its sign in {INFO}, as "{most * 100:g}%", or give study add --involvement '
            "percent or --involvement fraction",
            "involvement",
            ("percent", "fraction"),
            _COLUMNS,
        )


def _info(image: Path) -> dict[str, str]:
    """The known values of the `info.json` beside an image, as text, under OPTIMUM's own keys.

    Null and NaN are left out.
    """
    with about(path := image.with_name(INFO)):
        check_table_bytes(path.stat().st_size)
        try:
            pairs = json.loads(
                path.read_bytes(), parse_constant=lambda _: None, object_pairs_hook=tuple
            )
        except json.JSONDecodeError as error:
            raise TrusError(f"not valid JSON at line {error.lineno}: {error.msg}") from error
        except (ValueError, RecursionError) as error:
            raise TrusError("not valid JSON") from error
        if not isinstance(pairs, tuple):
            raise TrusError("it does not hold keys with values")
        own = {_KEYS.get(column_key(written)) for written, _ in pairs}
        info: dict[str, str] = {}
        for written, value in pairs:
            synonym = _SYNONYMS.get(spelling := column_key(written))
            key = _KEYS.get(spelling) or (None if synonym in own else synonym)
            text = "" if value is None else str(value).strip()
            if key and text and not is_nothing(text) and info.setdefault(key, text) != text:
                raise TrusError(f"it gives {key} twice, as {info[key]!r} and {text!r}")
    return info


def _core(info: dict[str, str], image: Path, scale: int) -> Core:
    """`scale` turns an involvement that has no percent sign into percent."""

    def number(key: str, most: float, unit: str) -> float | None:
        return parse_number(key, info[key], 0, most, unit) if key in info else None

    scale = 1 if info.get(_CANCER, "").endswith("%") else scale
    grade = stated_grade({name: info[key] for key, name in _GRADES.items() if key in info}, None)
    if involvement := number(_CANCER, 100 / scale, UNITS["pct_cancer"]):
        involvement = round(involvement * scale, 9)
        if grade and not grade.cancer:
            raise TrusError("it is benign, yet gives an amount of cancer")
        grade = grade or Grade(cancer=True)
    return Core(
        info.get("cine_id") or image.parent.name,
        info.get("case") or case_folder(image).name,
        info.get("center", ""),
        grade=grade,
        involvement_percent=involvement,
        psa_ng_ml=None if is_bound(info.get("psa", "")) else number("psa", 100_000, UNITS["psa"]),
        age_years=parse_age(info.get("age", "")),
    )
