"""What a sign-off covers. Signatures store these parts, so they are part of the study's format."""

import hashlib
import json
from collections.abc import Mapping, Sequence

from trusviewer.domain.dates import may_be_same_day
from trusviewer.domain.errors import TrusError
from trusviewer.study.scans import Scan

Parts = dict[str, str]
IMAGES = "the images"
_NAMES = {
    "patient": "the patient",
    "centre": "the patient",
    "label": "the biopsy's id",
    "date": "the date",
    "images": IMAGES,
    "examination": "the examination's other images",
    "table": "the table",
    "findings": "the findings",
    "calibration": "the calibration",
    "orientation": "the orientation",
    "other orientations": "the orientation",
    "volume": "the gland",
    "gland": "the gland",
    "labels": "the lesions",
}
"""The words by which a report names each part of a signature."""
_MAY_BE_FILLED_IN = ("centre", "label", "date")


class SignOffError(TrusError):
    """A sign-off, or its withdrawal, is refused. Other entries may still be stored."""


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def stored_parts(scans: Sequence[Scan]) -> Parts:
    """Return the signed parts of one biopsy: patient, label, date, images and table."""
    shown = (core for scan in scans for core in (scan.entry.core, *scan.entry.cores) if core)
    cores = {core.key: core.original or core for core in shown if not core.added}
    first = next(iter(cores.values()), None)
    images = [s for s in scans if (s.entry.source or s.entry.outline) and not s.superseded]
    rows = [
        (key, c.site, str(c.grade), c.cancer_length_mm, c.involvement_percent, c.gland_ml)
        for key, c in sorted(cores.items())
    ]
    return {
        "patient": (first.patient_id if first else scans[0].entry.patient).casefold(),
        "centre": first.centre.casefold() if first else "",
        "label": first.biopsy.casefold() if first else "",
        "date": first.date if first else "",
        "images": digest(
            sorted((s.id or 0, s.entry.core.key if s.entry.core else "") for s in images)
        ),
        "table": digest(rows),
    }


def sealed(parts: Mapping[str, str]) -> str:
    return json.dumps(parts, sort_keys=True)


def had_no_outline(signed: str) -> bool:
    """Whether a signature was made with no gland outline on show."""
    return sealed({"outline": "none"})[1:-1] in signed


def orientation_in(signed: str) -> str | None:
    """The letters of the main image's axes when it was signed, if the signature holds them."""
    return (_parts_of(signed) or {}).get("orientation")


def _parts_of(signed: str) -> Parts | None:
    try:
        return dict(json.loads(signed))
    except (ValueError, TypeError):
        return None


def check_is_current(signed: str, scans: Sequence[Scan]) -> None:
    """Refuse a signature that was made on a window which still showed an earlier table."""
    now = stored_parts(scans) if scans else {}
    if differences(signed, {part: now[part] for part in ("patient", "table") if part in now}):
        raise SignOffError(
            "this biopsy has changed since it was opened. Choose File > Show everything, check "
            "it, and sign off again"
        )


def differences(signed: str, now: Mapping[str, str]) -> list[str]:
    """Name the parts that changed since signing. A part that either side lacks is not compared."""
    if (then := _parts_of(signed)) is None:
        return ["the signature itself"]

    def differs(part: str) -> bool:
        if part in _MAY_BE_FILLED_IN and not (then[part] and now[part]):
            return False
        if part == "date":
            return not may_be_same_day(str(then[part]), now[part])
        return bool(then[part] != now[part])

    return list(dict.fromkeys(_NAMES[p] for p in _NAMES if p in then and p in now and differs(p)))
