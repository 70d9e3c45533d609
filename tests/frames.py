"""Simulated B-mode stills and cines that show a gland, as objects and as files."""

from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np

from tests.formats.dicom.dicom_files import region, save, ultrasound
from trusviewer.formats.writing import write
from trusviewer.simulate import cohort
from trusviewer.simulate.frames import PIXEL_MM

SHAPE = (233, 384)
TOP, LEFT = 60, 90
"""Where the tissue starts on the screen that `write_screen` makes."""


@cache
def _with_glands():
    made = (cohort.frame(77, number)[1:] for number in count())
    fit = (each for each in made if each[0].shape == SHAPE and each[1].inside_zyx.mean() > 0.3)
    return [next(fit) for _ in range(6)]


def still(number=0):
    """A frame, and its gland as [row, column]."""
    frame, mask = _with_glands()[number]
    return frame, mask.inside_zyx[0]


def cine(numbers):
    """A cine of those stills, with a black frame for each None, and its glands."""
    blank = np.zeros(SHAPE, np.uint8)
    pictures = [blank if n is None else still(n)[0].pixels[0] for n in numbers]
    glands = [blank > 0 if n is None else still(n)[1] for n in numbers]
    return replace(still()[0], pixels=np.stack(pictures)), np.stack(glands)


def written(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    write(path, image)
    return path


def write_screen(path, pictures, **fields):
    """A colour DICOM screen, with white bars that stand for text round its tissue region."""
    screens = np.zeros((len(pictures), 340, 560, 3), np.uint8)
    screens[:, 5:50:6, 10:550] = screens[:, 70:330:9, 5:70] = 255
    screens[:, TOP : TOP + SHAPE[0], LEFT : LEFT + SHAPE[1]] = pictures[..., None]
    box = LEFT, TOP, LEFT + SHAPE[1] - 1, TOP + SHAPE[0] - 1
    fields.setdefault("SequenceOfUltrasoundRegions", [region(box, PIXEL_MM / 10)])
    path.parent.mkdir(parents=True, exist_ok=True)
    return save(path, ultrasound(screens, "RGB", **fields))
