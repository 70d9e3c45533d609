"""Volumes with gland masks, upright and on the grid that inference uses."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Volume, bounding_box
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Entry
from trusviewer.inference.card import GlandCard, VolumeCard
from trusviewer.inference.coarse import CPU, CoarseGrid, imaged_box, normalise
from trusviewer.inference.model import DEFAULT_GLAND_MODEL, Model
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.slices import REFINING_MARGIN_MM, Slicing, grown
from trusviewer.inference.whole_volume import Overview, stated_pose
from trusviewer.training.dataset import Example, digest_of

LAYOUT = "volumes in images/, with masks of the same names in masks/"
WHITE = 170
"""A whole-volume image is stored in 8 bits as its values times this, so they can reach 1.5."""


@dataclass(eq=False)
class GlandExample(Example):
    """`pixels` is [2, slice, row, column] in 8 bits: the image, and each voxel's share of gland."""

    slice_mm: float
    gland_box: tuple[slice, ...]
    began_by: str | None
    """The credit of the model whose outline was corrected into this one."""

    @property
    def truth(self) -> NDArray[np.bool_]:
        return np.asarray(self.pixels[1] > 127)


def load_gland(entry: Entry, card: GlandCard) -> GlandExample | None:
    volume = read(entry.source) if entry.source and not entry.core else None
    if not isinstance(volume, Volume):
        return None
    if entry.outline is None:
        raise TrusError("it has no mask of the same name in masks/")
    mask = read_outline(entry.outline, volume, mask_choices.given())
    inside = mask.inside_zyx
    gland = bounding_box(inside)
    assert gland is not None  # An empty mask has been refused.
    # Only the simulator's headers are sure to be right. Other volumes are turned as in inference.
    pose = stated_pose(volume.orientation) if volume.simulated else None
    pose = pose or Overview.of(volume, Model.bundled(DEFAULT_GLAND_MODEL), CPU).slicing_pose(volume)
    if isinstance(card, VolumeCard):
        grid, slice_mm = CoarseGrid.of(volume, card.spacing_mm), card.spacing_mm
        image, share = WHITE * normalise(grid.shrink(volume.voxels_zyx)), grid.shrink(inside)
        pair = pose.turn(torch.stack([image, 255 * share]))
    else:
        box = imaged_box(volume)
        if card.preparation.refine:  # As the first stage's outline is never exact, nor is this box.
            rng = np.random.default_rng(np.count_nonzero(inside))
            widest = 8 if rng.random() < 0.25 else 1.5
            box = grown(gland, box, volume, REFINING_MARGIN_MM * rng.uniform(0.5, widest, (3, 2)))
        slicing = Slicing.of(volume, card, pose, box)
        pair = torch.stack([slicing.image(volume), 255 * slicing.share(inside)])
        slice_mm = slicing.slice_mm
    pixels = pair.round().byte().numpy()
    if (found := bounding_box(pixels[1] > 127)) is None:
        raise TrusError("its mask is too small, or lies outside the image")
    label = digest_of([np.packbits(inside[gland]).tobytes(), repr(gland).encode()])
    return GlandExample(
        entry, volume.simulated, fingerprint(volume), label, pixels, slice_mm, found, mask.made_by
    )
