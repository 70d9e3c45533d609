"""Typed OpenCV filters on [row, column] bytes. A window is given as rows, then columns."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trusviewer.export.blanking import Area

Bytes = NDArray[np.uint8]


def largest(values: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    """The maximum in a window about each pixel. It grows an area."""
    result = cv2.dilate(values.view(np.uint8), np.ones((rows, columns), np.uint8))
    return result.view(values.dtype)


def smallest(values: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    """The minimum in a window about each pixel. It shrinks an area."""
    result = cv2.erode(values.view(np.uint8), np.ones((rows, columns), np.uint8))
    return result.view(values.dtype)


def opened(area: Area, rows: int, columns: int) -> Area:
    """An area without its parts that are too thin to hold the window."""
    return largest(smallest(area, rows, columns), rows, columns)


def closed(area: Area, rows: int, columns: int) -> Area:
    """An area with its gaps filled, where they are too thin to hold the window."""
    padded = np.pad(area, ((rows, rows), (columns, columns)))
    return smallest(largest(padded, rows, columns), rows, columns)[rows:-rows, columns:-columns]


def spread(grey: Bytes, rows: int, columns: int) -> Bytes:
    """The maximum less the minimum, in a window about each pixel."""
    return largest(grey, rows, columns) - smallest(grey, rows, columns)


def upright_edges(grey: Bytes) -> Bytes:
    """The step between a pixel's left and right neighbours, where it lasts for three rows.

    Letters are full of such steps. Ultrasound has few, since it is blurred across the beam.
    """
    edges = np.zeros(grey.shape, np.uint8)
    if min(grey.shape) > 2:
        left, right = grey[:, :-2], grey[:, 2:]
        rising, falling = cv2.subtract(right, left), cv2.subtract(left, right)
        edges[1:-1, 1:-1] = np.maximum(smallest(rising, 3, 1), smallest(falling, 3, 1))[1:-1]
    return edges


def components(area: Area) -> tuple[NDArray[Any], NDArray[Any]]:
    """Labels from 1, and a row for each of them: left, top, width, height and pixel count."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(area).view("u1"))
    return labels, stats[1:]
