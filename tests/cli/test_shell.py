"""The command as a shell and a desktop meet it."""

import os
import shlex
import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest

from tests.phantoms import noise_volume
from trusviewer import __version__
from trusviewer.bundled import own_command
from trusviewer.cli.app import COMMANDS
from trusviewer.formats.writing import write
from trusviewer.session.settings import settings_path

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It is for Linux")


def test_help_shows_every_command_and_the_version_option(cli):
    assert cli("--version").out == f"trusviewer {__version__}\n"
    page = cli("--help").out
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text(encoding="utf-8")
    assert [
        word for word in (*COMMANDS, "--version") if word not in page or word not in manual
    ] == []
    assert "no such file or folder, or command" in cli("segmnet").refusal()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("", COMMANDS),
        ("se", ["segment"]),
        ("--ver", ["--version"]),
        ("evaluate ", ["cores", "masks", "glands", "readers", "frames"]),
        ("scan.nii --scr", ["--screenshot"]),
        ("segment scan.nii --model gland-com", ["gland-compact"]),
        ("train ada", ["adapt", "adapt-frames"]),
        ("segment ", []),  # So the shell offers files.
    ],
)
def test_completion(cli, monkeypatch, typed, offered):
    monkeypatch.setenv("_TRUSVIEWER_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"trusviewer {typed}")
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ") + 1))
    assert cli().out.split() == offered


def test_a_name_that_the_output_cannot_spell_is_escaped(tmp_path):
    write(tmp_path / "Łódź.nii", noise_volume())
    done = subprocess.run(
        [*own_command(), "info", "Łódź.nii"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert r"\u0141ód\u017a.nii" in done.stdout.decode("cp1252")


def test_damaged_settings_say_what_to_do(cli, tmp_path):
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text("{")
    assert "delete this file" in cli("evaluate", "cores", tmp_path).refusal()


@on_linux
def test_the_menu_entry_starts_this_installation_and_can_be_removed(cli, private_user_folders):
    assert cli("desktop", "add").status == 0
    path = private_user_folders / "data/applications/trusviewer.desktop"
    (parser := ConfigParser(interpolation=None)).read(path)
    entry = parser["Desktop Entry"]
    assert shlex.split(entry["Exec"]) == [*own_command(), "view", "%F"]
    assert Path(entry["Icon"]).is_file()
    assert shutil.which(entry["TryExec"])
    assert (cli("desktop", "remove").status, path.exists()) == (0, False)
    assert "No such file" in cli("desktop", "remove").refusal()


@on_linux
def test_the_menu_entry_quotes_an_awkward_folder(cli, private_user_folders, monkeypatch):
    monkeypatch.setattr(sys, "executable", '/my "env"/100% $a\\b/python')
    cli("desktop", "add")
    entry = (private_user_folders / "data/applications/trusviewer.desktop").read_text()
    assert r'Exec="/my \\"env\\"/100%% \\$a\\\\b/python" ' in entry
