"""What a model thinks of its own outline, as the reader is shown it. GUI thread only."""

from typing import TYPE_CHECKING

from trusviewer.domain.orientation import Orientation
from trusviewer.domain.volume import Uncertainty
from trusviewer.session.case import Case
from trusviewer.study import markup

if TYPE_CHECKING:
    from trusviewer.session.session import Session


def _of_model(case: Case) -> Uncertainty | None:
    """The model's uncertainty, unless its outline is hidden or rejected."""
    model = case.results.outline
    return model.mask.appraisal if model and model in case.proposals else None


def appraisal(case: Case) -> Uncertainty | None:
    """The model's uncertainty, if the outline that counts is that model's or began as it."""
    model, shown = case.results.outline, case.outline
    related = model and shown and shown.mask.made_by == model.mask.made_by
    return _of_model(case) if related and (shown is model or case.drawn) else None


def edited(case: Case) -> bool:
    """Whether a person's outline is anything more than one copy of the model's."""
    if not (case.annotations and case.drawn):
        return False
    history, layer = case.annotations.history, markup.key(markup.GLAND)
    edits = history.edits[: history.position]
    patches = [patch for edit in edits for patch in edit.patches if patch.layer == layer]
    copy = case.results.outline and case.results.outline.as_patch(layer)
    return patches != [copy]


def advice(case: Case) -> str:
    """What to make of the model's doubts. Its confidence reads high, so it is never shown."""
    if appraisal(case) is None:
        return ""
    if edited(case):
        return "The model's doubts are from before the outline was edited"
    return "Check the whole outline: a model can be sure and wrong. Shift+B corrects its border"


def next_doubtful_slice(session: "Session", case: Case) -> None:
    """Go to the most doubtful slice, or from one doubtful slice to the next."""
    if (found := appraisal(case)) and case.view.crosshair_xyz and (slices := found.doubtful_slices):
        index = list(case.view.crosshair_xyz)
        now = index[found.along_probe]
        turn = (slices.index(now) + 1) % len(slices) if now in slices else 0
        index[found.along_probe] = slices[turn]
        session.display.overlays = session.display.uncertainty = True
        case.move_crosshair(tuple(index))
        session.noted.emit(f"Doubtful slice {turn + 1} of {len(slices)}: slice {slices[turn] + 1}")


def offered_planes(case: Case) -> Orientation | None:
    """The orientation that the model found, if it is new and contradicts nothing the user set."""
    if (found := _of_model(case)) is None or (volume := case.volume) is None:
        return None
    own, seen = volume.orientation, found.orientation
    if (both := own.joined(seen)) is None:
        return None if volume.named_axes else seen
    return None if own.planes_known else both


def offer(case: Case) -> str:
    if not (case.volume and offered_planes(case)):
        return ""
    if case.volume.orientation.planes_known:
        return "The model finds the probe elsewhere than the header implies"
    return "The model found where the probe lies"
