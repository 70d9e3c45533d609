"""napari doing what `benchmarks.own` does. It runs in an environment of its own.

It is driven through its API, which spares it the handling of mouse events, and it shows one pane.
"""

import json
import sys
from importlib import import_module
from typing import Any

import nibabel as nib
import numpy as np

from benchmarks import screen

napari: Any = import_module("napari")


def _viewer() -> tuple[Any, screen.Paints]:
    viewer, paints = napari.Viewer(show=False), screen.Paints()
    viewer.window.resize(*screen.SIZE)
    viewer.window._qt_viewer.canvas.events.draw.connect(paints, position="last")
    return viewer, paints


def _open(image_path: str, *label_paths: str) -> tuple[Any, screen.Paints]:
    viewer, paints = _viewer()
    for path in (image_path, *label_paths):
        add = viewer.add_labels if viewer.layers else viewer.add_image
        file: Any = nib.load(path)
        add(np.asarray(file.dataobj).T, scale=file.header.get_zooms()[::-1])
    paints.after(lambda _: viewer.show(), 1)
    return viewer, paints


def launch(image_path: str, mask_path: str) -> None:
    _open(image_path, mask_path)
    print(screen.SHOWN, flush=True)


def volume(image_path: str, *label_paths: str) -> screen.Seconds:
    viewer, paints = _open(image_path, *label_paths)
    (image, labels, *_), dims, seconds = viewer.layers, viewer.dims, {}
    middle = np.argwhere(labels.data[::4, ::4, ::4]).mean(axis=0) * 4

    def step(number: int) -> None:
        axis = dims.order[0]
        dims.set_current_step(axis, dims.current_step[axis] + screen.to_and_fro(number))

    def level(number: int) -> None:
        image.contrast_limits = 0, 250 - 3 * number

    def paint(number: int) -> None:
        labels.paint((middle[0], middle[1], labels.data.shape[2] * screen.across(number)), 2)

    for name, order in (("coronal", (1, 0, 2)), ("sagittal", (2, 0, 1)), ("axial", (0, 1, 2))):
        dims.order, dims.current_step = order, middle.astype(int).tolist()
        screen.rest(0.3)
        seconds[name] = seconds[f"{name} alone"] = paints.after(step)
    seconds["level"] = paints.after(level)
    dims.current_step = middle.astype(int).tolist()
    labels.mode, labels.brush_size = "paint", round(4 / labels.scale[2])
    screen.rest(0.3)
    seconds["first dab"], seconds["brush"] = (
        paints.after(lambda _: paint(-1), 1),
        paints.after(paint),
    )
    return seconds


def stack(pictures_path: str) -> screen.Seconds:
    """A sweep's frames as one array in memory, with no outline on them."""
    viewer, paints = _viewer()
    viewer.add_image(np.load(pictures_path))
    viewer.show()
    screen.rest(0.3)
    dims = viewer.dims
    return {
        "frame": paints.after(
            lambda number: dims.set_current_step(
                0, dims.current_step[0] + screen.to_and_fro(number)
            )
        )
    }


def frames(pictures_path: str) -> screen.Seconds:
    """It has no worklist, so the nearest action: the layer takes a picture that is in memory."""
    (viewer, paints), pictures = _viewer(), np.load(pictures_path)
    layer = viewer.add_image(pictures[0], scale=(0.6 * pictures.shape[2] / pictures.shape[1], 1))
    viewer.show()
    seconds = []
    for picture in pictures[1:]:
        screen.rest(0.2)
        seconds += paints.after(lambda _, new=picture: setattr(layer, "data", new), 1)  # type: ignore[misc]
    return {"next": seconds}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])), flush=True)
