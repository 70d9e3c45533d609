"""A pane that cuts a volume, over its slider and its own buttons."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from trusviewer.gui.viewer.volume_pane import VolumePane
from trusviewer.gui.widgets.controls import fill_column, line_of
from trusviewer.gui.widgets.icons import icon_button
from trusviewer.gui.widgets.slider import Slider
from trusviewer.render.scene_description import Colour
from trusviewer.session.view.turn import CLOCKWISE, FLIP_ACROSS

_BAR_PIXELS = 18


class PlaneHolder(QWidget):
    """The keys act on the pane under the mouse, which a trip to the toolbar would change."""

    def __init__(self, pane: VolumePane, stepping: str, colour: Colour) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setProperty("role", "stage")
        self.slider = Slider(stepping)
        self.slider.setToolTip(f"{stepping} (the wheel, or the arrow keys)")
        self.slider.setFixedHeight(_BAR_PIXELS)
        self.slider.setStyleSheet(f"QSlider::handle:horizontal {{ background: rgb{colour}; }}")
        self.buttons: dict[str, QToolButton] = {}
        for name, tip, run in (
            ("rotate", "Rotate right (Shift+R)", partial(pane.turn, CLOCKWISE)),
            ("flip_across", "Flip left to right (Shift+H)", partial(pane.turn, FLIP_ACROSS)),
            ("maximise", "Maximise or restore the pane (Z)", pane.double_clicked.emit),
        ):
            self.buttons[name] = button = icon_button(name, tip, _BAR_PIXELS - 4)
            button.setProperty("role", "small")
            button.setFixedSize(_BAR_PIXELS + 4, _BAR_PIXELS)
            button.clicked.connect(lambda _=False, run=run: run())
        bar = line_of(self.slider, *self.buttons.values(), stretch=self.slider)
        bar.setContentsMargins(6, 0, 2, 0)
        fill_column(self, pane, bar, spacing=0, stretch=pane)
