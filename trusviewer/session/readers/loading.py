"""Reads several readers' work on an image, and compares it over a study. For a worker thread."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations

from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import Annotations, History
from trusviewer.domain.plurals import count_of
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.readers import CONSENSUS
from trusviewer.evaluation.readers.agreement import (
    Agreement,
    ComparedCase,
    Readers,
    scores_by_core,
)
from trusviewer.evaluation.readers.differences import DICE, Difference, difference
from trusviewer.session.loading.records import restore
from trusviewer.session.readers.stored_reading import annotations_by
from trusviewer.study import markup, readings
from trusviewer.study.contents import Contents
from trusviewer.study.scans import Scan, scans_of
from trusviewer.study.study import Study

NOTHING_TO_COMPARE = "no two readers have accepted the same image, or scored the same core"


def study_agreement(
    study: Study, scan_ids: Collection[int | None] | None = None, progress: Progress = unwatched
) -> Agreement:
    """Compare the finished readings and the PRI-MUS scores of some scans, or of all."""
    contents = study.contents()
    scans = [scan for scan in scans_of(contents) if not scan.superseded]
    scores = _scores(contents, scans)
    scans = [scan for scan in scans if scan_ids is None or scan.id in scan_ids]
    cases, problems, remarks = [], [], defaultdict(set)
    for number, scan in enumerate(scans):
        progress(number / len(scans))
        found: dict[Readers, Difference] = defaultdict(Difference)
        try:
            for readers, compared, remark in _compare(study, scan):
                found[readers] = compared
                for words in remark:
                    remarks[words].add(scan.id)
        except TrusError as error:
            problems.append(str(error))
        for readers, pairs in scores[scan.id].items():
            found[readers].scores += pairs
        drawn = scores_by_core(contents.log_of(scan.biopsy_id or 0), drawn=True) if found else {}
        for (a, b), each in found.items():
            given = ((drawn.get(i, {}).get(a), drawn.get(j, {}).get(b)) for i, j in each.tracks)
            each.scores += [(first, second) for first, second in given if first and second]
        own = readings.independent(scan.readings)
        if len(own) > 1 and not all(each.finished for each in own):
            remarks["a reading is not accepted yet, and is left out"].add(scan.id)
        name = scan.entry.core.core_id if scan.entry.core else scan.entry.name
        named = scan.id, name, scan.export_name, scan.patient_number
        decided = readings.adjudicated(scan.readings) is not None
        if len(own) < 2:  # Only the scores are in question.
            decided |= any(s.reader == CONSENSUS and _shows(scan, s.core_key) for s in scan.said)
        cases += [ComparedCase(*named, readers, each, decided) for readers, each in found.items()]
    if not cases:
        raise TrusError(next(iter(problems), NOTHING_TO_COMPARE))
    cautions = [f"In {count_of(len(ids), 'case')} {words}" for words, ids in remarks.items()]
    return Agreement(cases, cautions, problems)


def _compare(study: Study, scan: Scan) -> Iterator[tuple[Readers, Difference, list[str]]]:
    """Each pair of readers who have finished the image, with what to know of their figures."""
    finished = [each.reader for each in readings.independent(scan.readings) if each.finished]
    if len(finished) < 2:
        return
    loaded = restore(study.as_reader(finished[0]), scan).loaded
    if (image := loaded.image) is None:
        return
    drawn = {reader: annotations_by(study, scan, loaded, reader) for reader in finished}
    for readers in combinations(sorted(finished), 2):
        first, second = (drawn[reader] for reader in readers)
        found = difference(image, scan.entry.cores, first, second)
        remarks = {
            "the image is simulated": image.simulated,
            "the image is not calibrated, so there are no distances": not image.grid.spacing_mm,
            "both readers began from the same unnamed work, which flatters their agreement": (
                _opening(first.history) == _opening(second.history)
            ),
            "both outlines began as a model's, which flatters their agreement": bool(
                _models(first) & _models(second)
            ),
            "the outlines are identical, as when both accept one file's": found.mean(DICE) == 1,
        }
        yield readers, found, [words for words, holds in remarks.items() if holds]


def _shows(scan: Scan, core_key: str) -> bool:
    return scan.entry.core is None or scan.entry.core.key == core_key


def _opening(history: History) -> tuple[str, str, str]:
    first = history.edits[0]
    return first.label, first.author, first.time


def _models(annotations: Annotations) -> set[str]:
    names = (markup.key(markup.GLAND, time) for time in markup.annotated_times(annotations))
    return {model for name in names if (model := (annotations.fields.get(name) or {}).get("model"))}


def _scores(
    contents: Contents, scans: list[Scan]
) -> dict[int | None, dict[Readers, list[tuple[int, int]]]]:
    """By scan and pair, the PRI-MUS scores. A core's go with its frame, or else with its biopsy."""
    found: dict[int | None, dict[Readers, list[tuple[int, int]]]] = defaultdict(dict)
    members = defaultdict(list)
    for scan in scans:
        members[scan.biopsy_id].append(scan)
    for biopsy_id, own in members.items():
        if biopsy_id is None:
            continue
        frames = {scan.entry.core.key: scan for scan in own if scan.entry.core}
        whole = min(own, key=lambda scan: (bool(scan.entry.core), not scan.entry.source))
        withdrawn = {core.key for core in contents.cores.of(biopsy_id) if core.withdrawn}
        for core_key, given in scores_by_core(contents.log_of(biopsy_id)).items():
            for a, b in combinations(sorted(given), 2) if core_key not in withdrawn else ():
                pairs = found[frames.get(core_key, whole).id].setdefault((a, b), [])
                pairs.append((given[a], given[b]))
    return found
