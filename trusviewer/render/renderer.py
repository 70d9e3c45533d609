"""Has the 3D scene drawn in a child process, because a bad OpenGL driver is a crash."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from trusviewer.child import WorkerProcess
from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.render.scene_description import SceneDescription, Solid

NO_OPENGL = "3D needs OpenGL 3.2 or later, which does not work here. The 2D views are not affected."


class Renderer(WorkerProcess):
    def __init__(self) -> None:
        super().__init__(NO_OPENGL, quiet=True)
        self._solids: list[Solid] | None = None

    def draw(self, shot: SceneDescription) -> NDArray[np.uint8]:
        if shot.solids is not None:
            self._solids = shot.solids
        elif not self.running:  # A new process has none to keep.
            shot = replace(shot, solids=self._solids)
        return self.call(partial(_draw, shot))


def _draw(shot: SceneDescription, _: Progress) -> NDArray[np.uint8]:
    from trusviewer.render.scene import only_scene

    if (scene := only_scene()) is None:
        raise TrusError(NO_OPENGL)
    return scene.draw(shot)


def opengl_works() -> bool:
    """Draw one empty picture, and see that it has the colour that was asked for."""
    renderer, colour = Renderer(), (10, 120, 200)
    try:
        pixels = renderer.draw(
            SceneDescription((8, 8), colour, np.eye(3), np.zeros(3), 1.0, [], [])
        )
    except TrusError:
        return False
    finally:
        renderer.close()
    return bool(np.allclose(pixels, colour, atol=2))
