from dataclasses import replace

import numpy as np
import pytest

from laser_ros.maps.clouds import is_cloud, ridges
from laser_ros.maps.loading import load_map
from laser_ros.maps.occupancy import FREE, OCCUPIED, OccupancyMap
from laser_ros.maps.ray_layers import Label
from laser_ros.maps.rays import ANGLES, DISTANCES, RayCaster, distance_m
from laser_ros.research.studies.plans import scattered
from support import DATA, needs_data


def hall():
    """10 m square, in the middle of 14 m, with a window all along its right wall."""
    walls = np.pad(np.zeros((200, 200), bool), 3, constant_values=True)
    cells = np.where(np.pad(walls, 37), OCCUPIED, FREE).astype(np.int8)
    labels = np.zeros(cells.shape, np.uint8)
    labels[40:240, 240:243] = Label.WINDOW
    return OccupancyMap(cells, 0.05, np.zeros(3), labels)


def test_a_cloud_gives_back_its_walls_and_their_labels():
    cloud = scattered(np.random.default_rng(0), hall(), 0.4)
    assert is_cloud(cloud)
    pose, bearings = np.array([7.0, 7.0, 0.0]), np.linspace(-3, 3, 60)
    found, true = (RayCaster(each).cast(pose, bearings) for each in (ridges(cloud), hall()))
    assert np.median(np.abs(distance_m(found) - distance_m(true))) < 0.25
    assert np.mean(found // (DISTANCES * ANGLES) == true // (DISTANCES * ANGLES)) > 0.85


def test_dashed_walls_and_a_forest_of_legs_are_no_cloud():
    rows, columns = np.indices(hall().cells.shape)
    dashed = np.where((rows + columns) % 6 < 2, hall().cells, FREE).astype(np.int8)
    legs = hall().cells
    legs[60:140:8, 60:140:8] = OCCUPIED
    assert not any(is_cloud(replace(hall(), cells=each, labels=None)) for each in (dashed, legs))


@needs_data
@pytest.mark.parametrize(
    "name", ["lounge/map", "maps/willow/willow-2010-02-18-0.10", "maps/intel/intel"]
)
def test_ragged_real_maps_are_no_cloud(name):
    assert not is_cloud(load_map(DATA / f"{name}.yaml"))
