"""Refuses volumes that a gland model would outline although they cannot show a gland's true shape.

A network answers any input, and is often surest of nonsense. So these tests read the image and its
stated size, and do not ask a model how sure it is.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from trusviewer.domain.errors import NoGlandError
from trusviewer.domain.sweep import Sweep
from trusviewer.domain.volume import Volume
from trusviewer.inference.coarse import CHECK_CALIBRATION, Box, field_in_words, field_mm

DEEPEST_SCAN_MM = 122
"""No transrectal scan spans more than this along all three axes."""
LARGE_SCAN_MM, LARGE_GLAND_ML = 132, 200
"""A gland this large is doubted only in a scan that is larger than a cube with this side."""
SMALL_SCAN_MM, SMALL_GLAND_ML = 60, 20
"""A gland this small is doubted only in a scan that is shorter than this along every axis."""
_THUMBNAIL, _BLOCK = 24, 4
_SWEEP_FRAMES = 32


def check_slices(volume: Volume, box: Box) -> None:
    """Refuse slices, or a sweep's frames, that are out of order or all alike."""
    if volume.sweep:
        _check_series(_thumbnails(_some_frames(volume.sweep)), "the sweep's frames")
        return
    for axis, step_mm in enumerate(volume.grid.require_spacing_mm()):
        slices = np.moveaxis(volume.voxels_zyx[box], 2 - axis, 0)[:: max(int(1 / step_mm), 1)]
        _check_series(_thumbnails(slices), f"the slices along the file's axis {axis + 1}")


def _some_frames(sweep: Sweep) -> NDArray[Any]:
    left, top, right, bottom = sweep.geometry.box
    frames = range(0, len(sweep), max(len(sweep) // _SWEEP_FRAMES, 1))
    return np.array([sweep.picture(n)[top : bottom + 1, left : right + 1] for n in frames])


def _thumbnails(slices: NDArray[Any]) -> NDArray[np.float64]:
    """[slice, pixel]: each slice that is not blank, averaged over its speckle, less its mean."""
    rows, columns = (
        np.linspace(0, length - 1, _THUMBNAIL * _BLOCK).round().astype(int)
        for length in slices.shape[1:]
    )
    blocks = slices[:, rows[:, None], columns].reshape(-1, _THUMBNAIL, _BLOCK, _THUMBNAIL, _BLOCK)
    small = blocks.mean(axis=(2, 4), dtype=float).reshape(len(slices), -1)
    small = small[np.ptp(small, axis=1) > 0]
    return np.asarray(small - small.mean(axis=1, keepdims=True))


def _check_series(thumbnails: NDArray[np.float64], name: str) -> None:
    """In a true series the most similar slices are neighbours, however far apart they lie."""
    if len(thumbnails) < 3:
        return
    change = thumbnails.var(axis=0).mean() / thumbnails.var()
    if change < 0.005:
        raise NoGlandError(f"no gland found: {name} all show the same picture")
    # To SciPy a difference of 0 is no edge, which would keep identical slices apart.
    differences = pdist(thumbnails / thumbnails.std(), "sqeuclidean") + 1e-6
    steps = np.diag(squareform(differences), 1)
    detour = steps.sum() / minimum_spanning_tree(squareform(differences)).sum()
    unrelated = len(thumbnails) >= 12 and steps.mean() > 0.85 * differences.mean()
    if unrelated and change < 0.02:
        raise NoGlandError(f"no gland found: {name} all show the same picture, but for noise")
    if detour > (2 if unrelated else 4):
        raise NoGlandError(f"no gland found: {name} are out of order")


def check_scan_size(volume: Volume, box: Box) -> None:
    """Ask for the calibration of a scan that is deeper than a transrectal probe sees."""
    if field_mm(volume, box).min() > DEEPEST_SCAN_MM:
        _ask_for_calibration(volume, box, "which is more than a transrectal probe sees")


def check_gland_size(volume: Volume, box: Box, gland_ml: float) -> None:
    """Ask for the calibration if the gland and the scan are both very large, or both very small."""
    field = field_mm(volume, box)
    if gland_ml > LARGE_GLAND_ML and field.prod() > LARGE_SCAN_MM**3:
        _ask_for_calibration(volume, box, "and both it and the gland are improbably large")
    if gland_ml < SMALL_GLAND_ML and field.max() < SMALL_SCAN_MM and not volume.sweep:
        _ask_for_calibration(volume, box, "which is improbably small for a scan of a prostate")


def _ask_for_calibration(volume: Volume, box: Box, why: str) -> None:
    """Raise, unless the user has confirmed the header's voxel size by entering the same."""
    stated = volume.header_grid and volume.header_grid.spacing_mm
    if stated and np.allclose(stated, volume.grid.step_xyz, rtol=0.01):
        return
    voxel = " x ".join(f"{step:.3g}" for step in volume.grid.step_xyz)
    confirm = "" if volume.header_grid or volume.sweep else ", or the same to confirm it"
    raise NoGlandError(
        f"no gland found: with voxels of {voxel} mm the image spans {field_in_words(volume, box)}, "
        f"{why}; {CHECK_CALIBRATION}{confirm}"
    )


def check_tissue(image_zyx: NDArray[np.float32], gland_zyx: NDArray[np.bool_]) -> None:
    """Refuse an outline round a patch of noise. Both arrays have voxels of about 1.5 mm.

    Noise is much rougher than the rest of the scan, and has no broad pattern. Speckle is spread
    over the whole scan, and bright anatomy, such as calcification, has a pattern.
    """
    elsewhere = ndimage.binary_erosion(image_zyx > 0.02) & ~gland_zyx
    core = ndimage.binary_erosion(gland_zyx, iterations=2)
    if not (elsewhere.any() and core.any()):
        return
    detail = abs(image_zyx - ndimage.uniform_filter(image_zyx, 3))
    roughness = ndimage.uniform_filter(detail, 5) / max(np.median(detail[elsewhere]), 1e-4)
    # An outline may overshoot the patch, whose rim would then count as a pattern.
    middle = ndimage.binary_erosion(core, iterations=2)
    # A smaller patch must also stand out from the gland, which beside a smooth haze is all rough.
    rough = max(4, 2 * float(np.percentile(roughness[core], 20)))
    roughest = ndimage.binary_erosion(core & (roughness > rough))
    # Real glands have a roughness of 2 to 3, and a broad share of 0.1 or more.
    for part, least in ((core, 0.04), (middle, 0.045), (roughest, 0.03)):
        large = part.sum() > core.sum() / 10
        if large and np.median(roughness[part]) > 2 and _broad_share(image_zyx, part) < least:
            raise NoGlandError("no gland found: where it would lie, the volume holds only noise")


def _broad_share(image_zyx: NDArray[np.float32], part_zyx: NDArray[np.bool_]) -> float:
    """The share of a part's variance that outlasts smoothing over about 6 mm."""

    def variance(sigma: float) -> float:
        total, weight = (
            ndimage.gaussian_filter(each, sigma, mode="constant", truncate=3)[part_zyx]
            for each in (image_zyx * part_zyx, part_zyx.astype(np.float32))
        )
        return float((total / weight).var())

    return variance(4) / max(variance(0.7), 1e-12)
