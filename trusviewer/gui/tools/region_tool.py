"""The tool that draws round an area of an RF frame, to read a quantitative map's mean in it."""

from trusviewer.domain.shapes import Point
from trusviewer.gui.tools.edit_tools import EditTool
from trusviewer.gui.viewer.viewport import PlaneView
from trusviewer.session.case import Change
from trusviewer.session.quantitative.shown_map import Region


class RegionTool(EditTool):
    """A drag replaces the region, and a click removes it. It is no edit, and is not saved."""

    _corners: tuple[Point, ...] = ()

    def press(self, pane: PlaneView, point: Point) -> None:
        self._corners = ()
        self.drag(pane, point)

    def drag(self, pane: PlaneView, point: Point) -> None:
        across, down = pane.canvas.step
        self._corners += ((point[0] / across, point[1] / down),)
        self.case.view.region = Region(self._corners)
        self.case.view.moved.emit()

    def release(self) -> None:
        if len(self._corners) < 3:
            self.case.view.region = None
        self.case.notify_changed(Change.VIEW)
