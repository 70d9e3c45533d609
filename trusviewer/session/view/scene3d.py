"""What the 3D pane shows of a case, and the camera that looks at it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Volume
from trusviewer.figures.figure import grey
from trusviewer.render.scene_description import Body, Colour, SliceTexture, Tube
from trusviewer.report import biopsy_summary as report
from trusviewer.report import colours
from trusviewer.report.colours import Look
from trusviewer.session.case import Case
from trusviewer.session.view.planes import index_to_stage, moved, planes_for
from trusviewer.study.markup import Track

OTHER_OUTLINE: Colour = (0, 200, 150)
PLANES: tuple[Colour, ...] = ((230, 159, 0), (86, 180, 233), (0, 158, 115))
VIEWS = {
    "From the front": (0, 0),
    "From the back": (np.pi, 0),
    "From the left": (np.pi / 2, 0),
    "From the right": (-np.pi / 2, 0),
    "From the apex": (0, -np.pi / 2),
    "From the base": (0, np.pi / 2),
}
"""Azimuth and elevation. From the apex is as an axial image is read."""
_MAX_TEXTURE = 256
Tracks = list[tuple[Track, Look]]


def tracks(case: Case, sheet: report.BiopsySummary | None, by_model: bool) -> Tracks:
    look = colours.by_model if by_model else colours.by_pathology
    return [(track, look(sheet.row(track.name) if sheet else None)) for track in case.tracks]


def ends(volume: Volume, track: Track) -> NDArray[np.float64]:
    to_stage = index_to_stage(volume.grid, volume.orientation)
    return moved(to_stage, np.array([track.base_xyz, track.tip_xyz]))


def solids(case: Case, needles: Tracks) -> list[Body | Tube]:
    volume = case.volume
    if volume is None or case.loaded is None:
        return []
    to_stage = index_to_stage(volume.grid, volume.orientation)
    from_lps = to_stage @ np.linalg.inv(volume.grid.affine_lps)

    def body(surface: Surface, colour: Colour, opacity: float, in_front: bool = False) -> Body:
        return Body(
            moved(from_lps, surface.vertices_lps), surface.triangles, colour, opacity, in_front
        )

    found: list[Body | Tube] = [
        body(target, colours.TARGET, 0.6, in_front=True) for target in case.loaded.targets
    ]
    found += [
        Tube(ends(volume, track), look.colour, look.radius_mm)
        for track, look in needles
        if track.base_xyz != track.tip_xyz
    ]
    if case.outline and case.outline.surface:
        found.append(body(case.outline.surface, colours.GLAND, 0.4 if found else 1.0))
    return found


def sheets(case: Case, volume: Volume | None) -> list[SliceTexture]:
    """The three planes through the case's crosshair, cut from its volume or a blanked copy."""
    if (
        volume is None
        or not case.has_image
        or case.view.crosshair_xyz is None
        or case.view.levels is None
    ):
        return []
    matrix, (low, high), found = (
        index_to_stage(volume.grid, volume.orientation),
        case.view.levels,
        [],
    )
    for plane, colour in zip(planes_for(volume.orientation), PLANES, strict=True):
        index = case.view.crosshair_xyz[plane.normal]
        picture = plane.cut(volume.voxels_zyx, index)
        picture = picture[
            :: -(-picture.shape[0] // _MAX_TEXTURE), :: -(-picture.shape[1] // _MAX_TEXTURE)
        ]
        corners = np.full((3, 3), -0.5)
        corners[:, plane.normal] = index
        corners[1, plane.across] += volume.grid.size_xyz[plane.across]
        corners[2, plane.down] += volume.grid.size_xyz[plane.down]
        found.append(SliceTexture(grey(picture, low, high), moved(matrix, corners), colour))
    return found


@dataclass
class Camera:
    """It starts in front of the patient, toward their feet and a little to their left."""

    azimuth: float = 0.5
    elevation: float = -0.6
    zoom: float = 1.0
    focus: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))

    def turn(self, right_px: float, down_px: float) -> None:
        self.azimuth -= right_px / 100
        self.elevation = min(max(self.elevation + down_px / 100, -np.pi / 2), np.pi / 2)

    def pan(self, right_px: float, down_px: float, units_a_pixel: float) -> None:
        right, up, _ = self.rotation
        self.focus += (up * down_px - right * right_px) * units_a_pixel

    def magnify(self, factor: float) -> None:
        self.zoom = min(max(self.zoom * factor, 0.2), 30)

    @property
    def rotation(self) -> NDArray[np.float64]:
        """Rows: the screen's right, its up, and the direction toward the viewer."""
        right = np.array([np.cos(self.azimuth), np.sin(self.azimuth), 0])
        level = np.array([np.sin(self.azimuth), -np.cos(self.azimuth), 0])
        toward = level * np.cos(self.elevation) + np.array([0, 0, np.sin(self.elevation)])
        return np.array([right, np.cross(toward, right), toward])
