"""Every speed figure: xvfb-run python -m benchmarks.speed [SECTION...] [--napari PYTHON]

Run it on an idle Linux machine. It uses simulated data, and a user folder of its own.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import trusviewer
from trusviewer.cli.startup import share_cores

FEATURES = (
    "studies",
    "frames",
    "cines",
    "sweeps",
    "border",
    "heatmaps",
    "qus",
    "lesions",
    "readers",
    "pdf",
)
_GENERAL = ("window", "ready", "heartbeat", "growth", "memory", "analysis", "models", "training")
SECTIONS = (*_GENERAL, *FEATURES)


def _run(section: str, scratch: Path, napari: Path | None) -> None:
    compileall.compile_dir(Path(trusviewer.__file__).parent, quiet=1)  # As installing it would.
    share_cores()
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        for kind in ("CONFIG", "DATA", "CACHE"):
            os.environ[f"XDG_{kind}_HOME"] = str(Path(home, kind))
        module = import_module(f"benchmarks.{'features.steps' if section in FEATURES else section}")
        if section in FEATURES:
            module.run(section, scratch)
        elif section == "analysis":
            module.main()
        elif section == "window":
            module.run(scratch, napari)
        else:
            module.run(scratch)


def _run_each(sections: list[str], scratch: Path, napari: Path | None) -> None:
    """A process each, so that none gains by another's imports, or is lost by its failure."""
    words = [sys.executable, "-m", "benchmarks.speed", f"--scratch={scratch}"]
    words += [f"--napari={napari}"] * bool(napari)
    if failed := [each for each in sections if subprocess.call([*words, each])]:
        sys.exit(f"These sections failed: {', '.join(failed)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--napari", type=Path, help="the Python of an environment that has napari")
    parser.add_argument("--scratch", type=Path, help="keep the simulated inputs here, for reuse")
    options = parser.parse_args()
    sections = options.sections or list(SECTIONS)
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.scratch or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        if len(sections) == 1:
            _run(sections[0], scratch, options.napari)
        else:
            _run_each(sections, scratch, options.napari)


if __name__ == "__main__":
    main()
