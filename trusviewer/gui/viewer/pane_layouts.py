"""Which of a volume's panes each layout shows, and where."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from trusviewer.session.view.display import Layout

COLUMNS = 12
Rows = list[tuple[int, dict[QWidget, int]]]
"""Each row's share of the height, and its panes with their widths in columns."""


def rows_of(
    layout: Layout,
    planes: Sequence[QWidget],
    stage: QWidget,
    native: QWidget | None,
    below: Sequence[QWidget],
    low: bool,
) -> Rows:
    """`native` is a sweep's frame, and `below` the panes of the selected core.

    A view that is `low` has no room for a third row.
    """
    axial, sagittal, coronal = planes
    alone = {
        Layout.AXIAL: axial,
        Layout.SAGITTAL: sagittal,
        Layout.CORONAL: coronal,
        Layout.STAGE: stage,
    }
    if layout in alone:
        return [(1, _even(alone[layout]))]
    if layout is Layout.BIPLANE:
        return [(1, _even(axial)), (1, _even(native or sagittal))]
    if layout is Layout.LARGE:
        small = (axial, coronal) if native else (sagittal, coronal)
        return [(2, _even(native or axial)), (1, _even(*small, stage))]
    if low and below:
        others = (native, below[-1], stage) if native else (stage, *below)
        return [(1, _even(*others)), (1, _even(*planes))][:: 1 if native else -1]
    if native:
        top = {native: 7, stage: 5}
        if not below:
            return [(10, top), (7, {axial: 5, sagittal: 3, coronal: 4})]
        # A core's own frame shows its tissue better than a cut through the rebuilt sweep.
        return [(10, top), (7, _even(below[-1], axial)), (6, _even(sagittal, coronal))]
    rows = [(7, _even(axial, sagittal)), (7, _even(coronal, stage))]
    return [*rows, (5, _even(*below))] if below else rows


def _even(*panes: QWidget) -> dict[QWidget, int]:
    return dict.fromkeys(panes, COLUMNS // len(panes))
