"""Gives a place on the core map to a core whose frame stands in a sweep."""

from collections import Counter

import numpy as np

from trusviewer.domain.orientation import UNKNOWN
from trusviewer.report.biopsy_summary import SiteByPosition
from trusviewer.session import placement
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case

MIDLINE_MARGIN_MM = 3.0
"""A core whose middle is nearer than this to the middle of the gland is given no side."""


def sites_by_position(case: Case) -> dict[str, SiteByPosition]:
    """For each unlabelled core: the third of the outline's length, and the quarter of its width."""
    volume, surface = case.volume, case.outline and case.outline.surface
    if not (volume and surface and (placed := case.placed_frames)):
        return {}
    (across, left_is_low), _, (along, base_is_low) = volume.orientation.arrangement()
    letters, step_mm = volume.orientation.letters, volume.grid.step_xyz[across]
    border = volume.grid.index_xyz(surface.vertices_lps)
    low, size, sites = border.min(axis=0), np.ptp(border, axis=0), {}
    cores = case.biopsy.cores.values() if case.biopsy else ()
    unlabelled = {core.key for core in cores if not (core.side or core.targeted)} & placed.keys()
    for track in case.tracks:
        share = (np.add(track.base_xyz, track.tip_xyz) / 2 - low) / size
        leftward = 0.5 - share[across] if left_is_low else share[across] - 0.5
        if (
            track.name not in unlabelled
            or abs(leftward) * size[across] * step_mm < MIDLINE_MARGIN_MM
        ):
            continue
        # An unnamed axis is drawn as in the coronal plane, with its low end at the top.
        from_top = share[along] if base_is_low or letters[along] == UNKNOWN else 1 - share[along]
        level = "BMA"[int(np.clip(3 * from_top, 0, 2))]
        site = ("L" if leftward > 0 else "R") + level + ("L" if abs(leftward) > 0.25 else "M")
        sites[track.name] = SiteByPosition(
            site, letters[across] != UNKNOWN, letters[along] != UNKNOWN
        )
    return sites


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
    return tuple(f"{n} frame(s) are not placed in a sweep: {why}" for why, n in counts.items())
