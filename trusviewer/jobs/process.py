"""Starts a run's trainer as a child process, and follows what it reports."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator

from trusviewer.bundled import bundled, child_environment
from trusviewer.domain.errors import TrusError
from trusviewer.jobs.recipes import find_recipe
from trusviewer.jobs.run import Event, RunFolder


def train(run: RunFolder) -> Iterator[Event]:
    """Run the trainer and yield its events. Closing the iterator stops it."""
    program = bundled("trainers") / find_recipe(run.request().recipe).program
    with run.log.open("ab") as log, run.events.open("rb") as events:
        events.seek(0, os.SEEK_END)
        child = subprocess.Popen(
            [sys.executable, str(program), str(run.path.resolve())],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            env=child_environment(),
        )
        try:
            ended, unfinished = False, b""
            while not ended:
                time.sleep(0.1)
                ended = child.poll() is not None
                *lines, unfinished = (unfinished + events.read()).split(b"\n")
                for event in map(json.loads, lines):
                    if event["event"] == "error":
                        raise TrusError(event["message"])
                    yield event
        finally:
            child.terminate()
            child.wait()
    if child.returncode:
        raise TrusError(f"the trainer stopped with status {child.returncode}; see {run.log}")
