"""This program's side of the comparison with napari. Each function runs in a new process."""

import json
import sys
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any


def launch(image_path: str, mask_path: str) -> None:
    """The real command. Its pane is watched from when the command itself has imported it."""

    def watch() -> None:
        while not (
            pane := getattr(sys.modules.get("trusviewer.gui.viewer.slice_pane"), "SlicePane", None)
        ):
            time.sleep(0.02)
        from PySide6.QtCore import QTimer

        from benchmarks.screen import SHOWN

        paint = pane.paint_marks

        def painted(self: Any, *arguments: object) -> None:
            paint(self, *arguments)
            if (gland := self.backdrop.drawn.get("gland")) and gland.path is not None:
                pane.paint_marks = paint
                QTimer.singleShot(0, partial(print, SHOWN, flush=True))

        pane.paint_marks = painted

    threading.Thread(target=watch, daemon=True).start()
    from trusviewer.cli.app import main

    main([image_path, mask_path])


def volume(image_path: str, mask_path: str = "", lesions_path: str = "") -> dict[str, list[float]]:
    """Without a mask, the model outlines the gland."""
    from benchmarks.driver import MOVE, PRESS, RELEASE, Driver
    from benchmarks.screen import across
    from trusviewer.formats.sources import Source
    from trusviewer.session.labels import commands

    with Driver() as user:
        user.open(*map(Path, filter(None, [image_path, mask_path])))
        if not mask_path:
            user.do("run")
        if lesions_path:
            commands.load(user.session, user.case, Source(Path(lesions_path)))
        user.settle()
        after, axial, seconds = user.paints.after, user.panes[0], {}
        if user.case.sweep:
            seconds["frame"] = _sweep_frames(user)
        for pane in user.panes:
            for alone in ("", " alone"):
                user.case.centre_on_outline()
                user.settle()
                seconds[pane.plane.title.lower() + alone] = after(partial(user.wheel, pane))
                user.window.volume_view.toggle_maximised(pane)
        user.case.centre_on_outline()
        for tool, name in (("View", "level"), ("Brush", "brush")):
            user.do(tool)
            user.settle()
            if name == "brush":
                seconds["first dab"] = after(lambda _: user.mouse(axial, PRESS, across(-1)), 1)
            else:
                user.mouse(axial, PRESS, across(-1))
            seconds[name] = after(lambda number: user.mouse(axial, MOVE, across(number)))
            seconds["release"] = after(lambda _: user.mouse(axial, RELEASE, 0.2), 1)
        user.do("undo")
        user.do("Border")
        user.settle()
        assert user.case.outline
        edge = left_border(axial, user.case.outline.mask.inside_zyx)
        seconds["border click"] = []
        for share in (edge - 0.03, 0.97 - edge, edge + 0.02):
            user.mouse(axial, RELEASE, edge)
            user.settle()
            seconds["border click"] += after(lambda _, at=share: user.mouse(axial, PRESS, at), 1)  # type: ignore[misc]
        seconds["border drag"] = after(lambda n: user.mouse(axial, MOVE, edge - n % 8 / 200))
        user.mouse(axial, RELEASE, edge)
    return seconds


def _sweep_frames(user: Any) -> list[float]:
    """Each step lasts until its frame has been read from its file and painted."""
    from benchmarks.screen import to_and_fro, until

    pane = user.window.volume_view.native.pane

    def step(number: int) -> None:
        wanted = pane.canvas.index + to_and_fro(number)
        user.wheel(pane, number)
        until(lambda: pane.canvas.index == wanted)
        pane.update()

    seconds: list[float] = user.paints.after(step)
    return seconds


def left_border(pane: Any, inside_zyx: Any) -> float:
    """The share of the way across a pane at which its middle row enters the outline."""
    width, height = pane.canvas.extent
    return next(
        share / 100
        for share in range(1, 100)
        if inside_zyx[*map(round, pane.canvas.index_xyz((share / 100 * width, height / 2))[::-1])]
    )


def frames(folder: str) -> dict[str, list[float]]:
    from benchmarks.driver import Driver

    with Driver() as user:
        user.open(Path(folder))
        seconds = []
        for _ in user.session.cases[1:]:
            user.settle()
            seconds += user.paints.after(lambda _: user.do("next"), 1)
            assert user.window.frame_view.panes[0].case is user.case
    return {"next": seconds}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])), flush=True)
