"""The study's worklist: each image with its patient and its cores, as readers have them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.readers import CONSENSUS
from trusviewer.domain.statements import ON_FRAME, WHOLE, Log, Statements, Topic, seen_by
from trusviewer.domain.volume import Review
from trusviewer.formats.choices import UserCalibration
from trusviewer.formats.digest import Stamp
from trusviewer.formats.sources import Entry
from trusviewer.study import links
from trusviewer.study.contents import Contents
from trusviewer.study.own_masks import OwnMask
from trusviewer.study.readings import Reading, adjudicated, final, why_unsettled
from trusviewer.study.records import Facts
from trusviewer.study.rows import BiopsyRow, CoreRow, ImageRow, StatementRow

UNSAVED = "unsaved"


@dataclass(frozen=True)
class Scan:
    """One case of the worklist: an image, or a biopsy's cores while no image shows them."""

    id: int | None
    """The image's row id. None for an entry that the study could not save."""
    entry: Entry
    biopsy_id: int | None = None
    """The biopsy's row id. None if unsaved, or if superseded while the biopsy has more to show."""
    review: Review = Review.UNREVIEWED
    superseded: bool = False
    """Whether the image's file has since been overwritten with another image."""
    last_edit: tuple[int, str] = (0, "")
    """The number of the image's edits that are in force, and the time of the last."""
    said: Log = ()
    """Readers' statements about the biopsy, already applied to the entry's cores."""
    choices: UserCalibration | None = None
    """The user's calibration of the image when it was last read."""
    stamp: Stamp | None = None
    """The stamp of the image's file when it was last read."""
    patient_number: int = 0
    """The number of the patient's first case, which stands for them in a spreadsheet."""
    readings: tuple[Reading, ...] = ()
    """Every reader's reading of the image. `review` and `last_edit` are those of one of them."""

    @property
    def unsettled(self) -> str:
        """Why its readers' work gives no final reading. Empty if it does, or if there is none."""
        return why_unsettled(self.readings)

    @property
    def biopsy_key(self) -> str:
        """A key that all the scans of one biopsy share, whether saved or not."""
        if self.biopsy_id:
            return str(self.biopsy_id)
        entry = self.entry
        core = entry.core or next(iter(entry.cores), None)
        if self.id is None and core and not core.added:
            return f"{UNSAVED} {core.patient, core.table, core.series_uid, core.biopsy_label}"
        return f"{UNSAVED} {self.id, entry.name, entry.source}"

    def clinical(self, said: Statements | None = None) -> Clinical:
        """A reader's PSA and age, or else the table's. `said` may be newer than the scan."""
        said, clinical = said or Statements(self.said), self.entry.clinical
        for topic in (Topic.PSA, Topic.AGE):
            if (value := said.value(WHOLE, topic)) is not None:
                clinical = replace(clinical, **{topic.value: None if value == "" else float(value)})
        return clinical

    @property
    def export_name(self) -> str:
        """A name such as `case00012`, used in place of a file name that may identify a patient."""
        return export_name(self.id or 0)

    @property
    def missing(self) -> bool:
        source = self.entry.source
        return self.superseded or (source is not None and not source.files[0].exists())


def export_name(image_id: int) -> str:
    return f"case{image_id:05d}"


def corrected(entry: Entry, said: Statements) -> Entry:
    own = entry.core if entry.core and not entry.core.added else None
    core = own and said.corrected(own)
    if not (own or entry.cores):
        core = next(iter(said.added(entry.patient, ON_FRAME)), None)
    return replace(entry, core=core, cores=tuple(map(said.corrected, entry.cores)))


def scans_of(contents: Contents, biopsy_ids: Iterable[int] | None = None) -> list[Scan]:
    """Return the scans of the given biopsies, or of all, in the order that they were added."""
    wanted = [each.id for each in contents.biopsies] if biopsy_ids is None else set(biopsy_ids)
    scans = (scan for n in wanted if n in contents.biopsies for scan in _of_biopsy(contents, n))
    return sorted(scans, key=lambda scan: scan.id or 0)


def with_patients_other_biopsies(contents: Contents, biopsy_ids: Iterable[int]) -> set[int]:
    """Extend biopsy ids with their patients' other biopsies, which numbering depends on."""
    wanted = {n for n in biopsy_ids if n in contents.biopsies}
    patients = {contents.biopsies[n].patient for n in wanted}
    return wanted | {each.id for n in patients for each in contents.numbered_biopsies(n)}


def _own_mask(facts: Facts, reader: str | None) -> OwnMask | None:
    """With no reader it is the final reading's or, until there is a reading, the only one."""
    if reader is None and (reading := final(facts.readings)):
        reader = reading.reader
    elif reader is None and len(facts.masks) == 1 and not facts.readings:
        (reader,) = facts.masks
    return facts.masks.get(reader or "")


def _log(contents: Contents, biopsy_id: int) -> Log:
    if not (log := contents.log_of(biopsy_id)):
        return log
    return seen_by(contents.reader, log, CONSENSUS if is_adjudicated(contents, biopsy_id) else None)


def is_adjudicated(contents: Contents, biopsy_id: int) -> bool:
    """Whether the consensus's drawn cores are the biopsy's, in place of any reader's."""
    whole = [contents.facts[i.id].readings for i in contents.images_of(biopsy_id) if not i.core]
    if any(reading.counts for each in whole for reading in each):
        return any(map(adjudicated, whole)) and not any(map(why_unsettled, whole))
    own = Statements(each for each in contents.log_of(biopsy_id) if each.reader == CONSENSUS)
    return bool(own.standing(Topic.ADDED))


def _of_biopsy(contents: Contents, biopsy_id: int) -> Iterator[Scan]:
    cores = contents.cores_of(biopsy_id)
    said = Statements(_log(contents, biopsy_id))
    by_key, patient = {core.key: core for core in cores}, contents.patient_of(biopsy_id)
    family = [each.id for each in contents.biopsies.of(patient.id)] or [biopsy_id]
    number = min((image.id for n in family for image in contents.images.of(n)), default=0)
    has_others = bool(cores or contents.images_of(biopsy_id))
    for image in contents.images.of(biopsy_id):
        entry = replace(contents.entry_of(image), patient=patient.name, clinical=Clinical.of(cores))
        facts = contents.facts[image.id]
        if mask := facts.masks and _own_mask(facts, contents.reader):
            entry = mask.given_to(entry, contents.folder)
        set_aside = image.superseded and has_others
        if image.links == links.NO_FILES:
            entry = replace(entry, cores=contents.cores_with_no_image(biopsy_id, cores))
            if not entry.cores:
                continue
        elif not set_aside:
            entry = replace(
                entry, core=by_key.get(image.core or ""), cores=() if image.core else cores
            )
        yield Scan(
            image.id,
            corrected(entry, said) if said.log and not set_aside else entry,
            None if set_aside else biopsy_id,
            facts.review,
            bool(image.superseded),
            facts.last_edit,
            () if set_aside else said.log,
            facts.choices,
            facts.identity.stamp if facts.identity and facts.identity.digest else None,
            number,
            facts.readings,
        )


def enter_scans(contents: Contents, scans: Sequence[Scan], logs: Mapping[int, Log]) -> None:
    """Fill empty contents with the rows for the given scans and statements, keeping their ids."""
    members: dict[int, list[Scan]] = {biopsy_id: [] for biopsy_id in logs}
    last = max([0, *logs, *(scan.biopsy_id or 0 for scan in scans)])
    for number, scan in enumerate(scans, last + 1):
        members.setdefault(scan.biopsy_id or number, []).append(scan)
    for biopsy_id, own in sorted(members.items()):
        current = [scan.entry for scan in own if not scan.superseded] or [s.entry for s in own]
        listed = [core for entry in current for core in entry.cores]
        listed += [entry.core for entry in current if entry.core]
        cores = list({c.key: c.original or c for c in listed if not c.added}.values())
        row = BiopsyRow(biopsy_id, None)
        if cores:
            first = cores[0]
            row = BiopsyRow(biopsy_id, None, None, first.centre, first.patient_id)
            row = row._replace(label=first.biopsy, date=first.date, series_uid=first.series_uid)
        if code := row.listed_code or (current[0].patient if current else ""):
            row = row._replace(patient=contents.enrol(row.listed_centre, code, exactly=True).id)
        contents.biopsies.put(row)
        for position, core in enumerate(cores):
            contents.cores.put(CoreRow.of(contents.cores.next_id, biopsy_id, core, position))
        for scan in own:
            assert scan.id is not None
            entry = scan.entry
            shown = entry.core.key if entry.core and not entry.core.added else None
            files = links.file_name(entry), links.links_of(entry, contents.folder)
            stated = "" if cores else entry.patient, entry.series_uid or row.series_uid, entry.date
            image = ImageRow(scan.id, biopsy_id, shown, entry.name, *files, *stated)
            image = image._replace(study_uid=entry.study_uid, is_volume=entry.is_volume)
            contents.images.put(image._replace(superseded=scan.superseded))
        for said in logs.get(biopsy_id, ()):
            contents.statements.put(StatementRow.of(contents.statements.next_id, biopsy_id, said))
