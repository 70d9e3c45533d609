"""The report's figures as records: for a spreadsheet, or as JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trusviewer.formats.sheets import write_table
from trusviewer.formats.workbook import write_workbook
from trusviewer.report import words
from trusviewer.report.sheet import PriMus, Row, Sheet

Record = dict[str, Any]


def write_spreadsheet(path: Path, sheets: Sequence[Sheet], keep_identity: bool) -> None:
    """A workbook has a sheet of biopsies and one of cores. CSV repeats a biopsy on each core."""
    biopsies = [biopsy_record(sheet, keep_identity) for sheet in sheets]
    cores = [core_records(sheet, keep_identity) for sheet in sheets]
    pairs = list(zip(biopsies, cores, strict=True))
    if path.suffix.lower() == ".csv":
        write_table(path, [whole | core for whole, own in pairs for core in own or [{}]])
    else:
        named = [{"case": whole["case"]} | core for whole, own in pairs for core in own]
        write_workbook(path, {"Biopsies": biopsies, "Cores": named})


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def _pri_mus(prefix: str, scores: tuple[PriMus, ...]) -> Record:
    """Several readers' scores are joined by semicolons, in one order."""

    def cell(values: list[Any]) -> Any:
        joined = "; ".join(str(value or "none") for value in values)
        return values[0] if len(values) == 1 else joined or None

    return {
        f"{prefix}pri_mus": cell([each.score for each in scores]),
        f"{prefix}pri_mus_blind": cell([each.blind for each in scores]),
        f"{prefix}pri_mus_reader": cell([each.reader for each in scores]),
    }


def biopsy_record(sheet: Sheet, keep_identity: bool) -> Record:
    findings, gland, signature = sheet.findings, sheet.gland, sheet.signature
    basis, used_ml = gland.used or (None, None)
    group = findings.highest_group
    record: Record = {"case": sheet.name, "patient": sheet.patient_name, "biopsy": sheet.biopsy[0]}
    if keep_identity:
        record |= {"patient": sheet.patient, "biopsy_id": sheet.label or None}
    counts = {
        "": findings.overall,
        "systematic_": findings.systematic,
        "targeted_": findings.targeted,
    }
    for prefix, count in counts.items():
        record |= {f"{prefix}cores": count.total, f"{prefix}positive": count.positive}
    axes = ("width_mm", "height_mm", "length_mm")
    diameters = gland.diameters_mm if gland.named else (None,) * 3
    state = "changed since signed" if sheet.changed_since else "signed"
    return record | {
        "pending": findings.overall.pending,
        "highest_group": int(group) if group.isdigit() else group or None,
        "longest_cancer_mm": findings.longest_mm,
        "side": findings.side or None,
        "planimetric_ml": _rounded(gland.planimetric_ml, 2),
        "outline": gland.outline,
        "outline_model": gland.outlined_by,
        **{name: _rounded(mm, 1) for name, mm in zip(axes, diameters, strict=True)},
        "ellipsoid_ml": _rounded(gland.ellipsoid_ml, 2),
        "calipers": gland.ellipsoid_ml and ("measured" if gland.measured else "automatic"),
        "stated_ml": _rounded(gland.stated_ml, 2),
        "psa_ng_ml": sheet.psa_ng_ml,
        "psa_density": _rounded(sheet.psa_density, 3),
        "density_volume_ml": _rounded(used_ml, 2),
        "density_volume": basis and basis.value,
        **_pri_mus("image_", sheet.pri_mus),
        "case_note": sheet.note or None,
        "status": state if signature else "not signed",
        "signed_by": signature and signature.author,
        "signed_at": signature and signature.time,
        "simulated": sheet.simulated,
        "complete": not sheet.problems,
    }


def core_records(sheet: Sheet, keep_identity: bool) -> list[Record]:
    return [_core_record(row, keep_identity) for row in sheet.rows]


def _core_record(row: Row, keep_identity: bool) -> Record:
    """No column is called a grade, or a folder that holds this would open it as more cores."""
    core, grade, card = row.core, row.core.grade, row.card
    listed = core.original
    return {
        "core": row.number,
        **({"core_id": core.core_id} if keep_identity else {}),
        "site": (core.site if keep_identity else core.standard_site) or None,
        "pathology": str(grade or "Pending"),
        "group": grade and grade.group,
        "cancer_length_mm": core.cancer_length_mm,
        "involvement_percent": core.involvement_percent,
        "corrected": bool(words.as_listed(row)),
        "table_pathology": None if core.added else str((listed or core).grade or "Pending"),
        "has_coordinates": row.located,
        **_pri_mus("", row.pri_mus),
        "note": row.note or None,
        "model_probability": row.probability,
        "model": card and card.name,
        "model_trained_on": card and card.training_summary,
        "model_threshold": card and card.threshold,
    }
