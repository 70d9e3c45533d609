import numpy as np
import pytest
from scipy import ndimage, stats

from trusviewer.domain.frame import MICRO_SHAPE, MICRO_SPACING_MM
from trusviewer.domain.needle import scanner_guide
from trusviewer.domain.pathology import Grade
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.metrics.agreement import auroc
from trusviewer.rf.bmode import envelope
from trusviewer.simulate import cohort
from trusviewer.simulate.cores import GLAND, LESION, Tissue, simulate_core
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


def test_a_lesion_differs_in_its_scatterer_statistics():
    rng = np.random.default_rng(1)
    core = simulate_core(rng, Scanner.random(rng), Tissue.random(rng), Grade.parse("4+4"), None)
    magnitude = envelope(core.frame.pixels[0])
    local = magnitude / ndimage.uniform_filter(magnitude, (120, 15))
    assert stats.skew(local[core.labels == GLAND]) > 1.5 * stats.skew(local[core.labels == LESION])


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
