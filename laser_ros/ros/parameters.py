"""The node's parameters. config/laser_localizer.yaml explains them at more length."""

import os
from array import array
from dataclasses import dataclass, fields
from difflib import get_close_matches
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node

from laser_ros.errors import LaserRosError
from laser_ros.estimate import Prior
from laser_ros.handover.seeding import Policy
from laser_ros.sensors.rig import Rig, rigs_of
from laser_ros.settings import DEFAULTS, NOISE_LIMITS, Settings


class _Setting(NamedTuple):
    default: Any
    description: str
    limits: tuple[Any, Any] | None = None


_SETTINGS = {
    "map": _Setting("", "A map's file, or a list of floors. If empty, the topic `map`."),
    "map_frame": _Setting("map", "The frame of a map that is read from a file."),
    "site": _Setting("", "A folder from `laser-ros teach`. If empty, LASER works alone."),
    "model": _Setting("", "A trained model. If empty, the one that ships."),
    "backbone": _Setting("", "A folder with the backbone's weights. If empty, the model hub's."),
    "device": _Setting("", "cpu, cuda or cuda:N. If empty, CUDA if there is one."),
    "most_views": _Setting(0, "The most views that one update uses. 0 is all.", (0, 64)),
    "odom_linear_noise": _Setting(
        DEFAULTS.odom_linear_noise, "Odometry's error after 1 m, in metres.", NOISE_LIMITS
    ),
    "odom_angular_noise": _Setting(
        DEFAULTS.odom_angular_noise, "Its error after turning 1 rad, in radians.", NOISE_LIMITS
    ),
    "memory": _Setting("", "The file of the last pose, or off. If empty, one under ROS_HOME."),
    "initial_pose": _Setting("", "Where the robot may start, such as its dock: x, y, yaw."),
    "sensors": _Setting("", "Any of camera, scan and depth. If empty, all that there are."),
    "scan_topic": _Setting("", "A LaserScan, or a list. If empty, `scan`, or else all."),
    "depth_topic": _Setting("", "Depth images, raw or compressedDepth. If empty, the first."),
    "depth_info_topic": _Setting("", "If empty, the CameraInfo topic beside the depth images."),
    "image_topic": _Setting("", "Raw or compressed images, or a list. If empty, the only camera."),
    "camera_info_topic": _Setting("", "If empty, the CameraInfo topic beside the images."),
    "odom_topic": _Setting("", "Used only where TF has no odometry. If empty, it is looked for."),
    "base_frame": _Setting(Rig.base_frame, "The frame to localize. It lies on the floor."),
    "odom_frame": _Setting(Rig.odom_frame, "The odometry's fixed frame."),
    "camera_frame": _Setting("", "Stands in for the images' frame_id."),
    "camera_axes": _Setting(Rig.camera_axes, "auto, optical (z forward) or body (x forward)."),
    "image_geometry": _Setting(Rig.image_geometry, "auto, raw, rectified or equirectangular."),
    "autostart": _Setting(True, "Whether the node configures and activates itself."),
    "seed": _Setting(True, "Whether to seed a filter on initialpose."),
    "filter_topic": _Setting("", "The filter's pose. If empty, its amcl_pose or pose."),
    "seed_attempts": _Setting(Policy.seed_attempts, "Seeds to send before giving up.", (1, 100)),
    "seed_timeout": _Setting(Policy.seed_timeout, "Seconds to confirm a seed.", (0.1, 600.0)),
    "disagreement_time": _Setting(
        Policy.disagreement_time, "Seconds of disagreement before it is reported.", (0.1, 3600.0)
    ),
    "reseed": _Setting(Policy.reseed, "Whether to seed again after such a disagreement."),
    "watch_period": _Setting(1.0, "Seconds between answers when parked or watching.", (0.0, 60.0)),
    "publish_tf": _Setting(False, "Whether to publish map -> odom, in place of seeding a filter."),
    "transform_tolerance": _Setting(0.5, "Seconds by which that is dated ahead.", (0.0, 10.0)),
    "look_around": _Setting(False, "Whether the robot turns on the spot until it is localized."),
    "cmd_vel_topic": _Setting("cmd_vel", "Where those commands go, as Twist or TwistStamped."),
    "look_around_clearance": _Setting(0.4, "Metres that a lidar must show free.", (0.0, 5.0)),
    "plays_bag": _Setting(False, "Whether the frames come from the launch file's bag:=."),
    "particles": _Setting(500, "The number of poses on ~/particles.", (1, 20_000)),
}
_MAY_BE_LISTS = {
    "map", "image_topic", "camera_info_topic", "camera_frame", "camera_axes", "image_geometry",
    "sensors", "scan_topic",
}  # fmt: skip
_USERS = "most_views", "odom_linear_noise", "odom_angular_noise"
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Parameters:
    """The values that the node was started with."""

    map: tuple[str, ...]
    """The floors' paths, as given."""
    map_frame: str
    site: Path | None
    model: Path | None
    backbone: Path | None
    device: str | None
    settings: Settings
    memory: Path | None
    initial_pose: Prior | None
    rigs: tuple[Rig, ...]
    autostart: bool
    seed: bool
    filter_topic: str
    policy: Policy
    watch_period: float
    publish_tf: bool
    transform_tolerance: float
    look_around: bool
    cmd_vel_topic: str
    look_around_clearance: float
    plays_bag: bool
    particles: int


def declare_parameters(node: Node) -> Parameters:
    """Declare them all, read-only. Raises `LaserRosError` for a value that cannot be meant."""
    values = {name: _declare(node, name) for name in _SETTINGS}
    for name in ("site", "model", "backbone"):
        values[name] = Path(values[name]).expanduser() if values[name] else None
    values |= {
        "map": tuple(filter(None, values["map"])),
        "memory": _memory_file(node, values["memory"]),
        "initial_pose": Prior.parse(values["initial_pose"]) if values["initial_pose"] else None,
        "device": values["device"] or None,
        "rigs": rigs_of(**{name: None if v == [""] else v for name, v in values.items()}),
        "settings": Settings(**{name: values[name] for name in _USERS}),
        "policy": Policy(**{field.name: values[field.name] for field in fields(Policy)}),
    }
    return Parameters(**{field.name: values[field.name] for field in fields(Parameters)})


def misspelt_parameters(node: Node) -> str:
    """Names those that were given and do not exist, each with the nearest that does."""
    known = {*_SETTINGS, "use_sim_time", "start_type_description_service"}
    texts = [
        f"There is no parameter {name}. The nearest is {get_close_matches(name, known, 1, 0)[0]}."
        for name in node._parameter_overrides
        if name not in known and not name.startswith("qos_overrides.")
    ]
    return " ".join(texts)


def _memory_file(node: Node, given: str) -> Path | None:
    """By default each namespace has its own."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    default = Path(home, "laser_ros", node.get_namespace().strip("/"), "last_pose.json")
    return None if given.lower() in ("off", "false") else Path(given or default).expanduser()


def _declare(node: Node, name: str) -> Any:
    default, description, limits = _SETTINGS[name]
    # Typed here and not by rclpy, whose refusal is a traceback.
    about = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    if limits and isinstance(default, int):
        about.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1], step=1)]
    elif limits:
        about.floating_point_range = [FloatingPointRange(from_value=limits[0], to_value=limits[1])]
    try:
        value = node.declare_parameter(name, getattr(default, "value", default), about).value
    except InvalidParameterValueException:
        raise _out_of_range(name) from None
    # YAML reads `off` as false, and a pose as a list of numbers.
    if name == "memory" and value is False:
        value = "off"
    if name == "initial_pose" and isinstance(value, list | array):
        value = ", ".join(map(str, value))
    if name not in _MAY_BE_LISTS:
        return _checked(node, name, value)
    # A list may come as text, because rcl ignores a list that overrides a file's text.
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        value = [item.strip(" '\"") for item in value[1:-1].split(",")]
    return [_checked(node, name, item) for item in (value if isinstance(value, list) else [value])]


def _checked(node: Node, name: str, value: Any) -> Any:
    default, description, limits = _SETTINGS[name]
    kind = str if isinstance(default, str) else type(default)
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise LaserRosError(f"The parameter {name} is {value!r}, not {_KINDS[kind]}. {description}")
    if limits and not limits[0] <= value <= limits[1]:
        raise _out_of_range(name)
    try:
        if isinstance(default, Enum):
            return type(default)(value)
        return node.resolve_topic_name(value) if value and name.endswith("_topic") else value
    except (RuntimeError, ValueError):
        cure = description if isinstance(default, Enum) else "a topic name."
        raise LaserRosError(f"The parameter {name} is {value!r}. Make it {cure}") from None


def _out_of_range(name: str) -> LaserRosError:
    least, most = _SETTINGS[name].limits or ("", "")
    return LaserRosError(f"The parameter {name} is out of range. Make it {least} to {most}.")
