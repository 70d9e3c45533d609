"""Recognises images that a study already has, even if their files moved, and adds the rest."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.formats.digest import (
    Identity,
    Stamp,
    file_digest,
    identify,
    known_by_pixels,
    stamp_of,
)
from trusviewer.formats.reading import read_as_stored
from trusviewer.formats.sources import Entry, Source
from trusviewer.study import links, wording
from trusviewer.study.contents import Contents
from trusviewer.study.plan import ChangeKind, Plan
from trusviewer.study.rows import BiopsyRow, ImageRow, PairingRule

CHANGED = "it has changed since it was annotated"
HOW_TO_RELINK = "Its annotations are kept; File > Relink missing images finds the original"
REPLACED = "it has changed since it was added, and is now a case by itself. Add it with its table"


@dataclass
class ImageIdentities:
    """A cache of the content identities of the files being added, each read only when needed."""

    known: dict[Source, Identity | None] = field(default_factory=dict)
    in_memory: dict[Source, tuple[object, Stamp]] = field(default_factory=dict)
    """The images that are already decoded, each with its file's stamp when it was read."""
    _file_digests: dict[Source, set[str]] = field(default_factory=dict)

    def are_copies(self, first: Source, second: Source) -> bool:
        """Whether two sources' files hold the same bytes, under whatever names."""
        with suppress(OSError):  # Loading it will say why.
            for source in {first, second} - self._file_digests.keys():
                self._file_digests[source] = set(map(file_digest, source.files))
            return self._file_digests[first] == self._file_digests[second]
        return False

    def read(self, source: Source) -> Identity | None:
        if source not in self.known:
            self.known[source] = None
            with suppress(TrusError, OSError):  # Loading it will say why.
                if source in self.in_memory:
                    stored, stamp = self.in_memory.pop(source)
                else:
                    stamp, stored = stamp_of(source), read_as_stored(source)
                self.known[source] = identify(source, stored, stamp)
        return self.known[source]

    def at_hand(self, source: Source) -> Identity | None:
        """Return a file's identity if that needs no decoding, or else None."""
        return self.read(source) if source in self.in_memory else self.known.get(source)


@dataclass
class Arrival:
    entry: Entry
    image_id: int | None = None
    copy_of: int | None = None
    """The id of a stored image that has the same pixels in another file."""
    repeats: "Arrival | None" = None
    """The patient's DICOM volume or sweep, stored or added with it, whose files it copies."""
    displaces: int | None = None
    """The id of the stored image whose file this one has overwritten."""
    is_new: bool = False


class ImageFinder:
    def __init__(self, contents: Contents, plan: Plan, identities: ImageIdentities) -> None:
        self._contents, self._plan, self._identities = contents, plan, identities
        self._entry = cache(lambda image_id: contents.entry_of(contents.images[image_id]))
        self._lost_of_size = cache(
            lambda size: [n for n in self._by("size", size) if self.is_lost(n)]
        )
        self._claimed: set[int] = set()

    @cached_property
    def _index(self) -> dict[tuple[str, object], list[int]]:
        index = defaultdict(list)
        for image in self._contents.images:
            keys: dict[str, object] = {"file": image.file_name, "name": image.name.casefold()}
            keys["series"] = image.series_uid
            if known := self._contents.facts[image.id].identity:
                keys |= {"size": known.stamp[1], "digest": known.digest, "content": known.content}
            for kind, value in keys.items() if image.links != links.NO_FILES else ():
                index[kind, value].append(image.id)
        return index

    def _by(self, kind: str, value: object) -> list[int]:
        found = self._index.get((kind, value), []) if value else []
        return [n for n in found if n in self._contents.images]

    def is_lost(self, image_id: int) -> bool:
        source = self._entry(image_id).source
        superseded = self._contents.images[image_id].superseded
        return bool(superseded or (source and not source.files[0].exists()))

    def recognise(self, entries: Sequence[Entry], by_name_too: bool = False) -> list[Arrival]:
        """Match files to stored images by path and then by content, so swapped names are found."""
        arrivals = [self._in_its_place(entry) for entry in entries]
        self._lost_of_size.cache_clear()
        for arrival in arrivals:
            if arrival.image_id is None and arrival.entry.source:
                self._found_again(arrival, arrival.entry.source, by_name_too)
        self._find_copied_series(arrivals)
        return arrivals

    def _find_copied_series(self, arrivals: Sequence[Arrival]) -> None:
        """Set `repeats`. The original is the one that is stored, has masks or has the shorter path.

        A copy with masks of its own may be another person's reading, and stays a case.
        """

        def rank(arrival: Arrival) -> tuple[bool, bool, int]:
            entry = arrival.entry
            bare = not (entry.outline or entry.targets)
            return arrival.image_id is None, bare, len(str(place_of(entry)))

        originals: dict[str, list[Arrival]] = {}
        for arrival in sorted(arrivals, key=rank):
            entry = arrival.entry
            if not (entry.source and entry.is_volume and entry.patient and entry.series_uid):
                continue
            if entry.series_uid not in originals:
                stored = (n for n in self._by("series", entry.series_uid) if not self.is_lost(n))
                originals[entry.series_uid] = [Arrival(self._entry(n), n) for n in stored]
            others = originals[entry.series_uid]
            if all(rank(arrival)[:2]) and not arrival.displaces:
                for other in others:
                    source = other.entry.source
                    if source and self._identities.are_copies(entry.source, source):
                        arrival.repeats = other
                        break
            if not arrival.repeats:
                others.append(arrival)

    def _in_its_place(self, entry: Entry) -> Arrival:
        contents, source = self._contents, entry.source
        if source is None:
            of_series = [n for n in self._by("series", entry.series_uid) if not self.is_lost(n)]
            return Arrival(entry, of_series[0] if len(of_series) == 1 else None)
        for n in self._by("file", links.file_name(entry)):
            old = self._entry(n)
            if old.source and bool(old.source.slices) != bool(source.slices):
                continue  # A sweep's first file, opened alone, is another image than the sweep.
            if not contents.images[n].superseded and links.location(old) == links.location(entry):
                if self._has_changed(n, source):
                    contents.images.update(n, superseded=True)
                    return Arrival(entry, displaces=n)
                return Arrival(entry, n)
        # Its surfaces may have been added before it.
        shapes = [
            n for n in self._by("series", entry.series_uid) if not contents.images[n].file_name
        ]
        free = [n for n in shapes if n not in self._claimed]
        self._claimed.update(free[:1])
        return Arrival(entry, free[0] if free else None)

    def _has_changed(self, image_id: int, source: Source) -> bool:
        """Whether a stored image's file now holds another image, if that is cheap to tell."""
        old, now = self._contents.facts[image_id].identity, self._identities.known.get(source)
        if not (old and old.digest):
            return False
        with suppress(OSError):
            if known_by_pixels(source):
                now = self._identities.at_hand(source)
            elif old.stamp != stamp_of(source):
                now = self._identities.read(source)
        return bool(now and not now.is_same_image(old))

    def _found_again(self, arrival: Arrival, source: Source, by_name_too: bool) -> None:
        contents, entry, name = self._contents, arrival.entry, arrival.entry.name.casefold()
        try:
            stamp = stamp_of(source)
        except OSError:
            return
        namesakes = [n for n in self._by("name", name) if n not in self._claimed]
        beside = (self._entry(n).source for n in namesakes)
        worth_reading = (
            by_name_too
            or self._lost_of_size(stamp[1])
            or any(map(self.is_lost, namesakes))
            or any(other and other.path.parent == source.path.resolve().parent for other in beside)
        )
        now = self._identities.read(source) if worth_reading else self._identities.at_hand(source)
        same = self._by("digest", now.digest) + self._by("content", now.content) if now else []
        same = [n for n in same if self._states_same_patient(n, entry)]
        same.sort(key=lambda n: n not in namesakes)

        def is_unread_twin(image_id: int) -> bool:
            """Whether a never-opened stored image matches the file by name, size and time."""
            old = contents.facts[image_id].identity
            if (old and old.digest) or contents.images[image_id].file_name != links.file_name(
                entry
            ):
                return False
            return by_name_too or bool(old and old.stamp == stamp)

        lost = [n for n in same if n not in self._claimed and self.is_lost(n)]
        unread = [n for n in namesakes if self.is_lost(n) and is_unread_twin(n)]
        if lost or len(unread) == 1:
            arrival.image_id = found = (lost or unread)[0]
            self._claimed.add(found)
            contents.images.update(found, superseded=False)
            self._plan.tell(ChangeKind.RELINK, "", f"{source.path}: found again")
        elif present := [n for n in same if n not in self._claimed]:
            arrival.copy_of = present[0]

    def _states_same_patient(self, image_id: int, entry: Entry) -> bool:
        stated = {
            self._contents.images[image_id].stated_patient.casefold(),
            entry.patient.casefold(),
        }
        return len(stated - {""}) < 2

    def enter(self, arrival: Arrival) -> int:
        """Add or update an image's row, and return its id. A mask linked earlier stays linked."""
        contents, entry = self._contents, arrival.entry
        if arrival.image_id is None:
            biopsy = contents.biopsies.put(BiopsyRow(contents.biopsies.next_id, None))
            pairing = PairingRule.WITH_TABLE if arrival.displaces else PairingRule.AUTOMATIC
            row = ImageRow(
                contents.images.next_id, biopsy.id, None, "", "", links.NO_FILES, pairing=pairing
            )
            arrival.image_id, arrival.is_new = contents.images.put(row).id, True
            self._plan.tell(ChangeKind.ADD, "", f"{place_of(entry)}: new image")
        row = contents.images[arrival.image_id]
        old = contents.entry_of(row)
        moved = entry.source and arrival.copy_of != row.id
        new = replace(
            entry if moved or arrival.is_new else old,
            outline=entry.outline
            or (old.outline if old.outline and old.outline.path.exists() else None),
            targets=entry.targets or old.targets,
            patient_confirmed=old.patient_confirmed,
        )
        contents.images.update(
            row.id,
            name=new.name,
            file_name=links.file_name(new),
            links=links.links_of(new, contents.folder),
            stated_patient=new.patient or row.stated_patient,
            series_uid=new.series_uid or row.series_uid,
            date=new.date or row.date,
            study_uid=new.study_uid or row.study_uid,
            is_volume=new.is_volume or row.is_volume,
        )
        if entry.source and moved:
            self._note_identity(row.id, entry.source)
        self._plan.image_ids[entry.source or entry.outline or entry.targets[0]] = row.id
        return row.id

    def _note_identity(self, image_id: int, source: Source) -> None:
        old, now = self._contents.facts[image_id].identity, self._identities.known.get(source)
        if now is None and old is None:
            with suppress(OSError):
                now = Identity(stamp_of(source), "", None)
        if now and now != old:
            self._contents.identified[image_id] = now

    def settle_displaced(self, arrivals: Sequence[Arrival]) -> None:
        """Keep each overwritten image that has annotations or statements, and delete the rest."""
        contents = self._contents
        for arrival in arrivals:
            old = contents.images.get(arrival.displaces)
            if old is None or not old.superseded or arrival.image_id is None:
                continue
            path, successor = place_of(arrival.entry), contents.images[arrival.image_id]
            had_cores = bool(contents.listed_cores(old.biopsy))
            if contents.facts[old.id].revision or contents.statements.of(old.biopsy):
                self._plan.notes.append(f"{path}: {CHANGED}. {HOW_TO_RELINK}")
            else:
                contents.images.delete(old.id)
            if had_cores and not contents.listed_cores(successor.biopsy):
                self._plan.notes.append(f"{path}: {REPLACED}")
            elif had_cores and successor.biopsy != old.biopsy:
                patient = contents.patient_of(old.biopsy).name
                biopsy = wording.biopsy(contents, old.biopsy)
                text = f"{biopsy} loses its image, since {path} now holds another"
                self._plan.tell(ChangeKind.CHANGE, patient, text)


def place_of(entry: Entry) -> Path | str:
    """Return the path, with any member, by which plans and answers name an image."""
    source = entry.source or entry.outline or entry.targets[0]
    return f"{source.path}:{source.member}" if source.member else source.path
