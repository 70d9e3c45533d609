"""Who a card knows again, and when it must admit that it cannot tell."""

from dataclasses import replace
from pathlib import Path

import pytest

from trusviewer.domain.core import Core
from trusviewer.formats.pseudonyms import ExportKey
from trusviewer.formats.sources import Entry
from trusviewer.inference.card import TrainingData
from trusviewer.inference.identity import marks_to_record, names_of, patient_numbers
from trusviewer.inference.model import DEFAULT_GLAND_MODEL, Model
from trusviewer.inference.patients import SeenPatients
from trusviewer.inference.recognition import OverlapDoubt, doubt_about, has_seen, scheme_marks

MINE, THEIRS = ExportKey(bytes(32)), ExportKey(bytes(range(32)))
BUNDLED = Model.bundled(DEFAULT_GLAND_MODEL)


def raw(patient_id, centre=""):
    core = Core("core", patient_id, centre)
    return Entry("case", None, core.patient, core)


def exported(patient_id, centre="", key=MINE):
    entry = raw(patient_id, centre)
    return raw(key.patients([entry])[entry.patient], "centre2" if centre else "")


def model_of(marks, real=5, earlier=None, **changes):
    seen = SeenPatients(salt="salt", earlier=earlier).adding(marks)
    data = TrainingData(simulated=5 - real, real=real, patients=5)
    return Model(
        Path("mine"), BUNDLED.card.model_copy(update={"seen": seen, "trained_on": data} | changes)
    )


def trained(*entries, key=MINE, start=None, real=5):
    marks = scheme_marks([(entry, not real) for entry in entries], start, key)
    for entry in entries:
        marks += marks_to_record(names_of(entry, key), "first scan", key)
    return model_of(marks, real, start and start.card.seen)


def verdict(model, entry, pixels="later scan", simulated=False):
    if has_seen(model, entry, pixels, MINE):
        return "seen"
    return doubt_about(model, entry, simulated, MINE) or "new"


@pytest.mark.parametrize("first", [raw, exported])
@pytest.mark.parametrize("later", [raw, exported])
@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [
        (("MRN-A",), ("mrn-a",), "seen"),
        (("MRN-A",), ("MRN-B",), "new"),
        (("7", "UVA"), ("7", "uva"), "seen"),
        (("7", "UVA"), ("7",), "seen"),
        (("7",), ("7", "UVA"), "seen"),
        (("7", "UVA"), ("UVA-7",), "seen"),
        (("uva-7", "UVA"), ("7", "UVA"), "seen"),
        (("7", "UVA"), ("7", "PCC"), "new"),
    ],
)
def test_a_patient_is_known_through_exports_centres_and_letter_case(
    first, later, then, now, expected
):
    assert verdict(trained(first(*then)), later(*now)) == expected
    numbers = patient_numbers([first(*then), raw(""), raw(""), later(*now)], MINE)
    assert numbers == [0, 1, 2, 0 if expected == "seen" else 3]


def test_an_export_that_was_trained_on_elsewhere_is_known_at_home():
    for key in (THEIRS, None):
        model = trained(exported("A"), key=key)
        assert [verdict(model, raw(name)) for name in "AB"] == ["seen", "new"]


def test_a_headers_id_is_known_though_a_table_replaced_it():
    renamed = replace(Entry("case", None, "X"), header_patient="H1")
    assert verdict(trained(renamed), raw("H1")) == verdict(trained(raw("H1")), renamed) == "seen"


def test_an_image_with_no_patient_is_known_though_its_export_was_blanked():
    copy = raw(MINE.unknown_patient("source"))
    assert verdict(trained(copy), raw(""), "source") == "seen"
    assert verdict(trained(raw("")), raw(MINE.unknown_patient("first scan")), "blanked") == "seen"
    assert verdict(trained(copy), raw("A")) == OverlapDoubt.UNNAMED


@pytest.mark.parametrize(
    ("model", "entry", "doubt"),
    [
        (trained(raw("A")), raw(""), OverlapDoubt.NO_ID),
        (trained(raw("A")), raw("patient0001", "centre1"), OverlapDoubt.STAND_IN),
        (trained(raw("A")), raw("Anonymous"), OverlapDoubt.STAND_IN),
        (trained(raw("A")), exported("patient0001"), OverlapDoubt.STAND_IN),
        (trained(raw("patient0001")), raw("patient0001"), OverlapDoubt.STAND_IN),
        (trained(raw("patient0001")), raw("B"), OverlapDoubt.UNNAMED),
        (trained(raw("A"), raw("")), raw("B"), OverlapDoubt.UNNAMED),
        (trained(raw("A")), exported("A", key=THEIRS), OverlapDoubt.OTHER_KEY),
        (trained(exported("A", key=THEIRS)), raw("A"), OverlapDoubt.OTHER_KEY),
        (trained(raw("A"), key=None), exported("A"), OverlapDoubt.OTHER_KEY),
        (model_of(["patient a"]), exported("A"), OverlapDoubt.OLD_CARD),
        (model_of([]), raw("A"), OverlapDoubt.UNRECORDED),
        (model_of([], 0, imported_from="elsewhere"), raw("A"), OverlapDoubt.UNRECORDED),
        (trained(raw("A"), start=model_of([])), raw("B"), OverlapDoubt.OLD_CARD),
        (trained(raw("A"), start=trained(raw(""))), raw("B"), OverlapDoubt.UNNAMED),
    ],
)
def test_what_cannot_be_told_has_its_cause(model, entry, doubt):
    assert verdict(model, entry) == doubt


def test_simulated_training_leaves_no_doubt_about_a_real_patient():
    simulated = trained(raw(""), real=0)
    assert verdict(simulated, raw("")) == verdict(BUNDLED, raw("")) == "new"
    assert verdict(simulated, raw("A"), simulated=True) == OverlapDoubt.UNNAMED
    for start in (BUNDLED, simulated, trained(exported("C"))):
        assert verdict(trained(raw("A"), start=start), raw("B")) == "new"


def test_a_card_from_before_pseudonyms_knows_whom_it_knew():
    old = model_of(["patient uva-uva-7", "patient mrn-a", "first scan"])
    assert verdict(old, replace(raw("uva-7", "UVA"), patient="UVA-uva-7")) == "seen"
    assert verdict(old, raw("MRN-A")) == verdict(old, raw(""), "first scan") == "seen"
