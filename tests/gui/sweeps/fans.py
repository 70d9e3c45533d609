"""A small fan through an ellipsoid and a bead, cut by arithmetic that the product does not share."""

from dataclasses import replace

import numpy as np
from PIL import Image

from tests.biopsies import table
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.needle import Needle
from trusviewer.formats.dicom.simulated_sweep import write_simulated_sweep
from trusviewer.formats.writing import write

PIXEL_MM, WIDTH_MM, DEPTH_MM, RADIUS_MM = 0.2, 30, 24, 12.5
ANGLES = np.round(-40 + np.cumsum(np.resize([1.2, 2.6, 1.9], 43)), 2)
SEMI_AXES_MM, CENTRE_MM = np.array([11, 10, 7]), np.array([15, 1, 23])
"""Along the probe, across the patient, and away from the probe's axis."""
GLAND_ML = 4 / 3 * np.pi * SEMI_AXES_MM.prod() / 1000
BEAD_FRAME, BEAD_AT = 29, (20.0, 12.0)
"""The bead's frame, and its place there from the top left."""


def points_mm(angle_deg, across, down):
    reach, turn = RADIUS_MM + DEPTH_MM - np.asarray(down), np.radians(angle_deg)
    return np.stack(np.broadcast_arrays(across, reach * np.sin(turn), reach * np.cos(turn)), -1)


def cut(angle_deg):
    """A frame's picture and its gland."""
    down, across = (np.indices((120, 150)) + 0.5) * PIXEL_MM
    points = points_mm(angle_deg, across, down)
    gland = np.linalg.norm((points - CENTRE_MM) / SEMI_AXES_MM, axis=-1) < 1
    bead = np.linalg.norm(points - points_mm(ANGLES[BEAD_FRAME], *BEAD_AT), axis=-1) < 1.2
    return np.where(bead, 255, np.where(gland, 60, 120)).astype(np.uint8), gland


def write_fan(folder, labels=True, angles=ANGLES, patient="P1"):
    pictures, glands = zip(*map(cut, angles), strict=True)
    paths = [folder / "frames" / f"IM{n:03}.dcm" for n in range(len(angles))]
    write_simulated_sweep(paths, pictures, list(map(float, angles)), PIXEL_MM, patient)
    for path, gland in zip(paths, glands, strict=True) if labels else ():
        (folder / "labels").mkdir(exist_ok=True)
        Image.fromarray(gland * np.uint8(255)).save(folder / "labels" / f"{path.stem}.png")
    return folder


def frame_of(pictures):
    return Frame(np.asarray(pictures), (PIXEL_MM, PIXEL_MM), SpacingSource.HEADER)


def write_biopsy(folder, sites=("", "")):
    """A sweep, and two shallower stills: one whose needle ends in the bead, and one far from it."""
    write_fan(folder / "P1")
    stills = {"one": (ANGLES[BEAD_FRAME], BEAD_AT[0], 8), "two": (-10.0, 7.0, 9)}
    for name, (angle, across, down) in stills.items():
        still = replace(frame_of([cut(angle)[0][20:]]), angle_deg=float(angle))
        needle = Needle((across + 3, down + 6), (across, down), 2)
        write(folder / "stills" / f"{name}.nrrd", replace(still, needle=needle))
    rows = [f"P1,one,{sites[0]},4+3", f"P1,two,{sites[1]},Benign"]
    table(folder / "cores.csv", rows, "patient_id,core_id,site,grade")
    return folder
