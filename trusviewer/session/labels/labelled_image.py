"""An image with the labels of some files, outside any study: for scripts and commands."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.label import Label
from trusviewer.domain.lesion import Lesion
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.description import kind_of
from trusviewer.formats.masks.align import gland_on
from trusviewer.formats.masks.gland import NO_CHOICE, gland_only
from trusviewer.formats.reading import Content, read_outline, read_shape
from trusviewer.formats.sources import Source
from trusviewer.session.labels.label_files import read_labels, segments_to_label
from trusviewer.session.labels.measuring import Surroundings, measure_all
from trusviewer.session.labels.regions import LabelRegion
from trusviewer.session.loading.images import meshed


@dataclass(frozen=True)
class LabelledImage:
    image: Volume | Frame
    gland: Mask | None
    regions: Sequence[LabelRegion]

    @classmethod
    def read(cls, image: Content, files: Sequence[Path], gland: Path | Mask | None = None) -> Self:
        """With no `gland`, it is the one that the label files hold, if just one of them does."""
        if not isinstance(image, Volume | Frame):
            raise TrusError(f"the image is of the kind '{kind_of(image)}', not a volume or a frame")
        regions: list[LabelRegion] = []
        for path in files:
            regions += read_labels(image, Source(path), regions)
        if gland is None and len(with_gland := list(filter(_has_gland, files))) == 1:
            gland = with_gland[0]
        if isinstance(gland, Path):
            return cls(image, gland_only(read_outline(Source(gland), image)), regions)
        return cls(image, gland and gland_only(gland_on(image, gland, NO_CHOICE)), regions)

    def measure(self) -> list[tuple[Label, Lesion]]:
        image, gland = self.image, self.gland
        whole = isinstance(image, Volume) and gland and not image.cuts_off(gland.inside_zyx)
        surface = meshed(gland) if gland and whole else None
        return measure_all(self.regions, Surroundings(image, surface))


def _has_gland(path: Path) -> bool:
    mask = read_shape(Source(path))
    if not (isinstance(mask, Mask) and mask.gland_segments):
        return False
    return len(mask.gland_segments) > 1 or mask.gland_segments[0] not in segments_to_label(mask)
