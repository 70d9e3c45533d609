"""The View menu's actions that lay out, rotate and flip the panes, and fold the side panels."""

from collections.abc import Callable
from functools import partial

from trusviewer.gui.shell.action_table import VIEW, MenuRow, anything, shown
from trusviewer.gui.shell.image_views import ImageViews
from trusviewer.gui.shell.layout import PanelLayout
from trusviewer.session.case import Case
from trusviewer.session.session import Session
from trusviewer.session.view import turn
from trusviewer.session.view.display import Layout

LAYOUT_MENU, TURN_MENU = f"{VIEW}/&Layout", f"{VIEW}/Rot&ate or flip the pane"


def any_volume(case: Case) -> object:
    return case.volume


def view_table(
    session: Session, views: ImageViews, panels: Callable[[], PanelLayout]
) -> list[MenuRow]:
    display = session.display

    def layout(which: Layout) -> MenuRow:
        return MenuRow(
            f"layout_{which.name.lower()}",
            LAYOUT_MENU,
            which.value,
            "",
            partial(views.volume.lay_out, which),
            any_volume,
            lambda: display.layout is which,
        )

    def next_layout() -> None:
        layouts = list(Layout)
        views.volume.lay_out(layouts[(layouts.index(display.layout) + 1) % len(layouts)])

    def turning(name: str, text: str, keys: str, by: turn.Turn) -> MenuRow:
        return MenuRow(name, TURN_MENU, text, keys, lambda: views.shown.active_pane.turn(by), shown)

    def side(name: str, text: str, keys: str, left: bool) -> MenuRow:
        return MenuRow(
            name,
            VIEW,
            text,
            keys,
            lambda: panels().toggle(left),
            anything,
            lambda: panels().is_open(left),
        )

    return [
        *map(layout, Layout),
        MenuRow("next_layout", LAYOUT_MENU, "&Next layout", "Shift+Z", next_layout, any_volume),
        turning("rotate", "Rotate &right", "Shift+R", turn.CLOCKWISE),
        turning("rotate_left", "Rotate &left", "", turn.ANTICLOCKWISE),
        turning("flip_across", "Flip left &to right", "Shift+H", turn.FLIP_ACROSS),
        turning("flip_down", "Flip &upside down", "Shift+V", turn.FLIP_DOWN),
        MenuRow(
            "scanner_sagittal",
            VIEW,
            "&Sagittal as a scanner shows it",
            "",
            lambda: setattr(display, "scanner_sagittal", not display.scanner_sagittal),
            None,
            lambda: display.scanner_sagittal,
        ),
        side("left_panel", "Wor&klist", "F9", left=True),
        side("right_panel", "R&ight panel", "Shift+F9", left=False),
    ]
