import json
import subprocess
import sys

import numpy as np
import pytest

from trusviewer.bundled import child_environment
from trusviewer.cli.startup import beside_torch
from trusviewer.domain.errors import TrusError

ENDING = """
import atexit, json, sys
from trusviewer.cli.startup import leaving_quickly
class Late:
    def __del__(self): print("taken apart", file=sys.stderr)
sys.modules["torch"] = Late()
with leaving_quickly():
    atexit.register(print, "handler", file=sys.stderr)
    print(json.dumps([1]), end="")
    {ending}
"""


@pytest.mark.parametrize(
    ("ending", "status"), [("sys.exit(0)", 0), ("sys.exit(3)", 3), ("raise KeyError", 1)]
)
def test_leaving_quickly_keeps_the_status_the_output_and_exit_handlers(ending, status):
    done = subprocess.run(
        [sys.executable, "-c", ENDING.format(ending=ending)],
        env=child_environment() | {"PYTHONUNBUFFERED": ""},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, json.loads(done.stdout)) == (status, [1])
    assert "handler" in done.stderr
    assert ("taken apart" in done.stderr) == bool(status)


def test_a_large_file_gives_its_result_or_its_refusal(tmp_path):
    path = tmp_path / "large.nii.gz"
    path.write_bytes(np.zeros(2**23, np.uint8))
    assert beside_torch(path, lambda: path.stat().st_size) == 2**23

    def refuse():
        raise TrusError("damaged")

    with pytest.raises(TrusError, match="damaged"):
        beside_torch(path, refuse)
