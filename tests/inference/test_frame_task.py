import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.export.screens import Screen, rectangle
from tests.formats.dicom.dicom_files import region
from tests.frames import LEFT, SHAPE, TOP, cine, still, write_screen, written
from tests.phantoms import noise_volume
from trusviewer import api
from trusviewer.domain.geometry import SpacingSource
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.metrics.agreement import dice
from trusviewer.session.prediction.score_prefetcher import read_case
from trusviewer.study.study import Study


@pytest.mark.parametrize("name", ["mask.nrrd", "mask.nii.gz", "mask.png"])
def test_segment_writes_a_stills_outline_on_its_grid_with_its_area(cli, tmp_path, name):
    frame, truth = still()
    result = cli(
        "segment", written(tmp_path / "a.nrrd", frame), "-o", tmp_path / name, "--json"
    ).json
    mask = api.open(tmp_path / name)
    assert dice(mask.inside_zyx[0], truth) > 0.8
    assert result["area_mm2"] == pytest.approx(mask.inside_zyx.sum() * 0.12**2)
    assert mask.area_mm2 == pytest.approx(result["area_mm2"])
    assert (result["review"], result["model"], mask.volume_ml) == (
        "unreviewed",
        "frame-compact",
        None,
    )


def test_a_cine_has_an_area_for_each_frame_and_no_volume(cli, tmp_path):
    path = written(tmp_path / "a.nrrd", cine([0, None, 1])[0])
    result = cli("segment", path, "-o", out := tmp_path / "mask.nii.gz", "--json").json
    alone = [api.segment(still(number)[0]).area_mm2 for number in (0, 1)]
    assert result["area_mm2"] == pytest.approx([alone[0], 0, alone[1]])
    assert (result["frames_outlined"], api.open(out).volume_ml) == (2, None)
    assert "a gland on 2 of 3 frames" in cli("segment", path, "-o", out, "--overwrite").out
    assert "must end with" in cli("segment", path, "-o", tmp_path / "mask.png").refusal()


def test_a_colour_screen_with_text_gives_the_bare_pictures_outline(tmp_path):
    frame, _ = cine([0, 1])
    found = api.segment(write_screen(tmp_path / "a.dcm", frame.pixels)).inside_zyx
    expected = np.zeros_like(found)
    expected[:, TOP : TOP + SHAPE[0], LEFT : LEFT + SHAPE[1]] = api.segment(frame).inside_zyx
    np.testing.assert_array_equal(found, expected)


def test_rf_is_outlined_in_its_files_axis_order():
    frame, truth = still()
    envelope = np.repeat(10 ** (frame.pixels[0, ::-1] / 255 * 2.5), 8, axis=0)
    rf = (envelope * np.cos(np.arange(len(envelope)) * np.pi / 2)[:, None]).astype(np.float32)
    frame = replace(frame, pixels=rf[None], spacing_mm=(0.12, 0.015), is_rf=True)
    plain, turned = (api.segment(replace(frame, depth_first=each)) for each in (False, True))
    assert dice(plain.inside_zyx[0, ::8], truth[::-1]) > 0.8
    np.testing.assert_array_equal(turned.inside_zyx[0].T, plain.inside_zyx[0])
    assert turned.area_mm2 == pytest.approx(plain.area_mm2)


def test_each_refusal_names_its_cause_and_writes_nothing(cli, tmp_path):
    frame, out = still()[0], tmp_path / "mask.nrrd"
    bare = replace(frame, spacing_mm=None, spacing_source=SpacingSource.MISSING)
    halves = [region((0, 0, 279, 339), 0.012), region((280, 0, 559, 339), 0.012)]
    split = write_screen(tmp_path / "c.dcm", frame.pixels, SequenceOfUltrasoundRegions=halves)
    for path, cause in (
        (written(tmp_path / "a.png", bare), "give one with --spacing"),
        (written(tmp_path / "b.nrrd", cine([None])[0]), "found no prostate on the frame"),
        (split, "split between several pictures"),
    ):
        assert cause in cli("segment", path, "-o", out).refusal()
    assert not out.exists()
    assert cli("segment", tmp_path / "a.png", "-o", out, "--spacing", "0.12").status == 0
    with pytest.raises(api.NoGlandError, match="any frame of the cine"):
        api.segment(cine([None, None])[0])
    with pytest.raises(api.TrusError, match="frame-compact outlines frames; it cannot outline"):
        api.segment(noise_volume(), "frame-compact")
    with pytest.raises(api.TrusError, match="a frame and a model for frames"):
        api.segment(frame, "gland-compact")


def test_a_batch_stores_outlines_once_and_leaves_the_score_as_it_was(
    cli, simulated_cores, tmp_path, monkeypatch
):
    frame, _ = cine([0, *[None] * 8, 1])
    rf = shutil.copy(min((simulated_cores / "frames").iterdir()), tmp_path / "rf.nrrd")
    paths = written(tmp_path / "cine.nrrd", frame), written(tmp_path / "off.nrrd", cine([None])[0])
    cli("study", "new", study := tmp_path / "study.trus")
    cli("study", "add", study, *paths, rf)
    assert cli("study", "run", study, "--json").json == {"images": 3, "ran": 3, "refused": 0}
    cases = {s.entry.name: read_case(Study(study), s) for s in Study(study).scans()}
    np.testing.assert_array_equal(
        cases["cine"].outline.mask.inside_zyx, api.segment(frame).inside_zyx
    )
    assert list(cases["cine"].outline.frame_patches) == [0, 9]
    assert cases["off"].outline is None
    assert set(cases["rf"].saving.record.results) == {"core", "frame"}
    assert cases["rf"].shown_score.cancer_probability == api.classify(rf).cancer_probability
    monkeypatch.setattr(FRAME, "predict", lambda *_: pytest.fail("it was up to date"))
    assert cli("study", "run", study, "--json").json["ran"] == 0


def test_models_list_says_that_it_is_for_frames(cli):
    kinds = {each["name"]: each["kind"] for each in cli("models", "list", "--json").json}
    assert (kinds["frame-compact"], kinds["gland-compact"]) == ("frames", "glands")


@pytest.mark.parametrize("number", range(3))
def test_text_round_a_screen_capture_does_not_change_its_outline(number):
    (frame, truth), screen = still(number), Screen((400, 560))
    inside = rectangle(screen.shape, (LEFT, TOP, LEFT + SHAPE[1] - 1, TOP + SHAPE[0] - 1))
    screen.rgb[inside] = frame.pixels[0].reshape(-1, 1)
    screen.write((8, 6)).write((8, 378), "DOB 1947-03-12")
    found = api.segment(replace(frame, pixels=screen.pixels()[None])).inside_zyx[0]
    assert not found[~inside].any()
    assert dice(found[inside].reshape(SHAPE), api.segment(frame).inside_zyx[0]) > 0.97
    assert dice(found[inside].reshape(SHAPE), truth) > 0.8
