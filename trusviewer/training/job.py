"""What a program in trainers/ is handed: its request, its devices, and a way to report."""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

import torch
from lightning_fabric import Fabric
from pydantic import TypeAdapter

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.formats.documents import validated
from trusviewer.inference.card import Card
from trusviewer.inference.device import choose_device, fast_at_bfloat16
from trusviewer.inference.weights import save_model
from trusviewer.jobs.run import RunFolder

C = TypeVar("C", bound=Card)


class Job:
    def __init__(self, run: RunFolder) -> None:
        self.run, self.request = run, run.request()
        self.settings: dict[str, Any] = dict(self.request.settings)
        device, count = choose_device(self.request.device), self.request.devices
        limit = {"cuda": torch.cuda.device_count(), "mps": 1}.get(device.type, count)
        if count > limit or (count > 1 and device.index is not None):
            raise TrusError(f"{count} devices were asked for, and {device} does not have that many")
        self.fabric = Fabric(
            accelerator=device.type,
            devices=count if device.index is None else [device.index],
            strategy="ddp" if count > 1 else "auto",
            precision="bf16-mixed" if fast_at_bfloat16(device) else "32-true",
        )
        self.fabric.launch()
        torch.manual_seed(self.settings["seed"])

    def report(self, event: str, **fields: object) -> None:
        if self.fabric.is_global_zero:
            self.run.report(event, **fields)

    def progress(self, stage: str) -> Progress:
        """A `Progress` that reports at most once a second."""
        last = -1.0

        def report(fraction: float) -> None:
            nonlocal last
            if time.monotonic() - last >= 1:
                last = time.monotonic()
                self.report("progress", stage=stage, fraction=round(fraction, 3))

        return report

    def card(self, kind: type[C], **fields: object) -> C:
        """The card of the model to come. Making it first checks the settings that it holds."""
        run = {"name": self.run.path.name, "recipe": self.request.recipe, "settings": self.settings}
        untrained = {"trained_on": {"simulated": 0, "real": 0, "patients": 0}}
        return validated(TypeAdapter(kind), run | untrained | fields)

    def save(self, card: Card, weights: dict[str, torch.Tensor], **results: object) -> None:
        if self.fabric.is_global_zero:
            save_model(self.run.model, card.model_copy(update=results), weights)


def run_program(program: Callable[[Job], None]) -> None:
    """The `main` of a trainer, whose one argument is its run folder."""
    run = RunFolder(Path(sys.argv[1]).resolve())
    try:
        job = Job(run)
        with run.claimed() if job.fabric.is_global_zero else nullcontext():
            program(job)
        job.report("done")
    except (MemoryError, torch.OutOfMemoryError):
        run.report("error", message="training ran out of memory; try a smaller batch_size")
        sys.exit(1)
    except TrusError as error:
        run.report("error", message=str(error))
        sys.exit(1)
