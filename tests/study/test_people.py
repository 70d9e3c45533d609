"""Two people who share an id never become one patient without a user's word."""

import pytest

from tests.biopsies import pages
from tests.formats.dicom.dicom_files import save, ultrasound
from tests.study.clinic import Clinic, pixels
from trusviewer.domain.person import Person
from trusviewer.study.planning import addition

ADAM, BORIS = ("Alpha^Adam", "19500101"), ("Beta^Boris", "19661231")


def scan(clinic, name, person, date):
    fields = {"PatientName": person[0], "PatientBirthDate": person[1], "StudyDate": date}
    uids = {"SeriesInstanceUID": f"1.2.{date}", "StudyInstanceUID": f"1.3.{date}"}
    image = ultrasound(pixels(name, (1, 9, 8)), PatientID="556677", **fields, **uids)
    return save(clinic.folder / name, image)


def two_men(clinic):
    rows = "556677,a,2025-01-10,3+3", "556677,b,2026-02-20,4+4"
    table = clinic.table("t.csv", *rows, headings="MRN,Core,Date,Gleason")
    return table, scan(clinic, "a.dcm", ADAM, "20250110"), scan(clinic, "b.dcm", BORIS, "20260220")


@pytest.mark.parametrize(
    ("name", "born", "differs"),
    [
        ("MULLER, HANS", "1950-03-04", ""),
        ("Hans Mueller", "", ""),
        ("Müller, H", "1950-01-01", ""),
        ("Müller, Dr Hans Peter", "1900-01-01", ""),
        ("MULLERHANS", "1970-01-01", ""),
        ("Müller-Lang, Hans", "", ""),
        ("", "", ""),
        ("Anonymous", "", ""),
        ("TRIAL_0007", "", ""),
        ("MÜLLER, HANS 72Y", "", ""),
        ("Møller, Hans", "", ""),
        ("ROSSI, LUCA 65Y", "", "name"),
        ("Müller, Peter", "1950-03-04", "name"),
        ("Schmidt, H", "", "name"),
        ("Müller, Hans", "1950-04-03", "date of birth"),
        ("", "1951-01-01", "date of birth"),
        ("Beta, Boris", "1966-12-31", "name and date of birth"),
    ],
)
def test_what_is_a_clear_difference(name, born, differs):
    hans, other = Person("007", "Müller, Hans", "1950-03-04"), Person("7", name, born)
    assert hans.differences(other) == other.differences(hans) == differs
    assert not hans.differences(Person("8", name, born))


@pytest.mark.parametrize("together", [True, False])
def test_another_man_gets_an_id_of_his_own(clinic, together):
    table, adam, boris = two_men(clinic)
    if not together:
        clinic.add(table, adam)
    files = (table, adam, boris) if together else (boris,)
    asked = clinic.refused(*files)
    assert "b.dcm gives another name and date of birth than that of" in asked
    done = clinic.add(*files, "--patient", "556677=other-patient")
    clinic.add(table, adam, boris)
    assert clinic.grades() == [("556677", "3+3"), ("556677-2", "4+4")]
    later = scan(clinic, "c.dcm", BORIS, "20260301")
    clinic.add(later)
    assert [patient for patient, _ in clinic.images().values()] == ["556677", *["556677-2"] * 2]
    everything = asked + done.out + done.err + clinic.path.read_bytes().decode("latin-1")
    assert not any(word in everything for word in ("Alpha", "Boris", "1966-12", "19661231"))


def test_an_image_may_leave_without_its_biopsy(clinic):
    alone = *(files := two_men(clinic)), "--patient", "alone"
    assert "Whose is the biopsy 2026-02-20" in clinic.refused(*alone)
    clinic.add(*alone, "--patient", "556677/2026-02-20=556677")
    clinic.add(*files)
    assert clinic.grades() == [("556677", "3+3"), ("556677", "4+4")]
    assert clinic.images() == {"a.dcm": ("556677", "a"), "b.dcm": ("556677-2", "")}


def test_the_word_that_they_are_one_man_lasts_and_covers_no_third(clinic):
    table, adam, boris = two_men(clinic)
    clinic.add(table, adam, boris, "--patient", "same")
    clinic.add(table, adam, boris, scan(clinic, "c.dcm", BORIS, "20260301"))
    assert "Upgrade" in clinic.cli("history", clinic.path, "--patient", "556677").out
    assert "two people" in clinic.refused(scan(clinic, "d.dcm", ("Gamma^Carl", ""), "20260302"))


def test_a_study_that_holds_both_reports_neither_as_the_other(clinic, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(addition, "ask_about_people", lambda *_: None)
        clinic.add(*(files := two_men(clinic)))
    pdf, whose = clinic.folder / "r.pdf", (clinic.path, "--patient", "556677")
    for command in (
        ("history", *whose),
        ("report", *whose, "-o", pdf),
        ("report", *whose, "--json"),
    ):
        done = clinic.cli(*command)
        assert done.status == 1
        assert "may be two people" in done.err
    assert not pdf.exists()
    assert [(b["upgrade"], b["complete"]) for b in clinic.report()] == [(None, False)] * 2
    clinic.add(*files, "--patient", "other-patient")
    assert clinic.cli("report", *whose, "-o", pdf).status == 0


@pytest.mark.parametrize(("answer", "second"), [("both", "556677 (2)"), ("same", "556677")])
def test_combining_asks_about_two_men_with_one_record_number(clinic, answer, second):
    laptop = Clinic(clinic.cli, clinic.folder / "laptop")
    clinic.add(scan(clinic, "a.dcm", ADAM, "20250110"), scan(clinic, "c.dcm", ("", ""), "20250111"))
    laptop.add(scan(laptop, "b.dcm", BORIS, "20260220"))
    asked = clinic.run("combine", laptop.path)
    assert asked.status == 1
    assert "headers differ in name and date of birth" in asked.err
    assert "Boris" not in asked.out + asked.err
    assert clinic.run("combine", laptop.path, "--conflict", answer).status == 0
    after = clinic.path.read_bytes()
    assert (clinic.run("combine", laptop.path).status, clinic.path.read_bytes()) == (0, after)
    assert [patient for patient, _ in clinic.images().values()] == ["556677", "556677", second]
    assert clinic.cli("report", clinic.path, "--patient", "556677", "--json").status == 0


def test_combining_does_not_ask_about_one_man_spelt_two_ways(clinic):
    laptop = Clinic(clinic.cli, clinic.folder / "laptop")
    clinic.add(scan(clinic, "a.dcm", ADAM, "20250110"))
    laptop.add(scan(laptop, "b.dcm", ("ALPHA^A", ""), "20260220"))
    assert clinic.run("combine", laptop.path).status == 0
    assert [patient for patient, _ in clinic.images().values()] == ["556677"] * 2


def test_initials_alone_do_not_make_two_names_one():
    assert Person("7", "Smith, J").differences(Person("7", "Jones, S")) == "name"
    assert not Person("7", "Smith, J").differences(Person("7", "John Smith"))


def dated(clinic, *rows):
    return clinic.table("t.csv", *rows, headings="MRN,Core,Date,Gleason")


ADAMS, BORISS = "556677,a,2025-01-10,3+3", "556677,b,2026-02-20,4+4"


def test_a_later_table_is_asked_whose_each_biopsy_is(clinic):
    table, *scans = two_men(clinic)
    clinic.add(*scans, "--patient", "other-patient")
    asked = clinic.refused(table)
    assert asked.count("2 people share the id 556677") == 2
    assert "556677-2 (patient 556677-2, who has a scan of that day)" in asked
    whose = "--patient", "556677", "--patient", "556677/2026-02-20=556677-2"
    clinic.add(table, *whose, "--pair", "suggested")
    clinic.add(table)
    assert clinic.grades() == [("556677", "3+3"), ("556677-2", "4+4")]
    assert clinic.images() == {"a.dcm": ("556677", "a"), "b.dcm": ("556677-2", "b")}
    pdf = clinic.folder / "r.pdf"
    assert clinic.cli("report", clinic.path, "--patient", "556677-2", "-o", pdf).status == 0
    assert ["Boris" in (text := " ".join(pages(pdf))), "Adam" in text] == [True, False]


@pytest.mark.parametrize("together", [True, False])
def test_a_biopsy_with_no_scan_is_not_given_to_the_first_man_unasked(clinic, together):
    table, *scans = two_men(clinic)
    files = table, *scans, "--patient", "556677=other-patient"
    if not together:
        clinic.add(*files)
    dated(clinic, ADAMS, BORISS, "556677,c,2026-09-01,5+5")
    assert "Whose is the biopsy 2026-09-01" in clinic.refused(*(files if together else [table]))
    clinic.add(*(files if together else [table]), "--patient", "556677/2026-09-01=556677-2")
    clinic.add(table, scan(clinic, "c.dcm", BORIS, "20260901"))
    assert clinic.grades() == [("556677", "3+3"), ("556677-2", "4+4"), ("556677-2", "5+5")]
    assert clinic.images()["c.dcm"] == ("556677-2", "c")


def test_ids_that_only_look_set_apart_raise_no_question(clinic):
    clinic.add(dated(clinic, ADAMS, "556677-2,z,2025-01-10,Benign"))
    clinic.add(dated(clinic, ADAMS, "556677-2,z,2025-01-10,Benign", BORISS))
    assert [patient for patient, _ in clinic.grades()].count("556677") == 2


def test_a_scan_is_not_moved_into_a_biopsy_of_another_day_unasked(clinic):
    clinic.add(dated(clinic, "9,z,2020-01-10,3+3"), scan(clinic, "a.dcm", ADAM, "20250110"))
    assert "is dated 2025-01-10" in clinic.run("move", "a", "--to", "9").refusal()
    assert clinic.run("move", "a", "--to", "9", "--biopsy", "1").status == 0
    assert clinic.images() == {"a.dcm": ("9", "3+3")}


def test_a_biopsy_with_both_mens_frames_must_be_parted_in_its_table(clinic):
    _, *scans = two_men(clinic)
    table = clinic.table("t.csv", "556677,a,3+3", "556677,b,4+4", headings="MRN,Core,Gleason")
    files = table, *scans, "--patient", "other-patient"
    assert "One biopsy has images of both" in clinic.refused(*files)
    dated(clinic, ADAMS, BORISS)
    clinic.add(*files)
    assert clinic.grades() == [("556677", "3+3"), ("556677-2", "4+4")]


def undated(clinic, name, *rows):
    return clinic.table(name, *(f"556677,{row}" for row in rows), headings="MRN,Core,Gleason")


def test_the_first_mans_biopsy_may_come_after_the_second_mans(clinic):
    _, adam, boris = two_men(clinic)
    clinic.add(adam)
    clinic.add(boris, dated(clinic, BORISS), "--patient", "other-patient")
    later = clinic.table("other.csv", ADAMS, headings="MRN,Core,Date,Gleason")
    assert "556677 (patient 556677, who has a scan of that day)" in clinic.refused(later)
    clinic.add(later, "--patient", "556677/2025-01-10=556677")
    assert sorted(clinic.grades()) == [("556677", "3+3"), ("556677-2", "4+4")]


@pytest.mark.parametrize("name", ["t.csv", "results.csv"])
@pytest.mark.parametrize("owner", ["556677", "556677-2"])
def test_results_complete_only_their_owners_biopsy(clinic, name, owner):
    _, adam, boris = two_men(clinic)
    clinic.add(adam, dated(clinic, "556677,a,2025-01-10,Pending"))
    before, results = clinic.grades(), undated(clinic, name, "a,4+5")
    split = boris, "--patient", "556677=other-patient", "--pair", "b=alone"
    assert "without the table first" in clinic.refused(results, *split)
    clinic.add(*split)
    assert "Whose is the biopsy with no date" in clinic.refused(results)
    lost = ("--missing", "keep") if (name, owner) == ("t.csv", "556677-2") else ()
    clinic.add(results, "--patient", owner, *lost)
    clinic.add(results)
    assert clinic.grades() == [*(before if owner != "556677" else ()), (owner, "4+5")]


def test_an_undated_biopsy_is_asked_about_when_the_second_man_is_found(clinic):
    _, adam, boris = two_men(clinic)
    clinic.add(adam, undated(clinic, "t.csv", "a,4+5"))
    split = boris, "--patient", "556677=other-patient", "--pair", "b=alone"
    assert "Whose is the biopsy with no date" in clinic.refused(*split)
    clinic.add(*split, "--patient", "556677/undated=556677-2")
    assert clinic.grades() == [("556677-2", "4+5")]
    assert clinic.images() == {"a.dcm": ("556677", ""), "b.dcm": ("556677-2", "")}


def test_two_undated_tables_are_answered_apart(clinic):
    clinic.add(*two_men(clinic)[1:], "--patient", "other-patient")
    tables = undated(clinic, "t.csv", "x,3+3"), undated(clinic, "u.csv", "y,4+4")
    first = "--patient", "556677/undated=556677", "--pair", "alone"
    assert "--patient 556677/undated/2=ANSWER" in clinic.refused(*tables, *first)
    clinic.add(*tables, *first, "--patient", "556677/undated/2=556677-2")
    assert clinic.grades() == [("556677", "3+3"), ("556677-2", "4+4")]


def test_the_day_of_a_pending_biopsy_does_not_vouch_for_undated_results(clinic):
    _, adam, boris = two_men(clinic)
    clinic.add(adam, dated(clinic, "556677,a,2025-01-10,Pending"))
    clinic.add(undated(clinic, "results.csv", "a,4+5"))
    split = boris, "--patient", "556677=other-patient", "--pair", "b=alone"
    asked = clinic.refused(*split)
    assert "Whose is the biopsy 2025-01-10" in asked
    assert "undo their import" in asked
    clinic.add(*split, "--patient", "556677/2025-01-10=556677-2")
    assert clinic.grades() == [("556677-2", "4+5")]
    assert [c.date for scan in clinic.study.scans() for c in scan.entry.cores] == [""]
    assert clinic.images() == {"a.dcm": ("556677", ""), "b.dcm": ("556677-2", "")}


@pytest.mark.parametrize("owner", ["556677", "556677-2"])
@pytest.mark.parametrize("before_the_split", [True, False])
def test_a_scan_that_names_neither_man_is_asked_about_once(clinic, owner, before_the_split):
    _, adam, boris = two_men(clinic)
    blank, split = scan(clinic, "c.dcm", ("", ""), "20260301"), ("--patient", "other-patient")
    clinic.add(adam, *((blank,) if before_the_split else (boris, *split)))
    last = (boris, *split) if before_the_split else (blank,)
    asked = clinic.refused(*last)
    assert f"556677-2 is the person in {boris}. Whose is {blank}?" in asked
    clinic.add(*last, "--patient", f"556677/c={owner}")
    clinic.add(adam, boris, blank)
    assert clinic.images()["c.dcm"] == (owner, "")
    assert "Whose is" in clinic.refused(scan(clinic, "d.dcm", ("", ""), "20260302"))


def test_a_volume_that_is_only_named_after_a_shared_id_is_asked_about(clinic):
    clinic.add(*two_men(clinic)[1:], "--patient", "other-patient")
    clinic.add(dated(clinic, "556677,z,2026-09-01,3+4"), "--patient", "556677", "--pair", "alone")
    volume = clinic.volume("556677.nii.gz")
    assert f"Whose is {volume}?" in clinic.refused(volume)
    clinic.add(volume, "--patient", "556677-2")
    clinic.add(volume)
    assert clinic.images()["556677.nii.gz"] == ("556677-2", "")


def test_the_day_of_an_unnamed_scan_does_not_vouch_for_a_biopsy(clinic):
    _, adam, boris = two_men(clinic)
    blank = scan(clinic, "c.dcm", ("", ""), "20260901")
    clinic.add(adam, blank, dated(clinic, "556677,c,2026-09-01,5+5"))
    asked = clinic.refused(boris, "--patient", "other-patient", "--pair", "b=alone")
    assert "Whose is the biopsy 2026-09-01" in asked
    assert "who has a scan of that day" not in asked.split("Whose is the biopsy")[1].splitlines()[0]
