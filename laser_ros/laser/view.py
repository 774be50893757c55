"""The picture that the network sees: any camera's image, as an upright, centred pinhole view."""

from dataclasses import astuple, dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.sensors.camera import Camera, optical_rotation
from laser_ros.sensors.frame import Frame

WIDTH, HEIGHT = 336, 252
COLUMNS = 32
"""The number of bearings at which the image is described."""

_WIDEST = np.radians(66)
STEEPEST = np.radians(65)
HEIGHTS_M = 0.03, 3.0


@dataclass(frozen=True)
class View:
    """The geometry of a WIDTH x HEIGHT picture, whose pixels need not be square.

    Its eye is the point on the floor under the camera, headed along the picture's centre.
    """

    tan_half_width: float
    tan_half_height: float
    pitch: float
    """Radians, positive upwards."""
    roll: float
    """Radians, positive when the camera's left side is raised."""
    height_m: float

    @property
    def half_span(self) -> float:
        """The bearing of the picture's left edge."""
        return min(float(np.arctan2(self.tan_half_width, np.cos(self.pitch))), np.radians(70))

    @property
    def bearings(self) -> Array:
        """The bearing of each column from the eye's heading, right to left."""
        return self.half_span * ((np.arange(COLUMNS) + 0.5) * 2 / COLUMNS - 1)

    @property
    def eye_from_picture(self) -> Array:
        """The rotation of the picture's optical frame."""
        return optical_rotation(self.pitch, self.roll)

    @property
    def vector(self) -> Array:
        """The fields and then `half_span`, as the network takes them."""
        return np.array([*astuple(self), self.half_span], np.float32)


def view_of(frame: Frame) -> tuple[Array, View, Array]:
    """The frame's picture [HEIGHT, WIDTH, 3], its view, and the planar pose base_from_eye."""
    rotation, (x, y, height) = frame.base_from_camera[:3, :3], frame.base_from_camera[:3, 3]
    quarter_turns = round(np.arctan2(-rotation[2, 0], -rotation[2, 1]) / (np.pi / 2))
    lens = _lens(frame.camera, quarter_turns)
    right, down, forward = (rotation @ lens.camera_from_view).T
    pitch = float(np.arcsin(np.clip(forward[2], -1, 1)))
    if not HEIGHTS_M[0] <= height <= HEIGHTS_M[1]:
        raise LaserRosError(
            f"The camera is {height:.2f} m above the base frame, not {HEIGHTS_M[0]} to "
            f"{HEIGHTS_M[1]} m: name a base frame on the floor, and check the camera's transform."
        )
    if abs(pitch) > STEEPEST:
        raise LaserRosError(
            f"The camera is pitched by {np.degrees(pitch):.0f} degrees: point it at the walls, "
            "and check that its frame is the optical one (z forward)."
        )
    view = View(*lens.tangents, pitch, float(np.arctan2(-right[2], -down[2])), float(height))
    shrunk = cv2.resize(frame.image, lens.shrunk_size, interpolation=cv2.INTER_AREA)
    picture = cv2.remap(shrunk, *lens.pixels, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return picture, view, np.array([x, y, np.arctan2(forward[1], forward[0])])


@dataclass(frozen=True, eq=False)
class _Lens:
    camera_from_view: Array
    tangents: tuple[float, float]
    shrunk_size: tuple[int, int]
    pixels: tuple[Array, Array]
    """For each pixel of the view, its x and y in the shrunk image."""


@lru_cache(maxsize=8)
def _lens(camera: Camera, quarter_turns: int) -> _Lens:
    """The widest view that the camera fills, aimed at its image's centre."""
    size = np.array([camera.width, camera.height])
    right, down = ((size - 1) / 2 - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    angles = np.arctan(right), -np.arctan2(down, np.hypot(1, right)), -quarter_turns * np.pi / 2
    camera_from_view = Rotation.from_euler("YXZ", angles).as_matrix()

    def reach(x: int, y: int) -> float:
        """The tangent at which a line from the centre leaves the image, or distortion folds."""
        tangents = np.tan(np.linspace(0, _WIDEST, 2000))
        directions = np.outer(tangents, (x, y, 0)) + np.array([0, 0, 1])
        pixels = camera.project(directions @ camera_from_view.T)
        outward = np.diff(np.linalg.norm(pixels - pixels[0], axis=1)) > 0
        inside = (np.abs(pixels[1:] - (size - 1) / 2) <= size / 2).all(axis=1)
        return float(tangents[max(np.cumprod(outward & inside).sum(), 1)])

    tangents = min(reach(1, 0), reach(-1, 0)), min(reach(0, 1), reach(0, -1))
    xs, ys = (
        t * ((np.arange(n) + 0.5) * 2 / n - 1)
        for t, n in zip(tangents, (WIDTH, HEIGHT), strict=True)
    )
    directions = np.dstack([*np.meshgrid(xs, ys), np.ones((HEIGHT, WIDTH))]).reshape(-1, 3)
    pixels = camera.project(directions @ camera_from_view.T).reshape(HEIGHT, WIDTH, 2)
    # Shrinking first keeps a large image from aliasing.
    shrunk = np.minimum(size, (HEIGHT, WIDTH) if quarter_turns % 2 else (WIDTH, HEIGHT))
    shrunk = np.minimum(
        size, np.rint(shrunk * size / (np.ptp(pixels, axis=(0, 1)) + size / shrunk))
    )
    x, y = np.moveaxis((pixels + 0.5) * shrunk / size - 0.5, 2, 0).astype(np.float32, order="C")
    return _Lens(camera_from_view, tangents, (int(shrunk[0]), int(shrunk[1])), (x, y))
