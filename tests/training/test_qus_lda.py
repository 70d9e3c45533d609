import sys

import numpy as np
import pytest

from trusviewer import api
from trusviewer.bundled import bundled
from trusviewer.inference.model import Model
from trusviewer.jobs.comparison import METHODS


def test_the_discriminant_gives_the_log_odds_of_two_gaussians(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(bundled("trainers")), *sys.path])
    from train_qus_lda import discriminant

    rng, shift = np.random.default_rng(0), np.array([2.0, 0, 50])
    covariance = np.array([[4, 1, 0], [1, 1, 0], [0, 0, 10_000.0]])
    cancer = np.arange(40_000) % 4 == 0
    features = rng.multivariate_normal([5, 5, 5], covariance, len(cancer)) + np.outer(cancer, shift)
    centre, scale, weights = discriminant(features, cancer)
    assert weights / scale == pytest.approx(np.linalg.solve(covariance, shift), rel=0.08)
    assert centre == pytest.approx(5 + shift / 2, rel=0.03)


def test_its_model_scores_cores_like_any_other(train, simulated_cores, cli):
    run = train("qus-lda", simulated_cores)
    card = Model.find(run.path).card
    assert run.sample.exists()
    frame = min(simulated_cores.glob("frames/*"))
    result = cli("classify", frame, "--model", run.path, "--json").json
    each = np.array([roi["cancer"] for roi in result["rois"]])
    assert each.min() <= result["cancer_probability"] <= each.max()
    evaluated = api.evaluate_cores(simulated_cores, run.path)
    assert evaluated.summary["auroc"] == pytest.approx(card.test["auroc"])
    everyone = api.evaluate_cores(simulated_cores, run.path, include_trained=True)
    assert everyone.summary["auroc"] > 0.85
    refusal = train("trusformer", simulated_cores, f"backbone={run.path}", name="next", fails=True)
    assert "has no backbone" in refusal
    assert METHODS["cores"][0] == "qus-lda"
