"""A point in the world must be found where the network's geometry says it is, for any camera."""

import cv2
import numpy as np
import pytest
import torch

from laser_ros import planar
from laser_ros.errors import LaserRosError
from laser_ros.laser import geometry
from laser_ros.laser.view import HEIGHT, WIDTH, view_of
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.frame import Frame

CAMERAS = {
    "ideal": Camera(640, 480, 400, 400, 319.5, 239.5),
    "off centre": Camera(640, 360, 500, 510, 250, 210),
    "distorted": Camera(1280, 720, 700, 700, 640, 360, (-0.28, 0.07, 0.001, -0.002, 0)),
    "fisheye": Camera(800, 800, 250, 250, 400, 400, (0.02, -0.01, 0, 0), fisheye=True),
}


def blank(camera, base_from_camera):
    return Frame(0, np.zeros((camera.height, camera.width, 3), np.uint8), camera, base_from_camera)


@pytest.mark.parametrize("roll", [0, 12, 90, 180, -70])
@pytest.mark.parametrize("name", CAMERAS)
def test_a_spot_on_the_floor_is_sampled_where_it_appears(name, roll):
    mounting = (
        planar.to_matrix(np.array([0.2, -0.1, 2.0]))
        @ SimulatedCamera(0, 0.8, -20, roll).base_from_camera
    )
    frame = blank(CAMERAS[name], mounting)
    _, view, base_from_eye = view_of(frame)
    vector = torch.from_numpy(view.vector)[None]
    column, step = 21, 31
    reach, bearing = geometry.log_ranges(72, vector)[step].exp().item(), view.bearings[column]
    spot = planar.to_matrix(base_from_eye) @ (
        reach * np.cos(bearing),
        reach * np.sin(bearing),
        0,
        1,
    )
    pixel = frame.camera.project((np.linalg.inv(mounting) @ spot)[None, :3])[0]
    cv2.circle(frame.image, np.rint(pixel).astype(int).tolist(), 5, (255, 255, 255), -1)

    moments = cv2.moments(view_of(frame)[0][..., 0])
    seen = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    sampled = geometry.floor_points(vector, 72)[0, column, step].numpy()
    assert seen == pytest.approx((sampled + 1) / 2 * (WIDTH, HEIGHT) - 0.5, abs=0.8)
    assert abs(view.roll) < np.radians(46)


def test_an_ideal_camera_gives_its_whole_image_and_its_own_angles():
    rig = SimulatedCamera(90, 1.2, pitch=-25, roll=8)
    frame = blank(rig.camera(WIDTH, HEIGHT), rig.base_from_camera)
    frame.image[:] = cv2.blur(
        np.random.default_rng(0).integers(0, 255, frame.image.shape, "u1"), (5, 5)
    )
    picture, view, _ = view_of(frame)
    assert view.vector[:5] == pytest.approx(
        [1, 0.75, np.radians(-25), np.radians(8), 1.2], abs=2e-3
    )
    assert np.abs(picture.astype(int) - frame.image).mean() < 1


def test_column_points_and_pixel_hints_agree_on_bearings():
    vector = torch.tensor([[1.0, 0.7, -0.4, 0.2, 1.0, 0.8]])
    points = geometry.column_points(vector, 12)
    hinted = geometry.pixel_hints(vector, 300, 400)[..., :1].permute(0, 3, 1, 2)
    found = torch.nn.functional.grid_sample(hinted, points, align_corners=False)[0, 0]
    inside = points[0].abs().amax(dim=2) < 0.99
    assert inside.float().mean() > 0.7
    assert (found - 0.8 * geometry.centres(32, vector)[:, None])[inside].abs().max() < 1e-3


@pytest.mark.parametrize(
    ("rig", "cause"),
    [(SimulatedCamera(90, 0.0), "0.00 m above"), (SimulatedCamera(90, 1, -90), "pitched by -90")],
)
def test_an_unusable_mounting_is_named(rig, cause):
    with pytest.raises(LaserRosError, match=cause):
        view_of(blank(CAMERAS["ideal"], rig.base_from_camera))
