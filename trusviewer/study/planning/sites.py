"""`Left apex` and `LAM` are one place in two wordings, and a sign-off covers the wording."""

from collections.abc import Sequence
from dataclasses import replace

from trusviewer.domain.core import Core, differ_in_wording, site_codes
from trusviewer.domain.statements import Statements, Topic
from trusviewer.study.contents import Contents
from trusviewer.study.plan import ChangeKind, Plan
from trusviewer.study.rows import CoreRow, CoreValues


def as_stored(cores: Sequence[Core], stored: Sequence[CoreRow]) -> list[Core]:
    """Return a table's cores with each place in the wording that the study has for it."""
    sites = [row.site for row in stored]
    known = dict(zip(site_codes(sites), sites, strict=True))
    codes = site_codes([core.site for core in cores])
    return [
        core if core.site in sites else replace(core, site=known.get(code, core.site))
        for core, code in zip(cores, codes, strict=True)
    ]


def reword_sites(
    contents: Contents,
    plan: Plan,
    biopsy_id: int,
    cores: Sequence[Core],
    before: Sequence[CoreRow] = (),
) -> None:
    """Give stored cores their table's wording, except where a reader signed or corrected it.

    `before` holds the rows before a correction. One that changed them has spoilt the sign-off.
    """
    rows = contents.listed_cores(biopsy_id)
    differing = [
        (row, core.site)
        for row, core in zip(rows, cores, strict=False)
        if differ_in_wording(row.site, core.site)
    ]
    if not differing or (
        _signed_values(before or rows) == _signed_values(rows) and _is_signed(contents, biopsy_id)
    ):
        return
    said, patient = Statements(contents.log_of(biopsy_id)), contents.patient_of(biopsy_id).name
    for row, site in differing:
        if not said.latest(row.key, Topic.SITE):
            contents.cores.update(row.id, site=site)
            plan.tell(
                ChangeKind.CHANGE, patient, f"core {row.name}: site from {row.site} to {site}"
            )


def _signed_values(rows: Sequence[CoreRow]) -> dict[str, CoreValues]:
    return {row.key: row.values._replace(age_years=None) for row in rows}


def _is_signed(contents: Contents, biopsy_id: int) -> bool:
    """An examination's sign-off may be held by another of its images, which has no cores."""
    biopsies = contents.biopsies.of(contents.patient_of(biopsy_id).id)
    holders = (b.id for b in biopsies if b.id == biopsy_id or not contents.listed_cores(b.id))
    return any(Statements(contents.log_of(each)).standing(Topic.SIGNED) for each in holders)
