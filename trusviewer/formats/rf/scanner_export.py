"""The scanner's export: settings in `NAME.iq.xml`, and IQ samples in `NAME.iq.bmode`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.formats.limits import check_iq_size
from trusviewer.formats.rf.scanner_settings import read_settings
from trusviewer.formats.sources import sibling, stem
from trusviewer.rf.iq import iq_to_rf

_FILE_HEADER, _FRAME_HEADER, _LINE_HEADER = 40, 56, 4


def read_export(path: Path) -> Frame:
    """Read the scanner's IQ export as RF, given either its `.iq.xml` or its `.iq.bmode`."""
    xml, data = (sibling(path, stem(path) + ending) for ending in (".iq.xml", ".iq.bmode"))
    if xml is None or data is None:
        raise TrusError(f"it needs {stem(path)}{'.iq.bmode' if xml else '.iq.xml'} beside it")
    settings = read_settings(xml)
    lines = settings.lines * settings.zones
    check_iq_size(settings.samples, lines)
    frame_bytes = _FRAME_HEADER + lines * (_LINE_HEADER + 4 * settings.samples)
    count, spare = divmod(data.stat().st_size - _FILE_HEADER, frame_bytes)
    if spare or count < 1:
        raise TrusError(
            f"{data.name} is not a whole number of frames of {settings.samples} samples x "
            f"{lines} lines: it is cut short, or belongs to other settings"
        )

    def frame(index: int) -> NDArray[np.float32]:
        with about(data):
            wanted = (frame_bytes - _FRAME_HEADER) // 2
            start = _FILE_HEADER + index * frame_bytes + _FRAME_HEADER
            numbers = np.fromfile(data, "<i2", wanted, offset=start)
            if len(numbers) < wanted:
                raise TrusError("the file has been cut short since it was opened")
        pairs = numbers.reshape(lines, -1)[:, _LINE_HEADER // 2 :].T
        return iq_to_rf(pairs[1::2], pairs[::2], settings.acquisition)

    return settings.frame(LazyPictures(count, frame))
