"""Why an action cannot be done now, in words that say what to do instead."""

from trusviewer.gui.shell import action_table as needs
from trusviewer.gui.shell.action_table import MenuRow, Needs
from trusviewer.session.case import Case
from trusviewer.session.view import uncertainty

_NO_IMAGE, _NO_OUTLINE = "this case has no image", "there is no outline yet. Ctrl+R makes one"
_OF_VOLUMES, _NO_CORE = "this is for volumes and sweeps", "choose a core first"
_OF_A_NEED: dict[Needs | None, str] = {
    needs.anything: "open a scan first",
    needs.shown: _NO_IMAGE,
    needs.editable: _NO_IMAGE,
    needs.on_frame: "this is for frames and cines",
    needs.on_volume: _OF_VOLUMES,
    needs.on_rf: "this is for RF frames",
    needs.outlined: _NO_OUTLINE,
    needs.shaped: _NO_OUTLINE,
    needs.needled: "this image has no needle to copy",
    needs.cine: "this is for cines",
    needs.cored: "this case has no cores",
    needs.oriented: "this needs a volume whose three axes are known. Click a ? to name one",
    needs.signable: "score every core first, or end blinded reading",
    needs.runnable: "a model is still running on this image. Esc cancels it",
    needs.unaccepted: "there is no outline that waits to be accepted",
}
_OF_AN_ACTION = {
    "picture": "no pane is on show",
    "undo": "there is nothing to undo",
    "redo": "there is nothing to redo",
    "layer": "there is only the gland to draw on. Ctrl+L adds a lesion",
    "fill": "draw on two slices or frames first",
    "doubtful": "no model has marked a slice of this outline as doubtful",
    "reconsider": "no outline has been rejected",
    "save": _NO_OUTLINE,
    "swap": "choose a core that has a frame first",
    **dict.fromkeys(("no_pri_mus", "pathology"), _NO_CORE),
    **{f"pri_mus_{score}": _NO_CORE for score in range(1, 6)},
    "add_core": "open the volume first. This frame has its core",
    "match_cores": "this is for a volume whose needles were drawn before its table came",
    "use_sites": "no core has a suggested site",
    "history": "this case has no named patient with cores",
    "compare": "this needs an image, and adjudication shows the readers already",
    **{f"take_{n}": "this is for adjudicating an image with that many readings" for n in (1, 2, 3)},
    "arrange": "no model has found another arrangement. Ctrl+R segments a volume",
    "declare": "this is for sweeps, and for series of frames",
    "next_layout": _OF_VOLUMES,
}
AT_AN_END = {
    "next": "This is the last listed case",
    "previous": "This is the first listed case",
    "next_biopsy": "This is the last listed biopsy",
    "previous_biopsy": "This is the first listed biopsy",
    "forward": "There is no next slice or frame",
    "back": "There is no previous slice or frame",
    "next_worked": "No later frame is annotated",
    "previous_worked": "No earlier frame is annotated",
    "next_core": "There is no next core",
    "previous_core": "There is no previous core",
    "smaller": "The brush is at its smallest",
    "larger": "The brush is at its largest",
    "delete": "There is nothing here to delete",
    "maximise": "This pane is as large as it can be. F9 and Shift+F9 fold the panels",
}
"""What to say when one of these actions has run and changed nothing."""
_RF: tuple[Needs, str] = needs.on_rf, "It shows on RF frames"
OF_A_SWITCH: dict[str, tuple[Needs, str]] = {
    "overlays": (needs.shown, "No image is open"),
    "other_outline": (lambda case: len(case.outlines) > 1, "This image has no second outline"),
    "uncertainty": (uncertainty.appraisal, "It shows on a model's outline of a volume"),
    "roi_grid": _RF,
    "probe_at_top": _RF,
    "slices_in_3d": (lambda case: case.volume, "They show for volumes and sweeps"),
    "by_model": (lambda case: case.tracks, "This image has no tracks"),
    "sphere": (needs.on_volume, "It is for volumes"),
}
"""For each switch: what a case needs for it to show, and what to say of one that lacks that."""


def reason_of(row: MenuRow) -> str | None:
    return _OF_AN_ACTION.get(row.name) or _OF_A_NEED.get(row.needs)


def why_not(row: MenuRow, case: Case | None, in_review: bool) -> str:
    if not in_review:
        return "this is for the Review workspace (Ctrl+1)"
    if case is None:
        return "open a scan first"
    if not case.loaded:
        return "this image could not be read" if case.load_error else "the image is not read yet"
    reason = reason_of(row) or "this cannot be done to this case"
    of_the_image = row.needs in (needs.runnable, needs.outlined, needs.shaped, needs.on_volume)
    return _NO_IMAGE if of_the_image and not case.annotations else reason
