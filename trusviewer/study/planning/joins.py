"""Joins images to biopsies and cores, and asks where the evidence allows more than one answer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from trusviewer.domain.dates import may_be_same_day
from trusviewer.domain.plurals import count_of
from trusviewer.domain.statements import ON_VOLUME, Statements
from trusviewer.formats.discovery.pairing import BiopsyIndex, Fit, Pairing, lies_in
from trusviewer.formats.sources import Entry
from trusviewer.study import moving, rows
from trusviewer.study.contents import Contents
from trusviewer.study.plan import (
    ALONE,
    KEEP,
    SUGGESTED,
    Answers,
    Ask,
    ChangeKind,
    ImagePairing,
    Plan,
    Question,
)
from trusviewer.study.planning import evidence
from trusviewer.study.planning.images import Arrival, ImageFinder, place_of
from trusviewer.study.planning.places import Place, Places
from trusviewer.study.planning.tables import given_centre
from trusviewer.study.planning.writing import BiopsyWriter

_FAR = "it lies far from that table, and its id is short enough to be another patient's"


@dataclass
class _Image:
    id: int
    entry: Entry
    pairing: Pairing[int]
    arrived: bool
    """Whether the image is among the files being added, rather than one already stored."""
    unforeseen: Sequence[Fit[int]] = ()
    """Its fits among biopsies that the study did not have when the user left it alone."""


class Joiner:
    def __init__(
        self, contents: Contents, plan: Plan, answers: Answers, writer: BiopsyWriter
    ) -> None:
        self._contents, self._plan, self._answers, self._writer = contents, plan, answers, writer
        self._listed_now = set(plan.biopsy_ids.values())
        tabled = (row for row in contents.biopsies if row.listed_in)
        self._cores = {row.id: cores for row in tabled if (cores := contents.cores_of(row.id))}
        paths = {row.id: contents.table_path(row.id) for row in contents.tables}
        self._tables = {
            n: path for n in self._cores if (path := paths[contents.biopsies[n].listed_in or 0])
        }
        self._index = BiopsyIndex(self._cores, {n: path.parent for n, path in self._tables.items()})
        self._places = Places(contents, self._cores)
        self._new = {
            n
            for n, old in contents.biopsies.earlier.items()
            if n in self._cores
            and (old is None or _occasion(old) != _occasion(contents.biopsies[n]))
        }
        """The biopsies that this addition brings, or gives another patient, date or series."""

    def run(self, finder: ImageFinder, arrivals: Sequence[Arrival]) -> None:
        contents = self._contents
        images: dict[int, _Image] = {}
        arrivals = sorted(arrivals, key=lambda arrival: arrival.repeats is not None)
        pairings = self._pair(arrival.entry for arrival in arrivals)
        for arrival, pairing in zip(arrivals, pairings, strict=True):
            if arrival.repeats:
                arrival.copy_of = arrival.repeats.image_id
            if arrival.copy_of and self._is_mere_copy(arrival, pairing):
                arrival.image_id = arrival.copy_of
            image_id = finder.enter(arrival)
            if arrival.entry.source or arrival.is_new:
                images.setdefault(image_id, _Image(image_id, arrival.entry, pairing, True))
        stored = {
            row.id: contents.entry_of(row)
            for biopsy in self._to_look_at()
            for row in contents.images_of(biopsy)
            if row.id not in images
        }
        for (n, entry), pairing in zip(stored.items(), self._pair(stored.values()), strict=True):
            images[n] = _Image(n, entry, pairing, False)
        for image in images.values():
            self._release(image)
        wanted = {n: self._best(image) for n, image in images.items() if self._is_alone(n)}
        rivals = Counter(_slot(images[n], fits[0]) for n, fits in wanted.items() if len(fits) == 1)
        held = set(wanted)
        for image in images.values():
            reason = self._decide(image, wanted.get(image.id, []), rivals, held)
            if image.arrived or reason:
                row = contents.images[image.id]
                goes_to = (
                    ""
                    if self._is_alone(image.id)
                    else self._places.in_words((row.biopsy, row.core))
                )
                self._plan.pairings.append(
                    ImagePairing(str(place_of(image.entry)), goes_to, reason)
                )
        self._plan.places = self._places.offered

    def _pair(self, entries: Iterable[Entry]) -> list[Pairing[int]]:
        return self._index.pair([*map(self._writer.shared_ids.as_known, entries)])

    def _to_look_at(self) -> list[int]:
        """The biopsies whose stored images a table in this addition may affect."""
        if not self._plan.tables:
            return []
        touched = self._contents.touched_biopsies
        patients = {self._cores[n][0].patient_id.casefold() for n in touched if n in self._cores}
        return [
            row.id
            for row in self._contents.biopsies
            if row.id in touched
            or row.id not in self._cores
            or self._cores[row.id][0].patient_id.casefold() in patients
        ]

    def _is_mere_copy(self, arrival: Arrival, pairing: Pairing[int]) -> bool:
        """Whether a file with a stored image's pixels is that case, not one filed elsewhere."""
        row = self._contents.images[arrival.copy_of or 0]
        places = list(map(_place, pairing.fits))
        elsewhere = places and not arrival.repeats and (row.biopsy, row.core) not in places
        if row.name.casefold() == arrival.entry.name.casefold():
            elsewhere = elsewhere and not self._is_alone(row.id)
        other_core = arrival.entry.core and row.name != arrival.entry.name
        original = place_of(self._contents.entry_of(row))
        outcome = (
            "Check that it is not filed twice" if elsewhere or other_core else "It is one case"
        )
        self._plan.notes.append(
            f"{place_of(arrival.entry)}: it is the same image as {original}. {outcome}"
        )
        return not (elsewhere or other_core)

    def _is_alone(self, image_id: int) -> bool:
        return not self._contents.listed_cores(self._contents.images[image_id].biopsy)

    def _release(self, image: _Image) -> None:
        """Detach an image from a withdrawn core, or from a patient that its header contradicts."""
        contents, row = self._contents, self._contents.images[image.id]
        listed = {core.key: core for core in contents.listed_cores(row.biopsy)}
        if row.core and row.core in listed and row.biopsy not in self._cores and image.arrived:
            named = image.entry.core
            if named and named.core_id.casefold() == listed[row.core].name.casefold():
                self._writer.regrade(listed[row.core], named)
            elif named or image.pairing.fits:
                self._writer.withdraw_core(listed.pop(row.core))
        was = self._writer.renamed.get(row.biopsy, "")
        denied = (
            was
            and was.casefold() == row.stated_patient.casefold()
            and not self._fits_its_place(image)
        )
        if (row.core and row.core not in listed) or denied:
            moving.set_apart(contents, image.id)
            contents.images.update(image.id, pairing=rows.PairingRule.AUTOMATIC)

    def _fits_its_place(self, image: _Image) -> bool:
        """Whether an image fits where it is filed, and fits no other place better."""
        row, fits = self._contents.images[image.id], image.pairing.fits
        best = self._index.best(image.entry, fits) or fits
        return any(_place(fit) == (row.biopsy, row.core) for fit in best)

    def _best(self, image: _Image) -> list[Fit[int]]:
        """Return an image's best fits, preferring a table added with it to the stored ones."""
        fits = image.pairing.fits
        together = [fit for fit in fits if fit.biopsy in self._listed_now]
        row = self._contents.images[image.id]
        may_join = {
            rows.PairingRule.AUTOMATIC: together or image.arrived,
            rows.PairingRule.WITH_TABLE: together and image.arrived,
        }
        if row.pairing == rows.PairingRule.USER:
            patient = self._contents.biopsies[row.biopsy].patient
            image.unforeseen = [
                fit
                for fit in self._index.best(image.entry, [f for f in fits if f.biopsy in self._new])
                if patient in (None, self._contents.biopsies[fit.biopsy].patient)
            ]
        if not may_join.get(rows.PairingRule(row.pairing)):
            image.pairing = replace(image.pairing, fits=[])
        elif image.arrived and together:
            return self._index.best(image.entry, together)
        return self._index.best(image.entry, image.pairing.fits)

    def _decide(
        self, image: _Image, best: list[Fit[int]], rivals: Counter[object], alone: set[int]
    ) -> str:
        """Pair one image, and return the reason for its place; or "" if nothing about it is new."""
        fits, row = image.pairing.fits, self._contents.images[image.id]
        if (chosen := self._chosen(image)) is not None:
            return self._obey(image, chosen)
        if image.id not in alone:
            was = self._writer.renamed.get(row.biopsy, "").casefold()
            left_behind = was and row.name.casefold().partition("_")[0] == was.partition("_")[0]
            if (
                row.pairing == rows.PairingRule.USER
                or self._fits_its_place(image)
                or not (fits or left_behind)
            ):
                return "it was already there" if image.arrived else ""
            now = self._places.in_words((row.biopsy, row.core))
            why = f"is filed under {now}, which its name, folder or header does not fit"
            return self._ask(image, self._index.best(image.entry, fits) or fits, why, True)
        if image.unforeseen:
            where = self._places.in_words(_place(image.unforeseen[0]))
            why = f"may belong to {where}, which was not listed when you left the image alone"
            return self._ask(image, image.unforeseen, why, False)
        doubt = self._doubt(image, best[0], rivals, alone) if len(best) == 1 else ""
        if len(best) == 1 and not doubt:
            if self._drawn_cores(image):
                where = self._places.in_words(_place(best[0]))
                return self._ask(image, best, f"fits {where}", False)
            return self._join(image, _place(best[0]), best[0].reason)
        # A patient may have scans of no biopsy, so a spare one is left alone without a question.
        is_spare = doubt != _FAR and all(
            fit.by_patient_only and (not fit.doubt or rivals[_slot(image, fit)]) for fit in fits
        )
        if len(best) == 1 and self._lacks_its_scan(best[0].biopsy, image, alone):
            is_spare = False
        if not is_spare:
            doubt = (
                doubt or next((fit.doubt for fit in fits if fit.doubt), "") if len(best) < 2 else ""
            )
            why = f"may belong to {self._places.in_words(_place((best or fits)[0]))}, but {doubt}"
            return self._ask(
                image, best or fits, why if doubt else "fits several biopsies or cores", False
            )
        if image.entry.core and row.pairing != rows.PairingRule.USER:
            place = self._writer.add_from_file_name(image.entry.core)
            return self._join(image, place, "its name gives its patient, site and grade")
        return self._leave_alone(image) if image.arrived else ""

    def _lacks_its_scan(self, biopsy: int, image: _Image, alone: set[int]) -> bool:
        """Whether a biopsy is of an image's day, and had no volume or sweep before this plan."""
        filled = any(
            each.file_name and not each.core and each.id not in alone
            for each in self._contents.images_of(biopsy)
        )
        day = self._cores[biopsy][0].date
        return bool(day and not filled and may_be_same_day(image.entry.date, day))

    def _doubt(self, image: _Image, fit: Fit[int], rivals: Counter[object], alone: set[int]) -> str:
        contents, first, source = self._contents, self._cores[fit.biopsy][0], image.entry.source
        if first.series_uid and first.series_uid == image.entry.series_uid:
            return ""
        if contents.cores.of(contents.images[image.id].biopsy):
            return "the biopsy that it was part of has been withdrawn"
        key = fit.core.key if fit.core else None
        holders = [
            each
            for each in contents.images_of(fit.biopsy)
            if each.core == key and each.id not in alone
        ]
        is_surface = source and source.path.suffix.lower() == ".stl"
        if rivals[_slot(image, fit)] > 1 or (
            any(each.file_name for each in holders) and not is_surface
        ):
            return "so may another image"
        together = image.arrived and fit.biopsy in self._listed_now
        table = self._tables.get(fit.biopsy)
        near = source and table and evidence.lies_near(source.path, [table])
        name = image.entry.patient or image.entry.name
        if together or evidence.is_record_number(name) or (first.centre and first.centre in name):
            return ""
        if lies_in(image.entry, table and table.parent) or (near and not self._has_centres):
            return ""
        same_day = image.entry.patient and may_be_same_day(image.entry.date, first.date)
        return "" if same_day else _FAR

    @cached_property
    def _has_centres(self) -> bool:
        """Whether the user has named a table's centre, so that a short id may be several people."""
        return any(map(given_centre, self._contents.tables))

    def _leave_alone(self, image: _Image) -> str:
        contents, row = self._contents, self._contents.images[image.id]
        if row.pairing == rows.PairingRule.USER:
            return "you chose to leave it alone"
        if stated := row.stated_patient:
            known = self._writer.shared_ids.as_known(replace(image.entry, patient=stated)).patient
            contents.biopsies.update(row.biopsy, patient=moving.patient_for(contents, known).id)
        if other := image.pairing.overruled:
            why = f"it is named like patient {other}, but its header says patient {stated}"
            if row.id in contents.images.earlier:
                self._plan.notes.append(f"{place_of(image.entry)}: {why}, so it was not joined")
            return why
        return f"its header names patient {stated}" if stated else "no row of a table fits it"

    def _join(self, image: _Image, place: Place, reason: str) -> str:
        contents, was_alone = self._contents, self._is_alone(image.id)
        if obstacle := moving.obstacle(contents, image.id, place[0]):
            self._plan.notes.append(f"{place_of(image.entry)}: it was not joined, since {obstacle}")
            return obstacle
        moving.move_image(contents, image.id, *place)
        contents.images.update(image.id, pairing=rows.PairingRule.AUTOMATIC)
        text = f"{place_of(image.entry)} goes to {self._places.in_words(place, False)}: {reason}"
        self._plan.tell(
            ChangeKind.JOIN if was_alone else ChangeKind.MOVE,
            contents.patient_of(place[0]).name,
            text,
        )
        return reason

    def _drawn_cores(self, image: _Image) -> int:
        """How many cores readers made by drawing needles in an image that stands alone."""
        log = self._contents.log_of(self._contents.images[image.id].biopsy)
        return len(Statements(log).added("", ON_VOLUME))

    def _ask(self, image: _Image, fits: Sequence[Fit[int]], what: str, is_joined: bool) -> str:
        answers = {
            self._places.name(place): self._places.in_words(place) for place in map(_place, fits)
        }
        if len(answers) == 1:
            answers = {SUGGESTED: next(iter(answers.values()))}
        answers |= {KEEP: "leave it where it is"} if is_joined else {}
        subject = str(place_of(image.entry))
        if not is_joined and (drawn := self._drawn_cores(image)):
            what += (
                f". It has {count_of(drawn, 'drawn core')}, which would not be counted until "
                "matched with the table's, by Biopsy > Match the drawn cores"
            )
        question = Question(
            Ask.PAIR, subject, f"{subject} {what}.", answers | {ALONE: "a case by itself"}
        )
        given = self._given(image)
        keyed = replace(self._answers, given=self._answers.given | {(Ask.PAIR, subject): given})
        answer = self._plan.ask(question, keyed)
        if answer == SUGGESTED:
            answer = self._places.name(_place(fits[0]))
        return self._obey(image, answer) if answer else "it is not certain"

    def _given(self, image: _Image) -> str:
        """Return the user's answer for an image named by path, file name or stem; or ""."""
        path = place_of(image.entry)
        names = [str(path), str(Path(path).absolute()), Path(path).name, image.entry.name]
        for key in ((Ask.PAIR, name) for name in names):
            if key in self._answers.given:
                answer = self._answers.given[key]
                if (
                    answer.casefold() in (ALONE, KEEP, SUGGESTED)
                    or answer.casefold() in self._places.by_name
                ):
                    self._plan.used_answers.add(key)
                    return answer.casefold()
        return ""

    def _chosen(self, image: _Image) -> str | None:
        given = self._given(image)
        return given if given and given != SUGGESTED else None

    def _obey(self, image: _Image, answer: str) -> str:
        contents, row = self._contents, self._contents.images[image.id]
        if answer == ALONE and not self._is_alone(image.id):
            moving.set_apart(contents, image.id)
            self._plan.tell(
                ChangeKind.MOVE, "", f"{place_of(image.entry)} becomes a case by itself"
            )
        elif answer == ALONE:
            self._leave_alone(image)
        elif answer != KEEP and (place := self._places.by_name[answer.casefold()]) != (
            row.biopsy,
            row.core,
        ):
            self._join(image, place, "you chose it")
        contents.images.update(image.id, pairing=rows.PairingRule.USER)
        return "you chose it"


def _occasion(biopsy: rows.BiopsyRow) -> tuple[int | None, str, str]:
    return biopsy.patient, biopsy.date, biopsy.series_uid


def _place(fit: Fit[int]) -> Place:
    return fit.biopsy, fit.core.key if fit.core else None


def _slot(image: _Image, fit: Fit[int]) -> object:
    """Return (place, file suffix): two images compete for a place only if they share a format."""
    source = image.entry.source
    return _place(fit), source.path.suffix.lower() if source and not source.slices else ""
