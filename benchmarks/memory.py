"""Whether memory stays flat as cases change, and its peak with a model at work."""

import os
import re
from pathlib import Path

from benchmarks import inputs, screen
from benchmarks.driver import Driver
from benchmarks.measure import LARGE, SMALL, volume_files

_SWITCHES = 200


def gigabytes(process: int, field: str) -> float:
    """`VmRSS` is now and `VmHWM` the peak; each is summed over a process and its children."""
    own = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    lists = Path(f"/proc/{process}/task").glob("*/children")
    children = [int(child) for each in lists for child in each.read_text().split()]
    return int(own[1] if own else 0) / 2**20 + sum(gigabytes(child, field) for child in children)


def run(scratch: Path) -> None:
    print("\n| Memory of the window and its child processes | GB |\n|---|---|")
    large, small = volume_files(scratch, LARGE), volume_files(scratch, SMALL)
    with Driver() as user:
        user.open(*large)
        user.do("run")
        user.settle()
        assert user.case.results.outline, user.case.results.refusal
        peak = gigabytes(os.getpid(), "VmHWM")
        print(f"| Peak: the large volume and its mask, segmented | {peak:.2f} |", flush=True)

        user.open(*small)
        user.open(inputs.rf_frames(scratch), inputs.pictures(scratch))
        cases = user.session.cases
        for number in range(2 * len(cases) + _SWITCHES + -_SWITCHES % (2 * len(cases)) + 1):
            user.session.select(case := cases[number % len(cases)])
            screen.until(lambda: user.case.loaded)
            if case.volume:
                user.settle()
            # Always at the same case, and once everything has been loaded twice.
            if (switches := number - 2 * len(cases)) >= 0 and switches % (2 * len(cases)) == 0:
                print(f"| After {switches} switches | {gigabytes(os.getpid(), 'VmRSS'):.2f} |")
