"""Reads and writes NIfTI through nibabel, which exposes the sform, qform and pixdim separately."""

import logging
import warnings
import zlib
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError
from nibabel.volumeutils import apply_read_scaling
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import (
    IDENTITY,
    Grid,
    NiftiForms,
    OrientationSource,
    SpacingSource,
    vector3,
)
from trusviewer.formats.images.inflating import InflateError, inflated
from trusviewer.formats.images.itk_scratch import read_with_itk
from trusviewer.formats.images.raster import NOTES_KEY, HeaderNotes, Raster
from trusviewer.formats.images.sequences import Stack
from trusviewer.formats.limits import check_size, check_stored
from trusviewer.formats.unsupported import unreadable

_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
"""Millimetres per unit, by NIfTI unit code. Files that name no unit mean millimetres."""
_MS_PER_UNIT = {8: 1000.0, 16: 1.0, 24: 0.001}
_TIME_SERIES = 2001
_GEOMETRY_FIELDS = (
    *("sform_code", "srow_x", "srow_y", "srow_z", "pixdim", "xyzt_units"),
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_NOTES_PREFIX = f"{NOTES_KEY}:".encode()
_DAMAGED = (
    ImageFileError,
    HeaderDataError,
    ExpatError,
    EOFError,
    OSError,
    ValueError,
    KeyError,
    zlib.error,
    InflateError,
)

# nibabel prints header repairs that this reader does not adopt, such as a pixdim of 0 set to 1.
logging.getLogger("nibabel.global").disabled = True
warnings.filterwarnings("ignore", module="nibabel")


def read_nifti(path: Path) -> Raster:
    try:
        image: Any = nib.load(path, mmap=False)
        if isinstance(image, nib.Cifti2Image):
            raise TrusError("it is a CIFTI file, of values on a brain's surface, not an image")
        needed = check_size(image.shape, image.get_data_dtype().itemsize)
        deflated = path.suffix.lower() == ".gz"
        check_stored(image.dataobj.offset + needed, path.stat().st_size, deflated)
        with ImageOpener(str(path)) as file:  # Unrepaired: loading turns a pixdim of 0 into 1.
            header = type(image.header).from_fileobj(file, check=False)
        values = _inflate(path, image.dataobj, needed) if deflated else np.asarray(image.dataobj)
        geometry = _geometry(header, image.header)
    except _DAMAGED as error:
        if isinstance(error, HeaderDataError) and "not supported" in str(error):
            raise TrusError("its data type, such as 1 bit a voxel, is not supported") from error
        raise unreadable(path, "not a NIfTI file, or one that is damaged or cut short") from error

    x, y, z, items = (*image.shape, 1, 1, 1)[:4]
    if colours := values.dtype.names:
        values = np.stack([values[name] for name in colours[:3]], axis=-1)
    values = values.reshape((x, y, z, items, -1), order="F").T.swapaxes(0, 1)
    interval_ms = float(header["pixdim"][4]) * _MS_PER_UNIT.get(int(header["xyzt_units"]) & 56, 0)
    if header["pixdim"][4] == 1 or items == 1:  # Libraries write 1 second when told nothing.
        interval_ms = 0
    raster = Stack(
        values,
        *geometry,
        _notes(image.header),
        colour=values.shape[1] == 3 and values.dtype == np.uint8,
        timed=interval_ms > 0 or header["intent_code"] == _TIME_SERIES,
        interval_ms=interval_ms,
    ).raster()
    forms = _forms(image.header, raster.grid, time_is_fourth=raster.time_axis and items > 1)
    return replace(raster, grid=replace(raster.grid, forms=forms)) if forms else raster


def _notes(header: Any) -> HeaderNotes:
    ours = [e.content for e in header.extensions if e.content.startswith(_NOTES_PREFIX)]
    notes = HeaderNotes.parse(ours[-1].removeprefix(_NOTES_PREFIX).rstrip(b"\0") if ours else None)
    codes = int(header["sform_code"]), int(header["qform_code"])
    unit_sform = notes.orientation == OrientationSource.UNIT_SFORM.name
    if notes.written or codes in ((0, 0), (1, 1)) or (unit_sform and codes == (2, 0)):
        return notes
    # Version 0.3.0 wrote no other codes, so another program has set the geometry since.
    return notes.model_copy(update={"spacing": None, "orientation": None})


def _forms(header: Any, grid: Grid, time_is_fourth: bool) -> NiftiForms | None:
    """Return the header's geometry fields, or None if `grid` is enough to write them again."""
    sform, qform = header.get_sform(coded=True)[0], header.get_qform(coded=True)[0]
    unit, apart_mm = _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0), 0.0
    if sform is not None and qform is not None:
        corners = np.array([*product(*((0, side - 1) for side in grid.size_xyz), [1])])
        furthest = unit * float(np.linalg.norm(corners @ (sform - qform).T, axis=1).max())
        apart_mm = furthest if 0.1 * min(grid.step_xyz) < furthest < np.inf else 0.0
    rescaled = not np.allclose(abs(header["pixdim"][1:4]) * unit, grid.step_xyz, rtol=1e-4)
    if not (apart_mm or rescaled or time_is_fourth or unit != 1):
        return None
    fields = tuple((name, tuple(header[name].ravel().tolist())) for name in _GEOMETRY_FIELDS)
    forms = NiftiForms(fields, grid, grid, apart_mm, time_is_fourth)
    return replace(forms, in_itk=_in_itk(forms)) if apart_mm or rescaled else forms


def _in_itk(forms: NiftiForms) -> Grid:
    """Ask ITK which grid it reads from these fields, since its choice of form is intricate."""
    probe = nib.Nifti1Image(np.zeros((2, 2, 2), np.uint8), None)
    _copy_forms(probe.header, forms)
    try:
        image = read_with_itk(probe.to_bytes(), "probe.nii", "NiftiImageIO")
    except (RuntimeError, OSError):
        return forms.as_read
    x, y, z = map(vector3, np.reshape(image.GetDirection(), (3, 3)).T)
    steps = vector3([float(f"{step:.7g}") for step in image.GetSpacing()])
    return Grid(forms.as_read.size_xyz, steps, vector3(image.GetOrigin()), (x, y, z))


def _copy_forms(header: Any, forms: NiftiForms) -> None:
    for name, numbers in forms.fields:
        header[name] = np.reshape(numbers, header[name].shape)


def _inflate(path: Path, layout: Any, needed: int) -> NDArray[Any]:
    stored = inflated(path, layout.offset, needed).view(layout.dtype)
    return apply_read_scaling(stored.reshape(layout.shape, order="F"), layout.slope, layout.inter)


def _geometry(
    stored: Any, repaired: Any
) -> tuple[NDArray[np.float64], SpacingSource, OrientationSource]:
    spacing, orientation = SpacingSource.HEADER, OrientationSource.HEADER
    pixdim = abs(stored["pixdim"][1:4]).astype(float)
    if stored["dim"][0] < 3 and not pixdim[2] > 0:
        pixdim[2] = 1
    has_pixdim = bool(np.isfinite(pixdim).all() and pixdim.all())
    pixdim = pixdim if has_pixdim else np.ones(3)
    sform, qform = repaired.get_sform(coded=True)[0], repaired.get_qform(coded=True)[0]

    if sform is not None and not np.array_equal(sform[:3, :3], np.eye(3)):
        ras, steps = sform, np.linalg.norm(sform[:3, :3], axis=0)
        if (pixdim != 1).any() and not np.allclose(steps, pixdim, rtol=0.005):
            spacing = SpacingSource.CONTRADICTORY
        if qform is not None and ((qform[:3, :3] * sform[:3, :3]).sum(axis=0) <= 0).any():
            orientation = OrientationSource.CONTRADICTORY
    else:
        spacing = spacing if has_pixdim else SpacingSource.MISSING
        scale = np.diag([*pixdim, 1])
        if sform is not None:
            ras = sform @ scale
            if (pixdim != 1).any() or not sform[:3, 3].any():
                orientation = OrientationSource.UNIT_SFORM
        elif qform is not None:
            ras = qform
        else:
            ras, orientation = _RAS_LPS @ scale, OrientationSource.MISSING
    unit = _MM_PER_UNIT.get(int(stored["xyzt_units"]) & 7, 1.0)
    return np.diag([unit, unit, unit, 1]) @ _RAS_LPS @ ras, spacing, orientation


def write_nifti(path: Path, raster: Raster) -> None:
    grid, values = raster.grid, raster.values.T
    if max(grid.size_xyz) > np.iinfo(np.int16).max:
        raise TrusError("NIfTI holds at most 32,767 samples a side; use NRRD")
    if raster.colour:
        values = np.ascontiguousarray(values).view([(name, "u1") for name in "RGB"])
    if values.shape[3] == 1:
        fourth = grid.forms and grid.forms.time_is_fourth and values.shape[2] > 1
        values = (
            values.swapaxes(2, 3) if fourth else values.reshape(values.shape[: raster.dimensions])
        )
    if values.dtype == np.float16:  # NIfTI has no such type.
        values = values.astype(np.float32)
    image = nib.Nifti1Image(values, None, dtype=values.dtype)
    if grid.forms and np.array_equal(grid.affine_lps, grid.forms.as_read.affine_lps):
        _copy_forms(image.header, grid.forms)
    else:
        _set_geometry(image.header, grid)
    notes = _NOTES_PREFIX + raster.notes.text().encode()
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", notes))
    nib.save(image, path)


def _set_geometry(header: Any, grid: Grid) -> None:
    """Write a grid into a header. A placeholder orientation stays one, so overlays still align."""
    ras, itk = _RAS_LPS @ grid.affine_lps, _RAS_LPS @ grid.in_itk.affine_lps
    bare = grid.axes_lps == IDENTITY and not any(grid.origin_lps)
    on_ras_axes = np.allclose(ras[:3, :3], np.diag(grid.step_xyz))
    if not np.allclose(ras, itk):
        header.set_sform(ras, code="aligned")
        header.set_qform(itk, code="scanner")
    elif grid.orientation_source is OrientationSource.UNIT_SFORM and on_ras_axes:
        ras[:3, :3] = np.eye(3)
        header.set_sform(ras, code="aligned")
    elif grid.orientation_source is not OrientationSource.MISSING or not bare:
        header.set_sform(ras, code="scanner")
        header.set_qform(ras, code="scanner")
    header["pixdim"][1:4] = grid.step_xyz
    header.set_xyzt_units("mm" if grid.spacing_mm else "unknown")
