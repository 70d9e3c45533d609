"""Every action, with its menu and its keys, as one table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMainWindow, QWidget

from trusviewer.domain.core import MapKind
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.domain.volume import Review
from trusviewer.gui.dialogs import (
    export_dialogs,
    file_dialogs,
    history_dialog,
    match_dialog,
    quantitative_dialogs,
    report_details_dialog,
    report_dialogs,
    sweep_dialog,
)
from trusviewer.gui.layers import dialogs as label_dialogs
from trusviewer.gui.readers import name_dialog
from trusviewer.gui.readers.combine_dialog import combine
from trusviewer.gui.review.worklist import WorklistView
from trusviewer.gui.shell import help
from trusviewer.gui.shell.image_views import ImageViews
from trusviewer.gui.shell.workspaces import ANALYSE, NAMES, TRAIN, Workspaces
from trusviewer.inference.tasks.base import AnyTask
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.rf.qus.parameters import Parameter
from trusviewer.session.case import Case
from trusviewer.session.editing import (
    calibration,
    cores,
    frame_outlines,
    matching,
    needles,
    outlines,
    reviewing,
)
from trusviewer.session.editing.cine import next_worked_frame
from trusviewer.session.labels import commands as label_commands
from trusviewer.session.loading.demo import open_demo
from trusviewer.session.readers import actions as reader_actions
from trusviewer.session.review import summary
from trusviewer.session.session import Session
from trusviewer.session.settings import BUNDLED_MODELS
from trusviewer.session.view import scene3d, uncertainty
from trusviewer.session.view.display import Tool
from trusviewer.study import markup

if TYPE_CHECKING:
    from trusviewer.gui.analyse.workspace import AnalyseWorkspace
    from trusviewer.gui.train.workspace import TrainWorkspace

FILE, EDIT, NEEDLE, GLAND, VIEW = "&File", "&Edit", "&Needle", "&Gland", "&View"
IMAGE, MODEL, REVIEW, HELP = "&Image", "&Model", "&Review", "&Help"
ORIENTATION_MENU, DEVICE_MENU = f"{IMAGE}/&Orientation", f"{MODEL}/&Device"
BIOPSY, PICTURE_MENU = "&Biopsy", f"{FILE}/Save a pane as a p&icture"
PRI_MUS_MENU, SORT_MENU, STAGE_MENU = (
    f"{BIOPSY}/PRI-&MUS",
    f"{REVIEW}/&Sort the worklist",
    f"{VIEW}/3&D",
)
SIDE_FIRE_MENU = f"{ORIENTATION_MENU}/&Side-fire scan whose slices end at the probe and the base"
READERS = "Rea&ders"
LESION = "&Lesion"
MAP_MENU = f"{IMAGE}/&Quantitative map"
Needs = Callable[[Case], object]


@dataclass(frozen=True)
class MenuRow:
    name: str
    menu: str
    text: str
    keys: str
    """Its shortcuts, separated by spaces."""
    run: Callable[[], object] | None
    """None where the widget that it acts on connects to the action."""
    needs: Needs | None = None
    """What must be true of the current case; None if there need not be one."""
    checked: Callable[[], bool] | None = None


# fmt: off
def anything(case: Case) -> object: return True
def shown(case: Case) -> object: return case.image
def editable(case: Case) -> object: return case.annotations
def on_frame(case: Case) -> object: return case.annotations and case.frame
def on_volume(case: Case) -> object: return case.annotations and case.volume
def on_rf(case: Case) -> object: return case.annotations and case.frame and case.frame.is_rf
def outlined(case: Case) -> object: return case.annotations and case.outline
def shaped(case: Case) -> object: return outlined(case) or (editable(case) and case.label(case.view.label_key))
def needled(case: Case) -> object: return case.annotations and case.needle
def cine(case: Case) -> object: return case.frame and len(case.frame.pixels) > 1
def cored(case: Case) -> object: return case.biopsy and case.biopsy.cores
def oriented(case: Case) -> object: return case.volume and case.volume.orientation.known_axes == 3
def signable(case: Case) -> object:
    lead = case.biopsy and case.biopsy.lead
    return lead and not any(each.hidden for each in lead.examination) and (lead.main.loaded or lead.main.load_error)
def runnable(case: Case) -> object: return case.annotations and not case.busy
def unaccepted(case: Case) -> object:
    proposed = case.frame and case.outline and not case.drawn
    return outlined(case) and (proposed or case.review is not Review.ACCEPTED)


def table(
    window: QMainWindow, session: Session, views: ImageViews, worklist: WorklistView,
    workspaces: Workspaces, open_paths: Callable[[list[Path]], None],
) -> list[MenuRow]:
    display, reader, volume = session.display, session.reader, views.volume

    def ask(dialog: Callable[[QWidget, Session], None]) -> Callable[[], None]:
        return partial(dialog, window, session)

    def on_case(run: Callable[..., object], *arguments: object) -> Callable[[], object]:
        return lambda: session.current and run(session.current, *arguments)

    def do(run: Callable[..., object], *arguments: object) -> Callable[[], object]:
        return on_case(partial(run, session), *arguments)

    def switch(field: str, text: str, keys: str, needs: Needs | None = None) -> MenuRow:
        now = partial(getattr, display, field)
        return MenuRow(field, VIEW, text, keys, lambda: setattr(display, field, not now()), needs, now)

    def tool(which: Tool, text: str, keys: str) -> MenuRow:
        choose = partial(setattr, display, "tool", which)
        return MenuRow(which, EDIT, text, keys, choose, editable, lambda: display.tool is which)

    def quantitative(which: Parameter | None) -> MenuRow:
        choose = partial(setattr, display, "parameter", which)
        return MenuRow(which or "no_parameter", MAP_MENU, which.full_name if which else "None", "", choose, on_rf, lambda: display.parameter is which)

    def device(name: str, text: str) -> MenuRow:
        choose = partial(session.change_settings, device=name)
        return MenuRow(name, DEVICE_MENU, text, "", choose, None, lambda: session.settings.device == name)

    def axes(name: str, text: str, letters: str | None) -> MenuRow:
        choose = do(calibration.set_orientation, None if letters is None else Orientation(letters))
        return MenuRow(name, SIDE_FIRE_MENU if name.startswith("sweep") else ORIENTATION_MENU, text, "", choose, lambda c: on_volume(c) and not (c.sweep and name.startswith("sweep") and not c.sweep.geometry.is_fan))

    def workspace(name: str, keys: str) -> MenuRow:
        return MenuRow(name, VIEW, f"{name} workspace", keys, lambda: workspaces.open(name), None, lambda: workspaces.name == name)

    def take(number: int) -> MenuRow:
        return MenuRow(f"take_{number + 1}", READERS, f"Take reading &{number + 1} as the consensus", f"Ctrl+Alt+{number + 1}", do(reader_actions.take, number), lambda c: session.adjudicating and len(c.view.other_readings or ()) > number)

    def agreement() -> None:
        page = workspaces.open(ANALYSE)
        if workspaces.name == ANALYSE:  # Blinded reading keeps it shut.
            cast("AnalyseWorkspace", page).compare_readers()

    def refine(name: str, text: str, keys: str) -> MenuRow:
        return MenuRow(name, GLAND, text, keys, do(outlines.refine, text.replace("&", ""), name), shaped)

    def pri_mus(score: int) -> MenuRow:
        def given() -> bool:
            said = reader.biopsy and reader.biopsy.said
            return bool(said and said.value(reader.core_key or WHOLE, Topic.PRI_MUS, session.settings.author_name) == score)

        return MenuRow(f"pri_mus_{score}", PRI_MUS_MENU, f"&{score}", f"Alt+{score}", partial(reader.score, score), scorable, given)

    def core_map(kind: MapKind, text: str) -> MenuRow:
        def shown() -> bool: return bool(reader.biopsy and summary.map_kind(reader.biopsy) is kind)
        return MenuRow(kind, f"{BIOPSY}/Co&re map", text, "", partial(cores.choose_map, session, kind), anything, shown)

    def scorable(case: Case) -> object: return reader.core_key or reader.new_needle or not cored(case)
    def core_chosen(case: Case) -> object: return reader.core_key or reader.new_needle

    def measure(case: Case) -> None:
        display.tool = Tool.CALIPERS
        outlines.show_diameters(case)

    def fill(case: Case) -> None:
        if case.frame:
            frame_outlines.fill_between_frames(session, case)
        elif volume.active_pane is volume.native.pane:
            outlines.fill_between_frames(session, case)
        else:
            outlines.fill_between_slices(session, case, volume.active_pane.plane.normal)

    def run_models(case: Case, *tasks: AnyTask) -> None:
        if case.frame and (tasks or not (case.needle or case.frame.is_rf)):
            display.layer = markup.GLAND  # The brush will be wanted for the outline.
        session.models.run(case, tasks=tasks)

    def to_worked_frame(case: Case, forward: bool) -> None:
        session.show_time(next_worked_frame(case, session.wanted_time, forward))

    def to_unreviewed() -> None:
        if case := session.worklist.next_unreviewed():
            session.select(case)
        else:
            session.noted.emit("No other listed image is unreviewed")

    def picture(name: str, text: str, keys: str, pane: Callable[[], QWidget], needs: Needs) -> MenuRow:
        return MenuRow(name, PICTURE_MENU, text, keys, lambda: report_dialogs.save_pane(window, session, pane()), needs)

    bundled = partial(session.change_settings, True, **BUNDLED_MODELS)
    return [
        MenuRow("open", FILE, "&Open files or a study…", "Ctrl+O", partial(file_dialogs.open_files, window, open_paths)),
        MenuRow("folder", FILE, "Open a &folder…", "Ctrl+Shift+O", partial(file_dialogs.open_folder, window, open_paths)),
        MenuRow("preview", FILE, "Pre&view files before adding them…", "", ask(file_dialogs.preview_files)),
        MenuRow("demo", FILE, "Open the &demo patient", "", partial(open_demo, session)),
        MenuRow("new", FILE, "&New study…", "Ctrl+N", ask(file_dialogs.new_study)),
        MenuRow("all", FILE, "Show &everything in this study", "", lambda: open_paths([session.study.path])),
        MenuRow("save_as", FILE, "Save the study &as…", "Ctrl+Shift+S", ask(file_dialogs.save_study_as)),
        MenuRow("relink", FILE, "&Relink missing images…", "", ask(file_dialogs.relink)),
        MenuRow("imports", FILE, "Past imports, to &undo one…", "", ask(file_dialogs.imports)),
        MenuRow("move", FILE, "Move to anot&her patient, or merge…", "", ask(file_dialogs.move_case), anything),
        MenuRow("remove", FILE, "Re&move this case from the study…", "", ask(file_dialogs.remove_case), anything),
        MenuRow("export", FILE, "Export the study for &training…", "", ask(export_dialogs.export_study)),
        MenuRow("preview_export", FILE, "Previe&w what an export holds…", "", ask(export_dialogs.preview_export)),
        MenuRow("report", FILE, "Save and &print the case report…", "Ctrl+P", ask(report_dialogs.save_report), anything),
        MenuRow("figures", FILE, "Export the &listed cases' findings…", "Ctrl+Shift+E", ask(report_dialogs.export_worklist), anything),
        MenuRow("picture", PICTURE_MENU, "The pane under the &mouse", "Ctrl+Shift+P", None, lambda c: shown(c) or cored(c)),
        *(picture(f"picture_{name}", f"&{name}", "", partial(volume.panes.__getitem__, n), lambda c: c.volume) for n, name in enumerate(("Axial", "Sagittal", "Coronal"))),
        picture("picture_native", "The s&weep's frame", "", lambda: volume.native.pane, lambda c: c.sweep),
        picture("picture_3d", "&3D", "", lambda: volume.stage, lambda c: c.volume),
        picture("picture_needle", "Along the &needle", "", lambda: volume.needle, lambda c: on_volume(c) and reader.core_key),
        picture("picture_frame", "&Frame", "", lambda: volume.frame if views.shown is volume else views.shown.active_pane, lambda c: c.frame or reader.frame_case),
        MenuRow("picture_map", PICTURE_MENU, "C&ore map", "", None, cored),
        MenuRow("quit", FILE, "&Quit", "Ctrl+Q", window.close),

        MenuRow("undo", EDIT, "&Undo", "Ctrl+Z", on_case(session.undo.step), session.undo.can_step),
        MenuRow("redo", EDIT, "&Redo", "Ctrl+Shift+Z Ctrl+Y", on_case(session.undo.step, True), partial(session.undo.can_step, forward=True)),
        tool(Tool.VIEW, "&View: crosshair, window and level", "V"),
        tool(Tool.NEEDLE, "&Needle", "N"),
        tool(Tool.BORDER, "B&order: click where it should be", "Shift+B"),
        tool(Tool.BRUSH, "&Brush", "B"),
        tool(Tool.ERASER, "&Eraser", "E"),
        tool(Tool.POLYGON, "&Polygon", "P"),
        tool(Tool.RULER, "Ru&ler", "M"),
        MenuRow(Tool.REGION, EDIT, "Region, for a quantitative map's mean", "Shift+M", partial(setattr, display, "tool", Tool.REGION), on_rf, lambda: display.tool is Tool.REGION),
        MenuRow(Tool.CALIPERS, EDIT, "Ellipsoid &calipers", "D", on_case(measure), on_volume, lambda: display.tool is Tool.CALIPERS),
        MenuRow("layer", EDIT, "Draw on the needle, the &gland or the next label", "L", do(label_commands.choose_next), lambda c: on_frame(c) or (editable(c) and c.labels)),
        MenuRow("sphere", EDIT, "Sp&herical brush and eraser", "Ctrl+Shift+B", lambda: setattr(display, "sphere", not display.sphere), on_volume, lambda: display.sphere),
        MenuRow("smaller", EDIT, "&Smaller brush", "[", partial(display.scale_brush, 1 / 1.25)),
        MenuRow("larger", EDIT, "L&arger brush", "]", partial(display.scale_brush, 1.25)),
        MenuRow("delete", EDIT, "&Delete the needle, ruler or label", "Del", do(label_commands.delete_chosen), editable),

        MenuRow("guide", NEEDLE, "Use the scanner's &guide", "G", do(needles.use_guide), on_frame),
        MenuRow("needle_mask", NEEDLE, "&Load a mask…", "", ask(file_dialogs.open_needle_mask), on_frame),
        MenuRow("copy_next", NEEDLE, "Copy to the &next frame", "C", do(needles.copy_to_next), needled),
        MenuRow("copy_chosen", NEEDLE, "Copy to the frames &selected in the worklist", "Shift+C", do(lambda s, c: needles.copy_to(s, c, worklist.chosen())), needled),
        MenuRow("export_needles", NEEDLE, "&Export…", "", ask(export_dialogs.export_needles), lambda c: c.annotations and (c.needle or c.tracks)),

        MenuRow("mask", GLAND, "&Load a mask or surface…", "Ctrl+M", ask(file_dialogs.open_outline), editable),
        MenuRow("fill", GLAND, "&Fill between slices or frames", "I", on_case(fill), lambda c: (shaped(c) and c.volume) or (on_frame(c) and cine(c))),
        MenuRow("no_gland", GLAND, "&No gland on this frame", "Shift+Del", do(frame_outlines.clear_frame), on_frame),
        refine("smooth", "&Smooth", "O"),
        refine("keep_largest", "&Keep the largest part", "K"),
        MenuRow("flip", GLAND, "Flip &upside down", "", do(outlines.flip), lambda c: outlined(c) and c.frame),
        MenuRow("again", GLAND, "Start &again from the model's or the file's outline", "", do(outlines.start_again), lambda c: c.drawn and c.proposals),
        MenuRow("doubtful", GLAND, "Go to the next &doubtful slice", "Shift+Q", do(uncertainty.next_doubtful_slice), lambda c: (found := uncertainty.appraisal(c)) and found.doubt_zyx.any()),
        MenuRow("accept_here", GLAND, "A&ccept the outline", "A", do(reviewing.set_review, Review.ACCEPTED, True), unaccepted),
        MenuRow("reject", GLAND, "&Reject the outline", "J", do(outlines.reject), outlined),
        MenuRow("reconsider", GLAND, "Res&tore the rejected outlines", "Shift+J", do(outlines.reconsider), lambda c: c.no_outline == "rejected"),
        MenuRow("save", GLAND, "&Export…", "Ctrl+S", ask(export_dialogs.export_outline), lambda c: c.outline),

        MenuRow("new_lesion", LESION, "&New lesion", "Ctrl+L", do(label_commands.new_lesion), editable),
        MenuRow("layers", LESION, "&Show the layer list", "Shift+L", None, shown),
        MenuRow("load_labels", LESION, "&Load lesions or other labels…", "", ask(label_dialogs.load_labels), editable),
        MenuRow("export_labels", LESION, "&Export the labels, with the gland…", "", ask(label_dialogs.export_labels), lambda c: c.labels),

        MenuRow("next_core", BIOPSY, "&Next core", ".", partial(reader.step, 1), cored),
        MenuRow("previous_core", BIOPSY, "&Previous core", ",", partial(reader.step, -1), cored),
        MenuRow("swap", BIOPSY, "The core's &frame, or the whole biopsy", "W", reader.swap_view, lambda c: reader.frame_case),
        *map(pri_mus, range(1, 6)),
        MenuRow("no_pri_mus", PRI_MUS_MENU, "&None", "Alt+0", partial(reader.score, None), scorable),
        MenuRow("pathology", BIOPSY, "&Enter the core's pathology", "Ctrl+E", None, core_chosen),
        MenuRow("psa", BIOPSY, "Enter the PS&A", "Ctrl+D", None, anything),
        MenuRow("age", BIOPSY, "Enter the age", "", None, anything),
        MenuRow("notes", BIOPSY, "Write n&otes", "Ctrl+T", None, anything),
        MenuRow("add_core", BIOPSY, "Add a &core that no table lists", "Ins", reader.add_core, lambda c: c.loaded and not c.entry.core),
        MenuRow("restore_core", BIOPSY, "Put the core back as the &table has it", "", reader.restore_core, lambda c: c.biopsy and reader.core_key and not c.biopsy.hides(reader.core_key)),
        MenuRow("match_cores", BIOPSY, "Match the dra&wn cores…", "", ask(match_dialog.match_drawn_cores), matching.can_match),
        MenuRow("use_sites", BIOPSY, "&Use the suggested sites", "Shift+U", partial(cores.use_suggested_sites, session), lambda c: c.tracks and cores.suggested_sites(session)),
        core_map(MapKind.TWELVE_CORE, "&12-core"),
        core_map(MapKind.TRANSPERINEAL, "&Transperineal sectors"),
        MenuRow("history", BIOPSY, "Compare with t&he patient's other biopsies…", "Ctrl+H", ask(history_dialog.compare_biopsies), lambda c: c.biopsy and c.biopsy.patient and c.biopsy.examination_cores),
        MenuRow("key_image", BIOPSY, "Add or remove this picture as a &key image", "Shift+K", partial(report_details_dialog.toggle_key_image, session, views), editable),
        MenuRow("details", BIOPSY, "Report &details and key images…", "", ask(report_details_dialog.edit_details), anything),
        MenuRow("tab", BIOPSY, "Show the findings or the &image's details", "Ctrl+I", None, anything),
        MenuRow("blinded", BIOPSY, "&Blinded reading", "Ctrl+B", lambda: session.change_settings(blinded=not session.settings.blinded), None, lambda: session.settings.blinded),
        MenuRow("sign", BIOPSY, "&Sign off, or reopen", "Ctrl+Return Ctrl+Enter", ask(name_dialog.sign_off), signable),

        MenuRow("accept", REVIEW, "&Accept, and go to the next unreviewed", "Return Enter", views.confirm, editable),
        MenuRow("no_needle", REVIEW, "&No needle, and go on", "X", do(reviewing.review_and_go_on, Review.NO_NEEDLE), on_frame),
        MenuRow("flag", REVIEW, "&Flag, and go on", "F", do(reviewing.review_and_go_on, Review.FLAGGED), editable),
        MenuRow("unreview", REVIEW, "Mark as not &reviewed", "U", do(reviewing.set_review, Review.UNREVIEWED), editable),
        MenuRow("next_unreviewed", REVIEW, "Go to the next &unreviewed", "Shift+PgDown", to_unreviewed, anything),
        MenuRow("next", REVIEW, "Ne&xt case", "PgDown", partial(session.step_case, 1), anything),
        MenuRow("previous", REVIEW, "&Previous case", "PgUp", partial(session.step_case, -1), anything),
        MenuRow("next_biopsy", REVIEW, "Next &biopsy", "Ctrl+PgDown", partial(session.step_biopsy, 1), anything),
        MenuRow("previous_biopsy", REVIEW, "Previous b&iopsy", "Ctrl+PgUp", partial(session.step_biopsy, -1), anything),
        MenuRow("search", REVIEW, "S&earch or filter the worklist", "Ctrl+F", lambda: worklist.search.setFocus(Qt.FocusReason.ShortcutFocusReason), anything),
        *(MenuRow(f"sort_{name}", SORT_MENU, f"By &{name.lower()}", "", partial(worklist.sort_by, column)) for column, name in enumerate(("Name", "Grade", "Positive cores", "Review"))),

        MenuRow("author", READERS, "Reader's &name…", "", ask(name_dialog.ask_name)),
        MenuRow("compare", READERS, "&Compare with the other readers", "Ctrl+Shift+C", lambda: session.comparison.turn(not session.comparison.on), lambda c: c.annotations and not session.adjudicating, lambda: session.comparison.on),
        MenuRow("agreement", READERS, "A&greement over the study", "", agreement),
        MenuRow("adjudicate", READERS, "&Adjudicate", "", ask(name_dialog.adjudicate), None, lambda: session.adjudicating),
        *map(take, range(3)),
        MenuRow("combine", READERS, "Com&bine another study with this one…", "", ask(combine)),

        *(workspace(name, f"Ctrl+{number}") for number, name in enumerate(NAMES, 1)),
        MenuRow("forward", VIEW, "&Next slice or frame", "Up Right", lambda: views.shown.step(1), shown),
        MenuRow("back", VIEW, "&Previous slice or frame", "Down Left", lambda: views.shown.step(-1), shown),
        MenuRow("next_worked", VIEW, "Next annotated &frame", "Shift+Right", on_case(to_worked_frame, True), cine),
        MenuRow("previous_worked", VIEW, "Pre&vious annotated frame", "Shift+Left", on_case(to_worked_frame, False), cine),
        switch("playing", "Pla&y", "Space", cine),
        MenuRow("reset", VIEW, "&Reset the view", "R", lambda: views.shown.reset_view(), shown),
        MenuRow("maximise", VIEW, "&Maximise or restore the pane", "Z", lambda: views.shown.toggle_maximised(), shown),
        MenuRow("levels", VIEW, "Automatic &window and level", "Ctrl+J", views.automatic_levels, shown),
        switch("overlays", "&Overlays", "S"),
        switch("other_outline", "T&he model's or the file's outline, beside yours", "H"),
        switch("uncertainty", "The model's &uncertainty", "Q"),
        switch("roi_grid", "ROI &grid", "Ctrl+G"),
        switch("slices_in_3d", "Slices in &3D", "3"),
        switch("by_model", "Colour tracks by model s&core", "Y"),
        *(MenuRow(name, STAGE_MENU, name, f"F{key}", partial(volume.stage.look, name), oriented) for key, name in enumerate(scene3d.VIEWS, 3)),
        switch("probe_at_top", "Probe at the &top of RF frames", "T"),
        MenuRow("reset_layout", VIEW, "Reset the panels' si&zes", "", None),

        MenuRow("calibrate", IMAGE, "&Calibrate…", "Ctrl+K", partial(file_dialogs.calibrate, window, session, views), editable),
        MenuRow("declare", IMAGE, "&Sweep: its angles, step or probe radius…", "Ctrl+Shift+K", ask(sweep_dialog.ask_about_sweep), calibration.could_be_sweep),
        *map(quantitative, (None, *Parameter)),
        MenuRow("phantom", MAP_MENU, "Reference &phantom…", "", ask(quantitative_dialogs.choose_phantom)),
        MenuRow("save_map", MAP_MENU, "&Save the map…", "", ask(quantitative_dialogs.save_map), lambda c: c.view.quantitative),
        MenuRow("arrange", ORIENTATION_MENU, "Arrange the planes round the probe that the &model found", "Ctrl+Shift+A", do(calibration.arrange_as_found), uncertainty.offered_planes),
        axes("sweep", "Left and right not known", "S?P"),
        axes("sweep_left", "Sagittal slices end on the patient's left", "SLP"),
        axes("sweep_right", "Sagittal slices end on the patient's right", "SRP"),
        MenuRow("trust", ORIENTATION_MENU, "Trust the directions that the file gives", "", do(calibration.trust_header), on_volume),
        axes("unknown", "Mark every side as not known", "???"),
        axes("forget", "Forget the sides that were named here", None),

        MenuRow("run", MODEL, "&Segment or classify", "Ctrl+R", on_case(run_models), runnable),
        MenuRow("outline", MODEL, "Outline the &gland on the frame", "", on_case(run_models, FRAME), lambda c: runnable(c) and c.frame),
        MenuRow("classify", MODEL, "Score the needle, or map the sw&eep", "", on_case(session.models.run, False, [CORE]), lambda c: c.annotations and not c.busy and (c.frame or c.sweep)),
        MenuRow("run_other", MODEL, "Score with a model that reads each &ROI alone", "", on_case(session.models.run, True), lambda c: runnable(c) and c.results.refusal and c.results.other_model),
        MenuRow("run_all", MODEL, "Run on all of this &patient's images", "Ctrl+Shift+R", session.models.run_on_patient, anything),
        MenuRow("batch", MODEL, "Run on the &whole study", "Ctrl+Alt+R", lambda: session.batch.start(session.settings), anything),
        MenuRow("outline_on_opening", MODEL, "&Outline each scan as it opens", "", lambda: session.change_settings(outline_on_opening=not session.settings.outline_on_opening), None, lambda: session.settings.outline_on_opening),
        MenuRow("cancel", MODEL, "&Cancel", "Esc", views.cancel),
        MenuRow("model", MODEL, "&Models…", "Ctrl+Shift+M", ask(file_dialogs.models)),
        MenuRow("train_cores", MODEL, "&Train a model on your cores…", "", lambda: cast("TrainWorkspace", workspaces.open(TRAIN)).new_job.suit("cores")),
        MenuRow("bundled", MODEL, "Use the &bundled models", "", bundled),
        device("auto", "&Automatic: CUDA, else Apple MPS, else CPU"),
        device("cuda", "CU&DA"),
        device("mps", "Apple &MPS"),
        device("cpu", "&CPU"),

        MenuRow("keys", HELP, "&Keys and mouse", "F1", partial(help.show_keys, window)),
        MenuRow("log", HELP, "Show the error &log", "", partial(help.show_log, session.noted.emit)),
        MenuRow("about", HELP, "&About TRUS Viewer", "", partial(help.about, window)),
    ]
# fmt: on
