"""What each part of a taught site is worth, in a generated building where things move."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from laser_ros.arrays import Array
from laser_ros.laser.model import Model
from laser_ros.localizer import Localizer
from laser_ros.progress import Progress
from laser_ros.research.benchmarks.peers import (
    ACCURACY_COLUMNS,
    accuracy,
    on_its_own,
)
from laser_ros.research.benchmarks.sites import scene_coordinates_alone
from laser_ros.research.simulation.revisit import simulate_revisit
from laser_ros.research.simulation.studio import Studio
from laser_ros.scr.landmarks import Landmarks
from laser_ros.scr.site import Site
from laser_ros.teaching.budget import Budget
from laser_ros.teaching.egfs import Masker
from laser_ros.teaching.keyframes import Keyframes
from laser_ros.teaching.masks import SamMasker, load_sam
from laser_ros.teaching.teacher import Teacher
from laser_ros.teaching.workspace import Workspace

REDUCED = Budget(keyframes=120, views=240, anchors=6000, steps=300, rounds=3, sam_frames=120)
_QUERIES, _MOVERS = 100, 8
_ABLATION = 4
"""Starts the seed, which keeps this building apart from training's."""


def ablation_table(
    model: Model,
    studio: Studio,
    sam_folder: Path | None,
    progress: Progress,
    budget: Budget = REDUCED,
    queries: int = _QUERIES,
) -> Iterator[str]:
    """The lines of a Markdown table. Every row has the same buffer, and LASER is not adapted."""
    sam = load_sam(sam_folder, budget.sam_size, model.device)
    rng = np.random.default_rng([_ABLATION, 0])
    drives = simulate_revisit(studio, rng, "office", (budget.keyframes, queries), _MOVERS)
    occupancy, later = drives.first.occupancy, drives.second
    keyframes = Keyframes.of(zip(drives.first.frames, drives.first.truth, strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        teacher = Teacher(model, keyframes, budget, Workspace(Path(scratch, "steps"), ""), progress)
    egfs = SamMasker(sam, keyframes, teacher.buffer, budget, progress)

    def fixed_classes(_: Array) -> Array:
        camera, frames = keyframes.frame(0).camera, teacher.buffer.frames
        places = teacher.buffer.places(np.arange(len(frames)), camera)
        columns, rows = np.moveaxis((places * (camera.width, camera.height)).astype(int), 2, 0)
        return drives.structure[frames[:, None], rows, columns]

    def taught(
        masker: Masker | None, confident: bool = True, anchors: int = budget.anchors
    ) -> Site:
        trainer = teacher.new_head(replace(budget, anchors=anchors))
        for index in range(budget.rounds):
            trainer.train_round(index, masker, progress, confident)
        return teacher.site(trainer.head.requires_grad_(False), occupancy)

    def row(name: str, site: Site, confident: bool = True) -> str:
        poses = (scene_coordinates_alone(site, frame, confident) for frame in later.frames)
        return f"| {name} | {accuracy(poses, later.truth)} |"

    def whole(name: str, site: Site) -> str:
        localizer = Localizer(occupancy, site)
        poses = (on_its_own(localizer, frame) for frame in later.frames)
        return f"| {name} | {accuracy(poses, later.truth)} |"

    yield f"| | {ACCURACY_COLUMNS} |\n|---|---|---|---|"
    yield row("SCR alone", taught(None, confident=False), confident=False)
    yield row("with confidence", taught(None))
    yield row("with confidence and EGFS's masks", site := taught(egfs))
    yield row("with masks of walls, floor and ceiling instead", taught(fixed_classes))
    no_landmarks = Landmarks(*(array[:0] for array in vars(site.landmarks).values()))
    yield whole("EGFS with LASER's gate", replace(site, landmarks=no_landmarks))
    yield whole("EGFS with the gate and the final step", site)
    for anchors in (budget.anchors // 4, budget.anchors, budget.anchors * 2):
        sized = site if anchors == budget.anchors else taught(egfs, anchors=anchors)
        yield row(
            f"EGFS, head of {2e-6 * sum(p.numel() for p in sized.head.parameters()):.1f} MB", sized
        )
