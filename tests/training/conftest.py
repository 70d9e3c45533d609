import numpy as np
import pytest

from tests.training.tiny import tiny
from trusviewer.formats.writing import write
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import RunFolder
from trusviewer.simulate.volumes import simulate_volume
from trusviewer.training.runner import run_training


@pytest.fixture(scope="session")
def simulated_volumes(made_once):
    """Coarser than the other tests', since measuring a barely trained model's surface is slow."""

    def write_all(folder):
        for number in range(1, 7):
            made = simulate_volume(np.random.default_rng([7, 0, number]), spacing_mm=1.6)
            write(folder / f"images/sim7-{number:05d}.nii.gz", made.volume)
            write(folder / f"masks/sim7-{number:05d}.nii.gz", made.mask)

    return made_once("coarse-volumes", write_all)


@pytest.fixture
def train(tmp_path):
    """Trains in this process, which saves the seconds that a child takes to start."""

    def run(recipe, data, *changes, name="run", fails=False, device="auto"):
        folder = RunFolder(tmp_path / name)
        request = new_request(recipe, data, Preset.COMPACT, [*tiny(recipe), *changes])
        folder.ask_for(request.model_copy(update={"device": device}), resume=False)
        finished = run_training(folder)
        if fails:
            assert not finished
            return folder.problems.read_text()
        assert finished, folder.problems.read_text()
        return folder

    return run
