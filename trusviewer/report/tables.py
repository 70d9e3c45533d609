"""The report's figures as records: for a spreadsheet, or as JSON."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from trusviewer.domain.core import SEXTANTS, MapKind
from trusviewer.domain.readers import CONSENSUS, EVERYONE
from trusviewer.formats.tables.sheets import write_table
from trusviewer.formats.tables.workbook import write_workbook
from trusviewer.report import words
from trusviewer.report.biopsy_summary import BiopsySummary, CoreFindings, PriMus
from trusviewer.report.lesion_records import Record, findings_tables, rounded

ReaderName = Callable[[str], str]


def write_spreadsheet(path: Path, sheets: Sequence[BiopsySummary], keep_identity: bool) -> None:
    """A workbook has a sheet of biopsies and one of cores. CSV repeats a biopsy on each core."""
    pairs = records(sheets, keep_identity)
    if path.suffix.lower() == ".csv":
        write_table(path, [whole | _beside(core) for whole, own in pairs for core in own or [{}]])
    else:
        named = [{"case": whole["case"]} | core for whole, own in pairs for core in own]
        tables = {"Biopsies": [whole for whole, _ in pairs], "Cores": named}
        write_workbook(path, tables | findings_tables(sheets, keep_identity))


def _beside(core: Record) -> Record:
    """A core's record for a row that also holds its biopsy's, whose `side` is the cancer's."""
    return {"core_side" if name == "side" else name: value for name, value in core.items()}


def records(
    sheets: Sequence[BiopsySummary], keep_identity: bool
) -> list[tuple[Record, list[Record]]]:
    """Each biopsy's record, with its cores'.

    Without identity, dates, times and notes are empty, and each reader has one number throughout.
    """
    numbers: dict[str, int] = {}

    def reader(name: str) -> str:
        return name if keep_identity else f"reader {numbers.setdefault(name, len(numbers) + 1)}"

    return [
        (
            _biopsy_record(sheet, keep_identity, reader),
            [_core_record(row, sheet.map_kind, keep_identity, reader) for row in sheet.rows],
        )
        for sheet in sheets
    ]


def _identifying(text: str, keep_identity: bool) -> str | None:
    return text if text and keep_identity else None


def _pri_mus(prefix: str, scores: tuple[PriMus, ...], reader: ReaderName) -> Record:
    """Several readers' scores are joined by semicolons, in one order."""

    def cell(values: list[Any]) -> Any:
        joined = "; ".join(str(value or "none") for value in values)
        return values[0] if len(values) == 1 else joined or None

    return {
        f"{prefix}pri_mus": cell([each.score for each in scores]),
        f"{prefix}pri_mus_blind": cell([each.blind for each in scores]),
        f"{prefix}pri_mus_reader": cell([reader(each.reader) for each in scores]),
    }


def _biopsy_record(sheet: BiopsySummary, keep_identity: bool, reader: ReaderName) -> Record:
    findings, gland, signature = sheet.findings, sheet.gland, sheet.signature
    basis, used_ml = gland.used or (None, None)
    group = findings.highest_group
    record: Record = {"case": sheet.name, "patient": sheet.patient_name, "biopsy": sheet.biopsy[0]}
    if keep_identity:
        record |= {"patient": sheet.patient, "biopsy_id": sheet.label or None}
    record["date"] = _identifying(sheet.date, keep_identity)
    upgrade = sheet.course.upgrade
    record |= {
        "examination": sheet.examination or sheet.name,
        "order_in_time": sheet.course.rank,
        "upgrade": upgrade and f"{upgrade.before} to {upgrade.after}",
    }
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
    authorship, graver = sheet.authorship, sheet.graver_reading
    names = [reader(name) for name in authorship.readers if name not in (CONSENSUS, EVERYONE)]
    adjudication = "adjudicated" if authorship.adjudicators else None
    any_group = graver.findings.highest_group or "ungraded" if graver else group
    return record | {
        "pending": findings.overall.pending,
        "highest_group": int(group) if group.isdigit() else group or None,
        "longest_cancer_mm": findings.longest_mm,
        "side": findings.side or None,
        "planimetric_ml": rounded(gland.planimetric_ml, 2),
        "probe_radius_mm": gland.probe_radius_mm,
        "cut_off": gland.cut_off,
        "volume_note": "at least: the gland runs out of the scan" if gland.cut_off else None,
        "outline": gland.outline,
        "outline_model": gland.outlined_by,
        **{name: rounded(mm, 1) for name, mm in zip(axes, diameters, strict=True)},
        "ellipsoid_ml": rounded(gland.ellipsoid_ml, 2),
        "calipers": gland.ellipsoid_ml and ("measured" if gland.measured else "automatic"),
        "stated_ml": rounded(gland.stated_ml, 2),
        "psa_ng_ml": sheet.psa_ng_ml,
        "psa_density": rounded(sheet.psa_density, 3),
        "density_volume_ml": rounded(used_ml, 2),
        "density_volume": basis and basis.value,
        **_pri_mus("image_", sheet.pri_mus, reader),
        "case_note": _identifying(sheet.note, keep_identity),
        "read_by": "; ".join([*map(reader, authorship.adjudicators), *names]) or None,
        "adjudication": "waiting" if authorship.waiting else adjudication,
        "highest_group_of_any_reader": int(any_group) if any_group.isdigit() else any_group or None,
        "status": state if signature else "not signed",
        "signed_by": signature and reader(signature.author),
        "signed_at": signature and _identifying(signature.time, keep_identity),
        "simulated": sheet.simulated,
        "complete": not sheet.problems,
        "calibration": sheet.calibration,
        "conflicts": "; ".join(sheet.conflicts) or None,
    }


def _core_record(
    row: CoreFindings, kind: MapKind, keep_identity: bool, reader: ReaderName
) -> Record:
    """A core's columns. None is named "grade", so that the file is not taken for a core table."""
    core, grade, card = row.core, row.core.grade, row.card
    listed, place = core.original, row.place
    by_position = place if place and not core.side else None
    sector = "" if core.site in SEXTANTS and kind is MapKind.TWELVE_CORE else core.sector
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
        "angle_deg": row.angle_deg,
        "side": row.side.lower() or None,
        "side_source": ("label" if core.side else "position") if row.side else None,
        "near_midline": row.near_midline,
        "site_by_position": (by_position and by_position.certain_site) or None,
        "sector": sector or (by_position and by_position.certain_sector) or None,
        **_pri_mus("", row.pri_mus, reader),
        "note": _identifying(row.note, keep_identity),
        "model_probability": row.probability,
        "model": card and card.name,
        "model_trained_on": card and card.training_summary,
        "model_threshold": card and card.threshold,
        "model_warning": (card and card.warning) or None,
    }
