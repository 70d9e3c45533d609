"""The product as a user gets it: a wheel, built from the source archive, in a new environment.

That environment links to the declared dependencies that are installed here, and sees nothing else.
TRUSVIEWER_INSTALLED names one that was really installed, to be used in its place.
"""

import ast
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
from configparser import ConfigParser
from importlib import metadata
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image
from pydicom import uid

from tests.bmode_cores import QUICK, write_cores
from tests.formats.dicom import dicom_files
from tests.training.tiny import options, tiny
from trusviewer.simulate.folders import write_frame_folder

ROOT = Path(__file__).parents[1]
SHIPPED = {
    "trusviewer": "trusviewer",
    "resources": "trusviewer/_bundled/resources",
    "trainers": "trusviewer/_bundled/trainers",
}
EACH_JOB = """
import json, sys
from pathlib import Path
from trusviewer.jobs.recipes import Preset
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import RunFolder
from trusviewer.training.runner import run_training
for recipe, data, changes in json.loads(sys.argv[1]):
    run = RunFolder(Path(recipe).absolute())
    run.ask_for(new_request(recipe, Path(data), Preset.COMPACT, changes), resume=False)
    assert run_training(run), run.problems.read_text()
"""
pytestmark = pytest.mark.xdist_group("installed")


def declared(section, key):
    (setup := ConfigParser()).read(ROOT / "setup.cfg")
    return setup[section][key].split()


def distributions_for(requirements):
    found, waiting = {}, [Requirement(each) for each in requirements]
    while waiting:
        wanted = waiting.pop()
        if (key := (wanted.name, *sorted(wanted.extras))) not in found:
            found[key] = metadata.distribution(wanted.name)
            for each in map(Requirement, found[key].requires or ()):
                extras = ({"extra": extra} for extra in ("", *wanted.extras))
                if not each.marker or any(map(each.marker.evaluate, extras)):
                    waiting.append(each)
    return found.values()


def place(name, environment):
    return Path(sysconfig.get_path(name, "venv", {"base": environment, "platbase": environment}))


def built(kind, source, folder):
    program = f"from setuptools.build_meta import build_{kind} as build; build({str(folder)!r})"
    subprocess.run([sys.executable, "-c", program], cwd=source, check=True, capture_output=True)
    (made,) = folder.iterdir()
    return made


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    if given := os.environ.get("TRUSVIEWER_INSTALLED"):
        return Path(given).absolute()
    work = tmp_path_factory.mktemp("installed")
    # A copy, because a build writes into its source, and reuses what an earlier one left there.
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, work / "source", ignore=leftovers)
    with tarfile.open(built("sdist", work / "source", work / "sdist")) as archive:
        archive.extractall(work / "unpacked", filter="data")
    wheel = built("wheel", *(work / "unpacked").iterdir(), work / "wheel")
    venv.create(made := work / "environment", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", place("scripts", made) / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", "--no-index", wheel], check=True)
    links = {
        file.parts[0]: each.locate_file(file.parts[0])
        for each in distributions_for(declared("options", "install_requires"))
        for file in each.files
        if file.parts[0] not in ("..", "__pycache__")
    }
    for name, target in links.items():
        (place("purelib", made) / name).symlink_to(target)
    return made


@pytest.fixture
def installed(environment, tmp_path):
    """Runs the installed command, with no display and nothing that leads to the checkout."""

    def run(*arguments, program="trusviewer"):
        hidden = ("PYTHONPATH", "DISPLAY", "QT_QPA_PLATFORM")
        done = subprocess.run(
            [place("scripts", environment) / program, *arguments],
            cwd=tmp_path,
            env={key: value for key, value in os.environ.items() if key not in hidden},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


def test_what_the_source_imports_is_declared_and_what_is_declared_is_imported():
    files = (file for folder in SHIPPED for file in (ROOT / folder).rglob("*.py"))
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    modules = {name.partition(".")[0] for name in names} - {*sys.stdlib_module_names, *SHIPPED}
    modules -= {program.stem for program in (ROOT / "trainers").glob("*.py")}
    owners = metadata.packages_distributions()
    used = {canonicalize_name(owners[module][0]) for module in modules - {"umap"}}  # An extra.
    required = declared("options", "install_requires")
    assert used == {canonicalize_name(Requirement(each).name) for each in required}


def test_every_file_is_installed_and_the_checkout_is_not_used(installed, environment):
    def files(folder):
        found = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
        return {file for file in found if "__pycache__" not in file.parts}

    site = place("purelib", environment)
    wanted = {to / file for name, to in SHIPPED.items() for file in files(ROOT / name)}
    assert {"trusviewer" / file for file in files(site / "trusviewer")} == wanted
    program = "from trusviewer.bundled import *; print(bundled('resources'), *own_command())"
    resources, *command = installed("-c", program, program="python").split()
    assert Path(resources) == (site / SHIPPED["resources"]).resolve()
    assert installed(*command[1:], "--version", program=command[0]).startswith("trusviewer ")
    looking = "from importlib.util import find_spec; print(find_spec('pytest'))"
    assert installed("-c", looking, program="python") == "None\n"


def test_it_runs_the_demo_and_reports_it(installed, tmp_path, private_user_folders):
    installed("demo", "--screenshot", "demo.png")
    assert len(np.unique(Image.open(tmp_path / "demo.png").convert("L"))) > 200
    study = private_user_folders / "data/trusviewer/default.trus"
    installed("report", study, "--patient", "SIM-SWEEP", "-o", "report.pdf")
    text = pypdfium2.PdfDocument(tmp_path / "report.pdf")[0].get_textpage().get_text_range()
    assert [word for word in ("SIM-SWEEP", "gland-compact", "trusformer") if word not in text] == []


def test_it_segments_and_classifies(installed, simulated_volumes, simulated_cores):
    volume = min((simulated_volumes / "images").iterdir())
    assert 10 < installed("segment", volume, "-o", "gland.nrrd", "--json")["volume_ml"] < 200
    score = installed("classify", min((simulated_cores / "frames").iterdir()), "--json")
    assert (score["model"], 0 <= score["cancer_probability"] <= 1) == ("trusformer-compact", True)


def test_it_reads_compressed_dicom(installed, tmp_path):
    frames = np.arange(2 * 16 * 24).astype(np.uint8).reshape(2, 16, 24)
    syntaxes = (uid.RLELossless, uid.JPEGBaseline8Bit, uid.JPEGLosslessSV1)
    syntaxes += (uid.JPEGLSLossless, uid.JPEG2000Lossless)
    paths = [dicom_files.save_as_syntax(tmp_path / f"{s}.dcm", frames, s) for s in syntaxes]
    assert [each["size"] for each in installed("info", *paths, "--json")] == [[24, 16, 2]] * 5


def test_it_trains(installed, simulated_volumes, tmp_path):
    settings = options(tiny("gland-compact"))
    installed("train", "gland-compact", "--data", simulated_volumes, "--out", "run", *settings)
    assert (tmp_path / "run/model/weights.safetensors").is_file()


def test_it_trains_on_bmode_frames_and_cores(installed, tmp_path):
    """In one process, since each trainer would take seconds to start."""
    write_frame_folder(tmp_path / "frames", 6, seed=7)
    write_cores(tmp_path / "cores")
    jobs = [
        ("frame-outline", "frames", [*tiny("frame-outline"), "width=8"]),
        ("adapt-frames", "frames", tiny("adapt-frames")),
        ("frame-heatmap", "cores", QUICK),
        ("roi-supervised", "cores", tiny("roi-supervised")),
    ]
    installed("-c", EACH_JOB, json.dumps(jobs), program="python")
    trained = {path.parts[-3] for path in tmp_path.glob("*/model/weights.safetensors")}
    assert trained == {recipe for recipe, _, _ in jobs}
