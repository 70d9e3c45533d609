"""Collects garbage on the GUI thread alone, since a worker must never destroy a Qt object."""

import gc

from PySide6.QtCore import QTimer


class Collector:
    """Keep it for as long as the application runs.

    pyqtgraph has such a helper, but importing pyqtgraph would make launch a tenth slower.
    """

    def __init__(self) -> None:
        gc.disable()
        gc.freeze()  # What has been imported is here to stay, and would make each pass a pause.
        self.timer = QTimer(interval=2000)
        self.timer.timeout.connect(_collect)
        self.timer.start()


def _collect() -> None:
    for generation, limit in enumerate(gc.get_threshold()):
        if gc.get_count()[generation] <= limit:
            return
        gc.collect(generation)
