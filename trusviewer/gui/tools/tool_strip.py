"""The row above the image: the chosen tool's options, and how to use it."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDoubleSpinBox, QLabel, QSizePolicy, QToolButton, QWidget

from trusviewer.domain.needle import Needle
from trusviewer.gui.tools.edit_tools import PIXELS_A_BRUSH_UNIT
from trusviewer.gui.tools.level_controls import LevelControls
from trusviewer.gui.widgets.controls import Choice, fill_column, row_of
from trusviewer.gui.widgets.icons import tip_of
from trusviewer.gui.widgets.theme import OneLine
from trusviewer.session.case import Case
from trusviewer.session.editing import border, cores, needles
from trusviewer.session.labels import commands
from trusviewer.session.session import Session
from trusviewer.session.view.display import BRUSH_LIMITS, DRAWING_TOOLS, Tool
from trusviewer.study import markup

_NEW_LESION = "on a new lesion"
_HINTS = {
    Tool.VIEW: "The wheel steps; double-click enlarges a pane",
    Tool.NEEDLE: "Click entry, then tip",
    Tool.BORDER: "Click or drag to where the border should be",
    Tool.POLYGON: "Enter closes it",
    Tool.RULER: "Drag; Delete removes the last",
    Tool.REGION: "Drag round an area",
    Tool.CALIPERS: "Drag ends; Delete resets",
}


class ToolStrip(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.layer, self._layers = Choice(characters=12), list[str]()
        self.layer.setAccessibleName("What to draw on")
        self.layer.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.layer.activated.connect(self._choose_layer)
        self._size_label, self.size_box = (
            QLabel(),
            QDoubleSpinBox(decimals=1, singleStep=0.5),
        )
        self.size_box.setKeyboardTracking(False)
        self.size_box.valueChanged.connect(self._set_size)
        self.throw = QDoubleSpinBox(decimals=1, suffix=" mm")
        self.throw.setSpecialValueText("as drawn")
        self.throw.setRange(*cores.THROW_LIMITS_MM)
        self.throw.setKeyboardTracking(False)
        self.throw.setAccessibleName("Throw")
        self.throw.setToolTip("The length of each new needle. The second click gives its direction")
        self.throw.valueChanged.connect(lambda mm: session.change_settings(throw_mm=mm))
        self._throw_row = row_of(QLabel("  Throw"), self.throw)
        self.hint, self.levels = OneLine(role="quiet"), LevelControls(session)
        self.sphere = QToolButton()
        self.sphere.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        actions["sphere"].setIconText("Sphere")
        actions["sphere"].setToolTip(tip_of(actions["sphere"]))
        self.sphere.setDefaultAction(actions["sphere"])
        sizes = self._size_label, self.size_box, self.sphere, self._throw_row
        options = row_of(self.levels, self.layer, *sizes, self.hint)
        self.hint.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.levels.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        # Choosing a tool must not move the image, whatever options it has.
        options.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        options.setFixedHeight(self.size_box.sizeHint().height())
        options.setMinimumWidth(self.levels.sizeHint().width())
        fill_column(self, options, margins=(2, 2, 2, 0), spacing=0)

    def _brush_scale(self) -> int:
        case = self._session.current
        return 1 if case and case.image and case.image.grid.spacing_mm else PIXELS_A_BRUSH_UNIT

    def refresh(self) -> None:
        case, display, scale = self._session.current, self._session.display, self._brush_scale()
        brush = display.tool in (Tool.BRUSH, Tool.ERASER)
        band = case.needle if case and display.tool is Tool.NEEDLE else None
        viewing = display.tool is Tool.VIEW and bool(case and case.has_image)
        self.levels.setVisible(viewing)
        self.levels.show_case(case if viewing else None)
        self._offer_layers(case if case and case.annotations else None)
        self.sphere.setVisible(brush and bool(case and case.volume))
        self._size_label.setText("  Size" if brush else "  Width")
        for widget in (self._size_label, self.size_box):
            widget.setVisible(brush or isinstance(band, Needle))
        with QSignalBlocker(self.size_box):
            self.size_box.setSuffix(" mm" if scale == 1 else " px")
            self.size_box.setRange(*(limit * scale for limit in BRUSH_LIMITS))
            self.size_box.setValue(
                band.width_mm if isinstance(band, Needle) else display.brush_size * scale
            )
        hint = _HINTS.get(display.tool, "")
        if display.tool is Tool.BORDER and case and case.image and not border.is_outlined(case):
            hint = f"Click {4 if case.volume else 3} or more points round the border"
        in_volume = case and case.volume and display.tool is Tool.NEEDLE
        self._throw_row.setVisible(bool(in_volume) and scale == 1)
        with QSignalBlocker(self.throw):
            self.throw.setValue(self._session.settings.throw_mm)
        self.hint.setText("  " + (self._needle_hint(case) if case and in_volume else hint))

    def _needle_hint(self, case: Case) -> str:
        session, sheet = self._session, self._session.reader.sheet
        row = sheet.row(cores.awaiting_needle(session, case)) if sheet else None
        whose = f"core {row.number} {row.core.site_in_words.lower()}" if row else "a new core"
        second = "toward the tip" if session.settings.throw_mm else "the tip"
        return f"For {whose.strip()}: click the base, then {second}"

    def _offer_layers(self, case: Case | None) -> None:
        display = self._session.display
        self.layer.setVisible(case is not None and display.tool in DRAWING_TOOLS)
        if case:
            names, now = commands.drawable(case), case.layer_to_draw(display.layer)
            if display.tool is Tool.BORDER:  # A needle has no border to move.
                names.pop(markup.NEEDLE, None)
                now = case.layer_to_draw()
            self._layers = list(names)
            offered = [*(f"on {name}" for name in names.values()), _NEW_LESION]
            self.layer.offer(offered, self._layers.index(now))

    def _choose_layer(self, index: int) -> None:
        if (case := self._session.current) and index < len(self._layers):
            commands.choose(self._session, case, self._layers[index])
        elif case:
            commands.new_lesion(self._session, case, kept=(Tool.BORDER, Tool.POLYGON))

    def _set_size(self, value: float) -> None:
        session = self._session
        if session.display.tool is not Tool.NEEDLE:
            session.display.brush_size = value / self._brush_scale()
        elif session.current:
            needles.set_width(session, session.current, value)
