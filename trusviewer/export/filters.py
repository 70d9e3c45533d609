"""Typed OpenCV filters on [row, column] bytes. A window is given as rows, then columns."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trusviewer.export.blanking import Area

Bytes = NDArray[np.uint8]

cv2.setNumThreads(1)  # On pictures of this size, its threads take more time than they save.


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


def halved(grey: Bytes) -> Bytes:
    """The mean of each square of four pixels. An odd last row or column is left out."""
    rows, columns = grey.shape[0] // 2, grey.shape[1] // 2
    even = grey[: rows * 2, : columns * 2]
    return np.asarray(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)


def outlines(area: Area) -> list[NDArray[Any]]:
    """The outer border of each separate part of an area."""
    return list(cv2.findContours(area.view("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def enclosed(shape: tuple[int, ...], borders: list[NDArray[Any]]) -> Area:
    inside = np.zeros(shape, np.uint8)
    cv2.drawContours(inside, borders, -1, (1,), cv2.FILLED)
    return inside.view(bool)
