import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from trusviewer.domain.core import Core
from trusviewer.domain.errors import TrusError
from trusviewer.formats.pseudonyms import ExportKey, Pseudonym, key_path
from trusviewer.formats.sources import Entry


def of_core(patient_id, centre=""):
    core = Core("core", patient_id, centre)
    return Entry("core", None, core.patient, core)


def pseudonym(entry):
    return ExportKey.load().patients([entry])[entry.patient]


def test_a_patient_has_one_pseudonym_whatever_the_order_company_or_letter_case():
    first = ExportKey.load().patients(map(of_core, ["MRN-A", "MRN-B", ""]))
    second = ExportKey.load().patients(map(of_core, ["MRN-C", "mrn-b", "Mrn-a"]))
    assert first == {"MRN-A": second["Mrn-a"], "MRN-B": second["mrn-b"]}
    assert len(set(second.values())) == 3
    assert pseudonym(of_core("uva-7", "UVA")) == pseudonym(of_core("UVA-7"))


def test_the_pseudonym_of_a_known_key_never_changes():
    key = ExportKey(bytes(range(32)))
    assert key.patients([of_core("7", "UVA")]) == {
        "UVA-7": "patient-ftqvjc-nptbbscfshdn-thknvtfpjmrc"
    }


def test_two_centres_patients_stay_apart_and_each_is_known_without_the_centre():
    here, there, bare = (Pseudonym.parse(pseudonym(of_core("1", c))) for c in ("A", "B", ""))
    assert len({here.digest, there.digest, bare.digest}) == 3
    assert here.digest_without_centre == there.digest_without_centre == bare.digest
    both = ExportKey.load().patients([Entry("scan", None, "a-1"), of_core("1", "A")])
    assert set(both.values()) == {str(here)}


def test_another_key_gives_other_pseudonyms_and_shows_it():
    mine = Pseudonym.parse(pseudonym(of_core("007")))
    shutil.rmtree(key_path().parent)
    assert ExportKey.find() is None
    theirs = Pseudonym.parse(pseudonym(of_core("007")))
    assert mine.key_name != theirs.key_name == ExportKey.find().name
    assert mine.digest != theirs.digest
    assert pseudonym(of_core(str(mine).upper(), "centre2")) == str(mine)


def test_a_pseudonym_shows_when_it_stands_for_no_known_patient():
    key = ExportKey.load()
    assert key.unknown_patient("ab12") != key.unknown_patient("ab13")
    assert Pseudonym.parse(key.unknown_patient("ab12")).kind == "unknown"
    assert Pseudonym.parse(pseudonym(of_core("patient0001", "centre1"))).kind == "numbered"
    assert Pseudonym.parse("patient-7") is None


def test_all_who_make_the_key_at_once_get_the_same():
    together = Barrier(8)

    def load(_):
        together.wait()
        return ExportKey.load()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(load, range(8))) == {ExportKey.find()}
    assert [each.name for each in key_path().parents[1].iterdir()] == ["export-key"]
    assert sys.platform == "win32" or not key_path().parent.stat().st_mode & 0o077


def test_a_damaged_key_is_refused_and_left_as_it_is():
    ExportKey.load()
    key_path().write_bytes(b"")
    with pytest.raises(TrusError, match="restore it from a backup"):
        ExportKey.load()
    assert key_path().read_bytes() == b""
