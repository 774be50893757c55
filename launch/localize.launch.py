"""Start laser_localizer. An argument that is left empty keeps the parameter file's value."""

from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(get_package_share_directory("laser_ros"), "config")
TEXTS = {
    "map": "A map's file, or '[A, B]' for several floors. Without it, the topic `map`.",
    "site": "A folder from `laser-ros teach`, for poses to the centimetre.",
    "sensors": "Any of camera,scan,depth. Without it, all that there are.",
    "scan_topic": "A LaserScan, or '[A, B]'. Needed only to choose among several.",
    "depth_topic": "Depth images. Needed only to choose among several.",
    "depth_info_topic": "Needed only if it does not lie beside the depth images.",
    "memory": "The file of the last pose, or off. With bag:= it is off unless given.",
    "initial_pose": "Where the robot may start, such as its dock: x,y,yaw.",
    "image_topic": "Raw or compressed images, or '[A, B]'. Needed only with several cameras.",
    "camera_info_topic": "Needed only if it does not lie beside the images.",
    "image_geometry": "equirectangular for a panorama.",
    "base_frame": "The frame to localize, on the floor, if it is not base_footprint.",
    "odom_frame": "The odometry's fixed frame, if it is not odom.",
    "map_frame": "The frame of a map from a file, if it is not map.",
    "cmd_vel_topic": "For look_around, if it is not cmd_vel.",
    "model": "A trained model, in place of the one that ships.",
    "backbone": "A folder with the backbone's model.safetensors, for offline use.",
    "device": "cpu, cuda or cuda:N. Without it, CUDA if there is one.",
}
VALUES = {
    "most_views": "The most views, of a panorama or of several cameras, that one update uses.",
    "odom_linear_noise": "Odometry's error after 1 m, in metres.",
    "odom_angular_noise": "Its error after turning 1 rad, in radians.",
    "seed": "false to seed no filter. With bag:= it is false unless given.",
    "reseed": "true to seed the filter again when it has lost the robot.",
    "publish_tf": "true to publish map -> odom, on a robot with no other localizer.",
    "look_around": "true to turn on the spot until the robot is localized.",
    "autostart": "false under a lifecycle manager.",
    "use_sim_time": "true in a simulator, or with `ros2 bag play --clock`. bag:= sets it.",
}


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    parameter_file = Path(given["params_file"]).expanduser()
    if not parameter_file.is_file():  # launch_ros would only warn, and run with the defaults.
        raise FileNotFoundError(f"There is no file {parameter_file}. Correct params_file.")
    # A recording must not move a robot that happens to be on the same network, nor its filter,
    # nor replace its last pose.
    overrides: dict[str, Any] = {}
    if given["bag"]:
        overrides = {"use_sim_time": True, "plays_bag": True}
        overrides |= {"seed": False, "memory": False, "look_around": False}
    overrides |= {
        name: ParameterValue(given[name], value_type=str) for name in TEXTS if given[name]
    }
    overrides |= {name: yaml.safe_load(given[name]) for name in VALUES if given[name]}
    # A parent that has pushed its `namespace` passes that argument on as well.
    namespace = given["namespace"].strip("/")
    is_pushed = given.get("ros_namespace", "").endswith(f"/{namespace}")
    shared = {"namespace": None if is_pushed else given["namespace"] or None, "output": "screen"}
    # A section under the node's bare name would reach neither a namespace nor the bag's player.
    sections = yaml.safe_load(parameter_file.read_text("utf-8")) or {}
    section = sections.get("laser_localizer") or sections.get("/laser_localizer") or {}
    parameters = [parameter_file, section.get("ros__parameters") or {}, overrides]
    ours = {"package": "laser_ros", "parameters": parameters, **shared}
    nodes = [Node(executable="laser_localizer", **ours)]
    rviz = yaml.safe_load(given["rviz"])
    if given["bag"]:
        at_end = None if rviz else Shutdown(reason="The bag has ended.")
        nodes.append(Node(executable="play_bag", arguments=[given["bag"]], on_exit=at_end, **ours))
    if rviz:
        layout = ["-d", str(CONFIG / "laser_localizer.rviz")]
        clock = {"use_sim_time": overrides.get("use_sim_time", False)}
        nodes.append(
            Node(
                package="rviz2", executable="rviz2", arguments=layout, parameters=[clock], **shared
            )
        )
    return nodes


def generate_launch_description() -> LaunchDescription:
    """The arguments and the nodes."""
    arguments = {
        **{name: ("", description) for name, description in (TEXTS | VALUES).items()},
        "bag": ("", "A ROS 2 bag to play through the node."),
        "rviz": ("false", "true to watch in RViz."),
        "namespace": ("", "The node's namespace. Topics are looked for inside it."),
        "params_file": (str(CONFIG / "laser_localizer.yaml"), "The node's parameters."),
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_nodes)])
