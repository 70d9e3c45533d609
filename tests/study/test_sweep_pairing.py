"""A biopsy gets its patient's sweep, or there is a question."""

import shutil

import pytest

from tests.sweeps import EVEN, write_sweep


def sweep(clinic, name, patient="MRN004512", series=1, date="20240304"):
    fields = {"PatientID": patient, "StudyDate": date, "SeriesInstanceUID": f"1.2.{series}"}
    frames = write_sweep(clinic.folder / name, EVEN[::3] + series, **fields)
    shutil.rmtree(frames.with_name("labels"))
    return frames


def table(clinic, patient="MRN004512"):
    return clinic.table("t.csv", f"{patient},2024-03-04,3+4", headings="MRN,Date,Gleason")


@pytest.mark.parametrize("together", [True, False])
def test_a_copy_of_a_sweeps_folder_is_the_same_case(clinic, together):
    frames, cores = sweep(clinic, "p"), table(clinic)
    if not together:
        clinic.add(frames)
    copy = shutil.copytree(frames, clinic.folder / "backup of p/Sweep 1")
    shutil.copy(copy / "IM3.dcm", copy / "IM3 - Copy.dcm")
    done = clinic.add(copy, cores, *[frames] * together)
    assert "It is one case" in done.out + done.err
    assert clinic.images() == {"p/frames": ("MRN004512", "3+4")}


@pytest.mark.parametrize("second_series", [1, 2])
def test_of_two_sweeps_on_a_biopsys_day_the_user_chooses(clinic, second_series):
    first, second = sweep(clinic, "a"), sweep(clinic, "b", series=second_series)
    (second / "IM15.dcm").unlink()
    assert "so may another image" in clinic.refused(table(clinic), first, second)
    clinic.add(table(clinic), first, second, "--pair", "a=alone", "--pair", "b=suggested")
    clinic.add(table(clinic), first, second, sweep(clinic, "c", series=3))
    grades = {name: cores for name, (_, cores) in clinic.images().items()}
    assert grades == {"a/frames": "", "b/frames": "3+4", "c/frames": ""}


@pytest.mark.parametrize("typed", ["4512", "MRN 004512", "mrn-4512"])
def test_an_id_that_was_typed_another_way_is_a_question(clinic, typed):
    files = table(clinic, typed), sweep(clinic, "p")
    assert "its header writes the patient's id as MRN004512" in clinic.refused(*files)
    clinic.add(*files, "--pair", "suggested")
    clinic.add(*files)
    assert clinic.images() == {"p/frames": (typed, "3+4")}


@pytest.mark.parametrize(
    ("typed", "date"), [("NHS4512", "20240304"), ("45120", "20240304"), ("4512", "20240305")]
)
def test_other_letters_digits_or_days_are_another_patient(clinic, typed, date):
    clinic.add(table(clinic, typed), sweep(clinic, "p", date=date))
    assert clinic.images() == {"p/frames": ("MRN004512", "")}
