"""A table that arrives after its image, and the dates that order a patient's biopsies."""

import pytest

from tests.study.clinic import Clinic
from tests.study.readings import say
from trusviewer.domain.chronology import Chronology, Occasion
from trusviewer.domain.statements import ON_VOLUME, Topic

HEADINGS = "patient_id,biopsy_date,site,grade"


@pytest.fixture
def clinic(cli, tmp_path):
    return Clinic(cli, tmp_path)


@pytest.mark.parametrize("with_image", [True, False])
def test_an_image_that_was_left_alone_is_asked_about_when_its_biopsy_comes(clinic, with_image):
    image = clinic.volume("40001_2024-06-01.nrrd")
    old = clinic.table("old.csv", "40001,2022-01-01,LBL,3+3", headings=HEADINGS)
    clinic.add(old, image, "--pair", f"{image.name}=alone")
    new = [clinic.table("new.csv", "40001,2024-06-01,LML,4+4", headings=HEADINGS)]
    new += [image] * with_image
    assert "when you left the image alone" in clinic.refused(*new)
    clinic.add(*new, "--pair", "alone")
    clinic.add(*new)
    assert clinic.images()[image.name][1] == ""
    clinic.run("undo")
    clinic.add(*new, "--pair", "suggested")
    assert clinic.images() == {image.name: ("40001", "4+4")}


def test_a_table_does_not_join_drawn_cores_unasked(clinic):
    clinic.add(clinic.volume("40001.nrrd"))
    say(clinic.path, "40001", "Bob", "Needle 1", Topic.ADDED, ON_VOLUME)
    table = clinic.table("t.csv", "40001,LBL,4+4")
    assert "1 drawn core, which would not be counted until" in clinic.refused(table)
    clinic.add(table, "--pair", "suggested")
    assert len(clinic.report()) == 1


def drawn_with_cancer(clinic):
    say(clinic.path, "40001", "Bob", "Needle 1", Topic.ADDED, ON_VOLUME)
    say(clinic.path, "40001", "Bob", "Needle 1", Topic.GRADE, "4+4")


def assert_counted_once(clinic, *grades):
    assert clinic.grades() == [("40001", *grades)]
    assert "Not counted: 1 core drawn before" in (conflict := clinic.report()[0]["conflicts"])
    assert "1 entered as cancer" in conflict


@pytest.mark.parametrize("parting", ["undo", "alone"])
def test_a_drawn_core_is_not_counted_beside_its_row_but_again_without_it(clinic, parting):
    clinic.add(image := clinic.volume("40001.nrrd"))
    drawn_with_cancer(clinic)
    clinic.add(table := clinic.table("t.csv", "40001,LBL,4+4"), "--pair", "suggested")
    assert_counted_once(clinic, "4+4")
    if parting == "undo":
        clinic.run("undo")
    else:
        clinic.add(table, image, "--pair", f"{image.name}=alone")
    (alone,) = (each for each in clinic.report() if each["core_table"][0]["site"] is None)
    assert (alone["core_table"][0]["pathology"], alone["conflicts"]) == ("4+4", None)


def test_a_core_drawn_beside_a_table_counts_until_the_table_gains_a_row(clinic):
    clinic.add(clinic.volume("40001.nrrd"), clinic.table("t.csv", "40001,LBL,Benign"))
    drawn_with_cancer(clinic)
    clinic.add(clinic.table("t.csv", "40001,LBL,3+3"))
    assert clinic.grades() == [("40001", "3+3", "4+4")]
    clinic.add(clinic.table("t.csv", "40001,LBL,3+3", "40001,Target 1,4+4"))
    assert_counted_once(clinic, "3+3", "4+4")


@pytest.mark.parametrize("table_is_here", [True, False])
def test_combining_does_not_count_one_studys_drawn_core_beside_the_others_row(
    clinic, table_is_here
):
    other = Clinic(clinic.cli, clinic.folder)
    other.path = clinic.folder / "other.trus"
    listed, drawn = (clinic, other) if table_is_here else (other, clinic)
    drawn.add(image := clinic.volume("40001.nrrd"))
    drawn_with_cancer(drawn)
    listed.add(image, clinic.table("t.csv", "40001,LBL,4+4"))
    for _ in range(2):
        assert clinic.run("combine", other.path).status == 0
        assert_counted_once(clinic, "4+4")


def test_two_biopsies_of_one_day_do_not_hide_an_upgrade(clinic):
    rows = "7,2022-01-01,LBL,3+3,a", "7,2024-06-01,LML,4+4,b", "7,2024-06-01,RML,4+4,c"
    clinic.add(clinic.table("t.csv", *rows, headings=f"{HEADINGS},biopsy_id"))
    assert [each["upgrade"] for each in clinic.report()] == [None, "1 to 4", "1 to 4"]
    assert "dates do not tell apart" in clinic.cli("history", clinic.path, "--patient", "7").out


@pytest.mark.parametrize(
    "date", ["31/02/2023", "2202-01-01", "2092-01-01", "1900-01-01", "20230231", "3/4/202"]
)
def test_an_impossible_date_is_refused_and_orders_nothing(clinic, date):
    table = clinic.table("t.csv", "7,2021-01-01,LBL,3+3", f"7,{date},LBL,4+4", headings=HEADINGS)
    assert f"row 3: biopsy_date '{date}' is " in clinic.refused(table)
    clinic.add(table, "--column", "biopsy_date=biopsy_id")
    assert [each["upgrade"] for each in clinic.report()] == [None, None]
    assert Chronology([Occasion("2021-01-01"), Occasion(date)]).evidence == []


def test_a_planned_biopsy_and_a_date_in_words_are_read(clinic):
    clinic.add(clinic.table("t.csv", "7,2092-01-01,LBL,", "8,June 2020,LBL,3+3", headings=HEADINGS))
    assert clinic.grades() == [("7", "Pending"), ("8", "3+3")]
