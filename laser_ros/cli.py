"""The `laser-ros` command. Heavy imports wait inside the commands, so that --help is instant."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from laser_ros.errors import LaserRosError
from laser_ros.sensors.rig import CameraAxes, ImageGeometry, Rig
from laser_ros.training.recipe import Recipe
from laser_ros.threads import share_cores

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

ModelOption = Annotated[
    Path | None, typer.Option(help="A trained model, in place of the one that ships.")
]
BackboneOption = Annotated[
    Path | None,
    typer.Option(help="A folder with facebook/dinov2-small's model.safetensors, for offline use."),
]
DeviceOption = Annotated[
    str | None, typer.Option(help="cpu, cuda or cuda:N. By default, CUDA if there is one.")
]
FurnitureOption = Annotated[
    Path, typer.Option(help="The .sh3f libraries of Debian's sweethome3d-furniture.")
]
PlainFurnitureOption = Annotated[
    bool, typer.Option("--plain-furniture", help="Make all furniture of boxes and cylinders.")
]
_FURNITURE = Path("/usr/share/sweethome3d/furniture")


def _robot(text: str) -> typer.models.OptionInfo:
    return typer.Option(help=text, rich_help_panel="Topics and frames")


@app.callback()
def _overview() -> None:
    """Find a robot on its floor map from a camera."""


@app.command()
def localize(
    bag: Annotated[Path, typer.Argument(help="A bag folder, or an .mcap, .db3 or .bag file.")],
    map_yaml: Annotated[Path, typer.Option("--map", help="The Nav2 map's YAML file.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write: one row per image.")],
    restart_every: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Forget all evidence before images 0, N, 2N..."),
    ] = None,
    model: ModelOption = None,
    backbone: BackboneOption = None,
    device: DeviceOption = None,
    image_topic: Annotated[str, _robot("Raw or compressed. Found if there is one camera.")] = "",
    camera_info_topic: Annotated[str, _robot("By default, the one beside the images.")] = "",
    odom_topic: Annotated[str, _robot("Used only where TF has no odometry.")] = "",
    base_frame: Annotated[str, _robot("The frame to localize: on the floor.")] = Rig.base_frame,
    odom_frame: Annotated[str, _robot("The odometry's fixed frame.")] = Rig.odom_frame,
    camera_frame: Annotated[str, _robot("Stands in for the images' frame_id.")] = "",
    camera_axes: Annotated[
        CameraAxes, _robot("Whether that frame has z (optical) or x (body) forward.")
    ] = Rig.camera_axes,
    image_geometry: Annotated[
        ImageGeometry, _robot("Whether the images are rectified. auto goes by the topic's name.")
    ] = Rig.image_geometry,
) -> None:
    """Localize every image of a bag on a map."""
    from rich.console import Console
    from rich.progress import track

    from laser_ros.maps.loading import load_map
    from laser_ros.sensors.bags import Bag
    from laser_ros.trajectory import replacing, write_trajectory

    if out.suffix in (".yaml", ".yml", ".pgm", ".png", ".mcap", ".db3", ".bag", ".safetensors"):
        raise LaserRosError(f"{out} is named like an input. Give --out the name of a CSV file.")
    rig = Rig(
        image_topic=image_topic,
        camera_info_topic=camera_info_topic,
        odom_topic=odom_topic,
        base_frame=base_frame,
        odom_frame=odom_frame,
        camera_frame=camera_frame,
        camera_axes=camera_axes,
        image_geometry=image_geometry,
    )
    occupancy = load_map(map_yaml)
    with closing(Bag(bag, rig)) as recording, replacing(out) as file:
        from laser_ros.laser.storage import load_model
        from laser_ros.localizer import Localizer

        localizer = Localizer(occupancy, load_model(model, backbone, device))
        frames = recording.frames()
        if (console := Console(stderr=True)).is_terminal:
            frames = iter(track(frames, "Localizing", recording.image_count, console=console))
        summary = write_trajectory(file, frames, localizer, restart_every)

    typer.echo(f"Wrote {out}: localized at {summary.localized} of {summary.images} images.")
    if summary.skipped:
        count, reason = len(summary.skipped), summary.skipped[-1].reason
        typer.echo(f"No pose for {count} of the images. The last: {reason}", err=True)
    if summary.without_odometry:
        typer.echo(
            f"No odometry in the frame {odom_frame!r} at {summary.without_odometry} of the images, "
            "so each of those stood alone. If the bag has some, set --odom-frame or --odom-topic.",
            err=True,
        )


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the picture.")] = Path("out/demo"),
    seed: Annotated[int, typer.Option(min=0, help="Chooses the building and the drive.")] = 0,
) -> None:
    """Localize a drive through a generated building, and draw the posterior closing in."""
    from laser_ros.demo import run_demo

    run_demo(out, seed, typer.echo)


@app.command()
def train(
    out: Annotated[Path, typer.Option(help="The run's folder. Name it again to resume.")],
    furniture: FurnitureOption = _FURNITURE,
    plain_furniture: PlainFurnitureOption = False,
    buildings: Annotated[int, typer.Option(min=1)] = Recipe.buildings,
    views_per_building: Annotated[int, typer.Option(min=1)] = Recipe.views_per_building,
    steps: Annotated[int, typer.Option(min=1)] = Recipe.steps,
    batch: Annotated[
        int, typer.Option(min=1, help="Pictures a step, in each process.")
    ] = Recipe.batch,
    learning_rate: Annotated[float, typer.Option(min=0)] = Recipe.learning_rate,
    backbone_learning_rate: Annotated[float, typer.Option(min=0)] = Recipe.backbone_learning_rate,
    seed: Annotated[int, typer.Option(min=0)] = Recipe.seed,
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="A kind of building not to train on.")
    ] = None,
    compiled: Annotated[bool, typer.Option("--compile", help="Use torch.compile.")] = False,
    backbone: BackboneOption = None,
    device: DeviceOption = None,
) -> None:
    """Train a model on generated buildings. The defaults are the recipe of the one that ships."""
    from laser_ros.training import run

    recipe = Recipe(
        buildings, views_per_building, steps, batch, learning_rate, backbone_learning_rate, seed,
        tuple(leave_out or ()),
    )  # fmt: skip
    library = None if plain_furniture else furniture
    typer.echo(f"Wrote {run.train(out, recipe, library, backbone, device, compiled, typer.echo)}")


@app.command()
def validate(
    episodes: Annotated[int, typer.Option(min=1, help="Buildings of each kind.")] = 40,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    furniture: FurnitureOption = _FURNITURE,
    plain_furniture: PlainFurnitureOption = False,
    model: ModelOption = None,
    backbone: BackboneOption = None,
    device: DeviceOption = None,
) -> None:
    """Measure a model on 15-frame drives through new generated buildings of every kind."""
    from laser_ros.evaluation.validation import validation_table
    from laser_ros.laser.storage import load_model

    library = None if plain_furniture else furniture
    for line in validation_table(load_model(model, backbone, device), library, episodes, seed):
        typer.echo(line)


@app.command()
def benchmark(
    map_yaml: Annotated[Path | None, typer.Option("--map", help="By default, plain rooms.")] = None,
    area: Annotated[float, typer.Option(min=1, max=50_000, help="Of those rooms, in m².")] = 160,
    repeats: Annotated[int, typer.Option(min=1, max=1000)] = 30,
    model: ModelOption = None,
    backbone: BackboneOption = None,
    device: DeviceOption = None,
) -> None:
    """Time a frame, and scoring beside dense rings with one matrix product."""
    from laser_ros.evaluation.benchmark import plain_rooms, run_benchmark
    from laser_ros.laser.storage import load_model
    from laser_ros.maps.loading import load_map

    occupancy = load_map(map_yaml) if map_yaml else plain_rooms(area)
    typer.echo(run_benchmark(occupancy, load_model(model, backbone, device), repeats).table())


def main() -> None:
    """Run the command line. Bad input ends it with one line and exit code 1."""
    share_cores()
    try:
        app()
    except LaserRosError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
