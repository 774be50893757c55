"""Start laser_localizer. An argument that is left empty keeps the parameter file's value."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

OVERRIDES = {
    "map": "A Nav2 map's YAML file. Without it, the map comes from the topic `map`.",
    "site": "A folder from `laser-ros teach`, for poses to the centimetre.",
    "image_topic": "Raw or compressed images. Needed only if there are several cameras.",
    "camera_info_topic": "Needed only if it does not lie beside the images.",
    "base_frame": "The frame to localize, on the floor, if it is not base_footprint.",
    "odom_frame": "The odometry's fixed frame, if it is not odom.",
    "model": "A trained model, in place of the one that ships.",
    "backbone": "A folder with the backbone's model.safetensors, for offline use.",
    "device": "cpu, cuda or cuda:N. Without it, CUDA if there is one.",
}


def _node(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    parameter_file = Path(given["params_file"]).expanduser()
    if not parameter_file.is_file():  # launch_ros would only warn, and run with the defaults.
        raise FileNotFoundError(f"There is no file {parameter_file}. Correct params_file.")
    overrides = {
        name: ParameterValue(given[name], value_type=str) for name in OVERRIDES if given[name]
    }
    if given["use_sim_time"]:
        overrides["use_sim_time"] = ParameterValue(given["use_sim_time"].lower() == "true")
    node = Node(
        package="laser_ros",
        executable="laser_localizer",
        namespace=given["namespace"] or None,
        parameters=[parameter_file, overrides],
        output="screen",
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    """The arguments and the node."""
    defaults = Path(get_package_share_directory("laser_ros"), "config", "laser_localizer.yaml")
    arguments = {
        **{name: ("", description) for name, description in OVERRIDES.items()},
        "use_sim_time": ("", "true in a simulator, or with `ros2 bag play --clock`."),
        "namespace": ("", "The node's namespace. Topics are looked for inside it."),
        "params_file": (str(defaults), "The node's parameters."),
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_node)])
