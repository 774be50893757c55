import numpy as np
import pytest

from laser_ros.errors import LaserRosError
from laser_ros.sensors.mounting import optical_mounting
from laser_ros.sensors.rig import CameraAxes
from support import MOUNTING, rigid


@pytest.mark.parametrize("roll", [0, np.pi])
@pytest.mark.parametrize("pitch", np.radians([-30, 0, 20, 55]))
def test_a_body_frame_is_refused_and_its_optical_twin_is_not(roll, pitch):
    body = rigid(z=1, roll=roll, pitch=pitch, yaw=2)
    with pytest.raises(LaserRosError, match="--camera-axes"):
        optical_mounting(body, "camera", CameraAxes.AUTO)
    optical = optical_mounting(body, "camera", CameraAxes.BODY)
    assert optical[:3, 2] == pytest.approx(body[:3, 0])
    assert optical[:3, 1] == pytest.approx(-body[:3, 2])
    assert optical_mounting(optical, "camera", CameraAxes.AUTO) is optical


def test_a_frame_that_is_optical_in_name_only_is_refused():
    with pytest.raises(LaserRosError, match="body frame"):
        optical_mounting(rigid(z=1), "camera_optical_frame", CameraAxes.AUTO)


def test_a_steep_camera_is_believed_when_its_name_or_the_user_says_optical():
    steep = rigid(pitch=np.radians(70)) @ MOUNTING
    assert optical_mounting(steep, "camera_optical_frame", CameraAxes.AUTO) is steep
    assert optical_mounting(steep, "camera", CameraAxes.OPTICAL) is steep
