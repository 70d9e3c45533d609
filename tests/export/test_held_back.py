"""Looking at a layout and approving it, from the command line."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.biopsies import records
from tests.export.screens import Screen, rectangle, speckle
from trusviewer import api
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.screen import ScreenLayout
from trusviewer.export import approvals
from trusviewer.export.deidentify import examine, scan_area_only


def name_on_tissue(seed=0, at=(140, 200)):
    return Screen().scan(values=speckle((360, 480), seed)).write(at)


@pytest.fixture
def add(cli, tmp_path):
    def add_screens(study, *screens):
        for screen in screens:
            path = tmp_path / f"shot-{len(list(tmp_path.glob('*.png')))}.png"
            Image.fromarray(screen.pixels()).save(path)
            assert cli("study", "add", tmp_path / study, path).status == 0
        return tmp_path / study

    return add_screens


def test_a_doubtful_picture_waits_for_one_approval_of_its_layout(cli, add, tmp_path):
    doubtful, plain = name_on_tissue(), Screen().scan().bar((0, 0, 479, 30), 110).write((8, 6))
    study = add("a.trus", doubtful, plain)
    outcome = cli("study", "export", study, tmp_path / "first", "--json")
    assert (outcome.status, json.loads(outcome.out)["held_back"]) == (1, ["case00001"])
    (line,) = outcome.err.splitlines()
    assert all(words in line for words in ("shot-0.png", "text over the tissue", "study approve"))
    assert [path.name for path in (tmp_path / "first/frames").iterdir()] == ["case00002.nrrd"]
    assert [row["case"] for row in records(tmp_path / "first/cases.csv")] == ["case00002"]

    held, other = cli("study", "layouts", study, "--preview", tmp_path / "p", "--json").json[
        "layouts"
    ]
    assert (held["state"], other["state"]) == ("held back", "automatic")
    assert held["layout"] in line
    shown = np.asarray(Image.open(tmp_path / "p" / held["layout"] / "case00001.png"))
    assert len(np.unique(shown[doubtful.ink], axis=0)) == 1

    approved = cli("study", "approve", study, held["layout"], "--box", "200,100,219,119", "--json")
    assert approved.json["state"] == "approved"
    later = name_on_tissue(seed=1)
    assert cli("study", "export", add("b.trus", later), tmp_path / "second").status == 0
    after, box = api.open(tmp_path / "second/frames/case00001.nrrd").pixels[0], (200, 100, 219, 119)
    assert not after[later.ink | rectangle(after.shape, box)].any()
    assert np.array_equal(after[230:], later.pixels()[230:])

    moved = add("c.trus", name_on_tissue(at=(140, 260)))
    assert cli("study", "export", moved, tmp_path / "third").status == 1
    assert cli("study", "approve", study, held["layout"], "--forget", "--json").json == held


def test_an_area_replaces_the_one_found_and_text_can_be_kept(cli, add, tmp_path):
    screen = name_on_tissue()
    study, area = add("a.trus", screen), (100, 150, 399, 249)
    (layout,) = cli("study", "layouts", study, "--json").json["layouts"]
    options = "--area", ",".join(map(str, area)), "--keep-text"
    assert cli("study", "approve", study, layout["layout"], *options).status == 0
    assert cli("study", "export", study, tmp_path / "out").status == 0
    after = api.open(tmp_path / "out/frames/case00001.nrrd").pixels[0]
    assert np.array_equal(after, screen.pixels() * rectangle(after.shape, area))


def test_a_wrong_box_or_layout_is_refused_and_a_damaged_approval_lets_nothing_out(
    cli, add, tmp_path
):
    study = add("a.trus", name_on_tissue())
    name = cli("study", "layouts", study, "--json").json["layouts"][0]["layout"]
    for box in ("1,2,3", "9,9,2,2", "0,0,5,999", "a,b,c,d"):
        assert "480 x 360" in cli("study", "approve", study, name, "--box", box).refusal()
    assert "no layout" in cli("study", "approve", study, "../x").refusal()
    assert approvals.recall(name) is None
    (path := approvals.approval_path(name)).parent.mkdir(parents=True)
    for text, cause in (("{", "not valid JSON"), ('{"format_version": 2}', "needs a newer")):
        path.write_text(text)
        outcome = cli("study", "export", study, out := tmp_path / f"out{len(text)}")
        assert (outcome.status, cause in outcome.err, (out / "frames").exists()) == (1, True, False)


def test_a_stored_approval_of_version_1_applies_whole():
    screen, header = name_on_tissue(), ScreenLayout("Maker Model", ((0, 40, 479, 359),))
    frame = Frame(screen.pixels()[None], None, SpacingSource.MISSING, layout=header)
    folder = approvals.approval_path(examine(frame).layout).parent
    shutil.copytree(Path(__file__).with_name("version-1"), folder)
    after = scan_area_only(frame).pixels[0]
    assert not after[screen.ink | ~rectangle(after.shape, (100, 90, 379, 299))].any()
    assert not after[100:120, 200:220].any()
    assert np.array_equal(after[230:300, 100:380], screen.pixels()[230:300, 100:380])

    barred = Screen().scan().bar((0, 0, 479, 30), (30, 50, 110)).pixels()
    assert approvals.recall(approvals.layout_name(barred, ScreenLayout())).keep_text
