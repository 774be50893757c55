"""Panoramas and fisheyes, cut into pinhole views."""

import cv2
import numpy as np
import pytest

from laser_ros import planar
from laser_ros.laser.cutting import cut
from laser_ros.laser.saliency import most_salient
from laser_ros.laser.view import view_of
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.frame import Frame

FISHEYE = Camera(800, 800, 240, 240, 400, 400, (0.02, -0.01, 0, 0), fisheye=True)


def mounted(camera, pitch=0, roll=0):
    mounting = (
        planar.to_matrix(np.array([0.2, 0, 1]))
        @ SimulatedCamera(0, 1, pitch, roll).base_from_camera
    )
    return Frame(0, np.zeros((camera.height, camera.width, 3), np.uint8), camera, mounting)


@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (-12, 5), (0, 180)])
@pytest.mark.parametrize(
    ("camera", "count", "degrees"),
    [(Camera.equirectangular(2048, 1024), 4, 360), (FISHEYE, 2, 180)],
)
def test_each_cut_shows_a_spot_where_its_own_camera_would(camera, count, degrees, pitch, roll):
    parts = cut(mounted(camera, pitch, roll))
    assert len(parts) == count
    assert sum(2 * view_of(part)[1].half_span for part in parts) == pytest.approx(
        np.radians(degrees), abs=0.05
    )
    for index, part in enumerate(parts):
        frame, direction = mounted(camera, pitch, roll), np.array([[0.4, 0.3, 1]])
        turn = part.base_from_camera[:3, :3].T @ frame.base_from_camera[:3, :3]
        pixel = np.rint(camera.project(direction @ turn)[0]).astype(int)
        cv2.circle(frame.image, pixel.tolist(), 6, (255, 255, 255), -1)
        moments = cv2.moments(cut(frame)[index].image[..., 0])
        seen = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        assert seen == pytest.approx(part.camera.project(direction)[0], abs=1)
        assert view_of(part)[1].pitch == pytest.approx(0, abs=1e-6)


def test_a_fisheye_that_one_view_holds_is_left_whole():
    frame = mounted(Camera(640, 480, 300, 300, 320, 240, (0.0,) * 4, fisheye=True))
    assert cut(frame) == [frame]


def test_the_fisheye_model_is_opencvs():
    points = np.random.default_rng(0).normal((0, 0, 1), (1, 1, 0), (50, 3))
    still, coefficients = np.zeros(3), np.array(FISHEYE.distortion)
    pixels, _ = cv2.fisheye.projectPoints(points[None], still, still, FISHEYE.matrix, coefficients)
    assert FISHEYE.project(points) == pytest.approx(pixels[0])


def test_blank_walls_are_the_least_salient():
    pictures = np.random.default_rng(0).normal(120, 2, (4, 252, 336, 3)).astype(np.uint8)
    pictures[1, 60:200, 100:160] = pictures[3, 20:90, 200:300] = 30
    assert most_salient(list(pictures), 2) == [1, 3]
