"""Commands on a case's labels and rulers. Call from the GUI thread only."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from trusviewer.domain.label import KINDS, MAX_NAME, Label, unused_colour, unused_name
from trusviewer.domain.plurals import count_of
from trusviewer.domain.statements import printable
from trusviewer.formats.sources import Source
from trusviewer.session.case import Case, Change
from trusviewer.session.editing import needles
from trusviewer.session.labels.label_files import read_labels
from trusviewer.session.labels.regions import LabelRegion, add_copies
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.session.view import sweep_frames
from trusviewer.session.view.display import Tool
from trusviewer.session.view.sweep_canvas import SweepCanvas
from trusviewer.study import label_fields, markup


def choose(session: Session, case: Case, layer: str) -> None:
    """Choose what the tools draw on: the gland, the needle, or a label by its key."""
    session.editor.finish()
    case.view.label_key = layer if label_fields.is_of_label(layer) else None
    case.view.ruler = None
    if case.frame and not case.view.label_key:
        session.display.layer = layer
    case.notify_changed(Change.VIEW)


def choose_next(session: Session, case: Case) -> None:
    layers = list(drawable(case))
    now = layers.index(case.layer_to_draw(session.display.layer))
    choose(session, case, layers[(now + 1) % len(layers)])


def drawable(case: Case) -> dict[str, str]:
    """The names of what can be drawn on, by layer."""
    needle = {markup.NEEDLE: "the needle"} if case.frame else {}
    labels = {region.label.key: region.label.name for region in case.labels}
    return needle | {markup.GLAND: "the gland"} | labels


def new_lesion(session: Session, case: Case, kept: Collection[Tool] = (Tool.POLYGON,)) -> None:
    """Add an empty lesion to draw on, and take up the brush unless the tool is among `kept`."""
    others = [region.label for region in case.labels]
    label = Label(
        label_fields.new_key(),
        unused_name("Lesion", {each.name for each in others}),
        unused_colour([each.colour for each in others]),
    )
    _store(session, case, "Add a lesion", label.key, label_fields.label_field(label, drawn=True))
    choose(session, case, label.key)
    if session.display.tool not in kept:
        session.display.tool = Tool.BRUSH


def change(session: Session, case: Case, key: str, **changes: Any) -> None:
    """Change fields of a `Label`, as one edit."""
    if (region := case.label(key)) and (label := replace(region.label, **changes)) != region.label:
        field = label_fields.label_field(label, drawn=not region.from_file)
        _store(session, case, "Describe a label", key, field)


def rename(session: Session, case: Case, key: str, text: str) -> None:
    others = [region.label.name for region in case.labels if region.label.key != key]
    if name := _checked_name(session, case, text, others):
        change(session, case, key, name=name)


def set_kind(session: Session, case: Case, key: str, kind: str) -> None:
    """Say which of `KINDS` a label is. A name that only said what it was follows."""
    if (region := case.label(key)) is None or kind == region.label.kind:
        return
    name = region.label.name
    if re.fullmatch(rf"{re.escape(region.label.kind)} \d+", name):
        name = unused_name(kind, {each.label.name for each in case.labels})
    change(session, case, key, name=name, code=KINDS[kind], is_lesion=kind == "Lesion", score=None)


def delete(session: Session, case: Case, key: str) -> None:
    annotations = session.editor.begin(case, "Delete a label")
    for layer, box in list(annotations.reach.items()):
        if layer.startswith(f"{key}@"):
            annotations.paint(layer, np.zeros_like(annotations.mask(layer)[box]), box)
    annotations.set(key, label_fields.DELETED)
    session.editor.finish()


def delete_chosen(session: Session, case: Case) -> None:
    """Delete the ruler or the label that is chosen, unless the tool has its own to delete."""
    tool, ruler = session.display.tool, case.view.ruler
    if tool in (Tool.NEEDLE, Tool.CALIPERS):
        needles.delete(session, case)
    elif ruler is not None and ruler < len(case.field(markup.CALIPERS) or ()):
        delete_ruler(session, case, ruler)
    elif tool is not Tool.RULER and (region := case.label(case.view.label_key)):
        delete(session, case, region.label.key)
        session.noted.emit(f"Deleted {region.label.name}")
    else:
        needles.delete(session, case)


def load(session: Session, case: Case, source: Source) -> None:
    """Copy a file's labels into the reader's own, as one edit."""
    if (image := case.image) is None:
        return
    beside = case.labels

    def done(regions: list[LabelRegion]) -> None:
        if case.image is not image or case.annotations is None:
            session.report_error(f"{source.path}: the image changed meanwhile; load it again")
            return
        present = case.labels
        case.label_shapes |= add_copies(session.editor.begin(case, "Load labels"), regions, present)
        session.editor.finish()
        count = len(case.labels) - len(present)
        session.noted.emit(
            f"Loaded {count_of(count, 'label')}" if count else "They are here already"
        )

    session.tasks.start(
        WorkerQueue.LOAD, "Reading the labels", lambda _: read_labels(image, source, beside), done
    )


def go_to_label(session: Session, case: Case, key: str) -> None:
    """Bring the planes to a label, or a cine to its largest frame, unless it is on this one."""
    if (region := case.label(key)) is None or (time := region.largest_time) is None:
        return
    if case.volume:
        case.move_crosshair(region.shapes[time].inner_xyz)
    elif case.view.time_index not in region.shapes:
        session.show_time(time)


def go_to_ruler(session: Session, case: Case, index: int) -> None:
    assert case.annotations is not None
    ends = markup.calipers(case.annotations)[index]
    middle = np.mean(ends, axis=0).tolist()
    if case.frame:
        session.show_time(round(middle[2]))
        return
    case.move_crosshair(middle)
    if sweep := case.sweep:  # Frames can lie closer than the crosshair's voxels.
        nearest = sweep.geometry.from_mm(sweep.geometry.grid.point_lps(middle))[0]
        frame = int(np.clip(np.rint(nearest), 0, len(sweep) - 1))
        if all(map((canvas := SweepCanvas.of_sweep(sweep.geometry, frame)).holds, ends)):
            sweep_frames.go_to(case, frame, canvas.point(middle))


def rename_ruler(session: Session, case: Case, ruler: list[Any], text: str) -> None:
    """`ruler` is one of `named_rulers`. Nothing is done if it has gone meanwhile."""
    rulers = label_fields.named_rulers(case.annotations) if case.annotations else []
    others = [each[2] for each in rulers if each != ruler]
    if ruler in rulers and (name := _checked_name(session, case, text, others)):
        rulers[rulers.index(ruler)][2] = name
        _store(session, case, "Name a ruler", markup.CALIPERS, rulers)


def delete_ruler(session: Session, case: Case, index: int) -> None:
    assert case.annotations is not None
    rulers = label_fields.named_rulers(case.annotations)
    del rulers[index]
    case.view.ruler = None
    _store(session, case, "Delete", markup.CALIPERS, rulers or None)


def _store(session: Session, case: Case, edit: str, key: str, value: Any) -> None:
    if case.annotations:
        session.editor.set_field(case, edit, key, value)
        session.editor.finish()


def _checked_name(session: Session, case: Case, text: str, taken: Collection[str]) -> str:
    """The name, or empty once the user has been told why it cannot be one."""
    name = " ".join(printable(text).split())
    if 0 < len(name) <= MAX_NAME and name not in taken:
        return name
    why = "that name is taken" if name in taken else f"a name has 1 to {MAX_NAME} characters"
    session.report_error(f"Not renamed: {why}")
    case.notify_changed(Change.STATE)
    return ""
