"""Options that several commands take."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from laser_ros.errors import LaserRosError
from laser_ros.sensors.rig import CameraAxes, ImageGeometry, Rig, rigs_of
from laser_ros.settings import DEFAULTS, NOISE_LIMITS, Sensor, Settings

if TYPE_CHECKING:
    from laser_ros.laser.model import Model
    from laser_ros.scr.site import Site
    from laser_ros.sensors.bags import Bag

BagArgument = Annotated[Path, typer.Argument(help="A bag folder, or an .mcap, .db3 or .bag file.")]
MapsOption = Annotated[
    list[str],
    typer.Option("--map", metavar="PATH", help="The Nav2 map's YAML file."),
]
MapFrame = Annotated[str, typer.Option(help="The frame of the poses in the bag.")]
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


@dataclass(frozen=True)
class _Group:
    """Marks a command's parameter that stands for several options."""

    build: Callable[..., Any]
    """Takes the options by name, and gives the parameter's value."""
    panel: str
    options: dict[str, tuple[Any, Any, str]]
    """The type, default and help of each."""

    def parameters(self) -> list[inspect.Parameter]:
        return [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=default,
                annotation=Annotated[kind, typer.Option(help=text, rich_help_panel=self.panel)],
            )
            for name, (kind, default, text) in self.options.items()
        ]


_TEXTS = list[str] | None
_TOPICS = {
    "image_topic": (
        _TEXTS, None, "Raw or compressed. Found if there is one camera. Repeat it for more."
    ),
    "camera_info_topic": (_TEXTS, None, "By default, the one beside the images."),
    "odom_topic": (str, "", "Used only where TF has no odometry."),
    "base_frame": (str, Rig.base_frame, "The frame to localize: on the floor."),
    "odom_frame": (str, Rig.odom_frame, "The odometry's fixed frame."),
    "camera_frame": (_TEXTS, None, "Stands in for the images' frame_id."),
    "camera_axes": (
        list[CameraAxes] | None, None, "Whether that frame has z (optical) or x (body) forward."
    ),
    "image_geometry": (
        list[ImageGeometry] | None, None,
        "How the images are projected. auto goes by the CameraInfo and the topic's name.",
    ),
}  # fmt: skip
_RANGES = {
    "sensors": (str, "", "Any of camera,scan,depth. By default, all that the bag has."),
    "scan_topic": (_TEXTS, None, "By default the one named scan, or else all. Repeat it for more."),
    "depth_topic": (str, "", "16UC1, 32FC1 or compressedDepth. By default, the first there is."),
    "depth_info_topic": (str, "", "By default, the CameraInfo beside the depth images."),
}
_NOISE = "{} to {}.".format(*NOISE_LIMITS)
_ESTIMATOR = {
    "most_views": (int, 0, "Look at only this many of the most telling views. 0 is all."),
    "odom_linear_noise": (
        float, DEFAULTS.odom_linear_noise, f"Odometry's error after 1 m, in metres: {_NOISE}"
    ),
    "odom_angular_noise": (
        float, DEFAULTS.odom_angular_noise, f"Its error after turning 1 rad, in radians: {_NOISE}"
    ),
}  # fmt: skip
Rigs = Annotated[tuple[Rig, ...], _Group(rigs_of, "Topics and frames", _RANGES | _TOPICS)]
CameraRigs = Annotated[
    tuple[Rig, ...], _Group(partial(rigs_of, sensors="camera"), "Topics and frames", _TOPICS)
]
SettingsOptions = Annotated[Settings, _Group(Settings, "Estimator", _ESTIMATOR)]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with each option of its groups in its signature."""
    signature, groups, parameters = inspect.signature(command), {}, []
    for name, parameter in signature.parameters.items():
        group = getattr(parameter.annotation, "__metadata__", [None])[0]
        if isinstance(group, _Group):
            groups[name] = group
            parameters += group.parameters()
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group.build(**{option: given.pop(option) for option in group.options})
        command(**given)

    vars(run)["__signature__"] = signature.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def load_for(
    bag: "Bag", site: Path | None, model: Path | None, backbone: Path | None, device: str | None
) -> "Site | Model | None":
    """What a localizer needs for this bag. Without a camera that is nothing."""
    if bag.leader is not Sensor.CAMERA:
        if site:
            raise LaserRosError("A site needs a camera, and none is read. Leave out --site.")
        return None
    from laser_ros.scr.site import load_site_or_model

    return load_site_or_model(site, model, backbone, device)


def only_map(maps: list[str]) -> Path:
    """For a command that works on one floor, lest all but the last --map be ignored."""
    if len(maps) > 1:
        raise LaserRosError("This command works on one floor. Give --map only once.")
    return Path(maps[0])
