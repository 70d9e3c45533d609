"""Carries out a run: takes its devices, trains each seed and fold, and reports how that ended."""

from contextlib import nullcontext
from dataclasses import replace
from itertools import compress, product

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments.lightning import LightningEnvironment

from trusviewer.domain.errors import TrusError, is_out_of_memory, one_line
from trusviewer.faults import explain
from trusviewer.formats.masks.mask_choices import choosing
from trusviewer.inference.device import choose_device, fast_at_bfloat16
from trusviewer.jobs.recipes import find_recipe
from trusviewer.jobs.request import RunRequest
from trusviewer.jobs.run import TRAINER, RunFolder
from trusviewer.training.job import Job


def run_training(run: RunFolder, cluster: bool = False) -> bool:
    """Return whether the run finished. With `cluster`, a scheduler has started every process."""
    try:
        request = run.request()
        fabric = _launch(request, cluster)
        job = Job(run, request, fabric, find_recipe(request.recipe), request.settings, run.path)
        claim = run.claimed(TRAINER) if fabric.is_global_zero else nullcontext()
        with claim, choosing(request.segments):
            for trial in _trials(job):
                trial.train()
            job.report("done")
    except TrusError as error:
        run.refuse(str(error))
    except Exception as error:
        if run.stop_mark.exists():  # Another process saw the mark first, and left the group.
            return False
        words = explain(error)
        if is_out_of_memory(error):
            run.refuse(
                "training ran out of memory; try a smaller batch_size, or the compact preset"
            )
        else:
            run.refuse(f"the trainer crashed ({one_line(error)[:300]}): {words}")
    else:
        return True
    return False


def _launch(request: RunRequest, cluster: bool) -> Fabric:
    device, count = choose_device(request.device), request.devices
    limit = {"cuda": torch.cuda.device_count(), "mps": 1}.get(device.type, count)
    if count > limit or (count > 1 and device.index is not None):
        raise TrusError(f"{count} devices were asked for, and {device} does not have that many")
    if request.nodes > 1 and not cluster:
        raise TrusError("several nodes need a scheduler; see trainers/slurm.sbatch")
    fabric = Fabric(
        accelerator=device.type,
        devices=count if device.index is None else [device.index],
        num_nodes=request.nodes,
        strategy="ddp" if count * request.nodes > 1 else "auto",
        precision="bf16-mixed" if fast_at_bfloat16(device) else "32-true",
        plugins=None if cluster else LightningEnvironment(),
    )
    fabric.launch()
    return fabric


def _trials(job: Job) -> list[Job]:
    first, repeats, folds = job.settings.seed, job.settings.repeats, job.settings.folds
    plan = list(product(range(first, first + repeats), range(folds)))
    varying = repeats > 1, folds > 1
    return [
        replace(
            job,
            values=job.values | {"seed": seed},
            fold=fold,
            folder=job.run.trial(seed, fold) if number else job.folder,
            part=", ".join(compress([f"seed {seed}", f"fold {fold + 1}"], varying)),
            later_trials=len(plan) - number - 1,
        )
        for number, (seed, fold) in enumerate(plan)
    ]
