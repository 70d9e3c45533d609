"""Finds the biopsies and cores that an image may belong to. A header outranks any name."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

from trusviewer.domain.core import Core
from trusviewer.domain.dates import dates_differ, may_be_same_day, possible_dates
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.formats.digest import Stamp, stamp_of
from trusviewer.formats.reading import read_as_stored
from trusviewer.formats.rf.trial import TRIAL_NAME
from trusviewer.formats.sources import Entry, Source

K = TypeVar("K", bound=Hashable)
_YEAR = re.compile(r"(19|20)\d\d")
_NAMING_FOLDERS = 3
"""How many folders above an image may name its patient or its date."""
_ALWAYS_FRAMES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".mat", ".bmode", ".h5", ".hdf5")


@dataclass(frozen=True)
class Fit(Generic[K]):
    """A biopsy, or one of its cores, to which an image may belong."""

    biopsy: K
    core: Core | None
    """The core that a frame shows. None for an image of the whole biopsy."""
    reason: str
    doubt: str = ""
    """The evidence against this fit, in words. A fit with a doubt is never taken unasked."""
    by_patient_only: bool = False
    """Whether the only evidence for this fit is the patient id in the image's header."""


@dataclass(frozen=True)
class Pairing(Generic[K]):
    fits: list[Fit[K]]
    overruled: str = ""
    """The patient whom the file's name suggests, where its header names another."""


def core_name(name: str) -> str:
    """A name in lower case, without the grade that the trial's files add to it."""
    match = TRIAL_NAME.fullmatch(name)
    return (match["core"] if match else name).casefold()


def lies_in(image: Entry, folder: Path | None) -> bool:
    source = image.source or image.outline
    return bool(source and folder and source.path.absolute().is_relative_to(folder))


class BiopsyIndex(Generic[K]):
    """Looks biopsies up by series, patient and core, to find where an image may belong."""

    def __init__(self, biopsies: Mapping[K, Sequence[Core]], folders: Mapping[K, Path]) -> None:
        self._first = {key: cores[0] for key, cores in biopsies.items()}
        self._folders, self._all_folders = folders, set(folders.values())
        self._by_series: dict[str, list[K]] = defaultdict(list)
        self._by_patient: dict[str, list[K]] = defaultdict(list)
        self._by_digits: dict[str, list[K]] = defaultdict(list)
        self._by_core: dict[str, list[tuple[K, Core]]] = defaultdict(list)
        for key, cores in biopsies.items():
            if cores[0].series_uid:
                self._by_series[cores[0].series_uid].append(key)
            for name in _patient_names(cores[0]):
                self._by_patient[name].append(key)
            self._by_digits[_digits(cores[0].patient_id)].append(key)
            for core in cores:
                self._by_core[core_name(core.core_id)].append((key, core))

    def pair(self, images: Sequence[Entry]) -> list[Pairing[K]]:
        """Return each image's possible places. Pixels are read only if a name is ambiguous."""
        self._sampled: dict[tuple[Path, str], bool] = {}
        self._folders_of_frames = {
            image.source.path.parent
            for image in images
            if image.source and core_name(image.name) in self._by_core
            if image.name.casefold() not in self._by_patient
        }
        return [self._pair(image) for image in images]

    def _pair(self, image: Entry) -> Pairing[K]:
        stated, named = image.patient.casefold(), self._by_name(image)
        if listed := self._by_series.get(image.series_uid):
            fits = [fit for fit in named if fit.core and fit.biopsy in listed]
            fits = fits or [Fit(key, None, "the table gives its series UID") for key in listed]
            if stated in self._by_patient:
                doubt = f"its header names patient {image.patient}"
                fits = [f if self._is_of(f, stated) else replace(f, doubt=doubt) for f in fits]
            return Pairing(fits)
        if not stated:
            return Pairing(self._nearest(image, self._by_folders(image, named)))
        fits = [fit for fit in named if self._is_of(fit, stated)]
        overruled = self._first[named[0].biopsy].patient if named and not fits else ""
        if not fits and (own := self._whole(stated)) and image.source and is_volume(image.source):
            fits = [
                Fit(key, None, "its header names that patient", by_patient_only=True) for key in own
            ]
        if not fits and stated not in self._by_patient:
            return Pairing(list(self._by_similar_id(image)), overruled)
        return Pairing(self._nearest(image, self._on_its_date(image, fits)), overruled)

    def _by_similar_id(self, image: Entry) -> Iterator[Fit[K]]:
        """Yield, with a doubt, the biopsies of a scan's day whose patient may be its own, retyped.

        A spreadsheet drops the zeros of `004512`, and a person the letters of `MRN-4512`.
        """
        digits = _digits(image.patient)
        for key in self._by_digits.get(digits, ()) if digits and image.is_volume else ():
            first = self._first[key]
            letters = {
                re.sub(r"[\W\d_]", "", n.casefold()) for n in (image.patient, first.patient_id)
            }
            same_day = first.date and may_be_same_day(image.date, first.date)
            if same_day and len(letters - {""}) < 2 and not first.series_uid:
                doubt = f"its header writes the patient's id as {image.patient}"
                yield Fit(key, None, "it is of that day", doubt)

    def _is_of(self, fit: Fit[K], patient: str) -> bool:
        return patient in _patient_names(self._first[fit.biopsy])

    def _whole(self, patient: str) -> list[K]:
        """A patient's biopsies, but not those whose table names their volume by its series."""
        return [key for key in self._by_patient.get(patient, ()) if not self._first[key].series_uid]

    def _by_name(self, image: Entry) -> list[Fit[K]]:
        if image.source is None:
            return []
        name = image.name.casefold()
        frames = [
            Fit(key, core, "it is named after that core")
            for key, core in self._by_core.get(core_name(image.name), ())
        ]
        whole = [Fit(key, None, "it is named after that patient") for key in self._whole(name)]
        whole = whole or list(self._by_patient_and_biopsy(name))
        if frames and whole:
            if is_volume(image.source):
                return whole
            of_others = [fit for fit in whole if all(fit.biopsy != f.biopsy for f in frames)]
            among_frames = image.source.path.parent in self._folders_of_frames
            return frames if among_frames else frames + of_others
        if frames and name.isdigit() and self._numbered_volume(image.source):
            return []
        return frames or whole

    def _numbered_volume(self, source: Source) -> bool:
        """Whether a numbered file is a volume. A folder that starts with a frame has none."""
        kind = source.path.parent, source.path.suffix.lower()
        if kind not in self._sampled:
            self._sampled[kind] = is_volume(source)
        return self._sampled[kind] and is_volume(source)

    def _by_patient_and_biopsy(self, name: str) -> Iterator[Fit[K]]:
        """Yield the biopsies that fit a name such as `007_second` or `007_2024-03-01`."""
        for gap in re.finditer("_", name):
            rest = name[gap.end() :]
            for key in self._whole(name[: gap.start()]):
                core = self._first[key]
                spelled = {core.biopsy.casefold(), core.biopsy_label.casefold()}
                if rest and (rest in spelled or may_be_same_day(rest, core.date)):
                    yield Fit(key, None, "it is named after that patient and biopsy")

    def _by_folders(self, image: Entry, fits: list[Fit[K]]) -> list[Fit[K]]:
        """Keep the fits that the image's folders bear out; or else doubt those they contradict."""
        if image.source is None:
            return fits
        above, judged, borne_out = image.source.path.absolute().parents[:_NAMING_FOLDERS], [], []
        for fit in fits:
            first, home = self._first[fit.biopsy], self._folders.get(fit.biopsy)
            # A folder that also holds the table is named for all of its patients.
            names = [each.name for each in above if not (home and home.is_relative_to(each))]
            doubt = next(filter(None, (self._folder_doubt(name, first) for name in names)), "")
            judged.append(replace(fit, doubt=doubt))
            if not doubt and any(self._is_of(fit, name.casefold()) for name in names):
                borne_out.append(fit)
        return borne_out or [fit for fit in judged if not fit.doubt] or judged

    def _folder_doubt(self, name: str, core: Core) -> str:
        """Return why a folder's name speaks against a core's patient or biopsy; or ""."""
        folded = name.casefold()
        if folded in {*_patient_names(core), core.biopsy.casefold()}:
            return ""
        if not name.isdigit() and possible_dates(name):
            return f"its folder is dated {name}" if dates_differ(name, core.date) else ""
        like_an_id = _shape(folded) == _shape(core.patient_id.casefold()) and not _YEAR.fullmatch(
            name
        )
        if folded in self._by_patient or (like_an_id and _shape(folded) != folded):
            return f"its folder is named like patient {name}"
        return ""

    def _on_its_date(self, image: Entry, fits: list[Fit[K]]) -> list[Fit[K]]:
        possible = [f for f in fits if not dates_differ(image.date, self._first[f.biopsy].date)]
        return possible or [replace(f, doubt=f"its header is dated {image.date}") for f in fits]

    def _nearest(self, image: Entry, fits: list[Fit[K]]) -> list[Fit[K]]:
        """Add a doubt to each fit whose table is elsewhere, if the image is in a table's folder."""
        if not fits or image.source is None:
            return fits
        home = next(
            (f for f in image.source.path.absolute().parents if f in self._all_folders), None
        )
        if home is None:
            return fits

        def is_related(fit: Fit[K]) -> bool:
            folder = self._folders.get(fit.biopsy)
            return folder is None or lies_in(image, folder) or folder.is_relative_to(home)

        doubt = "it lies in another table's folder"
        return [fit if is_related(fit) else replace(fit, doubt=doubt) for fit in fits]

    def best(self, image: Entry, fits: Sequence[Fit[K]]) -> list[Fit[K]]:
        """Return the fits with no doubt whose table is in the nearest folder above the image."""
        sure = [fit for fit in fits if not fit.doubt]

        def depth(fit: Fit[K]) -> int:
            folder = self._folders.get(fit.biopsy)
            return len(folder.parts) if folder and lies_in(image, folder) else 0

        deepest = max(map(depth, sure), default=0)
        return [fit for fit in sure if depth(fit) == deepest]


def _digits(patient_id: str) -> str:
    return re.sub(r"\D", "", patient_id).lstrip("0")


def _shape(name: str) -> str:
    """Return a name with each digit replaced by #, so that P07 and P12 are alike."""
    return re.sub(r"\d", "#", name)


def _patient_names(core: Core) -> set[str]:
    return {core.patient.casefold(), core.patient_id.casefold()}


def is_volume(source: Source) -> bool:
    """Whether a source holds something other than 2D frames. False if it cannot be read."""
    if source.slices or source.path.suffix.lower() in _ALWAYS_FRAMES:
        return bool(source.slices)
    try:
        return _holds_volume(source, stamp_of(source))
    except (TrusError, OSError):
        return False


@lru_cache(maxsize=10_000)
def _holds_volume(source: Source, stamp: Stamp) -> bool:
    stored = read_as_stored(source)
    return not isinstance(stored, Frame) or stored.is_fan
