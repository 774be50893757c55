from dataclasses import replace

import cv2
import numpy as np
import pytest

from laser_ros.maps.occupancy import OCCUPIED
from laser_ros.maps.paint import without_paint
from lidar import FLAT, floor_of

HALL = floor_of([(0.5, 0.5, 12, 9)], [(3, 3, 3.2, 3.2), (8, 5, 9, 6), (8, 2, 8.3, 2.3)])


def drawn(occupancy, *boxes, width=3):
    cells = occupancy.cells.astype(np.int16)
    for x0, y0, x1, y1 in np.rint(np.array(boxes) / 0.05).astype(int).tolist():
        for inset in range(width):
            cv2.rectangle(cells, (x0 + inset, y0 + inset), (x1 - inset, y1 - inset), OCCUPIED)
    return replace(occupancy, cells=cells.astype(np.int8))


@pytest.mark.parametrize("width", [1, 2, 4])
def test_boxes_around_furniture_are_erased_and_the_furniture_is_not(width):
    painted = drawn(HALL, (2, 2, 4.5, 4), (7, 4, 10, 7), (5, 6.5, 6.5, 8), width=width)
    assert np.array_equal(without_paint(painted).cells, HALL.cells)


@pytest.mark.parametrize(
    "occupancy",
    [
        FLAT,
        drawn(HALL, (5, 1, 7, 2.5), (1, 6, 3, 8)),
        drawn(HALL, (0.4, 0.4, 6, 9.1), (5.9, 0.4, 12.1, 4), (5.9, 3.9, 12.1, 9.1)),
        drawn(HALL, (2, 2, 4.5, 4), (5, 1, 5.1, 8), (6, 8, 11, 8.1)),
        replace(HALL, cells=HALL.cells[:2]),
    ],
    ids=["no box", "hollow cupboards", "closed rooms", "walls of the same width", "a scrap"],
)
def test_what_may_be_a_wall_stays(occupancy):
    assert np.array_equal(without_paint(occupancy).cells, occupancy.cells)
