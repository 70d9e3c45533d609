"""A clinic's folder of tables and images, and its study as the command line shows it."""

import json
import zlib

import numpy as np

from tests import biopsies
from tests.phantoms import oblique_grid
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.statements import WHOLE, Statement, Topic
from trusviewer.domain.volume import Volume
from trusviewer.formats.writing import write
from trusviewer.session.prediction.score_prefetcher import read_case
from trusviewer.session.review import summary
from trusviewer.session.worklist import grouped
from trusviewer.study.study import Study

HEADINGS = "patient_id,site,grade"
DATED, WITH_IDS = f"{HEADINGS},biopsy_date", "patient_id,core_id,site,grade"
ROWS = ("007,LBL,4+5", "007,RAM,Benign", "008,LBL,Benign", "008,RAM,Benign")


def pixels(seed, shape):
    return np.random.default_rng(zlib.crc32(str(seed).encode())).integers(0, 256, shape, np.uint8)


class Clinic:
    def __init__(self, cli, folder):
        self.cli, self.folder, self.path = cli, folder, folder / "study.trus"

    @property
    def study(self):
        return Study(self.path)

    def table(self, name, *rows, headings=HEADINGS):
        return biopsies.table(self.folder / name, rows, headings)

    def volume(self, name, seed=None):
        grid = oblique_grid((8, 7, 6))
        write(self.folder / name, Volume(pixels(seed or name, grid.shape_zyx), grid))
        return self.folder / name

    def frame(self, name, seed=None):
        frame = Frame(pixels(seed or name, (1, 9, 8)), (0.1, 0.1), SpacingSource.HEADER)
        write(self.folder / name, frame)
        return self.folder / name

    def add(self, *arguments):
        done = self.cli("study", "add", self.path, *arguments)
        assert done.status == 0, done.err
        return done

    def refused(self, *arguments):
        """The reason for an addition that must change nothing."""
        before = self.path.read_bytes() if self.path.exists() else None
        done = self.cli("study", "add", self.path, *arguments)
        assert (done.status, done.out) == (1, "")
        assert (self.path.read_bytes() if self.path.exists() else None) == before
        return done.err

    def run(self, command, *arguments):
        return self.cli("study", command, self.path, *arguments)

    def report(self):
        done = self.cli("report", self.path, "--json", "--keep-identity")
        return json.loads(done.out)["biopsies"]

    def grades(self):
        """For each biopsy that has cores: its patient, and each core's pathology."""
        return [
            (each["patient"], *(core["pathology"] for core in each["core_table"]))
            for each in self.report()
            if each["cores"]
        ]

    def images(self):
        """For each image's file: its patient, and its core's id or its biopsy's grades."""
        return {
            entry.source.path.relative_to(self.folder).as_posix(): (
                entry.patient,
                entry.core.core_id if entry.core else " ".join(str(c.grade) for c in entry.cores),
            )
            for entry in (scan.entry for scan in self.study.scans() if not scan.superseded)
            if entry.source
        }

    def biopsy(self, patient, number=1):
        scans = [s for s in self.study.scans() if s.entry.patient == patient and not s.superseded]
        return grouped(read_case(self.study, scan) for scan in scans)[number - 1]

    def say(self, patient, core, topic, value, number=1):
        """`core` counts from 1, and 0 is the whole biopsy."""
        biopsy = self.biopsy(patient, number)
        key, time = (
            [WHOLE, *biopsy.cores][core],
            f"2026-01-02T03:04:{len(biopsy.said.log):02d}+00:00",
        )
        self.study.state(biopsy.key, None, [Statement(key, topic, value, "reader", time)])

    def sign(self, patient, number=1):
        self.say(patient, 0, Topic.SIGNED, summary.seal(self.biopsy(patient, number)), number)
