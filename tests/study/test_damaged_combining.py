"""A damaged study is named, and nothing of it enters a sound one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE patches SET bits = substr(bits, 1, length(bits) - 1) WHERE reader = 'Bo'",
        "UPDATE edits SET fields = '{' WHERE reader = 'Bo'",
        "UPDATE statements SET topic = 'x'",
    ],
)
def test_it_is_refused_by_name(clinic, tmp_path, damage):
    clinic.add(clinic.volume("v.nii.gz"))
    folder = shutil.copytree(Path(__file__).with_name("version-4"), tmp_path / "other")
    with closing(sqlite3.connect(other := folder / "sample.trus")) as db, db:
        assert db.execute(damage).rowcount
    before = clinic.path.read_bytes()
    assert f"{other}: the study is damaged" in clinic.run("combine", other).refusal()
    assert clinic.path.read_bytes() == before
