import numpy as np
import pytest
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from trusviewer.figures.figure import Label
from trusviewer.gui.viewer import marks
from trusviewer.session.view.layers import ColourScale


@pytest.mark.parametrize("middle", ["", "even"])
def test_its_words_do_not_overlap_in_a_low_pane(themed, monkeypatch, middle):
    drawn, picture = [], QImage(200, 120, QImage.Format.Format_RGB32)
    monkeypatch.setattr(marks, "draw", lambda _, items: drawn.extend(items))
    colours = np.zeros((256, 3), np.uint8)
    scale = ColourScale(name="Doubt", colours=colours, low="low", high="high", middle=middle)
    with QPainter(picture) as painter:
        marks.colour_bar(painter, QRectF(picture.rect()), scale)
        size = painter.fontInfo().pixelSize()
    heights = [item.at[1] for item in drawn if isinstance(item, Label)]
    assert len(heights) == 2 + bool(middle)
    assert min(-np.diff(heights)) >= size
