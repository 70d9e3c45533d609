"""Reports from what a study holds, for the window and the command line. Any thread may call."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from math import isclose
from pathlib import Path
from typing import TYPE_CHECKING

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.plurals import count_of
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.formats.digest import stamp_of
from trusviewer.formats.writing import check_name
from trusviewer.report.biopsy_summary import Authorship, BiopsySummary
from trusviewer.report.tables import write_spreadsheet
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.labels import findings
from trusviewer.session.loading.records import ChangedImageError, restore
from trusviewer.session.review import examination, history
from trusviewer.session.review.authorship import ExaminationReaders, without_readers_signatures
from trusviewer.session.review.report_pictures import BiopsyPictures
from trusviewer.session.review.summary import sheet_of
from trusviewer.session.worklist import grouped
from trusviewer.study.scans import Scan, scans_of
from trusviewer.study.study import Study

if TYPE_CHECKING:
    from trusviewer.report.pdf import Examination

ENDINGS = (".pdf", ".xlsx", ".csv")
_FEW_IMAGES = 6
"""An examination with more images than this prints only those with work on them, and its first."""


@dataclass
class Report:
    study: Study
    probe_at_top: bool = True
    problems: list[str] = field(default_factory=list)
    """The images that could not be read. The report says that they are left out.

    Also each patient who may be two people.
    """

    shown_ml: dict[str, float | None] = field(default_factory=dict)
    """By biopsy, the planimetric volume that a window shows. A report must not give another."""
    blind_reader: str | None = None

    def __post_init__(self) -> None:
        self._scored = self.study.latest_results()
        self._choose_readings()

    def _choose_readings(self, asked_for: Collection[str] | None = None) -> None:
        """List each examination as one reader has it.

        A study that is a reader's view gives theirs: of all, or of the biopsies `asked_for`.
        """
        contents = self.study.as_reader(None).contents()
        views: dict[str | None, list[Scan]] = {None: scans_of(contents)}
        self._readers: dict[str, str | None] = {}
        self._authorship: dict[str, Authorship] = {}
        final = grouped(Case(scan) for scan in views[None] if not scan.superseded)
        for lead in (each for each in final if each.lead is each):
            work = ExaminationReaders(contents, [case.scan for case in lead.examination_cases])
            keys, reader = [each.key for each in lead.examination], self.study.reader
            if reader is None or not (asked_for is None or any(key in asked_for for key in keys)):
                reader = work.default_reader()
            self._readers |= dict.fromkeys(keys, reader)
            self._authorship |= dict.fromkeys(keys, work.authorship(reader))
        for reader in set(self._readers.values()) - {None}:
            views[reader] = self.study.as_reader(reader).scans()
        scans = [
            without_readers_signatures(scan) if reader is None else scan
            for reader, view in views.items()
            for scan in view
            if not scan.superseded and self._readers.get(scan.biopsy_key, False) == reader
        ]
        self.biopsies = grouped(
            map(Case, sorted(scans, key=lambda s: s.id or 0)), self.blind_reader
        )
        self._summaries: dict[Biopsy[Case], BiopsySummary] = {}

    def _study_of(self, case: Case) -> Study:
        return self.study.as_reader(self._readers[case.scan.biopsy_key])

    def _is_biopsy(self, biopsy: Biopsy[Case]) -> bool:
        """Whether it has cores or, if its whole examination has none, another reader's has."""
        others = () if biopsy.examination_cores else self._authorship[biopsy.key].others
        return bool(biopsy.cores) or (
            biopsy.lead is biopsy and any(o.findings.cores for o in others)
        )

    def of_patient(self, patient: str, number: int | None = None) -> list[Biopsy[Case]]:
        """Find a patient's biopsies by id, with or without the centre, or by an image's name.

        They are in the order of time. `number` counts them in the order that they were added.
        """

        def ids(biopsy: Biopsy[Case]) -> set[str]:
            return {core.patient_id for core in biopsy.cores.values()}

        found = [b for b in self.biopsies if (b.patient or b.main.entry.name) == patient]
        found = found or [biopsy for biopsy in self.biopsies if patient in ids(biopsy)]
        found = found or [b for b in self.biopsies if b.patient.casefold() == patient.casefold()]
        with about(self.study.path):
            if not found:
                raise TrusError(f"it has no patient {patient!r}")
            if len(names := sorted({biopsy.patient for biopsy in found})) > 1:
                raise TrusError(f"several centres have that id; name one of {', '.join(names)}")
            found = [biopsy for biopsy in found if self._is_biopsy(biopsy)] or found
            if number is not None and not 0 < number <= len(found):
                biopsies = count_of(len(found), "biopsy", "biopsies")
                raise TrusError(f"that patient has {biopsies}, so no biopsy {number}")
        if number is None:
            return found
        return [sorted(found, key=lambda b: (not b.is_listed, b.of_patient.index(b)))[number - 1]]

    def with_keys(self, keys: Sequence[str]) -> list[Biopsy[Case]]:
        """The study's own copies of a window's biopsies."""
        stored = {biopsy.key: biopsy for biopsy in self.biopsies}
        if not keys or {*keys} - stored.keys():
            raise TrusError("the study holds no such case; open the study again")
        return [stored[key] for key in keys]

    def write(
        self,
        path: Path | None,
        biopsies: Sequence[Biopsy[Case]],
        keep_identity: bool = False,
        progress: Progress = unwatched,
    ) -> list[BiopsySummary]:
        """Return the summaries, and write them to any path as a PDF or a spreadsheet.

        A PDF reports the whole examination that each biopsy is of, once.
        """
        if path:
            check_name(path, ENDINGS)
        as_pdf, examinations = path and path.suffix.lower() == ".pdf", {}
        if as_pdf and self.study.reader is not None and self.blind_reader is None:
            # The patient's earlier biopsies may be other readers' work.
            self._choose_readings(keys := [each.key for each in biopsies])
            biopsies = self.with_keys(keys)
        for number, biopsy in enumerate(biopsies):
            progress(number / len(biopsies))
            if as_pdf and biopsy.lead not in examinations:
                examinations[biopsy.lead] = self._examination(biopsy.lead)
            self._summary(biopsy)
        progress(1)
        sheets = [self._summary(biopsy) for biopsy in biopsies]
        if path and as_pdf:
            from trusviewer.report.pdf import write_pdf

            write_pdf(path, list(examinations.values()))
        elif path:
            write_spreadsheet(path, sheets, keep_identity)
        return sheets

    def over_time(self, leads: Sequence[Biopsy[Case]]) -> list[BiopsySummary]:
        """The summary of each one's whole examination. They are of one patient."""
        for lead in leads[:1]:
            _refuse_two_people(lead)
        members = ([self._summary(each) for each in lead.examination] for lead in leads)
        return [examination.merged(examination.numbered_through(each)) for each in members]

    def _summary(self, biopsy: Biopsy[Case]) -> BiopsySummary:
        if biopsy not in self._summaries:
            self._summarise(biopsy, every_image=False)
            for case in biopsy.cases:
                case.unload()
        return self._summaries[biopsy]

    def _summarise(self, biopsy: Biopsy[Case], every_image: bool) -> BiopsySummary:
        """Read what a biopsy's summary needs. The images that it rests on stay loaded."""
        for case in biopsy.cases:
            needed = case is biopsy.main or case.scan.id in self._scored or _is_touched(case)
            if every_image or needed or findings.may_have_findings(self._study_of(case), case.scan):
                self.read(case)
                if not (case is biopsy.main or case.labels or findings.measurements_of(case)):
                    case.unload()
        for case in biopsy.visit if any(each.is_sweep for each in biopsy.cases) else ():
            if case.is_sweep is None and self.read(case):  # Its angle places it in the sweep.
                case.unload()
        sheet = sheet_of(biopsy, f"P{biopsy.main.scan.patient_number:05d}")
        sheet = replace(sheet, authorship=self._authorship[biopsy.key])
        stored_ml = sheet.gland.planimetric_ml
        if not isclose(self.shown_ml.get(biopsy.key, stored_ml) or 0, stored_ml or 0):
            raise TrusError(
                f"the outline on show in {sheet.name} is not the one that its files give;"
                " open it again with its image"
            )
        doubt = history.identity_doubt(biopsy)
        if doubt and (line := f"patient {biopsy.patient}: {doubt}") not in self.problems:
            self.problems.append(line)
        self._summaries[biopsy] = sheet
        return sheet

    def _examination(self, lead: Biopsy[Case]) -> "Examination":
        from trusviewer.report.pdf import Examination, Pictures

        _refuse_two_people(lead)
        members, sheets = lead.examination, list[BiopsySummary]()
        images, caption, heatmap, main_image = [], [], None, ""
        for member in members:
            sheets.append(self._summarise(member, every_image=True))
            own = examination.numbered_through(sheets)[-1]
            prefix = "" if member is lead and lead.main.volume else f"{own.image_name}: "
            prefix = prefix if len(members) > 1 else ""
            pictures = BiopsyPictures(member, own, self.read, self.probe_at_top, prefix)
            if member is lead or len(members) <= _FEW_IMAGES or pictures.has_work:
                pictures.draw()
            images += pictures.images
            caption += pictures.caption
            if member is lead:
                heatmap, main_image = pictures.heatmap(), pictures.main_image
            for case in member.cases:
                case.unload()
        return Examination(
            examination.merged(examination.numbered_through(sheets)),
            examination.details_of(lead),
            Pictures(images, " ".join(dict.fromkeys(caption)), heatmap, main_image),
            self.over_time(history.up_to(lead)),
            sheets[1:],
        )

    def read(self, case: Case) -> bool:
        """Load a case's image with all that the study holds of it, and say whether that worked."""
        if not (case.loaded or case.load_error):
            try:
                case.take(restored := restore(self._study_of(case), case.scan))
                self.problems += [p for p in restored.loaded.problems if p not in self.problems]
            except TrusError as error:
                case.load_error, case.replaced = str(error), isinstance(error, ChangedImageError)
                self.problems.append(str(error))
        return case.loaded is not None


def _refuse_two_people(biopsy: Biopsy[Case]) -> None:
    if doubt := history.identity_doubt(biopsy):
        raise TrusError(doubt)


def _is_touched(case: Case) -> bool:
    """Whether an image's file has been written to since the study last read it."""
    source, stamp = case.entry.source, case.scan.stamp
    try:
        return bool(source and stamp and stamp != stamp_of(source))
    except OSError:
        return False
