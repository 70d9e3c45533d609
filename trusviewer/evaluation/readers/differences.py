"""How two readers' annotations of one image differ."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from trusviewer.domain.core import Core
from trusviewer.domain.frame import Frame
from trusviewer.domain.history import Annotations
from trusviewer.domain.label import Label
from trusviewer.domain.lesion import Scale
from trusviewer.domain.needle import Needle
from trusviewer.domain.volume import Volume
from trusviewer.evaluation.assessment import Measure
from trusviewer.metrics import agreement
from trusviewer.metrics.outlines import outline_scores
from trusviewer.metrics.reliability import angle_deg
from trusviewer.study import label_fields, markup
from trusviewer.study.markup import Image, Track

MEASURES = DICE, HD95, LESION_DICE, NEEDLE_DICE, TIP, ANGLE = (
    Measure("dice", "Gland Dice"),
    Measure("hd95_mm", "Gland HD95, mm", ".2f"),
    Measure("lesion_dice", "Lesion Dice"),
    Measure("needle_dice", "Needle Dice"),
    Measure("tip_distance_mm", "Tip distance, mm", ".2f"),
    Measure("angle_deg", "Needle angle, °", ".1f"),
)
_AS_BAD_AS_A_SCORE_STEP = {DICE: 0.1, LESION_DICE: 0.25, NEEDLE_DICE: 0.25, TIP: 2.0, ANGLE: 5.0}
_UNMATCHED_STEPS = 4
"""What one reader marked and the other did not ranks as PRI-MUS 1 against 5."""


@dataclass
class Difference:
    """Each measure has a value for each outline, lesion or needle that both readers marked."""

    values: dict[Measure, list[float]] = field(default_factory=lambda: {m: [] for m in MEASURES})
    volumes_ml: tuple[float, float] | None = None
    scores: list[tuple[int, int]] = field(default_factory=list)
    """Both readers' PRI-MUS scores of each core and lesion."""
    tracks: list[tuple[str, str]] = field(default_factory=list)
    """Both readers' names for each needle in a volume."""
    unmatched: int = 0
    """How many outlines, lesions and needles only one of the two marked."""

    def add(self, measure: Measure, value: float | None) -> None:
        if value is not None and math.isfinite(value):
            self.values[measure].append(value)

    def mean(self, measure: Measure) -> float:
        return fmean(self.values[measure] or [math.nan])

    @property
    def furthest_scores(self) -> tuple[int, int] | None:
        return max(self.scores, key=lambda pair: abs(pair[0] - pair[1]), default=None)

    @property
    def severity(self) -> float:
        """The largest single disagreement, on a scale of steps of PRI-MUS."""
        steps = [
            (1 - value if measure.key.endswith("dice") else value) / step
            for measure, step in _AS_BAD_AS_A_SCORE_STEP.items()
            for value in self.values[measure]
        ]
        steps += [abs(first - second) for first, second in self.scores]
        return max([_UNMATCHED_STEPS if self.unmatched else 0, *steps])

    def __str__(self) -> str:
        parts = [
            f"{name} {mean:{measure.form}} {unit}".strip().replace(" °", "°")
            for measure in MEASURES
            for name, _, unit in [measure.title.partition(", ")]
            if not math.isnan(mean := self.mean(measure))
        ]
        if self.volumes_ml:
            parts.append("Volumes {:.1f} and {:.1f} mL".format(*self.volumes_ml))
        if scores := self.furthest_scores:
            parts.append("PRI-MUS {} and {}".format(*scores))
        if self.unmatched:
            parts.append(f"{self.unmatched} marked by only one")
        return ". ".join(parts) or "Neither has marked anything"


def difference(
    image: Image, cores: tuple[Core, ...], first: Annotations, second: Annotations
) -> Difference:
    found = Difference()
    times = sorted({*markup.annotated_times(first), *markup.annotated_times(second)})
    for time in times:
        _compare_glands(found, image, time, first, second)
    _compare_lesions(found, first, second)
    if isinstance(image, Volume):
        tracks = (markup.tracks(each, image, cores) for each in (first, second))
        _compare_tracks(found, image, *tracks)
    else:
        for time in times:
            _compare_needles(found, image, time, first, second)
    return found


def _compare_glands(found: Difference, image: Image, time: int, *both: Annotations) -> None:
    counts = [each.count(markup.key(markup.GLAND, time)) for each in both]
    first, second = (markup.gland(each, image, time) for each in both)
    if not (first and second and all(counts)):
        found.unmatched += any(counts)
        return
    scores = outline_scores(first, second)
    found.add(DICE, scores[DICE.key])
    found.add(HD95, scores[HD95.key])
    if isinstance(image, Volume):
        one, other = map(image.grid.volume_ml, counts)
        found.volumes_ml = (one, other) if one and other else None


def _compare_lesions(found: Difference, first: Annotations, second: Annotations) -> None:
    """Drawn lesions pair for the most Dice in sum. Two that do not overlap are two findings."""
    from scipy.optimize import linear_sum_assignment

    ours, theirs = _lesions(first), _lesions(second)
    dice = np.zeros((len(ours), len(theirs)))
    for i, (_, own) in enumerate(ours):
        for j, (_, other) in enumerate(theirs):
            shared = sum(
                np.count_nonzero(first.mask(own[t])[box] & second.mask(other[t])[box])
                for t in own.keys() & other.keys()
                for box in [first.reach[own[t]]]
            )
            sizes = sum(map(first.count, own.values())) + sum(map(second.count, other.values()))
            dice[i, j] = 2 * shared / sizes
    pairs = [(i, j) for i, j in np.transpose(linear_sum_assignment(-dice)) if dice[i, j]]
    found.unmatched += len(ours) + len(theirs) - 2 * len(pairs)
    for i, j in pairs:
        found.add(LESION_DICE, float(dice[i, j]))
        a, b = ours[i][0].score, theirs[j][0].score
        if a and b and a.scale is b.scale is Scale.PRI_MUS:
            found.scores.append((a.value, b.value))


def _lesions(annotations: Annotations) -> list[tuple[Label, dict[int, str]]]:
    """Each lesion that marks something, with its layers by time."""
    layers: dict[str, dict[int, str]] = defaultdict(dict)
    for layer in filter(annotations.count, annotations.reach):
        key, time = label_fields.split_layer(layer)
        layers[key][time] = layer
    drawn = label_fields.drawn_labels(annotations)
    return [(label, layers[label.key]) for label in drawn if label.is_lesion and layers[label.key]]


def _compare_needles(found: Difference, frame: Frame, time: int, *both: Annotations) -> None:
    if not any(each.fields.get(markup.key(markup.NEEDLE, time)) for each in both):
        return
    first, second = (markup.needle(each, frame, time) for each in both)
    if first is None or second is None:
        found.unmatched += bool(first or second)
        return
    regions = (markup.needle_layer(each, frame) for each in (first, second))
    found.add(NEEDLE_DICE, agreement.dice(*regions))
    if isinstance(first, Needle) and isinstance(second, Needle) and frame.spacing_mm:
        found.add(TIP, math.dist(first.tip_mm, second.tip_mm))
        found.add(ANGLE, angle_deg(first.heading, second.heading))


def _compare_tracks(
    found: Difference, volume: Volume, ours: list[Track], theirs: list[Track]
) -> None:
    pairs = list(_paired_tracks(volume, ours, theirs))
    found.unmatched += len(ours) + len(theirs) - 2 * len(pairs)
    found.tracks = [(first.name, second.name) for first, second in pairs]
    for first, second in pairs:
        # A table's track that neither has moved says nothing of the readers.
        if (first.drawn or second.drawn) and volume.grid.spacing_mm:
            (base, tip), (other_base, other_tip) = (_ends(volume, t) for t in (first, second))
            found.add(TIP, math.dist(tip, other_tip))
            found.add(ANGLE, angle_deg(tip - base, other_tip - other_base))


def _paired_tracks(
    volume: Volume, ours: Sequence[Track], theirs: Sequence[Track]
) -> Iterator[tuple[Track, Track]]:
    """A listed core's tracks are a pair. The rest pair so that their middles are nearest in sum."""
    from scipy.optimize import linear_sum_assignment

    listed = {track.name: track for track in theirs if track.core}
    yield from ((track, listed[track.name]) for track in ours if track.name in listed)
    shared = listed.keys() & {track.name for track in ours}
    rest, others = ([t for t in tracks if t.name not in shared] for tracks in (ours, theirs))
    if rest and others:
        middles = [np.array([_ends(volume, t).mean(0) for t in each]) for each in (rest, others)]
        apart = np.linalg.norm(middles[0][:, None] - middles[1], axis=2)
        two_cores = np.outer([bool(t.core) for t in rest], [bool(t.core) for t in others])
        chosen = linear_sum_assignment(apart + two_cores * (apart.sum() + 1))
        yield from ((rest[i], others[j]) for i, j in np.transpose(chosen) if not two_cores[i, j])


def _ends(volume: Volume, track: Track) -> np.ndarray:
    return volume.grid.point_lps([track.base_xyz, track.tip_xyz])
