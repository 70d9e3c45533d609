"""A site that says neither lateral nor medial."""

from trusviewer.domain.statements import Topic
from trusviewer.report.core_map import core_map
from trusviewer.session.review import summary


def add(clinic, *sites, name="t.csv"):
    grades = "3+4", "Benign", "4+4", "Benign"
    clinic.add(clinic.table(name, *map("P7,{},{}".format, sites, grades)))
    (biopsy,) = clinic.report()
    return [core["site"] for core in biopsy["core_table"]], biopsy["status"]


def test_it_gains_no_zone_and_stands_between_the_two_unless_beside_a_lateral_core(clinic):
    sites, _ = add(clinic, "L apex", "Rt base", "RIGHT LATERAL BASE", "RAM")
    assert sites == ["Left apex", "Right base", "RBL", "RAM"]
    biopsy = clinic.biopsy("P7")
    spots = core_map(summary.sheet_of(biopsy).rows).spots
    apex, base, lateral, medial = (spots[key][0] for key in biopsy.cores)
    midline = medial + (medial - lateral) / 2
    assert (base, apex - midline) == (medial, midline - (medial + lateral) / 2)


def test_a_stored_medial_site_takes_its_tables_wording_unless_it_is_signed_off(clinic):
    add(clinic, "LAM", "RBM", "RBL")  # As 0.5.0 stored the table below.
    clinic.sign("P7")
    for name in ("t.csv", "copy.csv"):
        assert add(clinic, "L apex", "Rt base", "RBL", name=name) == (
            ["LAM", "RBM", "RBL"],
            "signed",
        )
    clinic.say("P7", 0, Topic.SIGNED, None)
    assert add(clinic, "L apex", "Rt base", "RBL", name="copy.csv")[0][:2] == [
        "Left apex",
        "Right base",
    ]
    sites, _ = add(clinic, "LAM", "Rt base", "RBL", "L mid", name="copy.csv")
    assert sites == ["LAM", "Right base", "RBL", "Left mid"]


def test_a_signed_biopsy_that_changes_anyway_takes_its_tables_wording(clinic):
    add(clinic, "LAM", "RBL")
    clinic.sign("P7")
    assert add(clinic, "L apex", "RBL", "Rt mid") == (
        ["Left apex", "RBL", "Right mid"],
        "changed since signed",
    )
