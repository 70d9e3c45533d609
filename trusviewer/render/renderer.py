"""Talks to the child process that draws the 3D scene."""

import pickle
import subprocess
import sys
import threading
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from trusviewer.bundled import child_environment
from trusviewer.domain.errors import TrusError
from trusviewer.render.shot import Shot

NO_OPENGL = "3D needs OpenGL 3.2 or later, which does not work here. The 2D views are not affected."


class Renderer:
    """`draw` blocks, so call it from one worker thread. `close` may be called from any."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._closed, self._lock = False, threading.Lock()

    def draw(self, shot: Shot) -> NDArray[np.uint8]:
        with self._lock:
            if self._closed:
                raise TrusError(NO_OPENGL)
            child = self._child = self._child or subprocess.Popen(
                [sys.executable, "-P", "-m", "trusviewer.render.scene"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=child_environment(),
            )
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            pickle.dump(shot, child.stdin)
            child.stdin.flush()
            pixels: NDArray[np.uint8] = pickle.load(child.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            self.close()
            raise TrusError(NO_OPENGL) from error
        return pixels

    def close(self) -> None:
        with self._lock:
            self._closed, child, self._child = True, self._child, None
        if child is not None:
            child.kill()
            with suppress(OSError), child:  # Leaving the block closes its pipes and waits for it.
                pass


def opengl_works() -> bool:
    """Draw one empty picture, and see that it has the colour that was asked for."""
    renderer, colour = Renderer(), (10, 120, 200)
    try:
        pixels = renderer.draw(Shot((8, 8), colour, np.eye(3), np.zeros(3), 1.0, [], []))
    except TrusError:
        return False
    finally:
        renderer.close()
    return bool(np.allclose(pixels, colour, atol=2))
