"""Plans one addition: its tables first, then its images, then what belongs with what."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.plurals import count_of
from trusviewer.formats.discovery.search import Files
from trusviewer.formats.sources import Entry
from trusviewer.study.contents import Contents
from trusviewer.study.plan import Answers, Ask, Plan, TableReading, TableSettings
from trusviewer.study.planning.biopsies import TablePlanner
from trusviewer.study.planning.images import ImageFinder, ImageIdentities
from trusviewer.study.planning.joins import Joiner
from trusviewer.study.planning.people import ask_about_people
from trusviewer.study.planning.tables import ReadTable, read_tables
from trusviewer.study.planning.writing import BiopsyWriter


def plan_files(
    contents: Contents, files: Files, answers: Answers, identities: ImageIdentities
) -> Plan:
    """Apply the adding of files to the in-memory contents, and return the plan that says how."""
    plan = Plan("", problems=[*files.problems], notes=[*files.passed_over])
    tables = list(read_tables(contents, plan, files, answers))
    return _plan(contents, plan, tables, files.entries, answers, identities)


def plan_entries(contents: Contents, entries: Sequence[Entry]) -> Plan:
    """Plan the adding of entries that have been read already, and whose tables may be gone."""
    cores: dict[str, dict[tuple[str, ...], Core]] = {}
    for entry in entries:
        for core in (each.original or each for each in (*entry.cores, entry.core) if each):
            if not core.added and (core.table or core is not entry.core):
                key = core.patient, core.series_uid, core.biopsy_label, core.key
                cores.setdefault(core.table, {})[key] = core
    tables = [
        (TableReading(Path(path), TableSettings()), tuple(rows.values()))
        for path, rows in cores.items()
    ]
    images = [
        replace(e, cores=(), core=e.core if e.core and not (e.core.table or e.core.added) else None)
        for e in entries
        if e.source or e.outline or e.targets
    ]
    return _plan(
        contents,
        Plan("", [reading for reading, _ in tables]),
        tables,
        images,
        Answers(),
        ImageIdentities(),
    )


def plan_relinking(
    contents: Contents, entries: Sequence[Entry], identities: ImageIdentities
) -> Plan:
    """Relink missing images to the entries that have the same content. Nothing is added."""
    plan = Plan("Relink missing images")
    finder = ImageFinder(contents, plan, identities)
    if lost := {image.id for image in contents.images if finder.is_lost(image.id)}:
        for arrival in finder.recognise(entries, by_name_too=True):
            if arrival.image_id in lost:
                finder.enter(arrival)
    return plan


def _plan(
    contents: Contents,
    plan: Plan,
    tables: Sequence[ReadTable],
    images: Sequence[Entry],
    answers: Answers,
    identities: ImageIdentities,
) -> Plan:
    writer, finder = BiopsyWriter(contents, plan, answers), ImageFinder(contents, plan, identities)
    for reading, cores in tables:
        TablePlanner(contents, plan, answers, writer, reading, cores).run()
    arrivals = finder.recognise(images)
    rows_are_settled = plan.is_settled
    Joiner(contents, plan, answers, writer).run(finder, arrivals)
    if not rows_are_settled:  # Where an image goes depends on those answers.
        plan.questions = [each for each in plan.questions if each.kind is not Ask.PAIR]
    finder.settle_displaced(arrivals)
    if plan.is_settled:  # Whose an image is depends on those answers.
        ask_about_people(contents, plan, answers)
    plan.title = _title((reading.path.name for reading, _ in tables), images)
    return plan


def _title(tables: Iterable[str], images: Sequence[Entry]) -> str:
    names = list(tables)
    if len(names) > 2:
        names = [count_of(len(names), "table")]
    if images:
        names.append(images[0].name if len(images) == 1 else count_of(len(images), "image"))
    return f"Add {' and '.join(names)}"
