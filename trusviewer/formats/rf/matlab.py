"""MATLAB files, v4 to v7.3, with `I` and `Q`, a complex `IQ`, or `RF`: samples x lines x frames."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import MICRO_SHAPE, Frame, LazyPictures
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.plurals import count_of
from trusviewer.formats.images.raster import usable
from trusviewer.formats.limits import check_iq_size
from trusviewer.formats.rf import hdf5
from trusviewer.formats.rf.mat5 import load_v5
from trusviewer.formats.rf.scanner_settings import ScannerSettings, read_settings
from trusviewer.formats.sources import sibling
from trusviewer.rf.iq import STANDARD_FOCI_MM, Acquisition, iq_to_rf

_COMPLEX_NAMES = ("iq", "iqdata", "iq_data")
_SIGNALS = {"i", "q", "rf", *_COMPLEX_NAMES}
Shapes = dict[str, tuple[int, ...]]
Planes = Callable[[str, int], NDArray[Any]]


def read_matlab(path: Path) -> Frame:
    """Read RF or IQ as an RF frame, which is uncalibrated unless a settings file is found."""
    shapes, plane = _open_hdf5(path) if h5py.is_hdf5(path) else _open_v5(path)
    is_iq = "i" in shapes and "q" in shapes
    shape = shapes.get("i" if is_iq else "rf")
    if shape is None:
        raise TrusError(
            "it has no arrays named I and Q, no complex array named IQ, and none named RF"
        )
    if len(shape) not in (2, 3) or shape[0] < 16 or (is_iq and shapes["q"] != shape):
        raise TrusError("I and Q, or RF, must be samples x lines x frames, all of one size")
    samples, lines, count = (*shape, 1)[:3]
    settings = _settings_for(path)

    if is_iq:
        check_iq_size(samples, lines)
        acquisition = _acquisition(settings, samples, lines)
        pixels = LazyPictures(count, lambda t: iq_to_rf(plane("i", t), plane("q", t), acquisition))
    else:
        pixels = LazyPictures(count, lambda t: plane("rf", t))
        settings = settings if settings and settings.lines == lines else None
    if settings is None:
        return Frame(pixels, None, SpacingSource.MISSING, is_rf=True)
    frame = settings.frame(pixels)
    # The settings do not give the sampling rate of RF that another program made.
    return frame if is_iq else replace(frame, rf_settings=None)


def _acquisition(settings: ScannerSettings | None, samples: int, lines: int) -> Acquisition:
    if settings:
        if samples != settings.samples or lines not in (
            settings.lines,
            settings.lines * settings.zones,
        ):
            raise TrusError(
                f"it has {samples} samples x {lines} lines, and its settings file says "
                f"{settings.samples} x {settings.lines} in {count_of(settings.zones, 'zone')}"
            )
        stitched = lines == settings.lines
        return Acquisition(settings.acquisition.quad_2x) if stitched else settings.acquisition
    if lines == len(STANDARD_FOCI_MM) * MICRO_SHAPE[1]:
        return Acquisition(foci_mm=STANDARD_FOCI_MM)
    if lines > MICRO_SHAPE[1]:
        raise TrusError(f"its {lines} lines may be several focal zones; put its .iq.xml beside it")
    return Acquisition()


def _settings_for(path: Path) -> ScannerSettings | None:
    """Read a file's scanner settings from beside it, or from the trial's `VXMLs/GRADE/` folder."""
    for ending in (".iq.xml", ".vxml"):
        name = path.stem + ending
        if found := sibling(path, name) or in_trial_folder(path, "VXMLs", name):
            return read_settings(found)
    return None


def in_trial_folder(path: Path, folder: str, name: str) -> Path | None:
    """Find the trial's `FOLDER/GRADE/NAME` for a `GRADE/STEM.mat`, one or two levels up."""
    path = path.absolute()
    places = (root / folder / path.parent.name / name for root in path.parents[1:3])
    return next((place for place in places if place.is_file()), None)


def read_clinical(path: Path) -> dict[str, float]:
    """The single numbers in a file's `metadata` struct, such as `PctCancer`."""
    if h5py.is_hdf5(path):
        with hdf5.opened(path) as file:
            struct = hdf5.child(file, "metadata") or {}
            items = {name: hdf5.child(struct, name) for name in struct}
            fields = {k: v[()] for k, v in items.items() if getattr(v, "size", 0) == 1}
    else:
        members = load_v5(path, {"metadata"}).items()
        fields = {name.partition(".")[2]: value for name, value in members if "." in name}
    arrays = {name: np.ravel(value) for name, value in fields.items()}
    return {
        name: float(a[0]) for name, a in arrays.items() if a.size == 1 and a.dtype.kind in "fiu"
    }


def _open_hdf5(path: Path) -> tuple[Shapes, Planes]:
    """Open a v7.3 file: each signal's (samples, lines, frames), and a reader of one frame."""
    with hdf5.opened(path) as file:
        found = {name: hdf5.child(file, name) for name in file if name.lower() in _SIGNALS}
        arrays = [(name, data) for name, data in found.items() if isinstance(data, h5py.Dataset)]
        shapes, places = {}, {}
        for name, data in sorted(arrays, key=lambda pair: pair[1].size or 0):  # The largest wins.
            parts = {name.lower(): ""}
            if name.lower() in _COMPLEX_NAMES and data.dtype.names == ("real", "imag"):
                parts = {"i": "real", "q": "imag"}
            for key, part in parts.items() if (data.size or 0) > 1 else ():
                shapes[key], places[key] = data.shape[::-1], (name, part)

    def plane(key: str, index: int) -> NDArray[Any]:
        name, part = places[key]
        return hdf5.plane(path, (name,), index, time_first=True, part=part).T

    return shapes, plane


def _open_v5(path: Path) -> tuple[Shapes, Planes]:
    """Load a v4 or v5 file whole: each signal's shape, and a reader of one frame."""
    arrays = {name: value for name, value in load_v5(path, _SIGNALS).items() if value.size > 1}
    for name in _COMPLEX_NAMES:
        if (iq := arrays.pop(name, None)) is not None and np.iscomplexobj(iq):
            arrays = {"i": iq.real, "q": iq.imag} | arrays
    arrays = {name: usable(value) for name, value in arrays.items()}
    shapes = {name: array.shape for name, array in arrays.items()}
    return shapes, lambda key, index: np.atleast_3d(arrays[key])[..., index]
