"""Joins the cases of one DICOM study into one report, and finds the names for its heading."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from trusviewer.domain.errors import TrusError
from trusviewer.domain.examination import Details
from trusviewer.domain.person import shared_id
from trusviewer.domain.statements import Topic
from trusviewer.formats.reading import DICOM, reader_of
from trusviewer.report.biopsy_summary import BiopsySummary
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case


def details_of(biopsy: Biopsy[Case]) -> Details:
    """What the examination's DICOM headers agree on, under what a reader entered. It reads files.

    A header counts only if it has the patient's id, so a moved image brings no other's name.
    """
    from trusviewer.formats.dicom.details import read_details

    lead, found = biopsy.lead, []
    ids = {lead.patient, *(core.patient_id for core in lead.cores.values())} - {""}
    ids |= set(map(shared_id, ids))
    for case in lead.examination_cases:
        source = case.entry.source
        if source and not case.load_error and reader_of(source.files[0]) == DICOM:
            with suppress(TrusError):  # The report says which images cannot be read.
                patient_id, details = read_details(source.files[0])
                if not ids or patient_id.casefold() in {each.casefold() for each in ids}:
                    found.append(details)
    agreed = Details.agreed(found)
    return replace(
        agreed,
        institution=lead.detail(Topic.INSTITUTION) or agreed.institution,
        operator=lead.detail(Topic.OPERATOR) or agreed.operator,
    )


def numbered_through(sheets: Sequence[BiopsySummary]) -> list[BiopsySummary]:
    """An examination's sheets, each with its cores numbered on from the last one's."""
    numbered, offset = [], 0
    for sheet in sheets:
        rows = tuple(replace(row, number=row.number + offset) for row in sheet.rows)
        lesions = tuple(
            replace(each, cores=tuple(replace(c, number=c.number + offset) for c in each.cores))
            for each in sheet.lesions
        )
        numbered.append(replace(sheet, rows=rows, lesions=lesions))
        offset += len(rows)
    return numbered


def merged(sheets: Sequence[BiopsySummary]) -> BiopsySummary:
    """The first sheet and its gland, with the others' cores, lesions, rulers and warnings."""
    first, *others = sheets
    every = [first, *map(_with_own_keys, others)]
    psas = {each.psa_ng_ml for each in others} - {None}
    takes_psa = first.psa_ng_ml is None and not first.psa_disputed and len(psas) == 1
    return replace(
        first,
        rows=tuple(row for each in every for row in each.rows),
        lesions=tuple(lesion for each in every for lesion in each.lesions),
        measurements=tuple(ruler for each in every for ruler in each.measurements),
        psa_ng_ml=psas.pop() if takes_psa else first.psa_ng_ml,
        simulated=any(each.simulated for each in every),
        hidden=any(each.hidden for each in every),
        problems=tuple(dict.fromkeys(line for each in every for line in each.problems)),
        conflicts=tuple(line for each in every for line in each.conflicts),
    )


def _with_own_keys(sheet: BiopsySummary) -> BiopsySummary:
    """Two cases may each have a `Core 1`, or a `Lesion 1`. Each is marked with its case."""

    def key(core_key: str) -> str:
        return f"{sheet.name} {core_key}"

    def name(own: str) -> str:
        return f"{own} ({sheet.image_name})"

    lesions = (
        replace(
            each,
            name=name(each.name),
            image_core=each.image_core and key(each.image_core),
            cores=tuple(replace(core, core_key=key(core.core_key)) for core in each.cores),
        )
        for each in sheet.lesions
    )
    rulers = (
        replace(each, name=name(each.name), image_core=each.image_core and key(each.image_core))
        for each in sheet.measurements
    )
    return replace(
        sheet,
        rows=tuple(replace(r, core=replace(r.core, key=key(r.core.key))) for r in sheet.rows),
        lesions=tuple(lesions),
        measurements=tuple(rulers),
        conflicts=tuple(f"In {sheet.image_name}: {line}" for line in sheet.conflicts),
    )
