"""Small cohorts whose right answers are known."""

import shutil
from dataclasses import replace

import numpy as np

from tests.phantoms import oblique_grid
from trusviewer.domain.core import SITES, Core
from trusviewer.domain.pathology import Grade
from trusviewer.domain.volume import Mask
from trusviewer.formats.documents import write_document
from trusviewer.formats.tables.core_table import read_cores, write_cores
from trusviewer.formats.writing import write
from trusviewer.inference.card import CARD_FILE
from trusviewer.inference.model import Model
from trusviewer.inference.patients import SeenPatients


def tabled_cores(patients=30, seed=0):
    """Four cores a patient, in three centres."""
    rng, cores = np.random.default_rng(seed), []
    for patient in range(patients):
        centre = ("North", "East", "West")[patient % 3]
        for site in SITES[:4]:
            grade = Grade.parse(rng.choice(["Benign", "Benign", "3+3", "3+4", "4+4"]))
            share = float(rng.choice([10, 40, 41, 90])) if grade.cancer else None
            cores.append(Core(f"P{patient}_{site}", f"P{patient}", centre, site, grade, share))
    return cores


def noisy_scores(cores, seed=0, skill=0.3):
    """Rounded, so that many tie."""
    truth = np.array([bool(core.grade and core.grade.significant) for core in cores])
    return (np.random.default_rng(seed).random(len(cores)) * (1 - skill) + skill * truth).round(2)


def write_scores(path, cores, scores):
    rows = (f"{core.core_id},{score}\n" for core, score in zip(cores, scores, strict=True))
    path.write_text("core_id,score\n" + "".join(rows))
    return path


def tabled_cohort(folder, cores):
    write_cores(folder / "cohort" / "metadata.csv", cores)
    return folder / "cohort"


def framed_cohort(folder, simulated_cores, cores):
    """Some of the simulated frames, under a table of the caller's."""
    for core in cores:
        for kind in ("frames", "labels"):
            (folder / "cohort" / kind).mkdir(parents=True, exist_ok=True)
            shutil.copy(simulated_cores / kind / f"{core.core_id}.nrrd", folder / "cohort" / kind)
    return tabled_cohort(folder, cores)


def cores_of(folder):
    return list(read_cores(folder / "metadata.csv").cores)


def model_that_saw(folder, name, marks):
    model = Model.find(name)
    shutil.copytree(model.folder, folder)
    changes = {"name": folder.name, "seen": SeenPatients(salt="a test").adding(marks)}
    write_document(folder / CARD_FILE, model.card.model_copy(update=changes))
    return folder


def block(z=(3, 9), y=(8, 20), x=(4, 14), grid=None):
    """On voxels of 0.21 x 0.5 x 1.25 mm, with the base toward the last slice."""
    grid = grid or oblique_grid()
    inside = np.zeros(grid.shape_zyx, bool)
    inside[slice(*z), slice(*y), slice(*x)] = True
    return Mask(inside, grid)


def write_masks(folder, masks, **grid_changes):
    for name, mask in masks.items():
        ending = "" if "." in name else ".nii.gz"
        write(folder / f"{name}{ending}", replace(mask, grid=replace(mask.grid, **grid_changes)))
    return folder
