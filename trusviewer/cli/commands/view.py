import gc
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trusviewer.cli.options import Device, ModelName, RememberedSpacing, Screenshot
from trusviewer.cli.output import finish
from trusviewer.cli.sweep_options import Angles, ProbeAt, ProbeRadius, Step, sweep_choices
from trusviewer.domain.errors import TrusError
from trusviewer.session.prediction.process import model_process

if TYPE_CHECKING:
    from trusviewer.gui.shell.window import Window


def view(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="A study; or images, masks, surfaces, tables or folders."),
    ] = None,
    screenshot: Screenshot = None,
    run: Annotated[bool, typer.Option("--run", help="Segment or classify at once.")] = False,
    model: ModelName = None,
    device: Device = None,
    spacing: RememberedSpacing = None,
    angles: Angles = None,
    step: Step = None,
    probe_radius: ProbeRadius = None,
    probe_at: ProbeAt = None,
) -> None:
    """Open the window."""
    paths = paths or []
    if missing := [path for path in paths if not path.exists()]:
        hint = "" if missing[0].suffix else ", or command; see trusviewer --help"
        raise TrusError(f"{missing[0]}: no such file or folder{hint}")
    if spacing or (angles, step, probe_radius, probe_at) != (None,) * 4:
        from trusviewer.cli.inputs import calibrate_all
        from trusviewer.formats.discovery.search import discover

        calibrate_all(
            discover(paths).entries, spacing, sweep_choices(angles, step, probe_radius, probe_at)
        )

    gc.disable()  # It would only slow the imports. The window does its own collecting.
    child = model_process()
    if paths and run:  # Importing torch takes longer than all the rest of the launch.
        child.start()
    from trusviewer.session.loading.opening import read_ahead

    ahead = read_ahead(paths)
    if len(paths) == 1 and _outlines_on_opening():  # A second path is usually the outline.
        child.start()

    def start(window: "Window") -> None:
        session = window.session
        session.models.child = child
        if model:
            session.use_model(model, remember=False)
        if device:
            session.change_settings(remember=False, device=device)
        if paths:
            then = session.models.run_on_patient if run else window.views.setFocus
            window.opener.open(paths, then, ahead=ahead)

    try:
        open_window(start, screenshot)
    finally:
        child.close()
        gc.enable()


def _outlines_on_opening() -> bool:
    from trusviewer.session.settings import Settings

    with suppress(TrusError):  # The window says what is wrong with the settings.
        return Settings.load().outline_on_opening
    return False


def open_window(start: "Callable[[Window], None]", screenshot: Path | None) -> None:
    if screenshot and screenshot.suffix.lower() != ".png":
        raise TrusError(f"{screenshot}: a screenshot's name must end with .png")
    try:
        from trusviewer.gui.shell.launch import launch
    except ImportError as error:
        raise TrusError(f"the window cannot start ({error}); run trusviewer doctor") from error
    finish(launch(start, screenshot))
