"""The command that converts floor plans."""

from pathlib import Path
from typing import Annotated

import typer

from laser_ros.errors import LaserRosError, one_line
from laser_ros.files import write_all


def map(
    source: Annotated[Path, typer.Argument(help="A GeoJSON plan, or a Nav2 map's YAML file.")],
    out: Annotated[
        Path,
        typer.Option(help="NAME.yaml for a map and NAME_picture.png, or NAME.png for that alone."),
    ],
) -> None:
    """Convert a floor plan to a Nav2 map with labels, and draw what was understood."""
    from laser_ros.maps.drawing import map_picture, summary
    from laser_ros.maps.loading import load_map, map_files
    from laser_ros.maps.metadata import read_metadata
    from laser_ros.maps.outdoors import indoors
    from laser_ros.maps.plan import is_plan

    if out.suffix not in (".yaml", ".yml", ".png"):
        raise LaserRosError(f"--out is {out}. End it in .yaml for a map, or .png for a picture.")
    source = source.expanduser()
    occupancy, converts = indoors(load_map(source)), out.suffix != ".png"
    files = map_files(occupancy, out) if converts else {}
    files[out.with_name(f"{out.stem}_picture.png") if converts else out] = map_picture(occupancy)
    if not is_plan(source):
        metadata = read_metadata(source)
        for path in filter(None, (source, metadata.image, metadata.labels)):
            if any(file.exists() and file.samefile(path) for file in files):
                raise LaserRosError(f"--out would overwrite the input {path}. Choose another name.")
    try:
        write_all(files)
    except OSError as error:
        raise LaserRosError(f"Cannot write {out} ({one_line(error)}). Change --out.") from None
    typer.echo(f"{summary(occupancy)}\nWrote {', '.join(str(file) for file in files)}")


COMMANDS = (map,)
