"""Edits through a real session until it is killed, printing each edit that is acknowledged.

Edit number n sets voxel n, so the right mask follows from the count.
"""

import queue
import sys
from pathlib import Path

import numpy as np

from trusviewer.session.loading.file_opener import FileOpener
from trusviewer.session.session import Session
from trusviewer.session.settings import Settings


def main():
    mail = queue.SimpleQueue()
    session = Session(mail.put, Settings())
    session.editor.remesh = lambda case: None
    FileOpener(session).open([Path(sys.argv[1])])
    while not (session.current and session.current.annotations):
        mail.get()()
    case = session.current
    session.autosaver.changed.connect(
        lambda: print(case.saving.record.history.position, flush=True)
    )
    while True:
        while session.autosaver.pending > 2:
            mail.get()()
        annotations = session.editor.begin(case, "Brush")
        voxel = np.unravel_index(annotations.history.position, annotations.shape_zyx)
        annotations.paint(
            "gland@0", np.ones((1, 1, 1), bool), tuple(slice(n, n + 1) for n in voxel)
        )
        session.editor.finish()


if __name__ == "__main__":
    main()
