"""What the 3D pane shows of a case, and the camera that looks at it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.volume import Volume
from trusviewer.figures.figure import grey
from trusviewer.render.scene_description import Body, Colour, Decal, SliceTexture, Solid, Tube
from trusviewer.session.case import Case
from trusviewer.session.view import sweep_frames
from trusviewer.session.view.layers import LabelLayer, Layer, TrackLayer, of_kind
from trusviewer.session.view.planes import index_to_stage, moved, planes_for
from trusviewer.session.view.sweep_layers import FRAME_COLOUR, PlacedMap
from trusviewer.study.markup import Track

PLANES: tuple[Colour, ...] = ((230, 159, 0), (86, 180, 233), (0, 158, 115))
VIEWS = {
    "From the front": (0, 0),
    "From the back": (np.pi, 0),
    "From the left": (np.pi / 2, 0),
    "From the right": (-np.pi / 2, 0),
    "From the apex": (0, -np.pi / 2),
    "From the base": (0, np.pi / 2),
}
"""Each view's azimuth and elevation. The view from the apex matches an axial image."""
_MAX_TEXTURE = 256


def ends(volume: Volume, track: Track) -> NDArray[np.float64]:
    to_stage = index_to_stage(volume.grid, volume.orientation)
    return moved(to_stage, np.array([track.base_xyz, track.tip_xyz]))


def solids(volume: Volume, layers: Sequence[Layer]) -> list[Solid]:
    """The tracks and the labels' surfaces. An outer surface is opaque only while it is alone."""
    to_stage = index_to_stage(volume.grid, volume.orientation)
    from_lps = to_stage @ np.linalg.inv(volume.grid.affine_lps)
    found: list[Solid] = [
        Tube(ends(volume, each.track), each.style.colour, each.look.radius_mm)
        for each in of_kind(layers, TrackLayer)
        if each.track.base_xyz != each.track.tip_xyz
    ]
    for rgba, corners in filter(None, (each.standing() for each in of_kind(layers, PlacedMap))):
        found.append(Decal(rgba, moved(to_stage, corners)))
    surfaces = [(each, each.surface) for each in of_kind(layers, LabelLayer) if each.surface]
    outer_opacity = 1.0 if len(found) + len(surfaces) == 1 else 0.4
    for label, surface in surfaces:
        vertices = moved(from_lps, surface.vertices_lps)
        opacity = 0.6 if label.inner else outer_opacity
        found.append(Body(vertices, surface.triangles, label.style.colour, opacity, label.inner))
    return found


def solids_key(layers: Sequence[Layer]) -> object:
    """A value that differs whenever `solids` would, and is much quicker to make."""
    tracks = [(each.track, each.look) for each in of_kind(layers, TrackLayer)]
    maps = [each.version for each in of_kind(layers, PlacedMap)]
    return tracks, maps, [(each.surface, each.style.colour) for each in of_kind(layers, LabelLayer)]


def sheets(case: Case, volume: Volume | None) -> list[SliceTexture]:
    """The three planes through the case's crosshair, cut from its volume or a blanked copy."""
    crosshair, levels = case.view.crosshair_xyz, case.view.levels
    if volume is None or not case.has_image or crosshair is None or levels is None:
        return []
    matrix, found = index_to_stage(volume.grid, volume.orientation), []
    for plane, colour in zip(planes_for(volume.orientation), PLANES, strict=True):
        index = crosshair[plane.normal]
        picture = plane.cut(volume.voxels_zyx, index)
        picture = picture[
            :: -(-picture.shape[0] // _MAX_TEXTURE), :: -(-picture.shape[1] // _MAX_TEXTURE)
        ]
        corners = np.full((3, 3), -0.5)
        corners[:, plane.normal] = index
        corners[1, plane.across] += volume.grid.size_xyz[plane.across]
        corners[2, plane.down] += volume.grid.size_xyz[plane.down]
        found.append(SliceTexture(grey(picture, *levels), moved(matrix, corners), colour))
    if case.sweep:  # Its native frame stands in for the planes that run along it.
        frame = sweep_frames.canvas_of(case)
        corners = moved(matrix, frame.corners_xyz[[0, 1, 3]])
        native = SliceTexture(grey(frame.sample(volume.voxels_zyx), *levels), corners, FRAME_COLOUR)
        normals = [plane.normal for plane in planes_for(volume.orientation)]
        return [found[normals.index(0)], native]
    return found


@dataclass
class Camera:
    """The 3D view's camera. It starts in front of the patient, low and a little to their left."""

    azimuth: float = 0.5
    elevation: float = -0.6
    zoom: float = 1.0
    focus: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def for_case(cls, case: Case | None) -> "Camera":
        """A sweep is seen more from the side, so that its frames are not edge on."""
        return cls(azimuth=1.15) if case and (case.sweep or case.is_rebuilding) else cls()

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
