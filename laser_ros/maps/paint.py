"""Lines that were painted on a robot's map to keep the planner out, and are not in the building."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from laser_ros.arrays import Array
from laser_ros.maps.occupancy import FREE, OCCUPIED, OccupancyMap
from laser_ros.maps.rays import cached_for_map

_LEAST_LENGTH_M, _MOST_WIDTH_M, _LEAST_POCKET_M2 = 0.6, 0.25, 0.5
_LEAST_SEALING = 0.75
"""Of all the strokes of one width. With less, the building's own walls are drawn that way."""
_LEAST_FURNISHED = 0.3
"""Of the sealing ones, those around furniture. The others may be cupboards or closed rooms."""


class _Stroke(NamedTuple):
    """A straight wall with floor on both sides."""

    axis: int
    cells: tuple[slice, slice]
    rooms: set[int]
    length: int


def without_paint(occupancy: OccupancyMap) -> OccupancyMap:
    """Without the strokes that seal off known floor, which no robot could have seen behind them."""

    def erase() -> Array:
        cells = occupancy.cells.copy()
        for strokes, width in _painted(occupancy.cells, occupancy.resolution):
            lines, reach = np.zeros((2, *cells.shape), np.uint8), np.ones((1, 2 * width + 5))
            for stroke in strokes:
                lines[stroke.axis][stroke.cells] = 1
            corners = np.minimum(cv2.dilate(lines[0], reach), cv2.dilate(lines[1], reach.T))
            cells[(lines[0] | lines[1] | corners) > 0] = FREE
        return cells

    return replace(occupancy, cells=cached_for_map("unpainted", occupancy, erase))


def _painted(cells: Array, resolution: float) -> Iterator[tuple[list[_Stroke], int]]:
    floor = (cells == FREE).view(np.uint8)
    _, rooms, stats, _ = cv2.connectedComponentsWithStats(floor, connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(len(stats)) > 0)
    main, is_room = int(areas.argmax()), areas * resolution**2 > _LEAST_POCKET_M2
    if is_room.sum() < 2 or 2 * areas[main] < areas.sum():
        return

    def is_furnished(room: int) -> bool:
        x, y, width, height, area = stats[room]
        return bool(binary_fill_holes(rooms[y : y + height, x : x + width] == room).sum() > area)

    for width in range(1, round(_MOST_WIDTH_M / resolution) + 1):
        strokes = list(_strokes(cells, rooms, width, _LEAST_LENGTH_M / resolution))
        sealing = [each for each in strokes if len(each.rooms) == 2 and main in each.rooms]
        if _length(sealing) > _LEAST_SEALING * _length(strokes):
            pockets = {room for each in sealing for room in each.rooms} - {main}
            furnished = set(filter(is_furnished, pockets))
            around = [each for each in sealing if each.rooms & furnished]
            if _length(around) > _LEAST_FURNISHED * _length(sealing):
                yield sealing, width


def _strokes(cells: Array, rooms: Array, width: int, least: float) -> Iterator[_Stroke]:
    """Those along the image's axes that are exactly so wide."""
    for axis, (grid, labels) in enumerate([(cells, rooms), (cells.T, rooms.T)]):
        count = max(len(grid) - width - 1, 0)
        begins = (grid[:count] == FREE) & (grid[width + 1 :] == FREE)
        for row in range(1, width + 1):
            begins &= grid[row : row + count] == OCCUPIED
        rows, columns = np.diff(begins, axis=1, prepend=False, append=False).nonzero()
        runs = np.column_stack([rows[::2], columns[::2], columns[1::2]])
        for row, start, stop in runs[runs[:, 2] - runs[:, 1] > least].tolist():
            across, along = slice(row + 1, row + width + 1), slice(start, stop)
            sides = {labels[row, start], labels[row + width + 1, start]}
            yield _Stroke(axis, (along, across) if axis else (across, along), sides, stop - start)


def _length(strokes: list[_Stroke]) -> int:
    return sum(each.length for each in strokes)
