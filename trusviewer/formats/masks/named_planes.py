"""Finds the frames or slices of an image that a mask's planes say they outline."""

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, Volume


def named_planes(image: Volume | Frame, mask: Mask) -> dict[int, int]:
    """For each of the mask's planes that outlines this image, the image's index along z."""
    pictures, named = list(image.dicom_frames), dict(enumerate(mask.drawn_on))
    uids, own_uids = {uid for uid, _ in mask.drawn_on}, {uid for uid, _ in pictures}
    if not pictures and isinstance(image, Volume):
        raise TrusError("it is placed by its DICOM source's frames; open it with that source")
    if not pictures and len(named) == image.grid.size_xyz[2] == 1:  # A frame that was saved alone.
        return {0: 0}
    if uids == {""} or not pictures:  # With no UIDs to compare, the frames' numbers must do.
        if len(uids) > 1 or len(own_uids) > 1:
            raise TrusError("it does not say which of several DICOM images each plane outlines")
        pictures = [
            ("", index) for _, index in pictures or enumerate(range(image.grid.size_xyz[2]))
        ]
        named = {plane: ("", index) for plane, (_, index) in named.items()}
    else:
        named = {plane: place for plane, place in named.items() if place[0] in own_uids}
    if not named:
        raise TrusError("it was drawn on another DICOM image than this one")
    z_of, targets = {picture: z for z, picture in enumerate(pictures)}, {}
    for uid in {uid for uid, _ in named.values()}:
        planes = {plane: index for plane, (of, index) in named.items() if of == uid}
        if None in planes.values() and len(planes) != sum(of == uid for of, _ in pictures):
            raise TrusError("it does not say which frames of the image it outlines")
        for nth, (plane, index) in enumerate(planes.items()):
            if (z := z_of.get((uid, nth if index is None else index))) is None:
                raise TrusError("it outlines a frame that this image does not have")
            targets[plane] = z
    return targets
