"""Which frames of a cine have work on them. Call on the thread that owns the case."""

from trusviewer.domain.history import Edit
from trusviewer.session.case import Case
from trusviewer.study import markup


def worked_frames(case: Case) -> set[int]:
    """The frames on which a person has an outline, a needle or a ruler, or a label lies."""
    if not (case.frame and case.annotations):
        return set()
    rulers = {int(ends[0][2]) for ends in markup.calipers(case.annotations)}
    labelled = {time for region in case.labels for time in region.shapes}
    return {*markup.annotated_times(case.annotations), *rulers, *labelled}


def proposed_frames(case: Case) -> set[int]:
    """The frames that the model's or the file's outline marks, whichever comes first."""
    return set(case.proposals[0].frame_patches) if case.proposals else set()


def changed_frames(edit: Edit) -> set[int]:
    """The frames on which an edit changed an outline, a needle or a ruler."""
    keys = [*edit.fields, *(patch.layer for patch in edit.patches)]
    times = {int(key.partition("@")[2]) for key in keys if "@" in key}
    before, after = (rulers or [] for rulers in edit.fields.get(markup.CALIPERS, (None, None)))
    before, after = ([ruler[:2] for ruler in rulers] for rulers in (before, after))
    moved = [ends for ends in (*before, *after) if (ends in before) != (ends in after)]
    return times | {int(ends[0][2]) for ends in moved}


def next_worked_frame(case: Case, time_index: int, forward: bool) -> int:
    """The nearest frame with work on it in one direction, or this one if there is none."""
    marked = worked_frames(case) or proposed_frames(case)
    if forward:
        return min((time for time in marked if time > time_index), default=time_index)
    return max((time for time in marked if time < time_index), default=time_index)


def outlined_frames(case: Case) -> set[int]:
    """The frames on which the outline that counts marks a gland: a person's, or else a proposal."""
    times, annotations = proposed_frames(case), case.annotations
    for time in markup.annotated_times(annotations) if annotations else ():
        if annotations and annotations.fields.get(name := markup.key(markup.GLAND, time)):
            (times.add if annotations.count(name) else times.discard)(time)
    return times
