"""Timing work that may run on a GPU."""

import time
from collections.abc import Callable
from typing import TypeVar

import torch

T = TypeVar("T")


def timed(job: Callable[[], T], device: torch.device) -> tuple[T, float]:
    """The job's result, and the seconds until the device had finished it."""
    start = time.perf_counter()
    result = job()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return result, time.perf_counter() - start
