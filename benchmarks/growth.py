"""Each feature at a usual size and at ten times that. Growth well over 10x is a fault."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import samples
from benchmarks.driver import Driver
from benchmarks.measure import spread, timed
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.formats.discovery.search import Found, discover
from trusviewer.formats.reading import read
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write
from trusviewer.session.exporting.annotation_export import write_outline
from trusviewer.session.exporting.study_export import StudyExport
from trusviewer.session.loading.importing import accept_outline
from trusviewer.session.review.reporting import Report
from trusviewer.study.study import Study

Work = Callable[[], object]
Setting = Callable[[Path, int], Work]
"""Given an empty folder and a multiple of the usual size, it makes ready the work to be timed."""


def _found(path: Path) -> Found:
    if (found := discover([path])).problems:
        raise TrusError(found.problems[0])
    return found


def _reading(make: Callable[[Path, int], Path], folder: Path, times: int) -> Work:
    path = make(folder, times)

    def work() -> None:
        for source in filter(None, (entry.source for entry in _found(path).entries)):
            if isinstance(content := read(source), Frame):
                for index in range(len(content.pixels)):
                    content.pixels[index]

    return work


def _exporting(ending: str, folder: Path, times: int) -> Work:
    source = _found(samples.dicom_series(folder, times)).sources[0] if ending == ".dcm" else None
    grid = getattr(read(source), "grid") if source else samples.volume(times).grid  # noqa: B009
    return partial(write_outline, folder / f"outline{ending}", samples.gland(grid), source)


def _table_study(folder: Path, patients: int) -> Study:
    (study := Study(folder / "s.trus")).add(_found(samples.table(".csv", folder, patients)).entries)
    return study


def _volume_study(folder: Path, volumes: int) -> Study:
    study, volume = Study(folder / "s.trus"), samples.volume(1)
    write(mask := folder / "mask.nii", samples.gland(volume.grid))
    for number in range(volumes):
        volume.voxels_zyx[0, 0, 0] = number
        write(path := folder / f"{number}.nii", volume)
        accept_outline(study, study.add(_found(path).entries)[0], Source(mask), "benchmark")
    return study


def _adding(folder: Path, times: int) -> Work:
    entries, names = _found(samples.table(".csv", folder, 100 * times)).entries, count()
    return lambda: Study(folder / f"{next(names)}.trus").add(entries)


def _opening(user: Driver, folder: Path, times: int) -> Work:
    study, names = _table_study(folder, 100 * times), count()
    copies = [study.copy_to(folder / f"{number}.trus").path for number in range(2)]
    return lambda: user.open(copies[next(names)])


def _reporting(study: Study, ending: str) -> None:
    (report := Report(study)).write(study.path.with_suffix(ending), report.biopsies)


def _study_export(folder: Path, times: int) -> Work:
    study, names = _volume_study(folder, times), count()
    return lambda: StudyExport(study, folder / f"out{next(names)}").run()


def run(scratch: Path) -> None:
    print("\n| Growth | Usual size | Ten times that | Grows |\n|---|---|---|---|")
    with Driver() as user:
        settings: dict[str, Setting] = {
            **{f"Read {name}": partial(_reading, make) for name, make in samples.FILES.items()},
            **{
                f"Export an outline of 60 slices as {ending}": partial(_exporting, ending)
                for ending in (".nii.gz", ".seg.nrrd", ".dcm", ".stl", ".ply")
            },
            "Export a study for training, 1 volume": _study_export,
            "PDF report, 1 volume": lambda to, n: partial(_reporting, _volume_study(to, n), ".pdf"),
            "Figures as .xlsx, 20 biopsies": lambda to, n: partial(
                _reporting, _table_study(to, 20 * n), ".xlsx"
            ),
            "Add to a study, 1,200 cores": _adding,
            "Open a study in the window, 1,200 cores": partial(_opening, user),
        }
        with tempfile.TemporaryDirectory(dir=scratch) as root:
            for name, setting in settings.items():
                # The first run of the usual size takes the imports, and is not counted.
                usual, tenfold = (
                    timed(setting(Path(tempfile.mkdtemp(dir=root)), times), 1, times == 1)[0]
                    for times in (1, 10)
                )
                cells = name, spread([usual]), spread([tenfold]), f"{tenfold / usual:.1f}x"
                print(f"| {' | '.join(cells)} |", flush=True)
