import json
import shutil
import subprocess
import sys

import pytest

from trusviewer.inference import weights
from trusviewer.inference.model import Model


def edited(folder, name, **parts):
    shutil.copytree(Model.bundled(name).folder, folder)
    card = json.loads((folder / "card.json").read_text())
    card |= {part: card[part] | changes for part, changes in parts.items()}
    (folder / "card.json").write_text(json.dumps(card))
    return folder


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        (
            "trusformer-compact",
            {"backbone_width": 256, "width": 2048, "blocks": 48, "mlp_width": 2048},
        ),
        ("gland-compact", {"width": 256, "cube": 256}),
        ("gland-coorddr", {"slices": 9, "filters": 128, "levels": 5}),
    ],
)
def test_sizes_that_the_weights_lack_are_refused_before_a_network_is_allocated(
    cli, tmp_path, monkeypatch, simulated_cores, simulated_volumes, name, sizes
):
    devices, build = set(), weights.build_network

    def watched(card):
        network = build(card)
        if card.name == name:
            devices.update(each.device.type for each in network.parameters())
        return network

    monkeypatch.setattr(weights, "build_network", watched)
    kind, data = ("glands", simulated_volumes) if "gland" in name else ("cores", simulated_cores)
    model = edited(tmp_path / "model", name, sizes=sizes)
    assert "do not fit the model's card" in cli("evaluate", kind, data, "--model", model).refusal()
    assert devices == {"meta"}


@pytest.mark.parametrize(
    ("sizes", "preparation", "cause"),
    [
        ({}, {"rows": 2048, "columns": 2048}, "rows x columns may be"),
        ({"dimensions": 3, "slices": 1}, {"rows": 512, "columns": 512, "depth": 2048}, "x depth"),
        ({}, {"slice_mm": 1e-6}, "would cut this volume into"),
    ],
)
def test_an_input_too_large_for_memory_is_refused_from_the_card(
    cli, tmp_path, simulated_volumes, sizes, preparation, cause
):
    model = edited(tmp_path / "model", "gland-coorddr", sizes=sizes, preparation=preparation)
    volume = min(simulated_volumes.glob("images/*"))
    assert cause in cli("segment", volume, "--model", model, "-o", tmp_path / "a.nii").refusal()


def test_checking_the_weights_does_not_import_torchs_compiler():
    script = (
        "import sys; from trusviewer.inference.weights import Model, read_network;"
        "read_network(Model.bundled('trusformer-compact'));"
        "sys.exit('torch._dynamo' in sys.modules or 'sympy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
