"""The cause that a user gives for a failure.

Each is a small file in the user's data folder, named by a hash of the image. So it follows the
image through renaming, is there for every model, and needs no writable cohort folder.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from trusviewer.domain.errors import TrusError, about
from trusviewer.evaluation.cohort import Cohort, CohortCase
from trusviewer.evaluation.columns import Column
from trusviewer.formats.documents import read_document, write_document
from trusviewer.inference.library import user_folder

TAG_VERSION = 1
CAUSES = (
    "Shadow or calcification",
    "Poor contact or motion",
    "Needle misplaced",
    "Outside the gland",
    "Unusual anatomy",
    "Scanner settings",
    "Truth in doubt",
)


class Tag(BaseModel):
    format_version: Literal[1] = 1
    cause: str


_TAG = TypeAdapter(Tag)


def _path(key: str) -> Path:
    return user_folder("failure-tags") / f"{key}.json"


def _read(path: Path) -> str:
    with about(path):
        return read_document(path, _TAG, TAG_VERSION).cause


def read_tags(keys: Iterable[str], problems: list[str]) -> dict[str, str]:
    stored, tags = {path.stem for path in user_folder("failure-tags").glob("*.json")}, {}
    for key in stored.intersection(keys):
        try:
            tags[key] = _read(_path(key))
        except TrusError as error:
            problems.append(str(error))
    return tags


def write_tag(key: str, cause: str) -> None:
    """Store a case's tag, or remove it if `cause` is empty. An unreadable tag is kept."""
    if (path := _path(key)).exists():
        _read(path)
    if cause:
        write_document(path, Tag(cause=cause))
    else:
        with about(path):
            path.unlink(missing_ok=True)


def tag_column(cohort: Cohort[CohortCase], tags: dict[str, str]) -> Column:
    return Column.of_words("tag", "Tag", [tags.get(each.key, "") for each in cohort.subjects])
