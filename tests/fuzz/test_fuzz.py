"""A spoilt input gives a result or a refusal: no other error, warning, hang or large allocation.

TRUSVIEWER_FUZZ_SECONDS=180 makes each run that long, and TRUSVIEWER_SEED makes it another.
"""

import os
import random
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path

import pytest

from tests.fuzz import annotated, stored, targets
from tests.limits import spare_memory
from trusviewer.domain.errors import TrusError, is_out_of_memory

SECONDS = float(os.environ.get("TRUSVIEWER_FUZZ_SECONDS", 0))
ROOT = tuple(str(Path(__file__).parents[2] / part) for part in ("trusviewer", "tests"))
TARGETS = {each.__name__: each for part in (targets, annotated, stored) for each in part.TARGETS}
QUICK_CASES, SPARE_BYTES, HANG_CPU_S = 60, 2**30, 10

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limits")


class Hang(BaseException):
    pass


@contextmanager
def limited_time():
    def interrupt(*_):
        raise Hang

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, HANG_CPU_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@pytest.mark.parametrize("name", TARGETS)
def test_a_spoilt_input_is_read_or_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good").mkdir()
    attempt, seed = TARGETS[name](tmp_path / "good"), os.environ.get("TRUSVIEWER_SEED", "0")
    end, outcomes, faults = time.monotonic() + SECONDS, Counter(), {}
    with spare_memory(SPARE_BYTES), warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.filterwarnings("ignore", module="pydicom|PIL")  # As the readers do.
        for number in takewhile(lambda n: n < QUICK_CASES or time.monotonic() < end, count()):
            try:
                with limited_time():
                    attempt(random.Random(f"{seed} {number}"))
                outcomes["read"] += 1
            except (Exception, Hang) as error:
                if isinstance(error, TrusError) and not is_out_of_memory(error):
                    outcomes["refused"] += 1
                    continue
                frames = traceback.extract_tb(error.__traceback__)
                ours = [frame for frame in frames if frame.filename.startswith(ROOT)][-1]
                place = f"{type(error).__name__} at {ours.filename}:{ours.lineno}"
                faults.setdefault(place, f"{place}, in case {number}: {str(error)[:150]!r}")
    print(name, dict(outcomes))
    assert not faults, "\n".join(faults.values())
    assert min(outcomes["read"], outcomes["refused"]) > 0
