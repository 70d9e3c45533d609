"""Pairs predicted masks with true ones: by the image that each outlines, or else by name.

Each study numbers its own cases, so `case00001` is another image in another study's export.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.domain.plurals import count_of
from trusviewer.evaluation.cohort import found_in, some_of
from trusviewer.evaluation.fingerprints import Fingerprints
from trusviewer.formats.sources import Entry, Source

_SUFFIX = re.compile(r"[-_. ]+(mask|label|seg|gland|pred|prediction|predicted|gt|truth)$")
_IMAGES_OF = {"masks": "images", "labels": "frames"}


@dataclass(frozen=True)
class _File:
    name: str
    """The case's name in lower case, without an ending such as `_mask`."""
    entry: Entry
    mask: Source | None
    image: Source | None


def paired_masks(
    path: Path,
    truths: Path,
    entries: Sequence[Entry],
    fingerprints: Fingerprints,
    problems: list[str],
    remarks: list[str],
) -> list[Source | None]:
    """For each of the entries in `truths`, its prediction in `path`."""
    found = found_in(path)
    problems += found.problems
    remarks += [each for each in found.passed_over if each not in remarks]
    listed = [entry for entry in found.entries if entry.outline or entry.source]
    if any(entry.outline for entry in listed):  # An image that has no mask is not one itself.
        listed = [entry for entry in listed if entry.outline or not _lies_with_images(entry)]
    exact = {e.name.casefold() for e in listed} & {entry.name.casefold() for entry in entries}

    def file(entry: Entry, mask: Source | None) -> _File:
        name = entry.name.casefold()
        name = name if name in exact else _SUFFIX.sub("", name)
        image = entry.source if entry.source != mask else None
        if mask and not image and (folder := _IMAGES_OF.get(mask.path.absolute().parent.name)):
            image = fingerprints.image_named(mask.path.absolute().parents[1] / folder, entry.name)
        return _File("" if path.is_file() and truths.is_file() else name, entry, mask, image)

    true = [file(entry, entry.outline) for entry in entries]
    predicted = [file(entry, entry.outline or entry.source) for entry in listed]
    wanted, offered = (Counter(each.name for each in side) for side in (true, predicted))
    for name, count in wanted.items():
        if count > 1 or offered[name] > 1:
            where = truths if count > 1 else path
            raise TrusError(f"{where}: several files are named {name}; keep one")
    pairs = _pairs(true, predicted, fingerprints)
    if not pairs:
        raise TrusError(
            f"{path}: no mask in it is named like a true one, such as {entries[0].name}"
        )
    if renamed := sum(ours.name != theirs.name for ours, theirs in pairs.items()):
        remarks.append(
            f"{count_of(renamed, 'prediction')} paired by image with a true mask of another name"
        )
    taken = set(pairs.values())
    if strangers := [each.entry.name for each in predicted if each not in taken]:
        remarks.append(
            f"{count_of(len(strangers), 'prediction')} with no true mask: {some_of(strangers)}"
        )
    return [pairs[each].mask if each in pairs else None for each in true]


def _lies_with_images(entry: Entry) -> bool:
    return bool(entry.source and entry.source.path.parent.name in _IMAGES_OF.values())


def _pairs(
    true: Sequence[_File], predicted: Sequence[_File], fingerprints: Fingerprints
) -> dict[_File, _File]:
    def noted(file: _File) -> set[str]:
        return {fingerprints.noted_in(file.mask)} - {""}

    def known(file: _File) -> set[str]:
        return noted(file) | {fingerprints.of_image(file.image)} - {""}

    pairs: dict[_File, _File] = {}
    for images_of in (noted, known):  # Images are read only for the masks that are left.
        pairs |= _by_image(true, predicted, images_of)
        taken = set(pairs.values())
        true = [each for each in true if each not in pairs]
        predicted = [each for each in predicted if each not in taken]
    names_differ = any(ours.name != theirs.name for ours, theirs in pairs.items())
    by_name = {each.name: each for each in predicted}
    for ours in true:
        if (theirs := by_name.get(ours.name)) is None:
            continue
        if ours.mask and theirs.mask:
            both = f"{theirs.mask.path} and {ours.mask.path}"
            if known(theirs) and known(ours) and not known(theirs) & known(ours):
                raise TrusError(f"{both} outline different images, though they have one name")
            if names_differ and not known(theirs) & known(ours):
                raise TrusError(
                    f"{both} do not say which image they outline, and other masks in these "
                    "folders have one name for different images"
                )
        pairs[ours] = theirs
    return pairs


def _by_image(
    true: Sequence[_File], predicted: Sequence[_File], images_of: Callable[[_File], set[str]]
) -> dict[_File, _File]:
    """Pair masks that outline the same image. Among several masks of one image, names decide."""
    by_image: dict[str, list[_File]] = defaultdict(list)
    for theirs in predicted if true else ():
        for image in images_of(theirs):
            by_image[image].append(theirs)
    chosen: dict[_File, _File] = {}
    for ours in true if by_image else ():
        fits = {theirs for image in images_of(ours) for theirs in by_image.get(image, ())}
        fits = {theirs for theirs in fits if _frame_of(theirs) == _frame_of(ours)}
        fits = {theirs for theirs in fits if theirs.name == ours.name} or fits
        if len(fits) == 1:
            chosen[ours] = fits.pop()
    claims = Counter(chosen.values())
    return {a: b for a, b in chosen.items() if claims[b] == 1 or a.name == b.name}


def _frame_of(file: _File) -> str:
    """The cine frame in an export's name, such as 5 in `case00001-5`; else empty."""
    match = re.fullmatch(r"case\d+-(\d+)", file.name)
    return match[1] if match else ""
