"""The node's parameters. config/laser_localizer.yaml explains them at more length."""

from dataclasses import dataclass, fields
from enum import Enum
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from laser_ros.errors import LaserRosError
from laser_ros.sensors.rig import Rig

DESCRIPTIONS = {
    "map": "A Nav2 map's YAML file. If empty, the map comes from the topic `map`.",
    "map_frame": "The frame of a map that is read from a file.",
    "site": "A folder from `laser-ros teach`. If empty, LASER works alone.",
    "model": "A trained model. If empty, the one that ships.",
    "backbone": "A folder with the backbone's model.safetensors. If empty, the model hub's copy.",
    "device": "cpu, cuda or cuda:N. If empty, CUDA if there is one.",
    "image_topic": "Raw or compressed images. If empty, the only camera in the node's namespace.",
    "camera_info_topic": "If empty, the CameraInfo topic beside the images.",
    "odom_topic": "Used only where TF has no odometry. If empty, it is looked for.",
    "base_frame": "The frame to localize. It lies on the floor.",
    "odom_frame": "The odometry's fixed frame.",
    "camera_frame": "Stands in for the images' frame_id.",
    "camera_axes": "auto, optical (z forward) or body (x forward).",
    "image_geometry": "auto (by the topic's name), raw or rectified.",
}


@dataclass(frozen=True)
class Parameters:
    """The values that the node was started with."""

    map: Path | None
    map_frame: str
    site: Path | None
    model: Path | None
    backbone: Path | None
    device: str | None
    rig: Rig


def declare_parameters(node: Node) -> Parameters:
    """Declare them all, read-only. Raises `LaserRosError` for a value that cannot be meant."""

    def text(name: str, default: str = "") -> str:
        # Typed here and not by rclpy, whose refusal is a traceback.
        about = ParameterDescriptor(
            description=DESCRIPTIONS[name], read_only=True, dynamic_typing=True
        )
        value = node.declare_parameter(name, default, about).value
        if not isinstance(value, str):
            raise LaserRosError(f"The parameter {name} is {value!r}, not text. {about.description}")
        return value

    def path(name: str) -> Path | None:
        return Path(value).expanduser() if (value := text(name)) else None

    def topic(name: str) -> str:
        value = text(name)
        try:
            return value and node.resolve_topic_name(value)
        except (RuntimeError, ValueError):
            raise LaserRosError(
                f"The parameter {name} is {value!r}. Make it a topic name."
            ) from None

    def setting(name: str, default: Any) -> Any:
        if name.endswith("_topic"):
            return topic(name)
        if not isinstance(default, Enum):
            return text(name, default)
        value = text(name, default.value)
        if value not in [choice.value for choice in type(default)]:
            raise LaserRosError(f"The parameter {name} is {value!r}. Make it {DESCRIPTIONS[name]}")
        return type(default)(value)

    return Parameters(
        map=path("map"),
        map_frame=text("map_frame", "map"),
        site=path("site"),
        model=path("model"),
        backbone=path("backbone"),
        device=text("device") or None,
        rig=Rig(**{field.name: setting(field.name, field.default) for field in fields(Rig)}),
    )
