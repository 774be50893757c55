import pytest

from laser_ros.ros.pacing import can_wait
from laser_ros.sensors.raw_frames import RawFrame
from support import CAMERA, MOUNTING, SECOND, rigid


def raw(t, odom_from_base):
    return RawFrame(round(t * SECOND), None, CAMERA, MOUNTING, odom_from_base)


@pytest.mark.parametrize(
    ("t", "odometry", "watching", "waits"),
    [
        (10.5, rigid(x=0.001), False, True),
        (10.5, rigid(x=0.02), False, False),
        (10.5, rigid(yaw=0.02), False, False),
        (10.5, None, False, False),
        (10.5, rigid(x=0.5), True, True),
        (11.0, rigid(), True, False),
        (2.0, rigid(), True, False),
    ],
    ids=[
        "parked",
        "driving",
        "turning",
        "no odometry",
        "watching",
        "a period on",
        "time went back",
    ],
)
def test_only_an_image_that_can_tell_nothing_urgent_waits(t, odometry, watching, waits):
    assert can_wait(raw(t, odometry), raw(10, rigid()), 1.0, watching) is waits
