"""Timing work that may run on a GPU."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

from laser_ros.arrays import Array

T = TypeVar("T")


def clock(device: torch.device) -> float:
    """The time in seconds, once the device has finished its work."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def timed(job: Callable[[], T], device: torch.device) -> tuple[T, float]:
    """The job's result, and the seconds until the device had finished it."""
    start = clock(device)
    return job(), clock(device) - start


def in_turns(jobs: Sequence[Callable[[], object]], turns: int, device: torch.device) -> Array:
    """Seconds [turns, jobs]. The jobs take turns, so that a busy moment costs them alike."""
    return np.array([[timed(job, device)[1] for job in jobs] for _ in range(turns)])
