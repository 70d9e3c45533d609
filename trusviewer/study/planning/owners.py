"""Asks about what is filed under the first holder of a shared id only because it has that id."""

import json
from collections.abc import Sequence

from trusviewer.domain.plurals import count_of
from trusviewer.study import moving
from trusviewer.study.contents import Contents
from trusviewer.study.headers import people_in
from trusviewer.study.plan import Answers, Plan
from trusviewer.study.planning.evidence import Listing
from trusviewer.study.planning.images import place_of
from trusviewer.study.planning.shared_ids import SharedIds
from trusviewer.study.rows import BiopsyRow, ImageRow, PairingRule, PatientRow

_COMPLETED = (
    " Its latest rows do not give its date, which came from earlier ones. If only the latest "
    "are another person's, undo their import, add his images, and then add that table again."
)


class Owners:
    def __init__(self, contents: Contents, plan: Plan, answers: Answers) -> None:
        self._contents, self._plan, self._answers = contents, plan, answers
        self._shared = SharedIds(contents)

    def ask(self, patient: PatientRow, just_split: bool) -> None:
        """Ask about all that a patient has if his id is newly shared, or else about new images."""
        if just_split:
            self._shared = SharedIds(self._contents)
        holders = self._shared.holders(patient.centre, patient.code)
        if holders[:1] == [patient]:
            if just_split:
                self._ask_about_biopsies(holders)
            self._ask_about_images(holders, just_split)

    def _ask_about_biopsies(self, holders: Sequence[PatientRow]) -> None:
        """A biopsy may be anyone's, unless its rows' series or day is only the first holder's."""
        contents, plan, first = self._contents, self._plan, holders[0]
        for biopsy in contents.numbered_biopsies(first.id):
            own = [contents.images[n] for n in people_in(contents, contents.images_of(biopsy.id))]
            listed = self._as_listed(biopsy)
            is_his = listed and (
                (listed.series_uid and any(row.series_uid == listed.series_uid for row in own))
                or self._shared.scanned_on(holders, listed.date) == [first]
            )
            if own and (is_his or biopsy.listed_in is None):
                continue
            owner = self._shared.ask_owner(
                plan,
                self._answers,
                holders,
                contents.cores_of(biopsy.id),
                contents.table_path(biopsy.listed_in),
                _COMPLETED if listed and listed.date != biopsy.date else "",
            )
            if owner and owner != first:
                for row in own:
                    plan.changes += moving.plan_image_move(
                        contents, row.id, first.name, None
                    ).changes
                contents.biopsies.put(listed or biopsy)
                plan.changes += moving.plan_biopsy_move(contents, [biopsy.id], owner.name).changes

    def _as_listed(self, biopsy: BiopsyRow) -> BiopsyRow | None:
        """A biopsy without the date and series that its latest rows lacked. None if not known."""
        if table := self._contents.tables.get(biopsy.listed_in):
            cores, digests = self._contents.listed_cores(biopsy.id), json.loads(table.listed)
            undated = biopsy._replace(date="", series_uid="")
            for row in (biopsy, undated, undated._replace(label="")):
                if Listing.stored(row, cores).digest in digests:
                    return row
        return None

    def _ask_about_images(self, holders: Sequence[PatientRow], just_split: bool) -> None:
        """One question covers a biopsy's images, since they were filed by the same evidence."""
        contents, first = self._contents, holders[0]
        groups: dict[int, list[ImageRow]] = {}
        for row in self._shared.doubtful_scans(first, holders):
            series = contents.biopsies[row.biopsy].series_uid
            is_listed = series and series == row.series_uid
            if not is_listed and (just_split or self._was_filed_unasked(row)):
                groups.setdefault(row.biopsy, []).append(row)
        for rows in groups.values():
            more = f" (and {count_of(len(rows) - 1, 'more image')})" if len(rows) > 1 else ""
            path = place_of(contents.entry_of(rows[0]))
            text = f"Whose is {path}{more}? No name or date of birth in it settles that."
            owner = self._shared.ask_whose(
                self._plan, self._answers, holders, rows[0].name, rows[0].date, text
            )
            if owner and owner != first:
                for row in rows:
                    moved = moving.plan_image_move(contents, row.id, owner.name, None)
                    self._plan.changes += moved.changes

    def _was_filed_unasked(self, row: ImageRow) -> bool:
        """Whether this plan gave an image its patient, and the user has not chosen its biopsy."""
        contents = self._contents
        if contents.listed_cores(row.biopsy) and (
            row.pairing == PairingRule.USER or contents.biopsies[row.biopsy].listed_in is None
        ):
            return False
        if (old := contents.images.earlier.get(row.id, row)) is None:
            return True
        was = contents.biopsies.earlier.get(old.biopsy) or contents.biopsies.get(old.biopsy)
        return not was or was.patient != contents.biopsies[row.biopsy].patient
