"""Writes a whole study as a folder that `train` reads. Runs on a worker thread."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Annotations
from trusviewer.domain.needle import PaintedNeedle
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Review, Volume
from trusviewer.formats.case_table import CASES_FILE
from trusviewer.formats.core_table import METADATA_FILE, write_cores
from trusviewer.formats.needles_out import (
    MARKUPS_ENDING,
    NeedleLine,
    write_markups,
    write_needle_table,
)
from trusviewer.formats.sheets import write_table
from trusviewer.formats.writing import write
from trusviewer.session.export import needle_lines, needle_mask, write_outline
from trusviewer.session.records import restore
from trusviewer.study import markup
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def as_annotated(frame: Frame, annotations: Annotations, time: int) -> Frame:
    """One picture, with the needle that is on show."""
    needle = markup.needle(annotations, frame, time)
    if needle is None and frame.needle_region:  # Or the scanner's guide would be scored.
        needle = PaintedNeedle(np.zeros(frame.shape, bool))
    return replace(frame, pixels=frame.pixels[time][None], needle=needle)


@dataclass
class StudyExport:
    """Cases are named by their number in the study; patients and centres by their order in it."""

    study: Study
    folder: Path
    also: tuple[str, ...] = ()
    """More endings in which to write each accepted outline, into `outlines/`."""
    keep_identity: bool = False
    """Whether a DICOM SEG names its patient, for the hospital's archive."""
    scan_ids: frozenset[int | None] | None = None
    """None for all."""
    problems: list[str] = field(default_factory=list)
    cases: list[dict[str, object]] = field(default_factory=list)
    masks: int = 0
    _cores: list[Core] = field(default_factory=list)
    _needles: list[NeedleLine] = field(default_factory=list)
    _patients: dict[object, int] = field(default_factory=dict)
    _centres: dict[str, int] = field(default_factory=dict)

    def run(self, progress: Progress = unwatched) -> "StudyExport":
        """An image that cannot be exported is listed in `problems`, and the rest go on."""
        scans = [scan for scan in self.study.scans() if scan.entry.source]
        scans = [scan for scan in scans if self.scan_ids is None or scan.id in self.scan_ids]
        with about(self.folder):
            if self.folder.exists() and any(self.folder.iterdir()):
                raise TrusError("not empty; an export never overwrites a file")
            for name in ("images", "masks"):
                (self.folder / name).mkdir(parents=True)
        for number, scan in enumerate(scans):
            progress(number / len(scans))
            try:
                self._add(scan)
            except TrusError as error:
                self.problems.append(str(error))
        if self._cores:
            write_cores(self.folder / METADATA_FILE, self._cores)
        if self._needles:
            write_needle_table(self.folder / "needles.csv", self._needles)
        if self.cases:
            write_table(self.folder / CASES_FILE, self.cases)
        return self

    def _add(self, scan: Scan) -> None:
        restored = restore(self.study, scan)
        image, annotations = restored.loaded.image, restored.annotations
        if image is None or annotations is None:
            return
        name, key = scan.export_name, scan.entry.patient or scan.id
        patient = f"patient{self._patients.setdefault(key, len(self._patients) + 1):04d}"
        review = markup.review_of(annotations.history)
        if isinstance(image, Volume):
            write(self.folder / "images" / f"{name}.nii.gz", image)
            self._row(
                name,
                patient,
                "volume",
                review,
                self._outline(scan, image, annotations, 0, f"masks/{name}.nii.gz"),
            )
        else:
            for time in markup.annotated_times(annotations) or [0]:
                self._frame(
                    scan, image, annotations, time, f"{name}-{time}" if time else name, patient
                )
        if lines := needle_lines(name, scan.entry, image, annotations):
            self._needles += lines
            if image.grid.spacing_mm:
                write_markups(self.folder / "needles" / f"{name}{MARKUPS_ENDING}", lines)

    def _frame(
        self, scan: Scan, frame: Frame, annotations: Annotations, time: int, name: str, patient: str
    ) -> None:
        review, needle = (
            markup.review_of(annotations.history),
            markup.needle(annotations, frame, time),
        )
        write(self.folder / "frames" / f"{name}.nrrd", as_annotated(frame, annotations, time))
        self._outline(scan, frame, annotations, time, f"labels/{name}.nrrd")
        if review is Review.ACCEPTED and (mask := needle_mask(frame, annotations, time)):
            write(self.folder / "needles" / f"{name}-needle.nrrd", mask)
        core = scan.entry.core
        if core:
            centre = (
                core.centre
                and f"centre{self._centres.setdefault(core.centre, len(self._centres) + 1)}"
            )
            self._cores.append(
                Core(
                    name, patient, centre, core.standard_site, core.grade, core.involvement_percent
                )
            )
        # The paper trains on the scanner's guide unseen; a drawn needle waits for its acceptance.
        untouched = review is Review.UNREVIEWED and not annotations.fields.get(
            markup.key(markup.NEEDLE, time)
        )
        graded = core and core.grade and core.grade.significant is not None
        usable = frame.is_rf and frame.spacing_mm and needle and graded
        self._row(
            name,
            patient,
            "rf" if frame.is_rf else "frame",
            review,
            bool(usable and (untouched or review is Review.ACCEPTED)),
        )

    def _outline(
        self, scan: Scan, image: Volume | Frame, annotations: Annotations, time: int, place: str
    ) -> bool:
        mask = markup.gland(annotations, image, time)
        if mask is None or mask.review is not Review.ACCEPTED:
            return False
        write(self.folder / place, mask)
        self.masks += 1
        for ending in self.also if isinstance(image, Volume) else set(self.also) - {"stl", "ply"}:
            try:
                path = (
                    self.folder
                    / "outlines"
                    / f"{Path(place).name.partition('.')[0]}-gland.{ending}"
                )
                write_outline(path, mask, scan.entry.source, self.keep_identity)
            except TrusError as error:
                self.problems.append(str(error))
        return True

    def _row(self, name: str, patient: str, kind: str, review: Review, train: bool) -> None:
        self.cases.append(
            {
                "case": name,
                "patient_id": patient,
                "kind": kind,
                "review": review,
                "train": "yes" if train else "no",
            }
        )
