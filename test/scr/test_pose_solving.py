import cv2
import numpy as np
import pytest

from laser_ros import planar
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.scr.keypoints import find_keypoints
from laser_ros.scr.projection import directions, linearize, map_from_camera
from laser_ros.scr.solving import Matches, polish, propose
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.frame import Frame

MOUNTING = (
    planar.to_matrix(np.array([0.3, -0.1, 0.8])) @ SimulatedCamera(80, 0.9, -15, 4).base_from_camera
)
MOUNTING_SIGMAS = np.array([0.01, 0.005, 0.005])
SIGMA = 0.002


def scene(rng, pose_6d, count, outliers):
    rays = rng.uniform(-0.7, 0.7, (count, 2))
    (rotation,), (centre,) = map_from_camera(pose_6d[None], MOUNTING[None])
    points = centre + directions(rays) @ rotation.T * rng.uniform(1, 8, (count, 1))
    wrong = rng.random((count, 1)) < outliers
    rays = np.where(wrong, rng.uniform(-0.7, 0.7, rays.shape), rng.normal(rays, SIGMA))
    return Matches(rays, points, np.full(count, SIGMA), np.zeros((count, 3, 3)))


def test_the_jacobians_are_the_derivatives():
    pose_6d = np.array([2.0, -1.0, 2.5, 0.01, 0.0, 0.0])
    points = scene(np.random.default_rng(0), pose_6d, 5, 0).points

    def linear(pose_6d, points):
        return linearize(pose_6d[None], MOUNTING[None], np.zeros(5, int), points)

    rays, by_pose, by_point = linear(pose_6d, points)
    for axis, step in enumerate(1e-6 * np.eye(9)):
        change = (linear(pose_6d + step[:6], points + step[6:])[0] - rays) / 1e-6
        assert change == pytest.approx(np.dstack([by_pose, by_point])[..., axis], abs=1e-4)


def test_poses_are_found_among_outliers_and_their_covariance_is_honest():
    rng, squares = np.random.default_rng(1), []
    for _ in range(40):
        pose_6d = np.concatenate(
            [rng.uniform(-3, 3, 3) * (200, 200, 1), rng.normal(0, MOUNTING_SIGMAS)]
        )
        matches = scene(rng, pose_6d, 150, outliers=0.75)
        solution = polish(
            matches, MOUNTING, propose(matches, MOUNTING, 0.02, 1)[0], MOUNTING_SIGMAS, 5
        )
        error = planar.difference(solution.pose, pose_6d[:3])
        assert np.abs(error).max() < 0.015
        squares.append(error @ np.linalg.solve(solution.covariance, error))
    assert np.mean(squares) == pytest.approx(3, rel=0.4)


@pytest.mark.parametrize("count", [0, 2, 300])
def test_random_matches_get_little_support(count):
    matches = scene(np.random.default_rng(2), np.zeros(6), count, outliers=1)
    supports = [
        polish(matches, MOUNTING, s, MOUNTING_SIGMAS, 3).support
        for s in propose(matches, MOUNTING, 0.02, 3)
    ]
    assert max(supports, default=0) < 6


@pytest.mark.parametrize("width", [320, 1280])
def test_a_keypoint_is_within_a_tenth_of_a_pixel_at_any_image_size(width):
    camera = Camera(
        width, width * 3 // 4, width, width, 0.52 * width, 0.4 * width, (-0.3, 0.1, 0, 0)
    )
    ray = np.array([0.2113, -0.1207])
    x, y = camera.project(directions(ray[None]))[0]
    rows, columns = np.indices((camera.height, width))
    spot = 200 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (width / 90) ** 2)
    image = cv2.cvtColor(spot.astype(np.uint8), cv2.COLOR_GRAY2RGB)
    rays = find_keypoints(Frame(0, image, camera, MOUNTING)).rays
    assert np.linalg.norm(rays - ray, axis=1).min() * min(width, 640) < 0.1


@pytest.mark.parametrize(
    "camera",
    [
        Camera(1280, 720, 700, 700, 640, 360, (-0.28, 0.07, 0.001, -0.002, 0)),
        Camera(800, 800, 250, 250, 400, 400, (0.02, -0.01, 0, 0), fisheye=True),
    ],
)
def test_unprojecting_undoes_projecting(camera):
    rays = np.random.default_rng(0).uniform(-0.8, 0.8, (50, 2))
    assert camera.unproject(camera.project(directions(rays))) == pytest.approx(rays, abs=1e-4)
