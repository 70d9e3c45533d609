"""Training on B-mode: the whole-frame recipe, its encoders, and the ROI and bag recipes."""

import math
import os
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tests.bmode_cores import QUICK, bmode_frame, trained, write_cores, write_encoder
from tests.formats.test_optimum import BENIGN, CANCER, write_core
from trusviewer import api
from trusviewer.cli.output import report_error
from trusviewer.domain.needle import Needle
from trusviewer.domain.volume import Mask
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.inference.model import Model
from trusviewer.jobs.results import trials_of
from trusviewer.nets.encoders import ResNet
from trusviewer.nets.heatmap import involvement_loss, resized


def test_the_involvement_loss_is_the_published_formula():
    cells, region = torch.tensor([[0.2, 0.8, 0.5]]), torch.tensor([[1.0, 3.0, 0.0]])
    p, entropy = 0.65, -(0.2 * math.log(0.2) + 0.8 * math.log(0.8))
    wanted = -0.4 * math.log(p) - 0.6 * math.log(1 - p) + 0.01 * entropy
    assert float(involvement_loss(cells.logit(), region, 0.4, 0.01)) == pytest.approx(wanted)
    assert involvement_loss(torch.full((1, 3), -200.0), region, 1.0, 0.01).isfinite()


@torch.no_grad()
def test_a_resnets_features_lie_over_what_they_show():
    encoder, grey = ResNet(1, (1, 1, 1, 1), False).eval(), torch.full((1, 1, 512, 512), 0.5)
    for weight in encoder.parameters():
        if weight.ndim == 4:  # Each layer is then a blur, which moves nothing.
            weight.fill_(1 / weight[0].numel())
    spotted = grey.clone()
    spotted[..., 208:272, 256:320] = 0.6
    for plain, lit in zip(encoder(grey), encoder(spotted), strict=True):
        gain = resized(lit - plain, (512, 512))[0, 0]
        middle = [float(gain.sum(1 - n) @ torch.arange(512.0) / gain.sum()) for n in (0, 1)]
        assert middle == pytest.approx([239.5, 287.5], abs=2)


def test_a_needle_too_small_for_a_roi_is_left_out_and_counted(train, tmp_path):
    cores = write_cores(tmp_path / "cores", 8)
    write(cores / "frames/c02.nrrd", bmode_frame(2, False, Needle((9, 9), (11, 9), 2)))
    run = train("roi-supervised", cores, "folds=2", "validation_share=0")
    cards = [trial.card for trial in trials_of(run)]
    assert "1 core cannot be trained on or scored" in cards[0].notes
    assert sum(card.test["refused"] for card in cards) == 1


def test_the_heatmap_recipe_learns_and_its_card_says_what_it_scores(heatmap_runs):
    card = Model.find(heatmap_runs.clinical).card
    assert (card.signal, card.sizes.covariates) == ("bmode", ("psa", "age"))
    assert Model.find(heatmap_runs.plain).card.test["auroc"] == 1
    summary = api.evaluate_cores(heatmap_runs.cores, heatmap_runs.clinical).summary
    assert summary["auroc"] == card.test["auroc"]


@pytest.mark.parametrize("recipe", ["roi-supervised", "attention-mil", "trusformer-compact"])
def test_a_roi_recipe_trains_on_bmode_and_then_refuses_rf(train, heatmap_runs, recipe):
    model = Model.find(train(recipe, heatmap_runs.cores).path)
    assert model.card.signal == "bmode"
    assert 0 < api.classify(bmode_frame(50, True), model).cancer_probability < 1
    with pytest.raises(api.TrusError, match="scores B-mode frames only"):
        api.classify(replace(bmode_frame(50, True), is_rf=True), model)


def test_the_optimum_layout_trains_with_its_psa_and_age(train, tmp_path):
    for n in range(6):
        write_core(tmp_path / "data", f"UA-{n}", "1", n, CANCER if n % 2 else BENIGN)
    run = train("frame-heatmap", tmp_path / "data", *QUICK, "psa=true", "age=true")
    card = Model.find(run.path).card
    assert (card.trained_on.real, card.test["cores"], card.threshold) == (4, 2, 0.2)


def test_a_heatmap_model_of_simulation_maps_no_real_frame(train, tmp_path):
    for path in write_cores(tmp_path / "cores", 6).glob("frames/*"):
        write(path, replace(read(path), simulated=True))
    run, frame = train("frame-heatmap", tmp_path / "cores", *QUICK), bmode_frame(50, True)
    api.heatmap(replace(frame, simulated=True), run.path)
    with pytest.raises(api.TrusError, match="trained only on simulation"):
        api.heatmap(frame, run.path)


@pytest.mark.parametrize("kind", ["resnet", "dinov2"])
def test_an_encoder_starts_from_a_folder_whose_path_stays_out_of_the_card(
    train, heatmap_runs, tmp_path, kind
):
    folder = write_encoder(tmp_path / "Smith", kind)
    run = train("frame-heatmap", heatmap_runs.cores, *QUICK, f"backbone={folder}")
    given, kept = (
        load_file(folder / "model.safetensors"),
        load_file(run.model / "weights.safetensors"),
    )
    shared = [key for key in given if f"encoder.{key}" in kept]
    assert len(shared) == len(given) - 1
    assert all(
        torch.allclose(given[k].float(), kept[f"encoder.{k}"].float(), atol=2e-3) for k in shared
    )
    assert "Smith" not in (run.model / "card.json").read_text()


def test_the_hub_is_asked_only_for_a_name_that_was_given_and_without_telemetry(
    train, heatmap_runs, tmp_path, monkeypatch
):
    folder, asked = write_encoder(tmp_path / "fetched"), []

    def download(name, **_):
        asked.append((name, os.environ["HF_HUB_DISABLE_TELEMETRY"]))
        if name != "lab/encoder":
            raise ConnectionError
        return folder

    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    data = "frame-heatmap", heatmap_runs.cores, *QUICK
    train(*data, name="random")
    assert not asked
    run = train(*data, "backbone=lab/encoder", name="named")
    api.heatmap(bmode_frame(0, True), run.path)
    assert asked == [("lab/encoder", "1")]
    assert Model.find(run.path).card.started_from == "lab/encoder"
    assert "could not be fetched" in train(*data, "backbone=lab/other", fails=True)


def test_each_fault_in_the_data_has_a_line_and_a_way_out(train, tmp_path, capfd):
    for n, facts in enumerate(({"GG": 7}, {"psa": None}, {"widthMm": 3.6, "heightMm": 3})):
        write_core(tmp_path / "data", f"UA-{n}", "1", n, CANCER | facts)
    refusal = train("frame-heatmap", tmp_path / "data", *QUICK, "psa=true", fails=True)
    capfd.readouterr()
    report_error(refusal)
    count, grade, psa, size = capfd.readouterr().err.splitlines()
    assert "3 problems" in count
    assert "info.json" in grade
    assert "train with psa=false" in psa
    assert "as if sized in cm" in size


def test_a_heatmaps_limit_on_pixel_size_is_that_of_its_training_frames(train, heatmap_runs):
    run = train("frame-heatmap", heatmap_runs.cores, *QUICK, "pixel_mm=0.8")
    with pytest.raises(api.TrusError, match=r"learned from detail of 0\.4 mm"):
        api.heatmap(replace(bmode_frame(0, True), spacing_mm=(0.7, 0.7)), run.path)


def test_a_needle_that_missed_the_gland_is_left_out_and_stops_nothing(tmp_path):
    cores, grid = write_cores(tmp_path / "cores", 8), bmode_frame(0, False).grid
    elsewhere = np.zeros(grid.shape_zyx, bool)
    elsewhere[0, 50:, 60:] = True
    for name in ("c00", "c01"):
        write(cores / "labels" / f"{name}.nrrd", Mask(elsewhere, grid))
    card = Model.find(trained(cores, tmp_path / "run", "test_share=0")).card
    assert card.trained_on.real == 6
    assert "Left out: 2 cores whose needle lies outside the gland's outline." in card.notes
