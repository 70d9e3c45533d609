"""A person's annotations of one image, as a list of differences that can be undone."""

import zlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.volume import bounding_box

Box = tuple[slice, ...]


def joined(first: Box, second: Box) -> Box:
    """The smallest box that holds both."""
    sides = zip(first, second, strict=True)
    return tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in sides)


@dataclass(frozen=True)
class Patch:
    """The voxels of one mask that an edit flips. Applying it twice undoes it."""

    layer: str
    corner_zyx: tuple[int, ...]
    shape_zyx: tuple[int, ...]
    bits: bytes
    """The flipped voxels within the box, packed eight to a byte and compressed with zlib."""

    @classmethod
    def of(cls, layer: str, box: Box, flipped: NDArray[np.bool_]) -> Self | None:
        tight = bounding_box(flipped)
        if tight is None:
            return None
        corner = tuple(
            int(outer.start + inner.start) for outer, inner in zip(box, tight, strict=True)
        )
        return cls(
            layer,
            corner,
            flipped[tight].shape,
            zlib.compress(np.packbits(flipped[tight]).tobytes(), 1),
        )

    @property
    def box_zyx(self) -> Box:
        return tuple(slice(a, a + n) for a, n in zip(self.corner_zyx, self.shape_zyx, strict=True))

    def within(self, box: Box) -> Self:
        """This patch for the part of a mask that lies in a box, which must hold it."""
        corner = tuple(a - side.start for a, side in zip(self.corner_zyx, box, strict=True))
        return replace(self, corner_zyx=corner)

    @property
    def count(self) -> int:
        """How many voxels it flips."""
        return int.from_bytes(zlib.decompress(self.bits)).bit_count()

    def apply(self, mask: NDArray[np.bool_]) -> int:
        """Flip the patch's voxels in `mask`, and return the change in its count of true voxels."""
        packed = np.frombuffer(zlib.decompress(self.bits), np.uint8)
        flipped = np.unpackbits(packed, count=prod(self.shape_zyx)).reshape(self.shape_zyx)
        part = mask[self.box_zyx]
        before = np.count_nonzero(part)
        part ^= flipped.view(bool)
        return int(np.count_nonzero(part) - before)


def frame_patches(inside_zyx: NDArray[np.bool_]) -> dict[int, Patch]:
    """For each plane of a frame's mask that marks something, the patch that draws it on a layer."""
    whole = (slice(0, None),) * 3
    patches = (Patch.of("", whole, plane[None]) for plane in inside_zyx)
    return {time: patch for time, patch in enumerate(patches) if patch}


@dataclass(frozen=True, eq=False)
class Edit:
    label: str
    author: str
    time: str
    """When the edit was made: ISO 8601, in UTC."""
    fields: dict[str, tuple[Any, Any]]
    """Each changed field's JSON value before and after the edit. None means that it is unset."""
    patches: tuple[Patch, ...]


@dataclass(frozen=True)
class History:
    edits: tuple[Edit, ...] = ()
    position: int = 0
    """The number of edits in force. Later ones have been undone."""

    @property
    def last(self) -> Edit | None:
        return self.edits[self.position - 1] if self.position else None

    @property
    def undone(self) -> Edit | None:
        return self.edits[self.position] if self.position < len(self.edits) else None

    def value(self, key: str) -> Any:
        changes = (
            edit.fields[key][1] for edit in self.edits[: self.position][::-1] if key in edit.fields
        )
        return next(changes, None)


class Annotations:
    """An image's current masks and fields. Changes show at once; `finish` makes them one edit.

    A field's value is replaced, never changed in place.
    """

    def __init__(self, shape_zyx: tuple[int, ...], history: History) -> None:
        self.shape_zyx, self.history = shape_zyx, history
        self.fields: dict[str, Any] = {}
        self.version = 0
        """A counter that rises with every change, finished or not."""
        self._masks: dict[str, NDArray[np.bool_]] = {}
        self._counts: dict[str, int] = {}
        self._unpainted: dict[str, Patch] = {}
        """A frame's first patch waits until its mask is wanted, as most of a cine's never are."""
        self._changed_at: dict[str, int] = {}
        self.reach: dict[str, Box] = {}
        """For each layer, a box that holds all its true voxels. It never shrinks."""
        self._old_fields: dict[str, Any] = {}
        self._patches: list[Patch] = []
        for edit in history.edits[: history.position]:
            self._apply(edit, forward=True)

    def mask(self, layer: str) -> NDArray[np.bool_]:
        """Return a layer's [z, y, x] mask, not a copy. Change it only through `paint`."""
        if layer not in self._masks:
            mask = self._masks[layer] = np.zeros(self.shape_zyx, bool)
            first = self._unpainted.pop(layer, None)
            self._counts[layer] = first.apply(mask) if first else 0
        return self._masks[layer]

    def count(self, layer: str) -> int:
        return self._counts.get(layer, 0)

    def changes(self, layer: str) -> int:
        """A number that rises whenever a layer's voxels change, and only then."""
        return self._changed_at.get(layer, 0)

    def set(self, key: str, value: Any) -> None:
        if value != self.fields.get(key):
            self._old_fields.setdefault(key, self.fields.get(key))
            self.fields[key] = value
            self.version += 1

    def paint(self, layer: str, values: NDArray[np.bool_], box: Box | None = None) -> None:
        """Write `values` into a box of a layer's mask, or into the whole mask if `box` is None."""
        mask = self.mask(layer)
        if box is None:  # A large, empty mask is touched only where it changes.
            box = (
                tuple(slice(0, n) for n in mask.shape)
                if self.count(layer)
                else bounding_box(values)
            )
            if box is None:
                return
            values = values[box]
        self.add_patch(Patch.of(layer, box, mask[box] ^ values))

    def add_patch(self, patch: Patch | None) -> None:
        if patch:
            self._patches.append(patch)
            self._flip(patch)

    def retract(self, patch: Patch) -> None:
        """Take a patch out of the unfinished edit, as a drag does before its next step."""
        self._patches = [each for each in self._patches if each is not patch]
        self._flip(patch)

    def fill(self, patch: Patch, patched: NDArray[np.bool_], count: int) -> None:
        """Add a patch to an empty layer quickly, by adopting `patched`: the mask that it gives."""
        assert not self.count(patch.layer)
        self._patches.append(patch)
        self._masks[patch.layer], self._counts[patch.layer] = patched, count
        self._note(patch)

    @property
    def changed_keys(self) -> frozenset[str]:
        """The fields and layers that the unfinished edit has changed."""
        fields = [key for key, old in self._old_fields.items() if old != self.fields[key]]
        return frozenset(fields + [patch.layer for patch in self._patches])

    def finish(self, label: str, author: str) -> bool:
        """Record the changes so far as one undoable edit, and return whether there were any."""
        fields = {
            k: (old, self.fields[k]) for k, old in self._old_fields.items() if old != self.fields[k]
        }
        time = datetime.now(UTC).isoformat(timespec="seconds")
        edit = Edit(label, author, time, fields, tuple(self._patches))
        position = self.history.position
        self._old_fields, self._patches = {}, []
        if edit.fields or edit.patches:
            self.history = History((*self.history.edits[:position], edit), position + 1)
        return bool(edit.fields or edit.patches)

    def undo(self) -> None:
        if edit := self.history.last:
            self._apply(edit, forward=False)
            self.history = History(self.history.edits, self.history.position - 1)

    def redo(self) -> None:
        if edit := self.history.undone:
            self._apply(edit, forward=True)
            self.history = History(self.history.edits, self.history.position + 1)

    def _apply(self, edit: Edit, forward: bool) -> None:
        self.fields |= {key: values[forward] for key, values in edit.fields.items()}
        self.version += 1
        for patch in edit.patches:
            self._flip(patch)

    def _flip(self, patch: Patch) -> None:
        layer = patch.layer
        if self._unpainted.get(layer) is patch:
            del self._unpainted[layer], self._counts[layer]
        elif self.shape_zyx[0] == 1 and layer not in self._counts:
            self._unpainted[layer], self._counts[layer] = patch, patch.count
        else:
            change = patch.apply(self.mask(layer))
            self._counts[layer] += change
        self._note(patch)

    def _note(self, patch: Patch) -> None:
        self.reach[patch.layer] = joined(patch.box_zyx, self.reach.get(patch.layer, patch.box_zyx))
        self.version += 1
        self._changed_at[patch.layer] = self.version
