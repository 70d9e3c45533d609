"""The gland models on real volumes: as they come, after clicks, and adapted to the others."""

from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np
from scipy import ndimage

from benchmarks.clicks import clicked, shrunk
from trusviewer import api
from trusviewer.domain.volume import Mask, Volume
from trusviewer.evaluation.accuracy import score_volume
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Entry
from trusviewer.formats.tables.case_table import CASES_FILE
from trusviewer.formats.tables.sheets import write_table
from trusviewer.inference.device import choose_device
from trusviewer.inference.model import DEFAULT_GLAND_MODEL, REFINING_GLAND_MODEL, Model
from trusviewer.inference.patients import fingerprint
from trusviewer.jobs import process
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.results import trials_of
from trusviewer.jobs.run import RunFolder
from trusviewer.metrics.outlines import outline_scores

Scores = dict[str, float | None]
CLICKS = (1, 3, 6, 12)


def _pair(entry: Entry) -> tuple[Volume, Mask]:
    assert entry.source
    assert entry.outline
    volume = cast(Volume, read(entry.source))
    return volume, read_outline(entry.outline, volume)


def _average_mask(entry: Entry, others: list[Entry]) -> Scores:
    """Where at least half of the other patients' masks lie, with each stretched to this grid."""
    truth = _pair(entry)[1]
    votes = [
        ndimage.zoom(inside, np.divide(truth.inside_zyx.shape, inside.shape), order=0)
        for inside in (_pair(other)[1].inside_zyx for other in others)
    ]
    return outline_scores(Mask(np.mean(votes, axis=0) >= 0.5, truth.grid), truth)


def _adapted(data: Path, entries: list[Entry], run: RunFolder) -> list[Scores]:
    changes = ["epochs=5", f"folds={len({entry.patient for entry in entries})}"]
    run.ask_for(new_request("adapt", data, Preset.DEFAULT, changes), resume=False)
    list(process.train(run))
    cases = {key: scores for trial in trials_of(run) for key, scores in trial.cases.items()}
    return [cases[fingerprint(_pair(entry)[0])[:16]] for entry in entries]


def _show(method: str, rows: list[Scores]) -> None:
    cells = []
    for name, style in (("dice", ".3f"), ("hd95_mm", ".1f"), ("volume_error", "+.0%")):
        values = np.array([row[name] for row in rows], float)
        each = ", ".join(format(value, style) for value in values)
        mean = (
            f"{abs(values).mean():.0%}" if name == "volume_error" else format(values.mean(), style)
        )
        cells.append(f"{mean} ({each})")
    print(f"| {method} | {' | '.join(cells)} |", flush=True)


def _show_clicks(entries: list[Entry]) -> None:
    """The default model's outlines after a simulated reader's clicks, and worse starts."""
    pairs = [_pair(entry) for entry in entries]
    found = [api.segment(volume) for volume, _ in pairs]
    small = [shrunk(mask, 1) for mask in found]
    for name, firsts, off_mm, counts in (
        (f"`{DEFAULT_GLAND_MODEL}`", found, 0, CLICKS),
        ("The same, with each click 1 mm off,", found, 1, (6,)),
        ("Its outline made 1 mm too small,", small, 0, (0, 6)),
    ):
        runs = [
            [first, *islice(clicked(volume, first, truth, off_mm), max(counts))]
            for (volume, truth), first in zip(pairs, firsts, strict=True)
        ]
        for count in counts:
            rows = [outline_scores(run[count], t) for run, (_, t) in zip(runs, pairs, strict=True)]
            _show(f"{name} after {count} click{'s' * (count != 1)}", rows)


def measure_real(folder: Path, same_patient: list[list[str]], scratch: Path) -> None:
    (data := scratch / "data").mkdir()
    for part in ("images", "masks"):
        (data / part).symlink_to((folder / part).resolve())
    patients = {name: group[0] for group in same_patient for name in group}
    found = discover([folder]).entries
    table = [
        {"case": e.name, "patient_id": patients.get(e.name) or e.patient or e.name} for e in found
    ]
    write_table(data / CASES_FILE, table)
    entries = discover([data]).entries
    print("Means, then each of:", ", ".join(entry.name for entry in entries))
    print("\n| Method | Dice | HD95, mm | Volume error |\n|---|---|---|---|")
    _show(
        "The other patients' average mask",
        [_average_mask(one, [e for e in entries if e.patient != one.patient]) for one in entries],
    )
    for name in (DEFAULT_GLAND_MODEL, REFINING_GLAND_MODEL):
        _show(f"`{name}`", [score_volume(e, Model.find(name), choose_device()) for e in entries])
    _show_clicks(entries)
    adapted = _adapted(data, entries, RunFolder(scratch / "run"))
    _show(f"`{DEFAULT_GLAND_MODEL}` after `adapt` on the other patients", adapted)
