"""Writes simulated data in the folder layouts that `train` reads."""

from functools import partial
from itertools import chain, islice
from pathlib import Path

from trusviewer.domain.core import Core
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.formats.tables.core_table import METADATA_FILE, write_cores
from trusviewer.formats.writing import write
from trusviewer.parallel import mapped
from trusviewer.simulate import cohort
from trusviewer.simulate.cores import HARD, Difficulty
from trusviewer.simulate.demo import DEMO_PATIENT, DemoPatient
from trusviewer.simulate.echoes import SimulatedCore
from trusviewer.simulate.volumes import ANY_SITE, Site

DEMO_SWEEP_FOLDER = Path("sweeps", DEMO_PATIENT)


def write_volume_folder(
    folder: Path, count: int, seed: int, progress: Progress = unwatched, site: Site = ANY_SITE
) -> None:
    list(mapped(partial(_write_volume, folder.absolute(), seed, site), range(count), 0.3, progress))


def write_frame_folder(folder: Path, count: int, seed: int, progress: Progress = unwatched) -> None:
    list(mapped(partial(_write_frame, folder.absolute(), seed), range(count), 0.02, progress))


def write_sweep_folder(folder: Path, count: int, seed: int, progress: Progress = unwatched) -> None:
    list(mapped(partial(_write_sweep, folder.absolute(), seed), range(count), 4, progress))


def write_core_folder(
    folder: Path,
    count: int,
    seed: int,
    progress: Progress = unwatched,
    difficulty: Difficulty = HARD,
) -> None:
    firsts = range(0, count, cohort.CORES_A_PATIENT)
    patients = mapped(
        partial(_write_patient, folder.absolute(), seed, count, difficulty), firsts, 0.7, progress
    )
    write_cores(folder / METADATA_FILE, list(chain.from_iterable(patients)))


def write_demo(folder: Path, progress: Progress = unwatched) -> None:
    patient, cores = DemoPatient(), []
    patient.sweep.write_frames(folder / DEMO_SWEEP_FOLDER, DEMO_PATIENT)
    for number, pair in enumerate(patient.cores()):
        progress(number / 12)
        cores.append(_write_core(folder, *pair))
    write_cores(folder / METADATA_FILE, cores)


def _write_volume(folder: Path, seed: int, site: Site, number: int) -> None:
    name, made = cohort.volume(seed, number, site)
    write(folder / "images" / f"{name}.nii.gz", made.volume)
    write(folder / "masks" / f"{name}.nii.gz", made.mask)


def _write_frame(folder: Path, seed: int, number: int) -> None:
    name, frame, mask = cohort.frame(seed, number)
    write(folder / "frames" / f"{name}.nrrd", frame)
    write(folder / "labels" / f"{name}.nrrd", mask)


def _write_sweep(folder: Path, seed: int, number: int) -> None:
    name, sweep = cohort.sweep(seed, number)
    sweep.write_frames(folder / name / "frames", name)
    sweep.write_labels(folder / name / "labels")


def _write_patient(
    folder: Path, seed: int, count: int, difficulty: Difficulty, first: int
) -> list[Core]:
    made = cohort.patient_cores(seed, first // cohort.CORES_A_PATIENT, difficulty)
    return [_write_core(folder, *pair) for pair in islice(made, count - first)]


def _write_core(folder: Path, core: Core, made: SimulatedCore) -> Core:
    write(folder / "frames" / f"{core.core_id}.nrrd", made.frame)
    write(folder / "labels" / f"{core.core_id}.nrrd", made.mask)
    return core
