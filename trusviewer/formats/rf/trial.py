"""The micro-ultrasound trial's file names: `CENTRE-NNNN_LOC_GRADE`."""

import re
from dataclasses import replace
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.errors import about
from trusviewer.domain.pathology import Grade
from trusviewer.formats.sources import stem

TRIAL_NAME = re.compile(
    r"(?P<core>(?P<patient>(?P<centre>[A-Za-z0-9]+)-\d+)_(?P<site>[LR][AMB][LM]))"
    r"(?:_(?P<grade>Benign|GS(?:[6-9]|10)))?"
)


def trial_core(path: Path) -> Core | None:
    """The core that a file's name gives, with what its `Metadata` file adds."""
    match = TRIAL_NAME.fullmatch(stem(path))
    if not (match and match["grade"]):
        return None
    grade = Grade.parse(match["grade"])
    core = Core(match["core"], match["patient"], match["centre"], match["site"], grade)
    if path.suffix.lower() != ".mat":
        return core
    from trusviewer.formats.rf.matlab import in_trial_folder, read_clinical

    if (clinical := in_trial_folder(path, "Metadata", path.name)) is None:
        return core
    with about(clinical):
        numbers = {name: value for name, value in read_clinical(clinical).items() if value > 0}
        primary, secondary = numbers.get("PrimaryGrade"), numbers.get("SecondaryGrade")
        if primary and secondary:
            grade = grade.refined_by(Grade.parse(f"{primary:g}+{secondary:g}"))
    return replace(
        core,
        grade=grade,
        involvement_percent=numbers.get("PctCancer"),
        psa_ng_ml=numbers.get("PSA"),
    )
