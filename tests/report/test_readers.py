"""A report is one reader's whole reading, names them, and hides nobody's cancer."""

from datetime import UTC, datetime

import pytest

from tests.biopsies import pages
from tests.study.clinic import Clinic
from tests.study.readings import annotate, say, scan_named, slab
from tests.study.test_readers import mask_file
from trusviewer.domain.readers import CONSENSUS
from trusviewer.domain.statements import ON_VOLUME, WHOLE, Statement, Topic
from trusviewer.session.prediction.score_prefetcher import read_case
from trusviewer.session.review import summary
from trusviewer.session.worklist import grouped
from trusviewer.study.study import Study

DIFFER = "Readings differ, and nobody has adjudicated"


@pytest.fixture
def clinic(cli, tmp_path):
    clinic = Clinic(cli, tmp_path)
    clinic.add(clinic.volume("v.nii.gz"))
    return clinic


def draw_core(clinic, reader, grade, columns, review=None):
    tracks = {"Needle 1": [[1, 1, 1], [6, 5, 4]]}
    annotate(clinic.path, "v", reader, slab(columns), review, tracks=tracks)
    enter(clinic, reader, {Topic.ADDED: ON_VOLUME, Topic.GRADE: grade})


def enter(clinic, reader, values):
    study, made = Study(clinic.path, reader), (reader.strip(), datetime.now(UTC).isoformat())
    said = [Statement("Needle 1", *each, *made, reader=reader) for each in values.items()]
    study.state(scan_named(study, "v").biopsy_key, None, said)


def sign(clinic, reader):
    study = Study(clinic.path, reader)
    (biopsy,) = grouped([read_case(study, scan_named(study, "v"))])
    say(clinic.path, "v", reader, WHOLE, Topic.SIGNED, summary.seal(biopsy))


def printed(clinic, *options):
    path = clinic.folder / "r.pdf"
    done = clinic.cli("report", clinic.path, "--patient", "v", "-o", path, "--overwrite", *options)
    assert done.status == 0, done.err
    return pages(path)


def record(clinic, *options):
    done = clinic.cli("report", clinic.path, "--json", "--keep-identity", *options)
    return done.json["biopsies"][0]


@pytest.mark.parametrize(
    ("grade", "review"), [(None, "accepted"), ("Benign", None), ("Benign", "accepted")]
)
def test_a_signed_cancer_is_reported_whole_whatever_a_second_reader_does(clinic, grade, review):
    draw_core(clinic, "Bob", "4+4", 3)
    sign(clinic, "Bob")
    alone = record(clinic)
    assert (alone["status"], alone["highest_group"], alone["read_by"]) == ("signed", 4, "Bob")
    if grade:
        draw_core(clinic, "Ann", grade, 2, review)
    else:
        annotate(clinic.path, "v", "Ann", slab(2), review)
    assert record(clinic) == alone | {"adjudication": "waiting"}
    assert scan_named(clinic.study, "v").unsettled
    assert {each.reader for each in scan_named(clinic.study, "v").said} == {"Bob"}
    assert DIFFER in clinic.cli("history", clinic.path, "--patient", "v").out
    hers = record(clinic, "--reader", "Ann")
    assert (hers["status"], hers["highest_group_of_any_reader"]) == ("not signed", 4)


def test_the_page_names_its_reader_and_the_cancer_that_another_entered(clinic):
    draw_core(clinic, "Ann", "Benign", 2, "accepted")
    sign(clinic, "Ann")
    draw_core(clinic, "Bob Roe", "4+4", 3)
    every = printed(clinic)
    for words in ("Read by Bob Roe. Not signed off", DIFFER, "Ann (no cancer, 0 of 1 positive"):
        assert words in every[0]
    assert all(f"page {n} of {len(every)}" in page for n, page in enumerate(every, 1))
    hers = printed(clinic, "--reader", "Ann")[0]
    assert "Read by Ann. Signed off by Ann" in hers
    assert "Readings differ: 4 (4+4) by Bob Roe" in hers
    assert "No cancer" not in hers

    assert clinic.run("adjudicate", "v", "--take", " ann", "--by", "Cy").status == 0
    final = printed(clinic)[0]
    assert "Adjudicated by Cy. Not signed off" in final
    assert "Bob Roe (grade group 4 (4+4), 1 of 1 positive" in final
    assert DIFFER not in final
    assert record(clinic)["highest_group"] is None


def test_an_unfinished_consensus_settles_nothing(clinic):
    draw_core(clinic, "Bob", "3+4", 3, "accepted")
    annotate(clinic.path, "v", "Ann", slab(2))
    draw_core(clinic, CONSENSUS, "Benign", 4)
    found = record(clinic)
    assert (found["read_by"], found["highest_group"], found["adjudication"]) == (
        "Bob",
        2,
        "waiting",
    )


def test_a_withdrawn_core_is_no_rival(clinic):
    draw_core(clinic, "Bob", "3+4", 3)
    annotate(clinic.path, "v", "Ann", slab(2))
    enter(clinic, "Bob", {Topic.ADDED: None})
    found = record(clinic)
    assert (found["read_by"], found["cores"], found["adjudication"]) == ("Ann", 0, None)


def test_two_accepted_outlines_give_one_readers_and_say_so(clinic):
    for reader, columns in (("Ann", 2), ("Bo Jones", 3)):
        annotate(clinic.path, "v", reader, slab(columns))
    page = printed(clinic)[0]
    assert "Read by Ann" in page
    assert f"{DIFFER}. Other readings, not in this report: Bo Jones (accepted)" in page
    assert "Jones" not in clinic.cli("report", clinic.path, "--json").out
    assert clinic.run("adjudicate", "v", "--take", "bo   jones ", "--by", "Cy").status == 0


def test_storing_a_mask_is_said_and_records_no_login_name(clinic):
    mask = mask_file(clinic, "own/m.nii.gz", 2)
    done = clinic.add(clinic.folder / "v.nii.gz", "--mask", mask)
    assert "m.nii.gz is the accepted outline in the unnamed reading" in done.out
    assert "No change" not in done.out
    assert [edit.author for edit in clinic.study.record(1).history.edits] == ["Unnamed"]


@pytest.mark.filterwarnings("error:Glyph")
def test_a_chart_spells_any_readers_name(clinic):
    for reader, columns in (("李 明", 2), ("Ann", 3)):
        annotate(clinic.path, "v", reader, slab(columns))
        say(clinic.path, "v", reader, WHOLE, Topic.PRI_MUS, columns)
    done = clinic.cli("evaluate", "readers", clinic.path, "-o", clinic.folder / "out")
    assert (done.status, "Glyph" in done.err) == (0, False)
    assert list((clinic.folder / "out").glob("*.png"))


def test_a_reader_is_not_named_on_a_biopsy_that_they_have_not_read(clinic):
    draw_core(clinic, "Bob", "3+4", 3)
    clinic.add(clinic.volume("w.nii.gz"))
    annotate(clinic.path, "w", "Ann", slab(2))
    found = record(clinic, "--reader", "Ann")
    assert (found["read_by"], found["highest_group_of_any_reader"]) == (None, 2)
