import json
import shutil
import tracemalloc
from dataclasses import replace
from functools import partial
from statistics import median
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from trusviewer.domain.errors import NoGlandError, TrusError
from trusviewer.domain.needle import Needle
from trusviewer.domain.plurals import count_of
from trusviewer.domain.progress import unwatched
from trusviewer.evaluation.accuracy import gland_accuracy
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.inference.bags import UntrainedPositionError
from trusviewer.inference.classify import classify
from trusviewer.inference.model import Model
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.segment import segment
from trusviewer.inference.weights import read_network, save_model
from trusviewer.jobs.history import RunHistory
from trusviewer.jobs.recipes import recipes
from trusviewer.jobs.results import summary, trials_of
from trusviewer.jobs.settings import RULES
from trusviewer.nets.gland import GlandNetwork
from trusviewer.nets.trusformer import TRUSformer
from trusviewer.simulate.folders import write_volume_folder
from trusviewer.training.cores import load_core
from trusviewer.training.dataset import load_examples

CPU = torch.device("cpu")
MAPS = {
    **dict.fromkeys(["trusformer", "trusformer-compact"], "ROI probability"),
    **dict.fromkeys(["attention-mil", "gated-mil"], "attention weight"),
    **dict.fromkeys(
        ["qus-lda", "vicreg", "roi-supervised", "edl-coteaching", "ssl-linear", "ssl-finetune"],
        "ROI probability",
    ),
}
GLAND_RECIPES = [
    *("coorddr-unet", "coorddr-unet-2d", "coorddr-unet-3d", "unet", "unet-2d", "unet-3d"),
    *("attention-unet", "nested-unet", "dr-unet", "dafnet", "gland-compact"),
]


def weights(folder):
    return load_file(folder / "weights.safetensors")


def changed(first, second):
    return {key for key in first if not torch.equal(first[key].float(), second[key].float())}


def test_every_recipe_is_listed_with_the_papers_defaults(cli):
    listed = {each["name"]: each["settings"] for each in cli("train", "--list", "--json").json}
    assert listed.keys() == {
        *MAPS,
        *GLAND_RECIPES,
        "adapt",
        "adapt-frames",
        "frame-heatmap",
        "frame-outline",
    }
    epochs = [listed[name]["epochs"] for name in ("vicreg", "trusformer", "coorddr-unet")]
    assert (epochs, listed["adapt"]["distillation"]) == ([200, 70, 500], 0.2)
    assert {key for each in listed.values() for key in each} == RULES.keys()
    assert all(each.compact.keys() <= each.settings.keys() for each in recipes().values())
    assert "Lambda" in cli("train", "adapt", "--list").out


@pytest.mark.parametrize("recipe", MAPS)
def test_a_core_recipe_yields_a_model_that_scores(train, simulated_cores, recipe):
    run = train(recipe, simulated_cores)
    model = Model.find(run.path)
    scores = [classify(read(p), model, CPU) for p in sorted(simulated_cores.glob("frames/*"))[:6]]
    assert all(
        0 < s.cancer_probability < 1 and len(s.cancer) == len(s.bag.positions) for s in scores
    )
    assert model.card.map_name == MAPS[recipe]
    test = model.card.test
    assert test["filtered_cores"] <= test["cores"] == 12
    assert test["refused"] == 0
    assert run.sample.exists()
    texts = (path.read_text() for path in run.path.rglob("*.json*") if path.name != "run.json")
    assert "SIM7" not in "".join(texts)


def test_a_position_that_training_never_visits_is_zero_or_else_refused(train, simulated_cores):
    plain, hiding = (
        Model.find(
            train("trusformer-compact", simulated_cores, f"position_dropout={on}", name=on).path
        )
        for on in ("false", "true")
    )
    visited = np.array([list(row) for row in plain.card.trained_positions]) == "#"
    learnt = weights(hiding.folder)["aggregator.position_table"].any(dim=2).numpy()
    assert learnt.any()
    assert not learnt[~visited].any()

    frame = read(min(simulated_cores.glob("frames/*")))
    needles = [Needle((1, z), (45, z), 4) for z in range(3, 26, 3)]
    for needle in needles:
        classify(replace(frame, needle=needle), hiding, CPU)
    with pytest.raises(UntrainedPositionError):
        [classify(replace(frame, needle=needle), plain, CPU) for needle in needles]


@pytest.mark.parametrize("recipe", GLAND_RECIPES)
def test_a_gland_recipe_yields_a_model_that_outlines(train, simulated_volumes, recipe):
    run = train(recipe, simulated_volumes)
    model = Model.find(run.path)
    assert (model.card.trained_on.simulated, model.card.test["volumes"]) == (4, 1)
    # After so little training it may find nothing, so its last layer is told to find everything.

    network = read_network(model)
    bias = network.last_layer.bias.data
    bias[-1 if len(bias) == 2 else 0 :] = 50
    save_model(model.folder, model.card, network.state_dict())
    volume = read(next(simulated_volumes.glob("images/*")))
    mask = segment(volume, model, CPU)
    assert mask.grid == volume.grid
    assert mask.inside_zyx.mean() > 0.6


def test_a_slice_network_learns(train, simulated_volumes, tmp_path):
    changes = ("filters=4", "epochs=3", "draws_per_case=100", "batch_size=16", "learning_rate=0.01")
    model = Model.find(train("coorddr-unet", simulated_volumes, *changes).path)
    # After so few steps, rounding alone can move any one volume's Dice by a half.
    write_volume_folder(unseen := tmp_path / "unseen", 8, seed=8)
    assert median(case["dice"] for case in gland_accuracy(unseen, model, CPU)) > 0.45


def test_the_other_augmentations_and_the_median_run(train, simulated_volumes):
    losses = set()
    for kind in ("paper", "authors", "none"):
        changes = (f"augmentation={kind}", "postprocess=median", "schedule=plateau")
        history = RunHistory(train("unet", simulated_volumes, *changes, name=kind))
        history.read()
        losses.add(history.epochs[""][1]["loss"])
    assert len(losses) == 3


def test_a_linear_probe_leaves_its_backbone_and_no_pretrained_patient_is_tested(
    train, simulated_cores
):
    backbone = train("vicreg", simulated_cores, "crop_area=0.5", name="backbone")
    probe = train("ssl-linear", simulated_cores, f"backbone={backbone.path}", "test_share=0.75")
    assert changed(weights(backbone.model), weights(probe.model)) == {"head.weight", "head.bias"}
    tested = [trials_of(run)[0].cases.keys() for run in (backbone, probe)]
    assert set() < tested[1] <= tested[0]
    cards = [Model.find(run.path).card for run in (backbone, probe)]
    assert cards[0].seen.salt != cards[1].seen.salt
    for path in simulated_cores.glob("frames/*"):
        marks = [fingerprint(read(path))]
        assert cards[1].seen.knows(marks) != (marks[0][:16] in tested[1])
    assert str(backbone.path) not in (probe.model / "card.json").read_text()


def test_frozen_norms_keep_their_statistics_and_still_learn(train, simulated_cores):
    run = train(
        "trusformer", simulated_cores, "frozen_norms=true", "batch_size=1", "accumulate=128"
    )
    before, after = weights(run.path / "pretraining/model"), weights(run.model)
    moved = changed({key: value for key, value in before.items() if "backbone" in key}, after)
    assert "backbone.0.1.weight" in moved
    assert not [key for key in moved if "running" in key]


def test_a_backbone_trained_with_no_labels_scores_nothing(train, simulated_cores, tmp_path):
    shutil.copytree(simulated_cores / "frames", tmp_path / "data/frames")
    model = Model.find(train("vicreg", tmp_path / "data").path)
    assert list(model.card.validation) == ["loss"]
    with pytest.raises(TrusError, match="trained with no labels"):
        classify(read(next(simulated_cores.glob("frames/*"))), model, CPU)


def test_folds_test_every_patient_once(train, simulated_cores):
    trials = trials_of(train("roi-supervised", simulated_cores, "folds=2", "repeats=2"))
    tested = [case for trial in trials for case in trial.cases]
    assert (len(trials), len(tested), len(set(tested))) == (4, 96, 48)
    assert summary(trials)["auroc"].sd is not None


@pytest.mark.parametrize("teacher_recipe", ["gland-compact", "coorddr-unet"])
def test_adapting_reports_both_sites_and_chains(train, simulated_volumes, teacher_recipe):
    teacher = train(teacher_recipe, simulated_volumes, name="teacher")
    common = (f"old_data={simulated_volumes}", "learning_rate=0.01")
    first = train("adapt", simulated_volumes, f"teacher={teacher.path}", *common, name="first")
    card = Model.find(first.path).card
    assert {"dice_before", "dice", "old_site_1_dice_before", "old_site_1_dice"} <= card.test.keys()
    assert card.test["dice_before"] == Model.find(teacher.path).card.test["dice"]
    assert all(case["patient"] for case in trials_of(first)[0].cases.values())
    assert card.started_from.startswith("teacher, trained on")
    assert "each file counts as one patient" in card.notes
    assert "flatters" not in card.notes

    last = train("adapt", simulated_volumes, f"teacher={first.path}", "method=last-layer", *common)
    moved = changed(weights(first.model), weights(last.model))
    assert {key.rpartition(".")[0] for key in moved} in ({"head"}, {"classifier"})


def test_adapting_says_when_the_truth_began_as_the_teachers_outline(
    train, simulated_volumes, tmp_path
):
    teacher = train("gland-compact", simulated_volumes, name="teacher")
    data = shutil.copytree(simulated_volumes, tmp_path / "data")
    for path in (data / "masks").iterdir():
        write(path, replace(read(path), made_by=Model.find(teacher.path).card.credit))
    card = Model.find(train("adapt", data, f"teacher={teacher.path}").path).card
    assert (
        f"{count_of(card.test['volumes'], 'tested outline')} began as the teacher's" in card.notes
    )


def test_distillation_holds_the_student_near_its_teacher(train, simulated_volumes):
    teacher = train("gland-compact", simulated_volumes, name="teacher")
    image, drifts = torch.rand(1, 1, 24, 24, 24), []
    for method in ("distil", "fine-tune"):
        changes = (
            f"method={method}",
            "distillation=100",
            "draws_per_case=20",
            "learning_rate=0.003",
        )
        run = train("adapt", simulated_volumes, f"teacher={teacher.path}", *changes, name=method)
        before, after = (
            read_network(Model.find(each.path)).encode(image)[0] for each in (teacher, run)
        )
        drifts.append((after - before).square().mean().item())
    assert drifts[0] < drifts[1] / 2


def test_a_nan_loss_and_a_lack_of_memory_show_their_causes(
    train, simulated_cores, monkeypatch, take_log
):
    changes = ("learning_rate=1e18", "epochs=3", "schedule=constant")
    assert "NaN" in train("roi-supervised", simulated_cores, *changes, fails=True)
    monkeypatch.setattr(
        "trusviewer.training.core_training.roi_augmentation", lambda *_: torch.empty(2**50)
    )
    assert "out of memory" in train("roi-supervised", simulated_cores, name="big", fails=True)
    assert "core_training" in take_log()


def test_all_problems_in_the_data_are_listed_at_once_and_stay_out_of_the_logs(
    train, simulated_volumes, tmp_path
):
    data = shutil.copytree(simulated_volumes, tmp_path / "data")
    (data / "masks/sim7-00001.nii.gz").unlink()
    (data / "images/sim7-00004.nii.gz").write_bytes(b"junk")
    line = train("gland-compact", data, fails=True)
    assert "sim7-00001.nii.gz: it has no mask" in line
    assert "sim7-00004.nii.gz: not a NIfTI" in line
    assert "sim7" not in (tmp_path / "run/events.jsonl").read_text()


def test_a_file_with_no_reader_is_noted_and_not_named(train, simulated_volumes, tmp_path):
    data = shutil.copytree(simulated_volumes, tmp_path / "data")
    (data / "images/Smith.mvl").write_bytes(b"pixels")
    run = train("gland-compact", data, "test_share=0")
    for text in (Model.find(run.path).card.notes, run.events.read_text()):
        assert "Not used: 1 file that may be data" in text
        assert "Smith" not in text


def test_an_untrained_gland_model_may_find_nothing(train, simulated_volumes):

    model = Model.find(train("unet", simulated_volumes, "test_share=0").path)
    network = read_network(model)
    network.last_layer.bias.data[0] = 50
    save_model(model.folder, model.card, network.state_dict())
    with pytest.raises(NoGlandError):
        segment(read(next(simulated_volumes.glob("images/*"))), model, CPU)


def test_a_cohorts_pixels_are_not_held_in_memory(simulated_cores, tmp_path):
    run, request = SimpleNamespace(path=tmp_path), SimpleNamespace(segments=())
    job = SimpleNamespace(run=run, request=request, progress=lambda _: unwatched)
    load = partial(load_core, min_coverage=0.6, graded=True, placed=True)
    load(discover([simulated_cores]).entries[0])  # Its imports are no part of the measure.
    tracemalloc.start()
    examples = load_examples(job, simulated_cores, load, "")
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    frame = read(examples[5].entry.source).pixels[0]
    assert held < frame.nbytes
    assert peak < 48 * frame.nbytes / 3
    expected = examples[5].bag.grid.cut(frame, examples[5].bag.positions)
    assert (examples[5].rois(slice(None)) == expected).all()
    assert list(tmp_path.iterdir()) == []


def test_one_image_under_two_names_is_one_patient(train, simulated_volumes, tmp_path):
    data = shutil.copytree(simulated_volumes, tmp_path / "data")
    for folder in ("images", "masks"):
        shutil.copy(data / folder / "sim7-00001.nii.gz", data / folder / "again.nii.gz")
    run = train("gland-compact", data, "test_share=0")
    assert len(json.loads((run.path / "split.json").read_text())["roles"]) == 6


def test_a_small_gland_network_trains_in_float32_on_a_cpu(train, simulated_volumes, monkeypatch):
    monkeypatch.setattr("trusviewer.training.runner.fast_at_bfloat16", lambda _: True)
    kinds, logits = set(), GlandNetwork.gland_logits
    monkeypatch.setattr(
        GlandNetwork, "gland_logits", lambda *given: kinds.add(given[1].dtype) or logits(*given)
    )
    train("unet-3d", simulated_volumes, "test_share=0", device="cpu")
    assert kinds == {torch.float32}


def test_narrow_rois_train_in_float32_on_a_cpu(train, simulated_cores, monkeypatch):
    monkeypatch.setattr("trusviewer.training.runner.fast_at_bfloat16", lambda _: True)
    kinds, judge = set(), TRUSformer.read
    monkeypatch.setattr(
        TRUSformer, "read", lambda *given: kinds.add(given[1].dtype) or judge(*given)
    )
    train("trusformer-compact", simulated_cores, device="cpu")
    assert kinds == {torch.float32}
