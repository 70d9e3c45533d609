"""The rows of the layer list, and what its controls do. Call from the GUI thread only."""

from collections.abc import Iterator
from dataclasses import dataclass

from trusviewer.domain.label import Rgb
from trusviewer.domain.lesion import Lesion
from trusviewer.inference.score import CoreScore
from trusviewer.report import colours, lesion_records, words
from trusviewer.session import wording
from trusviewer.session.case import Case, Change
from trusviewer.session.labels import commands
from trusviewer.session.labels.findings import label_findings, measurements_of
from trusviewer.session.session import Session
from trusviewer.session.view import uncertainty
from trusviewer.session.view.case_layers import layers_of
from trusviewer.session.view.display import Display, Heatmap
from trusviewer.session.view.label_layers import TRACKS, listed_key
from trusviewer.session.view.layers import (
    LabelLayer,
    Layer,
    LayerSource,
    MapLayer,
    MeasurementLayer,
    RoiMap,
)
from trusviewer.study import label_fields, markup

UNCERTAINTY, CANCER_MAP, BENIGN_MAP, HEATMAP = "uncertainty", "cancer map", "benign map", "heatmap"
_NAMES = {markup.NEEDLE: "Needle", TRACKS: "Needles"}
_OTHER_OUTLINES = {LayerSource.MODEL: "Model's outline", LayerSource.FILE: "File's outline"}
_UNCERTAINTY = "Model's uncertainty"


@dataclass(frozen=True)
class Row:
    key: str
    name: str
    size: str = ""
    visible: bool = True
    colour: Rgb | None = None
    """None where the colours stand for values, or for pathology."""
    opacity: float | None = None
    """Of a map, or of an outline's fill. None where there is neither."""
    found: Lesion | None = None
    """A label's figures."""
    ruler: int | None = None
    """A ruler's index."""


def rows_of(case: Case, display: Display) -> list[Row]:
    """The gland, then labels, needles, maps and rulers."""
    if case.image is None:
        return []
    layers = {listed_key(layer): layer for layer in layers_of(case, display)}
    layers.pop(markup.GLAND, None)
    rows = [_gland_row(case, display), *_outline_rows(case, layers)]
    rows += _map_rows(case, display, layers)
    drawn = [each for each in layers.values() if isinstance(each, MeasurementLayer)]
    for index, (layer, ruler) in enumerate(zip(drawn, measurements_of(case), strict=True)):
        length = wording.length(case.image, *ruler.ends_xyz)
        rows.append(Row(layer.key, ruler.name, length, layer.visible, ruler=index))
    return rows


def _gland_row(case: Case, display: Display) -> Row:
    """It is listed even while there is no outline, to be drawn on."""
    key, outline = markup.GLAND, case.outline
    size = "" if outline else "not drawn"
    if outline and outline.volume_ml is not None:
        size = words.volume(outline.volume_ml, case.cut_off)
    visible = display.overlays and key not in case.view.hidden_layers
    colour = display.layer_colours.get(key, colours.GLAND)
    return Row(key, "Gland", size, visible, colour, display.layer_opacities.get(key, 0.0))


def _outline_rows(case: Case, layers: dict[str, Layer]) -> Iterator[Row]:
    findings = label_findings(case)
    for key, layer in layers.items():
        if isinstance(layer, LabelLayer):
            found, style = findings.get(key), layer.style
            size = lesion_records.size_in_words(found) if found else ""
            if label_fields.is_of_label(key) and not found:
                size = "has holes" if layer.surface else "not drawn"
            name = _NAMES.get(key, layer.name)
            if key == "other gland":
                name = _OTHER_OUTLINES.get(layer.source, "Reader's outline")
            yield Row(key, name, size, layer.visible, style.colour, style.fill, found)
        elif key in (markup.NEEDLE, TRACKS):
            colour = None if key == TRACKS else layer.style.colour
            yield Row(key, _NAMES[key], "", layer.visible, colour)


def _map_rows(case: Case, display: Display, layers: dict[str, Layer]) -> Iterator[Row]:
    for key, layer in layers.items():
        unused = isinstance(layer, RoiMap) and not (layer.cancer or layer.score.card.has_class_maps)
        if isinstance(layer, MapLayer) and not unused:
            name = layer.title.partition("\n")[0] or layer.scale.name
            yield Row(key, name, "", layer.visible, opacity=layer.style.opacity)
    if UNCERTAINTY not in layers and uncertainty.appraisal(case):
        opacity = display.layer_opacities.get(UNCERTAINTY, 1.0)
        yield Row(UNCERTAINTY, _UNCERTAINTY, "", False, opacity=opacity)


def set_visible(session: Session, case: Case, key: str, visible: bool) -> None:
    """A model's maps are shown or hidden for every case; anything else for this case."""
    display = session.display
    display.overlays = display.overlays or visible
    score = case.own_score
    if key == UNCERTAINTY:
        display.uncertainty = visible
    elif (
        key in (CANCER_MAP, BENIGN_MAP)
        and isinstance(score, CoreScore)
        and score.card.has_class_maps
    ):
        own, other = (Heatmap.CANCER, Heatmap.BENIGN)[:: 1 if key == CANCER_MAP else -1]
        if display.heatmap in (other, Heatmap.BOTH):
            display.heatmap = Heatmap.BOTH if visible else other
        else:
            display.heatmap = own if visible else Heatmap.NONE
    elif key in (CANCER_MAP, HEATMAP):
        display.heatmap = Heatmap.BOTH if visible else Heatmap.NONE
    else:
        hidden = case.view.hidden_layers
        case.view.hidden_layers = hidden - {key} if visible else hidden | {key}
        case.notify_changed(Change.VIEW)


def set_colour(session: Session, case: Case, key: str, colour: Rgb) -> None:
    if case.annotations and label_fields.is_of_label(key):
        commands.change(session, case, key, colour=colour)
    else:
        session.display.layer_colours = {**session.display.layer_colours, key: colour}


def set_opacity(session: Session, row: Row, opacity: float) -> None:
    if row.colour is None and row.key != UNCERTAINTY:
        session.display.opacity = opacity
    else:
        session.display.layer_opacities = {**session.display.layer_opacities, row.key: opacity}


def choose(session: Session, case: Case, row: Row) -> None:
    """Go to a label or a ruler. The gland, the needle or a label becomes what the tools draw on."""
    case.view.ruler = row.ruler
    if row.ruler is not None:
        commands.go_to_ruler(session, case, row.ruler)
    commands.go_to_label(session, case, row.key)
    if row.key in commands.drawable(case):
        commands.choose(session, case, row.key)
    else:
        case.notify_changed(Change.VIEW)
