"""With this folder on PYTHONPATH, each Python process records and refuses any use of a network."""

import os
import socket
import sys
from pathlib import Path


def _note(line):
    with Path(os.environ["NETWORK_RECORD"]).open("a") as record:
        record.write(f"{line}\n")


def _watch(event, arguments):
    """No socket can connect, send or listen without first being made."""
    made = event == "socket.__new__" and arguments[1] != getattr(socket, "AF_UNIX", None)
    if made or event.startswith(("socket.getaddrinfo", "socket.gethostby", "socket.getnameinfo")):
        _note(f"USED {event}")
        raise PermissionError("no network here")


_note(f"watching {' '.join(sys.orig_argv[1:])!r}")
sys.addaudithook(_watch)
