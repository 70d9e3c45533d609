"""The experiments behind each paper's tables, and running them."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from trusviewer.domain.errors import TrusError, about
from trusviewer.inference.library import checked_name
from trusviewer.jobs import process
from trusviewer.jobs.history import RunHistory, State
from trusviewer.jobs.recipes import Preset, find_recipe
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import RunFolder

METHODS = {
    "cores": (
        *("qus-lda", "roi-supervised", "edl-coteaching", "ssl-linear", "ssl-finetune"),
        *("attention-mil", "gated-mil", "trusformer"),
    ),
    "glands": (
        *("unet-2d", "unet", "unet-3d", "attention-unet", "nested-unet", "dr-unet", "dafnet"),
        *("coorddr-unet-2d", "coorddr-unet-3d", "coorddr-unet"),
    ),
}
"""The paper's own method comes last."""
NEEDS_RF = "qus-lda measures RF, and these frames are B-mode"
"""A refusal that leaves one row out of a whole comparison, and does not fail it."""
_NEW_SITE = ("training_patients=10", "test_share=0.5", "validation_share=0")


@dataclass(frozen=True)
class Experiment:
    name: str
    """The name of its run folder."""
    label: str
    recipe: str
    data: Path
    changes: tuple[str, ...] = ()
    start: "Experiment | None" = None
    """The run whose model is its backbone or its teacher."""


@dataclass(frozen=True)
class ComparisonTable:
    name: str
    rows: list[Experiment]
    reference: Experiment
    """What every other row is tested against."""
    swept: str = ""


def _key(change: str) -> str:
    return change.partition("=")[0].strip()


def _methods(kind: str, data: Path, only: Sequence[str]) -> list[Experiment]:
    backbone = Experiment("vicreg", "vicreg", "vicreg", data)
    return [
        Experiment(
            name, name, name, data, (), backbone if settings.get("pretrain_epochs") else None
        )
        for name in dict.fromkeys(only or METHODS[kind])
        for settings in [find_recipe(name).settings]
    ]


def _adapted(teacher: Experiment, sites: Sequence[Path], number: int, method: str) -> Experiment:
    """Adapt the teacher to `sites[number]`. The first of `sites` is the source site."""
    changes = (
        *_NEW_SITE,
        f"method={method}",
        f"old_data={os.pathsep.join(map(str, sites[:number]))}",
    )
    return Experiment(f"site-{number}-{method}", method, "adapt", sites[number], changes, teacher)


def paper_tables(
    kind: str, data: Path, new_sites: Sequence[Path], only: Sequence[str]
) -> list[ComparisonTable]:
    """The comparison of methods. Then, for each new site in turn, the ways of adapting to it."""
    rows = _methods(kind, data, only)
    tables, source = [ComparisonTable("methods", rows, rows[-1])], rows[-1]
    teachers = dict.fromkeys(("last-layer", "fine-tune", "distil"), source)
    for number, site in enumerate(new_sites, start=1):
        changes = (*_NEW_SITE, "draws_per_case=0")
        scratch = Experiment(f"site-{number}-scratch", "from scratch", source.recipe, site, changes)
        teachers = {m: _adapted(old, [data, *new_sites], number, m) for m, old in teachers.items()}
        tables.append(
            ComparisonTable(f"site-{number}", [scratch, *teachers.values()], teachers["distil"])
        )
    return tables


def sweep_table(
    kind: str, data: Path, new_sites: Sequence[Path], only: Sequence[str], sweep: str
) -> ComparisonTable:
    """One method at each value of `KEY=A,B,C`. With a new site, the method is adapting to it."""
    key, values = _key(sweep), [value.strip() for value in sweep.partition("=")[2].split(",")]
    if len(set(values)) < 2 or len(only) > 1 or len(new_sites) > 1:
        raise TrusError(
            "a sweep takes KEY=A,B with two values or more, one method and one new site"
        )
    # A swept setting may be one that pre-training shares, so each run pre-trains for itself.
    base = replace(_methods(kind, data, only)[-1], start=None)
    base = _adapted(base, [data, *new_sites], 1, "distil") if new_sites else base
    rows = [
        replace(
            base,
            name=checked_name(f"{base.name} {key}={value}"),
            label=value,
            changes=(*base.changes, f"{key}={value}"),
        )
        for value in dict.fromkeys(values)
    ]
    return ComparisonTable(f"sweep {base.name} {key}", rows, rows[0], key)


@dataclass(frozen=True)
class Comparison:
    folder: Path
    preset: Preset
    changes: list[str]
    """Settings as KEY=VALUE, each applied to every recipe that has it."""
    device: str = "auto"

    def run_of(self, experiment: Experiment) -> RunFolder:
        return RunFolder(self.folder / "runs" / experiment.name)

    def _changes(self, experiment: Experiment, swept: str) -> list[str]:
        own = find_recipe(experiment.recipe).settings
        asked = [change for change in self.changes if _key(change) in own]
        if experiment.name == "vicreg":
            asked += [c.replace("pretrain_", "", 1) for c in self.changes if "pretrain_" in _key(c)]
        return [*experiment.changes, *asked, *(c for c in experiment.changes if _key(c) == swept)]

    def run_training(
        self, tables: Sequence[ComparisonTable], parallel: int, tell: Callable[[str], None]
    ) -> list[str]:
        """Train what is not yet finished, and return a line for each run that failed."""
        swept = next((table.swept for table in tables if table.swept), "")
        experiments = list(dict.fromkeys(_with_starts(row for t in tables for row in t.rows)))
        known = {key for each in experiments for key in find_recipe(each.recipe).settings}
        if unknown := {_key(change) for change in self.changes} - known:
            raise TrusError(f"none of these recipes has the setting {', '.join(sorted(unknown))}")
        for each in experiments:  # Every mistake is found before any training.
            new_request(each.recipe, each.data, self.preset, self._changes(each, swept))
        threads = max((os.cpu_count() or 1) // parallel, 1) if parallel > 1 else 0
        futures: dict[Experiment, Future[None]] = {}

        def work(experiment: Experiment) -> None:
            if experiment.start and futures[experiment.start].exception():
                raise TrusError(
                    f"{experiment.name}: it needs {experiment.start.name}, which failed"
                )
            self._train(experiment, self._changes(experiment, swept), threads, tell)

        with ThreadPoolExecutor(parallel) as pool:
            try:
                for each in sorted(experiments, key=lambda each: len(list(_with_starts([each])))):
                    futures[each] = pool.submit(work, each)
                return [str(error) for future in futures.values() if (error := future.exception())]
            finally:
                pool.shutdown(cancel_futures=True)

    def _train(
        self, experiment: Experiment, changes: list[str], threads: int, tell: Callable[[str], None]
    ) -> None:
        run = self.run_of(experiment)
        if experiment.start:
            setting = "teacher" if experiment.recipe == "adapt" else "backbone"
            changes = [*changes, f"{setting}={self.run_of(experiment.start).path}"]
        request = new_request(experiment.recipe, experiment.data, self.preset, changes)
        with about(run.path):
            if begun := (run.path / "run.json").exists():
                if (run.request().settings, run.request().data) != (request.settings, request.data):
                    raise TrusError(
                        "it was begun with other settings or data; choose another --out"
                    )
                (history := RunHistory(run)).read()
                if history.state is State.FINISHED:
                    return
            tell(f"Training {experiment.name}")
            run.ask_for(request.model_copy(update={"device": self.device}), resume=begun)
            for _ in process.train(run, threads=threads):
                pass


def _with_starts(experiments: Iterable[Experiment]) -> Iterable[Experiment]:
    for experiment in experiments:
        yield from _with_starts([experiment.start] if experiment.start else [])
        yield experiment
