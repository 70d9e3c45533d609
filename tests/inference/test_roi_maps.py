"""A TRUSformer's maps: what they hold, how they compare between cores, and what was stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from trusviewer.domain.needle import Needle
from trusviewer.domain.pathology import Grade
from trusviewer.formats.writing import write
from trusviewer.inference.classify import classify
from trusviewer.inference.model import DEFAULT_CORE_MODEL, Model
from trusviewer.inference.tasks.core import CORE
from trusviewer.nets.trusformer import NO_POSITION, TRUSformer
from trusviewer.simulate.echoes import MAP_X_MM, MAP_Z_MM, CoreMaps, Tissue, core_from_maps
from trusviewer.simulate.scanner import Scanner

CPU = torch.device("cpu")
STORED = Path(__file__).parent / "version-2"


def cancer_left_of(edge_mm):
    """A frame of gland, with a level needle from 5 to 41 mm."""
    rng, across = np.random.default_rng(3), MAP_X_MM + 0 * MAP_Z_MM
    maps = CoreMaps(across - 99, across - edge_mm, Grade.parse("4+4"), Needle((5, 12), (41, 12), 4))
    return core_from_maps(rng, Scanner.random(rng), Tissue.random(rng), maps).frame


@pytest.fixture(scope="module")
def half():
    return cancer_left_of(23)


@pytest.fixture(scope="module")
def model():
    return Model.find(DEFAULT_CORE_MODEL)


def test_the_map_shows_where_cancer_is_on_one_scale_for_all_cores(model, half):
    frames = cancer_left_of(-9), half, cancer_left_of(99)
    benign, partly, whole = (classify(frame, model, CPU) for frame in frames)
    assert {each.scale_top for each in (benign, partly, whole)} == {1}
    assert benign.cancer.mean() < 0.3
    assert whole.cancer.mean() > 0.7
    columns = partly.bag.positions[:, 1]
    assert partly.cancer[columns <= 17].mean() > 0.7
    assert partly.cancer[columns >= 23].mean() < 0.3


def small_network():
    torch.manual_seed(0)
    network = TRUSformer(backbone_width=1, width=8, blocks=2, heads=2, mlp_width=8).eval()
    return network, torch.randn(3, 8), torch.tensor([[0, 1], [5, 2], [27, 45]])


def test_an_rois_probability_is_the_score_of_a_bag_that_holds_only_it():
    network, features, positions = small_network()
    alone = [network.read(features[[n]], positions[[n]]).log_probabilities for n in range(3)]
    each = torch.stack(network.roi_probabilities(features, positions), dim=1)
    assert torch.allclose(each, torch.stack(alone).exp(), atol=1e-6)


def test_a_hidden_position_is_an_embedding_of_zeros():
    network, features, positions = small_network()
    hidden = positions.clone()
    hidden[1] = NO_POSITION
    expected = network.read(features, hidden).pooled
    assert not torch.allclose(network.read(features, positions).pooled, expected)
    network.aggregator.position_table.data[5, 2] = 0
    assert torch.equal(network.read(features, positions).pooled, expected)


def test_the_json_and_the_study_hold_the_probabilities_and_the_relevancy(
    cli, model, half, tmp_path
):
    write(tmp_path / "core.nrrd", half)
    result, score = (
        cli("classify", tmp_path / "core.nrrd", "--json").json,
        classify(half, model, CPU),
    )
    assert result["map"] == "ROI probability"
    assert [roi["cancer"] + roi["benign"] for roi in result["rois"]] == pytest.approx(
        np.ones(len(score.cancer))
    )
    given = [[roi[f"{kind}_relevancy"] for roi in result["rois"]] for kind in ("benign", "cancer")]
    assert np.allclose(given, score.relevancy, rtol=1e-3, atol=0)
    facts = json.loads(json.dumps(CORE.pack(score, half)[0]))
    again = CORE.unpack((facts, b""), half)
    assert (again.map_name, again.as_relevancy.map_name) == ("ROI probability", "relevancy")
    assert np.array_equal(again.cancer, score.cancer)
    assert np.array_equal(again.as_relevancy.cancer, score.relevancy[1])


def test_a_score_stored_with_only_relevancy_is_never_shown_as_probabilities(half):
    facts = json.loads((STORED / "stored-score.json").read_text())
    score = CORE.unpack((facts, b""), half)
    assert (score.map_name, score.shows_probabilities) == ("relevancy", False)
    assert score.cancer_probability == facts["cancer_probability"]
    assert score.scale_top == pytest.approx(max(facts["cancer"]))


def with_stored_card(kind, folder):
    shutil.copy(STORED / f"{kind}-card.json", folder / "card.json")
    shutil.copy(Model.find(f"{kind}-compact").folder / "weights.safetensors", folder)
    return Model.find(folder)


@pytest.mark.parametrize("kind", ["trusformer", "roi"])
def test_a_version_2_card_still_scores(kind, half, tmp_path):
    old, new = with_stored_card(kind, tmp_path), Model.find(f"{kind}-compact")
    assert old.card.seen.hashes
    assert len({classify(half, each, CPU).cancer_probability for each in (old, new)}) == 1
