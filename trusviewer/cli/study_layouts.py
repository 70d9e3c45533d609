"""The `study` commands that show what an export would blank, and approve it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trusviewer.cli.options import Json
from trusviewer.cli.output import Result, progress_bar, show
from trusviewer.cli.study_changes import StudyFile
from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.plurals import count_of

if TYPE_CHECKING:
    from trusviewer.domain.screen import Box
    from trusviewer.session.exporting.export_preview import LayoutGroup
    from trusviewer.study.study import Study

_BOX = "LEFT,TOP,RIGHT,BOTTOM"


def layouts(
    path: StudyFile,
    preview: Annotated[
        Path | None,
        typer.Option(help="A new folder for a PNG of each picture, red where it would be blanked."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the scanner layouts of a study's pictures, and those that an export would hold back."""
    from trusviewer.session.exporting.export_preview import layouts_of
    from trusviewer.study.study import Study

    study = Study(path)
    if preview:
        with about(preview):
            if preview.exists() and any(preview.iterdir()):
                raise TrusError("not empty; a preview never overwrites a file")
    with progress_bar("Finding the scan areas") as progress:
        groups = layouts_of(study, progress)
    if preview:
        _write_previews(study, groups, preview)
    show(
        {"layouts": [_described(group) for group in groups]},
        as_json,
        lambda result: "\n".join(map(_in_words, result["layouts"])) or "It has no picture to blank",
    )


def approve(
    path: StudyFile,
    layout: Annotated[str, typer.Argument(help="A name that `study layouts` lists.")],
    area: Annotated[
        str | None, typer.Option(metavar=_BOX, help="Keep this, in place of the area found.")
    ] = None,
    box: Annotated[
        list[str] | None, typer.Option(metavar=_BOX, help="Blank this too. It may be repeated.")
    ] = None,
    keep_text: Annotated[
        bool, typer.Option("--keep-text", help="What was taken for text over tissue is harmless.")
    ] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Remove the layout's approval, area and boxes.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Say that you have looked at a layout's pictures, so that exports no longer hold them back.

    Boxes are in pixels, from 0 at the top left. They add to those that the layout already has.
    """
    from trusviewer.export.approvals import Approval
    from trusviewer.session.exporting.export_preview import layouts_of
    from trusviewer.study.study import Study

    if forget and (area or box or keep_text):
        raise TrusError("--forget goes with no --area, --box or --keep-text")
    with progress_bar("Finding the scan areas") as progress:
        groups = layouts_of(Study(path), progress)
    if (group := next((each for each in groups if each.name == layout), None)) is None:
        raise TrusError(f"{path}: it has no layout {layout!r}; `study layouts` lists them")
    if forget:
        group.forget()
    else:
        old = group.approval or Approval()
        changes = {
            "area": _parsed(area, group.shape) if area else old.area,
            "boxes": old.boxes + tuple(_parsed(each, group.shape) for each in box or ()),
            "keep_text": keep_text or old.keep_text,
        }
        group.approve(old.model_copy(update=changes))
    show(_described(group), as_json, _in_words)


def _parsed(text: str, shape: tuple[int, ...]) -> "Box":
    rows, columns = shape
    try:
        left, top, right, bottom = map(int, text.split(","))
        if 0 <= left <= right <= columns and 0 <= top <= bottom <= rows:
            return left, top, right, bottom
    except ValueError:
        pass
    raise TrusError(f"{text!r} is not {_BOX} in a picture of {columns} x {rows} pixels")


def _write_previews(study: "Study", groups: list["LayoutGroup"], folder: Path) -> None:
    from PIL import Image

    from trusviewer.export.approvals import Approval
    from trusviewer.export.preview import preview
    from trusviewer.formats.atomic import replacing
    from trusviewer.session.exporting.export_preview import examined_pictures

    decided = {group.name: group.approval for group in groups}
    scans = {picture.scan.id: picture.scan for group in groups for picture in group.pictures}
    for scan in scans.values():
        for name, examined in examined_pictures(study, scan):
            rgb = preview(examined, decided.get(examined.layout) or Approval(), show_blanked=False)
            with replacing(folder / examined.layout / f"{name}.png") as scratch:
                Image.fromarray(rgb).save(scratch, "PNG", compress_level=3)


def _described(group: "LayoutGroup") -> Result:
    return {
        "layout": group.name,
        "scanner": group.scanner or None,
        "state": group.state,
        "cases": [picture.name for picture in group.pictures],
        "held_back": {picture.name: group.doubt_of(picture) for picture in group.held_back},
        "area": group.approval and group.approval.area,
        "boxes": group.approval.boxes if group.approval else [],
    }


def _in_words(layout: Result) -> str:
    scanner = f" ({layout['scanner']})" if layout["scanner"] else ""
    pictures = count_of(len(layout["cases"]), "picture")
    heading = f"{layout['layout']}{scanner}: {pictures}, {layout['state']}"
    return "\n".join([heading, *(f"  {name}: {why}" for name, why in layout["held_back"].items())])
