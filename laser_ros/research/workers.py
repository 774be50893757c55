"""Work in generated buildings, shared out among processes."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import cv2
import torch

from laser_ros.laser.model import Model
from laser_ros.laser.storage import load_model
from laser_ros.progress import Progress
from laser_ros.research.simulation.studio import Studio
from laser_ros.threads import thread_count

Job = TypeVar("Job")
Result = TypeVar("Result")
_ONE_THREAD = "OMP_NUM_THREADS", "LP_NUM_THREADS"


@dataclass(frozen=True)
class Workers:
    """What each process loads."""

    model: Path | None
    backbone: Path | None
    device: str | None
    furniture: Path | None
    """A packed catalog."""
    progress: Progress

    def map(
        self, work: Callable[[Model, Studio, Job], list[Result]], jobs: Sequence[Job], step: str
    ) -> list[Result]:
        """The results of all the jobs, in their order."""
        load = partial(_loaded, self.model, self.backbone, self.device, self.furniture)
        pool = ProcessPoolExecutor(thread_count(), get_context("spawn"), _use_one_core)
        try:
            futures = [pool.submit(_run, work, load, job) for job in jobs]
            return [each for future in self.progress(futures, step) for each in future.result()]
        finally:
            pool.shutdown(cancel_futures=True)


def _use_one_core() -> None:
    os.environ.update(dict.fromkeys(_ONE_THREAD, "1"))
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


@cache
def _loaded(
    model: Path | None, backbone: Path | None, device: str | None, furniture: Path | None
) -> tuple[Model, Studio]:
    return load_model(model, backbone, device), Studio(furniture)


def _run(
    work: Callable[[Model, Studio, Job], list[Result]],
    load: Callable[[], tuple[Model, Studio]],
    job: Job,
) -> list[Result]:
    return work(*load(), job)
