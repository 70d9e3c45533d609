"""Writes a whole study as a folder that `train` reads. Runs on a worker thread."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from trusviewer.domain.clinical import COVARIATES, Covariate
from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Annotations
from trusviewer.domain.needle import PaintedNeedle
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.formats.geometry.needles_out import (
    MARKUPS_ENDING,
    NeedleLine,
    write_markups,
    write_needle_table,
)
from trusviewer.formats.pseudonyms import ExportKey
from trusviewer.formats.tables.case_table import CASES_FILE
from trusviewer.formats.tables.core_table import METADATA_FILE, write_cores
from trusviewer.formats.tables.sheets import write_table
from trusviewer.formats.writing import write
from trusviewer.inference.patients import fingerprint
from trusviewer.session.exporting.annotation_export import (
    cine_outline,
    needle_lines,
    needle_mask,
    write_outline,
)
from trusviewer.session.exporting.label_export import write_labels
from trusviewer.session.exporting.reading_export import READINGS_FILE, pseudonym_of, write_readings
from trusviewer.session.labels.regions import LabelRegion, regions_of
from trusviewer.session.loading.records import restore
from trusviewer.study import markup, readings
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study

_OLDEST_YEARS = 90
"""Any greater age is exported as this, since so few people have it."""


def as_annotated(frame: Frame, annotations: Annotations, time: int) -> Frame:
    """Return one picture of a frame or cine, with the needle as the person annotated it."""
    needle = markup.needle(annotations, frame, time)
    if needle is None and frame.needle_region:  # Or the scanner's guide would be scored.
        needle = PaintedNeedle(np.zeros(frame.shape, bool))
    return replace(frame, pixels=frame.pixels[time][None], needle=needle)


def pictures_of(image: Volume | Frame, annotations: Annotations) -> dict[int, Volume | Frame]:
    """What an export writes of an image, by time: a volume, or each annotated picture."""
    if isinstance(image, Volume):
        return {0: image}
    times = markup.annotated_times(annotations) or [0]
    return {time: as_annotated(image, annotations, time) for time in times}


def core_lacks(scan: Scan, frame: Frame, annotations: Annotations, time: int) -> str:
    """What a picture needs before it can train a classifier, such as `grade`; else nothing."""
    core, review = scan.entry.core, markup.review_of(annotations.history)
    # The paper trains on the scanner's guide unseen; a drawn needle waits for its acceptance.
    untouched = review is Review.UNREVIEWED and not annotations.fields.get(
        markup.key(markup.NEEDLE, time)
    )
    needs = {
        "final reading": not scan.unsettled,
        "grade": core and core.grade and core.grade.significant is not None,
        "pixel size": frame.spacing_mm,
        "needle": markup.needle(annotations, frame, time),
        "accepted needle": untouched or review is Review.ACCEPTED,
    }
    return next((name for name, has in needs.items() if not has), "")


def trains_classifier(scan: Scan, frame: Frame, annotations: Annotations, time: int) -> bool:
    return not core_lacks(scan, frame, annotations, time)


def picture_name(scan: Scan, time: int) -> str:
    return f"{scan.export_name}-{time}" if time else scan.export_name


@dataclass(frozen=True, eq=False)
class _Case:
    scan: Scan
    image: Volume | Frame
    """The image before any blanking."""
    annotations: Annotations
    patient: str
    fingerprint: str
    author: str
    """The pseudonym of the final reading's reader or adjudicator. Empty if there is none."""


@dataclass(frozen=True)
class HeldBack:
    case: str
    message: str
    kind: str
    accepted: bool
    trains_classifier: bool = False


@dataclass
class StudyExport:
    """One export of a study. Cases are named by their number, and people by pseudonyms.

    It holds each image's final reading, whichever reader `study` is a view for.
    """

    study: Study
    folder: Path
    also: tuple[str, ...] = ()
    """Further file endings in which to write each accepted outline, into `outlines/`."""
    keep_identity: bool = False
    """Whether a DICOM SEG names its patient, for the hospital's archive."""
    scan_ids: frozenset[int | None] | None = None
    """The ids of the scans to export, or None for all of them."""
    covariates: Sequence[Covariate] = tuple(COVARIATES)
    """Which of PSA and age the table gives."""
    problems: list[str] = field(default_factory=list)
    held_back: list[HeldBack] = field(default_factory=list)
    """The images that wait for a person to look at them. Nothing of them is written."""
    unsettled: dict[str, str] = field(default_factory=dict)
    """By case, why its readers' work gives no final reading. Such an image does not train."""
    unfit_cores: dict[str, list[str]] = field(default_factory=dict)
    """The other frames that cannot train a classifier, by what they lack."""
    cases: list[dict[str, object]] = field(default_factory=list)
    masks: int = 0
    outlined_frames: int = 0
    cores_to_train: int = 0
    _cores: list[Core] = field(default_factory=list)
    _biopsies: list[int | None] = field(default_factory=list)
    """The biopsy of each of those cores."""
    _needles: list[NeedleLine] = field(default_factory=list)
    _centres: dict[str, int] = field(default_factory=dict)
    _readings: list[dict[str, object]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.study = self.study.as_reader(None)

    def run(self, progress: Progress = unwatched) -> "StudyExport":
        """Write the export. An image that fails is listed in `problems`, and the rest go on."""
        everything, key = self.study.scans(), ExportKey.load()
        patients = key.patients(scan.entry for scan in everything)
        scans = [scan for scan in everything if scan.entry.source]
        scans = [scan for scan in scans if self.scan_ids is None or scan.id in self.scan_ids]
        with about(self.folder):
            if self.folder.exists() and any(self.folder.iterdir()):
                raise TrusError("not empty; an export never overwrites a file")
            for name in ("images", "masks"):
                (self.folder / name).mkdir(parents=True)
        for number, scan in enumerate(scans):
            progress(number / len(scans))
            try:
                self._add(scan, patients.get(scan.entry.patient), key)
            except TrusError as error:
                self.problems.append(str(error))
        if self._cores:
            write_cores(self.folder / METADATA_FILE, self._cores_by_biopsy())
        if self._needles:
            write_needle_table(self.folder / "needles.csv", self._needles)
        if self._readings:
            write_table(self.folder / READINGS_FILE, self._readings)
        if self.cases:
            write_table(self.folder / CASES_FILE, self.cases)
        return self

    @property
    def left_out(self) -> list[str]:
        """A line for each image that was held back, and for each other problem."""
        return [*(each.message for each in self.held_back), *self.problems]

    def _add(self, scan: Scan, patient: str | None, key: ExportKey) -> None:
        from trusviewer.export.deidentify import HeldBackError, scan_area_only

        restored = restore(self.study, scan)
        image, annotations = restored.loaded.image, restored.annotations
        if image is None or annotations is None or scan.entry.source is None:
            return
        name = scan.export_name
        if why := scan.unsettled:
            self.unsettled[name] = f"{scan.entry.name} ({name}) is left out of training: {why}"
        try:
            with about(scan.entry.source.path):
                pictures = pictures_of(image, annotations)
                pictures = {time: scan_area_only(each) for time, each in pictures.items()}
        except HeldBackError as error:
            accepted = markup.review_of(annotations.history) is Review.ACCEPTED
            trains = isinstance(image, Frame) and any(
                trains_classifier(scan, image, annotations, time)
                for time in markup.annotated_times(annotations) or [0]
            )
            self.held_back.append(HeldBack(name, str(error), _kind(image), accepted, trains))
            return
        digest = fingerprint(image)
        patient, author = patient or key.unknown_patient(digest), readings.final(scan.readings)
        case = _Case(scan, image, annotations, patient, digest, pseudonym_of(author, key))
        self._readings += write_readings(
            self.study, scan, restored.loaded, digest, key, self.folder
        )
        for time, picture in pictures.items():
            if isinstance(picture, Volume):
                write(self.folder / "images" / f"{name}.nii.gz", picture)
                self._row(case, name, self._outline(case, 0, f"masks/{name}.nii.gz"))
            else:
                self._frame(case, picture, time)
        if "dcm" in self.also:
            self._seg(case)
        regions = regions_of(restored.loaded.labels, annotations, restored.label_shapes)
        if any(region.shapes for region in regions):
            self._labels(case, regions)
        if lines := needle_lines(name, scan.entry, image, annotations):
            self._needles += lines
            if image.grid.spacing_mm:
                write_markups(self.folder / "needles" / f"{name}{MARKUPS_ENDING}", lines)

    def _frame(self, case: _Case, picture: Frame, time: int) -> None:
        frame, annotations, name = case.image, case.annotations, picture_name(case.scan, time)
        assert isinstance(frame, Frame)
        review = markup.review_of(annotations.history)
        write(self.folder / "frames" / f"{name}.nrrd", picture)
        outlined = self._outline(case, time, f"labels/{name}.nrrd")
        if review is Review.ACCEPTED and (mask := needle_mask(frame, annotations, time)):
            mask = replace(mask, of_image=case.fingerprint)
            write(self.folder / "needles" / f"{name}-needle.nrrd", mask)
        if core := case.scan.entry.core:
            centre, site = self._centre(core.centre), core.standard_site
            row = Core(name, case.patient, centre, site, core.grade, core.involvement_percent)
            clinical = case.scan.clinical().only(self.covariates)
            age = clinical.age_years and min(math.floor(clinical.age_years), _OLDEST_YEARS)
            self._cores.append(replace(row, psa_ng_ml=clinical.psa_ng_ml, age_years=age))
            self._biopsies.append(case.scan.biopsy_id)
        lacks = core_lacks(case.scan, frame, annotations, time)
        if trains := not lacks:
            self.cores_to_train += 1
        elif not case.scan.unsettled:
            self.unfit_cores.setdefault(lacks, []).append(name)
        if outlined:
            self.outlined_frames += 1
        self._row(case, name, trains if core else outlined)
        if core and outlined and not trains:
            self.cases[-1]["train_outline"] = "yes"

    def _cores_by_biopsy(self) -> list[Core]:
        """The cores, with biopsies numbered if a patient has several: each has its own PSA."""
        numbers: dict[str, dict[int | None, int]] = {}
        pairs = list(zip(self._cores, self._biopsies, strict=True))
        for core, biopsy in pairs:
            own = numbers.setdefault(core.patient_id, {})
            own.setdefault(biopsy, len(own) + 1)
        if all(len(own) == 1 for own in numbers.values()):
            return self._cores
        return [replace(core, biopsy=str(numbers[core.patient_id][each])) for core, each in pairs]

    def _centre(self, name: str) -> str:
        if not name:
            return ""
        return f"centre{self._centres.setdefault(name.casefold(), len(self._centres) + 1)}"

    def _outline(self, case: _Case, time: int, place: str) -> bool:
        mask = markup.gland(case.annotations, case.image, time)
        if mask is None or mask.review is not Review.ACCEPTED:
            return False
        mask = replace(mask, of_image=case.fingerprint)
        write(self.folder / place, mask)
        self.masks += 1
        elsewhere = {"dcm", "stl", "ply"} if isinstance(case.image, Frame) else {"dcm"}
        for ending in set(self.also) - elsewhere:
            self._also(case, mask, f"{picture_name(case.scan, time)}-gland.{ending}")
        return True

    def _seg(self, case: _Case) -> None:
        """Write a case's accepted outline as one DICOM SEG, which holds all of a cine's frames."""
        if mask := _accepted_gland(case):
            self._also(case, mask, f"{case.scan.export_name}-gland.dcm")

    def _labels(self, case: _Case, regions: Sequence[LabelRegion]) -> None:
        """Write a case's labels, with its gland if that is accepted. Only a SEG keeps identity."""
        for ending in ["seg.nrrd", "dcm"] if "dcm" in self.also else ["seg.nrrd"]:
            path = self.folder / "outlines" / f"{case.scan.export_name}-labels.{ending}"
            named, source = self.keep_identity and ending == "dcm", case.scan.entry.source
            try:
                write_labels(path, case.image, source, _accepted_gland(case), regions, named)
            except TrusError as error:
                self.problems.append(str(error))

    def _also(self, case: _Case, mask: Mask, name: str) -> None:
        path = self.folder / "outlines" / name
        try:
            write_outline(path, mask, case.scan.entry.source, self.keep_identity)
        except TrusError as error:
            self.problems.append(str(error))

    def _row(self, case: _Case, name: str, train: bool) -> None:
        self.cases.append(
            {
                "case": name,
                "patient_id": case.patient,
                "kind": _kind(case.image),
                "review": "unsettled"
                if case.scan.unsettled
                else markup.review_of(case.annotations.history),
                "train": "yes" if train else "no",
                "author": case.author,
                "adjudicated": "yes" if readings.adjudicated(case.scan.readings) else "no",
            }
        )


def _accepted_gland(case: _Case) -> Mask | None:
    image, drawn = case.image, case.annotations
    mask = cine_outline(image, drawn) if isinstance(image, Frame) else markup.gland(drawn, image)
    return mask if mask and mask.review is Review.ACCEPTED else None


def _kind(image: Volume | Frame) -> str:
    if isinstance(image, Volume):
        return "volume"
    return "rf" if image.is_rf else "frame"
