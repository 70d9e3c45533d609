"""Writes some of a cohort's cases as a folder that `train` reads. Runs on a worker thread."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Mask
from trusviewer.evaluation.cohort import Cohort, CohortCase
from trusviewer.evaluation.cores.cohort import CoreSubject
from trusviewer.evaluation.cores.reading import read_frame, read_gland
from trusviewer.evaluation.frames.cohort import FrameSubject
from trusviewer.evaluation.frames.reading import OutlinedFrames, read_outlined
from trusviewer.evaluation.glands.cohort import GlandSubject
from trusviewer.evaluation.glands.scoring import read_volume
from trusviewer.export.blanking import without_identity
from trusviewer.formats.reading import read_outline
from trusviewer.formats.tables.case_table import CASES_FILE
from trusviewer.formats.tables.core_table import METADATA_FILE, write_cores
from trusviewer.formats.tables.sheets import write_table
from trusviewer.formats.writing import write
from trusviewer.session.analysis.exports import new_folder


def _trainable(subject: CohortCase) -> bool:
    if isinstance(subject, CoreSubject):
        labelled = bool(subject.core.grade and subject.core.grade.significant is not None)
    else:
        labelled = isinstance(subject, GlandSubject) and not subject.fault
    return labelled and subject.entry.trainable and subject.entry.source is not None


def write_training_set(
    folder: Path, cohort: Cohort[CohortCase], rows: Sequence[int], progress: Progress = unwatched
) -> int:
    """Return how many cases were written: those with an image and a truth, and not held back.

    Patients keep their ids, so that the new model knows them when it is analysed in its turn.
    """
    usable = [row for row in rows if _trainable(cohort.subjects[row])]
    if not usable:
        raise TrusError("none of these cases can be trained on; each needs its image and its truth")
    cores, cases, outlined = [], [], lru_cache(maxsize=1)(read_outlined)
    with new_folder(folder, cohort.folder) as scratch:
        for number, row in enumerate(usable):
            progress(number / len(usable))
            entry, name = cohort.subjects[row].entry, f"case{row + 1:06d}"
            if isinstance(subject := cohort.subjects[row], FrameSubject):
                _write_frame(scratch, name, subject, outlined(entry))
                # The frames of a cine must stay on one side of a split.
                cases.append({"case": name, "patient_id": entry.patient or subject.image_key[:16]})
            elif entry.core:
                frame = read_frame(entry)
                write(
                    scratch / "frames" / f"{name}.nrrd",
                    replace(frame, pixels=frame.pixels[0][None]),
                )
                core = replace(entry.core, core_id=name, track_lps=None)
                cores.append(replace(core, **asdict(entry.clinical)))
                if entry.outline and read_gland(entry, frame) is not None:
                    gland = read_outline(entry.outline, frame)
                    grid = replace(gland.grid, size_xyz=(*gland.grid.size_xyz[:2], 1))
                    write(scratch / "labels" / f"{name}.nrrd", Mask(gland.inside_zyx[:1], grid))
            elif entry.source and entry.outline:
                volume = read_volume(entry.source)
                write(scratch / "images" / f"{name}.nii.gz", volume)
                write(scratch / "masks" / f"{name}.nii.gz", read_outline(entry.outline, volume))
                if entry.patient:
                    cases.append({"case": name, "patient_id": entry.patient})
        if cores:
            write_cores(scratch / METADATA_FILE, cores)
        if cases:
            write_table(scratch / CASES_FILE, cases)
    return len(usable)


def _write_frame(
    folder: Path, name: str, subject: FrameSubject, case: OutlinedFrames | None
) -> None:
    if case is None or case.fingerprint != subject.image_key or subject.truth is None:
        raise TrusError(f"{subject.entry.name} has changed since it was scored; analyse again")
    if case.scale_assumed:
        raise TrusError(f"{subject.entry.name} has no pixel size; train on its own folder")
    still = replace(case.whole, pixels=case.whole.pixels[subject.time_index or 0][None])
    write(folder / "frames" / f"{name}.nrrd", without_identity(still))
    write(folder / "labels" / f"{name}.nrrd", Mask(subject.truth.inside, still.grid))
