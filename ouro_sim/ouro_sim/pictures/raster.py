"""Flat-coloured triangles into an image, through a depth buffer."""

import math

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Array
from ouro_common.jit import compiler

Pixels = NDArray[np.uint8]


@compiler()
def draw_triangles(image: Pixels, corners: Array, colours: Pixels) -> None:
    """Draw triangles, whose `corners` are triangles × 3 × (column, row, w = 1 / distance).

    A pixel is inside if its barycentric weights a, b and c = 1 - a - b are not negative. It is
    drawn if its nearness, a w0 + b w1 + c w2, is the greatest so far.
    """
    height, width = image.shape[:2]
    nearness = np.zeros((height, width))
    for index in range(len(corners)):
        (x0, y0, w0), (x1, y1, w1), (x2, y2, w2) = corners[index]
        area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
        if abs(area) < 1e-9:
            continue
        for row in _span(min(y0, y1, y2), max(y0, y1, y2), height):
            for column in _span(min(x0, x1, x2), max(x0, x1, x2), width):
                a = ((x1 - column) * (y2 - row) - (x2 - column) * (y1 - row)) / area
                b = ((x2 - column) * (y0 - row) - (x0 - column) * (y2 - row)) / area
                near = a * w0 + b * w1 + (1 - a - b) * w2
                if min(a, b, 1 - a - b) >= 0 and near > nearness[row, column]:
                    nearness[row, column] = near
                    for channel in range(3):
                        image[row, column, channel] = colours[index, channel]


@compiler(cached=False)
def _span(low: float, high: float, size: int) -> range:
    return range(max(math.ceil(low), 0), min(math.floor(high) + 1, size))
