"""Frames written as the bag that a robot would have recorded."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError, one_line
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.raw_frames import AnyFrame
from laser_ros.sensors.rig import Rig
from laser_ros.sensors.scans import Scan
from laser_ros.sensors.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, LASER_SCAN, TRANSFORMS

CAMERA_FRAME, LIDAR_FRAME, DEPTH_FRAME = "camera_optical_frame", "laser", "depth_optical_frame"
TYPESTORE = get_typestore(Stores.ROS2_JAZZY)


def write_bag(path: Path, frames: Iterable[AnyFrame]) -> None:
    """Write a new bag folder, from which `Bag` gives the same frames, but for a scan's `sweep`."""
    write_messages(path, (item for frame in frames for item in frame_messages(frame)))


def write_messages(path: Path, messages: Iterable[tuple[str, int, Any]]) -> None:
    """Write a new MCAP bag folder from each message's topic, time and content."""
    connections = {}
    try:
        with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
            for topic, time_ns, message in messages:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=TYPESTORE)
                writer.write(connections[topic], time_ns, TYPESTORE.serialize_cdr(message, kind))
    except (WriterError, OSError) as error:
        raise LaserRosError(
            f"Cannot write the bag {path} ({one_line(error)}). Choose another folder."
        ) from None


def frame_messages(frame: AnyFrame) -> Iterator[tuple[str, int, Any]]:
    """The frame's transforms, any calibration, and its content."""
    rig, stamp_ns = Rig(), frame.stamp_ns
    if isinstance(frame, Scan):
        name, mounting = LIDAR_FRAME, frame.base_from_lidar
    else:
        name, mounting = (
            CAMERA_FRAME if isinstance(frame, Frame) else DEPTH_FRAME,
            frame.base_from_camera,
        )
    links = [transform_message(stamp_ns, rig.base_frame, name, mounting)]
    if frame.odom_from_base is not None:
        links += [transform_message(stamp_ns, rig.odom_frame, rig.base_frame, frame.odom_from_base)]
    yield "/tf", stamp_ns, new_message(TRANSFORMS, links)
    header = _header(stamp_ns, name)
    if isinstance(frame, Scan):
        first, second, last = frame.angles[[0, 1, -1]].tolist()
        fields = first, last, second - first, 0.0, 0.0, 0.0, 100.0
        beams = frame.ranges.astype(np.float32), np.zeros(0, np.float32)
        yield "/scan", stamp_ns, new_message(LASER_SCAN, header, *fields, *beams)
    elif isinstance(frame, Frame):
        yield "/camera/camera_info", stamp_ns, _camera_info(header, frame.camera)
        png = cv2.imencode(".png", cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR))[1].ravel()
        image = new_message(COMPRESSED_IMAGE, header, "rgb8; png compressed bgr8", png)
        yield "/camera/image/compressed", stamp_ns, image
    else:
        yield "/camera/depth/camera_info", stamp_ns, _camera_info(header, frame.camera)
        (height, width), data = frame.depth.shape, frame.depth.astype("<f4").view(np.uint8).ravel()
        image = new_message(IMAGE, header, height, width, "32FC1", 0, 4 * width, data)
        yield "/camera/depth/image", stamp_ns, image


def new_message(kind: str, *fields: Any, **named: Any) -> Any:
    """A message of a standard type."""
    return TYPESTORE.types[kind](*fields, **named)


def transform_message(stamp_ns: int, parent: str, child: str, parent_from_child: Array) -> Any:
    """A geometry_msgs/TransformStamped."""
    turn = Rotation.from_matrix(parent_from_child[:3, :3]).as_quat()
    transform = new_message(
        "geometry_msgs/msg/Transform",
        new_message("geometry_msgs/msg/Vector3", *parent_from_child[:3, 3].tolist()),
        new_message("geometry_msgs/msg/Quaternion", *turn.tolist()),
    )
    header = _header(stamp_ns, parent)
    return new_message("geometry_msgs/msg/TransformStamped", header, child, transform)


def _header(stamp_ns: int, frame_id: str) -> Any:
    stamp = new_message("builtin_interfaces/msg/Time", *divmod(stamp_ns, 1_000_000_000))
    return new_message("std_msgs/msg/Header", stamp, frame_id)


def _camera_info(header: Any, camera: Camera) -> Any:
    pinhole = "plumb_bob" if len(camera.distortion) <= 5 else "rational_polynomial"
    other = "equirectangular" if camera.panorama else "equidistant" if camera.fisheye else ""
    return new_message(
        CAMERA_INFO,
        header=header,
        height=camera.height,
        width=camera.width,
        distortion_model=other or pinhole,
        d=np.array(camera.distortion or (0,) * 5, float),
        k=camera.matrix.astype(float).ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([camera.matrix, np.zeros(3)]).ravel(),
        binning_x=0,
        binning_y=0,
        roi=new_message("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
    )
