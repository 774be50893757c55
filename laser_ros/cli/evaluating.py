"""The commands that judge a recording."""

import json
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from laser_ros.cli import options
from laser_ros.cli.progress import with_bar
from laser_ros.errors import LaserRosError

_FILES = "metrics.json", "trajectory.tum", "fixes.tum", "report.html"
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


def evaluate(
    bag: options.BagArgument,
    maps: options.MapsOption,
    out: Annotated[Path, typer.Option(help="The folder for the report and the metrics.")],
    site: options.SiteOption = None,
    truth: Annotated[
        str, typer.Option(help="A TUM file or a pose topic. By default, the bag's own, if any.")
    ] = "",
    map_frame: options.MapFrame = "map",
    restart_every: Annotated[
        int, typer.Option(min=1, metavar="N", help="The updates from one restart to the next.")
    ] = 15,
    rate: Annotated[
        float, typer.Option(min=0, help="About how many updates in a second. 0 takes all.")
    ] = 2,
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    device: options.DeviceOption = None,
    *,
    rigs: options.Rigs,
    settings: options.SettingsOptions,
) -> None:
    """Measure how well a bag localizes from many starts, and write a report."""
    map_yaml = options.only_map(maps)
    from laser_ros.evaluation.bag_check import check_bag
    from laser_ros.evaluation.findings import Level
    from laser_ros.evaluation.map_check import check_map
    from laser_ros.evaluation.truth import read_truth
    from laser_ros.files import output_file
    from laser_ros.maps.loading import load_map
    from laser_ros.sensors.bags import Bag
    from laser_ros.sensors.tum import tum_line

    if Path(truth).expanduser().resolve() in [(out / name).resolve() for name in _FILES]:
        raise LaserRosError(f"{truth} would be overwritten. Give --out another folder.")
    occupancy = load_map(map_yaml)
    with closing(Bag(bag, *rigs)) as recording, ExitStack() as stack:
        true_poses, origin = read_truth(recording, truth, map_frame)
        findings = [*check_map(map_yaml), *check_bag(recording)]
        figures, trajectory, fixes, page = (
            stack.enter_context(output_file(out / name)) for name in _FILES
        )
        from laser_ros.evaluation import wording
        from laser_ros.evaluation.gallery import Gallery
        from laser_ros.evaluation.metrics import measure
        from laser_ros.evaluation.report import report_page
        from laser_ros.evaluation.restarts import replay
        from laser_ros.laser.remembering import remembering
        from laser_ros.localizer import Localizer
        from laser_ros.scr.site import Site

        loaded = options.load_for(recording, site, model, backbone, device)
        if isinstance(loaded, Site):
            loaded = replace(loaded, model=remembering(loaded.model))
        elif loaded:
            loaded = remembering(loaded)
        localizer, gallery = Localizer(occupancy, loaded, settings), Gallery()
        frame_sets = with_bar(recording, rate)
        result = replay(frame_sets, localizer, restart_every, true_poses, gallery.watch)

        doubts = [
            f"{subject}: {text}"
            for level, subject, text in findings
            if level is not Level.OK and subject != "Bag"
        ]
        inputs = {"bag": bag, "map": maps[0], "site": site, "model": model, "truth": origin}
        inputs["sensors"] = ", ".join(result.summary.sensors)
        metrics = {
            "inputs": {name: value and str(value) for name, value in inputs.items()},
            **measure(result),
            "notes": [*result.summary.notes(recording), *doubts],
        }
        figures.write(json.dumps(metrics, indent=2, allow_nan=False) + "\n")
        for estimate in filter(None, (answer.estimate for answer in result.continuous)):
            for file in (trajectory, fixes) if estimate.localized else (trajectory,):
                file.write(tum_line(estimate.stamp_ns, estimate.best.pose))
        page.write(report_page(metrics, result, gallery, occupancy))

    for note in metrics["notes"]:
        typer.echo(note, err=True)
    for name, value, about in wording.headline(metrics):
        typer.echo(f"{name:20}{value:>9}  {about}")
    typer.echo(wording.verdict(metrics)[1])
    typer.echo(f"Sensors: {inputs['sensors']}.\nWrote {out / 'report.html'}.")


def check(
    bag: options.BagArgument,
    maps: options.MapsOption,
    *,
    rigs: options.Rigs,
) -> None:
    """Say in seconds what is missing or suspicious in a bag and a map."""
    from laser_ros.evaluation.bag_check import check_bag
    from laser_ros.evaluation.findings import Level
    from laser_ros.evaluation.map_check import check_map
    from laser_ros.sensors.bags import Bag

    findings = [finding for name in maps for finding in check_map(Path(name))]
    try:
        with closing(Bag(bag, *rigs)) as recording:
            findings += check_bag(recording)
    except LaserRosError as error:
        findings.append((Level.ERROR, "Bag", str(error)))
    for level, subject, text in findings:
        word = typer.style(f"{level.value:8}", fg=_COLOURS[level.value])
        typer.echo(f"{word} {subject:12} {text}")
    if any(level is Level.ERROR for level, _, _ in findings):
        raise typer.Exit(1)


COMMANDS = check, evaluate
