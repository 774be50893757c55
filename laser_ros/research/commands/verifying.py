"""The commands that fit the verifier and judge it, in generated buildings."""

from pathlib import Path
from typing import Annotated

import typer

from laser_ros.cli import options
from laser_ros.cli.progress import show_progress
from laser_ros.research.commands.simulated import (
    FURNITURE,
    FurnitureOption,
    PlainFurnitureOption,
    refuse_unless_new,
)
from laser_ros.research.training.recipe import Recipe
from laser_ros.sensors.rig import Rig


def validate(
    episodes: Annotated[int, typer.Option(min=1, help="Buildings of each kind.")] = 40,
    frames: Annotated[int, typer.Option(min=1, max=60, help="Of each drive.")] = 15,
    sensors: Annotated[str, typer.Option(help="Any of camera,scan,depth.")] = "camera",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    furniture: FurnitureOption = FURNITURE,
    plain_furniture: PlainFurnitureOption = False,
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Measure a model on drives through new generated buildings of every kind."""
    from laser_ros.laser.storage import load_model
    from laser_ros.research.simulation.studio import packed
    from laser_ros.research.validation import validation_table
    from laser_ros.research.workers import Workers

    used = Rig(sensors=sensors or "camera").sensors
    load_model(model, backbone, device)
    with packed(None if plain_furniture else furniture) as pack:
        workers = Workers(model, backbone, device, pack, show_progress)
        typer.echo("\n".join(validation_table(workers, episodes, frames, seed, used)))


def calibrate(
    out: Annotated[Path, typer.Option(help="The verifier's file to write.")],
    buildings: Annotated[
        int, typer.Option(min=1, help="Of each kind, for cameras.")
    ] = Recipe.verifier_buildings,
    scan_buildings: Annotated[int, typer.Option(min=1, help="The same for lidars.")] = 40,
    sites: Annotated[int, typer.Option(min=2, help="Buildings to teach by half.")] = 18,
    kinds_out: Annotated[
        Path | None, typer.Option(help="Also learn the kinds of map, and write this file.")
    ] = None,
    mapped_buildings: Annotated[int, typer.Option(min=1, help="Of each kind, for that.")] = 50,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    furniture: FurnitureOption = FURNITURE,
    plain_furniture: PlainFurnitureOption = False,
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Learn the verifier in generated buildings. The defaults are those of the one that ships."""
    from laser_ros.laser.storage import load_model
    from laser_ros.perceptron import save_perceptrons
    from laser_ros.research import camera_calibration, kind_calibration, site_calibration
    from laser_ros.research import scan_calibration as scans
    from laser_ros.research.simulation.layout import KINDS
    from laser_ros.research.simulation.studio import Studio, packed
    from laser_ros.research.workers import Workers

    for path in filter(None, (out, kinds_out)):
        refuse_unless_new(path)
    load_model(model, backbone, device)
    with packed(None if plain_furniture else furniture) as pack:
        workers, studio = Workers(model, backbone, device, pack, show_progress), Studio(pack)
        if kinds_out:
            learned, table = kind_calibration.calibrate(workers, mapped_buildings, seed)
            save_perceptrons(learned, kinds_out)
            typer.echo("\n".join([*table, f"\nWrote {kinds_out}\n"]))
        every = [(kind, index) for index in range(scan_buildings) for kind in KINDS]
        scanned = [
            (kind, scans.calibration_drives(studio, kind, index, seed))
            for kind, index in show_progress(every, "Driving with lidars")
        ]
        parts = (
            scans.calibrate(scans.gather(scanned, show_progress)),
            camera_calibration.calibrate(workers, buildings, seed),
            site_calibration.calibrate(workers, sites, seed),
        )
    save_perceptrons({name: each for learned, _ in parts for name, each in learned.items()}, out)
    typer.echo("\n\n".join([*("\n".join(table) for _, table in parts), f"Wrote {out}"]))


COMMANDS = calibrate, validate
