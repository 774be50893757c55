"""The commands that read a robot's recording."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from laser_ros.cli import options
from laser_ros.cli.progress import show_progress, with_bar
from laser_ros.errors import LaserRosError
from laser_ros.teaching.budget import BUDGETS, Preset


def localize(
    bag: options.BagArgument,
    maps: options.MapsOption,
    out: Annotated[Path, typer.Option(help="The CSV file to write: one row per image.")],
    site: options.SiteOption = None,
    restart_every: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Forget all evidence before images 0, N, 2N..."),
    ] = None,
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    device: options.DeviceOption = None,
    *,
    rigs: options.Rigs,
    settings: options.SettingsOptions,
) -> None:
    """Localize every image of a bag on a map. Repeat --map for each floor."""
    from laser_ros.files import output_file
    from laser_ros.maps.loading import load_map
    from laser_ros.sensors.bags import Bag
    from laser_ros.trajectory import write_trajectory

    if out.suffix in (".yaml", ".yml", ".pgm", ".png", ".mcap", ".db3", ".bag", ".safetensors"):
        raise LaserRosError(f"{out} is named like an input. Give --out the name of a CSV file.")
    floors = [load_map(Path(name)) for name in maps]
    with closing(Bag(bag, *rigs)) as recording, output_file(out) as file:
        from laser_ros.localizer import Localizer
        from laser_ros.scr.site import load_site_or_model

        localizer = Localizer(floors, load_site_or_model(site, model, backbone, device), settings)
        summary = write_trajectory(file, with_bar(recording), localizer, maps, restart_every)

    unit = "images" if len(rigs) == 1 else "updates"
    typer.echo(f"Wrote {out}: localized at {summary.localized} of {summary.updates} {unit}.")
    for note in summary.notes(recording):
        typer.echo(note, err=True)


def teach(
    bag: options.BagArgument,
    maps: options.MapsOption,
    out: Annotated[Path, typer.Option(help="The site's folder. Name it again to resume.")],
    poses: Annotated[
        str, typer.Option(help="A pose topic or a TUM file. By default, TF or the only pose topic.")
    ] = "",
    map_frame: options.MapFrame = "map",
    budget: Annotated[Preset, typer.Option(help="paper needs a GPU.")] = Preset.DEFAULT,
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    sam: options.SamOption = None,
    device: options.DeviceOption = None,
    *,
    rigs: options.Rigs,
) -> None:
    """Learn a site from a bag that was recorded while SLAM or AMCL ran."""
    from laser_ros.laser.storage import load_model
    from laser_ros.maps.loading import load_map
    from laser_ros.sensors.bags import Bag
    from laser_ros.teaching import run
    from laser_ros.teaching.keyframes import read_keyframes

    occupancy, network = load_map(options.only_map(maps)), load_model(model, backbone, device)
    with closing(Bag(bag, *rigs)) as recording:
        keyframes = read_keyframes(
            recording, occupancy, poses, map_frame, BUDGETS[budget].keyframes, show_progress
        )
    for note in recording.notes:
        typer.echo(note, err=True)
    typer.echo(f"Chose {len(keyframes)} keyframes among {recording.image_count} images.", err=True)
    typer.echo(run.teach(keyframes, occupancy, network, out, BUDGETS[budget], show_progress, sam))
    typer.echo(f"Wrote the site to {out}. See {out / 'coverage.png'}.")


COMMANDS = localize, teach
