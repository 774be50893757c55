"""Settings of the middleware. They take effect in contexts and processes that start afterwards."""

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory


def allow_large_messages() -> None:
    """Use config/fastdds.xml, unless the user has a Fast DDS profile of their own."""
    if not any(f"{name}_DEFAULT_PROFILES_FILE" in os.environ for name in ("FASTRTPS", "FASTDDS")):
        profile = Path(get_package_share_directory("laser_ros"), "config", "fastdds.xml")
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)


def keep_on_loopback() -> None:
    """Confine the ROS traffic of this process and its children to this computer."""
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.pop("ROS_DISCOVERY_SERVER", None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
