"""Reads any supported file. Each format's library is imported when it is first needed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import PaintedNeedle
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats import choices, optimum
from trusviewer.formats.images import microsegnet
from trusviewer.formats.images.interpret import interpret
from trusviewer.formats.images.raster import Raster
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.masks.align import gland_on, region_on
from trusviewer.formats.masks.gland import NO_CHOICE, MaskChoice, as_mask, with_segments
from trusviewer.formats.needle_files import needle_file
from trusviewer.formats.rf.arrays import read_cohort_member
from trusviewer.formats.sources import Source
from trusviewer.formats.sweeps.hdf5_sweep import holds_sweep, read_hdf5_sweep
from trusviewer.formats.sweeps.picture_folders import read_label_folder, read_picture_folder
from trusviewer.formats.tables.cells import is_table
from trusviewer.formats.tables.core_table import CoreTable
from trusviewer.formats.unsupported import cause_by_ending, header_beside

Content = Frame | Volume | Mask | Surface | CoreTable
DICOM, TABLE, COHORT = "dicom.images:read_dicom", "tables.core_table:read_cores", "cohort"
PICTURE = "images.pictures:read_picture"
_ENDINGS = {
    "images.nifti:read_nifti": (".nii", ".nii.gz"),
    "images.nrrd:read_nrrd": (".nrrd", ".nhdr"),
    "images.metaimage:read_metaimage": (".mha", ".mhd"),
    DICOM: (".dcm", ".dicom", ".ima"),
    "rf.scanner_export:read_export": (".iq.xml", ".iq.bmode"),
    "rf.matlab:read_matlab": (".mat",),
    "rf.arrays:read_npy": (".npy",),
    COHORT: (".h5", ".hdf5"),
    PICTURE: (".png", ".jpg", ".jpeg", ".tif", ".tiff"),
    "geometry.stl:read_stl": (".stl",),
}
_FIRST_GROUPS = (b"\x08\x00", b"\x02\x00", b"\x00\x08")


def reader_of(path: Path) -> str | None:
    """`module:function` for a file's format: by its ending, or by DICOM's first bytes."""
    for reader, endings in _ENDINGS.items():
        if path.name.lower().endswith(endings):
            return reader
    if is_table(path):
        return TABLE
    with path.open("rb") as file:
        start = file.read(132)
    bare_dicom = start[:2] in _FIRST_GROUPS and 0 in start[2:4] and not path.suffix[1:].isalpha()
    return DICOM if start[128:] == b"DICM" or bare_dicom else None


def unsupported(path: Path) -> str | None:
    """Why a file that looks like images, outlines or a table has no reader.

    None for a file that opens, for pixels whose header lies beside them, and for anything else.
    """
    cause = cause_by_ending(path)
    return cause if cause and reader_of(path) is None and not header_beside(path) else None


def read(source: Source | Path) -> Content:
    """Read a file, with the pixel size and orientation that the user has given for it."""
    source = Source(source) if isinstance(source, Path) else source
    content = read_as_stored(source)
    if isinstance(content, Frame | Volume | Mask):
        content = choices.applied(content, choices.recall(source, content))
    return mask_choices.applied(source, content) if isinstance(content, Mask) else content


def read_as_stored(source: Source) -> Content:
    with about(source.path):
        content = _decode(source)
        if isinstance(content, Frame):
            content.pixels[0]  # A lazy file that cannot be read is refused now.
        if isinstance(content, Raster) and microsegnet.is_scan(source.path):
            content = replace(content, time_axis=True)
        content = interpret(content) if isinstance(content, Raster) else content
        if isinstance(content, Frame) and not (source.member or source.slices):
            return _with_companions(content, source.path)
        return content


def _with_companions(frame: Frame, path: Path) -> Frame:
    """Add the pixel size and the needle that a data set keeps in files beside a frame's."""
    if optimum.is_image(path):
        frame = optimum.calibrated(frame, path)
    if frame.needle or (mask := needle_file(path)) is None:
        return frame
    with about(mask):
        planes = region_on(frame, read_shape(Source(mask))).inside_zyx
        if len(planes) > 1:
            raise TrusError("a needle's mask is one picture, and this has several")
    return replace(frame, needle=PaintedNeedle(planes[0].T if frame.depth_first else planes[0]))


def read_outline(source: Source, image: Volume | Frame, choice: MaskChoice = NO_CHOICE) -> Mask:
    """Read the gland from a mask or a surface, and put it on the image's grid."""
    with about(source.path):
        return gland_on(image, read_shape(source), choice)


def read_shape(source: Source, keep_segments: bool = False) -> Mask | Surface:
    """Read a file that is known to be an outline, whatever its values look like."""
    with about(source.path):
        if _is_picture_folder(source):
            return read_label_folder(source.slices)
        content = _decode(source)
        if isinstance(content, Raster):
            return mask_choices.applied(source, as_mask(content, keep_segments))
        if not isinstance(content, Surface):
            raise TrusError("it is not a mask or a surface")
        return content


def read_prediction(source: Source) -> Mask | Surface:
    """Read another tool's outline. It takes `--segment` only if it does not name its gland."""
    shape = read_shape(source)
    if not (isinstance(shape, Mask) and shape.undecided):
        return shape
    with about(source.path):
        return with_segments(shape, mask_choices.given().segments)


def _decode(source: Source) -> Content | Raster:
    path = source.path
    if _is_picture_folder(source):
        return read_picture_folder(source.slices)
    if source.slices:
        from trusviewer.formats.dicom.images import read_series

        return read_series(source.slices)
    if not path.stat().st_size or not path.is_file():
        raise TrusError("the file is empty" if path.is_file() else "not a file")
    reader = reader_of(path)
    if reader is None:
        if header := header_beside(path):
            raise TrusError(f"it holds bare pixels; open its header, {header.name}")
        raise TrusError(
            cause_by_ending(path)
            or "not a format that opens here: NIfTI, NRRD, MHA, DICOM, .iq.xml, MATLAB, .npy, "
            "HDF5, PNG, JPEG, TIFF, STL, CSV or Excel"
        )
    if reader == COHORT:
        if not source.member and holds_sweep(path):
            return read_hdf5_sweep(path)
        return read_cohort_member(path, source.member)
    path.open("rb").close()  # So that a lack of permission is not reported as damage.
    return imported(reader)(path)


def _is_picture_folder(source: Source) -> bool:
    return bool(source.slices) and reader_of(source.slices[0]) == PICTURE


def imported(reader: str) -> Callable[[Path], Content | Raster]:
    return resolve_name(f"trusviewer.formats.{reader}")
