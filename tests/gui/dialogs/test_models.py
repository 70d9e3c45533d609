# ruff: noqa: F811
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from tests.biopsies import pages, table
from tests.inference.test_importing import server, tiny_checkpoint  # noqa: F401
from trusviewer.domain.needle import Needle
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.gui.dialogs.models_dialog import ModelsDialog
from trusviewer.inference.card import BackboneSizes
from trusviewer.inference.library import user_folder
from trusviewer.inference.model import DEFAULT_CORE_MODEL, Model
from trusviewer.inference.patients import SeenPatients
from trusviewer.inference.weights import build_network, save_model
from trusviewer.session.settings import Settings

pytestmark = pytest.mark.usefixtures("no_3d")


def baseline(architecture, folder=None):
    changes = {
        "name": f"my {architecture}",
        "architecture": architecture,
        "sizes": BackboneSizes(backbone_width=2),
        "roi_shape": (32, 32),
        "test": {"auroc": 0.7312},
        "seen": SeenPatients().adding(["someone"]),
    }
    card = Model.find(DEFAULT_CORE_MODEL).card.model_copy(update=changes)
    folder = folder or user_folder("models") / card.name
    save_model(folder, card, build_network(card).state_dict())
    return folder


@pytest.mark.parametrize(
    ("architecture", "name", "title"),
    [
        ("roi", "ROI probability", "cancer ROI probability"),
        ("evidential-roi", "ROI probability", "cancer ROI probability"),
        ("attention-mil", "Attention weight", "attention weight"),
        ("gated-mil", "Attention weight", "attention weight"),
    ],
)
def test_a_baselines_map_is_stored_and_named_for_what_it_is(
    user,
    rf_path,
    cli,
    tmp_path,
    architecture,
    name,
    title,
):
    cores = table(tmp_path / "t.csv", ["P1,core,LBL,3+4"], "patient_id,core_id,site,grade")
    user.session.use_model(baseline(architecture))
    case = user.open(rf_path, cores)
    user.menu("run")
    made = case.shown_score
    case.unload()
    case.results.scored = None
    user.session.select(case)
    user.wait()
    score, (pane, second) = case.shown_score, user.window.frame_view.panes
    assert (score is made, score.cancer_probability) == (False, made.cancer_probability)
    assert np.array_equal(score.cancer, made.cancer)
    assert "seen" not in case.saving.record.results["core"].facts["card"]
    assert user.window.findings.layers.map_name.text() == name
    assert second.isVisible() == ("cancer" in title)
    user.move(pane, pane.to_screen((33, 11)))
    hovered = user.window.status.position.text()
    assert (f". {name}: " in hovered, "benign" in hovered) == (True, "cancer" in title)

    assert (
        cli("report", user.session.study.path, "--patient", "P1", "-o", tmp_path / "r.pdf").status
        == 0
    )
    text = " ".join(pages(tmp_path / "r.pdf"))
    assert (f"Core 1: {title}" in text, "relevancy" in text.lower()) == (True, False)


def test_a_needle_where_the_transformer_never_trained_is_offered_to_an_roi_model(user, rf_path):
    baseline("roi")
    narrow = shutil.copytree(Model.find(DEFAULT_CORE_MODEL).folder, user_folder("models") / "few")
    card = json.loads((narrow / "card.json").read_text()) | {"trained_positions": ["#"]}
    (narrow / "card.json").write_text(json.dumps(card))
    write(rf_path, replace(read(rf_path), needle=Needle((5, 5), (20, 20), 4)))
    user.session.use_model(narrow)
    case, findings = user.open(rf_path), user.window.findings
    assert not findings.run_other.isVisible()
    user.menu("run")
    assert (case.results.scored, findings.run_other.text()) == (None, "Score with my roi")
    user.click(findings.run_other)
    user.wait()
    assert ("By my roi" in findings.credit.text(), findings.run_other.isVisible()) == (True, False)
    before = case.shown_score
    user.press("N")
    user.stroke(user.window.frame_view.panes[0], (20, 20), (24, 20))
    user.wait()
    assert (case.shown_score is before, case.shown_score.card.name) == (False, "my roi")
    assert user.session.settings.core_model == "few"


def dialog_of(user):
    user.menu("model")
    return user.window.findChild(ModelsDialog)


def rows(dialog):
    items = map(dialog.table.topLevelItem, range(dialog.table.topLevelItemCount()))
    return {item.text(0): item for item in items}


def test_the_dialog_lists_models_and_puts_one_to_use(user, tmp_path, file_dialog):
    mine = baseline("gated-mil")
    (baseline("roi") / "card.json").write_text("{")
    dialog = dialog_of(user)
    assert "not valid JSON" in dialog.message.text()
    item = rows(dialog)["my gated-mil"]
    assert [item.text(n) for n in (1, 2, 4)] == ["", "Cores", "AUROC 0.731 (simulated)"]
    assert item.text(3) == Model.find(mine).card.training_summary
    user.click(dialog.table, dialog.table.visualItemRect(item).center())
    assert "attention weight" in dialog.details.toPlainText()
    user.click(dialog.use)
    user.wait()
    assert (Settings.load().core_model, rows(dialog)["my gated-mil"].text(1)) == (mine.name, "Yes")

    file_dialog(tmp_path)
    user.click(dialog.folder)
    assert "card.json" in dialog.message.text()
    file_dialog(baseline("attention-mil", tmp_path / "elsewhere"))
    user.click(dialog.folder)
    user.wait()
    used = [name for name, item in rows(dialog).items() if item.text(1)]
    assert used == ["frame-compact", "gland-compact", "my attention-mil"]


def test_a_download_asks_first_and_goes_on_after_cancel(user, server, monkeypatch):
    asked, answers = [], [QMessageBox.StandardButton.No, *[QMessageBox.StandardButton.Yes] * 3]
    monkeypatch.setattr(
        QMessageBox, "question", lambda *how: asked.append(how[2]) or answers.pop(0)
    )
    dialog = dialog_of(user)
    user.click(dialog.download)
    user.wait()
    assert ("research use" in asked[0], server.starts) == (True, [])
    server.cut = 5000
    user.click(dialog.download)
    user.wait()
    assert "try again" in dialog.message.text()
    user.click(dialog.download)
    user.click(dialog.cancel)
    user.wait()
    assert (dialog.message.text(), "coorddr-authors" in rows(dialog)) == ("Cancelled", False)
    server.cut = None
    user.click(dialog.download)
    user.until(lambda: "coorddr-authors" in rows(dialog))
    assert (server.starts[-1], dialog.download.isEnabled()) == (5000, False)


def test_the_models_own_process_segments_scores_imports_and_refuses(
    new_user,
    simulated_volumes,
    rf_path,
    tiny_checkpoint,
    file_dialog,
):
    user = new_user(model_process=True)
    volume = user.open(min((simulated_volumes / "images").iterdir()))
    user.menu("run")
    assert (volume.outline.volume_ml > 5, volume.results.refusal) == (True, "")
    assert user.window.findings.appraisal.advice.text().startswith("Check the whole outline")
    frame = user.open(rf_path)
    user.menu("run")
    assert len(frame.shown_score.cancer) == 56

    dialog = dialog_of(user)
    for path, words in ((rf_path, "checkpoint"), (tiny_checkpoint, "Added coorddr-unet-imported")):
        file_dialog(path)
        user.click(dialog.convert)
        user.wait()
        assert words in dialog.message.text()
    assert rows(dialog)["coorddr-unet-imported"].text(3) == "unknown data (imported)"
