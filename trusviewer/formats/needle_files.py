"""Where a data set keeps a frame's needle mask, when the frame's own file has no needle."""

from pathlib import Path

from trusviewer.formats import optimum
from trusviewer.formats.sources import sibling, stem

_FRAME_FOLDERS, _NEEDLE_FOLDER, _SUFFIX = ("frames", "images"), "needles", "-needle"
_MASK_ENDINGS = (".nrrd", ".nii.gz", ".nii", ".mha", ".png")


def needle_file(image: Path) -> Path | None:
    """For `frames/NAME`, `needles/NAME` or `needles/NAME-needle`; or else OPTIMUM's mask."""
    if optimum.is_image(image):
        return sibling(image, optimum.NEEDLE)
    return mask_named(image, _NEEDLE_FOLDER, ("", _SUFFIX))


def mask_named(image: Path, mask_folder: str, suffixes: tuple[str, ...]) -> Path | None:
    """For an image in `frames/` or `images/`, the mask of its name in a folder beside that."""
    folder = image.absolute().parent
    if folder.name.lower() not in _FRAME_FOLDERS:
        return None
    names = (stem(image) + suffix + ending for suffix in suffixes for ending in _MASK_ENDINGS)
    return next(filter(Path.is_file, (folder.parent / mask_folder / name for name in names)), None)


def is_needle_file(path: Path) -> bool:
    """Whether a file is a mask in the `needles` folder beside a folder of frames."""
    folder = path.absolute().parent
    return (
        folder.name == _NEEDLE_FOLDER
        and path.name.endswith(_MASK_ENDINGS)
        and any((folder.parent / name).is_dir() for name in _FRAME_FOLDERS)
    )
