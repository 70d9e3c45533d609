from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, stats

from trusviewer.domain.frame import MICRO_SHAPE, MICRO_SPACING_MM
from trusviewer.domain.needle import Needle, scanner_guide
from trusviewer.domain.pathology import Grade
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.metrics.agreement import auroc
from trusviewer.rf.bmode import envelope
from trusviewer.simulate import cohort
from trusviewer.simulate.cores import EASY, HARD, random_maps, simulate_core
from trusviewer.simulate.echoes import (
    GLAND,
    LESION,
    MAP_X_MM,
    MAP_Z_MM,
    CoreMaps,
    Nodule,
    Tissue,
    core_from_maps,
)
from trusviewer.simulate.scanner import Scanner


def test_a_seed_gives_the_same_patient_and_another_seed_does_not():
    first, again, other = (cohort.volume(seed, 0)[1].volume.voxels_zyx for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_volumes_vary_and_each_holds_one_gland():
    made = [cohort.volume(0, number)[1] for number in range(8)]
    assert {each.gland.probe.end_fire for each in made} == {True, False}
    assert len({each.volume.grid.size_xyz for each in made}) == 8
    for each in made:
        assert 8 < each.mask.volume_ml < 160
        assert ndimage.label(each.mask.inside_zyx)[1] == 1
        assert each.volume.simulated


def skew(core, where):
    magnitude = envelope(core.frame.pixels[0])
    return stats.skew((magnitude / ndimage.uniform_filter(magnitude, (120, 15)))[where], axis=None)


def scanned(**changes):
    """A frame that is all gland, with a lesion left of 20 mm and a needle from 10 to 30 mm."""
    rng, left = np.random.default_rng(1), MAP_X_MM - 20 + 0 * MAP_Z_MM
    maps = CoreMaps(left - 99, left, Grade.parse("4+4"), Needle((10, 14), (30, 14), 2))
    return core_from_maps(rng, Scanner.random(rng), Tissue.random(rng), replace(maps, **changes))


def test_a_lesion_differs_in_its_scatterer_statistics():
    rng = np.random.default_rng(1)
    scanner, tissue = Scanner.random(rng), Tissue.random(rng)
    core = simulate_core(rng, scanner, tissue, Grade.parse("4+4"), None, EASY)
    assert skew(core, core.labels == GLAND) > 1.5 * skew(core, core.labels == LESION)


def test_a_core_is_graded_by_what_its_needle_really_took():
    hit, missed = scanned(), scanned(true_needle=Needle((25, 5), (45, 5), 2))
    assert hit.grade.significant
    assert hit.involvement_percent == pytest.approx(50, abs=0.5)
    assert (missed.grade.cancer, missed.involvement_percent) == (False, None)
    assert missed.frame.needle == hit.frame.needle
    assert np.array_equal(missed.labels, hit.labels)


def test_a_mimic_looks_like_cancer_and_a_faint_lesion_does_not():
    mimic = scanned(lesion_mm=None, nodules=(Nodule(MAP_X_MM - 20 + 0 * MAP_Z_MM, 0.8),))
    faint, left, right = scanned(conspicuity=0.1), np.s_[:, :200], np.s_[:, 250:]
    assert not mimic.grade.cancer
    assert skew(mimic, right) > 1.5 * skew(mimic, left)
    assert skew(faint, right) == pytest.approx(skew(faint, left), rel=0.2)


def test_a_given_echo_level_shapes_the_frame():
    even, dark = (scanned(level_db=db * (MAP_X_MM > 30) + 0 * MAP_Z_MM) for db in (0, -12))
    ratio = envelope(dark.frame.pixels[0])[:800] / envelope(even.frame.pixels[0])[:800]
    assert np.median(ratio[:, 10:300]) == pytest.approx(1, abs=0.02)
    assert np.median(ratio[:, 350:500]) == pytest.approx(10 ** (-12 / 20), abs=0.03)


def test_only_hard_cores_have_mimics_faint_lesions_and_misplaced_needles():
    def counts(difficulty):
        rng, grade = np.random.default_rng(0), Grade.parse("4+3")
        drawn = [random_maps(rng, grade, scanner_guide(), difficulty) for _ in range(40)]
        kinds = [(len(m.nodules), m.conspicuity < 0.8, m.true_needle != m.needle) for m in drawn]
        return np.sum(kinds, axis=0)

    assert counts(HARD).all()
    assert not counts(EASY).any()


def test_the_table_tells_the_truth(simulated_cores):
    on_guide = 0
    for entry in discover([simulated_cores]).entries:
        frame = read(entry.source)
        assert (frame.shape, frame.simulated) == (MICRO_SHAPE, True)
        assert frame.spacing_mm == pytest.approx(MICRO_SPACING_MM)
        needle = frame.needle.mask(frame.shape, frame.step)
        truth = read_outline(entry.outline, frame)
        tissue = truth.labels[0, 0][needle] if truth.labels is not None else np.array([GLAND])
        share = 100 * (tissue == LESION).sum() / (tissue > 0).sum()
        assert share == pytest.approx(entry.core.involvement_percent or 0, abs=1)
        assert (share > 0) == entry.core.grade.cancer
        on_guide += frame.needle == scanner_guide()
    assert 12 < on_guide < 36


def test_brightness_does_not_give_cancer_away():
    """It takes 200 cores for the AUROC's own spread to be well under the margin."""
    labels, brightness = [], []
    for core, made in (each for n in range(50) for each in cohort.patient_cores(7, n)):
        needle = made.frame.needle.mask(MICRO_SHAPE, MICRO_SPACING_MM)
        inside = envelope(made.frame.pixels[0][:, ::4])[needle[:, ::4]]
        labels.append(core.grade.significant)
        brightness.append((inside.mean(), np.log1p(inside).mean()))
    scores = [auroc(labels, column) for column in np.transpose(brightness)]
    assert scores == pytest.approx([0.5, 0.5], abs=0.15)
