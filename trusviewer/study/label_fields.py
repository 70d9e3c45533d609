"""How a history stores labels and rulers' names. This is part of the study's format.

A label's key names the field that describes it. Its voxels are the layers `markup.key(key, time)`.
A field may also rename, score or delete a label whose voxels stay a file's.
"""

import hashlib
import re
import secrets
from time import time_ns
from typing import Any

from trusviewer.domain.history import Annotations, History
from trusviewer.domain.label import Label, hex_of
from trusviewer.domain.lesion import SCORES
from trusviewer.study import markup

DELETED = {"deleted": True}
_PREFIX = "label "
_KEY = re.compile(rf"{_PREFIX}[0-9a-f]+")


def new_key() -> str:
    """A key that no other reader or machine will make. Keys sort in the order they were made."""
    return f"{_PREFIX}{time_ns():x}{secrets.token_hex(3)}"


def key_in_file(file_name: str, segment_name: str) -> str:
    return _PREFIX + hashlib.sha256(ascii((file_name, segment_name)).encode()).hexdigest()[:12]


def is_of_label(name: str) -> bool:
    """Whether a field or a layer belongs to a label."""
    return name.startswith(_PREFIX)


def label_field(label: Label, drawn: bool) -> dict[str, Any]:
    """`drawn` says that the label's voxels are in the history, and not in a file."""
    return {
        "name": label.name,
        "colour": hex_of(label.colour),
        "code": label.code,
        "lesion": label.is_lesion,
        "score": label.score and str(label.score),
        "drawn": drawn,
    }


def label_of(key: str, field: dict[str, Any]) -> Label:
    red, green, blue = bytes.fromhex(field["colour"][1:])
    score = SCORES.get(field["score"])
    return Label(key, field["name"], (red, green, blue), field["code"], field["lesion"], score)


def is_drawn(annotations: Annotations, key: str) -> bool:
    return bool((annotations.fields.get(key) or {}).get("drawn"))


def drawn_labels(annotations: Annotations) -> list[Label]:
    """The labels whose voxels are in the history, oldest first."""
    keys = filter(_KEY.fullmatch, annotations.fields)
    return [label_of(key, annotations.fields[key]) for key in keys if is_drawn(annotations, key)]


def split_layer(layer: str) -> tuple[str, int]:
    """A mask layer's label key and time."""
    key, _, time = layer.partition("@")
    return key, int(time)


def has_labels_or_rulers(history: History) -> bool:
    edits = history.edits[: history.position]
    return any(key == markup.CALIPERS or is_of_label(key) for edit in edits for key in edit.fields)


def named_rulers(annotations: Annotations) -> list[list[Any]]:
    """Each ruler as it is stored: its two ends, then its name. Formats 1 to 3 stored no names."""
    stored = annotations.fields.get(markup.CALIPERS) or ()
    return [[*ruler, f"Ruler {number}"][:3] for number, ruler in enumerate(stored, 1)]
