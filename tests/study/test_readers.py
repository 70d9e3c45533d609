"""Each reader's own work, which reading is final, and what an export makes of that."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.phantoms import oblique_grid
from tests.study.readings import annotate, say, scan_named, slab, voxels
from trusviewer.domain.errors import TrusError
from trusviewer.domain.readers import CONSENSUS, EVERYONE
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.domain.volume import Mask
from trusviewer.formats.discovery.search import search
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write
from trusviewer.study.study import Study


@pytest.fixture
def path(clinic):
    clinic.add(clinic.volume("v.nii.gz"))
    return clinic.path


def mask_file(clinic, name, columns):
    grid = oblique_grid((8, 7, 6))
    inside = np.zeros(grid.shape_zyx, bool)
    inside[slab(columns)] = True
    write(clinic.folder / name, Mask(inside, grid))
    return clinic.folder / name


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("reviews", "final", "why"),
    [
        ({"Ann": None}, 16, ""),
        ({"Ann": "accepted", "Bo": None}, 16, ""),
        ({"Ann": "flagged", "Bo": "accepted"}, 32, ""),
        ({"Ann": "accepted", "Bo": "accepted"}, None, "Ann and Bo have each finished it"),
        ({"Ann": "accepted", "Bo": "no needle"}, None, "Ann and Bo have each finished it"),
        ({"Ann": "no needle", "Bo": "no needle"}, 16, ""),
        ({"Ann": None, "Bo": "flagged"}, None, "Ann and Bo have worked on it"),
        ({"Ann": "accepted", "Bo": "accepted", CONSENSUS: None}, None, "Ann and Bo have each"),
        ({"Ann": "accepted", "Bo": "accepted", CONSENSUS: "accepted"}, 48, ""),
        ({"Ann": "accepted", CONSENSUS: "flagged"}, 32, ""),
    ],
)
def test_the_final_reading(path, reviews, final, why):
    for number, (reader, review) in enumerate(reviews.items(), 1):
        assert voxels(path, "v", reader) is None
        annotate(path, "v", reader, slab(number), review)
    assert [voxels(path, "v", reader) for reader in reviews] == [16, 32, 48][: len(reviews)]
    unsettled = scan_named(Study(path), "v").unsettled
    assert (voxels(path, "v", None), unsettled[: len(why) or None]) == (final, why)


def test_an_earlier_releases_work_is_shown_to_all_and_stays_whole_when_one_carries_on(clinic):
    shutil.copytree(Path(__file__).with_name("version-3"), clinic.folder, dirs_exist_ok=True)
    path = clinic.path = clinic.folder / "sample.trus"
    name = clinic.study.scans()[0].entry.name
    assert [voxels(path, name, reader) for reader in (EVERYONE, "Ann", None)] == [132] * 3
    assert clinic.cli("report", path, "--json").json["biopsies"][0]["status"] == "signed"
    assert Study(path, "Ann").scans()[0].said == clinic.study.scans()[0].said != ()
    assert 1 not in clinic.study.unnamed_work(None).image_ids  # It was signed off.

    annotate(path, name, "Ann", slab(2))
    assert [voxels(path, name, who) for who in (EVERYONE, "Bo", "Ann", None)] == [132, 132, 32, 32]
    shared, own = (Study(path, who).record(1).history for who in (EVERYONE, "Ann"))
    assert [e.time for e in own.edits[:-1]] == [e.time for e in shared.edits[: shared.position]]


def test_a_mask_is_stored_under_its_reader_and_owes_nothing_to_the_unnamed_work(clinic, path):
    annotate(path, "v", EVERYONE, slab(1), tracks={"Needle 1": [[0, 0, 0], [1, 1, 1]]})
    for reader, columns in (("Ann", 2), ("Bo", 3), (" ann", 4)):
        mask = mask_file(clinic, "m.nii.gz", columns)
        clinic.add(clinic.folder / "v.nii.gz", "--mask", mask, "--reader", reader)
    assert [voxels(path, "v", reader) for reader in (EVERYONE, "Ann", "Bo")] == [16, 64, 48]
    assert Study(path, "Bo").record(1).history.value("tracks") is None
    listed = clinic.run("readers", "--json").json
    assert [each["reader"] for each in listed["readers"]] == ["Unnamed", "Ann", "Bo"]
    assert listed["unsettled"][0]["why"].startswith("Unnamed, Ann and Bo have each")
    for name in ("", "Consensus", "a\x00b", "x" * 61):
        assert "name" in clinic.refused(
            clinic.folder / "v.nii.gz", "--mask", mask, "--reader", name
        )


def test_a_loaded_mask_file_is_offered_to_its_reader_alone(clinic, path):
    def outlines(study):
        scans = (study.as_reader(who).scans()[0] for who in ("Ann", "Bo", None))
        return [scan.entry.outline and scan.entry.outline.path.name for scan in scans]

    own = Study(path, "Ann")
    own.link_outline(own.scans()[0], Source(mask_file(clinic, "a.nii.gz", 2)))
    assert outlines(own) == ["a.nii.gz", None, "a.nii.gz"]
    assert outlines(own.copy_to(clinic.folder / "deeper" / "copy.trus")) == outlines(own)
    clinic.add(clinic.folder / "v.nii.gz", mask_file(clinic, "v_mask.nii.gz", 3))
    assert outlines(own) == ["v_mask.nii.gz"] * 3


def test_removing_or_undoing_minds_every_readers_work(clinic, path):
    seen = Study(path, "Bo").record(1)
    annotate(path, "v", "Ann", slab(1))
    with pytest.raises(TrusError, match="another window has edited"):
        Study(path, "Bo").remove(1, seen)
    with pytest.raises(TrusError, match="has been annotated since"):
        Study(path, "Bo").undo(1)


def test_renaming_moves_readings_and_scores_and_never_joins_two_readings(clinic, path):
    annotate(path, "v", "Anne", slab(1))
    annotate(path, "v", "Bo", slab(2))
    say(path, "v", "Anne", WHOLE, Topic.PRI_MUS, 4)
    assert "have both read case00001" in clinic.run("rename-reader", "Anne", "--to", "bo").refusal()
    assert "its readers are: Anne, Bo" in clinic.run("rename-reader", "Cy", "--to", "Di").refusal()
    done = clinic.run("rename-reader", "anne", "--to", "Ann", "--json").json
    assert (done["images"], done["entries"], voxels(path, "v", "Ann")) == (1, 1, 16)
    assert [(s.author, s.value) for s in Study(path, "Ann").scans()[0].said] == [("Ann", 4)]


def test_an_export_waits_for_the_adjudicator_and_names_nobody(clinic, path):
    for reader, columns in (("Ann Smith", 2), ("Bo Jones", 3)):
        annotate(path, "v", reader, slab(columns))
        say(path, "v", reader, WHOLE, Topic.PRI_MUS, columns)
    done = clinic.run("export", first := clinic.folder / "first", "--json")
    assert (done.json["unsettled"], done.json["for_training"]) == (["case00001"], 0)
    assert "left out of training: Ann Smith and Bo Jones have each finished it" in done.err
    assert list((first / "masks").iterdir()) == []
    assert "nobody has adjudicated" in clinic.cli("report", path, "--json").err
    (own,) = clinic.cli("report", path, "--json", "--reader", "Ann Smith").json["biopsies"]
    assert (own["outline"], own["image_pri_mus"]) == ("accepted", 2)

    assert "--by NAME" in clinic.run("adjudicate", "v", "--take", "Bo Jones").refusal()
    assert clinic.run("adjudicate", "v", "--take", "bo jones", "--by", "Cy Young").status == 0
    assert (voxels(path, "v", None), clinic.report()[0]["image_pri_mus"]) == (48, 3)
    out = clinic.folder / "second"
    assert clinic.run("export", out, "--json").json["masks"] == 1
    (case,), readings = rows(out / "cases.csv"), rows(out / "readings.csv")
    assert (case["train"], case["adjudicated"]) == ("yes", "yes")
    authors = [each["author"] for each in readings]
    assert len({case["author"], *authors}) == 3
    assert authors == [each["author"] for each in rows(first / "readings.csv")]
    assert all((out / "outlines" / a / "case00001-gland.nrrd").is_file() for a in authors)
    for file in filter(Path.is_file, out.rglob("*")):
        assert not any(n in file.read_bytes() + bytes(file) for n in (b"Smith", b"Jones", b"Young"))
    assert search([out]).problems == []


def test_a_mask_replaces_unnamed_work_that_was_all_by_its_reader(clinic, path):
    annotate(path, "v", EVERYONE, slab(1))
    mask = mask_file(clinic, "m.nii.gz", 2)
    clinic.add(clinic.folder / "v.nii.gz", "--mask", mask, "--reader", "root")
    assert [voxels(path, "v", reader) for reader in (EVERYONE, None)] == [16, 32]


def test_a_reading_that_was_not_accepted_is_taken_but_settles_nothing(clinic, path):
    annotate(path, "v", "Ann", slab(1), None)
    annotate(path, "v", "Bo", slab(2), None)
    done = clinic.run("adjudicate", "v", "--take", "Bo", "--by", "Cy", "--json")
    assert (done.json["taken"], done.json["final"]) == ("Bo", False)
    assert (voxels(path, "v", CONSENSUS), voxels(path, "v", None)) == (32, None)
    annotate(path, "v", "Ann")
    assert clinic.run("adjudicate", "v", "--take", "Ann", "--by", "Cy", "--json").json["final"]
    assert voxels(path, "v", None) == 16
