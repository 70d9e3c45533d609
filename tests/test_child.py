import os
import sys
import threading
from contextlib import closing
from functools import partial

import pytest

from trusviewer.child import WorkerProcess
from trusviewer.domain.errors import CancelledError, NoGlandError, TrusError
from trusviewer.faults import ExplainedError


def work(how, progress):
    print("chatter")
    for step in range(4):
        progress(step / 4)
    if how == "crash":
        os._exit(3)
    if how == "hang":
        sys.stdin.read()
    if isinstance(how, Exception):
        raise how
    return os.getpid()


def cancel(fraction):
    raise CancelledError


@pytest.fixture
def child():
    with closing(WorkerProcess("it died")) as child:
        yield child


def test_one_process_outlasts_refusals_and_cancelling_and_is_replaced_after_a_crash(
    child, take_log
):
    seen, plain = [], partial(work, None)
    first = child.call(plain, seen.append)
    assert (first != os.getpid(), seen) == (True, [0, 0.25, 0.5, 0.75])
    with pytest.raises(NoGlandError, match="none"):
        child.call(partial(work, NoGlandError("none")))
    with pytest.raises(ExplainedError, match="KeyError"):
        child.call(partial(work, KeyError("bug")))
    assert "in work" in take_log()
    with pytest.raises(CancelledError):
        child.call(plain, cancel)
    assert child.call(plain) == first
    with pytest.raises(TrusError, match="it died"):
        child.call(partial(work, "crash"))
    assert child.call(plain) != first


def test_closing_ends_a_call_that_would_never_return(child):
    closer = threading.Thread(target=child.close)
    with pytest.raises(TrusError, match="it died"):
        child.call(partial(work, "hang"), lambda fraction: fraction == 0.75 and closer.start())
    closer.join()
    with pytest.raises(TrusError):
        child.call(partial(work, None))


def is_imported(module, _):
    return module in sys.modules


def test_a_process_that_is_started_ahead_has_imported_what_it_was_told_to():
    with closing(WorkerProcess("it died", ["no_such_module", "tabnanny"])) as child:
        child.start()
        assert child.running
        assert child.call(partial(is_imported, "tabnanny"))
    child.start()
    assert not child.running
