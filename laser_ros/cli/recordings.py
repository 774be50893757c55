"""The commands that read a robot's recording."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from laser_ros.cli import options
from laser_ros.cli.progress import show_progress, with_bar
from laser_ros.errors import LaserRosError
from laser_ros.teaching.budget import BUDGETS, Preset

_INPUT_SUFFIXES = (
    ".yaml",
    ".yml",
    ".pgm",
    ".png",
    ".mcap",
    ".db3",
    ".bag",
    ".safetensors",
    ".geojson",
)


def localize(
    bag: options.BagArgument,
    maps: options.MapsOption,
    out: Annotated[Path, typer.Option(help="The CSV file to write: a row per image or scan.")],
    site: options.SiteOption = None,
    restart_every: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Forget all evidence before rows 0, N, 2N..."),
    ] = None,
    memory: Annotated[
        Path | None, typer.Option(help="Start from the last pose in this file, and write the new.")
    ] = None,
    initial_pose: Annotated[
        str, typer.Option(metavar="X,Y,YAW", help="Where the robot may start, such as its dock.")
    ] = "",
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    device: options.DeviceOption = None,
    *,
    rigs: options.Rigs,
    settings: options.SettingsOptions,
) -> None:
    """Localize a bag on a map. Repeat --map for each floor."""
    from laser_ros.estimate import Prior
    from laser_ros.files import output_file
    from laser_ros.maps.loading import load_map
    from laser_ros.memory import Memory
    from laser_ros.sensors.bags import Bag
    from laser_ros.trajectory import write_trajectory

    for option, path in (("--out", out), ("--memory", memory)):
        if path and path.suffix in _INPUT_SUFFIXES:
            raise LaserRosError(f"{path} is named like an input. Give {option} another name.")
    if memory and memory.resolve() == out.resolve():
        raise LaserRosError(f"--out and --memory are both {out}. Give them different names.")
    floors, priors = [load_map(Path(name)) for name in maps], []
    if initial_pose:
        priors.append(Prior.parse(initial_pose))
    if kept := memory and Memory(memory, floors):
        try:
            priors += filter(None, [kept.read()])
        except LaserRosError as error:
            typer.echo(error, err=True)
    with closing(Bag(bag, *rigs)) as recording, output_file(out) as file:
        from laser_ros.localizer import Localizer

        loaded = options.load_for(recording, site, model, backbone, device)
        localizer = Localizer(floors, loaded, settings)
        localizer.reset(*priors)
        summary = write_trajectory(file, with_bar(recording), localizer, maps, restart_every)

    count = f"{summary.localized} of {summary.updates} {recording.unit}"
    typer.echo(f"Wrote {out}: localized at {count}, by {' and '.join(summary.sensors)}.")
    if kept and (last := localizer.last_fix()):
        kept.write(last)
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
    rigs: options.CameraRigs,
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
    typer.echo(f"Chose {len(keyframes)} keyframes among {recording.frame_count} images.", err=True)
    typer.echo(run.teach(keyframes, occupancy, network, out, BUDGETS[budget], show_progress, sam))
    typer.echo(f"Wrote the site to {out}. See {out / 'coverage.png'}.")


COMMANDS = localize, teach
