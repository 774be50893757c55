"""A depth image, from a sensor_msgs/Image or a CompressedImage in `compressedDepth`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from laser_ros.arrays import Array
from laser_ros.errors import LaserRosError
from laser_ros.sensors.camera import Camera
from laser_ros.sensors.images import decode_file, unpack
from laser_ros.sensors.rig import option

_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_HEADER_BYTES = 12


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """As a `Frame`, of a depth camera. It need not be aligned with any other."""

    stamp_ns: int
    depth: Array
    """[camera.height, camera.width]: metres along the optical axis, or NaN for no reading."""
    camera: Camera
    base_from_camera: Array
    odom_from_base: Array | None = None
    epoch: int = 0


def decode_depth(message: Any) -> Array:
    """A `DepthFrame`'s `depth`."""
    if hasattr(message, "format"):
        values = _decompress(message)
    elif message.encoding in _ENCODINGS:
        values = unpack(message, _ENCODINGS[message.encoding], 1, message.height)[..., 0]
    else:
        raise _unsupported(message.encoding)
    depth = values * np.float32(1e-3 if values.dtype == np.uint16 else 1)
    is_saturated = values == np.iinfo(np.uint16).max
    return np.where((depth > 0) & np.isfinite(depth) & ~is_saturated, depth, np.float32(np.nan))


def _decompress(message: Any) -> Array:
    """A PNG of millimetres, or for 32FC1 of inverse depths whose coding is in the header."""
    encoding, _, stored = message.format.partition(";")
    if encoding not in _ENCODINGS or "rvl" in stored:
        raise _unsupported(message.format)
    data = bytes(message.data)
    has_header = "compressedDepth" in stored
    values = decode_file(data[_HEADER_BYTES * has_header :], message.format)
    if values.dtype != np.uint16 or values.ndim != 2 or (encoding == "32FC1" and not has_header):
        raise _unsupported(message.format)
    if encoding != "32FC1":
        return values
    scale, offset = np.frombuffer(data, "<f4", 2, 4)
    with np.errstate(all="ignore"):
        return np.where(values > 0, scale / (values - offset), np.float32(0))


def _unsupported(encoding: str) -> LaserRosError:
    return LaserRosError(
        f"Cannot read depth encoded as {encoding!r}. Set {option('depth_topic')} to one in 16UC1 "
        "or 32FC1, raw or as compressedDepth in PNG."
    )
