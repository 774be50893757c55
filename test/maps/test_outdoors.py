from dataclasses import replace

import cv2
import numpy as np
import pytest

from laser_ros.maps.loading import load_map, save_map
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from laser_ros.maps.outdoors import indoors
from support import DATA, needs_data

L_SHAPE = np.array([(0, 0), (12, 0), (12, 4), (5, 4), (5, 10), (0, 10)])


def building(yaw=0.0, resolution=0.05, margin_m=4.0):
    """An L of three rooms with walls one cell thick, as it is when read correctly."""
    turn = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
    low = (L_SHAPE @ turn).min(axis=0) - margin_m

    def at(points):
        return np.rint((np.array(points) @ turn - low) / resolution).astype(np.int32)

    size = at(L_SHAPE).max(axis=0) + round(margin_m / resolution) + 1
    grey = np.full(size[::-1], 255, np.uint8)
    cv2.fillPoly(grey, [at(L_SHAPE)], FREE)
    cv2.polylines(grey, [at(L_SHAPE)], True, OCCUPIED)
    cv2.polylines(grey, [at([(5, 0), (5, 3)]), at([(0, 4), (4, 4)])], False, OCCUPIED)
    return OccupancyMap(grey.view(np.int8), resolution, np.zeros(3)), at


def misread(occupancy):
    return replace(occupancy, cells=occupancy.cells.clip(FREE), unmapped=None)


def shares(right, found):
    """The share of the floor that was lost, and of the unknown space that was found."""
    gone = found.cells == UNKNOWN
    return gone[right.cells == FREE].mean(), gone[right.cells == UNKNOWN].mean()


@pytest.mark.parametrize("seed", range(6))
def test_a_closed_building_comes_back_whatever_its_yaw_resolution_and_margin(seed):
    rng = np.random.default_rng(seed)
    right, _ = building(rng.uniform(0, 7) * (seed > 1), [0.05, 0.03, 0.1][seed % 3], seed % 2 * 3)
    lost, found = shares(right, indoors(misread(right)))
    assert lost == 0 and found > 0.99


@pytest.mark.parametrize("yaw", [0, 0.6])
def test_open_doors_and_gaps_let_the_outdoors_in_nowhere(yaw):
    right, at = building(yaw)
    wrong = misread(right)
    for x, y, radius_m in [(8, 4, 0.5), (2, 0, 1.2), (0, 7, 0.1), (12, 2, 0.3), (5, 10, 0.4)]:
        cv2.circle(wrong.cells, at([(x, y)])[0].tolist(), round(radius_m / 0.05), FREE, -1)
    lost, found = shares(right, indoors(wrong))
    assert lost == 0 and found > 0.75


def test_a_map_that_was_read_correctly_is_returned_as_it_is():
    right, _ = building()
    assert indoors(right) is right


def test_a_map_cropped_through_its_rooms_keeps_them():
    right, _ = building(margin_m=0)
    for crop in (np.s_[10:-10, 10:90], np.s_[10:70, 10:-10], np.s_[10:, 10:], np.s_[:70]):
        cropped = replace(right, cells=right.cells[crop])
        assert (indoors(misread(cropped)).cells[cropped.cells == FREE] == FREE).all()


@pytest.mark.parametrize("walls", range(4))
@pytest.mark.parametrize(
    ("size", "pitch", "line"),
    [((8, 8), (100, 100), -1), ((36, 90), (50, 210), 1), ((20, 120), (60, 170), 1)],
    ids=["pillars", "cars", "racks"],
)
def test_a_hall_whose_floor_reaches_the_edge_keeps_it(size, pitch, line, walls):
    cells = np.zeros((440, 460), np.int8)
    for x in range(40, 400, pitch[0]):
        for y in range(50, 330, pitch[1]):
            cv2.rectangle(cells, (x, y), (x + size[0], y + size[1]), OCCUPIED, line)
    for side in [np.s_[:2], np.s_[:, :2], np.s_[-2:]][:walls]:
        cells[side] = OCCUPIED
    hall = OccupancyMap(cells, 0.05, np.zeros(3))
    assert indoors(hall) is hall


@pytest.mark.parametrize("line", [1, 4, -1])
@pytest.mark.parametrize("walls", [0, 2, 4])
def test_the_floor_around_a_walled_block_is_kept(walls, line):
    cells = cv2.rectangle(np.zeros((600, 600), np.int8), (200, 200), (400, 400), OCCUPIED, line)
    for side in [np.s_[:2], np.s_[:, :2], np.s_[-2:], np.s_[:, -2:]][:walls]:
        cells[side] = OCCUPIED
    assert np.array_equal(indoors(OccupancyMap(cells, 0.05, np.zeros(3))).cells, cells)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50_000), (300, 2), (40, 40)])
@pytest.mark.parametrize("density", [0, 0.01, 0.5, 1])
def test_scraps_of_map_lose_no_obstacle(shape, density):
    cells = (np.random.default_rng(0).random(shape) < density) * np.int8(OCCUPIED)
    found = indoors(OccupancyMap(cells, 0.05, np.zeros(3)))
    assert np.array_equal(found.cells == OCCUPIED, cells == OCCUPIED)


def test_a_file_still_shows_its_grey_even_where_no_wall_does(tmp_path):
    right, _ = building()
    right.cells[right.cells == OCCUPIED] = UNKNOWN
    save_map(right, path := tmp_path / "map.yaml")
    path.write_text(path.read_text().replace("0.196", "0.25"))
    assert (load_map(path).cells == FREE).all()
    assert np.array_equal(indoors(load_map(path)).cells, right.cells)


@needs_data
@pytest.mark.parametrize(
    ("name", "least_found"),
    [("house", 0.97), ("lounge", 0.55), ("maps/turtlebot3", 0.99), ("maps/izs_carpark", 0)],
)
def test_real_maps(name, least_found):
    right = load_map(DATA / name / "map.yaml")
    assert indoors(right) is right
    lost, found = shares(right, indoors(misread(right)))
    assert lost < 0.015 and found >= least_found
