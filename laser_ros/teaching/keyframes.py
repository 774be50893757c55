"""The frames of a recording that a site is taught from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.laser.view import view_of
from laser_ros.maps.occupancy import FREE, OccupancyMap
from laser_ros.progress import Progress
from laser_ros.scr.keypoints import shrunk
from laser_ros.sensors.bags import Bag, assemble
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.poses import find_poses, stamps_and_odometry
from laser_ros.sensors.raw_frames import RawFrame, Skipped
from laser_ros.settings import Sensor
from laser_ros.teaching.poses import without_jumps

LEAST_KEYFRAMES = 20
_APART_M = 0.08
_METRES_PER_RADIAN = 1.5


@dataclass(frozen=True, eq=False)
class Keyframes:
    """In the order of recording. Images are kept as JPEGs, so a thousand take about 80 MB."""

    stamps_ns: Array
    poses: Array
    mountings: Array
    cameras: Array
    """[n, 7 + coefficients]: `fisheye`, then the other fields of a `Camera`."""
    jpegs: Array
    jpeg_ends: Array
    jumps: Array
    """How many poses were corrected by odometry."""

    def __len__(self) -> int:
        return len(self.poses)

    def frame(self, index: int) -> Frame:
        """Without odometry."""
        jpeg = self.jpegs[self.jpeg_ends[index - 1] if index else 0 : self.jpeg_ends[index]]
        fisheye, width, height, fx, fy, cx, cy, *distortion = self.cameras[index].tolist()
        camera = Camera(int(width), int(height), fx, fy, cx, cy, tuple(distortion), bool(fisheye))
        image = cv2.cvtColor(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2RGB)
        return Frame(int(self.stamps_ns[index]), image, camera, self.mountings[index])

    @classmethod
    def of(cls, posed: Iterable[tuple[Frame, Array]], jumps: int = 0) -> "Keyframes":
        """From frames, each with its map_from_base."""
        rows = []
        for frame, pose in posed:
            small = shrunk(frame)
            c, image = small.camera, cv2.cvtColor(small.image, cv2.COLOR_RGB2BGR)
            camera = c.fisheye, c.width, c.height, c.fx, c.fy, c.cx, c.cy, *c.distortion
            jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 96])[1].ravel()
            rows.append((frame.stamp_ns, pose, frame.base_from_camera, camera, jpeg))
        if len(rows) < LEAST_KEYFRAMES:
            raise LaserRosError(
                f"The recording has {len(rows)} different views with a pose, and teaching needs "
                f"{LEAST_KEYFRAMES}. Drive further, and stamp images and poses from one clock."
            )
        stamps, poses, mountings, cameras, jpegs = zip(*rows, strict=True)
        if len(set(map(len, cameras))) > 1:
            raise LaserRosError("The camera's model changes during the recording. Record again.")
        return cls(
            np.array(stamps), np.array(poses), np.array(mountings), np.array(cameras, float),
            np.concatenate(jpegs), np.cumsum([len(jpeg) for jpeg in jpegs]), np.array(jumps),
        )  # fmt: skip


def as_points(poses: Array) -> Array:
    """Poses [n, 3] as points [n, 4] that are close where their views are alike."""
    turned = _METRES_PER_RADIAN * np.exp(1j * poses[:, 2])
    return np.column_stack([poses[:, :2], turned.real, turned.imag])


def spread_out(poses: Array, most: int, apart: float = 0.0) -> Array:
    """The sorted indices of up to `most` poses, each chosen as the farthest from those before."""
    points = as_points(poses)
    chosen: list[int] = []
    gaps = np.full(len(points), np.inf)
    while len(chosen) < most and gaps.max(initial=0) > apart:
        chosen.append(index := int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[index], axis=1))
    return np.array(sorted(chosen), int)


def read_keyframes(
    bag: Bag, occupancy: OccupancyMap, source: str, map_frame: str, most: int, progress: Progress
) -> Keyframes:
    """One pass finds every image's pose. A second decodes only those that were chosen."""
    if len(bag.rigs) > 1:
        raise LaserRosError("A site is taught from one camera. Give --image-topic only once.")

    def images(step: str) -> Iterator[RawFrame | Skipped]:
        items = (each for each in assemble(bag.messages(), bag.rig) if each.sensor is Sensor.CAMERA)
        for _, item in zip(progress(range(bag.frame_count), step), items, strict=False):
            if isinstance(item, RawFrame) and item.camera is None:
                raise LaserRosError(
                    "A site cannot be taught from panoramas. Give --image-topic an ordinary or "
                    "fisheye camera, or localize without a site."
                )
            yield item

    stamps, odometry, captured = stamps_and_odometry(images("Reading poses"))
    stamps, odometry = stamps[captured], odometry[captured]
    if not (found := find_poses(bag, source, map_frame, "--poses")):
        raise LaserRosError(
            f"The bag has no pose in the frame {map_frame!r}, on TF or on a topic. Record while "
            "SLAM or AMCL runs, or give --map-frame, or a TUM file as --poses."
        )
    poses = found.at(stamps, odometry)
    posed = np.flatnonzero(~np.isnan(poses).any(axis=1))
    chosen = posed[spread_out(poses[posed], most, _APART_M)]
    corrected, jumps = without_jumps(poses[chosen], odometry[chosen]) if len(chosen) else (poses, 0)
    wanted = dict(zip(chosen.tolist(), corrected, strict=False))
    _check_on_map(occupancy, poses[chosen])

    def decoded() -> Iterator[tuple[Frame, Array]]:
        errors = []
        raw_frames = (item for item in images("Reading keyframes") if isinstance(item, RawFrame))
        for index, raw in enumerate(raw_frames):
            if index in wanted:
                try:
                    view_of(frame := raw.decode_image())
                    yield frame, wanted[index]
                except LaserRosError as error:
                    errors.append(error)
        if len(errors) > len(wanted) / 2:
            raise errors[-1]

    return Keyframes.of(decoded(), jumps)


def _check_on_map(occupancy: OccupancyMap, poses: Array) -> None:
    cells = np.floor(
        planar.compose(planar.invert(occupancy.map_from_grid), poses)[:, 1::-1]
        / occupancy.resolution
    )
    inside = cells[((cells >= 0) & (cells < occupancy.cells.shape)).all(axis=1)].astype(int)
    astray = len(poses) - np.count_nonzero(occupancy.cells[tuple(inside.T)] == FREE)
    if astray > 0.2 * len(poses):
        raise LaserRosError(
            f"{astray} of {len(poses)} poses lie outside the map's free space. "
            "Give the map that SLAM or AMCL used for this recording."
        )
