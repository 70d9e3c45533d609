"""Gathers a folder's cores and each predictor's score for them. Use it on the model thread."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.plurals import count_of
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.evaluation.cohort import found_in, part_of, runners_for, some_of, with_training
from trusviewer.evaluation.cores.cohort import CoreCohort, Scored
from trusviewer.evaluation.cores.reading import CoreReader
from trusviewer.evaluation.fingerprints import Fingerprints
from trusviewer.evaluation.predictors import Predictor
from trusviewer.evaluation.stamps import Stamps
from trusviewer.formats.discovery.search import Found
from trusviewer.formats.pseudonyms import ExportKey
from trusviewer.formats.sources import Entry
from trusviewer.formats.tables.score_table import read_scores


def core_entries(found: Found) -> list[Entry]:
    """One entry for each core, whether or not it has a frame."""
    framed = [entry for entry in found.entries if entry.core and entry.source]
    shown = {entry.core for entry in framed}
    listed = (core for entry in found.entries for core in entry.cores if core not in shown)
    return framed + [Entry(core.core_id, None, core.patient, core) for core in listed]


def score_cores(
    folder: Path,
    predictors: Sequence[Predictor],
    device: str = "auto",
    progress: Progress = unwatched,
    found: Found | None = None,
) -> CoreCohort:
    found = found or found_in(folder)
    entries, remarks = core_entries(found), list(found.passed_over)
    if not entries:
        wanted = "no cores; they need a metadata.csv with core_id, patient_id and grade"
        raise TrusError(next(iter(found.problems), f"{folder}: {wanted}"))
    if unlisted := [e.name for e in found.entries if e.source and not (e.core or e.cores)]:
        remarks.append(
            f"{count_of(len(unlisted), 'image')} with no row in the table: {some_of(unlisted)}"
        )
    for predictor in predictors:
        if not predictor.scores_cores:
            raise TrusError(f"{predictor.name}: not a core classifier, nor a table of scores")
    fingerprints = Fingerprints(stamps := Stamps(), progress)
    for table in (each.path for each in predictors if not each.model):
        _check_same_frames(table, entries, fingerprints)
    tables = [[] if each.model else _joined(each.path, entries, remarks) for each in predictors]
    runners, problems, subjects = runners_for(predictors, device), list(found.problems), []
    key = ExportKey.find()
    reader = CoreReader(folder.resolve(), predictors, problems, stamps)
    for row, entry in enumerate(entries):
        step = part_of(progress, row, len(entries))
        step(0)
        sources = [runner or table[row] for runner, table in zip(runners, tables, strict=True)]
        subjects.append(with_training(reader.subject(entry, sources, step), predictors, key))
    return CoreCohort(folder, subjects, predictors, list(dict.fromkeys(problems)), remarks, key)


def _check_same_frames(table: Path, entries: Sequence[Entry], fingerprints: Fingerprints) -> None:
    """Refuse a table of scores that lies beside other frames with the cohort's names."""
    frames = table.resolve().parent / "frames"
    for entry in entries:
        theirs = fingerprints.image_named(frames, entry.name)
        if theirs and entry.source and theirs.path.resolve() != entry.source.path.resolve():
            both = {fingerprints.of_image(each) for each in (theirs, entry.source)}
            if len(both - {""}) > 1:
                raise TrusError(
                    f"{table}: the frame {entry.name} beside it is not the cohort's frame of that "
                    "name; evaluate it on its own folder"
                )


def _joined(path: Path, entries: Sequence[Entry], remarks: list[str]) -> list[Scored]:
    """A table's scores, joined to the cores by id and never by order."""
    by_name: dict[str, set[int]] = defaultdict(set)
    for row, entry in enumerate(entries):
        assert entry.core is not None
        file = [entry.source.path.name] if entry.source and not entry.source.member else []
        for name in (entry.core.core_id, entry.name, *file):
            by_name[name.casefold()].add(row)
    absent, blank = (Scored(refusal=f"the table gives it no {what}") for what in ("row", "score"))
    scores, strangers = [absent] * len(entries), []
    with about(path):
        for line in read_scores(path):
            rows = by_name.get(line.core_id.casefold(), set())
            if len(rows) > 1:
                rows = {row for row in rows if _belongs(entries[row], line.patient_id)}
                if len(rows) != 1:
                    raise TrusError(
                        f"row {line.number}: several cores are named {line.core_id}, and no "
                        "patient_id tells them apart"
                    )
            for row in rows:
                if line.patient_id and not _belongs(entries[row], line.patient_id):
                    raise TrusError(
                        f"row {line.number}: the core {line.core_id} is another patient's"
                    )
                if scores[row] is not absent:
                    raise TrusError(f"row {line.number}: the core {line.core_id} is listed twice")
                scores[row] = blank if line.probability is None else Scored(line.probability)
            strangers += [] if rows else [line.core_id]
        if all(score is absent for score in scores):
            raise TrusError(
                f"none of its cores ({some_of(strangers)}) is in the cohort, whose ids are like "
                f"{entries[0].name}"
            )
    if strangers:
        remarks.append(f"{count_of(len(strangers), 'score')} with no core: {some_of(strangers)}")
    return scores


def _belongs(entry: Entry, patient_id: str) -> bool:
    """The trial's tables give a patient as UVA-0007, or as 7 beside a centre."""
    assert entry.core is not None
    names = (
        entry.patient,
        entry.core.patient_id,
        entry.patient.removeprefix(f"{entry.core.centre}-"),
    )
    return patient_id.casefold().lstrip("0") in {name.casefold().lstrip("0") for name in names}
