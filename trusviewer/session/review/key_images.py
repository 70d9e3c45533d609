"""The slices and frames that a reader chooses for the report."""

from trusviewer.domain.errors import TrusError
from trusviewer.domain.examination import NATIVE, KeyImage, key_images_of, stored_key_images
from trusviewer.domain.statements import WHOLE, Topic, Value
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.view.planes import planes_for

MOST = 24


def of_biopsy(biopsy: Biopsy[Case]) -> list[KeyImage]:
    return key_images_of(biopsy.said.value(WHOLE, Topic.KEY_IMAGES))


def is_of(case: Case, chosen: KeyImage) -> bool:
    """Whether a key image is of this case's image, which must have been read once."""
    return chosen.image in (case.saving.record.content, case.saving.record.digest)


def of_case(case: Case) -> list[KeyImage]:
    """A case's key images. One that a new geometry has left outside the image is left out."""
    own = [each for each in of_biopsy(case.biopsy) if is_of(case, each)] if case.biopsy else []
    return [each for each in own if not case.loaded or each.index < _count(case, each.axis)]


def _count(case: Case, axis: int) -> int:
    if axis != NATIVE:
        return case.volume.grid.size_xyz[axis] if case.volume else 0
    return len(case.sweep) if case.sweep else len(case.frame.pixels) if case.frame else 0


def key_image(case: Case, axis: int, index: int) -> KeyImage:
    """A key image of a loaded case."""
    record, count = case.saving.record, _count(case, axis)
    if not (case.has_image and count and (image := record.content or record.digest)):
        raise TrusError(f"that image has no {'frames' if axis == NATIVE else 'slices'}")
    if not 0 <= index < count:
        raise TrusError(f"a key image's number there is from 1 to {count}")
    return KeyImage(image, axis, index)


def parsed(case: Case, text: str) -> KeyImage:
    """Read `axial:40` or `frame:12`, counted from 1 as the window's panes count."""
    name, _, number = text.lower().partition(":")
    axes = {"frame": NATIVE}
    if case.volume:
        axes |= {f"axis{axis + 1}": axis for axis in range(3)}
        planes = planes_for(case.volume.orientation)
        axes |= {each.title.lower().removeprefix("plane "): each.normal for each in planes}
    if name not in axes or not number.isdecimal():
        raise TrusError(f"a key image here is {', '.join(axes)}, then a colon and a number")
    return key_image(case, axes[name], int(number) - 1)


def stored(chosen: list[KeyImage]) -> Value:
    if len(chosen) > MOST:
        raise TrusError(f"a report holds {MOST} key images of one case")
    return stored_key_images(chosen)


def in_words(biopsy: Biopsy[Case], chosen: KeyImage) -> str:
    case = next((each for each in biopsy.cases if is_of(each, chosen)), None)
    planes = planes_for(case.volume.orientation) if case and case.volume else []
    names = {plane.normal: f"{plane.title}, slice" for plane in planes} | {NATIVE: "Frame"}
    where = f"{names.get(chosen.axis, 'Slice')} {chosen.index + 1}"
    return f"{where} of {case.title if case else 'another image'}"
