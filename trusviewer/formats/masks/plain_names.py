"""Names and codes for a de-identified export, which hold nothing that could name a patient."""

import re
from functools import cache

from trusviewer.domain.label import KINDS

_WORDS = """
    lesion target tumour tumor cancer nodule focus index suspicious hypoechoic hyperechoic cyst
    calcification left right midline bilateral base basal mid middle apex apical anterior posterior
    medial lateral peripheral transition central zone pz tz cz afs fibromuscular stroma prostate
    gland median lobe urethra seminal vesicle bladder neck rectum rectal wall capsule structure
    segment ruler width height length depth diameter thickness distance of to from the and
"""
_MAX_NUMBER = 20


def plain_or(name: str, otherwise: str) -> str:
    """`name` if it has only anatomical words, and perhaps a small number last: `Left apex 2`."""
    found = re.fullmatch(r"([A-Za-z][A-Za-z _,-]*?)(?:[ _]?([1-9][0-9]?))?", name)
    if found and int(found[2] or 0) <= _MAX_NUMBER:
        words = set(re.findall("[a-z]+", found[1].lower()))
        return name if words.issubset(_WORDS.split()) else otherwise
    return otherwise


def standard_code(code: str) -> str:
    """A SNOMED CT code in the standard's own words. Any other code may be typed, and is dropped."""
    scheme, value = (*code.split("^"), "")[:2]
    if code in KINDS.values():
        return code
    meaning = _meanings().get(value) if scheme == "SCT" else None
    return f"SCT^{value}^{meaning}" if meaning else ""


@cache
def _meanings() -> dict[str, str]:
    """The shortest meaning of each code that DICOM uses."""
    from pydicom.sr.codedict import codes

    concepts = sorted(codes.SCT.concepts.values(), key=lambda each: -len(each.meaning))
    return {each.value: each.meaning for each in concepts}
