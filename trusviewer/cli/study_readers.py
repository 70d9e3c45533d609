"""The `study` commands that list and rename readers, adjudicate, and combine studies."""

from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json
from trusviewer.cli.output import Result, finish, mention, progress_bar, show
from trusviewer.cli.study_add import StudyFile
from trusviewer.cli.study_changes import image_named
from trusviewer.domain.errors import TrusError

Reader = Annotated[str, typer.Argument(help="As `study readers` lists them.")]


def readers(path: StudyFile, as_json: Json = False) -> None:
    """List each reader's work, and the images that wait for an adjudicator."""
    from trusviewer.domain.readers import title
    from trusviewer.study.study import Study

    study = Study(path)
    waiting = [
        {"case": scan.export_name, "name": scan.entry.name, "why": scan.unsettled}
        for scan in study.scans()
        if scan.unsettled
    ]
    listed = [{"reader": title(name), **vars(tally)} for name, tally in study.readers().items()]
    row = "{reader}: images {images}, finished {finished}, PRI-MUS scores {scores}"
    lines = [row.format(**each) for each in listed] or ["Nobody has annotated or scored it"]
    lines += ["{name} ({case}): {why}".format(**each) for each in waiting]
    show({"readers": listed, "unsettled": waiting}, as_json, lambda _: "\n".join(lines))


def rename_reader(
    path: StudyFile,
    reader: Reader,
    to: Annotated[str, typer.Option("--to", metavar="NAME", help="A new name, or a reader's.")],
    as_json: Json = False,
) -> None:
    """Put a reader's work, or the work of `Unnamed`, under another name."""
    from trusviewer.domain.readers import CONSENSUS, checked_name, reader_titled
    from trusviewer.study.study import Study

    (study := Study(path)).check()
    known = [name for name in study.readers() if name != CONSENSUS]
    old = reader_titled(reader, known)
    new = checked_name(to, [name for name in known if name != old])
    if new == old:
        raise TrusError(f"that reader is called {new} already")
    work = study.rename_reader(old, new)
    result = {"reader": new, "images": len(work.image_ids), "entries": len(work.statement_ids)}
    show(result, as_json, "Now {reader}'s: images {images}, entries {entries}".format_map)


def adjudicate(
    path: StudyFile,
    image: Annotated[str, typer.Argument(help="An image's path, name or case number.")],
    take: Annotated[str, typer.Option(metavar="READER", help="Whose reading to take.")],
    by: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The adjudicator. Default: the window's reader."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Take one reader's reading of an image as the consensus. Every reading is kept.

    As in the window, a reading that its reader has not accepted counts once it is accepted there.
    """
    from trusviewer.domain.readers import CONSENSUS, checked_name, title
    from trusviewer.domain.volume import Review
    from trusviewer.session.readers.stored_consensus import adjudicate_stored
    from trusviewer.session.settings import Settings
    from trusviewer.study.study import Study

    study = Study(path)
    image_id = image_named(study.contents(), image)
    if not (name := Settings.load().author if by is None else by):
        raise TrusError("name the adjudicator with --by NAME")
    name = checked_name(name, study.readers())
    (scan,) = (each for each in study.scans() if each.id == image_id)
    taken = title(adjudicate_stored(study, scan, take, name))
    (scan,) = (each for each in study.scans() if each.id == image_id)
    waits = any(
        each.reader == CONSENSUS and each.counts and each.review is Review.UNREVIEWED
        for each in scan.readings
    )
    result = {"case": scan.export_name, "taken": taken, "adjudicator": name, "final": not waits}
    words = "{case}: {adjudicator} took the reading by {taken}"
    if waits:
        words += ". It was not accepted, and counts once you accept it in Readers > Adjudicate"
    show(result, as_json, words.format_map)


def combine(
    path: StudyFile,
    other: Annotated[Path, typer.Argument(help="The study to bring in. It is only read.")],
    reader: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who did the other study's unnamed work.")
    ] = None,
    conflict: Annotated[
        list[str] | None,
        typer.Option(metavar="[SUBJECT=]ANSWER", help="Settle one conflict, or all that it fits."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Bring in another study's cases and readers' work. Images are matched by their content.

    While a conflict is unsettled nothing is changed. A copy of the study as it was is kept.
    """
    from trusviewer.study.combining.combine import Combiner
    from trusviewer.study.study import Study

    answers = {text.rpartition("=")[0]: text.rpartition("=")[2] for text in conflict or ()}
    with progress_bar("Matching the images") as progress:
        plan = Combiner(Study(path), other).run(answers, reader, dry_run, progress)
    problems = list(map(str, plan.unsettled))
    result: Result = {
        "applied": plan.backup is not None,
        "changes": plan.changes,
        "backup": plan.backup and str(plan.backup),
        "conflicts": [vars(each) for each in plan.conflicts],
        "problems": problems,
    }
    ending = f"The study as it was is in {plan.backup}" if plan.backup else "Nothing was changed."
    show(result, as_json, lambda _: "\n".join([*plan.changes, ending]))
    mention(plan.notes)
    finish(problems)


COMMANDS = (readers, rename_reader, adjudicate, combine)
