"""Hands every pane the one tool that is in use."""

from psygnal import Signal

from trusviewer.gui.tools.border_tool import Border
from trusviewer.gui.tools.caliper_tool import Calipers
from trusviewer.gui.tools.edit_tools import (
    Brush,
    EditTool,
    Eraser,
    Polygon,
    Ruler,
)
from trusviewer.gui.tools.needle_tools import FrameNeedle, VolumeNeedle
from trusviewer.gui.tools.region_tool import RegionTool
from trusviewer.session.session import Session
from trusviewer.session.view.display import Tool

_ANYWHERE: dict[Tool, type[EditTool]] = {
    Tool.BORDER: Border,
    Tool.BRUSH: Brush,
    Tool.ERASER: Eraser,
    Tool.POLYGON: Polygon,
    Tool.RULER: Ruler,
}
_ON_FRAMES = _ANYWHERE | {Tool.NEEDLE: FrameNeedle, Tool.REGION: RegionTool}
_ON_VOLUMES = _ANYWHERE | {Tool.NEEDLE: VolumeNeedle, Tool.CALIPERS: Calipers}


class Toolbox:
    lifted = Signal()
    """A stroke has ended."""

    def __init__(self, session: Session | None) -> None:
        """Without a session there is no tool, as in a pane that shows a case which is not open."""
        self._session = session
        self._held: tuple[object, EditTool | None] = (None, None)
        self.pressed: EditTool | None = None

    @property
    def drawing(self) -> bool:
        """Whether the tool in use is held down on a pane."""
        return self.pressed is not None and self.pressed is self.tool

    @property
    def tool(self) -> EditTool | None:
        if (session := self._session) is None:
            return None
        case, choice = session.current, session.display.tool
        key = case and (case.annotations, case.view.time_index, case.view.label_key), choice
        if key != self._held[0]:
            kind = (_ON_VOLUMES if case and case.volume else _ON_FRAMES).get(choice)
            self._held = key, kind(session, case) if kind and case and case.annotations else None
        return self._held[1]
