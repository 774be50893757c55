"""The command that times the localizer."""

from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, cast

import typer

from laser_ros.cli import options
from laser_ros.errors import LaserRosError
from laser_ros.sensors.rig import Rig

_LARGE_M2 = 1000, 10_000, 100_000


def benchmark(
    map_yaml: Annotated[Path | None, typer.Option("--map", help="By default, generated.")] = None,
    area: Annotated[
        float, typer.Option(min=1, max=100_000, help="Of the generated map, in m².")
    ] = 160,
    bag: Annotated[
        Path | None, typer.Option(help="With --map: the images to localize. By default, noise.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=1000, help="The frames to time.")] = 30,
    full: Annotated[
        bool, typer.Option("--full", help="Also time the command, the node and large maps.")
    ] = False,
    up_to: Annotated[
        float, typer.Option(min=0, metavar="M2", help="With --full: leave out larger maps.")
    ] = _LARGE_M2[-1],
    site: options.SiteOption = None,
    truth: Annotated[
        Path | None, typer.Option(help="With --site or scans: true poses, as TUM.")
    ] = None,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Take every Nth frame.")] = 1,
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    device: options.DeviceOption = None,
    *,
    rigs: options.Rigs,
) -> None:
    """Time each stage beside its baseline.

    --site without --full sets a site beside SIFT. --sensors scan sets a lidar beside its peer.
    """
    rig, *other_rigs = rigs
    if other_rigs:
        raise LaserRosError("The benchmark times one camera: give one --image-topic.")
    if tuple(rig.sensors) == ("scan",):
        if site or full or not (bag and map_yaml):
            raise LaserRosError("To time a lidar, give --map and --bag, and no --site or --full.")
        return _scans(map_yaml, bag, rig, truth, every)
    if rig.sensors and tuple(rig.sensors) != ("camera",):
        raise LaserRosError("The benchmark times one sensor: set --sensors to camera or to scan.")
    if (site or truth) and not (site and bag and map_yaml):
        raise LaserRosError("To measure a site, give all of --site, --map and --bag.")
    if (bag or full) and bool(bag) != bool(map_yaml):
        raise LaserRosError("Give a --bag together with the --map that it was recorded on.")
    if truth and full:
        raise LaserRosError("--full measures no accuracy: leave out either it or --truth.")
    from laser_ros.maps.loading import load_map
    from laser_ros.research.benchmarks.floor_plans import irregular_floor
    from laser_ros.research.benchmarks.sites import site_table
    from laser_ros.research.benchmarks.tables import Benchmark
    from laser_ros.research.benchmarks.workload import Workload, generated_drive, noise_frames
    from laser_ros.scr.site import Site, load_site_or_model
    from laser_ros.sensors.bags import read_frames
    from laser_ros.sensors.tum import read_tum

    if full and not bag:
        occupancy, drive = generated_drive(repeats)
        frames = iter(drive)
    else:
        occupancy = load_map(map_yaml) if map_yaml else irregular_floor(area)
        frames = (
            islice(read_frames(bag, rig), 0, None, every) if bag else iter(noise_frames(repeats))
        )
    taught = cast(Site, load_site_or_model(site, model, backbone, device)) if site else None
    if taught and not full:
        lines = site_table(occupancy, taught, frames, read_tum(truth) if truth else None)
        typer.echo("\n".join(lines))
        return
    run = Benchmark(Workload(occupancy, list(islice(frames, repeats)), model, backbone, device))
    tables = [run.heading(), run.stages(taught)]
    if full:
        tables += run.interfaces(), run.large_maps([m2 for m2 in _LARGE_M2 if m2 <= up_to])
    for line in chain(*tables, run.comparisons()):
        typer.echo(line)


def _scans(map_yaml: Path, bag: Path, rig: Rig, truth: Path | None, every: int) -> None:
    from laser_ros.maps.loading import load_map
    from laser_ros.research.benchmarks.peers import scan_table
    from laser_ros.sensors.bags import Bag
    from laser_ros.sensors.scans import Scan
    from laser_ros.sensors.tum import read_tum

    with closing(Bag(bag, rig)) as recording:
        scans = [f for each in recording.moments() for f in each.frames if isinstance(f, Scan)]
    if not scans:
        raise LaserRosError(f"{bag} has no usable scan. `laser-ros check` says why.")
    lines = scan_table(load_map(map_yaml), scans[::every], read_tum(truth) if truth else None)
    typer.echo("\n".join(lines))


COMMANDS = (benchmark,)
