"""Small versioned JSON documents: model cards, run descriptions and settings."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from trusviewer.domain.errors import TrusError
from trusviewer.formats.atomic import replacing

T = TypeVar("T")


def read_document(path: Path, schema: TypeAdapter[T], newest_version: int) -> T:
    try:
        document = json.loads(path.read_bytes())
        json.dumps(document, ensure_ascii=False).encode()  # Half a surrogate pair is not text.
    except (ValueError, RecursionError) as error:
        raise TrusError("not valid JSON") from error
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > newest_version:
        raise TrusError(f"format version {version} needs a newer TRUS Viewer")
    return validated(schema, document)


def validated(schema: TypeAdapter[T], document: object) -> T:
    """Check a parsed document, and word all its faults on one line."""
    try:
        return schema.validate_python(document)
    except ValidationError as error:
        faults = (
            ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
            for fault in error.errors()
        )
        raise TrusError("; ".join(faults)) from error


def write_document(path: Path, document: BaseModel) -> None:
    with replacing(path) as scratch:
        try:
            scratch.write_text(document.model_dump_json(indent=1) + "\n", encoding="utf-8")
        except PydanticSerializationError as error:
            raise TrusError("it cannot hold a name or a path that is not UTF-8") from error
