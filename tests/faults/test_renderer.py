from contextlib import closing
from dataclasses import replace

import numpy as np

from tests.phantoms import box_surface
from trusviewer.render.renderer import Renderer
from trusviewer.render.scene_description import Body, SceneDescription


def test_a_3d_process_that_was_killed_is_replaced_with_its_solids():
    box = box_surface((-1, -1, -1), (1, 1, 1))
    body = Body(box.vertices_lps, box.triangles, (255, 0, 0), 1.0, False)
    shot = SceneDescription((16, 16), (0, 0, 0), np.eye(3), np.zeros(3), 2.0, [], [body])
    with closing(Renderer()) as renderer:
        first = renderer.draw(shot)
        renderer._process.kill()
        renderer._process.wait()
        again = renderer.draw(replace(shot, solids=None))
    assert (first.any(), np.array_equal(first, again)) == (True, True)
