"""The row of icons across the Review workspace."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import (
    QFrame,
    QGraphicsOpacityEffect,
    QMenu,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from trusviewer.gui.widgets.controls import line_of
from trusviewer.gui.widgets.icons import icon, icon_button, tip_of
from trusviewer.session.case import Case
from trusviewer.session.view.display import Tool

_GROUPS = (
    ("left_panel",),
    tuple(Tool),
    ("new_lesion", "run"),
    ("undo", "redo"),
    ("layout", "rotate", "flip_across", "flip_down", "levels", "reset", "overlays"),
)
_AT_THE_END = ("layers", "report", "right_panel")
_NAMED = {**{tool.value: tool.value for tool in Tool}, "new_lesion": "Lesion", "run": "Run model"}
"""The words beside the icons, where the window is wide enough."""
_ICON_BUTTON_PIXELS = 32


class ToolBar(QFrame):
    def __init__(self, actions: dict[str, QAction], layouts: QMenu) -> None:
        super().__init__()
        self.setProperty("role", "toolbar")
        picker = icon_button("layout_all", "Layout (Shift+Z for the next)")
        picker.setMenu(layouts)
        picker.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.buttons = {"layout": picker}
        parts: list[QWidget | None] = []
        for group in (*_GROUPS, _AT_THE_END):
            parts += [None] if group is _AT_THE_END else [_divider()] if parts else []
            parts += [self.buttons.get(name) or self._add(name, actions[name]) for name in group]
        row = line_of(*parts)
        row.setContentsMargins(4, 2, 4, 2)
        row.setSpacing(1)
        self.setLayout(row)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(self._width_for(words=False))
        self._kind: object = None

    def _add(self, name: str, action: QAction) -> QToolButton:
        action.setIcon(icon(name.lower()))
        action.setIconVisibleInMenu(False)  # It would take the place of the tick.
        action.setIconText(_NAMED.get(name, ""))
        action.setToolTip(tip_of(action))
        self.buttons[name] = button = icon_button(name.lower(), action.toolTip())
        button.setDefaultAction(action)
        # The style's own way of greying an icon does not show on a dark ground.
        button.setGraphicsEffect(faint := QGraphicsOpacityEffect(button, opacity=0.4))
        faint.setEnabled(not action.isEnabled())
        action.enabledChanged.connect(lambda on: faint.setEnabled(not on))
        if name in ("left_panel", "right_panel", "overlays"):
            button.setProperty("role", "switch")
        return button

    def show_case(self, case: Case | None) -> None:
        """Offer what suits the image. A volume's planes have their own buttons to turn them."""
        if self._kind and not (case and case.image):
            return  # The buttons keep their places while the next image is read.
        frame = case.frame if case else None
        if (kind := (bool(frame), bool(frame and frame.is_rf))) != self._kind:
            self._kind = is_frame, is_rf = kind
            for name in (Tool.CALIPERS, "layout"):
                self.buttons[name].setVisible(not is_frame)
            for name in ("rotate", "flip_across", "flip_down"):
                self.buttons[name].setVisible(is_frame)
            self.buttons[Tool.REGION].setVisible(is_rf)

    def _button_width(self, name: str, words: bool) -> int:
        text = self.fontMetrics().horizontalAdvance(_NAMED[name]) + 8 if words else 0
        return _ICON_BUTTON_PIXELS + text

    def _width_for(self, words: bool) -> int:
        """What the most buttons that are ever on show together need: those of an RF frame."""
        names = self.buttons.keys() - {Tool.CALIPERS.value, "layout"}
        widths = (self._button_width(name, words and name in _NAMED) + 1 for name in names)
        return sum(widths) + 12 * len(_GROUPS)

    def resizeEvent(self, event: QResizeEvent) -> None:
        roomy, styles = self.width() >= self._width_for(words=True), Qt.ToolButtonStyle
        for name, button in self.buttons.items():
            words = roomy and name in _NAMED
            button.setToolButtonStyle(
                styles.ToolButtonTextBesideIcon if words else styles.ToolButtonIconOnly
            )
            button.setFixedSize(self._button_width(name, words), _ICON_BUTTON_PIXELS - 2)


def _divider() -> QWidget:
    line = QFrame()
    line.setProperty("role", "divider")
    line.setFixedSize(9, 20)
    return line
