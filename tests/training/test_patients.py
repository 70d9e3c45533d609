"""One patient stays one, from a study's export to the evaluation of their later scans."""

import json
import shutil

import pytest

from trusviewer.formats.pseudonyms import key_path
from trusviewer.inference.model import Model
from trusviewer.inference.patients import SeenPatients
from trusviewer.training.runner import run_training


@pytest.fixture
def folder_of(tmp_path, simulated_volumes):
    def make(name, patients):
        """`patients` gives each simulated volume's number its patient."""
        folder, rows = tmp_path / name, ["case,patient_id"]
        for number, patient in patients.items():
            for kind in ("images", "masks"):
                (folder / kind).mkdir(parents=True, exist_ok=True)
                shutil.copy(simulated_volumes / kind / f"sim7-{number:05d}.nii.gz", folder / kind)
            rows.append(f"sim7-{number:05d}.nii.gz,{patient}")
        (folder / "cases.csv").write_text("\n".join(rows))
        return folder

    return make


def roles_in(run):
    return json.loads((run.path / "split.json").read_text())["roles"]


def test_later_scans_of_an_exports_patients_are_left_out(cli, train, folder_of, tmp_path):
    def exported(folder):
        study, out = folder.with_suffix(".trus"), folder.with_suffix(".out")
        assert cli("study", "add", study, folder).status == 0
        for image in folder.glob("images/*"):
            mask = folder / "masks" / image.name
            assert cli("study", "add", study, image, "--mask", mask).status == 0
        assert cli("study", "export", study, out).status == 0
        return out

    def evaluated(folder, *more):
        return cli("evaluate", "glands", folder, "--model", run.path, *more)

    run = train(
        "gland-compact", exported(folder_of("first", {1: "MRN-A", 2: "MRN-B"})), "test_share=0"
    )
    assert "mrn-" not in (run.path / "model" / "card.json").read_text().lower()
    later = folder_of("later", {3: "MRN-C", 4: "mrn-b"})
    later_export = exported(later)
    for folder in (later, later_export):
        result = evaluated(folder, "--json").json
        assert (result["left_out"], result["training_unknown"]) == ({"trained on": 1}, 0)
        assert not any("Cannot tell" in line for line in result["cautions"])

    shutil.rmtree(key_path().parent)
    assert evaluated(later_export, "--json").json["left_out"] == {"trained on": 1}
    caution = "Cannot tell whether the model trained on these patients: "
    assert f"{caution}these cases or its training cases have pseudonyms" in evaluated(later).out
    assert not key_path().exists()
    (later / "cases.csv").unlink()
    assert evaluated(later, "-o", tmp_path / "saved").status == 0
    saved = json.loads((tmp_path / "saved" / "summary.json").read_text())
    assert f"{caution}these cases have no patient ids" in saved["cautions"]
    assert saved["training_unknown"] == 2


def test_letter_case_parts_nobody_in_a_new_split_or_a_stored_one(cli, train, folder_of):
    data = folder_of("data", {1: "MRN-A", 2: "mrn-A", 3: "B", 4: "C"})
    run = train("gland-compact", data)
    assert len(roles_in(run)) == 3
    result = cli("evaluate", "masks", data, data, "--json").json
    assert (result["counted"], result["patients"]) == (4, 3)

    saved = json.loads((run.path / "split.json").read_text())
    roles = {"MRN-A": "training", "mrn-A": "test", "B": "validation", "C": "test"}
    saved["roles"] = {SeenPatients(salt=saved["salt"]).hashed(n): r for n, r in roles.items()}
    (run.path / "split.json").write_text(json.dumps(saved))
    assert cli("train", "--out", run.path, "--resume", "--prepare", "--set", "epochs=2").status == 0
    assert run_training(run), run.problems.read_text()
    card = Model.find(run.path).card
    assert (card.trained_on.simulated, card.test["volumes"]) == (1, 1)
