from dataclasses import replace

import numpy as np

from laser_ros.maps.completion import completed
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN
from lidar import FLAT


def flat_with(*changes):
    cells = FLAT.cells.copy()
    for where, value in changes:
        cells[where] = value
    return replace(FLAT, cells=cells)


def test_floor_that_known_floor_encloses_is_floor_also_along_a_wall():
    patchy = flat_with((np.s_[40:60, 50:80], UNKNOWN), (np.s_[10:25, 90:110], UNKNOWN))
    assert np.array_equal(completed(patchy).cells, FLAT.cells)


def test_a_cupboards_inside_and_an_unexplored_room_stay_unknown():
    cupboard = (np.s_[40:60, 50:80], OCCUPIED), (np.s_[41:59, 51:79], UNKNOWN)
    occupancy = flat_with(*cupboard, (np.s_[48:52, 50], UNKNOWN), (np.s_[:, 170:], UNKNOWN))
    assert np.array_equal(completed(occupancy).cells, occupancy.cells)


def test_walls_that_were_mostly_saved_as_unknown_are_walls():
    blocks = np.random.default_rng(0).random(np.add(FLAT.cells.shape, 3) // 3) < 0.75
    doubted = np.kron(blocks, np.ones((3, 3), bool))[: len(FLAT.cells), : FLAT.cells.shape[1]]
    faint = flat_with((doubted & (FLAT.cells == OCCUPIED), UNKNOWN))
    beside_floor = (FLAT.cells == OCCUPIED) & (np.roll(FLAT.cells, 1, axis=1) == FREE)
    cells = completed(faint).cells
    assert np.mean(cells[beside_floor] == OCCUPIED) > 0.9
    assert np.array_equal(cells == FREE, FLAT.cells == FREE)


def test_a_map_with_nothing_known_or_no_obstacle_is_left_alone():
    for value in (UNKNOWN, FREE):
        occupancy = flat_with((FLAT.cells != UNKNOWN, value))
        assert np.array_equal(completed(occupancy).cells, occupancy.cells)
