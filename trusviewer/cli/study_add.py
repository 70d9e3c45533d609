"""`study add`: plans an addition, prints the plan, and makes it unless something is uncertain."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trusviewer.cli.options import Json, RememberedSpacing, Segments
from trusviewer.cli.output import Result, as_lines, finish, mention, progress_bar, show
from trusviewer.cli.sweep_options import Angles, ProbeAt, ProbeRadius, Step, Voxel, sweep_choices
from trusviewer.domain.errors import TrusError
from trusviewer.domain.plurals import count_of

if TYPE_CHECKING:
    from trusviewer.study.contents import Contents
    from trusviewer.study.plan import Answers, Plan

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's file.")]
_SHOWN_REFUSALS = 10


class Involvement(StrEnum):
    PERCENT = "percent"
    FRACTION = "fraction"


def _reading(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading tables")


def _answering(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Answering questions")


def add(
    path: StudyFile,
    paths: Annotated[list[Path], typer.Argument(help="Images, tables or folders.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")
    ] = False,
    mask: Annotated[
        Path | None,
        typer.Option(help="One image's outline, or a sweep's folder of labels, taken as accepted."),
    ] = None,
    labels: Annotated[
        list[Path] | None,
        typer.Option(help="A file of one image's lesions or other labels. It may be repeated."),
    ] = None,
    reader: Annotated[
        str | None, typer.Option(help="Who drew --mask or --labels. Default: the window's reader.")
    ] = None,
    segment: Segments = None,
    flip: Annotated[
        bool | None,
        typer.Option(
            "--flip/--no-flip", help="Whether frames' masks that must be stretched lie upside down."
        ),
    ] = None,
    spacing: RememberedSpacing = None,
    angles: Angles = None,
    step: Step = None,
    probe_radius: ProbeRadius = None,
    probe_at: ProbeAt = None,
    voxel: Voxel = None,
    sheet: Annotated[str | None, _reading("The workbook's sheet to read.")] = None,
    column: Annotated[
        list[str] | None,
        _reading("Read a column as this field; or, with none, ignore it.", "HEADING=FIELD"),
    ] = None,
    involvement: Annotated[Involvement | None, _reading("What a bare involvement means.")] = None,
    centre: Annotated[
        str | None, _reading("The hospital of patients whose table names none.")
    ] = None,
    skip: Annotated[
        list[Path] | None, _reading("Leave out a table that lies in a folder.", "TABLE")
    ] = None,
    biopsy: Annotated[
        list[str] | None,
        _answering(
            "Rows that may be a stored biopsy: new, correction or skip.", "[PATIENT=]ANSWER"
        ),
    ] = None,
    missing: Annotated[
        list[str] | None,
        _answering("A biopsy that its table has lost: keep or withdraw.", "[BIOPSY=]ANSWER"),
    ] = None,
    core: Annotated[
        list[str] | None,
        _answering("Which row a core with entries now is: a number, or none.", "[CORE=]ANSWER"),
    ] = None,
    pair: Annotated[
        list[str] | None,
        _answering(
            "Where an image goes: PATIENT/BIOPSY, PATIENT/BIOPSY/CORE, suggested, keep or alone.",
            "[IMAGE=]ANSWER",
        ),
    ] = None,
    patient: Annotated[
        list[str] | None,
        _answering(
            "One id whose headers name different people: same, other-patient or alone. "
            "For a biopsy under such an id, the patient whose it is.",
            "[PATIENT[/BIOPSY]=]ANSWER",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Add images and tables, creating the study if need be. A moved image is found again.

    If anything is ambiguous, nothing is changed, and the option that settles it is named.
    """
    from trusviewer.cli.inputs import calibrate_all, using_spacing
    from trusviewer.domain.readers import checked_name
    from trusviewer.formats.discovery.search import search
    from trusviewer.formats.discovery.sweep_files import as_stacks, outline_source
    from trusviewer.formats.masks.gland import MaskChoice
    from trusviewer.formats.masks.mask_choices import remember_flip
    from trusviewer.formats.tables.table_choices import TableChoices
    from trusviewer.session.labels.importing import add_labels, labels_to_add
    from trusviewer.session.loading import importing
    from trusviewer.session.settings import Settings
    from trusviewer.study.plan import Answers, Ask, TableSettings
    from trusviewer.study.planning.addition import plan_files
    from trusviewer.study.study import Study

    if mask is None and (segment or (reader is not None and not labels)):
        raise TrusError("--reader and --segment go with --mask")
    choice = MaskChoice(tuple(segment or ()), flip)
    study, files, settings = Study(path), search(paths), Settings.load()
    named = settings.author if reader is None else checked_name(reader, study.readers())
    author = settings.author_name
    sweep = sweep_choices(angles, step, probe_radius, probe_at, voxel)
    calibrates = bool(spacing or sweep.model_fields_set)
    if sweep.declared:
        files.entries = as_stacks(files.entries)
    choices = TableChoices(
        sheet, _columns(column or []), involvement.value if involvement else None
    )
    answers = Answers(other_tables=TableSettings(choices, centre and centre.strip()))
    for kind, given in zip(Ask, (biopsy, missing, core, pair, patient), strict=True):
        answers.given |= {
            (kind, text.rpartition("=")[0]): text.rpartition("=")[2] for text in given or ()
        }
    skipped = {each.resolve() for each in skip or ()}
    answers.tables = {
        each: TableSettings(skip=True) for each in files.tables if each.resolve() in skipped
    }
    if (mask or labels) and (files.problems or len(files.entries) != 1):
        option = "--mask" if mask else "--labels"
        raise TrusError(next(iter(files.problems), f"{option} goes with exactly one image"))
    with using_spacing(spacing, sweep), progress_bar("Reading") as progress:
        identities, calibrated = importing.check_images(
            files, progress, strictly=calibrates or bool(mask or labels)
        )
        if mask:
            importing.check_outline(files.entries[0], outline_source(mask), choice)
        regions = []
        if mask or labels:
            sources = list(map(outline_source, labels or ()))
            outline = outline_source(mask) if mask else None
            regions = labels_to_add(files.entries[0], sources, outline, choice)

    def agreed(plan: "Plan") -> bool:
        return not (dry_run or _idle_options(plan, answers))

    held: set[int] = set()

    def planned(contents: "Contents") -> "Plan":
        held.update(image.id for image in contents.images)
        return plan_files(contents, files, answers, identities)

    outcome = study.change(planned, author, agreed)
    plan, scans = outcome.plan, {entry: outcome.scan_of(entry) for entry in files.entries}
    if outcome.applied and calibrates:
        calibrate_all(files.entries, spacing, sweep)
    stored, whose = [], f"{named}'s reading" if named else "the unnamed reading"
    for entry, scan in scans.items():
        if scan and entry.outline and flip is not None and not mask:
            remember_flip(entry.outline, flip)
        if scan and mask:
            own = study.as_reader(named)
            importing.accept_outline(own, scan, outline_source(mask), named or author, choice)
            stored.append(f"{entry.name}: {mask.name} is the accepted outline in {whose}")
        elif scan and entry.source and (calibrates or entry.source in calibrated):
            importing.keep_calibration(study, scan)
        if scan and regions:
            add_labels(study.as_reader(named), scan, regions, named or author)
            stored.append(f"{entry.name}: {count_of(len(regions), 'label')} in {whose}")

    refusals = _idle_options(plan, answers) + plan.refusals
    found = plan.image_ids or plan.tables
    result: Result = {"study": str(path), "added": sum(s.id not in held for s in outcome.scans)}
    if study.path.is_file():
        result |= study.summary()
    if as_json and (found or refusals or dry_run):
        details = _plan_as_json(plan, outcome.applied or dry_run)
        show(
            result | details | {"applied": outcome.applied, "problems": refusals + plan.problems},
            True,
            str,
        )
    elif dry_run or (outcome.applied and (found or stored)):
        if dry_run and (mask or labels):
            names = ", ".join(each.name for each in filter(None, (mask, *(labels or ()))))
            stored.append(f"Would store {names} in {whose}")
        print("\n".join(_plan_as_lines(plan, dry_run, stored)))
        print("Nothing was changed: this is a dry run." if dry_run else as_lines(result))
    mention(plan.notes)
    if (more := len(refusals) - _SHOWN_REFUSALS) > 0 and not dry_run:
        refusals[_SHOWN_REFUSALS:] = [
            f"{more} more; --dry-run lists them. An answer with no NAME= settles all alike"
        ]
    finish(refusals + plan.problems)


def _columns(given: list[str]) -> dict[str, str]:
    from trusviewer.formats.tables.table_choices import FIELDS

    columns = {}
    for text in given:
        heading, equals, field = text.rpartition("=")
        if not equals or (field := field.strip().lower()) not in ("", *FIELDS):
            raise TrusError(
                f"--column {text}: write HEADING=FIELD, where FIELD is one of {', '.join(FIELDS)}"
            )
        columns[heading.strip()] = field
    return columns


def _idle_options(plan: "Plan", answers: "Answers") -> list[str]:
    """Return a refusal for each `--column` or `--pair` that matched nothing, as a typo would."""
    from trusviewer.formats.tables.sheets import column_key
    from trusviewer.study.plan import Ask

    headings = {column_key(heading) for table in plan.tables for heading in table.columns}
    lines = [
        f"--column {heading}: no table has that heading"
        for heading in answers.other_tables.choices.columns
        if headings and column_key(heading) not in headings
    ]
    for (kind, subject), answer in answers.given.items():
        if kind is Ask.PAIR and subject and (kind, subject) not in plan.used_answers:
            lines.append(
                f"--pair {subject}={answer}: no such image or biopsy; --dry-run lists them"
            )
    return lines


def _plan_as_json(plan: "Plan", with_changes: bool) -> Result:
    return {
        "changes": [vars(change) for change in plan.changes if with_changes],
        "tables": [
            {
                "path": str(table.path),
                "sheet": table.sheet or None,
                "columns": {heading: field for heading, field in table.columns.items() if field},
                "ignored": table.ignored,
            }
            for table in plan.tables
        ],
        "pairings": [
            {"image": each.subject, "goes_to": each.goes_to or None, "reason": each.reason}
            for each in plan.pairings
        ],
        "questions": [
            {
                "option": f"--{each.kind}",
                "subject": each.subject,
                "text": each.text,
                "answers": each.answers,
            }
            for each in plan.open_questions
        ],
        "notes": plan.notes,
    }


def _plan_as_lines(plan: "Plan", every_image: bool, stored: list[str]) -> list[str]:
    """Return the plan as lines. Plain additions past 20 are only counted, unless `every_image`."""
    from trusviewer.study import wording
    from trusviewer.study.plan import ChangeKind

    lines = [str(table) for table in plan.tables if not table.question]
    changes = plan.changes
    if every_image:
        lines += [
            f"{each.subject}: {each.goes_to or 'a case by itself'}; {each.reason}"
            for each in plan.pairings
        ]
        changes = [change for change in changes if change.action is not ChangeKind.JOIN]
    listed = wording.listed(changes, most_plain=None if every_image else 20)
    return lines + ([*listed, *stored] or ["No change."])
