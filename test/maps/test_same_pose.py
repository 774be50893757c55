"""The same building gives the same pose, however its map was saved."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from belief.test_filter import Robot, two_rooms
from PIL import Image

from laser_ros import planar
from laser_ros.maps.loading import load_map
from laser_ros.maps.occupancy import FREE

DRIVE = [(1.5, 5.1, 0.7), (1.5, 5.1, -0.3), (1.5, 5.1, 2.6), (2.2, 5.1, 0.1)]


def saved(
    folder, origin=(0, 0, 0), turn=0.0, resolution=0.05, image="map.png", negate=0, free=0.196
):
    """The map of `two_rooms`, turned in its image, and the pose of the building on it."""
    floor = (two_rooms().cells == FREE).view(np.uint8)
    grey = np.where(floor, 254, np.where(cv2.dilate(floor, np.ones((5, 5))), 0, 205))
    grid_from_building = planar.compose(np.array([8, 8, turn]), np.array([-6, -3, 0]))
    rows, columns = (np.indices((round(16 / resolution),) * 2) + 0.5) * resolution
    places = planar.compose(planar.invert(grid_from_building), np.dstack([columns, rows, 0 * rows]))
    columns, rows = np.moveaxis((places[..., :2] / 0.05 + 100.001).astype(int), 2, 0)
    grey = np.pad(grey, 100, constant_values=205).astype(np.uint8)[
        rows.clip(0, 329), columns.clip(0, 429)
    ]
    Image.fromarray((255 - grey if negate else grey)[::-1]).save(folder / image)
    fields = {"image": image, "resolution": resolution, "origin": list(origin), "negate": negate}
    (folder / "map.yaml").write_text(
        yaml.safe_dump(fields | {"occupied_thresh": 0.65, "free_thresh": free})
    )
    return load_map(folder / "map.yaml"), planar.compose(np.array(origin), grid_from_building)


def pose_found(occupancy, map_from_building):
    robot = Robot(maps=occupancy)
    *_, estimate = [robot.look(*pose) for pose in DRIVE]
    return planar.compose(planar.invert(map_from_building), estimate.best.pose)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    pose = pose_found(*saved(tmp_path_factory.mktemp("reference")))
    assert pose == pytest.approx(DRIVE[-1], abs=0.06)
    return pose


@pytest.mark.parametrize(
    ("change", "tolerance"),
    [
        ({"origin": (512_345.67, 5_412_345.6, 0), "image": "map.pgm"}, 1e-3),
        ({"negate": 1, "free": 0.25, "image": "map.bmp"}, 1e-3),
        ({"origin": (3.21, -7, 2.5)}, 0.02),
        ({"turn": 0.6, "origin": (-4, 1, -0.6)}, 0.05),
        ({"resolution": 0.03}, 0.05),
        ({"resolution": 0.1}, 0.1),
    ],
    ids=["origin", "negate", "yaw", "turned image", "fine", "coarse"],
)
def test_the_way_the_map_was_saved_makes_no_difference(tmp_path, reference, change, tolerance):
    assert pose_found(*saved(tmp_path, **change)) == pytest.approx(reference, abs=tolerance)


def test_nor_does_a_topic_that_shows_the_outdoors_as_free(tmp_path, reference):
    occupancy, map_from_building = saved(tmp_path, free=0.25)
    found = pose_found(replace(occupancy, unmapped=None), map_from_building)
    assert found == pytest.approx(reference, abs=0.01)
