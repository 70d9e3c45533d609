"""Writes simulated data in the folder layouts that `train` reads."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.formats.core_table import METADATA_FILE, write_cores
from trusviewer.formats.writing import write
from trusviewer.simulate import cohort
from trusviewer.simulate.cores import SimulatedCore


def write_volume_folder(
    folder: Path, count: int, seed: int, progress: Progress = unwatched
) -> None:
    for number, (name, made) in enumerate(islice(cohort.volumes(seed), count)):
        progress(number / count)
        write(folder / "images" / f"{name}.nii.gz", made.volume)
        write(folder / "masks" / f"{name}.nii.gz", made.mask)


def write_core_folder(folder: Path, count: int, seed: int, progress: Progress = unwatched) -> None:
    _write_cores(folder, islice(cohort.cores(seed), count), count, progress)


def write_demo(folder: Path, progress: Progress = unwatched) -> None:
    made = cohort.demo_volume()
    write(folder / "images" / f"{cohort.DEMO_PATIENT}.nii", made.volume)
    _write_cores(folder, cohort.demo_cores(made.gland), 12, progress)


def _write_cores(
    folder: Path, made: Iterable[tuple[Core, SimulatedCore]], count: int, progress: Progress
) -> None:
    cores: list[Core] = []
    for core, simulated in made:
        progress(len(cores) / count)
        name = f"{core.core_id}.nrrd"
        write(folder / "frames" / name, simulated.frame)
        write(folder / "labels" / name, simulated.mask)
        cores.append(core)
    write_cores(folder / METADATA_FILE, cores)
