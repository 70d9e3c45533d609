"""Cores that are placed by their coordinates."""

from collections import Counter
from dataclasses import replace

import pytest

from tests import biopsies
from trusviewer.session.review import sites
from trusviewer.session.review.reporting import Report
from trusviewer.study.study import Study


def row(site, x):
    return f"P7,{site},3+4,,,6,{x},9,0,{x},-9,0"


def sides(cli, folder, rows):
    cli(
        "study",
        "add",
        folder / "s.trus",
        biopsies.table(folder / "data" / "cores.csv", rows).parent,
    )
    (biopsy,) = cli("report", folder / "s.trus", "--json").json["biopsies"]
    return [(core["side"], core["side_source"]) for core in biopsy["core_table"]]


@pytest.mark.parametrize("way", [1, -1])
def test_labelled_cores_give_the_midline_whichever_way_x_runs(cli, tmp_path, way):
    at = {"LBL": -16, "LAM": -24, "RBL": -44, "RAM": -36}
    rows = [row(site, way * x) for site, x in at.items()]
    found = sides(cli, tmp_path, rows + [row("Target", way * x) for x in (-26.5, -27.5, -33.5)])
    assert found[0] == ("left", "label")
    assert found[4:] == [("left", "position"), (None, None), ("right", "position")]


def test_one_labelled_core_a_side_places_nothing(cli, tmp_path):
    rows = [row("LBL", -16), row("RBL", -44), row("RAM", -36), row("Target", -10)]
    assert sides(cli, tmp_path, rows)[3] == (None, None)


def test_an_outline_places_a_core_unless_the_labels_contradict_its_left(cli, tmp_path):
    for name, labelled, side in (
        ("alone", [], "left"),
        ("mirrored", [row("LBL", -44), row("LAM", -36), row("RBL", -16), row("RAM", -24)], None),
    ):
        (tmp_path / name / "data").mkdir(parents=True)
        biopsies.patient(tmp_path / name / "data")
        assert sides(cli, tmp_path / name, [row("Target", -20), *labelled])[0][0] == side


@pytest.mark.real_data
def test_the_real_table(cli, real_data, tmp_path):
    cli("study", "add", study := tmp_path / "s.trus", real_data / "biopsy" / "tcia-cores.csv")
    options = "--patient", "Prostate-MRI-US-Biopsy-0396", "--json"
    (biopsy,) = cli("report", study, *options).json["biopsies"]
    targets = [c for c in biopsy["core_table"] if c["site"] == "Target" and c["group"] == 2]
    assert Counter((c["side"], c["near_midline"]) for c in targets) == {
        ("left", False): 4,
        (None, True): 1,
    }
    outcomes = Counter()
    for each in Report(Study(study)).biopsies:  # Each labelled core in turn loses its label.
        cores = each.cores
        for key, core in cores.items():
            each.cores = cores | {key: replace(core, site="")}
            if core.side and (place := sites.places_of(each).get(key)):
                outcomes[place.certain_side and place.side == core.side] += 1
    assert (outcomes.total(), outcomes[False]) == (2193, 1)
    assert outcomes[""] / outcomes.total() < 0.006
