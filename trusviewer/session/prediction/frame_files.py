"""Reads what a whole-frame model needs besides the frame, for scripts and commands."""

from dataclasses import replace
from pathlib import Path

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask
from trusviewer.formats.discovery.matching import MASK_FOLDERS
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.masks.align import gland_on
from trusviewer.formats.masks.gland import NO_CHOICE
from trusviewer.formats.needle_files import mask_named
from trusviewer.formats.reading import read_outline
from trusviewer.formats.sources import Entry, Source, stem
from trusviewer.formats.tables.core_table import METADATA_FILE
from trusviewer.inference.card import HeatmapCard
from trusviewer.inference.frame_heatmap import Plane
from trusviewer.session.prediction.heatmaps import gland_plane


def in_its_data_set(source: Source, card: HeatmapCard, given: Clinical) -> Entry:
    """One frame with the gland and the row that its data set holds for it, as a folder gives them.

    So a frame gets one score, whether it is named alone or found in its folder. The table is read
    only if the model needs more than is `given`.
    """
    path = source.path.absolute()
    masks = (mask_named(path, folder, ("",)) for folder in sorted(MASK_FOLDERS))
    needs_table = given.lacking(card.sizes.covariates)
    tables = [folder / METADATA_FILE for folder in path.parents[:2] if needs_table]
    found = discover([path, *filter(None, masks), *filter(Path.is_file, tables)])
    if needs_table and found.problems:
        raise TrusError(found.problems[0])
    own = replace(source, path=path)
    return next((each for each in found.entries if each.source == own), Entry(stem(path), source))


def gland_of(frame: Frame, gland: Mask | Source | None, time_index: int) -> Plane | None:
    """A gland on one of a frame's pictures. None if there is none, or it is empty."""
    if gland is None:
        return None
    if isinstance(gland, Mask):
        return gland_plane(gland_on(frame, gland, NO_CHOICE), frame, time_index)
    return gland_plane(read_outline(gland, frame), frame, time_index)
