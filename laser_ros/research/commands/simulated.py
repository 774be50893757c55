"""The commands that generate buildings."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from laser_ros.cli import options
from laser_ros.cli.progress import show_progress
from laser_ros.errors import LaserRosError
from laser_ros.research.training.recipe import Recipe

FurnitureOption = Annotated[
    Path, typer.Option(help="The .sh3f libraries of Debian's sweethome3d-furniture.")
]
PlainFurnitureOption = Annotated[
    bool, typer.Option("--plain-furniture", help="Make all furniture of boxes and cylinders.")
]
_LEAST_VERIFIER_BUILDINGS = 30
FURNITURE = Path("/usr/share/sweethome3d/furniture")


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the picture.")] = Path("out/demo"),
    seed: Annotated[int, typer.Option(min=0, help="Chooses the building and the drive.")] = 0,
) -> None:
    """Localize a drive through a generated building, and draw the posterior closing in."""
    from laser_ros.research.demo import run_demo

    run_demo(out, seed, typer.echo)


def train(
    out: Annotated[Path, typer.Option(help="The run's folder. Name it again to resume.")],
    start: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="A model to train further.")
    ] = None,
    furniture: FurnitureOption = FURNITURE,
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
    verifier_buildings: Annotated[
        int, typer.Option(min=0, help="Of each kind, for its verifier. With 0, the one that ships.")
    ] = Recipe.verifier_buildings,
    compiled: Annotated[bool, typer.Option("--compile", help="Use torch.compile.")] = False,
    backbone: options.BackboneOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Train a model on generated buildings. The defaults are the recipe of the one that ships."""
    from laser_ros.research.training import run

    if 0 < verifier_buildings < _LEAST_VERIFIER_BUILDINGS:
        raise LaserRosError(
            "A verifier from so few buildings gives false fixes. Make --verifier-buildings "
            f"{_LEAST_VERIFIER_BUILDINGS} or more, or 0 for the one that ships."
        )
    recipe = Recipe(
        buildings, views_per_building, steps, batch, learning_rate, backbone_learning_rate, seed,
        tuple(leave_out or ()), verifier_buildings,
    )  # fmt: skip
    library = None if plain_furniture else furniture
    path = run.train(out, recipe, start, library, backbone, device, compiled, typer.echo)
    typer.echo(f"Wrote {path}")


def extend(
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    refiner: Annotated[bool, typer.Option("--refiner", help="Add the learned refinement.")] = False,
    point_codebooks: Annotated[
        bool, typer.Option("--point-codebooks", help="Add a PointNet's per-point codebooks.")
    ] = False,
    segments: Annotated[int, typer.Option(min=4, max=64, help="Of a ring, with those.")] = 16,
    buildings: Annotated[int, typer.Option(min=1)] = 36,
    steps: Annotated[int, typer.Option(min=10, help="For each part.")] = 2000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    furniture: FurnitureOption = FURNITURE,
    plain_furniture: PlainFurnitureOption = False,
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Train LASER's optional parts on top of a model, in generated buildings."""
    from laser_ros.laser.storage import load_model, save_model
    from laser_ros.research.simulation.panoramas import SIZE
    from laser_ros.research.simulation.studio import Studio
    from laser_ros.research.training.extension.examples import gather
    from laser_ros.research.training.extension.pointnet import add_point_codebooks
    from laser_ros.research.training.extension.refiner import add_refiner

    if not (refiner or point_codebooks):
        raise LaserRosError("There is nothing to add: give --refiner, --point-codebooks or both.")
    refuse_unless_new(out)
    network = load_model(model, backbone, device)
    if network.extended:
        raise LaserRosError(f"{model} is extended already: start from the model that it came from.")
    studio = Studio.furnished(None if plain_furniture else furniture, SIZE)
    numbers = show_progress(range(buildings), "Generating buildings")
    examples = [each for n in numbers for each in gather(network, studio, n, seed)]
    if point_codebooks:
        add_point_codebooks(network, examples, steps, segments, show_progress)
    if refiner:
        add_refiner(network, examples, steps, show_progress)
    save_model(
        network,
        out,
        {"extends": model and model.name, "buildings": buildings, "steps": steps, "seed": seed},
    )
    typer.echo(f"Wrote {out}")


def study(
    out: Annotated[Path, typer.Option(help="The folder for studies.md and studies.png.")],
    homes: Annotated[int, typer.Option(min=1, help="Each gives five places.")] = 200,
    compare: Annotated[
        list[Path] | None, typer.Option(metavar="MODEL", help="Another model to set beside it.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    furniture: FurnitureOption = FURNITURE,
    plain_furniture: PlainFurnitureOption = False,
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Repeat the studies of LASER's supplement in new generated buildings, one frame at a time."""
    from laser_ros.files import output_file
    from laser_ros.laser.remembering import remembering
    from laser_ros.laser.storage import load_model
    from laser_ros.research.simulation.panoramas import SIZE
    from laser_ros.research.simulation.studio import Studio
    from laser_ros.research.studies import figures
    from laser_ros.research.studies.run import run_studies
    from laser_ros.research.studies.visits import visit

    paths = [model, *(compare or ())]
    models = {str(p or "default"): remembering(load_model(p, backbone, device)) for p in paths}
    with output_file(out / "studies.md") as file:
        studio = Studio.furnished(None if plain_furniture else furniture, SIZE)
        results = list(run_studies(models, partial(visit, studio, seed), homes, show_progress))
        file.write(text := "\n".join(figures.tables(results)) + "\n")
    figures.plot(results, out / "studies.png")
    typer.echo(f"{text}\nWrote {out / 'studies.md'} and {out / 'studies.png'}")


def ablate(
    furniture: FurnitureOption = FURNITURE,
    plain_furniture: PlainFurnitureOption = False,
    model: options.ModelOption = None,
    backbone: options.BackboneOption = None,
    sam: options.SamOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Measure each part of a taught site, in a generated building where things move."""
    from laser_ros.laser.storage import load_model
    from laser_ros.research.ablation import ablation_table
    from laser_ros.research.simulation.studio import Studio

    network = load_model(model, backbone, device)
    studio = Studio.furnished(None if plain_furniture else furniture)
    typer.echo("\n".join(ablation_table(network, studio, sam, show_progress)))


def refuse_unless_new(out: Path) -> None:
    """Before hours of work."""
    if out.exists() or not out.parent.is_dir():
        raise LaserRosError(f"Cannot create {out}: give --out a new name, in a folder that exists.")


COMMANDS = demo, train, extend, study, ablate
