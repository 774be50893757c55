from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from laser_ros import planar
from laser_ros.errors import LaserRosError
from laser_ros.maps.occupancy import OccupancyMap
from laser_ros.sensors.bag_writer import new_message, write_messages
from laser_ros.sensors.bags import Bag
from laser_ros.sensors.camera import Camera
from laser_ros.teaching.keyframes import read_keyframes, spread_out
from laser_ros.teaching.poses import without_jumps
from support import drive, odometry, recorded, tf

FRAMES = drive(30)
MAP_FROM_ODOM = np.array([2.0, 3.0, 0.7])
ODOMETRY = np.array([planar.from_matrix(frame.odom_from_base) for frame in FRAMES])
TRUTH = planar.compose(MAP_FROM_ODOM, ODOMETRY)
FLOOR = OccupancyMap(np.zeros((100, 100), np.int8), 0.1, np.zeros(3))


def links(child, poses, every=1):
    return [
        ("/tf", f.stamp_ns, tf(f.stamp_ns, "map", child, planar.to_matrix(pose)))
        for f, pose in list(zip(FRAMES, poses, strict=True))[::every]
    ]


def amcl(topic, every=1):
    messages = []
    for frame, pose in list(zip(FRAMES, TRUTH, strict=True))[::every]:
        held = odometry(frame.stamp_ns, "map", "", planar.to_matrix(pose))
        message = new_message("geometry_msgs/msg/PoseWithCovarianceStamped", held.header, held.pose)
        messages.append((topic, frame.stamp_ns, message))
    return messages


def tum_text():
    rows = [
        (f.stamp_ns / 1e9, x, y, 0, 0, 0, np.sin(yaw / 2), np.cos(yaw / 2))
        for f, (x, y, yaw) in zip(FRAMES, TRUTH, strict=True)
    ]
    return "".join(" ".join(f"{number:.6f}" for number in row) + "\n" for row in rows)


@pytest.fixture
def keyframes(tmp_path):
    def keyframes(extra, source="", frames=FRAMES, occupancy=FLOOR, most=100):
        write_messages(tmp_path / "bag", sorted(recorded(frames) + extra, key=lambda item: item[1]))
        with closing(Bag(tmp_path / "bag")) as bag:
            return read_keyframes(bag, occupancy, source, "map", most, lambda items, _: items)

    return keyframes


WITHOUT_ODOMETRY = [replace(frame, odom_from_base=None) for frame in FRAMES]


@pytest.mark.parametrize(
    ("extra", "source", "frames"),
    [
        (links("odom", [MAP_FROM_ODOM] * 30), "", FRAMES),
        (links("base_footprint", TRUTH), "", WITHOUT_ODOMETRY),
        (amcl("/amcl_pose", every=7) + amcl("/initialpose", every=30), "", FRAMES),
        (amcl("/one") + amcl("/two"), "two", WITHOUT_ODOMETRY),
    ],
    ids=["map to odom", "map to base", "a sparse topic", "a named topic"],
)
def test_each_source_gives_the_true_poses(keyframes, extra, source, frames):
    found = keyframes(extra, source, frames)
    assert len(found) == 30
    assert planar.difference(found.poses, TRUTH) == pytest.approx(0, abs=1e-5)
    assert found.frame(7).camera.matrix == pytest.approx(FRAMES[7].camera.matrix)


def test_a_site_is_taught_from_one_ordinary_camera(keyframes, tmp_path):
    with pytest.raises(LaserRosError, match="from panoramas"):
        keyframes([], frames=[replace(FRAMES[0], camera=Camera.equirectangular(96, 48))])
    with closing(Bag(tmp_path / "bag")) as bag, pytest.raises(LaserRosError, match="one camera"):
        bag.rigs *= 2
        read_keyframes(bag, FLOOR, "", "map", 100, lambda items, _: items)


def test_a_tum_file_overrides_the_bag(keyframes, tmp_path):
    (tmp_path / "poses.tum").write_text(tum_text())
    found = keyframes(links("odom", [np.zeros(3)] * 30), str(tmp_path / "poses.tum"), most=22)
    chosen = [[frame.stamp_ns for frame in FRAMES].index(stamp) for stamp in found.stamps_ns]
    assert (len(chosen), chosen[0], chosen[-1]) == (22, 0, 29)
    assert planar.difference(found.poses, TRUTH[chosen]) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(
    ("extra", "options", "cause"),
    [
        ([], {}, "no pose in the frame 'map'"),
        (amcl("/one") + amcl("/two"), {}, "/one and /two"),
        (amcl("/one"), {"source": "/tf"}, "/tf has no poses"),
        ([], {"source": "gone.tum"}, "gone.tum"),
        (amcl("/one")[:5], {}, "teaching needs 20"),
        (amcl("/one"), {"occupancy": replace(FLOOR, resolution=0.01)}, "outside the map's free"),
    ],
)
def test_unusable_poses_are_named(keyframes, extra, options, cause):
    with pytest.raises(LaserRosError, match=cause):
        keyframes(extra, **options)


def test_jumps_are_corrected_and_an_odometry_reset_moves_nothing():
    jumped = TRUTH.copy()
    jumped[[0, 12, 13, 14]] += (0.4, -0.3, 0.1)
    corrected, jumps = without_jumps(jumped, ODOMETRY)
    assert jumps == 4
    assert planar.difference(corrected, TRUTH) == pytest.approx(0, abs=1e-9)
    reset = np.concatenate(
        [ODOMETRY[:15], planar.compose(planar.invert(ODOMETRY[15]), ODOMETRY[15:])]
    )
    assert without_jumps(TRUTH, reset)[1] == 0


def test_an_hour_at_30_hz_gives_keyframes_that_cover_it_evenly():
    along = np.minimum(np.arange(108_000) * 0.004, 60)  # Most of the hour is spent parked.
    chosen = spread_out(np.column_stack([along, 0 * along, 0 * along]), 65, 0.08)
    assert np.diff(along[chosen]) == pytest.approx(60 / 64, abs=0.01)
