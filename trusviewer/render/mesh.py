"""The smoothed surface of a mask. Needs VTK, but no OpenGL."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkWindowedSincPolyDataFilter

from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, bounding_box

_MAX_SAMPLES = 80
"""The most samples along each axis. A finer mask is strided, which keeps the mesh light."""


def surface_of(mask: Mask) -> Surface | None:
    """A surface for display, or None if the mask is empty. Volumes are counted on the mask."""
    box = bounding_box(mask.inside_zyx)
    if box is None:
        return None
    strides = [-(-(side.stop - side.start) // _MAX_SAMPLES) for side in box]
    strided = tuple(slice(s.start, s.stop, step) for s, step in zip(box, strides, strict=True))
    padded = np.pad(mask.inside_zyx[strided], 1).astype(np.float32)
    image = vtkImageData()
    image.SetDimensions(*padded.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(padded.ravel()))

    contour = vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 0.5)
    contour.ComputeNormalsOff()
    smoother = vtkWindowedSincPolyDataFilter()
    smoother.SetInputConnection(contour.GetOutputPort())
    smoother.SetNumberOfIterations(40)
    smoother.SetPassBand(0.01)
    smoother.NormalizeCoordinatesOn()
    smoother.Update()
    mesh = smoother.GetOutput()
    if not mesh.GetNumberOfPoints():
        return None
    first_xyz = [side.start for side in box[::-1]]
    index_xyz = (vtk_to_numpy(mesh.GetPoints().GetData()) - 1) * strides[::-1] + first_xyz
    triangles = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return Surface(mask.grid.point_lps(index_xyz), triangles.astype(np.int64), mask.grid.oriented)
