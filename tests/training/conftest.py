import pytest

from tests.training.tiny import tiny
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import RunFolder
from trusviewer.training.runner import run_training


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
