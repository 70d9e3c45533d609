"""A patient over time, in the report and on the command line."""

import pytest

from tests import biopsies
from tests.biopsies import pages

HEADINGS = "patient_id,biopsy_date,site,grade,psa,gland_ml"


def test_biopsies_come_by_date_and_keep_their_numbers(cli, tmp_path):
    rows = [
        "P7,2023-05-01,LBL,3+4,8,40",
        "P7,2020-01-15,LBL,3+3,5,50",
        "P7,2025-01-15,LBL,4+4,9,40",
    ]
    cli(
        "study",
        "add",
        study := tmp_path / "s.trus",
        biopsies.table(tmp_path / "t.csv", rows, HEADINGS),
    )
    found = cli("report", study, "--json", "--keep-identity").json["biopsies"]
    assert [(b["date"], b["biopsy"], b["order_in_time"], b["upgrade"]) for b in found] == [
        ("2020-01-15", 2, 1, None),
        ("2023-05-01", 1, 2, "1 to 2"),
        ("2025-01-15", 3, 3, "2 to 4"),
    ]
    cli("report", study, "--patient", "P7", "--biopsy", 1, "-o", tmp_path / "r.pdf")
    (page,) = pages(tmp_path / "r.pdf")
    for words in (
        "Biopsy 2 of 3 in time, added as no. 1",
        "Upgrade From group 1 to 2",
        "2020-01-15 1 (3+3) 1 of 1",
        "0.100",
    ):
        assert words in page
    assert "2025-01-15" not in page
    for words, order in {"contradicts": "1,2,3", "each of 1,2,3 once": "2,2,3"}.items():
        assert words in cli("history", study, "--patient", "P7", "--order", order).refusal()


@pytest.mark.real_data
def test_tcia_patient_0125_is_upgraded_once_the_order_is_confirmed(cli, real_data, tmp_path):
    cli("study", "add", study := tmp_path / "s.trus", real_data / "biopsy" / "tcia-cores.csv")
    who = study, "--patient", "Prostate-MRI-US-Biopsy-0125"

    def course(*options):
        found = cli("history", *who, *options, "--json").json["biopsies"]
        return [(each["highest_group"], each["psa_ng_ml"], each["upgrade"]) for each in found]

    assert course() == [(1, 5.3, None), (2, 5.9, None)]
    assert "is biopsy 2 an upgrade from group 1 to 2" in cli("history", *who).out
    assert course("--order", "1,2") == [(1, 5.3, None), (2, 5.9, "1 to 2")]
    cli("report", *who, "--biopsy", 2, "-o", tmp_path / "r.pdf")
    assert "Upgrade From group 1 to 2" in pages(tmp_path / "r.pdf")[0]
    assert course("--order", "2,1") == [(2, 5.9, None), (1, 5.3, None)]
