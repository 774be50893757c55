"""What a robot's messages leave unsaid. The CLI's options and the node's parameters set it."""

from dataclasses import dataclass
from enum import Enum


class CameraAxes(str, Enum):
    """The axes of the image's TF frame."""

    AUTO = "auto"
    """Optical, but refuse a frame that is mounted as a body frame would be."""
    OPTICAL = "optical"
    """z forward, y down."""
    BODY = "body"
    """x forward, z up."""


class ImageGeometry(str, Enum):
    """Which half of the CameraInfo describes the images."""

    AUTO = "auto"
    """Rectified if the topic is named so, as `image_rect_color` is."""
    RAW = "raw"
    RECTIFIED = "rectified"


@dataclass(frozen=True)
class Rig:
    """The robot's topics and frames. An empty topic is to be found among those that exist."""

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


def option(name: str) -> str:
    """A setting as an error message names it, to users of the CLI and of the node alike."""
    return f"--{name.replace('_', '-')} (the node's {name})"
