"""What a drag does to the view, one class each. An instance lasts for one drag."""

import math

from PySide6.QtCore import QPointF

from trusviewer.gui.tools.edit_tools import EditTool
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer.viewport import PlaneView


class Drag:
    def __init__(self, pane: PlaneView, start: QPointF) -> None:
        self.pane, self.start, self.last = pane, start, start

    def drag(self, position: QPointF) -> None:
        self.moved(position, position - self.last)
        self.last = position

    def moved(self, position: QPointF, step: QPointF) -> None:
        """Follow the mouse to a position, by a step. Both are in screen pixels."""
        raise NotImplementedError

    def end(self, position: QPointF, dragged: bool) -> None: ...


class WindowLevel(Drag):
    """Dragging right widens the window; down raises the level, which darkens the image."""

    def moved(self, position: QPointF, step: QPointF) -> None:
        low, high = self.pane.levels
        width = max((high - low) * math.exp(step.x() / 250), 1e-6 * max(abs(low), abs(high)), 1e-12)
        level = (low + high) / 2 + step.y() * (high - low) / 400
        self.pane.levels_dragged.emit(level - width / 2, level + width / 2)

    def end(self, position: QPointF, dragged: bool) -> None:
        if not dragged:
            self.pane.clicked(position)


class Pan(Drag):
    def moved(self, position: QPointF, step: QPointF) -> None:
        self.pane.pan(self.last, position)


class Zoom(Drag):
    """Dragging down zooms in, as in 3D Slicer."""

    def moved(self, position: QPointF, step: QPointF) -> None:
        self.pane.zoom(math.exp(step.y() / 150), self.start)


class Editing(Drag):
    """Hands a drag to an editing tool, for as long as that is the tool in use on this case."""

    def __init__(self, pane: PlaneView, start: QPointF, tool: EditTool, toolbox: Toolbox) -> None:
        super().__init__(pane, start)
        self._tool, self._toolbox = tool, toolbox
        toolbox.pressed = tool
        tool.press(pane, pane.to_image(start))

    def moved(self, position: QPointF, step: QPointF) -> None:
        if self._tool is self._toolbox.tool:
            self._tool.drag(self.pane, self.pane.to_image(position))

    def end(self, position: QPointF, dragged: bool) -> None:
        self._toolbox.pressed, point = None, self.pane.to_image(position)
        if self._tool is not self._toolbox.tool:
            self._tool.editor.finish()
        else:
            self._tool.release()
            if not dragged:
                self._tool.click(self.pane, point)
        self._toolbox.lifted.emit()
