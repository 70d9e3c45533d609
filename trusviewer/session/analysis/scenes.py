"""Reads cases for their pictures, and keeps the latest. Call from the GUI thread only."""

from collections.abc import Callable
from functools import partial

from trusviewer.evaluation.cores.cohort import CoreSubject
from trusviewer.evaluation.glands.cohort import GlandSubject
from trusviewer.session.analysis.core_pictures import CoreScene, core_scene
from trusviewer.session.analysis.gland_scene import GlandScene, gland_scene
from trusviewer.session.session import Session
from trusviewer.session.tasks import Task, WorkerQueue

_CORES_KEPT, _GLANDS_KEPT = 64, 2
_LOADING = CoreScene()
Scene = CoreScene | GlandScene | str


class Scenes:
    """Reads one scene at a time, so that paging queues nothing. Views ask again as it arrives."""

    def __init__(self, session: Session, changed: Callable[[], None]) -> None:
        self._session, self._changed = session, changed
        self._kept: dict[object, Scene] = {}
        self._reading: Task | None = None

    def clear(self) -> None:
        self._kept = {}
        if self._reading:
            self._reading.cancel()

    def core(self, subject: CoreSubject) -> CoreScene:
        on_top = self._session.display.probe_at_top
        scene = self._get((subject, on_top), partial(core_scene, subject, on_top), _CORES_KEPT)
        if isinstance(scene, str):
            return CoreScene(notice=scene)
        return scene if isinstance(scene, CoreScene) else _LOADING

    def gland(self, subject: GlandSubject) -> GlandScene | str:
        """The subject's scene, or a notice to show in its place."""
        scene = self._get(subject, partial(gland_scene, subject), _GLANDS_KEPT)
        return scene if isinstance(scene, GlandScene | str) else _LOADING.notice

    def _get(self, key: object, read: Callable[[], Scene], most: int) -> Scene | None:
        def done(scene: Scene) -> None:
            self._kept = dict([*self._kept.items(), (key, scene)][-most:])
            self._changed()

        if key in self._kept:
            self._kept[key] = self._kept.pop(key)
        elif not (self._reading and self._reading.active):
            self._reading = self._session.tasks.start(
                WorkerQueue.LOAD, "", lambda _: read(), done, done
            )
        return self._kept.get(key)
