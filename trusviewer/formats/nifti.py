"""NIfTI, through nibabel, which shows the sform, the qform and pixdim apart."""

import logging
import warnings
import zlib
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError
from nibabel.volumeutils import apply_read_scaling
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import IDENTITY, OrientationSource, SpacingSource
from trusviewer.formats.inflating import inflated
from trusviewer.formats.limits import check_size, check_stored
from trusviewer.formats.raster import NOTES_KEY, Notes, Raster, grid_from_affine

_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
"""By NIfTI's code for metres and micrometres. Files that name no unit mean millimetres."""
_NOTES_PREFIX = f"{NOTES_KEY}:".encode()
_DAMAGED = (ImageFileError, HeaderDataError, EOFError, OSError, ValueError, KeyError, zlib.error)

logging.getLogger("nibabel.global").disabled = True  # It narrates each header repair on stderr.
warnings.filterwarnings("ignore", module="nibabel")


def read_nifti(path: Path) -> Raster:
    try:
        image: Any = nib.load(path, mmap=False)
        needed = check_size(image.shape, image.get_data_dtype().itemsize)
        deflated = path.suffix.lower() == ".gz"
        check_stored(image.dataobj.offset + needed, path.stat().st_size, deflated)
        with ImageOpener(str(path)) as file:  # Unrepaired: loading turns a pixdim of 0 into 1.
            header = type(image.header).from_fileobj(file, check=False)
        values = _inflate(path, image.dataobj, needed) if deflated else np.asarray(image.dataobj)
        affine, spacing, orientation = _geometry(header, image.header)
    except _DAMAGED as error:
        raise TrusError("not a NIfTI file, or one that is damaged or cut short") from error

    if colours := values.dtype.names:
        values = np.stack([values[name] for name in colours[:3]], axis=-1)
    x, y, z = (*image.shape, 1, 1)[:3]
    ours = [e.content for e in image.header.extensions if e.content.startswith(_NOTES_PREFIX)]
    notes = Notes.parse(ours[-1].removeprefix(_NOTES_PREFIX).rstrip(b"\0") if ours else None)
    grid = grid_from_affine((x, y, z), affine, notes, spacing, orientation)
    values = values.reshape((x, y, z, -1), order="F").T
    return Raster(values, grid, notes, min(len(image.shape), 3), colour=bool(colours))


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
    """A placeholder orientation is written as the same placeholder, so any reader overlays it."""
    grid = raster.grid
    if max(grid.size_xyz) > np.iinfo(np.int16).max:
        raise TrusError("NIfTI holds at most 32,767 samples a side; use NRRD")
    values = raster.values.T
    if raster.colour:
        values = np.ascontiguousarray(values).view([(name, "u1") for name in "RGB"])
    if values.shape[3] == 1:
        values = values.reshape(values.shape[: raster.dimensions])
    if values.dtype == np.float16:  # NIfTI has no such type.
        values = values.astype(np.float32)
    image = nib.Nifti1Image(values, None, dtype=values.dtype)
    header, ras = image.header, _RAS_LPS @ grid.affine_lps
    bare = grid.axes_lps == IDENTITY and not any(grid.origin_lps)
    on_ras_axes = np.allclose(ras[:3, :3], np.diag(grid.step_xyz))
    if grid.orientation_source is OrientationSource.UNIT_SFORM and on_ras_axes:
        ras[:3, :3] = np.eye(3)
        header.set_sform(ras, code="aligned")
    elif grid.orientation_source is not OrientationSource.MISSING or not bare:
        header.set_sform(ras, code="scanner")
        header.set_qform(ras, code="scanner")
    header["pixdim"][1:4] = grid.step_xyz
    header.set_xyzt_units("mm" if grid.spacing_mm else "unknown")
    notes = _NOTES_PREFIX + raster.notes.text().encode()
    header.extensions.append(nib.nifti1.Nifti1Extension("comment", notes))
    nib.save(image, path)
