"""The tests here need ROS 2 and the built package. Each file skips itself without them."""

import pytest

from laser_ros.maps.loading import save_map
from support import room


@pytest.fixture
def map_yaml(tmp_path):
    save_map(room(), tmp_path / "room.yaml")
    return tmp_path / "room.yaml"
