"""Places cores by their coordinates, where their labels do not say where they were taken."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.geometry import vector3
from trusviewer.domain.gland_box import LEFT, RIGHT, GlandBox, LabelledMidline, Place
from trusviewer.domain.orientation import UNKNOWN
from trusviewer.domain.plurals import count_of
from trusviewer.domain.volume import Volume, bounding_box
from trusviewer.session import placement
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.view.planes import index_to_stage, moved


def named_axes(volume: Volume) -> tuple[bool, bool, bool]:
    """Whether it is known where the patient's left is, where the back, and where the base."""
    letters = volume.orientation.letters
    left, back, base = (letters[axis] != UNKNOWN for axis, _ in volume.orientation.arrangement())
    return left, back, base


def to_patient(volume: Volume) -> NDArray[np.float64]:
    """The 4 x 4 matrix from voxel indices to millimetres toward the left, the back and the base.

    An axis that is not named runs as the panes draw it.
    """
    if volume.named_axes is None and volume.grid.oriented:
        return volume.grid.affine_lps
    matrix = index_to_stage(volume.grid, volume.orientation)
    if not named_axes(volume)[2]:  # The coronal pane has such an axis's low end at the top.
        matrix[2] *= -1
    return matrix


def gland_box(case: Case) -> GlandBox | None:
    """The box round a calibrated volume's outline, in the space of `to_patient`."""
    volume, outline = case.volume, case.outline
    if not (volume and volume.grid.spacing_mm and outline):
        return None
    if outline.surface is not None and len(outline.surface.vertices_lps):
        border_xyz = volume.grid.index_xyz(outline.surface.vertices_lps[::3])
    elif box := bounding_box(outline.mask.inside_zyx):  # Its surface is still being made.
        border_xyz = np.array([(side.start - 0.5, side.stop - 0.5) for side in box[::-1]]).T
    else:
        return None
    border = moved(to_patient(volume), border_xyz)
    return GlandBox(vector3(border.min(axis=0)), vector3(border.max(axis=0)), named_axes(volume))


def track_middles(case: Case) -> dict[str, NDArray[np.float64]]:
    """The middle of each track of a calibrated volume by its name, in the space of `to_patient`."""
    if not (case.volume and case.volume.grid.spacing_mm and case.tracks):
        return {}
    middles = np.array([np.add(track.base_xyz, track.tip_xyz) / 2 for track in case.tracks])
    points = moved(to_patient(case.volume), middles)
    return {track.name: point for track, point in zip(case.tracks, points, strict=True)}


def labelled_midline(biopsy: Biopsy[Case], xs: dict[str, float]) -> LabelledMidline | None:
    """The midline that the cores with a side in their label give. `xs` is by core key."""
    sides = {key: core.side for key, core in biopsy.cores.items()}
    left, right = ([x for key, x in xs.items() if sides.get(key) == s] for s in (LEFT, RIGHT))
    return LabelledMidline.of(left, right)


def places_of(biopsy: Biopsy[Case]) -> dict[str, Place]:
    """Where each core with coordinates lies, by its key.

    An outline gives a site. Without one, the labelled cores give a side.
    """
    main, cores = biopsy.main, biopsy.cores
    middles = {key: at for key, at in track_middles(main).items() if key in cores}
    oriented = bool(middles and main.volume and named_axes(main.volume)[0])
    xs = {key: float(at[0]) for key, at in middles.items()}
    if not oriented:  # The table's own coordinates serve, unless a reader has moved the needle.
        drawn = {track.name for track in main.tracks if track.drawn}
        listed = {key: core.track_lps for key, core in cores.items() if key not in drawn}
        xs = {key: (ends[0][0] + ends[1][0]) / 2 for key, ends in listed.items() if ends}
    midline = labelled_midline(biopsy, xs)
    if oriented and midline and midline.mirrored and (main.has_image or main.outline):
        return {}  # The labels and the image disagree about which side is the left.
    # The middle of a gland that runs out of the scan is not the middle of its outline.
    box = gland_box(main) if middles and (oriented or not midline) and not main.cut_off else None
    if box:
        return {key: box.place(at) for key, at in middles.items()}
    return {key: Place(midline.side(x)) for key, x in xs.items()} if midline else {}


def why_unplaced(biopsy: Biopsy[Case]) -> tuple[str, ...]:
    """Sentences about the frames with an angle that do not stand in the biopsy's sweep."""
    frames = [case.angled for case in biopsy.visit if case.angled]
    possible = placement.possible_sweeps(biopsy.visit)
    sweeps = [case for case in possible if case.is_sweep]
    if not (frames and sweeps):
        return ()
    if len(sweeps) > 1:
        reasons = [f"there are {len(sweeps)} sweeps to choose from"] * len(frames)
    elif any(case.load_error for case in possible if not case.is_sweep):
        reasons = ["an image that cannot be read may be another sweep"] * len(frames)
    else:
        sweep = biopsy.main.sweep
        reasons = [frame.obstacle(sweep.geometry) for frame in frames] if sweep else []
    counts = Counter(filter(None, reasons))
    return tuple(
        f"{count_of(n, 'frame')} not placed in a sweep: {why}" for why, n in counts.items()
    )
