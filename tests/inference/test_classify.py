import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import ndimage

from trusviewer.domain.errors import CancelledError, TrusError
from trusviewer.domain.needle import Needle
from trusviewer.evaluation.accuracy import core_accuracy
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.inference.card import TrainingData
from trusviewer.inference.classify import classify, prepare_rois
from trusviewer.inference.device import choose_device
from trusviewer.inference.model import DEFAULT_CORE_MODEL, Model
from trusviewer.inference.resize import resize_planes
from trusviewer.inference.weights import read_network, save_model
from trusviewer.nets.relevancy import relevancy
from trusviewer.nets.resnet import ResNet10
from trusviewer.simulate import cohort

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def model():
    return Model.find(DEFAULT_CORE_MODEL)


@pytest.fixture(scope="module")
def frame(simulated_cores):
    return replace(read(min((simulated_cores / "frames").iterdir())), needle=None)


def with_card(model, **changes):
    return replace(model, card=model.card.model_copy(update=changes))


def test_relevancy_by_hand():
    """Block 1: the heads give [[1, 0], [0, 2]] and [[0, 1], [1, 0]] once clipped, so their mean
    is [[.5, .5], [.5, 1]] and R = [[1.5, .5], [.5, 2]]. Block 2: the mean is [[0, 1], [0, 0]], so
    R = [[2, 2.5], [.5, 2]]. Its columns' means are 1.25 and 2.25, less 1/2 each.
    """
    half = torch.full((2, 2, 2), 0.5)
    first = torch.tensor([[[2.0, -2], [0, 4]], [[-6, 2], [2, 0]]])
    second = torch.tensor([[[0.0, 4], [0, 0]], [[0, -4], [0, 0]]])
    assert relevancy([half, half], [first, second]).tolist() == [0.75, 1.75]


def test_resizing_is_smoothed_mirrored_bilinear():
    roi = np.random.default_rng(0).normal(size=(445, 55))
    smooth = ndimage.gaussian_filter(roi, ((445 / 256 - 1) / 2, 0), mode="mirror")
    expected = ndimage.zoom(smooth, (256 / 445, 256 / 55), order=1, mode="mirror", grid_mode=True)
    assert np.allclose(resize_planes(torch.tensor(roi).float(), (256, 256)), expected, atol=1e-4)


def test_each_roi_is_normalised_alone_and_clipped():
    rois = torch.randn(3, 40, 20, generator=torch.Generator().manual_seed(0))
    rois[1], rois[2] = 1000 * rois[0] + 7, 5
    first, scaled, flat = prepare_rois(rois, (40, 20))
    assert (first.min(), first.max()) == (0, 1)
    assert torch.allclose(first, scaled, atol=1e-4)
    assert not flat.any()
    rois[0, 0, :2] = torch.tensor([30, 60])
    assert prepare_rois(rois, (40, 20))[0, 0, 0, :2].tolist() == [1, 1]


def test_the_bundled_model_meets_its_targets_on_unseen_patients(model, simulated_cores):
    scores = core_accuracy(simulated_cores, model, CPU)
    assert scores["refused"] == 0
    assert scores["auroc"] >= 0.85
    assert scores["map_auroc"] >= 0.75
    assert 0.5 < scores["auroc_interval"][0] < scores["auroc"] <= scores["auroc_interval"][1]
    assert 0 < scores["off_the_guide"] < scores["cores"]


def test_the_default_simulation_leaves_errors_of_both_kinds_to_analyse(model):
    cores = [pair for patient in range(6) for pair in cohort.patient_cores(2, patient)]
    truth = np.array([core.grade.significant for core, _ in cores])
    called = np.array(
        [classify(made.frame, model, CPU).cancer_probability >= 0.5 for _, made in cores]
    )
    assert (called & ~truth).any()
    assert (~called & truth).any()
    assert (called == truth).mean() > 0.5


def test_a_simulation_model_scores_no_real_frame(model, frame):
    with pytest.raises(TrusError, match=r"only on simulation.*trusviewer train"):
        classify(replace(frame, simulated=False), model, CPU)


def test_a_model_that_saw_real_cores_scores_real_frames(model, frame):
    real = with_card(model, trained_on=TrainingData(simulated=0, real=9, patients=3))
    score = classify(replace(frame, simulated=False), real, CPU)
    assert len(score.cancer) == len(score.benign) == 56
    assert "9 real cores" in score.card.credit


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"is_rf": False}, "RF frames only"),
        ({"needle": Needle((1, 1), (2, 2), 1)}, "covers no"),
        ({"spacing_mm": (0.09, 0.02)}, "no needle"),
        ({"spacing_mm": (0.09, 0.02), "needle": Needle((5, 5), (30, 9), 4)}, "trained on 0.09"),
        ({"pixels": np.zeros((1, 2504, 512))}, "no signal"),
        ({"pixels": np.full((1, 2504, 512), np.nan)}, "no signal"),
    ],
)
def test_a_score_is_refused_where_it_would_be_invented(model, frame, changes, reason):
    with pytest.raises(TrusError, match=reason):
        classify(replace(frame, **changes), model, CPU)


def test_untrained_positions_are_not_scored(model, frame):
    rows = [
        row if number != 3 else "." * 46 for number, row in enumerate(model.card.trained_positions)
    ]
    with pytest.raises(TrusError, match="1 of the needle's 56 ROIs"):
        classify(frame, with_card(model, trained_positions=rows), CPU)


def test_cancelling_stops_between_batches(model, frame):
    def cancel(fraction):
        raise CancelledError

    with pytest.raises(CancelledError):
        classify(frame, model, CPU, cancel)


def test_a_moved_needle_encodes_only_new_rois_and_another_frame_all(model, frame, monkeypatch):
    counts, early = [], ResNet10.early
    monkeypatch.setattr(
        ResNet10, "early", lambda net, rois: counts.append(len(rois)) or early(net, rois)
    )

    def scored(of):
        counts.clear()
        return classify(of, model, CPU), sum(counts)

    first = replace(frame, needle=Needle((40, 6), (20, 20), 4))
    moved = replace(frame, needle=Needle((40, 6.5), (20, 20.5), 4))
    before, _ = scored(first)
    reused, count = scored(moved)
    old, new = ({*map(tuple, each.bag.positions)} for each in (before, reused))
    assert 0 < count == len(new - old) < len(new) / 4
    assert scored(moved)[1] == 0
    assert scored(replace(moved, pixels=-moved.pixels))[1] == len(new)
    afresh, count = scored(moved)
    assert count == len(new)
    assert reused.cancer_probability == pytest.approx(afresh.cancer_probability, abs=1e-5)
    assert reused.cancer == pytest.approx(afresh.cancer, abs=1e-5)


def test_damaged_and_newer_models_are_refused(model, frame, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    (folder / "weights.safetensors").write_bytes(b"nonsense")
    with pytest.raises(TrusError, match="weights are damaged"):
        classify(frame, Model.find(tmp_path), CPU)
    (folder / "card.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(TrusError, match="needs a newer"):
        Model.find(folder)


@pytest.mark.parametrize(("cuda", "mps", "best"), [(1, 1, "cuda"), (0, 1, "mps"), (0, 0, "cpu")])
def test_the_device_order(monkeypatch, cuda, mps, best):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert (choose_device().type, choose_device("CPU").type) == (best, "cpu")
    with pytest.raises(TrusError, match="no device"):
        choose_device("cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_gives_the_cpus_score(model, frame):
    on_cpu, on_gpu = (classify(frame, model, torch.device(name)) for name in ("cpu", "cuda"))
    assert on_gpu.cancer_probability == pytest.approx(on_cpu.cancer_probability, abs=0.01)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_cuda_graph_gives_each_core_its_own_score():
    model, cuda = Model.find("trusformer-compact"), torch.device("cuda")
    frames = [replace(made.frame, needle=None) for _, made in cohort.patient_cores(7, 0)]
    for frame in frames:  # All on the guide, so the second is recorded and the rest are replayed.
        ours, expected = classify(frame, model, cuda), classify(frame, model, CPU)
        assert ours.cancer_probability == pytest.approx(expected.cancer_probability, abs=0.01)
        assert ours.cancer == pytest.approx(expected.cancer, abs=0.1 * expected.scale_top)


def test_a_version_1_card_still_scores(model, frame, tmp_path):
    shutil.copy(Path(__file__).parent / "version-1/card.json", tmp_path)
    shutil.copy(model.folder / "weights.safetensors", tmp_path)
    old, new = (classify(frame, each, CPU) for each in (Model.find(tmp_path), model))
    assert (old.card.format_version, old.cancer_probability) == (1, new.cancer_probability)


def test_an_roi_scale_model_is_offered_off_the_trained_positions(cli, model, frame, tmp_path):
    write(path := tmp_path / "core.nrrd", frame)
    narrow = model.card.model_copy(update={"trained_positions": ["#"]})
    save_model(tmp_path / "narrow", narrow, read_network(model).state_dict())
    refusal = cli("classify", path, "--model", tmp_path / "narrow").refusal()
    assert refusal.endswith("can score it: --model roi-compact")
    scored = cli("classify", path, "--model", "roi-compact", "--json").json
    assert scored["map"] == "ROI probability"
    each = [roi["cancer"] for roi in scored["rois"]]
    assert scored["cancer_probability"] == pytest.approx(np.mean(each), abs=1e-5)


def test_a_models_digest_follows_its_weights(model, tmp_path):
    network, digests = read_network(model), set()
    for bias in (0, 1):
        network.aggregator.head.bias.data.fill_(bias)
        save_model(tmp_path, model.card, network.state_dict())
        digests.add(Model.find(tmp_path).digest)
    assert len(digests) == 2
