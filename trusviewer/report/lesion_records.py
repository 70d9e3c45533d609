"""Lesions and rulers as records, for a spreadsheet or as JSON, and in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from trusviewer.domain.lesion import Lesion, Measurement, Scale
from trusviewer.report.biopsy_summary import BiopsySummary

Record = dict[str, Any]


def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def lesion_record(lesion: Lesion, keep_identity: bool, core_numbers: Mapping[str, int]) -> Record:
    """Frames are counted from 1, as on screen."""
    scores = {lesion.score.scale: lesion.score.value} if lesion.score else {}
    return {
        "name": lesion.name if keep_identity else lesion.plain_name,
        "volume_ml": rounded(lesion.volume_ml, 3),
        "area_mm2": rounded(lesion.area_mm2, 1),
        "longest_mm": rounded(lesion.longest_mm, 1),
        "side": lesion.side,
        "sector": lesion.sector,
        "pri_mus": scores.get(Scale.PRI_MUS),
        "pi_rads": scores.get(Scale.PI_RADS),
        "cores": [
            {"core": each.number, "length_mm": rounded(each.length_mm, 1)} for each in lesion.cores
        ],
        "frames": [time + 1 for time in lesion.frames],
        "frame_of_core": core_numbers.get(lesion.image_core or ""),
        "drawn": "in a file" if lesion.from_file else "here",
    }


def measurement_record(
    ruler: Measurement, keep_identity: bool, core_numbers: Mapping[str, int]
) -> Record:
    return {
        "name": ruler.name if keep_identity else ruler.plain_name,
        "length_mm": rounded(ruler.length_mm, 1),
        "frame": None if ruler.frame is None else ruler.frame + 1,
        "frame_of_core": core_numbers.get(ruler.image_core or ""),
    }


def findings_records(sheet: BiopsySummary, keep_identity: bool) -> dict[str, list[Record]]:
    numbers = {row.core.key: row.number for row in sheet.rows}
    return {
        "lesions": [lesion_record(each, keep_identity, numbers) for each in sheet.lesions],
        "measurements": [
            measurement_record(each, keep_identity, numbers) for each in sheet.measurements
        ],
    }


def findings_tables(
    sheets: Sequence[BiopsySummary], keep_identity: bool
) -> dict[str, list[Record]]:
    """A workbook's sheets of lesions, of the cores through them and of rulers, if there are any."""
    tables: dict[str, list[Record]] = {"Lesions": [], "Cores in lesions": [], "Measurements": []}
    for sheet in sheets:
        case, found = {"case": sheet.name}, findings_records(sheet, keep_identity)
        for lesion in found["lesions"]:
            cores, frames = lesion["cores"], "; ".join(map(str, lesion["frames"]))
            tables["Lesions"].append(
                case | lesion | {"cores": len(cores), "frames": frames or None}
            )
            tables["Cores in lesions"] += [case | {"lesion": lesion["name"]} | c for c in cores]
        tables["Measurements"] += [case | each for each in found["measurements"]]
    return {title: rows for title, rows in tables.items() if rows}


def size_in_words(lesion: Lesion) -> str:
    if lesion.volume_ml is not None:
        digits = 2 if lesion.volume_ml < 10 else 1
        return f"{lesion.volume_ml:.{digits}f} mL" if lesion.volume_ml >= 0.005 else "< 0.01 mL"
    return "uncalibrated" if lesion.area_mm2 is None else f"{lesion.area_mm2:.1f} mm²"


def place_in_words(lesion: Lesion) -> str:
    """`Left, posterior lateral apex`, as far as that is known."""
    return ", ".join(filter(None, (lesion.side or "side not known", lesion.sector))).capitalize()


def cores_in_words(lesion: Lesion) -> str:
    """`3 (7.2 mm), 5 (1.0 mm)`: each core's number, and its length inside."""
    return ", ".join(
        f"{each.number}" if each.length_mm is None else f"{each.number} ({each.length_mm:.1f} mm)"
        for each in lesion.cores
    )
