"""An image's labels with their voxels: a file's, as a reader has changed them, then the drawn."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from trusviewer.domain.geometry import Grid
from trusviewer.domain.history import Annotations
from trusviewer.domain.label import Label
from trusviewer.domain.surface import Surface
from trusviewer.session.labels.shapes import Shape, shape_of
from trusviewer.study import label_fields, markup


@dataclass(frozen=True, eq=False)
class LabelRegion:
    label: Label
    shapes: Mapping[int, Shape]
    """By time, for each frame on which it marks something. A volume's is at time 0."""
    from_file: bool = True
    open_surface: Surface | None = None
    """A file's surface that has holes, and so no voxels."""

    @property
    def largest_time(self) -> int | None:
        return max(self.shapes, key=lambda time: self.shapes[time].voxels, default=None)


def regions_of(
    from_files: Sequence[LabelRegion], annotations: Annotations | None, drawn: Mapping[str, Shape]
) -> list[LabelRegion]:
    """`drawn` has the shapes of the history's layers."""
    if annotations is None:
        return list(from_files)
    found = {}
    for region in from_files:
        key = region.label.key
        if (field := annotations.fields.get(key)) != label_fields.DELETED:
            label = label_fields.label_of(key, field) if field else region.label
            found[key] = replace(region, label=label)
    shapes: dict[str, dict[int, Shape]] = {}
    for layer, shape in drawn.items():
        key, time = label_fields.split_layer(layer)
        shapes.setdefault(key, {})[time] = shape
    for label in label_fields.drawn_labels(annotations):
        found[label.key] = LabelRegion(label, shapes.get(label.key, {}), from_file=False)
    return list(found.values())


def drawn_shapes(
    annotations: Annotations, grid: Grid, layers: Iterable[str] | None = None
) -> dict[str, Shape]:
    """Measure these layers of a history, or all its labels'. Call on a worker thread."""
    found = {}
    for layer in filter(label_fields.is_of_label, annotations.reach if layers is None else layers):
        reach = annotations.reach.get(layer)
        if reach and (shape := shape_of(annotations.mask(layer), grid, reach)):
            found[layer] = shape
    return found


def copy_into(annotations: Annotations, region: LabelRegion) -> dict[str, Shape]:
    """Make a label the reader's own, as part of the edit in progress. Returns its new layers."""
    key = region.label.key
    layers = {markup.key(key, time): shape for time, shape in region.shapes.items()}
    for layer, shape in layers.items():
        annotations.add_patch(replace(shape.packed, layer=layer))
    annotations.set(key, label_fields.label_field(region.label, drawn=True))
    return layers


def add_copies(
    annotations: Annotations, regions: Iterable[LabelRegion], present: Sequence[LabelRegion]
) -> dict[str, Shape]:
    """Add a file's labels as new ones that no longer depend on it, but none that is `present`."""

    def content(region: LabelRegion) -> object:
        return region.label.name, {time: shape.packed for time, shape in region.shapes.items()}

    layers: dict[str, Shape] = {}
    known = list(map(content, present))
    for region in (each for each in regions if content(each) not in known):
        label = replace(region.label, key=label_fields.new_key())
        layers |= copy_into(annotations, replace(region, label=label))
    return layers
