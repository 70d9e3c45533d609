"""One item of the worklist: its image when loaded, its annotations, its results, and its view."""

from contextlib import suppress
from dataclasses import replace
from enum import Flag, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import vector3
from trusviewer.domain.history import Annotations, History
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.surface import Surface
from trusviewer.domain.sweep import Sweep
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.formats.choices import UserCalibration
from trusviewer.formats.rf.trial import TRIAL_NAME
from trusviewer.formats.sources import Entry
from trusviewer.inference.bags import Bag, needle_bag
from trusviewer.inference.frame_heatmap import MapScore
from trusviewer.inference.score import CoreScore
from trusviewer.inference.tasks.core import input_key
from trusviewer.rf.rois import MIN_COVERAGE
from trusviewer.session import placement
from trusviewer.session.angled_frames import AngledFrame
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case_state import SaveState, ViewState
from trusviewer.session.editing import diameters
from trusviewer.session.labels.regions import LabelRegion, regions_of
from trusviewer.session.labels.shapes import Shape
from trusviewer.session.loading.images import Loaded, Outline
from trusviewer.session.loading.records import Restored
from trusviewer.session.prediction import heatmaps
from trusviewer.session.prediction.case_results import CaseResults
from trusviewer.session.tasks import Task
from trusviewer.study import markup
from trusviewer.study.records import Record
from trusviewer.study.scans import Scan


class Change(Flag):
    """What has changed in a case."""

    IMAGE = auto()
    """Its pixels, its calibration, or the outline from its mask file."""
    ANNOTATIONS = auto()
    RESULTS = auto()
    VIEW = auto()
    """Which picture of a cine is on show."""
    STATE = auto()
    """Whether it is loading, running or in error."""
    ALL = IMAGE | ANNOTATIONS | RESULTS | VIEW | STATE


class Case:
    """Change it on the GUI thread only. Worker threads are given snapshots of it."""

    changed = Signal(object, Change)
    """Carries the case itself, and what has changed."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.biopsy: Biopsy[Case] | None = None
        self.simulated = False
        """Whether its image is simulated, which is known once it has been read."""
        self.is_sweep: bool | None = None
        """None until its image has been read."""
        self.angled: AngledFrame | None = None
        self.loaded: Loaded | None = None
        self.load_error = ""
        self.replaced = False
        """Whether its file has been found to hold another image."""
        self.loading: Task | None = None
        self.annotations: Annotations | None = None
        self.drawn_surface: Surface | None = None
        self.label_shapes: dict[str, Shape] = {}
        """The drawn labels' shapes by layer, as a worker last measured them."""
        self.results, self.view, self.saving = CaseResults(), ViewState(), SaveState(Record())
        self._bag: tuple[object, Bag | None] = (None, None)
        self._tracks: tuple[object, list[markup.Track]] = (None, [])
        self._diameters: tuple[object, diameters.Calipers] = (None, [])
        self._cut_off: tuple[object, bool] = (None, False)

    @property
    def entry(self) -> Entry:
        return self.scan.entry

    @property
    def title(self) -> str:
        core = self.entry.core
        if core is None or core.added:
            return self.entry.name
        trial = TRIAL_NAME.fullmatch(core.core_id) if self.hidden else None
        return trial["core"] if trial else core.core_id  # Such a name may end with the grade.

    @property
    def hidden(self) -> bool:
        """Whether its pathology and model output wait for a blinded reader's score."""
        biopsy, core = self.biopsy, self.entry.core
        return biopsy is not None and (biopsy.hides(core.key) if core else biopsy.hidden)

    @property
    def last_edit(self) -> tuple[int, str]:
        if self.annotations is None:
            return self.scan.last_edit
        history = self.annotations.history
        return history.position, history.last.time if history.last else ""

    @property
    def choices(self) -> UserCalibration | None:
        return self.loaded.chosen if self.loaded else self.scan.choices

    def field(self, name: str) -> Any:
        return self.annotations.fields.get(name) if self.annotations else None

    @property
    def image(self) -> Volume | Frame | None:
        return self.loaded.image if self.loaded else None

    @property
    def volume(self) -> Volume | None:
        return self.image if isinstance(self.image, Volume) else None

    @property
    def frame(self) -> Frame | None:
        return self.image if isinstance(self.image, Frame) else None

    @property
    def sweep(self) -> Sweep | None:
        return self.volume.sweep if self.volume else None

    @property
    def is_rebuilding(self) -> bool:
        """Whether it is a sweep of which only the first frame can be shown so far."""
        return bool(
            self.view.first_frame and not self.loaded and self.loading and self.loading.active
        )

    @property
    def has_image(self) -> bool:
        return self.loaded is not None and self.loaded.has_image

    @property
    def running(self) -> bool:
        return self.results.running is not None and self.results.running.active

    @property
    def busy(self) -> bool:
        """Whether a run that the user asked for is under way."""
        return self.running and not self.results.unasked

    @property
    def review(self) -> Review:
        return markup.review_of(self.annotations.history) if self.annotations else self.scan.review

    @property
    def unsaved(self) -> bool:
        saved = self.saving.record.history
        return self.annotations is not None and self.annotations.history is not saved

    @property
    def proposals(self) -> list[Outline]:
        """The outlines that no person here has made: a model's and a file's, the newer first."""
        growing = self.results.outline_so_far if self.running else None
        model = None if self.hidden else growing or self.results.outline
        if model and self.frame and not model.frame_patches:  # It found no gland.
            model = None
        from_file = self.loaded.outline if self.loaded else None
        pair = (model, from_file) if growing or self.results.outline_first else (from_file, model)
        rejected = self.field(markup.REJECTED) or ()
        return [each for each in pair if each and each.id not in rejected]

    @property
    def no_outline(self) -> str:
        """Why no outline would be shown: `rejected`, `hidden` or `none`."""
        if self.field(markup.REJECTED):
            return "rejected"
        return "hidden" if self.results.outline and self.hidden else "none"

    @property
    def diameters(self) -> diameters.Calipers:
        """The ellipsoid's calipers as a person placed them, or else as the outline gives them."""
        if placed := self.field(markup.DIAMETERS):
            return [ends and (vector3(ends[0]), vector3(ends[1])) for ends in placed]
        if self._diameters[0] != self.state:
            volume, outline = self.volume, self.outline
            box = outline and outline.packed and outline.packed.box_zyx
            if self.annotations and self.drawn:
                box = self.annotations.reach.get(markup.key(markup.GLAND))
            found = (
                volume
                and outline
                and box
                and diameters.of_outline(volume, outline.mask.inside_zyx, box)
            )
            self._diameters = self.state, found or [None] * 3
        return self._diameters[1]

    @property
    def drawn(self) -> Outline | None:
        if not (self.annotations and self.image):
            return None
        if (mask := markup.gland(self.annotations, self.image, self.view.time_index)) is None:
            return None
        name = markup.key(markup.GLAND, self.view.time_index)
        volume_ml = mask.grid.volume_ml(self.annotations.count(name)) if self.volume else None
        return Outline(mask, self.drawn_surface, volume_ml, self.annotations.fields[name]["origin"])

    @property
    def outlines(self) -> list[Outline]:
        """The outline that is measured, then the others. A person's always comes first."""
        return [*filter(None, [self.drawn]), *self.proposals]

    @property
    def outline(self) -> Outline | None:
        return next(iter(self.outlines), None)

    @property
    def labels(self) -> list[LabelRegion]:
        """Blinded reading hides the files', which may mark the answer."""
        from_files = self.loaded.labels if self.loaded and not self.hidden else ()
        return regions_of(from_files, self.annotations, self.label_shapes)

    def label(self, key: str | None) -> LabelRegion | None:
        return next((each for each in self.labels if each.label.key == key), None) if key else None

    def label_on_show(self, region: LabelRegion) -> NDArray[np.bool_] | None:
        """A label's voxels now, on a volume or on the picture on show. None if there are none."""
        if self.annotations and not region.from_file:
            name = markup.key(region.label.key, self.view.time_index)
            return self.annotations.mask(name) if self.annotations.count(name) else None
        shape = region.shapes.get(self.view.time_index)
        return shape.whole if shape else None

    def layer_to_draw(self, on_frames: str = markup.GLAND) -> str:
        """The chosen label's key; or else the gland in a volume, and `on_frames` on a frame."""
        if region := self.label(self.view.label_key):
            return region.label.key
        return markup.GLAND if self.volume else on_frames

    @property
    def cut_off(self) -> bool:
        """Whether the outline that is measured runs out of what was scanned."""
        if self._cut_off[0] != self.state:
            volume, outline = self.volume, self.outline
            cut = volume and outline and volume.cuts_off(outline.mask.inside_zyx)
            self._cut_off = self.state, bool(cut)
        return self._cut_off[1]

    @property
    def needle(self) -> Needle | PaintedNeedle | None:
        if self.frame and self.annotations:
            return markup.needle(self.annotations, self.frame, self.view.time_index)
        return None

    @property
    def tracks(self) -> list[markup.Track]:
        if self.volume is None:
            return []
        placed = self.placed_frames
        key = self.volume, self.entry.cores, self.field(markup.TRACKS), placed
        if self._tracks[0] != key:  # Every pane asks, each time that it is painted.
            annotations = self.annotations or markup.annotations_of(self.volume, History())
            tracks = {t.name: t for t in markup.tracks(annotations, self.volume, self.entry.cores)}
            for name, frame in placed.items():
                if self.sweep and (track := frame.track(self.sweep.geometry, name)):
                    tracks.setdefault(name, track)
            self._tracks = key, list(tracks.values())
        return self._tracks[1]

    @property
    def placed_frames(self) -> dict[str, AngledFrame]:
        """The frames that stand in this sweep, by the names of their tracks."""
        if not ((sweep := self.sweep) and self.biopsy):
            return {}
        frames = placement.frames_in(self, self.biopsy.visit)
        return {name: each for name, each in frames.items() if not each.obstacle(sweep.geometry)}

    @property
    def state(self) -> object:
        """A cache key that changes whenever what is drawn on the image may have changed."""
        version = self.annotations and (self.annotations, self.annotations.version)
        return (
            self.loaded,
            self.results.outline,
            self.results.outline_first,
            self.running and self.results.outline_so_far,
            self.view.time_index,
            version,
            self.hidden,
        )

    @property
    def bag(self) -> Bag | None:
        """The ROIs along the needle as it is now."""
        if self._bag[0] != self.state:
            bag, score = None, self.results.scored and self.results.scored.score
            coverage = score.card.min_coverage if isinstance(score, CoreScore) else MIN_COVERAGE
            if self.frame and (needle := self.needle):
                with suppress(TrusError):  # Classify says why, if it is asked.
                    bag = needle_bag(replace(self.frame, needle=needle), coverage)
            self._bag = self.state, bag
        return self._bag[1]

    @property
    def own_score(self) -> CoreScore | MapScore | None:
        """The model's score, if it is of the picture on show."""
        score = self.results.scored.score if self.results.scored and not self.hidden else None
        return score if score and score.time_index == self.view.time_index else None

    @property
    def shown_score(self) -> CoreScore | MapScore | None:
        """The model's score, if it is of the picture and the needle on show, and may be drawn."""
        score = self.own_score
        return None if self.results.score_is_old or (score and score.card.warning) else score

    @property
    def clinical(self) -> Clinical:
        """The patient's PSA and age, as a model would be given them."""
        return self.scan.clinical(self.biopsy.said if self.biopsy else None)

    @property
    def heatmap_is_old(self) -> bool:
        """Whether the calibration, or a PSA or age that the model used, has changed since."""
        if (heatmap := self.results.heatmap) is None:
            return False
        if self.frame and self.frame.spacing_mm != heatmap.spacing_mm:
            return True
        swept = self.results.mapped_sweep
        if swept and not (self.sweep and self.sweep.geometry == swept.geometry):
            return True
        return self.clinical.only(heatmap.card.sizes.covariates) != heatmap.clinical

    @property
    def shows_heatmap(self) -> bool:
        """Whether a whole-frame model's map of the picture on show may be drawn."""
        results = self.results
        elsewhere = results.mapped and results.mapped.heatmap.time_index != self.view.time_index
        believed = results.heatmap and not results.heatmap.card.warning
        return bool(believed and not (results.score_is_old or self.hidden or elsewhere))

    def on_show(self, mask: Mask) -> NDArray[np.bool_]:
        """All of a volume's mask; of a frame's, the one plane for the picture on show."""
        planes = mask.inside_zyx
        return planes if self.volume else planes[min(self.view.time_index, len(planes) - 1)][None]

    def check_score(self) -> None:
        if self.results.heatmap:
            self.results.score_is_old = self.heatmap_is_old
            if self.results.mapped and not self.results.score_is_old:
                self._read_map(self.results.mapped)
        elif self.results.scored and self.frame and self.annotations:
            needle = markup.needle(
                self.annotations, self.frame, self.results.scored.score.time_index
            )
            self.results.score_is_old = (
                input_key(self.frame, needle) != self.results.scored.input_key
            )

    def _read_map(self, mapped: heatmaps.MappedFrame) -> None:
        """Score the needle as it is now from the map, once any stroke has ended."""
        frame, annotations, results = self.frame, self.annotations, self.results
        if not (frame and annotations and self.loaded) or annotations.changed_keys:
            return
        if results.reading_of == (state := self.state):
            return
        time = mapped.heatmap.time_index
        reading = heatmaps.read_map(
            mapped.heatmap,
            markup.needle(annotations, frame, time),
            heatmaps.scoring_gland(frame, annotations, self.loaded.outline, time),
            heatmaps.gland_plane(heatmaps.standing(results.outline, annotations), frame, time),
        )
        results.take_reading(reading, state)

    def notify_changed(self, change: Change) -> None:
        self.check_score()
        if self.loaded and change & (Change.IMAGE | Change.ANNOTATIONS):
            frame, annotations = self.frame, self.annotations
            self.is_sweep = self.sweep is not None
            self.angled = AngledFrame.of(frame, annotations) if frame and annotations else None
        self.changed.emit(self, change)

    def take(self, restored: Restored) -> None:
        """Take the image and record that were loaded, unless that would displace newer edits."""
        overtaken = restored.record.revision < self.saving.record.revision
        if self.unsaved or (self.annotations and (overtaken or self.annotations.changed_keys)):
            return
        if restored.record.digest != self.saving.record.digest:
            self.view.crosshair_xyz = self.view.levels = None
        image, results = restored.loaded.image, self.results
        revisited = not self.loaded and restored.record.digest == self.saving.record.digest
        refusals = (results.refusal, results.sweep_refusal) if revisited else ("", "")
        results.take_score(restored.scored)
        results.refusal, results.sweep_refusal = refusals
        self.simulated = bool(image and image.simulated)
        self.loaded, self.load_error = restored.loaded, ""
        self.annotations, self.results.outline_refusal = restored.annotations, ""
        self.saving, self.results.outlining_tried = SaveState(restored.record), None
        self.results.outline, self.drawn_surface = restored.model_outline, restored.drawn_surface
        self.label_shapes = dict(restored.label_shapes)
        self.view.levels = self.view.levels or self.loaded.levels
        self.view.time_index, self.view.picture = 0, self.loaded.picture
        if self.volume and self.view.crosshair_xyz is None:
            x, y, z = (size // 2 for size in self.volume.grid.size_xyz)
            self.view.crosshair_xyz = x, y, z
            self.centre_on_outline()
        self.notify_changed(Change.ALL)

    def unload(self) -> None:
        """Free the pixels and masks; the study has all that they came from."""
        self.scan = replace(
            self.scan, review=self.review, last_edit=self.last_edit, choices=self.choices
        )
        self.loaded = self.view.picture = self.view.first_frame = self.annotations = None
        self.results.outline = self.results.outline_so_far = self.drawn_surface = None
        self._bag, self._diameters, self._tracks = (None, None), (None, []), (None, [])
        self._cut_off, self.label_shapes = (None, False), {}
        self.results.reading = self.results.reading_of = None
        if self.results.mapped_sweep:
            self.results.take_score(None)

    def move_crosshair(self, index_xyz: tuple[float, ...]) -> None:
        if self.volume:
            last = np.array(self.volume.grid.size_xyz) - 1
            x, y, z = np.clip(np.rint(index_xyz), 0, last).astype(int).tolist()
            if (x, y, z) != self.view.crosshair_xyz:
                self.view.crosshair_xyz = x, y, z
                self.view.moved.emit()

    def centre_on_outline(self) -> None:
        if self.outline and self.outline.surface:
            middle = self.outline.surface.vertices_lps.mean(axis=0)
            self.move_crosshair(tuple(self.outline.mask.grid.index_xyz(middle)))
