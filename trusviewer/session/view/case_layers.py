"""Lists what is drawn over a case's image. The panes, the 3D view and the PDF all draw this."""

from collections.abc import Iterator

from trusviewer.domain.needle import PaintedNeedle
from trusviewer.domain.volume import Review
from trusviewer.inference.score import CoreScore
from trusviewer.report import colours, words
from trusviewer.report.biopsy_summary import BiopsySummary
from trusviewer.session.case import Case
from trusviewer.session.quantitative.layers import quantitative_layers
from trusviewer.session.readers.layers import other_readers
from trusviewer.session.view import uncertainty
from trusviewer.session.view.display import Display, Heatmap
from trusviewer.session.view.heatmap_layers import heatmaps, suspicious_region
from trusviewer.session.view.label_layers import as_listed, label_layers, ruler_layers
from trusviewer.session.view.layers import (
    ColourScale,
    LabelLayer,
    Layer,
    LayerSource,
    MapLayer,
    NeedleLayer,
    RoiLayer,
    RoiMap,
    Style,
    TrackLayer,
    UncertaintyMap,
)
from trusviewer.session.view.planes import Canvas
from trusviewer.session.view.sweep_layers import PlacedMap
from trusviewer.study import markup

FILE, MODEL, READER = LayerSource.FILE, LayerSource.MODEL, LayerSource.READER


def layers_of(
    case: Case | None,
    display: Display,
    summary: BiopsySummary | None = None,
    selected_core: str | None = None,
) -> list[Layer]:
    """The layers of the image on show, from the bottom up. It is called at every step of a drag."""
    if case is None or case.image is None:
        return []
    layers: list[Layer] = [
        *quantitative_layers(case, display),  # A pane shows only the first map.
        *_maps(case, display),
        *other_readers(case),
        *labels(case, display),
        *label_layers(case, display),
        *suspicious_region(case, display),
        *_needle(case, display),
        *_placed_map(case, display, selected_core),
        *_tracks(case, display, summary, selected_core),
        *ruler_layers(case, display),
    ]
    return [as_listed(layer, case, display) for layer in layers]


def labels(case: Case, display: Display) -> Iterator[LabelLayer]:
    """The outline that counts is dashed until it is accepted. The next one is drawn thinly."""
    assert case.loaded is not None
    outlines = case.outlines[: 2 if display.other_outline else 1]
    for outline in outlines[::-1]:
        mask, counts = outline.mask, outline is outlines[0]
        sources = {
            case.results.outline: MODEL,
            case.results.outline_so_far: MODEL,
            case.loaded.outline: FILE,
        }
        source = sources.get(outline, READER)
        unsure = mask.review is not Review.ACCEPTED and bool(mask.review or case.volume)
        yield LabelLayer(
            "gland" if counts else "other gland",
            source,
            Style(colours.GLAND, dashed=unsure) if counts else Style(colours.OTHER_OUTLINE, 1.0),
            "Gland",
            mask,
            outline.surface,
            frames=[case.view.time_index] if source is READER and case.frame else None,
            panes_only=not counts,
            version=case.state if source is READER else outline,
        )


def _maps(case: Case, display: Display) -> Iterator[MapLayer]:
    if display.uncertainty and (found := uncertainty.appraisal(case)):
        scale = ColourScale("Model's uncertainty", colours.DOUBT_COLOURS, "low", "high")
        yield UncertaintyMap(
            "uncertainty", MODEL, Style(), "", scale, found, panes_only=True, version=found
        )
    yield from heatmaps(case, display)
    if isinstance(score := case.shown_score, CoreScore):
        score = score.as_relevancy if display.relevancy else score
        card, both = score.card, display.heatmap is Heatmap.BOTH
        name, relative = words.capital(score.map_name), not score.shows_probabilities
        top = "most" if score.shows_relevancy else f"{score.scale_top:.2g}"
        scale = ColourScale(name, colours.heat_colours(), "0", top, relative)
        for key, kind in (("cancer map", Heatmap.CANCER), ("benign map", Heatmap.BENIGN)):
            cancer = kind is Heatmap.CANCER
            yield RoiMap(
                key,
                MODEL,
                Style(opacity=display.opacity),
                words.capital(words.map_title(card, cancer, score.shows_relevancy)),
                scale,
                score,
                cancer,
                frames=[score.time_index],
                visible=display.heatmap is kind or (both and (cancer or card.has_class_maps)),
                version=score,
            )


def _placed_map(case: Case, display: Display, selected_core: str | None) -> Iterator[PlacedMap]:
    """In a sweep, the map that the selected core's frame shows."""
    if not (case.sweep and case.biopsy and selected_core):
        return
    own, placed = case.biopsy.frames.get(selected_core), case.placed_frames.get(selected_core)
    if own and own.frame and placed:
        canvas = Canvas.of_frame(own.frame, own.view.time_index)
        for shown in [each for each in _maps(own, display) if each.shown_on(canvas)][:1]:
            yield PlacedMap(
                "placed map",
                shown.source,
                shown.style,
                shown,
                canvas,
                placed,
                case.sweep.geometry,
                version=(shown.key, shown.version, shown.style, placed),
            )


def _needle(case: Case, display: Display) -> Iterator[Layer]:
    """A frame's regions of interest, and over them its needle."""
    shown, time = case.shown_score, case.view.time_index
    score = shown if isinstance(shown, CoreScore) else None
    score = score.as_relevancy if score and display.relevancy else score
    source = READER if case.field(markup.key(markup.NEEDLE, time)) else FILE
    awaits_rois = case.frame and case.frame.is_rf and not case.results.mapped
    if bag := score.bag if score else case.bag if awaits_rois else None:
        yield RoiLayer(
            "rois",
            MODEL if score else source,
            Style(width=1.0, opacity=40 / 255),
            bag,
            score,
            frames=[time],
            visible=display.roi_grid,
            panes_only=True,
            version=bag,
        )
    if region := case.needle:
        yield NeedleLayer(
            "needle",
            source,
            Style(colours.NEEDLE),
            region,
            frames=[time] if source is READER else None,
            panes_only=isinstance(region, PaintedNeedle),
            version=case.state,
        )


def _tracks(
    case: Case, display: Display, summary: BiopsySummary | None, selected_core: str | None
) -> Iterator[TrackLayer]:
    rows = {row.core.key: row for row in summary.rows} if summary else {}
    for track in case.tracks:
        row = rows.get(track.name)
        look = colours.by_model(row) if display.by_model else colours.by_pathology(row)
        style = Style(look.colour, 1 + 4.5 * look.radius_mm)
        number = row.number if row and track.name == selected_core else None
        source = READER if track.drawn else FILE
        yield TrackLayer(f"track {track.name}", source, style, track, look, number)
