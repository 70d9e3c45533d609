"""Draws scene descriptions offscreen. Only the renderer's child process imports it."""

from functools import cache

import numpy as np
import vtkmodules.vtkRenderingOpenGL2  # noqa: F401  Registers the OpenGL classes.
from numpy.typing import NDArray
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints, vtkUnsignedCharArray
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkImageData, vtkPolyData
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm
from vtkmodules.vtkFiltersCore import vtkPolyDataNormals, vtkTubeFilter
from vtkmodules.vtkFiltersSources import vtkLineSource, vtkPlaneSource
from vtkmodules.vtkRenderingCore import (
    vtkActor,
    vtkPolyDataMapper,
    vtkRenderer,
    vtkRenderWindow,
    vtkTexture,
)

from trusviewer.render.scene_description import (
    Body,
    Colour,
    Decal,
    Points,
    SceneDescription,
    SliceTexture,
    Solid,
    Tube,
)

_SHEET_ALPHA = 120
_CAMERA_DISTANCE = 5000


class Scene:
    def __init__(self) -> None:
        self._window, self._renderer = vtkRenderWindow(), vtkRenderer()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.AddRenderer(self._renderer)
        # Needles are drawn last, in a layer of their own, so that nothing tints their colours.
        self._front = vtkRenderer()
        self._front.SetLayer(1)
        self._front.SetActiveCamera(self._renderer.GetActiveCamera())
        self._window.SetNumberOfLayers(2)
        self._window.AddRenderer(self._front)
        self._solids: list[vtkActor] = []
        self._sheets: list[_SheetActors] = []

    def supported(self) -> bool:
        return bool(self._window.SupportsOpenGL())

    def draw(self, shot: SceneDescription) -> NDArray[np.uint8]:
        """Return [row, column, RGB], top row first."""
        renderer = self._renderer
        if shot.solids is not None:
            for actor in self._solids:
                renderer.RemoveActor(actor)
            self._front.RemoveAllViewProps()
            self._solids = []
            for solid in shot.solids:
                actor = _solid(solid)
                if not isinstance(solid, Body) or solid.in_front:
                    self._front.AddActor(actor)
                else:
                    self._solids.append(actor)
                    renderer.AddActor(actor)
        while len(self._sheets) < len(shot.sheets):
            self._sheets.append(_SheetActors(renderer))
        for number, actors in enumerate(self._sheets):
            actors.show(shot.sheets[number] if number < len(shot.sheets) else None)

        camera = renderer.GetActiveCamera()
        camera.ParallelProjectionOn()
        camera.SetParallelScale(shot.half_height)
        camera.SetFocalPoint(*shot.focus)
        camera.SetPosition(*(shot.focus + _CAMERA_DISTANCE * shot.rotation[2]))
        camera.SetViewUp(*shot.rotation[1])
        camera.SetClippingRange(_CAMERA_DISTANCE / 2, 1.5 * _CAMERA_DISTANCE)
        renderer.SetBackground(*np.divide(shot.background, 255))
        width, height = shot.size
        self._window.SetSize(width, height)
        self._window.Render()
        pixels = vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 1, pixels, 0)
        return np.array(vtk_to_numpy(pixels).reshape(height, width, 3)[::-1], order="C")


class _Panel:
    """A translucent picture on a rectangle."""

    def __init__(self) -> None:
        self.plane, self._texture = vtkPlaneSource(), vtkTexture()
        self._texture.InterpolateOn()
        self._texture.EdgeClampOn()
        self.actor = _actor(self.plane, (255, 255, 255))
        self.actor.SetTexture(self._texture)
        self.actor.ForceTranslucentOn()
        self.actor.GetProperty().LightingOff()

    def show(self, rgba: NDArray[np.uint8], corners: Points) -> None:
        image = vtkImageData()
        image.SetDimensions(rgba.shape[1], rgba.shape[0], 1)
        image.GetPointData().SetScalars(numpy_to_vtk(rgba.reshape(-1, 4), deep=True))
        self._texture.SetInputData(image)
        self.plane.SetOrigin(*corners[0])
        self.plane.SetPoint1(*corners[1])
        self.plane.SetPoint2(*corners[2])


class _SheetActors:
    """One slice's actors. They are kept, because a new actor compiles its shaders again."""

    def __init__(self, renderer: vtkRenderer) -> None:
        self._panel = _Panel()
        self._face, self._edge = self._panel.actor, _actor(self._panel.plane, (255, 255, 255))
        self._edge.GetProperty().SetRepresentationToWireframe()
        self._edge.GetProperty().LightingOff()
        for actor in (self._face, self._edge):
            renderer.AddActor(actor)

    def show(self, sheet: SliceTexture | None) -> None:
        for actor in (self._face, self._edge):
            actor.SetVisibility(sheet is not None)
        if sheet is None:
            return
        # Black is clear, so that the empty corners of a sweep hide nothing.
        alpha = np.minimum(sheet.grey.astype(np.uint16) * 5, _SHEET_ALPHA).astype(np.uint8)
        self._panel.show(np.dstack([sheet.grey] * 3 + [alpha]), sheet.corners)
        self._edge.GetProperty().SetColor(*np.divide(sheet.edge_colour, 400))


def _actor(source: vtkAlgorithm, colour: Colour) -> vtkActor:
    mapper, actor = vtkPolyDataMapper(), vtkActor()
    mapper.SetInputConnection(source.GetOutputPort())
    actor.SetMapper(mapper)
    actor.GetProperty().SetColor(*np.divide(colour, 255))
    actor.GetProperty().SetAmbient(0.15)
    return actor


def _solid(solid: Solid) -> vtkActor:
    if isinstance(solid, Decal):
        panel = _Panel()
        panel.show(solid.rgba, solid.corners)
        return panel.actor
    return _body(solid) if isinstance(solid, Body) else _tube(solid)


def _body(body: Body) -> vtkActor:
    points, cells, mesh = vtkPoints(), vtkCellArray(), vtkPolyData()
    points.SetData(numpy_to_vtk(np.ascontiguousarray(body.vertices), deep=True))
    cells.SetData(3, numpy_to_vtkIdTypeArray(body.triangles.ravel(), deep=True))
    mesh.SetPoints(points)
    mesh.SetPolys(cells)
    normals = vtkPolyDataNormals()
    normals.SetInputData(mesh)
    normals.SplittingOff()
    normals.AutoOrientNormalsOn()
    actor = _actor(normals, body.colour)
    look = actor.GetProperty()
    look.SetOpacity(body.opacity)
    look.SetSpecular(0.25)
    look.SetSpecularPower(25)
    look.BackfaceCullingOn()
    return actor


def _tube(tube: Tube) -> vtkActor:
    line, wall = vtkLineSource(), vtkTubeFilter()
    line.SetPoint1(*tube.ends[0])
    line.SetPoint2(*tube.ends[1])
    wall.SetInputConnection(line.GetOutputPort())
    wall.SetRadius(tube.radius)
    wall.SetNumberOfSides(12)
    wall.CappingOn()
    return _actor(wall, tube.colour)


@cache
def only_scene() -> Scene | None:
    """This process's scene, if it has the OpenGL for one."""
    scene = Scene()
    return scene if scene.supported() else None
