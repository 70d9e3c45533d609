"""What the headings of a biopsy table mean."""

import re
from itertools import product

from trusviewer.formats.tables.sheets import column_key
from trusviewer.formats.tables.table_choices import FIELDS, TRACK

CHOSEN, SPECIFIER, OWN, COMMON = range(4)
"""The ranks of headings. Of two columns for one field, the one of lower rank is read."""


def _joined(*parts: str) -> str:
    return "|".join(" ".join(words) for words in product(*(part.split("|") for part in parts)))


_NUMBER = "id|no|nr|num|number|code"
_TUMOUR = "cancer|tumour|tumor|carcinoma"
_OWN = {
    "core_id": "core",
    "patient_id": "patient|Patient Number",
    "centre": "center",
    "site": "loc|location|Core Label",
    "grade": "gleason|gleason score",
    "grade_group": "isup|isup grade|isup grade group",
    "primary_grade": "Primary Gleason",
    "secondary_grade": "Secondary Gleason",
    "involvement_percent": "pct_cancer|involvement|involvement (%)|% Cancer in Core",
    "psa": "PSA (ng/mL)",
    "age": "age (years)",
    "series_uid": "Series Instance UID (US)",
    "biopsy_date": "date of biopsy",
    "gland_ml": "Prostate Volume (CC)|prostate volume (mL)|prostate volume",
    **{name: f"Bx {name} (US Coord)" for name in TRACK},
}
_COMMON = {
    "patient_id": (
        "MRN|patient MRN|PID|subject|participant|patient identifier",
        _joined("patient|pat|pt|subject|participant|medical record|NHS", _NUMBER),
        "hospital number|hospital no",
    ),
    "core_id": ("core_specifier",),
    "centre": ("hospital|institution|hospital name|centre name|center name|centre id|center id",),
    "biopsy_date": (
        _joined("date|biopsy date|date of biopsy|bx date", "|dd/mm/yyyy|mm/dd/yyyy|yyyy-mm-dd"),
        "procedure date|date of procedure|collection date|date taken",
    ),
    "site": (_joined("biopsy|core|specimen|sample", "site|location"), "sextant"),
    "side": ("laterality",),
    "targeted": ("core type|targeted core",),
    "grade": ("gleason sum|gleason grade|gleason total|total gleason|GS",),
    "grade_group": (
        "GG|GGG|ISUP GG|ISUP group|ISUP score|gleason group",
        "Gleason Grade Group|WHO grade group|Grade Group (ISUP)",
    ),
    **{
        f"{order}_grade": (
            _joined(order, "|pattern|gleason pattern|gleason grade"),
            _joined("gleason|gleason pattern", f"{order}|{number}"),
            f"gleason {order} pattern",
        )
        for number, order in enumerate(("primary", "secondary"), 1)
    },
    "diagnosis": ("histology|pathology|histopathology", _joined("pathology|histology", "result")),
    "involvement_percent": (
        _joined(f"{_TUMOUR}|core", "involvement", "|%|percent|fraction"),
        _joined(_TUMOUR, "%|percent|percentage|fraction"),
        _joined("%|percent", f"{_TUMOUR}|involvement|core involvement|involved"),
        _joined("%|percent|percentage", "core|of core", "involved|involvement"),
        _joined("%|percent|percentage", "|of", _TUMOUR, "|in core"),
        "involvement fraction",
    ),
    "cancer_length_mm": (
        _joined(_TUMOUR, "length|core length", "mm|cm"),
        _joined("length of", _TUMOUR, "mm|cm"),
    ),
    "psa": ("PSA (\u00b5g/L)|PSA (ug/L)|total PSA|serum PSA|PSA level|PSA value",),
    "age": ("patient age|age at biopsy|age at biopsy (years)|age (yrs)|age (y)|age in years",),
    "gland_ml": (_joined("gland volume", "|mL|cc"), "prostate volume (cm3)"),
    "series_uid": ("Series Instance UID",),
}
MEANINGS = {
    **{
        column_key(text): (name, COMMON)
        for name, lists in _COMMON.items()
        for text in "|".join(lists).split("|")
    },
    **{column_key(name): (name, OWN) for name in FIELDS},
    **{column_key(text): (name, OWN) for name, more in _OWN.items() for text in more.split("|")},
    "patientspecifier": ("patient_id", SPECIFIER),
}
"""For a heading's `column_key`, its field and its rank."""

PATHOLOGY_HEADING = re.compile(
    r"gleason|isup|grade|diagnos|histol|patholog|tumou?r|cancer|carcinom|malignan|involve"
)
PATHOLOGY_CELL = re.compile(
    r"\b[345] ?\+ ?[345]\b|\b(?:benign|pending|awaiting|gg ?[1-5]|gs ?\d)|carcinom|cancer|malignan",
    re.IGNORECASE,
)
VISIT_HEADING = re.compile(r"^date|date$|datum|^year|year$|visit|session|episode|timepoint")
SPECIMEN_HEADING = re.compile(
    rf"accession|^(biopsy|bx)({_NUMBER})?$|(report|result|sign|receiv|enter|entry).*date"
    r"|date.*(report|result|sign|receiv|enter|entry)|update"
)
"""Matches headings that may differ between one biopsy's cores, as well as between biopsies."""
_TCIA = re.compile(
    r"patientnumber|corelabel|pctcancerincore|seriesinstanceuid(us|mri)|prostatevolumecc"
    r"|bx(tip|base)[xyz](us|mri)coord|corefragment\dtissuelengthmm"
)
_OTHER_TABLES = {
    "a report's cores": {"tablepathology"},
    "a report's biopsies": {"psadensity", "densityvolume"},
    "exported needles": {"needle", "basei"},
    "a training folder's cases": {"case", "train"},
    "an evaluation's results": {"leftout", "tag"},
    "TCIA's list of downloads": {"collection", "seriesuid", "subjectid"},
}
_SCORE = re.compile(r"(cancer)?(score|prob|probability)|pcancer|.*probability.*|dice.*")


def leaves_benign_blank(keys: set[str]) -> bool:
    """Whether headings are TCIA's or the trial's, where blank Gleason patterns mean benign."""
    if {"primarygleason", "secondarygleason"} <= keys:
        return sum(map(is_tcia_heading, keys)) >= 2
    trials = (
        keys & {"corespecifier", "patientspecifier"}
        or len(keys & {"center", "loc", "pctcancer"}) >= 2
    )
    return {"primarygrade", "secondarygrade"} <= keys and bool(trials)


def is_tcia_heading(key: str) -> bool:
    return bool(_TCIA.fullmatch(key))


def is_other_table(keys: set[str]) -> bool:
    """Whether headings belong to a known table, such as a report, that is not a biopsy table."""
    return any(marks <= keys for marks in _OTHER_TABLES.values())


def is_score(key: str) -> bool:
    return bool(_SCORE.fullmatch(key))
