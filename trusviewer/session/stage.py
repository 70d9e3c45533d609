"""What the 3D pane shows of a case, and the camera that looks at it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.core import Core
from trusviewer.domain.surface import Surface
from trusviewer.render.shot import Body, Colour, Sheet, Tube
from trusviewer.session.case import Case
from trusviewer.session.planes import index_to_stage, planes_for

# Okabe and Ito's colours, which colour-blind readers can tell apart.
GLAND: Colour = (240, 228, 66)
OTHER_OUTLINE: Colour = (0, 200, 150)
TARGET: Colour = (204, 121, 167)
NEEDLE: Colour = (86, 180, 233)
PLANES: tuple[Colour, ...] = ((230, 159, 0), (86, 180, 233), (0, 158, 115))
TRACKS: dict[str, tuple[Colour, float]] = {
    "Group 2 or higher": ((213, 94, 0), 1.1),
    "Group 1 or ungraded": ((230, 159, 0), 0.8),
    "Benign": ((86, 180, 233), 0.5),
    "No pathology": ((235, 235, 235), 0.35),
}
"""Colour and radius in mm: thickness says the same as colour."""
_MAX_TEXTURE = 256


def track_kind(core: Core | None) -> str:
    significant, lesser, benign, pending = TRACKS
    if core is None or core.grade is None:
        return pending
    return significant if core.grade.significant else lesser if core.grade.cancer else benign


def solids(case: Case) -> list[Body | Tube]:
    volume = case.volume
    if volume is None or case.loaded is None:
        return []
    to_stage = index_to_stage(volume.grid, volume.orientation)
    from_lps = to_stage @ np.linalg.inv(volume.grid.affine_lps)

    def body(surface: Surface, colour: Colour, opacity: float) -> Body:
        return Body(_moved(from_lps, surface.vertices_lps), surface.triangles, colour, opacity)

    tubes = [
        Tube(
            _moved(to_stage, np.array([track.base_xyz, track.tip_xyz])),
            *TRACKS[track_kind(track.core)],
        )
        for track in case.tracks
        if track.base_xyz != track.tip_xyz
    ]
    found: list[Body | Tube] = [
        *(body(target, TARGET, 1.0) for target in case.loaded.targets),
        *tubes,
    ]
    if case.outline and case.outline.surface:
        found.append(body(case.outline.surface, GLAND, 0.55 if found else 1.0))
    return found


def sheets(case: Case) -> list[Sheet]:
    volume = case.volume
    if volume is None or not case.has_image or case.crosshair_xyz is None or case.levels is None:
        return []
    matrix, (low, high), found = index_to_stage(volume.grid, volume.orientation), case.levels, []
    for plane, colour in zip(planes_for(volume.orientation), PLANES, strict=True):
        index = case.crosshair_xyz[plane.normal]
        picture = plane.cut(volume.voxels_zyx, index)
        picture = picture[
            :: -(-picture.shape[0] // _MAX_TEXTURE), :: -(-picture.shape[1] // _MAX_TEXTURE)
        ]
        grey = (
            ((picture.astype(np.float32) - low) * (255 / (high - low)))
            .clip(0, 255)
            .astype(np.uint8)
        )
        corners = np.full((3, 3), -0.5)
        corners[:, plane.normal] = index
        corners[1, plane.across] += volume.grid.size_xyz[plane.across]
        corners[2, plane.down] += volume.grid.size_xyz[plane.down]
        found.append(Sheet(grey, _moved(matrix, corners), colour))
    return found


def _moved(matrix: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.float64]:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass
class Camera:
    """It starts in front of the patient, a little above and to their left."""

    azimuth: float = 0.95
    elevation: float = 0.35
    zoom: float = 1.0
    focus: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))

    @property
    def rotation(self) -> NDArray[np.float64]:
        """Rows: the screen's right, its up, and the direction toward the viewer."""
        right = np.array([np.cos(self.azimuth), np.sin(self.azimuth), 0])
        level = np.array([np.sin(self.azimuth), -np.cos(self.azimuth), 0])
        toward = level * np.cos(self.elevation) + np.array([0, 0, np.sin(self.elevation)])
        return np.array([right, np.cross(toward, right), toward])
