"""What a robot's messages leave unsaid. The CLI's options and the node's parameters set it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import Enum
from typing import Any

from laser_ros.errors import LaserRosError
from laser_ros.settings import Sensor


class CameraAxes(str, Enum):
    """The axes of the image's TF frame."""

    AUTO = "auto"
    """Optical, but refuse a frame that is mounted as a body frame would be."""
    OPTICAL = "optical"
    """z forward, y down."""
    BODY = "body"
    """x forward, z up."""


class ImageGeometry(str, Enum):
    """How the images are projected."""

    AUTO = "auto"
    """Rectified if the topic is named so, as `image_rect_color` is."""
    RAW = "raw"
    RECTIFIED = "rectified"
    EQUIRECTANGULAR = "equirectangular"
    """A panorama of a full turn, which needs no CameraInfo."""


@dataclass(frozen=True)
class Rig:
    """One camera's topics and frames, and the robot's. An empty topic is to be found."""

    image_topic: str = ""
    camera_info_topic: str = ""
    odom_topic: str = ""
    base_frame: str = "base_footprint"
    """On the floor, with z up."""
    odom_frame: str = "odom"
    camera_frame: str = ""
    """Stands in for the images' own `frame_id`."""
    camera_axes: CameraAxes = CameraAxes.AUTO
    image_geometry: ImageGeometry = ImageGeometry.AUTO
    sensors: Sequence[str] = ()
    """Those to read, also as one text such as "camera,scan". By default, all that there are."""
    scan_topic: Sequence[str] = ()
    """One for each lidar."""
    depth_topic: str = ""
    depth_info_topic: str = ""

    def __post_init__(self) -> None:
        for name in ("sensors", "scan_topic"):
            given = getattr(self, name)
            texts = [given] if isinstance(given, str) else given
            words = (word.strip() for text in texts for word in text.split(","))
            object.__setattr__(self, name, tuple(dict.fromkeys(filter(None, words))))
        if unknown := set(self.sensors) - {sensor.value for sensor in Sensor}:
            raise LaserRosError(
                f"There is no sensor {min(unknown)!r}. Set {option('sensors')} to any of camera, "
                "scan and depth, with commas between."
            )

    def reads(self, sensor: Sensor) -> bool:
        """Whether the user allows it."""
        return not self.sensors or sensor in self.sensors


def frame_topics(rigs: Sequence[Rig]) -> dict[tuple[Sensor, int], str]:
    """The topic of each camera, lidar and depth camera, in that order, once they are found."""
    topics = {
        Sensor.CAMERA: [rig.image_topic for rig in rigs],
        Sensor.SCAN: rigs[0].scan_topic,
        Sensor.DEPTH: [rigs[0].depth_topic],
    }
    return {
        (sensor, index): topic
        for sensor, names in topics.items()
        for index, topic in enumerate(names)
        if topic
    }


def rigs_of(**settings: Any) -> tuple[Rig, ...]:
    """A rig for each camera, from settings that are named as its fields are.

    A list has a value for each image topic, or one for all where cameras can share it.
    """
    given = {field.name: settings.get(field.name) for field in fields(Rig)}
    robots: dict[str, Any] = {name: given.pop(name) or () for name in ("sensors", "scan_topic")}
    lists = {name: v if isinstance(v, list | tuple) else [v] for name, v in given.items() if v}
    count = len(lists.get("image_topic", [""]))
    for name, values in lists.items():
        is_shared = name not in ("camera_info_topic", "camera_frame") and len(values) == 1
        if len(values) != count and not is_shared:
            raise LaserRosError(
                f"There are {len(values)} values of {option(name)} for {count} image "
                f"topic{'s' * (count > 1)}. Give one for each, in the same order."
            )
    return tuple(
        Rig(**{name: values[index % len(values)] for name, values in lists.items()}, **robots)
        for index in range(count)
    )


def option(name: str) -> str:
    """A setting as an error message names it, to users of the CLI and of the node alike."""
    return f"--{name.replace('_', '-')} (the node's {name})"


FOR_A_PANORAMA = f"For a panorama, set {option('image_geometry')} to equirectangular."
