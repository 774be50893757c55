"""nav2.launch.py, included from another file, with Nav2's own nodes."""

import signal
import subprocess
import sys

import pytest

pytest.importorskip("laser_ros.msg", reason="needs ROS 2 and a colcon build")
pytest.importorskip("nav2_common.launch", reason="needs Nav2, which has no wheels")

from laser_ros.ros.transport import keep_on_loopback

PARENT = """
import sys
from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription, LaunchService, actions
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import PushRosNamespace

file = get_package_share_directory("laser_ros") + "/launch/nav2.launch.py"
arguments = [each.split(":=") for each in sys.argv[1:]]
source = PythonLaunchDescriptionSource(file)
ours = actions.IncludeLaunchDescription(source, launch_arguments=arguments)
style = actions.SetEnvironmentVariable("RCUTILS_CONSOLE_OUTPUT_FORMAT", "{name} says {message}")
stop = actions.TimerAction(period=90.0, actions=[actions.Shutdown()])
service = LaunchService(noninteractive=True)
parent = LaunchDescription([PushRosNamespace("fleet"), style, ours, stop])
service.include_launch_description(parent)
service.run()
"""


def test_arguments_parameters_and_the_parents_settings_all_arrive(map_yaml, tmp_path):
    keep_on_loopback()
    (tmp_path / "ours.yaml").write_text("laser_localizer: {ros__parameters: {base_frame_id: base}}")
    arguments = (
        f"map:={map_yaml}",
        f"params_file:={tmp_path}/ours.yaml",
        "namespace:=r1",
        "backbone:=/nowhere",
    )
    awaited = {
        "fleet.r1.lifecycle_manager_localization says": "Managed nodes are active",
        "fleet.r1.laser_localizer says /nowhere": "is missing",
        "fleet.r1.laser_localizer says There": "no parameter base_frame_id",
    }
    command = [sys.executable, "-u", "-c", PARENT, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            awaited = {
                who: what for who, what in awaited.items() if not (who in line and what in line)
            }
            if not awaited:
                process.send_signal(signal.SIGINT)
                process.communicate()
                break
    assert not awaited
