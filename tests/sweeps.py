"""Makes sweeps of an ellipsoid, whose place and volume are known in closed form."""

from math import pi

import numpy as np
from PIL import Image
from scipy import ndimage

from tests.formats.dicom import dicom_files

PIXEL_MM, ROWS, COLUMNS, RADIUS_MM = 0.4, 100, 110, 12.5
CENTRE_MM, SEMI_AXES_MM = (20.0, 4.0, -31.0), (15.0, 17.0, 12.0)
"""Along the probe, toward positive angles, and toward the probe from its axis."""
GLAND_ML = 4 / 3 * pi * np.prod(SEMI_AXES_MM) / 1000
EXACTVU = {"Manufacturer": "Exact Imaging", "ManufacturerModelName": "ExactVu"}
EVEN = np.linspace(-50, 60, 45)
BY_HAND = -50 + np.cumsum(np.random.default_rng(1).uniform(0.5, 4.5, 45))


def label(degrees):
    """The ellipsoid on the frame at that angle, with the probe at the bottom."""
    reach = RADIUS_MM + (ROWS - 0.5 - np.arange(ROWS)[:, None]) * PIXEL_MM
    along, turn = (np.arange(COLUMNS) + 0.5) * PIXEL_MM, np.radians(degrees)
    point = along, reach * np.sin(turn), -reach * np.cos(turn)
    parts = zip(point, CENTRE_MM, SEMI_AXES_MM, strict=True)
    return sum(((at - centre) / semi) ** 2 for at, centre, semi in parts) < 1


def pictures(angles, padding=0):
    """A dark gland in bright speckle, under some blank rows."""
    inside = np.stack([label(angle) for angle in angles])
    speckle = np.random.default_rng(0).integers(0, 40, inside.shape)
    grey = (np.where(inside, 40, 160) + speckle).astype(np.uint8)
    return np.pad(grey, ((0, 0), (padding, 0), (0, 0)))


def write_sweep(folder, angles=BY_HAND, tag="position", names=None, frames=None, **fields):
    """Write `frames/` as DICOM and `labels/` as PNG, and return the folder of frames."""
    frames = pictures(angles) if frames is None else frames
    (folder / "labels").mkdir(parents=True, exist_ok=True)
    for number, (angle, picture) in enumerate(zip(angles, frames, strict=True)):
        name, angle = names[number] if names else f"IM{number + 1}", round(float(angle), 4)
        pose = {
            "position": {
                "ImagePositionPatient": [0, 0, angle],
                "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            },
            "location": {"SliceLocation": angle},
            "none": {},
        }[tag]
        usual = {"PixelSpacing": [PIXEL_MM] * 2, "InstanceNumber": number + 1, **EXACTVU, **pose}
        dataset = dicom_files.ultrasound(picture[None], **usual | fields)
        dicom_files.save(folder / "frames" / f"{name}.dcm", dataset)
        drawn = np.pad(label(angle), ((len(picture) - ROWS, 0), (0, 0)))
        Image.fromarray(drawn).save(folder / "labels" / f"{name}.png")
    return folder / "frames"


def write_sweep_through(folder, voxels_zyx, inside_zyx, voxel_mm):
    """Roll a probe that lies along x, beyond the gland's high z, and return the folder of frames."""
    angles = np.cumsum(np.resize([1.1, 2.4, 1.7], 90)) - 78
    z, y = np.nonzero(inside_zyx.any(axis=2))
    axis = complex(z[abs(y - y.mean()) < 8].max() * voxel_mm + RADIUS_MM + 4, y.mean() * voxel_mm)
    reach = RADIUS_MM + np.arange(130.5, 0, -1) * PIXEL_MM
    places = (axis - np.outer(np.exp(-1j * np.radians(angles)), reach))[..., None]
    along = np.arange(0, voxels_zyx.shape[2] * voxel_mm - voxel_mm, PIXEL_MM)
    indices = np.array(np.broadcast_arrays(places.real, places.imag, along)) / voxel_mm
    grey, gland = (
        ndimage.map_coordinates(each, indices, float, order=1) for each in (voxels_zyx, inside_zyx)
    )
    frames = write_sweep(folder, angles, frames=grey.clip(1, 255).astype(np.uint8))
    for number, drawn in enumerate(gland > 0.5, 1):
        Image.fromarray(drawn).save(folder / "labels" / f"IM{number}.png")
    return frames


def centre_mm(inside_zyx, grid):
    return grid.point_lps(np.argwhere(inside_zyx).mean(axis=0)[::-1])
