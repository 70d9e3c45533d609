"""The layers of a case's labels and rulers, and how the layer list restyles any layer."""

from collections.abc import Iterator
from dataclasses import replace

from trusviewer.domain.volume import Mask
from trusviewer.session import wording
from trusviewer.session.case import Case
from trusviewer.session.labels.findings import measurements_of
from trusviewer.session.labels.measuring import plain_names
from trusviewer.session.view.display import Display
from trusviewer.session.view.layers import (
    LabelLayer,
    Layer,
    LayerSource,
    MeasurementLayer,
    Style,
    TrackLayer,
)
from trusviewer.study import markup

TRACKS = "tracks"
"""The key under which all of a volume's tracks are listed and hidden."""
_FILL, _CHOSEN_RULER = 0.15, (120, 220, 255)


def label_layers(case: Case, display: Display) -> Iterator[LabelLayer]:
    """The label that is being drawn on has a thicker line."""
    if not ((image := case.image) and (regions := case.labels)):
        return
    time = case.view.time_index
    names = plain_names([each.label for each in regions]) if display.plain_names else {}
    for region in regions:
        label, inside, shape = region.label, case.label_on_show(region), region.shapes.get(time)
        grid = image.grid if inside is None else replace(image.grid, size_xyz=inside.shape[::-1])
        name, reach, edits = markup.key(label.key, time), shape.box_zyx if shape else None, 0
        if case.annotations and not region.from_file:
            reach, edits = case.annotations.reach.get(name), case.annotations.changes(name)
        yield LabelLayer(
            label.key,
            LayerSource.FILE if region.from_file else LayerSource.READER,
            Style(label.colour, 2.5 if label.key == case.view.label_key else 1.5, fill=_FILL),
            names.get(label.key, label.name),
            None if inside is None else Mask(inside, grid, image.simulated),
            shape.surface(image.grid) if shape else region.open_surface,
            inner=True,
            reach_zyx=reach,
            frames=[time] if case.frame else None,
            version=(case.loaded, case.annotations, region.from_file, edits),
        )


def ruler_layers(case: Case, display: Display) -> Iterator[MeasurementLayer]:
    """A ruler shows its name only if a person gave it one."""
    assert case.image is not None
    for index, ruler in enumerate(measurements_of(case)):
        name = ruler.plain_name if display.plain_names else ruler.name
        text = wording.length(case.image, *ruler.ends_xyz)
        yield MeasurementLayer(
            f"ruler {ruler.name}",
            LayerSource.READER,
            Style(_CHOSEN_RULER, 2.5) if index == case.view.ruler else Style(),
            ruler.ends_xyz,
            text if name.removeprefix("Ruler ").isdecimal() else f"{name}: {text}",
            panes_only=True,
        )


def listed_key(layer: Layer) -> str:
    return TRACKS if isinstance(layer, TrackLayer) else layer.key


def as_listed(layer: Layer, case: Case, display: Display) -> Layer:
    """The layer with the visibility, colour and opacity that were chosen in the layer list."""
    key = listed_key(layer)
    if layer.visible and (key in case.view.hidden_layers or not display.overlays):
        layer = replace(layer, visible=False)
    if colour := display.layer_colours.get(key):
        layer = replace(layer, style=replace(layer.style, colour=colour))
    if (opacity := display.layer_opacities.get(key)) is not None:
        part = "fill" if isinstance(layer, LabelLayer) else "opacity"
        layer = replace(layer, style=replace(layer.style, **{part: opacity}))  # type: ignore[arg-type]
    return layer
