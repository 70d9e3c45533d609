"""Gives a place on the core map to a core whose frame stands in a sweep."""

import numpy as np

from trusviewer.domain.orientation import UNKNOWN
from trusviewer.report.biopsy_summary import SiteByPosition
from trusviewer.session.case import Case

MIDLINE_MARGIN_MM = 3.0
"""A core whose middle is nearer than this to the middle of the gland is given no side."""


def sites_by_position(case: Case) -> dict[str, SiteByPosition]:
    """By core: the third of the outline's length, and the quarter of its width, at its middle."""
    volume, surface = case.volume, case.outline and case.outline.surface
    if not (volume and surface and (placed := case.placed_frames)):
        return {}
    (across, left_is_low), _, (along, base_is_low) = volume.orientation.arrangement()
    letters, step_mm = volume.orientation.letters, volume.grid.step_xyz[across]
    border = volume.grid.index_xyz(surface.vertices_lps)
    low, size, sites = border.min(axis=0), np.ptp(border, axis=0), {}
    for track in case.tracks:
        share = (np.add(track.base_xyz, track.tip_xyz) / 2 - low) / size
        leftward = 0.5 - share[across] if left_is_low else share[across] - 0.5
        if track.name not in placed or abs(leftward) * size[across] * step_mm < MIDLINE_MARGIN_MM:
            continue
        # An unnamed axis is drawn as in the coronal plane, with its low end at the top.
        from_top = share[along] if base_is_low or letters[along] == UNKNOWN else 1 - share[along]
        level = "BMA"[int(np.clip(3 * from_top, 0, 2))]
        site = ("L" if leftward > 0 else "R") + level + ("L" if abs(leftward) > 0.25 else "M")
        sites[track.name] = SiteByPosition(
            site, letters[across] != UNKNOWN, letters[along] != UNKNOWN
        )
    return sites
