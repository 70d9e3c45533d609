"""Targets for what the product itself stores: studies, the user's answers, runs and models."""

import shutil
from pathlib import Path

import numpy as np

from tests import bmode_cores
from tests.fuzz.mutations import (
    either,
    one_of,
    spoilt,
    spoilt_json,
    spoilt_lines,
    spoilt_study,
    spoilt_zip,
)
from tests.fuzz.targets import show
from tests.labels.files import segmentation
from tests.phantoms import l_mask, noise_volume
from tests.sweeps import EVEN, PIXEL_MM, pictures, write_sweep
from trusviewer import api
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.evaluation import cache
from trusviewer.export import approvals
from trusviewer.export.scan_area import ScanArea
from trusviewer.formats import choices
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.reading import read, read_outline, read_shape
from trusviewer.formats.sources import Source
from trusviewer.formats.sweeps import site_radius
from trusviewer.formats.sweeps.poses import SweepChoices
from trusviewer.formats.tables.backscatter_table import read_backscatter
from trusviewer.formats.writing import write
from trusviewer.inference.library import user_folder
from trusviewer.inference.model import Model
from trusviewer.inference.pretrained import read_pretrained
from trusviewer.jobs.run import RunFolder
from trusviewer.session.prediction import catalogue
from trusviewer.session.prediction.score_prefetcher import read_case
from trusviewer.session.review import summary
from trusviewer.session.training.job_watch import Watch
from trusviewer.session.worklist import grouped
from trusviewer.study.combining.combine import Combiner
from trusviewer.study.study import Study

TESTS = Path(__file__).parents[1]


def _read_whole(study):
    study.check()
    study.summary()
    for biopsy in grouped([read_case(study, scan) for scan in study.scans()]):
        summary.sheet_of(biopsy)


def studies(folder):
    for version in ("version-1", "version-2", "version-3", "version-5"):
        shutil.copytree(TESTS / "study" / version, folder / version)
    return one_of(sorted(folder.glob("*/*.trus")), spoilt_study, lambda p: _read_whole(Study(p)))


def readings(folder):
    """Each reader's outlines, needles, lesions, rulers and sign-off."""
    shutil.copytree(TESTS / "study/version-4", folder, dirs_exist_ok=True)

    def use(path):
        for reader in ("Ann", "Bo", None):
            _read_whole(Study(path, reader))

    return one_of([folder / "sample.trus"], spoilt_study, use)


def combining(folder):
    """A damaged study is brought into a sound one, which must then be as it was, or still open."""
    shutil.copytree(TESTS / "study/version-4", folder, dirs_exist_ok=True)
    (ours := Study(folder / "ours.trus")).add([Study(folder / "sample.trus").scans()[2].entry])
    good = ours.path.read_bytes()

    def use(path):
        ours.path.write_bytes(good)
        try:
            Combiner(ours, path).run({})
        except TrusError:
            assert ours.path.read_bytes() == good
            raise
        try:
            ours.summary(), ours.scans(), ours.readers()
        except TrusError as error:
            raise AssertionError("the sound study no longer opens") from error

    return one_of([folder / "sample.trus"], spoilt_study, use)


def answers(folder):
    """The probe's radius, calibrations, answers about masks, and approved layouts."""
    frames = write_sweep(folder / "sweep", EVEN[18:24])
    site_radius.set_site_radius(10)
    cine, volume = folder / "cine.nrrd", folder / "v.nrrd"
    write(cine, Frame(pictures(EVEN[18:24])[:, ::4, ::4], (PIXEL_MM,) * 2, SpacingSource.USER))
    write(volume, noise_volume())
    fan = SweepChoices(angles_deg=(-5, 5), probe_radius_mm=9, probe_at_top=False, voxel_mm=1)
    for path, chosen in (
        (cine, {"spacing_mm": (1, 1), "sweep": fan}),
        (volume, {"spacing_mm": (1, 2, 3), "axes": "LPS", "along_probe": 2}),
    ):
        choices.remember(Source(path), read(path), choices.UserCalibration(**chosen))
    gland = l_mask()
    parts = (gland.inside_zyx, "A"), (~gland.inside_zyx, "B")
    mask = Source(segmentation(folder / "m.seg.nrrd", gland.grid, *parts))
    mask_choices.remember_segments((both := read_shape(mask)).of_segments(both.segments[:1]))
    box = 1, 2, 8, 9
    approvals.remember("a", approvals.Approval(area=box, boxes=[box], text_seen=[box]))
    (folder / "phantom.csv").write_text("frequency_mhz,backscatter_per_cm_sr\n5,1e-4\n20,0.003\n")

    def calibrated(_):
        show(cine), show(volume)

    def blanked(_):
        assert approvals.recall("a").kept(ScanArea(np.ones((20, 30), bool))).shape == (20, 30)

    calibrations = one_of(sorted(user_folder("choices").glob("*/*")), spoilt_json, calibrated)
    return either(
        calibrations,
        calibrations,
        one_of([site_radius._path()], spoilt_json, lambda _: api.open(frames)),
        one_of(
            user_folder("mask-choices").iterdir(),
            spoilt_json,
            lambda _: read_outline(mask, noise_volume()),
        ),
        one_of([approvals.approval_path("a")], spoilt_json, blanked),
        one_of([folder / "phantom.csv"], spoilt, read_backscatter),
    )


def runs(folder):
    """A run folder as the Train workspace lists it, and a whole-frame model as it maps a frame."""
    cores = bmode_cores.write_cores(folder / "cores")
    (run := RunFolder(bmode_cores.trained(cores, folder / "run", "psa=true"))).remember()
    (run.path / "origin.json").write_text('{"study": "a", "scan_ids": [1], "left_out": ["b"]}')
    frame = bmode_cores.bmode_frame(0, cancer=True)

    def listed(_):
        Watch().look()

    def mapped(path):
        model = Model.find(path.parent)
        catalogue.details(model), catalogue.headline(model.card), listed(path)
        score = api.heatmap(frame, path.parent, psa_ng_ml=5).score(frame.needle, None)
        assert 0 <= score.cancer_probability <= 1

    card = one_of([run.model / "card.json"], spoilt_json, mapped)
    return either(
        card,
        card,
        one_of([run.events, user_folder("runs.jsonl")], spoilt_lines, listed),
        one_of(sorted(run.path.glob("*.json")), spoilt_json, listed),
    )


def weights(folder):
    """Pretrained encoders, and the cache of models' answers."""
    encoders = [bmode_cores.write_encoder(folder / kind, kind) for kind in ("resnet", "dinov2")]
    cache.keep("a", "b", {"values": np.arange(9), "facts": np.array("{}")})

    def in_header(chance, data):
        end = 8 + int.from_bytes(data[:8], "little")
        header = spoilt_json(chance, data[8:end])
        return len(header).to_bytes(8, "little") + header + data[end:]

    def use(path):
        read_pretrained(str(path.parent))

    return either(
        one_of([each / "model.safetensors" for each in encoders], in_header, use),
        one_of([encoders[1] / "config.json"], spoilt_json, use),
        one_of(cache.cache_folder().glob("*/*"), spoilt_zip, lambda _: cache.recall("a", "b")),
    )


TARGETS = studies, readings, combining, answers, runs, weights
