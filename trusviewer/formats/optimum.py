"""The OPTIMUM trial's layout: `CASE/CINE/` with `image.png`, `needle_mask.png` and `info.json`.

A case's folder is read as a biopsy table, with a row for each `info.json`.
"""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.pathology import Grade
from trusviewer.formats.limits import check_table_bytes
from trusviewer.formats.tables.core_grades import stated_grade
from trusviewer.formats.tables.core_table import (
    UNITS,
    CoreTable,
    FaultyRowsError,
    parse_age,
    parse_number,
)
from trusviewer.formats.tables.sheets import is_nothing

IMAGE, NEEDLE, INFO = "image.png", "needle_mask.png", "info.json"
_GRADES = {"Diagnosis": "diagnosis", "GG": "grade_group"}
_COLUMNS = {"case": "patient_id", "center": "centre", "cine_id": "core_id", **_GRADES}
_COLUMNS |= {"% Cancer": "involvement_percent", "psa": "psa", "age": "age"}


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


def read_case(folder: Path) -> CoreTable:
    cores: dict[tuple[str, str], Core] = {}
    for image in sorted(filter(is_image, folder.glob(f"*/{IMAGE}"))):
        try:
            info = _info(image)
            with about(image.with_name(INFO)):
                core = _core(info, image)
                if cores.setdefault((core.patient, core.core_id.casefold()), core) is not core:
                    raise TrusError(f"another folder has the cine_id {core.core_id} too")
        except TrusError as error:
            raise FaultyRowsError(str(error)) from error
    return CoreTable(tuple(cores.values()), _COLUMNS)


def _info(image: Path) -> dict[str, str]:
    """The values of the `info.json` beside an image, as text. Null and NaN are left out."""
    with about(path := image.with_name(INFO)):
        check_table_bytes(path.stat().st_size)
        try:
            document = json.loads(path.read_bytes(), parse_constant=lambda _: None)
        except (ValueError, RecursionError) as error:
            raise TrusError("not valid JSON") from error
        if not isinstance(document, dict):
            raise TrusError("it does not hold keys with values")
    texts = {key: str(value).strip() for key, value in document.items() if value is not None}
    return {key: text for key, text in texts.items() if not is_nothing(text)}


def _core(info: dict[str, str], image: Path) -> Core:
    def number(key: str, most: float, unit: str) -> float | None:
        return parse_number(key, info[key], 0, most, unit) if key in info else None

    grade = stated_grade({name: info[key] for key, name in _GRADES.items() if key in info}, None)
    if involvement := number("% Cancer", 100, UNITS["pct_cancer"]):
        if grade and not grade.cancer:
            raise TrusError("it is benign, yet gives an amount of cancer")
        grade = grade or Grade(cancer=True)
    return Core(
        info.get("cine_id") or image.parent.name,
        info.get("case") or case_folder(image).name,
        info.get("center", ""),
        grade=grade,
        involvement_percent=involvement,
        psa_ng_ml=number("psa", 100_000, UNITS["psa"]),
        age_years=parse_age(info.get("age", "")),
    )
