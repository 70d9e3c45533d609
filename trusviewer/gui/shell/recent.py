"""The studies that were last open: a submenu, whose entries the empty window shows too."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.progress import Progress
from trusviewer.gui.widgets.theme import plain_tip
from trusviewer.session.loading.file_opener import Paths
from trusviewer.session.worklist import Worklist
from trusviewer.study.study import Study

MOST_KEPT = 8
_KEY, _PART_PIXELS = "recent_studies", 280


class RecentStudies(QMenu):
    """No study's file is looked for until it is chosen: a lost share could stall the window."""

    changed = Signal()

    def __init__(
        self, window: QWidget, worklist: Worklist, open_paths: Callable[[Paths], None]
    ) -> None:
        super().__init__("Open a re&cent study", window, toolTipsVisible=True)
        self.setEnabled(False)
        self._worklist, self._open, self._noted = worklist, open_paths, Path()
        self.studies: list[QAction] = []

    def keep_in(self, store: QSettings) -> None:
        """List the studies in `store`, and from now on record there each one that is opened."""
        self._store = store
        self._worklist.listed.connect(self._note_study)
        self._fill(self._stored())

    def _stored(self) -> list[str]:
        self._store.sync()  # Another window may have added to it.
        found = self._store.value(_KEY, [], list)
        names = found if isinstance(found, list) else []
        return [name for name in names if isinstance(name, str) and Path(name).is_absolute()]

    def _note_study(self) -> None:
        path = self._worklist.study.path
        if path != self._noted and (self._worklist.cases or path != Study.default().path):
            self._noted = path
            self._keep(list(dict.fromkeys([str(path), *self._stored()]))[:MOST_KEPT])

    def _keep(self, names: list[str]) -> None:
        self._store.setValue(_KEY, names)
        self._store.sync()
        self._fill(names)

    def _fill(self, names: list[str]) -> None:
        for action in self.actions():
            self.removeAction(action)
            action.deleteLater()  # It may be the one that is running.
        self.studies = [self._entry(Path(name)) for name in names[:MOST_KEPT]]
        self.addSeparator()
        self.addAction("&Clear this list").triggered.connect(lambda: self._keep([]))
        self.setEnabled(bool(names))
        self.changed.emit()

    def _entry(self, path: Path) -> QAction:
        metrics, middle = self.fontMetrics(), Qt.TextElideMode.ElideMiddle
        parts = (path.name, str(path.parent))
        words = ", in ".join(metrics.elidedText(part, middle, _PART_PIXELS) for part in parts)
        if path == Study.default().path:
            words = "The default study: files that were opened without one"
        action = self.addAction(" ".join(words.split()).replace("&", "&&"))
        action.setToolTip(plain_tip(str(path)))
        action.triggered.connect(lambda: self._open(partial(_still_there, path)))
        return action


def _still_there(path: Path, _: Progress) -> list[Path]:
    with about(path):
        if not path.exists():
            raise TrusError(
                "this study is no longer there. Connect its drive, or find it with File > Open"
            )
    return [path]
