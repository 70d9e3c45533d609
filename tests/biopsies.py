"""A small biopsy whose answers are known, and the text of a report."""

import csv

import numpy as np
import pypdfium2

from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.writing import write

NOTE = "<b>=1+1"
HEADINGS = (
    "patient_id,site,grade,cancer_length_mm,pct_cancer,psa,base_x,base_y,base_z,tip_x,tip_y,tip_z"
)
# The midline is at x = -30, so a side that was taken from the sign of x would be wrong.
ROWS = [
    "P7,LEFT LATERAL BASE,4+3,6.5,40,6.0,-16,9,8,-16,-9,8",
    "P7,RIGHT MID,Benign,,,6.0,-38,9,0,-38,-9,0",
    "P7,TARGET,3+3,2,15,6.0,-24,9,-9,-24,-9,-9",
    "P7,RIGHT APEX,,,,6.0,,,,,,",
]
LEFT, RIGHT, TARGET, UNPLACED = (f"P7_0{n}" for n in "1234")
SCRAMBLED = Grid(
    (60, 90, 52), (1.0, 0.7, 0.9), (1.0, -23.0, 30.0), ((0, 0, -1), (-1, 0, 0), (0, 1, 0))
)
"""Its axes run toward the feet, the right and the back."""


def table(path, rows=ROWS, headings=HEADINGS):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text("\n".join([headings, *rows]), encoding="utf-8")
    return path


def patient(folder, grid=SCRAMBLED):
    """A gland of 50 x 35 x 40 mm, which is bright along the left core alone."""
    x, y, z = np.moveaxis(
        grid.point_lps(np.moveaxis(np.indices(grid.shape_zyx)[::-1], 0, -1)), -1, 0
    )
    gland = ((x + 30) / 25) ** 2 + (y / 17.5) ** 2 + (z / 20) ** 2 < 1
    lesion = (np.hypot(x + 16, z - 8) < 3.5) & (abs(y) < 10)
    voxels = np.where(lesion, 250, 20 + 50 * gland).astype(np.uint8)
    write(folder / "P7.nrrd", Volume(voxels, grid))
    write(folder / "P7_mask.nrrd", Mask(gland, grid))
    table(folder / "cores.csv")
    return folder


def pages(path):
    """Each page's words, parted by single spaces."""
    document = pypdfium2.PdfDocument(path.read_bytes())
    return [" ".join(page.get_textpage().get_text_range().split()) for page in document]


def records(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
