"""Enters a listed biopsy in the study's contents, as a new one or as a correction."""

from collections.abc import Collection, Sequence
from functools import cached_property

from trusviewer.domain.core import Core
from trusviewer.domain.dates import possible_dates
from trusviewer.domain.statements import Statements
from trusviewer.study import drawn_cores, wording
from trusviewer.study.contents import Contents
from trusviewer.study.plan import KEEP, NONE, WITHDRAW, Answers, Ask, ChangeKind, Plan, Question
from trusviewer.study.planning.cores import CoreMatch
from trusviewer.study.planning.evidence import Listing, loose_centre, loose_id
from trusviewer.study.planning.shared_ids import SharedIds
from trusviewer.study.planning.sites import as_stored, reword_sites
from trusviewer.study.rows import BiopsyRow, CoreRow, CoreValues, PatientRow


class BiopsyWriter:
    def __init__(self, contents: Contents, plan: Plan, answers: Answers) -> None:
        self._contents, self._plan, self._answers = contents, plan, answers
        self.shared_ids = SharedIds(contents)
        self.renamed: dict[int, str] = {}
        """The former patient id of each biopsy that its table now gives to another patient."""

    @cached_property
    def _keys(self) -> set[str]:
        contents = self._contents
        drawn = {key for facts in contents.facts.values() for key in facts.tracks}
        return drawn | {row.key for row in contents.cores} | {s.core for s in contents.statements}

    def add(
        self, cores: Sequence[Core], table_id: int | None, patient: PatientRow | None = None
    ) -> int:
        contents, first = self._contents, cores[0]
        patient = patient or contents.enrol(first.centre, first.patient_id)
        listed = first.centre, first.patient_id, first.biopsy, first.date, first.series_uid
        biopsy = contents.biopsies.put(
            BiopsyRow(contents.biopsies.next_id, patient.id, table_id, *listed)
        )
        for position, core in enumerate(cores):
            self.add_core(biopsy.id, core, position)
        self._plan.tell(ChangeKind.ADD, patient.name, f"new {wording.biopsy(contents, biopsy.id)}")
        return biopsy.id

    def add_core(self, biopsy_id: int, core: Core, position: int, name: str = "") -> CoreRow:
        """Add a core under a key unique in the study, so no track can pass to another's core."""
        row_id, key = self._contents.cores.next_id, core.key
        if key in self._keys:
            key = f"{core.core_id}#{row_id}"
        self._keys.add(key)
        row = CoreRow.of(row_id, biopsy_id, core, position)
        return self._contents.cores.put(row._replace(key=key, name=name or core.core_id))

    def add_from_file_name(self, core: Core) -> tuple[int, str]:
        """Add a core known only from a frame's name, and return its (biopsy id, key).

        A second frame of the same core starts another biopsy.
        """
        contents = self._contents
        patient = contents.enrol(core.centre, core.patient_id)
        if holders := self.shared_ids.holders(core.centre, core.patient_id):
            owner = self.shared_ids.ask_owner(self._plan, self._answers, holders, [core], None)
            patient = owner or patient
        for biopsy in contents.numbered_biopsies(patient.id):
            listed = contents.listed_cores(biopsy.id)
            if biopsy.listed_in is None and all(each.name != core.core_id for each in listed):
                return biopsy.id, self.add_core(biopsy.id, core, len(listed)).key
        biopsy_id = self.add([core], None, patient)
        return biopsy_id, contents.listed_cores(biopsy_id)[0].key

    def regrade(self, old: CoreRow, core: Core) -> None:
        """Update a core whose frame has been renamed with another grade."""
        if changed := wording.differences(old.values, values := CoreValues.of(core)):
            self._contents.cores.update(old.id, **values._asdict())
            patient = self._contents.patient_of(old.biopsy).name
            self._plan.tell(ChangeKind.CHANGE, patient, f"core {old.name}: {'; '.join(changed)}")

    def correct(
        self,
        biopsy_id: int,
        cores: Sequence[Core],
        table_id: int,
        moved: Collection[CoreValues],
        may_be_in_order: bool,
    ) -> None:
        """Update a stored biopsy to match `cores`. `moved` holds rows now under other biopsies."""
        contents, old = self._contents, self._contents.listed_cores(biopsy_id)
        as_listed, cores = cores, as_stored(cores, old)
        self._correct_heading(contents.biopsies[biopsy_id], cores[0], table_id)
        patient = contents.patient_of(biopsy_id).name
        number = wording.biopsy_number(contents, biopsy_id)
        asked = len(self._plan.questions)
        match = self._match(biopsy_id, old, cores, may_be_in_order)
        gone, of_biopsy = match.unmatched, f"of {wording.biopsy(contents, biopsy_id)}"
        rows = dict(zip(old, Listing.stored(contents.biopsies[biopsy_id], old).rows, strict=True))
        lost = sum(rows[core] not in moved for core in gone)
        blanked = sum(bool(was.grade) and cores[n].grade is None for n, was in match.pairs.items())
        if blanked > max(len(old) / 2, 1):
            if not self.may_withdraw(biopsy_id, f"the grades of {blanked} cores {of_biopsy}"):
                return
        elif lost > len(old) / 2 and all(each.given for each in self._plan.questions[asked:]):
            what = f"{len(gone)} of the {len(old)} cores {of_biopsy}"
            gone = gone if self.may_withdraw(biopsy_id, what) else []
        where = f"biopsy {number}, " if number else ""
        names = {core.name for core in contents.cores.of(biopsy_id)}
        revived = self._revived(biopsy_id, cores, match.free_rows)
        for position, core in enumerate(cores):
            values, was = CoreValues.of(core), match.pairs.get(position) or revived.get(position)
            name = was.name if was and was.numbered and core.numbered else core.core_id
            while not was and core.numbered and name in names:
                name += "+"
            names.add(name)
            if was:
                now = was._replace(
                    name=name, numbered=core.numbered, position=position, withdrawn=False
                )
                contents.cores.put(now._replace(**values._asdict()))
            else:
                self.add_core(biopsy_id, core, position, name)
            if not was or was.withdrawn:
                drawn_cores.await_matching(contents, contents.statements.of(biopsy_id))
                # A core that joins a stored biopsy changes its findings.
                self._plan.tell(
                    ChangeKind.CHANGE, patient, f"{where}new core ({wording.core(values)})"
                )
            elif changed := wording.differences(was.values, values) + _renaming(was, core):
                text = f"{where}core {position + 1} ({was.site or 'no site'}): {'; '.join(changed)}"
                self._plan.tell(
                    ChangeKind.CHANGE, patient, text + self._overtaken(biopsy_id, was.key)
                )
        for row in gone:
            self.withdraw_core(row, where)
        reword_sites(contents, self._plan, biopsy_id, as_listed, old)

    def may_withdraw(self, biopsy_id: int, what: str) -> bool:
        patient = self._contents.patient_of(biopsy_id).name
        subject = f"{patient}/{wording.biopsy_number(self._contents, biopsy_id)}"
        question = Question(
            Ask.MISSING,
            subject,
            f"The table no longer lists {what} of patient {patient}.",
            {KEEP: "keep them in the study", WITHDRAW: "withdraw them"},
        )
        return self._plan.ask(question, self._answers) == WITHDRAW

    def withdraw_core(self, core: CoreRow, where: str = "") -> None:
        contents = self._contents
        contents.cores.update(core.id, withdrawn=True)
        text = f"{where}core withdrawn ({wording.core(core.values)})"
        if core.key in self.keys_with_entries(core.biopsy):
            text += "; its readers' entries are set aside with it"
        self._plan.tell(ChangeKind.WITHDRAW, contents.patient_of(core.biopsy).name, text)

    def keys_with_entries(self, biopsy_id: int) -> set[str]:
        """Return the keys of cores with a statement or drawn track; "" is the whole biopsy."""
        contents = self._contents
        drawn = (contents.facts[image.id].tracks for image in contents.images.of(biopsy_id))
        return {row.core for row in contents.statements.of(biopsy_id)}.union(*drawn)

    def _overtaken(self, biopsy_id: int, key: str) -> str:
        if log := self._contents.log_of(biopsy_id):
            (core,) = (each for each in self._contents.cores_of(biopsy_id) if each.key == key)
            if stale := Statements(log).overtaken(core):
                return f". A reader had entered {', '.join(str(said.value) for said in stale)}"
        return ""

    def _correct_heading(self, old: BiopsyRow, core: Core, table_id: int) -> None:
        contents, was = self._contents, self._contents.patient_of(old.id)
        new = old._replace(
            listed_in=table_id, listed_centre=core.centre, listed_code=core.patient_id
        )
        new = new._replace(
            label=core.biopsy or old.label,
            date=core.date if _says_more(core.date, old.date) else old.date,
            series_uid=core.series_uid or old.series_uid,
        )
        other_id = loose_id(core.patient_id) != loose_id(old.listed_code)
        other_centre = core.centre and loose_centre(core.centre) != loose_centre(old.listed_centre)
        gains_zeros = len(core.patient_id) > len(old.listed_code)
        if other_id or other_centre or gains_zeros:
            # The user may have moved it to another patient, which a new centre does not undo.
            code = core.patient_id if other_id or was.code == old.listed_code else was.code
            named = PatientRow(was.id, core.centre or was.centre, code)
            is_alone = len(contents.biopsies.of(was.id)) == 1
            if (is_alone or not (other_id or was.centre)) and not contents.patient_named(
                named.name
            ):
                contents.put_patient(named)
            else:
                new = new._replace(patient=contents.enrol(named.centre, named.code).id)
        contents.biopsies.put(new)
        patient = contents.patient_of(old.id).name
        if patient != was.name:
            self._plan.tell(ChangeKind.MOVE, patient, f"was listed as patient {was.name}")
        if other_id:
            self.renamed[old.id] = was.code
        pairs = {"biopsy id": (old.label, new.label), "date": (old.date, new.date)}
        for name, (before, after) in (pairs | {"series": (old.series_uid, new.series_uid)}).items():
            if before != after:
                self._plan.tell(
                    ChangeKind.CHANGE, patient, f"{name} from {before or 'none'} to {after}"
                )

    def _match(
        self, biopsy_id: int, old: Sequence[CoreRow], new: Sequence[Core], may_be_in_order: bool
    ) -> CoreMatch:
        contents = self._contents
        framed = {image.core for image in contents.images_of(biopsy_id) if image.core}
        match = CoreMatch(old, new, framed, may_be_in_order)
        at_stake = self.keys_with_entries(biopsy_id) | framed
        patient = contents.patient_of(biopsy_id).name
        number = wording.biopsy_number(contents, biopsy_id)
        for core in match.unmatched:
            if core.key in at_stake and (rows := match.candidates(core)):
                answers = {
                    str(n + 1): f"its row {n + 1}: {wording.core(CoreValues.of(new[n]))}"
                    for n in rows
                }
                question = Question(
                    Ask.CORE,
                    f"{patient}/{number}/{old.index(core) + 1}",
                    f"Core {old.index(core) + 1} of patient {patient} "
                    f"({wording.core(core.values)}) has a reader's entry or a frame, and it is "
                    "not certain which of the biopsy's rows it is now.",
                    answers | {NONE: "none of them; withdraw it"},
                )
                if (answer := self._plan.ask(question, self._answers)) in answers:
                    match.pairs[int(answer or 0) - 1] = core
        match.pair_the_rest([core for core in match.unmatched if core.key not in at_stake])
        return match

    def _revived(self, biopsy_id: int, new: Sequence[Core], rows: list[int]) -> dict[int, CoreRow]:
        """Map each row that comes back exactly as it was withdrawn to its withdrawn core."""
        withdrawn = [core for core in self._contents.cores.of(biopsy_id) if core.withdrawn]

        def fits(n: int, core: CoreRow) -> bool:
            return CoreValues.of(new[n]) == core.values and (
                new[n].numbered or new[n].core_id == core.name
            )

        pairs = [(n, core) for n in rows for core in withdrawn if fits(n, core)]
        return {
            n: core for n, core in pairs if sum(m == n or other is core for m, other in pairs) == 1
        }


def _says_more(new: str, old: str) -> bool:
    """Whether a date should replace the stored one, and is not just a vaguer way to write it."""
    days, old_days = possible_dates(new), possible_dates(old)
    return bool(new) and not (old_days and (not days or days > old_days))


def _renaming(old: CoreRow, new: Core) -> list[str]:
    renamed = not (old.numbered or new.numbered) and old.name != new.core_id
    return [f"id from {old.name} to {new.core_id}"] if renamed else []
