"""Who and where an examination was, and the images that a reader chose to stand for it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields

from trusviewer.domain.statements import Value

NATIVE = 3
"""In place of a file axis: a key image is a frame of a still, a cine or a sweep."""


@dataclass(frozen=True)
class Details:
    """The heading of a report. It identifies people, so it goes into nothing but the PDF."""

    patient_name: str = ""
    birth_date: str = ""
    institution: str = ""
    operator: str = ""

    @classmethod
    def agreed(cls, several: Sequence["Details"]) -> "Details":
        """Each value on which all that give one agree."""
        given = ({getattr(each, field.name) for each in several} - {""} for field in fields(cls))
        return cls(*(values.pop() if len(values) == 1 else "" for values in given))


@dataclass(frozen=True)
class KeyImage:
    """A slice or a frame that a reader chose for the report. Studies store these fields."""

    image: str
    """The digest of the image's content, which stays the same when its file moves."""
    axis: int
    """The file axis, from 0, that a volume is cut across; or NATIVE."""
    index: int
    """The slice or the frame, from 0."""


def key_images_of(stored: Value) -> list[KeyImage]:
    return [KeyImage(*each) for each in json.loads(str(stored or "[]"))]


def stored_key_images(chosen: Iterable[KeyImage]) -> Value:
    listed = [astuple(each) for each in dict.fromkeys(chosen)]
    return json.dumps(listed) if listed else None
