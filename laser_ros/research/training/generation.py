"""Filling a folder with examples, in worker processes."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from laser_ros.research.simulation.studio import Studio
from laser_ros.research.training.examples import write_examples
from laser_ros.research.training.recipe import Recipe

_SHARES = {"home": 5, "office": 4, "shop": 2, "lab": 1, "hospital": 1, "warehouse": 3, "hall": 2}
TRAINING = 1
"""Starts every training seed, which keeps these buildings apart from all others."""


def generate(recipe: Recipe, folder: Path, furniture: Path | None, workers: int) -> Iterator[Path]:
    """Write each of the recipe's buildings that the folder lacks, and yield its file."""
    folder.mkdir(parents=True, exist_ok=True)
    kinds = [kind for kind, share in _SHARES.items() for _ in range(share)]
    kinds = np.random.default_rng(recipe.seed).choice(kinds, recipe.buildings).tolist()
    paths = [folder / f"{recipe.seed}-{index:06}.{kind}.npz" for index, kind in enumerate(kinds)]
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        jobs = [
            pool.submit(_write, recipe, index, kinds[index], path, furniture)
            for index, path in enumerate(paths)
            if not path.exists()
        ]
        for job in as_completed(jobs):
            yield job.result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _studio(furniture: Path | None) -> Studio:
    cv2.setNumThreads(1)
    return Studio(furniture)


def _write(recipe: Recipe, index: int, kind: str, path: Path, furniture: Path | None) -> Path:
    rng = np.random.default_rng([TRAINING, recipe.seed, index])
    write_examples(_studio(furniture), rng, kind, recipe.views_per_building, path)
    return path
