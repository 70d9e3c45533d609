"""Every action, with its menu and its keys, as one table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from trusviewer.domain.orientation import Orientation
from trusviewer.gui import dialogs
from trusviewer.inference.card import DEFAULT_CORE_MODEL, DEFAULT_GLAND_MODEL
from trusviewer.session import calibration, outlines
from trusviewer.session.case import Case

if TYPE_CHECKING:
    from trusviewer.gui.window import Window

ORIENTATION_MENU, DEVICE_MENU = "&Image/&Orientation", "&Model/&Device"


@dataclass(frozen=True)
class Action:
    name: str
    menu: str
    text: str
    keys: tuple[str, ...]
    run: Callable[[], object]
    needs: Callable[[Case], object] | None = None
    """What must be true of the current case; None if there need not be one."""
    checked: Callable[[], bool] | None = None
    in_view_only: bool = False
    """Whether its keys are left to lists and sliders when one has the focus."""


def _table(window: "Window") -> list[Action]:
    session, display = window.session, window.session.display

    def on_case(run: Callable[..., object], *arguments: object) -> Callable[[], object]:
        return lambda: session.current and run(session, session.current, *arguments)

    def switch(
        field: str, menu: str, text: str, *keys: str, needs: Callable[[Case], object] | None = None
    ) -> Action:
        def flip() -> None:
            setattr(display, field, not getattr(display, field))

        return Action(field, menu, text, keys, flip, needs, lambda: getattr(display, field))

    def device(name: str, text: str) -> Action:
        choose = partial(session.change_settings, device=name)
        return Action(
            name, DEVICE_MENU, text, (), choose, None, lambda: session.settings.device == name
        )

    def orientation(name: str, text: str, axes: Callable[[Case], Orientation | None]) -> Action:
        choose = on_case(lambda _, case: calibration.set_orientation(session, case, axes(case)))
        return Action(
            name, ORIENTATION_MENU, text, (), choose, lambda case: case.volume and case.has_image
        )

    def side_fire(name: str, text: str, letters: str) -> Action:
        return orientation(
            name, f"Side-fire sweep, probe last on axis 3: {text}", lambda _: Orientation(letters)
        )

    def shown(case: Case) -> object:
        return case.volume or case.frame

    def outlined(case: Case) -> object:
        return case.outline and case.volume

    def runnable(case: Case) -> object:
        return (
            case.has_image and not case.busy and (case.volume or (case.frame and case.frame.is_rf))
        )

    def cine(case: Case) -> object:
        return case.frame and len(case.frame.pixels) > 1

    bundled = partial(
        session.change_settings, gland_model=DEFAULT_GLAND_MODEL, core_model=DEFAULT_CORE_MODEL
    )
    return [
        Action("open", "&File", "&Open files…", ("Ctrl+O",), partial(dialogs.open_files, window)),
        Action(
            "folder",
            "&File",
            "Open a &folder…",
            ("Ctrl+Shift+O",),
            partial(dialogs.open_folder, window),
        ),
        Action(
            "mask",
            "&File",
            "Open a &mask or surface on this image…",
            ("Ctrl+M",),
            partial(dialogs.open_outline, window),
            lambda case: case.has_image,
        ),
        Action("demo", "&File", "Open the &demo patient", (), window.open_demo),
        Action(
            "save",
            "&File",
            "&Save the outline…",
            ("Ctrl+S",),
            partial(dialogs.save_outline, window),
            lambda case: case.outline,
        ),
        Action(
            "next",
            "&File",
            "&Next case",
            ("PgDown",),
            partial(session.step_case, 1),
            lambda _: True,
        ),
        Action(
            "previous",
            "&File",
            "&Previous case",
            ("PgUp",),
            partial(session.step_case, -1),
            lambda _: True,
        ),
        Action("quit", "&File", "&Quit", ("Ctrl+Q",), window.close),
        Action(
            "forward",
            "&View",
            "&Next slice or frame",
            ("Up", "Right"),
            lambda: window.view.step(1),
            shown,
            in_view_only=True,
        ),
        Action(
            "back",
            "&View",
            "&Previous slice or frame",
            ("Down", "Left"),
            lambda: window.view.step(-1),
            shown,
            in_view_only=True,
        ),
        switch("playing", "&View", "Pla&y", "Space", needs=cine),
        Action(
            "reset", "&View", "&Reset the view", ("R",), lambda: window.view.reset_view(), shown
        ),
        Action(
            "maximise",
            "&View",
            "&Maximise or restore the pane",
            ("F",),
            lambda: window.view.toggle_maximised(),
            shown,
        ),
        Action(
            "levels",
            "&View",
            "Automatic &window and level",
            ("Ctrl+J",),
            window.automatic_levels,
            shown,
        ),
        switch("overlays", "&View", "&Overlays", "S"),
        switch("roi_grid", "&View", "ROI &grid", "G"),
        switch("slices_in_3d", "&View", "Slices in &3D", "3"),
        switch("probe_at_top", "&View", "Probe at the &top of RF frames", "T"),
        switch("ruler", "&Image", "&Ruler", "M"),
        Action(
            "calibrate",
            "&Image",
            "&Calibrate…",
            ("Ctrl+K",),
            partial(dialogs.calibrate, window),
            lambda case: case.has_image,
        ),
        side_fire("sweep", "base last on axis 1, left not known", "S?P"),
        side_fire("sweep_left", "base last on axis 1, left last on axis 2", "SLP"),
        side_fire("sweep_right", "base last on axis 1, right last on axis 2", "SRP"),
        orientation(
            "trust",
            "The header's axes are right",
            lambda case: Orientation.claimed_by(case.volume.grid) if case.volume else None,
        ),
        orientation("unknown", "Not known", lambda _: Orientation()),
        orientation("forget", "As the file has it", lambda _: None),
        Action(
            "flip",
            "&Image",
            "&Flip the frame's mask upside down",
            (),
            on_case(outlines.flip),
            lambda case: case.outline and case.frame,
        ),
        Action(
            "run",
            "&Model",
            "&Segment or classify",
            ("Ctrl+R",),
            on_case(type(session).run_model),
            runnable,
        ),
        Action(
            "run_all",
            "&Model",
            "Run on all of this &patient's images",
            ("Ctrl+Shift+R",),
            session.run_on_patient,
            lambda _: True,
        ),
        Action("cancel", "&Model", "&Cancel", ("Esc",), session.cancel_work),
        Action(
            "accept",
            "&Model",
            "&Accept or withdraw the outline",
            ("Ctrl+Return",),
            on_case(lambda _, case: outlines.toggle_accepted(case)),
            outlined,
        ),
        Action(
            "model", "&Model", "Use a trained &model…", (), partial(dialogs.choose_model, window)
        ),
        Action("bundled", "&Model", "Use the &bundled models", (), bundled),
        device("auto", "&Automatic: CUDA, else Apple MPS, else CPU"),
        device("cuda", "CU&DA"),
        device("mps", "Apple &MPS"),
        device("cpu", "&CPU"),
        Action("about", "&Help", "&Controls, and about", ("F1",), partial(dialogs.about, window)),
    ]


class Actions:
    def __init__(self, window: "Window") -> None:
        self._session, self._table = window.session, _table(window)
        self.menus: dict[str, QMenu] = {}
        self.by_name: dict[str, QAction] = {}
        for row in self._table:
            if row.menu not in self.menus:
                parent, _, title = row.menu.rpartition("/")
                self.menus[row.menu] = (self.menus[parent] if parent else window.menuBar()).addMenu(
                    title
                )
            action = self.by_name[row.name] = self.menus[row.menu].addAction(row.text)
            action.setShortcuts([QKeySequence(key) for key in row.keys])
            action.setCheckable(row.checked is not None)
            action.triggered.connect(partial(self._run, row))
            if row.in_view_only:
                action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                window.views.addAction(action)
        self.menus[ORIENTATION_MENU].addAction("Or click the letter at a pane's edge").setEnabled(
            False
        )

    def _run(self, row: Action, *_: object) -> None:
        row.run()
        self.refresh()

    def refresh(self) -> None:
        case = self._session.current
        for row in self._table:
            self.by_name[row.name].setEnabled(row.needs is None or bool(case and row.needs(case)))
            if row.checked:
                self.by_name[row.name].setChecked(row.checked())
