"""What a person has decided about a scanner layout, after looking at its pictures.

Each approval is a small file in the user's data folder, named by a hash of the layout. It holds
only boxes, so it identifies nobody, and it serves every study.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import platformdirs
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter

from trusviewer.domain.errors import about
from trusviewer.domain.screen import Box, ScreenLayout
from trusviewer.export.blanking import Area, covered
from trusviewer.export.scan_area import AreaDoubt, Concern, ScanArea, as_bytes
from trusviewer.formats.documents import read_document, write_document

APPROVAL_VERSION = 1


def _ordered(box: Box) -> Box:
    if not (0 <= box[0] <= box[2] and 0 <= box[1] <= box[3]):
        raise ValueError("a box is left, top, right, bottom, in pixels from 0")
    return box


CheckedBox = Annotated[Box, AfterValidator(_ordered)]


class Approval(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    area: CheckedBox | None = None
    """A rectangle that replaces the scan area that was found."""
    boxes: tuple[CheckedBox, ...] = ()
    """Further rectangles to blank in every picture of the layout."""
    doubts_seen: tuple[str, ...] = ()
    """The names of the doubts that the person has settled."""
    text_seen: tuple[CheckedBox, ...] = ()
    """The boxes of the doubtful text that the person saw. Text elsewhere needs another look."""
    keep_text: bool = False
    """Whether to keep the `text_seen` boxes, which the person found to be tissue or harmless."""

    def having_seen(self, concerns: Iterable[Concern | None]) -> Self:
        """This approval, extended to pictures with these concerns."""
        seen = [each for each in concerns if each]
        doubts = {*self.doubts_seen, *(each.doubt.name for each in seen)}
        text = {*self.text_seen, *(box for each in seen for box in each.text)}
        return self.model_copy(
            update={"doubts_seen": tuple(sorted(doubts)), "text_seen": tuple(sorted(text))}
        )

    def open_doubt(self, concern: Concern | None) -> AreaDoubt | None:
        """Return the doubt that still holds a picture back from export, or None."""
        if concern is None:
            return None
        about_area = concern.doubt is not AreaDoubt.TEXT_ON_TISSUE
        if about_area and self.area is None and concern.doubt.name not in self.doubts_seen:
            return concern.doubt
        new = [
            line
            for line in concern.text
            if (self.area is None or _share_within(line, self.area) > 0)
            and not any(_share_within(line, box) >= 0.5 for box in self.text_seen + self.boxes)
        ]
        return concern.doubt if new else None

    def kept(self, found: ScanArea) -> Area:
        """Return the [row, column] mask of the pixels that an export keeps."""
        shape = found.inside.shape
        inside = found.inside if self.area is None else covered(shape, [self.area])
        text = [box for box in found.text if not (self.keep_text and box in self.text_seen)]
        return inside & ~covered(shape, [*text, *self.boxes])


def _share_within(line: Box, box: Box) -> float:
    width = min(line[2], box[2]) - max(line[0], box[0]) + 1
    height = min(line[3], box[3]) - max(line[1], box[1]) + 1
    return max(width, 0) * max(height, 0) / ((line[2] - line[0] + 1) * (line[3] - line[1] + 1))


def layout_name(picture: NDArray[Any], header: ScreenLayout) -> str:
    """One name for the pictures of one size, scanner and set of regions.

    Without a header, the colours of the bars at the top and bottom tell scanners apart. Stored
    approvals are found by this name, so it is part of their format.
    """
    regions = sorted(header.tissue + header.traces)
    bars = [] if regions else [_bar_colour(row) for row in as_bytes(picture, picture)[[0, -1]]]
    description = json.dumps([picture.shape[:2], header.scanner, regions, bars])
    rows, columns = picture.shape[:2]
    return f"{columns}x{rows}-{hashlib.sha256(description.encode()).hexdigest()[:8]}"


def _bar_colour(row: NDArray[np.uint8]) -> list[int]:
    """Return a row's colour as coarse RGB levels, or black if it is not of one colour."""
    colours = np.broadcast_to(row.reshape(len(row), -1), (len(row), 3)).astype(int)
    middle = np.median(colours, axis=0).astype(int)
    plain = (abs(colours - middle).max(axis=1) <= 4).mean() >= 0.7
    return ((middle + 13) // 43).tolist() if plain else [0, 0, 0]


def recall(layout: str) -> Approval | None:
    with about(path := approval_path(layout)):
        if not path.exists():
            return None
        return read_document(path, TypeAdapter(Approval), APPROVAL_VERSION)


def remember(layout: str, approval: Approval) -> None:
    write_document(approval_path(layout), approval)


def forget(layout: str) -> None:
    with about(path := approval_path(layout)):
        path.unlink(missing_ok=True)


def approval_path(layout: str) -> Path:
    return platformdirs.user_data_path("trusviewer", appauthor=False) / "layouts" / f"{layout}.json"
