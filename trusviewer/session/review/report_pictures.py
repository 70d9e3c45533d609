"""Chooses and draws a report's pictures of one biopsy. No window may know its cases."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from trusviewer.domain.examination import NATIVE
from trusviewer.domain.findings import severity
from trusviewer.figures.figure import Figure
from trusviewer.report import colours, words
from trusviewer.report.biopsy_summary import BiopsySummary, CoreFindings
from trusviewer.session import wording
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.editing import cine
from trusviewer.session.review import key_images
from trusviewer.session.review.frame_figures import frame_figures
from trusviewer.session.view import figures, sweep_frames
from trusviewer.session.view.case_layers import layers_of
from trusviewer.session.view.display import Display
from trusviewer.session.view.figure3d import figure_3d
from trusviewer.session.view.layers import Layer, MapLayer, MeasurementLayer, NeedleLayer, of_kind
from trusviewer.session.view.planes import Canvas, planes_for
from trusviewer.session.view.sweep_figure import native_figure, native_frame_of

_SIZE, _HEAT_WIDTH, _MAP_OPACITY = (360, 290), 290, 0.74
_MOST_FRAMES, _MOST_CORES, _MOST_SLICES = 12, 4, 6
"""Besides key images: of a cine's annotated frames, of cores' frames, and of a volume's slices."""


@dataclass
class BiopsyPictures:
    biopsy: Biopsy[Case]
    sheet: BiopsySummary
    read: Callable[[Case], bool]
    """Loads a case's image, and says whether that worked."""
    probe_at_top: bool
    prefix: str = ""
    """Names the image in each title, where an examination has several."""
    images: list[Figure] = field(default_factory=list)
    caption: list[str] = field(default_factory=list)

    def draw(self) -> None:
        """Draw the main image, then the frames of the worst cores and those with work on them."""
        main, rows = self.biopsy.main, self.sheet.rows
        by_severity = sorted(rows, key=lambda row: severity(row.core), reverse=True)
        worst = self.sheet.row(core.key) if (core := self.sheet.findings.worst) else None
        framed = [
            row for row in (worst, *by_severity) if row and row.core.key in self.biopsy.frames
        ]
        chosen = list(dict.fromkeys(row.core.key for row in framed))
        chosen = chosen[: 1 if main.volume else _MOST_CORES]
        chosen += [e.image_core for e in self.sheet.lesions if e.image_core]
        chosen += [e.image_core for e in self.sheet.measurements if e.image_core]
        for case in self.biopsy.cases:
            row = self.sheet.row(case.entry.core.key) if case.entry.core else None
            wanted = case.entry.source and (row is None or row.core.key in chosen)
            if (case is main and main.volume) or wanted or key_images.of_case(case):
                if self.read(case) and case.volume:
                    self._volume(case, worst)
                elif case.frame:
                    self._frames(case, row)
                if case is not main:
                    case.unload()
        if self.sheet.lesions and self.images:
            self.caption.append("Lesions have colours of their own; the gland is yellow.")
        if worst and self.images and (worst.located or worst in framed):
            self.caption.append(f"Core {worst.number} is the worst, by grade and then by amount.")

    @property
    def has_work(self) -> bool:
        """Whether anyone has marked, scored or chosen anything of the main image."""
        main, sheet = self.biopsy.main, self.sheet
        marked = cine.worked_frames(main) or key_images.of_case(main) or main.outline
        return bool(marked or main.volume or sheet.rows or sheet.pri_mus or sheet.lesions)

    @property
    def main_image(self) -> str:
        """The kind of the biopsy's main image, which must be loaded, and its size."""
        main = self.biopsy.main
        if not (main.image and main.has_image):
            return "An outline, without its image" if main.image else ""
        still = main.frame and len(main.frame.pixels) == 1
        kind = "" if main.sweep else "Volume" if main.volume else "Still" if still else "Cine"
        return "; ".join(filter(None, (kind, *wording.geometry(main.image).splitlines()[:2])))

    def heatmap(self) -> Figure | None:
        """The map of the core with the highest score."""
        if not ((top := self.sheet.top_scored) and top.card):
            return None
        frame = self.biopsy.frames[top.core.key]
        title = f"Core {top.number}: {words.map_title(top.card, True, top.shows_relevancy)}"
        if self.read(frame) and (maps := of_kind(self._layers(frame), MapLayer)[:1]):
            return figures.frame_figure(frame, maps, title, _HEAT_WIDTH, self.probe_at_top)
        return None

    def _layers(self, case: Case) -> list[Layer]:
        """A report's layers, which do not depend on what the window is set to show."""
        layers = layers_of(case, Display(opacity=_MAP_OPACITY), self.sheet)
        on_paper_too = MeasurementLayer, NeedleLayer
        return [each for each in layers if isinstance(each, on_paper_too) or not each.panes_only]

    def _volume(self, case: Case, worst: CoreFindings | None) -> None:
        assert case.volume is not None
        layers, sheet = self._layers(case), self.sheet
        first = worst or next((row for row in sheet.rows if row.located), None)
        track = next((t for t in case.tracks if first and t.name == first.core.key), None)
        slices = {(each.axis, each.index): "Key image" for each in key_images.of_case(case)}
        if case.sweep:
            self.caption.append(f"{wording.sweep(case.sweep.geometry)}.")
            slices.setdefault((NATIVE, native_frame_of(case, track)), "")
        self.images += [self._slice(case, layers, *at, name) for at, name in slices.items()]
        self.images += figures.key_planes(case, layers, worst, _SIZE, self.prefix)
        self.images += filter(None, [figure_3d(case.volume, layers, _SIZE)])
        if case.has_image and not case.sweep and track and track.base_xyz != track.tip_xyz:
            self.images.append(figures.along_needle(case, layers, track, first, _SIZE))
        marked = {at: name for at, name in self._marked_slices(case, layers) if at not in slices}
        for (axis, index), name in list(marked.items())[:_MOST_SLICES]:
            self.images.append(self._slice(case, layers, axis, index, name))

        self.caption.append(
            "The three planes pass through the middle." if case.has_image else "There is no image."
        )
        if case.outline and case is self.biopsy.main:
            style = "solid" if sheet.gland.outline == "accepted" else "dashed"
            self.caption.append(f"On the planes, the {sheet.gland.outline} outline is {style}.")
        if case.tracks:
            legend = colours.key(sheet.row(each.name) for each in case.tracks)
            self.caption.append(f"Every track is projected onto the three planes: {legend}.")

    def _marked_slices(
        self, case: Case, layers: list[Layer]
    ) -> Iterator[tuple[tuple[int, int], str]]:
        """The axial slice through each lesion, and the slice in which each ruler lies."""
        assert case.volume is not None
        planes = planes_for(case.volume.orientation)
        if not case.has_image:
            return
        for ruler in of_kind(layers, MeasurementLayer):
            start = ruler.ends_xyz[0]
            slices = (Canvas.of_volume(case.volume.grid, p, round(start[p.normal])) for p in planes)
            if own := next(filter(ruler.lies_in, slices), None):
                yield (own.plane.normal, own.index), "Measurement"
            elif case.sweep:
                case.move_crosshair(start)
                yield (NATIVE, sweep_frames.place_of(case).frame), "Measurement"
        for lesion in self.sheet.lesions if case is self.biopsy.main else ():
            if lesion.image_core is None:
                axial = planes[0].normal
                yield (axial, round(lesion.centre_xyz[axial])), lesion.name

    def _slice(self, case: Case, layers: list[Layer], axis: int, index: int, name: str) -> Figure:
        title = f"{self.prefix}{name}: " if name else self.prefix
        if axis == NATIVE:
            return native_figure(case, layers, index, _SIZE, title)
        return figures.slice_figure(case, layers, axis, index, _SIZE, title)

    def _frames(self, case: Case, row: CoreFindings | None) -> None:
        def draw(title: str) -> Figure:
            lines = [each for each in self._layers(case) if not isinstance(each, MapLayer)]
            if of_kind(lines, NeedleLayer):
                self.caption.append("On a frame, the needle's region is outlined in blue.")
            return figures.frame_figure(case, lines, title, _SIZE[0], self.probe_at_top)

        title = f"Core {row.number}, {row.core.site_in_words}".rstrip(", ") if row else ""
        own = row.core.key if row and not row.core.added else None
        with_lesions = {t for e in self.sheet.lesions if e.image_core == own for t in e.frames}
        keys = [each.index for each in key_images.of_case(case)]
        drawn, sentences = frame_figures(
            case, (self.prefix + title).rstrip(": "), _MOST_FRAMES, draw, keys, with_lesions
        )
        self.images += drawn
        self.caption += sentences
