"""A whole training run in one folder, from which it can be resumed."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed

from laser_ros.errors import LaserRosError
from laser_ros.laser.backbone import load_backbone
from laser_ros.laser.model import Model
from laser_ros.laser.storage import choose_device, load_model, read_tensors, save_model
from laser_ros.research.camera_calibration import calibrate
from laser_ros.research.simulation.catalog import pack_catalog
from laser_ros.research.simulation.layout import KINDS
from laser_ros.research.training.generation import generate
from laser_ros.research.training.recipe import Recipe
from laser_ros.research.training.trainer import Trainer
from laser_ros.research.workers import Workers

_PATIENCE = timedelta(days=7)
"""How long the other processes wait while the first generates the examples."""


def train(
    folder: Path,
    recipe: Recipe,
    start: Path | None,
    furniture: Path | None,
    backbone: Path | None,
    device: str | None,
    compiled: bool,
    report: Callable[[str], None],
) -> Path:
    """Generate the examples that are missing, train to the last step, and return the model file.

    `start` is a model to train further, and `furniture` a folder of .sh3f libraries. Under
    `torchrun`, all processes share the folder.
    """
    if unknown := set(recipe.left_out) - set(KINDS):
        raise LaserRosError(
            f"{unknown.pop()!r} is no kind of building: choose among {', '.join(KINDS)}."
        )
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    chosen = choose_device(device or (f"cuda:{local_rank}" if torch.cuda.is_available() else None))
    cores = max(1, (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    torch.manual_seed(recipe.seed)
    model = load_model(start, backbone, "cpu") if start else Model(load_backbone(backbone))
    if model.extended:
        raise LaserRosError(f"{start} is extended: start from the model that it came from.")
    settings = {**asdict(recipe), "furniture": furniture is not None}
    if start:
        settings["start"] = read_tensors(start)[1].get("recipe")
    examples, output = folder / "examples", folder / "model.safetensors"
    if processes > 1:
        distributed.init_process_group(
            "nccl" if chosen.type == "cuda" else "gloo", timeout=_PATIENCE
        )
    if rank == 0:
        _claim(folder, settings)
        pack = folder / "furniture.npz" if furniture else None
        if furniture and pack and not pack.exists():
            report(f"Packing the furniture in {furniture}.")
            pack_catalog(furniture, pack)
        for done, _ in enumerate(generate(recipe, examples, pack, max(1, cores - 2)), 1):
            if done % 50 == 0:
                report(f"Generated {done} more of the {recipe.buildings} buildings.")
    if processes > 1:
        distributed.barrier()

    trainer = Trainer(model.to(chosen), recipe, folder / "checkpoint.safetensors")
    if compiled:
        trainer.objective.compile_parts()
    for losses in trainer.run(examples, min(6, cores // 2)):
        if rank == 0:
            parts = ", ".join(f"{name} {value:.3f}" for name, value in losses.items())
            report(f"Step {trainer.step} of {recipe.steps}: {parts}")
    if processes > 1:
        distributed.destroy_process_group()
    if rank == 0:
        model.verifier, settings["processes"] = {}, processes
        save_model(model, output, settings)
        if recipe.verifier_buildings:
            report("Fitting its verifier.")
            workers = Workers(output, backbone, str(chosen), pack, lambda items, _: items)
            model.verifier, table = calibrate(workers, recipe.verifier_buildings, recipe.seed)
            save_model(model, output, settings)
            report("\n".join(table))
    return output


def _claim(folder: Path, settings: dict[str, object]) -> None:
    """Make the folder this run's, unless it is another's."""
    path, text = folder / "recipe.json", json.dumps(settings, indent=2)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            path.write_text(text)
    except OSError as error:
        raise LaserRosError(
            f"Cannot write in {folder} ({error.strerror}): choose another folder."
        ) from error
    if not path.exists():
        raise LaserRosError(f"{folder} holds other files: choose an empty folder.")
    if path.read_text() != text:
        raise LaserRosError(
            f"{folder} holds a run with other settings: use those in {path}, or a new folder."
        )
