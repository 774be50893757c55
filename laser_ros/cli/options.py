"""Options that several commands take."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from laser_ros.sensors.rig import CameraAxes, ImageGeometry, Rig

BagArgument = Annotated[Path, typer.Argument(help="A bag folder, or an .mcap, .db3 or .bag file.")]
MapOption = Annotated[Path, typer.Option("--map", help="The Nav2 map's YAML file.")]
SiteOption = Annotated[Path | None, typer.Option(help="A folder from `laser-ros teach`.")]
ModelOption = Annotated[
    Path | None, typer.Option(help="A trained model, in place of the one that ships.")
]
BackboneOption = Annotated[
    Path | None,
    typer.Option(help="A folder with facebook/dinov2-small's model.safetensors, for offline use."),
]
SamOption = Annotated[
    Path | None, typer.Option(help="A folder with facebook/sam2.1-hiera-tiny, for offline use.")
]
DeviceOption = Annotated[
    str | None, typer.Option(help="cpu, cuda or cuda:N. By default, CUDA if there is one.")
]


def _robot(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Topics and frames")


ImageTopic = Annotated[str, _robot("Raw or compressed. Found if there is one camera.")]
CameraInfoTopic = Annotated[str, _robot("By default, the one beside the images.")]
OdomTopic = Annotated[str, _robot("Used only where TF has no odometry.")]
BaseFrame = Annotated[str, _robot("The frame to localize: on the floor.")]
OdomFrame = Annotated[str, _robot("The odometry's fixed frame.")]
CameraFrame = Annotated[str, _robot("Stands in for the images' frame_id.")]
Axes = Annotated[CameraAxes, _robot("Whether that frame has z (optical) or x (body) forward.")]
Geometry = Annotated[
    ImageGeometry, _robot("Whether the images are rectified. auto goes by the topic's name.")
]


def rig_of(arguments: dict[str, Any]) -> Rig:
    """From a command's arguments, which are named as its fields are."""
    return Rig(**{field.name: arguments[field.name] for field in fields(Rig)})
