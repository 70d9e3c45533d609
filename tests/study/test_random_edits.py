"""A clinic edits, renames, adds again and undoes at random. TRUSVIEWER_CLINICS=500 is the long run."""

import os
import random
import shutil
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count

import pytest

from tests.study.clinic import pixels
from trusviewer.domain.statements import WHOLE, Statement, Topic
from trusviewer.formats.reading import read

SITES = ("LBL", "RAM", "LMM", "Target", "Target", "Target")
GRADES = ("", "Benign", "Benign", "3+3", "3+4", "4+3", "4+5")
STEPS = 30


@dataclass
class Row:
    tag: int
    """What the clinic knows it by. The table shows it only if it has core ids."""
    person: int
    site: str
    grade: str


@dataclass
class Truth:
    """Who is who, and how the files spell it today."""

    ids: dict[int, str]
    tables: dict[int, list[Row]]
    """By year."""
    endings: dict[int, str]
    """Of each person's volume, which belongs to their first year's biopsy."""
    folder: str = "data"
    columns: set[str] = field(default_factory=set)
    date_style: str = "{}-03-14"
    centre: str = ""

    def name(self, person):
        return f"{self.centre}-{self.ids[person]}" if self.centre else self.ids[person]


class RandomClinic:
    def __init__(self, clinic, seed):
        self.clinic, self.chance, self.tags = clinic, random.Random(seed), count(1)
        rows = [self.new_row(person) for person in range(3) for _ in range(4)]
        self.truth = Truth(
            {0: "007", 1: "008", 2: "ab9"}, {2024: rows}, dict.fromkeys(range(3), ".nii.gz")
        )
        self.truth.columns = {"core_id"} if seed % 3 == 0 else set()
        self.history, self.notes, self.tally = [], set(), Counter()

    def new_row(self, person):
        return Row(next(self.tags), person, self.chance.choice(SITES), self.chance.choice(GRADES))

    def write_files(self):
        truth, clinic = self.truth, self.clinic
        for old in clinic.folder.glob("data*"):
            shutil.rmtree(old)
        for person, ending in truth.endings.items():
            clinic.volume(f"{truth.folder}/2024/{truth.ids[person]}{ending}", f"person {person}")
        for year, rows in truth.tables.items():
            cells = [
                {"patient_id": truth.ids[row.person], "site": row.site, "grade": row.grade}
                | {"centre": truth.centre}
                | ({"core_id": f"c{row.tag}"} if "core_id" in truth.columns else {})
                | ({"Date": truth.date_style.format(year)} if "date" in truth.columns else {})
                for row in rows
            ]
            lines = (",".join(each.values()) for each in cells)
            clinic.table(f"{truth.folder}/{year}/cores.csv", *lines, headings=",".join(cells[0]))

    def edit(self):
        truth, chance = self.truth, self.chance
        rows = chance.choice(list(truth.tables.values()))
        row, person = chance.choice(rows), chance.randrange(3)
        same_site = [each for each in rows if (each.person, each.site) == (row.person, row.site)]
        kinds = "regrade delete both insert sort move rename case folder column respell centre year convert"
        match kind := chance.choice(kinds.split()):
            case "regrade":
                row.grade = chance.choice(GRADES)
            case "delete" if len(rows) > 3:
                rows.remove(row)
            case "both" if len(same_site) > 1:  # To a grade that does not make it another's twin.
                other = chance.choice([each for each in same_site if each is not row])
                other.grade = chance.choice(
                    sorted({*GRADES, "5+5", "5+4"} - {each.grade for each in same_site})
                )
                rows.remove(row)
            case "insert":
                rows.insert(chance.randrange(len(rows)), self.new_row(row.person))
            case "sort":  # Twins keep their order, as they do in a spreadsheet.
                order = {
                    key: chance.random()
                    for key in sorted({(r.person, r.site, r.grade) for r in rows})
                }
                rows.sort(key=lambda r: order[r.person, r.site, r.grade])
            case "move" if person != row.person and any(each.person == person for each in rows):
                row.person, row.tag = person, next(self.tags)
            case "rename":
                truth.ids[person] = f"{next(self.tags)}x{truth.ids[person][-2:]}"
            case "case":
                truth.ids[person] = truth.ids[person].swapcase()
            case "folder":
                truth.folder = f"data-{chance.choice('abcdefgh')}"
            case "column":
                truth.columns.add(chance.choice(["core_id", "date"]))
            case "respell":
                truth.date_style = chance.choice(["14.03.{}", "3/14/{}", "14 March {}"])
            case "centre":
                truth.centre = "North"
            case "year" if len(truth.tables) < 3:
                truth.tables[max(truth.tables) + 1] = [self.new_row(person) for _ in range(3)]
            case "convert":
                truth.endings[person] = chance.choice([".nii", ".nrrd", ".nii.gz"])
        return kind

    def add(self, kind, before):
        """A refusal leaves the study as it was, and the clinic then takes its edit back."""
        self.write_files()
        path = self.clinic.path
        stored, imports = (
            (path.read_bytes(), len(self.clinic.study.imports())) if path.exists() else (b"", 0)
        )
        done = self.clinic.run("add", self.clinic.folder / self.truth.folder)
        print(kind, done.out, done.err)
        self.tally["refused" if done.status else "added"] += 1
        if done.status:
            assert (path.read_bytes(), "Settle it with --" in done.err) == (stored, True)
            self.truth = before
            self.write_files()
        elif stored and len(self.clinic.study.imports()) > imports:
            self.history.append(before)

    def undo(self):
        stored, done = self.clinic.path.read_bytes(), self.clinic.run("undo")
        print("undo", done.err)
        if done.status:
            assert (self.clinic.path.read_bytes(), "would be lost" in done.err) == (stored, True)
        else:
            self.truth, self.tally["undone"] = self.history.pop(), self.tally["undone"] + 1
            self.write_files()

    def biopsies(self):
        """For each biopsy of the truth: its rows, and the scan that shows it in the study."""
        scans = [scan for scan in self.clinic.study.scans() if scan.entry.cores]
        pairs = []
        for person in range(3):
            own = [s for s in scans if s.entry.patient.lower() == self.truth.name(person).lower()]
            listed = [
                [r for r in rows if r.person == person] for rows in self.truth.tables.values()
            ]
            pairs += zip(filter(None, listed), sorted(own, key=lambda s: s.biopsy_id), strict=True)
        assert len(pairs) == len(scans)
        return pairs

    def enter(self):
        rows, scan = self.chance.choice(self.biopsies())
        row, core = self.chance.choice(list(zip(rows, scan.entry.cores, strict=True)))
        time = f"2026-01-01T00:00:{len(self.notes):02d}"
        said = [
            Statement(core.key, Topic.NOTE, f"core {row.tag}", "reader", time),
            Statement(WHOLE, Topic.NOTE, f"person {row.person}", "reader", time),
        ]
        self.clinic.study.state(scan.biopsy_key, None, said)
        self.notes.add(row.tag)
        print("entry", row)

    def check(self):
        for rows, scan in self.biopsies():
            notes = {each.core_key: each.value for each in scan.said}
            assert [(c.site, str(c.grade or ""), notes.get(c.key)) for c in scan.entry.cores] == [
                (row.site, row.grade, f"core {row.tag}" if row.tag in self.notes else None)
                for row in rows
            ]
            assert notes.get(WHOLE) in (None, f"person {rows[0].person}")
            assert bool(scan.entry.source) == (rows[0] in self.truth.tables[2024])
        images = [scan.entry for scan in self.clinic.study.scans() if scan.entry.source]
        for person, entry in zip(range(3), images, strict=True):
            assert (read(entry.source).voxels_zyx == pixels(f"person {person}", (6, 7, 8))).all()
            assert entry.patient.lower() == self.truth.name(person).lower() or not entry.cores


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRUSVIEWER_CLINICS", 6))))
def test_every_core_grade_image_and_entry_stays_with_its_patient(clinic, seed):
    place = RandomClinic(clinic, seed)
    place.add("first", None)
    for _ in range(STEPS):
        roll = place.chance.random()
        if roll < 0.25:
            place.enter()
        elif roll < 0.35 and place.history:
            place.undo()
        else:
            before = deepcopy(place.truth)
            place.add(place.edit(), before)
        place.check()
    assert place.tally["added"] > place.tally["refused"]
