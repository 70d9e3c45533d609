"""Finds each of another study's images, biopsies and cores in this one, or adds it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from trusviewer.domain.core import differ_in_wording, site_key
from trusviewer.domain.dates import dates_differ
from trusviewer.domain.progress import Progress
from trusviewer.formats.digest import Identity
from trusviewer.study import links, moving, wording
from trusviewer.study.combining.combination import OURS, SKIP, THEIRS, Combination
from trusviewer.study.combining.patients import PatientMatcher
from trusviewer.study.contents import Contents
from trusviewer.study.planning.images import ImageIdentities
from trusviewer.study.rows import BiopsyRow, CoreRow, CoreValues, ImageRow, PairingRule, PatientRow
from trusviewer.study.scans import export_name


@dataclass
class Place:
    """Where one of the other study's biopsies is in this study."""

    biopsy: int
    subject: str
    images: dict[int, int] = field(default_factory=dict)
    """This study's image ids, by the other's."""
    core_keys: dict[str, str] = field(default_factory=dict)
    """This study's keys, by the other's."""
    shown_core: str | None = None
    """The core that it is the frame of here, if it is a frame by itself in the other study."""


def match_images(
    ours: Contents, theirs: Contents, identities: ImageIdentities, progress: Progress
) -> tuple[dict[int, int], dict[int, int]]:
    """Our image ids by theirs: those matched by content, and those by name, size and patient.

    The second is for images that cannot be read.
    """
    free = {image.id: image for image in ours.images if image.links != links.NO_FILES}
    wanted = [image for image in theirs.images if image.links != links.NO_FILES]
    matched: dict[int, int] = {}
    by_name: dict[int, int] = {}

    def identity(contents: Contents, image: ImageRow, read: bool) -> Identity | None:
        known = contents.facts[image.id].identity
        if known and known.digest:
            return known
        source = contents.entry_of(image).source if read and not image.superseded else None
        return identities.read(source) if source else None

    def keys(contents: Contents, image: ImageRow, read: bool) -> list[object]:
        known = identity(contents, image, read)
        return [key for key in (known.digest, known.content) if key] if known else []

    def listing(contents: Contents, image: ImageRow) -> object:
        known, patient = contents.facts[image.id].identity, contents.patient_of(image.biopsy)
        return image.name, image.file_name, known and known.stamp[1], patient.name.casefold()

    for read in (False, True):
        index = defaultdict(list)
        for number, own in enumerate(free.values() if wanted else ()):
            progress(number / len(free) if read else 0)
            for key in (*keys(ours, own, read), listing(ours, own)):
                index[key].append(own)
        for image in wanted:
            known, listed = keys(theirs, image, read), listing(theirs, image)
            found = [own for key in known for own in index[key]]
            if read:
                found += [own for own in index[listed] if not (known and keys(ours, own, read))]
            if found := [own for own in found if own.id in free]:
                own = max(found, key=lambda each: listing(ours, each) == listed)
                is_sure = known and keys(ours, own, read)
                (matched if is_sure else by_name)[image.id] = free.pop(own.id).id
        wanted = [image for image in wanted if image.id not in matched]
    return matched, by_name


class CaseMatcher:
    def __init__(
        self,
        ours: Contents,
        theirs: Contents,
        matched: dict[int, int],
        by_name: dict[int, int],
        plan: Combination,
    ) -> None:
        self._ours, self._theirs, self._plan = ours, theirs, plan
        self._patients = (matcher := PatientMatcher(ours, theirs, matched)).match(plan)
        self.confirmed_patients = matcher.confirmed
        self._matched = matched | {
            n: own for n, own in by_name.items() if not self._is_renamed(theirs.images[n].biopsy)
        }
        self._used: set[int] = set()

    def _patient_of(self, their_biopsy: int) -> PatientRow:
        """One of their biopsies' patient, with the centre and id that he has here."""
        patient = self._theirs.patient_of(their_biopsy)
        return self._patients.get(patient.id, patient)

    def _is_renamed(self, their_biopsy: int) -> bool:
        names = self._patient_of(their_biopsy).name, self._theirs.patient_of(their_biopsy).name
        return names[0].casefold() != names[1].casefold()

    def place(self, biopsy: BiopsyRow) -> Place | None:
        """Find or add one of their biopsies with its cores and images. None if it is left out."""
        ours, theirs = self._ours, self._theirs
        images = [each for each in theirs.images.of(biopsy.id) if each.links != links.NO_FILES]
        known = {i.id: ours.images[self._matched[i.id]] for i in images if i.id in self._matched}
        subject = export_name(images[0].id) if images else f"biopsy{biopsy.id}"
        if (why := self._contradiction(biopsy, known)) and self._plan.ask(
            subject, why, {OURS: "bring its work to where it is here", SKIP: "leave it out"}
        ) != OURS:
            return None
        place = Place(self._biopsy(biopsy, list(known.values())), subject)
        self._used.add(place.biopsy)
        for core in theirs.cores.of(biopsy.id):
            place.core_keys[core.key] = self._core(core, place)
        for image in images:
            core_key = place.core_keys.get(image.core or "")
            own = known.get(image.id) or self._add_image(image, place.biopsy, core_key)
            place.images[image.id] = own.id
            stands_alone = own.biopsy != place.biopsy and not ours.cores.of(own.biopsy)
            if stands_alone and (why := moving.obstacle(ours, own.id, place.biopsy)):
                self._plan.notes.append(f"{own.name} stays a case by itself: {why}")
            elif stands_alone:
                moving.move_image(ours, own.id, place.biopsy, core_key)
                self._plan.counts["Images joined to a biopsy"] += 1
            elif len(images) == 1 and not place.core_keys:
                place.shown_core = own.core
        self._take_patient(biopsy, place)
        return place

    def _contradiction(self, biopsy: BiopsyRow, known: dict[int, ImageRow]) -> str:
        """How the studies differ on whose images these are, or on which cores they show."""
        ours, theirs = self._ours, self._theirs
        patient = self._patient_of(biopsy.id).name
        for image_id, own in known.items():
            here = ours.patient_of(own.biopsy).name
            if here and patient and here.casefold() != patient.casefold():
                return f"{own.name} is patient {here}'s here, and {patient}'s in the other study."
            cores = _core_name(ours, own), _core_name(theirs, theirs.images[image_id])
            if all(cores) and cores[0] != cores[1]:
                return "{} shows core {} here, and {} in the other study.".format(own.name, *cores)
        if len({own.biopsy for own in known.values() if ours.cores.of(own.biopsy)}) > 1:
            return f"One biopsy of patient {patient} in the other study is several biopsies here."
        return ""

    def _biopsy(self, biopsy: BiopsyRow, known: list[ImageRow]) -> int:
        ours, theirs = self._ours, self._theirs
        homes = Counter(own.biopsy for own in known)
        if listed := [n for n, _ in homes.most_common() if ours.cores.of(n)]:
            return listed[0]
        names = {core.name for core in theirs.cores.of(biopsy.id)}
        if homes and not names:
            return next(iter(homes))
        patient = self._patients.get(biopsy.patient or 0)
        patient = patient and ours.enrol(patient.centre, patient.code)
        for own in ours.biopsies.of(patient.id) if patient and names else ():
            if (
                own.id not in self._used
                and (own.label, own.series_uid) == (biopsy.label, biopsy.series_uid)
                and not dates_differ(own.date, biopsy.date)
                and names & {core.name for core in ours.cores.of(own.id)}
                and self._is_told_apart(own, biopsy)
            ):
                return own.id
        self._plan.counts["Biopsies added"] += bool(names)
        row = biopsy._replace(id=ours.biopsies.next_id, patient=patient.id if patient else None)
        return ours.biopsies.put(row._replace(listed_in=self._table(biopsy))).id

    def _is_told_apart(self, own: BiopsyRow, biopsy: BiopsyRow) -> bool:
        """Whether a date, an id, or else their table's name says that two biopsies are one."""
        if biopsy.label or biopsy.series_uid or (biopsy.date and own.date):
            return True
        tables = self._ours.tables.get(own.listed_in), self._theirs.tables.get(biopsy.listed_in)
        return len({table.name if table else "" for table in tables}) == 1

    def _table(self, biopsy: BiopsyRow) -> int | None:
        ours, table = self._ours, self._theirs.tables.get(biopsy.listed_in)
        if table is None:
            return None
        path = self._theirs.table_path(table.id)
        for own in ours.tables:
            if (own.name, ours.table_path(own.id)) == (table.name, path):
                return own.id
        place = links.place_of(path, ours.folder) if path else ""
        return ours.tables.put(table._replace(id=ours.tables.next_id, place=place, listed="{}")).id

    def _core(self, core: CoreRow, place: Place) -> str:
        ours, plan = self._ours, self._plan
        held = ours.cores.of(place.biopsy)
        free = [each for each in held if each.key not in place.core_keys.values()]
        if (own := _same_core(core, free)) is None:
            key, taken = core.key, {each.key for each in held}
            while key in taken:
                key += "+"
            row = core._replace(id=ours.cores.next_id, biopsy=place.biopsy, key=key)
            plan.counts["Cores added"] += 1
            return ours.cores.put(row._replace(position=max(core.position, len(held)))).key
        if core.withdrawn or own.withdrawn:
            return own.key
        pairs = dict(
            zip(CoreValues._fields, zip(own.values, core.values, strict=True), strict=True)
        )
        new = {name: b for name, (a, b) in pairs.items() if a != b and b not in (None, "")}
        if differ_in_wording(own.site, core.site):
            new.pop("site", None)
        filled = {name: b for name, b in new.items() if pairs[name][0] in (None, "")}
        if new != filled:
            patient = ours.patient_of(place.biopsy).name
            changes = "; ".join(wording.differences(own.values, core.values))
            text = f"Patient {patient}, core {own.name}: the other study's table changes {changes}."
            ways = {OURS: "keep this study's row", THEIRS: "take the other's"}
            taken_whole = plan.ask(f"{place.subject}/{own.name}", text, ways, True) == THEIRS
            filled = new if taken_whole else {}
        plan.counts["Cores changed"] += bool(filled)
        return ours.cores.update(own.id, **filled).key

    def _add_image(self, image: ImageRow, biopsy_id: int, core_key: str | None) -> ImageRow:
        ours, entry = self._ours, self._theirs.entry_of(image)
        row = image._replace(id=ours.images.next_id, biopsy=biopsy_id, core=core_key)
        if self._is_renamed(image.biopsy):  # Its name and header fit the other man as well.
            row = row._replace(pairing=PairingRule.USER)
        self._plan.counts["Images added"] += 1
        if identity := self._theirs.facts[image.id].identity:
            ours.identified[row.id] = identity
        return ours.images.put(row._replace(links=links.links_of(entry, ours.folder)))

    def _take_patient(self, biopsy: BiopsyRow, place: Place) -> None:
        ours, patient = self._ours, self._patients.get(biopsy.patient or 0)
        if patient and ours.biopsies[place.biopsy].patient is None:
            ours.biopsies.update(place.biopsy, patient=ours.enrol(patient.centre, patient.code).id)
            self._plan.counts["Images given their patient"] += 1


def _same_core(core: CoreRow, among: list[CoreRow]) -> CoreRow | None:
    """A core that has only its row's number for an id goes by its site before that number."""
    named = [each for each in among if each.name == core.name]
    at_site = [each for each in among if site_key(each.site) == site_key(core.site)]
    found = [each for each in at_site if each.key == core.key and (each in named or core.numbered)]
    found += [each for each in at_site if each in named]
    if core.numbered and core.site and len(at_site) == 1:
        found += at_site
    return next(iter(found + named), None)


def _core_name(contents: Contents, image: ImageRow) -> str:
    return next((c.name for c in contents.cores.of(image.biopsy) if c.key == image.core), "")
