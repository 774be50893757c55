"""Features by which a camera can tell that it has not been moved. They are no picture."""

import cv2
import numpy as np

from laser_ros.arrays import Array

SHAPE = 9, 12, 8
"""Rows and columns of cells, and directions of gradient."""
_CELL = 14
_NOISE = 0.6


def signature(picture: Array) -> Array:
    """SHAPE bytes: histograms of gradients, which change little with the light."""
    rows, columns, directions = SHAPE
    grey: Array = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.resize(grey, (columns * _CELL, rows * _CELL), interpolation=cv2.INTER_AREA)
    grey = cv2.GaussianBlur(grey * (128 / max(float(grey.mean()), 32)), (0, 0), 1.2)
    along_y, along_x = np.gradient(grey)
    strength = np.sqrt(np.maximum(np.hypot(along_x, along_y) - _NOISE, 0))
    turns = np.arctan2(along_y, along_x)[..., None] - np.arange(directions) * 2 * np.pi / directions
    votes = strength[..., None] * np.maximum(np.cos(turns), 0) ** 6
    cells = votes.reshape(rows, _CELL, columns, _CELL, directions).mean(axis=(1, 3))
    return np.minimum(np.rint(100 * cells), 255).astype(np.uint8)


def likeness(first: Array, second: Array) -> float:
    """From 1 for the same view to about 0. The level lines that any wall has do not count."""
    a, b = ((each - each.mean(axis=1, keepdims=True)).ravel() for each in (first, second))
    # Two blank pictures are not alike.
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + a.size))
