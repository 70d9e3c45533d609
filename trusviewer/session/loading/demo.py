"""The demo patient, simulated on this machine the first time that it is asked for."""

from pathlib import Path

import platformdirs

from trusviewer import __version__
from trusviewer.domain.progress import Progress
from trusviewer.formats.tables.core_table import METADATA_FILE
from trusviewer.session.loading.file_opener import FileOpener
from trusviewer.session.session import Session


def demo_paths(progress: Progress) -> list[Path]:
    """Simulate the demo patient if need be, and return its files. Call on a worker thread."""
    folder = platformdirs.user_cache_path("trusviewer", appauthor=False) / f"demo-{__version__}"
    if not (folder / METADATA_FILE).exists():  # It is written last.
        from trusviewer.simulate.folders import write_demo

        write_demo(folder, progress)
    return [folder]


def open_demo(session: Session) -> None:
    FileOpener(session).open(
        demo_paths, session.models.run_on_patient, "Simulating the demo patient"
    )
