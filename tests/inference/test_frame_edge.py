"""A whole-frame model refuses frames that have the probe on another edge than its own had."""

from dataclasses import replace

import numpy as np
import platformdirs
import pytest

from tests.bmode_cores import bmode_frame, sweep_with_a_patch, trained, write_cores
from trusviewer import api
from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import unwatched
from trusviewer.inference.frame_edge import TurnedFrameError, check_edge, learn_edge
from trusviewer.inference.map_frame import prepare_frame
from trusviewer.inference.model import Model
from trusviewer.inference.sweep_heatmap import map_sweep
from trusviewer.simulate.frames import simulate_frame


@pytest.fixture(scope="module")
def frames():
    rng = np.random.default_rng(0)
    return [prepare_frame(simulate_frame(rng)[0], 0.24)[0, 0].numpy() for _ in range(40)]


def refusals(frames, edge):
    count = 0
    for frame in frames:
        try:
            check_edge(frame, edge, "m")
        except TurnedFrameError:
            count += 1
    return count


def test_unseen_frames_pass_as_they_are_or_mirrored_but_not_turned(frames):
    edge, unseen = learn_edge(frames[:30]), frames[30:]
    assert refusals([*unseen, *map(np.fliplr, unseen)], edge) == 0
    for turn, least in ((np.flipud, 9), (np.rot90, 6)):
        assert refusals(map(turn, unseen), edge) >= least


def test_a_model_that_learned_from_both_edges_takes_both(frames):
    both = [np.flipud(frame) if n % 2 else frame for n, frame in enumerate(frames)]
    assert learn_edge(both) is None


def fading(seed, cancer):
    """A test frame whose echoes weaken with depth, so that it has a way up."""
    frame = bmode_frame(seed, cancer)
    gain = np.linspace(1, 0.6, frame.shape[0])[:, None]
    return replace(frame, pixels=(frame.pixels * gain).astype(np.uint8))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edge")
    with pytest.MonkeyPatch.context() as patch:  # Training makes a key in the user's data folder.
        patch.setattr(platformdirs, "user_data_path", lambda name, **_: folder / name)
        patch.setattr("tests.bmode_cores.bmode_frame", fading)
        cores = write_cores(folder / "cores", 36)
        return Model.find(trained(cores, folder / "run", "test_share=0.1"))


def test_a_trained_model_refuses_a_flipped_frame(model):
    for cancer in (False, True):
        frame = fading(99, cancer)
        assert api.heatmap(frame, model).cells.size
        with pytest.raises(TrusError, match=r"not scored: it seems to be upside down"):
            api.heatmap(replace(frame, pixels=frame.pixels[:, ::-1]), model)


@pytest.mark.parametrize("flipped", [3, 20])
def test_a_sweep_goes_by_most_of_its_frames(model, tmp_path, flipped):
    sweep, frame = api.open(sweep_with_a_patch(tmp_path / "p")).sweep, fading(99, True)
    upside_down = iter([True] * flipped)

    def map_frame(_, given):
        flip = given is model and next(upside_down, False)
        return api.heatmap(replace(frame, pixels=frame.pixels[:, :: -1 if flip else 1]), given)

    if flipped < len(sweep) / 2:
        assert len(map_sweep(sweep, Clinical(), model, map_frame, unwatched).cells) == len(sweep)
    else:
        with pytest.raises(TurnedFrameError, match=r"same edge as theirs$"):
            map_sweep(sweep, Clinical(), model, map_frame, unwatched)
