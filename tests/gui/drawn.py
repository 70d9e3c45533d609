"""What a pane has drawn of its layers."""

from PySide6.QtGui import QPainterPath


def path_of(pane, key):
    drawn = pane.backdrop.drawn.get(key)
    return QPainterPath() if drawn is None or drawn.path is None else drawn.path


def has_map(pane):
    return any(drawn.picture for drawn in pane.backdrop.drawn.values())
