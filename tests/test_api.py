import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from tests.phantoms import l_mask, noise_volume
from trusviewer import api

ROOT = Path(__file__).parents[1]


def test_the_documented_example_runs_and_agrees_with_the_commands(
    cli, tmp_path, monkeypatch, capfd
):
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    for line in blocks["sh"].splitlines():
        assert cli(*shlex.split(line)[1:]).status == 0
    exec(blocks["python"], made := {})
    printed = capfd.readouterr().out
    assert f"Refused: {made['path']}: it is of the kind 'volume'" in printed
    assert re.search(r"The gland on that frame: \d+ mm²", printed)
    assert "no evidence about patients" in printed
    assert made["glands"].summary["mean_dice"] > 0.7
    assert all(f"`{name}" in page for name in api.__all__)

    assert cli("segment", made["path"], "-o", "same.nii.gz").status == 0
    assert np.array_equal(api.open("same.nii.gz").inside_zyx, made["mask"].inside_zyx)
    scored = cli("classify", made["frame"], "--json").json
    assert scored["cancer_probability"] == made["score"].cancer_probability
    assert cli("evaluate", "cores", "cores", "--json").json["cases"] == made["cores"].cases


def test_importing_it_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-c", "import trusviewer.api"]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    heavy = ("torch", "PySide6", "vtkmodules", "SimpleITK", "sklearn", "matplotlib")
    assert [name for name in heavy if name in imports] == []


def test_a_given_spacing_holds_for_one_call_and_a_remembered_one_for_all(cli, tmp_path):
    nib.save(nib.Nifti1Image(noise_volume().voxels_zyx.T, np.eye(4)), path := tmp_path / "v.nii")
    assert api.open(path, spacing_mm=np.array([0.2, 0.3, 1])).grid.spacing_mm == (0.2, 0.3, 1)
    assert api.open(str(path)).grid.spacing_mm is None
    with pytest.raises(api.TrusError, match=r"v\.nii: .*--spacing"):
        api.segment(path)
    for bad in (0, -1, float("nan"), (1, 2), (), 500):
        with pytest.raises(api.TrusError, match=r"v\.nii: .*spacing"):
            api.open(path, spacing_mm=bad)
    facts = cli("calibrate", path, "--spacing", "0.4", "--json").json
    assert api.describe(api.open(path))["spacing_source"] == facts["spacing_source"]
    assert api.open(path, spacing_mm=0.5).grid.spacing_mm == (0.5, 0.5, 0.5)
    assert api.open(path).grid.spacing_mm == (0.4, 0.4, 0.4)


def test_saving_replaces_a_file_only_when_asked(tmp_path):
    api.save(path := tmp_path / "v.nrrd", noise_volume())
    with pytest.raises(api.TrusError, match="exists"):
        api.save(path, l_mask())
    assert isinstance(api.open(path), api.Volume)
    api.save(path, l_mask(), overwrite=True)
    assert api.open(path).volume_ml == pytest.approx(l_mask().volume_ml)


def test_refusals_are_the_products_error(simulated_cores, tmp_path):
    frame = api.open(min((simulated_cores / "frames").iterdir()))
    for words, call in {
        "No such file": lambda: api.open(tmp_path / "absent.nii"),
        "images or tables": lambda: api.open(simulated_cores),
        "trained only on simulation": lambda: api.classify(replace(frame, simulated=False)),
        "counted from 0": lambda: api.classify(frame, time_index=-1),
        "needs an RF frame": lambda: api.classify(noise_volume()),
        "cannot score a core": lambda: api.classify(frame, "gland-compact"),
        "cannot outline": lambda: api.segment(noise_volume(), "roi-compact"),
        "no device": lambda: api.classify(frame, device="abacus"),
        "not an image": lambda: api.save("t.nii", api.open(simulated_cores / "metadata.csv")),
        "compares two": lambda: api.evaluate_glands(tmp_path, "gland-compact", masks=tmp_path),
    }.items():
        with pytest.raises(api.TrusError, match=words):
            call()
