"""The layers that draw other readers' outlines and needles, each in its reader's colour."""

from collections.abc import Iterator

from trusviewer.domain.readers import title
from trusviewer.report import colours
from trusviewer.session.case import Case
from trusviewer.session.view.layers import (
    LabelLayer,
    Layer,
    LayerSource,
    NeedleLayer,
    Style,
    TrackLayer,
)
from trusviewer.study import markup

READER = LayerSource.READER
_WIDTH = 4.0
"""Wide enough to show on both sides of the reader's own line, which is drawn over it."""


def other_readers(case: Case) -> Iterator[Layer]:
    image, time = case.image, case.view.time_index
    for other in case.view.other_readings or () if image else ():
        assert image is not None
        drawn, key, style = (
            other.annotations,
            f"reader {other.reader}",
            Style(other.colour, _WIDTH, opacity=0.7),
        )
        version, name = (other, time), title(other.reader)
        for layer in (each for each in drawn.reach if each.endswith(f"@{time}")):
            if drawn.count(layer) and layer != markup.key(markup.NEEDLE, time):
                mask = markup.layer_mask(drawn, image, layer)
                yield LabelLayer(
                    f"{key} {layer}", READER, style, name, mask, panes_only=True, version=version
                )
        marked = drawn.fields.get(markup.key(markup.NEEDLE, time))
        if case.frame and marked and (region := markup.needle(drawn, case.frame, time)):
            yield NeedleLayer(key, READER, style, region, panes_only=True, version=version)
        for track in markup.tracks(drawn, case.volume, case.entry.cores) if case.volume else ():
            if track.drawn:
                look = colours.by_pathology(None)
                yield TrackLayer(
                    f"{key} {track.name}", READER, style, track, look, None, panes_only=True
                )
