"""The demo patient, simulated on this machine the first time that it is asked for."""

from pathlib import Path

import platformdirs

from trusviewer import __version__
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.formats.choices import UserCalibration, recall, remember
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read_as_stored
from trusviewer.formats.tables.core_table import METADATA_FILE
from trusviewer.session.loading.file_opener import FileOpener
from trusviewer.session.session import Session


def demo_paths(progress: Progress) -> list[Path]:
    """Simulate the demo patient if need be, and return its files. Call on a worker thread."""
    folder = platformdirs.user_cache_path("trusviewer", appauthor=False) / f"demo-{__version__}"
    if not (folder / METADATA_FILE).exists():  # It is written last.
        from trusviewer.simulate.folders import write_demo

        write_demo(folder, progress)
    _name_the_sweeps_axes(folder)
    return [folder]


def _name_the_sweeps_axes(folder: Path) -> None:
    """Say which way is the patient's left, as a user must for any sweep."""
    from trusviewer.simulate.demo import DEMO_AXES

    for entry in discover([folder]).entries:
        if entry.source and entry.source.slices:
            stored = read_as_stored(entry.source)
            assert isinstance(stored, Frame)
            if recall(entry.source, stored) is None:
                remember(entry.source, stored, UserCalibration(axes=DEMO_AXES, along_probe=0))


def open_demo(session: Session) -> None:
    FileOpener(session).open(
        demo_paths, session.models.run_on_patient, "Simulating the demo patient"
    )
