"""Simulated B-mode frames, sweeps and the demo patient."""

import numpy as np
import pytest

from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.simulate import cohort
from trusviewer.simulate.demo import DemoPatient
from trusviewer.simulate.echoes import LESION
from trusviewer.simulate.folders import write_frame_folder, write_sweep_folder


def test_frames_have_a_bright_wall_at_the_bottom_and_some_show_no_gland():
    frames = [cohort.frame(5, number)[1:] for number in range(40)]
    with_gland = [frame.pixels[0] for frame, mask in frames if mask.inside_zyx.any()]
    assert 24 <= len(with_gland) <= 37
    assert np.mean([each[-30:].mean() > 1.3 * each[:30].mean() for each in with_gland]) > 0.7


def test_a_frame_depends_on_its_seed_and_number_alone_and_reads_back_with_its_mask(tmp_path):
    write_frame_folder(tmp_path, 3, 5)
    entry = discover([tmp_path]).entries[2]
    name, frame, mask = cohort.frame(5, 2)
    stored = read(entry.source)
    assert (entry.name, stored.simulated, stored.spacing_mm) == (name, True, frame.spacing_mm)
    assert np.array_equal(stored.pixels[0], frame.pixels[0])
    assert np.array_equal(read_outline(entry.outline, stored).inside_zyx, mask.inside_zyx)


def test_a_written_sweeps_labels_enclose_the_simulated_volume(tmp_path):
    write_sweep_folder(tmp_path, 1, 5)
    (entry,) = discover([tmp_path]).entries
    volume = read(entry.source)
    assert (volume.simulated, volume.grid.probe_radius_mm) == (True, 12.5)
    found_ml = read_outline(entry.outline, volume).volume_ml
    assert found_ml == pytest.approx(cohort.sweep(5, 0)[1].gland_ml, rel=0.03)


def test_the_demos_cores_cut_the_sweeps_gland_and_its_lesions():
    patient = DemoPatient()
    sweep = patient.sweep
    plane_at = {sweep.angle_deg(plane): plane for plane in sweep.planes}
    rows, columns = sweep.pictures[0].shape
    for core, made in patient.cores():
        assert (made.frame.angle_deg < 0) == core.site.startswith("L")
        in_sweep = sweep.scanned.gland(plane_at[made.frame.angle_deg], (rows, columns))
        area_mm2 = in_sweep[: round(28 / 0.12)].sum() * 0.12**2
        assert (made.labels > 0).mean() * 46.08 * 28 == pytest.approx(area_mm2, rel=0.02)
        needle = made.frame.needle.mask(made.frame.shape, made.frame.spacing_mm)
        assert (made.labels[needle] == LESION).any() == core.grade.cancer
        assert (made.labels[needle] > 0).mean() > 0.7
