from dataclasses import replace
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from laser_ros.errors import LaserRosError
from laser_ros.sensors.calibration import camera_from_info
from laser_ros.sensors.camera import Camera

K = [500, 0, 320, 0, 510, 240, 0, 0, 1]
P = [450, 0, 310, 0, 0, 460, 230, 0, 0, 0, 1, 0]
D = [-0.2, 0.05, 0.001, 0.002, 0]
RAW = Camera(640, 480, 500, 510, 320, 240)
RECTIFIED = Camera(640, 480, 450, 460, 310, 230)


def info(k=K, p=P, d=(), model="plumb_bob", binning=0, roi=(0, 0, 0, 0)):
    roi = Fields(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)))
    size = {"width": 640, "height": 480, "binning_x": binning, "binning_y": binning, "roi": roi}
    return Fields(k=k, p=p, d=d, distortion_model=model, **size)


def test_k_and_d_describe_the_raw_image_and_p_the_rectified_one():
    assert camera_from_info(info(d=D), rectified=False) == replace(RAW, distortion=tuple(D))
    assert camera_from_info(info(d=D), rectified=True) == RECTIFIED


@pytest.mark.parametrize("rectified", [False, True])
def test_without_distortion_either_matrix_stands_in_for_the_other(rectified):
    assert camera_from_info(info(k=[0] * 9, d=[0] * 5), rectified) == RECTIFIED
    assert camera_from_info(info(p=[0] * 12, model=""), rectified) == RAW


@pytest.mark.parametrize(
    ("message", "rectified", "cause"),
    [
        (info(k=[0] * 9, p=[0] * 12), False, "uncalibrated"),
        (info(k=np.eye(3).ravel(), p=np.eye(3, 4).ravel()), False, "uncalibrated"),
        (info(k=[np.nan] * 9, p=[0] * 12), True, "uncalibrated"),
        (info(k=[0] * 9, d=D), False, "no K"),
        (info(p=[0] * 12, d=D), True, "no P"),
        (info(d=D, model="double_sphere"), False, "double_sphere"),
        (info(d=[0.1] * 5, model="equidistant"), False, "distortion model"),
        (info(d=[np.nan] * 5), False, "nan"),
    ],
)
def test_geometry_is_never_guessed(message, rectified, cause):
    with pytest.raises(LaserRosError, match=cause):
        camera_from_info(message, rectified)


def test_an_ideal_fisheye_is_not_a_pinhole():
    camera = camera_from_info(info(d=[0] * 5, model="equidistant"), rectified=False)
    assert camera.project(np.array([[1.0, 0, 1]]))[0] == pytest.approx([320 + 500 * np.pi / 4, 240])


def test_a_rational_model_divides_by_its_last_terms():
    camera = camera_from_info(info(d=[0, 0, 0, 0, 0, 1], model="rational_polynomial"), False)
    assert camera.project(np.array([[1.0, 0, 1]]))[0] == pytest.approx([320 + 500 / 2, 240])


def test_a_point_stays_on_its_pixel_through_cropping_and_binning():
    camera = camera_from_info(info(binning=2, roi=(100, 40, 400, 300)), rectified=False)
    # The four full-size pixels from (110, 60) to (111, 61) become the one at (5, 10).
    direction = np.linalg.solve(RAW.matrix, [110.5, 60.5, 1])
    assert (camera.width, camera.height) == (200, 150)
    assert camera.project(direction[None])[0] == pytest.approx([5, 10])
