"""An example to copy: Nav2's map server and AMCL, with laser_localizer to seed it.

It takes every argument of localize.launch.py too.
"""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import PushRosNamespace
from nav2_common.launch import RewrittenYaml

_FRAMES = {"base_frame": "base_frame_id", "odom_frame": "odom_frame_id"}
"""Ours, and AMCL's names for them."""


def _include(package: str, file: str, **arguments: object) -> IncludeLaunchDescription:
    path = Path(get_package_share_directory(package), "launch", file)
    source = PythonLaunchDescriptionSource(str(path))
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())


def _nav2(context: LaunchContext) -> list[GroupAction]:
    """Nav2's file does not push its namespace, and looks up its parameters under all of it."""
    given = context.launch_configurations
    pushed, own = given.get("ros_namespace", ""), given.get("namespace", "")
    is_pushed = pushed.endswith(f"/{own.strip('/')}")
    namespace = (pushed if is_pushed else str(Path("/", pushed, own))).strip("/")
    frames = {theirs: given[ours] for ours, theirs in _FRAMES.items() if given.get(ours)}
    include = _include(
        "nav2_bringup",
        "localization_launch.py",
        namespace=namespace,
        params_file=RewrittenYaml(source_file=given["nav2_params_file"], param_rewrites=frames),
        use_sim_time=given.get("use_sim_time") or ("true" if given.get("bag") else "false"),
        autostart="true",
    )
    return [GroupAction([PushRosNamespace(f"/{namespace}"), include] if namespace else [include])]


def generate_launch_description() -> LaunchDescription:
    """The localizer takes its map from the map server, so the two cannot differ."""
    defaults = Path(get_package_share_directory("nav2_bringup"), "params", "nav2_params.yaml")
    return LaunchDescription(
        [
            DeclareLaunchArgument("map", description="A Nav2 map's YAML file."),
            DeclareLaunchArgument(
                "nav2_params_file", default_value=str(defaults), description="Nav2's parameters."
            ),
            OpaqueFunction(function=_nav2),
            GroupAction([_include("laser_ros", "localize.launch.py", map="")]),
        ]
    )
