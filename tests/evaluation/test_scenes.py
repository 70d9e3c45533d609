import numpy as np
from PIL import Image

from tests.evaluation.cohorts import block
from tests.export.screens import Screen
from tests.phantoms import oblique_grid
from trusviewer.domain.volume import Volume
from trusviewer.evaluation.cores.cohort import CoreSubject
from trusviewer.evaluation.glands.scoring import score_glands
from trusviewer.evaluation.predictors import Predictor
from trusviewer.formats.reading import read
from trusviewer.formats.sources import Entry, Source
from trusviewer.formats.writing import write
from trusviewer.inference.patients import fingerprint
from trusviewer.session.analysis.core_pictures import core_scene
from trusviewer.session.analysis.gland_scene import gland_scene

SCREEN = Screen().scan().write((5, 5))


def shows_only_tissue(picture):
    kept = picture[SCREEN.tissue] == SCREEN.pixels()[SCREEN.tissue]
    return not picture[SCREEN.ink].any() and kept.mean() > 0.98


def test_a_cores_figure_has_no_banner(tmp_path):
    Image.fromarray(SCREEN.pixels()).save(path := tmp_path / "core.png")
    subject = CoreSubject(Entry("core", Source(path)), fingerprint(read(path)))
    assert shows_only_tissue(core_scene(subject, True).picture)


def test_a_glands_figure_has_no_banner(tmp_path):
    grid = oblique_grid((480, 360, 10))
    write(tmp_path / "images" / "a.nii", Volume(np.stack([SCREEN.pixels()] * 10), grid))
    write(tmp_path / "masks" / "a.nii", block(grid=grid))
    (subject,) = score_glands(tmp_path, [Predictor(tmp_path / "masks")]).subjects
    assert shows_only_tissue(gland_scene(subject).voxels_zyx[4])
