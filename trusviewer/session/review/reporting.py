"""Reports from what a study holds, for the window and the command line. Any thread may call."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from math import isclose
from pathlib import Path

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.figures.figure import Figure
from trusviewer.formats.digest import stamp_of
from trusviewer.formats.writing import check_name
from trusviewer.report import colours, words
from trusviewer.report.biopsy_summary import BiopsySummary
from trusviewer.report.tables import write_spreadsheet
from trusviewer.session import wording
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.loading.records import ChangedImageError, restore
from trusviewer.session.review.frame_figures import frame_figures
from trusviewer.session.review.summary import sheet_of
from trusviewer.session.view import figures
from trusviewer.session.view.case_layers import layers_of
from trusviewer.session.view.display import Display
from trusviewer.session.view.layers import Layer, MapLayer, for_figures, of_kind
from trusviewer.session.view.sweep_figure import native_figure
from trusviewer.session.worklist import grouped
from trusviewer.study.study import Study

ENDINGS = (".pdf", ".xlsx", ".csv")
_IMAGE_SIZE, _HEAT_WIDTH, _MAP_OPACITY = (220, 200), 210, 0.74


@dataclass
class Report:
    study: Study
    probe_at_top: bool = True
    problems: list[str] = field(default_factory=list)
    """The images that could not be read. The report says that they are left out."""

    shown_ml: dict[str, float | None] = field(default_factory=dict)
    """By biopsy, the planimetric volume that a window shows. A report must not give another."""

    def __post_init__(self) -> None:
        self.biopsies = grouped(Case(scan) for scan in self.study.scans() if not scan.superseded)

    def of_patient(self, patient: str, number: int | None = None) -> list[Biopsy[Case]]:
        """Find a patient's biopsies by id, with or without the centre, or by an image's name."""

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
            found = [biopsy for biopsy in found if biopsy.cores] or found
            if number is not None and not 0 < number <= len(found):
                raise TrusError(f"that patient has {len(found)} biopsy(s), so no biopsy {number}")
        return found if number is None else [found[number - 1]]

    def write(
        self,
        path: Path | None,
        biopsies: Sequence[Biopsy[Case]],
        keep_identity: bool = False,
        progress: Progress = unwatched,
    ) -> list[BiopsySummary]:
        """Return the summaries, and write them to any path as a PDF or a spreadsheet."""
        if path:
            check_name(path, ENDINGS)
        as_pdf, sheets, pictures = path and path.suffix.lower() == ".pdf", [], []
        scored = self.study.latest_results()
        for number, biopsy in enumerate(biopsies):
            progress(number / len(biopsies))
            for case in biopsy.cases:
                if as_pdf or case is biopsy.main or case.scan.id in scored or _is_touched(case):
                    self._read(case)
                    if case is not biopsy.main:
                        case.unload()
            for case in biopsy.visit if any(each.is_sweep for each in biopsy.cases) else ():
                if case.is_sweep is None and self._read(case):  # Its angle places it in the sweep.
                    case.unload()
            sheets.append(sheet_of(biopsy, f"P{biopsy.main.scan.patient_number:05d}"))
            stored_ml = sheets[-1].gland.planimetric_ml
            if not isclose(self.shown_ml.get(biopsy.key, stored_ml) or 0, stored_ml or 0):
                raise TrusError(
                    f"the outline on show in {sheets[-1].name} is not the one that its files give;"
                    " open it again with its image"
                )
            if as_pdf:
                pictures.append(self._pictures(biopsy, sheets[-1]))
            for case in biopsy.cases:
                case.unload()
        progress(1)
        if path and as_pdf:
            from trusviewer.report.pdf import ReportPage, write_pdf

            write_pdf(
                path, [ReportPage(s, *each) for s, each in zip(sheets, pictures, strict=True)]
            )
        elif path:
            write_spreadsheet(path, sheets, keep_identity)
        return sheets

    def _read(self, case: Case) -> bool:
        if not (case.loaded or case.load_error):
            try:
                case.take(restored := restore(self.study, case.scan))
                self.problems += [p for p in restored.loaded.problems if p not in self.problems]
            except TrusError as error:
                case.load_error, case.replaced = str(error), isinstance(error, ChangedImageError)
                self.problems.append(str(error))
        return case.loaded is not None

    def _pictures(
        self, biopsy: Biopsy[Case], sheet: BiopsySummary
    ) -> tuple[list[Figure], str, Figure | None]:
        """The planes and the worst core; and the heatmap of the core with the highest score."""
        main, worst, images, caption = biopsy.main, sheet.findings.worst, [], []
        key = sheet.row(worst.key) if worst else next(iter(sheet.rows), None)
        if main.volume:
            layers = _printed(main, sheet)
            images += figures.key_planes(main, layers, key if worst else None, _IMAGE_SIZE)
            caption.append("Planes through the middle." if main.has_image else "There is no image.")
            if main.outline:
                style = "solid" if sheet.gland.outline == "accepted" else "dashed"
                caption.append(f"The {sheet.gland.outline} outline is {style}.")
            if main.tracks:
                legend = colours.key(sheet.row(track.name) for track in main.tracks)
                caption.append(f"Every track is projected onto each plane: {legend}.")
            if main.sweep:
                images.append(
                    native_figure(main, layers, key.core.key if key else None, _IMAGE_SIZE)
                )
                caption.insert(0, f"{wording.sweep(main.sweep.geometry)}; one is shown.")
            for track in main.tracks if main.has_image and key and not main.sweep else ():
                if key and track.name == key.core.key and track.base_xyz != track.tip_xyz:
                    images.append(figures.along_needle(main, layers, track, key, _IMAGE_SIZE))
        frame = biopsy.frames.get(key.core.key) if key else main
        if frame and len(images) < 4 and self._read(frame) and frame.frame:
            title, most = (f"Core {key.number}", 1) if key else ("", 3)
            draw = partial(self._frame_figure, frame, sheet)
            drawn, sentences = frame_figures(frame, title, most, draw)
            images += drawn
            caption += sentences
        if worst and key and images:
            caption.append(f"Core {key.number} has the highest grade, or of those the most cancer.")
        heatmap = None
        if (top := sheet.top_scored) and top.card:
            frame = biopsy.frames[top.core.key]
            title = f"Core {top.number}: {words.map_title(top.card, True, top.shows_relevancy)}"
            if self._read(frame) and (maps := of_kind(_printed(frame, sheet), MapLayer)[:1]):
                heatmap = figures.frame_figure(frame, maps, title, _HEAT_WIDTH, self.probe_at_top)
        return images, " ".join(caption), heatmap

    def _frame_figure(self, case: Case, sheet: BiopsySummary, title: str) -> Figure:
        lines = [each for each in _printed(case, sheet) if not isinstance(each, MapLayer)]
        return figures.frame_figure(case, lines, title, _IMAGE_SIZE[0], self.probe_at_top)


def _printed(case: Case, summary: BiopsySummary) -> list[Layer]:
    """A report's layers, which do not depend on what the window is set to show."""
    return for_figures(layers_of(case, Display(opacity=_MAP_OPACITY), summary))


def _is_touched(case: Case) -> bool:
    """Whether an image's file has been written to since the study last read it."""
    source, stamp = case.entry.source, case.scan.stamp
    try:
        return bool(source and stamp and stamp != stamp_of(source))
    except OSError:
        return False
