"""Finding the sensors and the odometry among the topics of a bag or of a running robot."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from posixpath import basename, dirname

from laser_ros.errors import LaserRosError
from laser_ros.sensors.rig import FOR_A_PANORAMA, ImageGeometry, Rig, option
from laser_ros.settings import Sensor

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
LASER_SCAN = "sensor_msgs/msg/LaserScan"
ODOMETRY = "nav_msgs/msg/Odometry"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
DEBUG_IMAGE = "/debug_image"
"""Ends the name of a localizer's own picture, which is no camera."""
_DEPTH = re.compile(
    r"/(depth(_image|_raw|_rect|_registered)?|aligned_depth_to_\w+|compressedDepth)(/|$)"
)


def find_all_topics(rigs: Sequence[Rig], types: Mapping[str, str]) -> tuple[Rig, ...]:
    """`find_topics` for each camera."""
    found = tuple(find_topics(rig, types) for rig in rigs)
    for setting in ("image_topic", "camera_info_topic"):
        names = [getattr(rig, setting) for rig in found]
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise LaserRosError(
                f"Two cameras would both use {twice[0]}. Give each its own {option(setting)}."
            )
    return found


def find_topics(rig: Rig, types: Mapping[str, str]) -> Rig:
    """`rig` with its empty topics filled in, and with none for a sensor that is not to be read.

    `types` gives the type of each topic that exists.
    """
    images = _of_type(types, IMAGE, COMPRESSED_IMAGE)
    images = [name for name in images if not name.endswith(DEBUG_IMAGE)]
    scans = _scan_topics(rig, types)
    depth, depth_info = _depth_topics(rig, types, images)
    needs_camera = rig.sensors or rig.image_topic or not (scans or depth)
    has_camera = any(name != depth and not _DEPTH.search(name) for name in images)
    image, info = "", ""
    if rig.reads(Sensor.CAMERA) and (needs_camera or has_camera):
        image, info = _camera_topics(rig, types, images)
    if image == depth:
        depth, depth_info = "", ""

    odometries = _of_type(types, ODOMETRY)
    likely = [name for name in odometries if name.endswith("/odom")] or odometries
    odom = ""
    if rig.odom_topic or len(likely) == 1:
        odom = _choose("odom_topic", "Odometry", rig.odom_topic, odometries, likely)
    return replace(
        rig,
        image_topic=image,
        camera_info_topic=info,
        odom_topic=odom,
        scan_topic=scans,
        depth_topic=depth,
        depth_info_topic=depth_info,
    )


def _camera_topics(rig: Rig, types: Mapping[str, str], images: list[str]) -> tuple[str, str]:
    # A compressed copy of a raw topic is the same camera.
    streams = [name for name in images if not (dirname(name) in images and types[name] != IMAGE)]
    cameras = [name for name in streams if not re.search(r"(?<![a-z])depth(?!ai|_cam)", name)]
    image = _choose("image_topic", "image", rig.image_topic, images, cameras or streams)

    infos = _of_type(types, CAMERA_INFO)
    beside = camera_info_beside(image)
    # Another camera's calibration would give wrong poses, so take no chance where there is one.
    likely = [beside] if beside in infos else infos if len(streams) == 1 else []
    info = ""
    if rig.image_geometry is not ImageGeometry.EQUIRECTANGULAR:
        if not infos:
            raise LaserRosError(
                f"There are no CameraInfo messages for {image}. Start their driver, and include "
                f"their topic when you record a bag. {FOR_A_PANORAMA}"
            )
        info = _choose("camera_info_topic", "CameraInfo", rig.camera_info_topic, infos, likely)
    return image, info


def _scan_topics(rig: Rig, types: Mapping[str, str]) -> list[str]:
    """By default the one named `scan`, which robots with several lidars merge into, or else all."""
    scans = _of_type(types, LASER_SCAN)
    if not rig.reads(Sensor.SCAN):
        return []
    if rig.scan_topic or (rig.sensors and not scans):
        return [
            _choose("scan_topic", "LaserScan", name, scans, []) for name in rig.scan_topic or [""]
        ]
    named = [name for name in scans if basename(name) == "scan"]
    merged = [
        name
        for name in named
        if all(other.startswith(name.removesuffix("scan")) for other in scans)
    ]
    return merged or scans


def _depth_topics(rig: Rig, types: Mapping[str, str], images: list[str]) -> tuple[str, str]:
    """Of several, the first that has a calibration: a raw one before its compressed copy."""
    infos = _of_type(types, CAMERA_INFO)
    depths = [name for name in images if _DEPTH.search(name) and not name.endswith("/compressed")]
    usable = [name for name in depths if rig.depth_info_topic or camera_info_beside(name) in infos]
    if not (rig.reads(Sensor.DEPTH) and (usable or rig.sensors or rig.depth_topic)):
        return "", ""
    known = images if rig.depth_topic else depths
    depth = _choose("depth_topic", "depth image", rig.depth_topic, known, (usable or depths)[:1])
    beside = [name for name in infos if name == camera_info_beside(depth)]
    return depth, _choose("depth_info_topic", "CameraInfo", rig.depth_info_topic, infos, beside)


def camera_info_beside(image_topic: str) -> str:
    """Where image_transport publishes the images' calibration."""
    return dirname(re.sub(r"/compressed(Depth)?$", "", image_topic)).rstrip("/") + "/camera_info"


def named_topics(rigs: Sequence[Rig]) -> list[str]:
    """Those that the user has given, and the CameraInfo that lies beside any such images."""
    names = [rigs[0].odom_topic, *rigs[0].scan_topic]
    cameras = [(rig.image_topic, rig.camera_info_topic) for rig in rigs]
    for images, info in (*cameras, (rigs[0].depth_topic, rigs[0].depth_info_topic)):
        names += [images, info or (images and camera_info_beside(images))]
    return list(filter(None, names))


def is_rectified(rig: Rig) -> bool:
    """Whether the images are already free of distortion."""
    if rig.image_geometry is ImageGeometry.AUTO:
        return bool(re.search(r"(^|[/_])(rect|undistort)", rig.image_topic))
    return rig.image_geometry is ImageGeometry.RECTIFIED


def _of_type(types: Mapping[str, str], *wanted: str) -> list[str]:
    return sorted(name for name, kind in types.items() if kind in wanted)


def _choose(setting: str, kind: str, given: str, existing: list[str], likely: list[str]) -> str:
    if not existing:
        raise LaserRosError(
            f"There are no {kind} messages{f' on {given}' if given else ''}. "
            "Start their driver, and include their topic when you record a bag."
        )
    candidates = f"Set {option(setting)} to one of: {', '.join(existing)}."
    if given:
        name = "/" + given.lstrip("/")
        if name not in existing:
            raise LaserRosError(f"There are no {kind} messages on {name}. {candidates}")
        return name
    if len(likely) != 1:
        raise LaserRosError(f"Cannot tell which {kind} topic to read. {candidates}")
    return likely[0]
