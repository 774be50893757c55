"""Choosing the fastest way to run the network that gives the right answer on this machine."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from laser_ros.arrays import Array
from laser_ros.errors import one_line
from laser_ros.laser.backbone import Backbone
from laser_ros.laser.on_cpu import CpuNetwork
from laser_ros.laser.on_cuda import CudaNetwork
from laser_ros.laser.view import HEIGHT, WIDTH, View

Network = Callable[[Array, View], tuple[Tensor, Tensor]]

EXACT = "PyTorch, fp32"
_INT8_ERROR, _FP16_ERROR = 0.25, 0.02
"""The most that is allowed. A backbone that only loses its hints is off by more than either."""


@dataclass(frozen=True)
class Runtime:
    """One way to run the network."""

    name: str
    describe: Network


def fastest_runtime(
    exact: Network, hints: Callable[[Tensor], Tensor], backbone: Backbone, branch: nn.Module
) -> Runtime:
    """The first that agrees with `exact` on a test picture. Each that does not gives a warning."""
    parts, device = (hints, backbone, branch), backbone.patch.device.type
    candidates: dict[str, Callable[[], Network]] = {}
    most_error, test = _INT8_ERROR if device == "cpu" else _FP16_ERROR, trial_view()
    if device == "cpu":
        candidates["ONNX Runtime, int8"] = partial(CpuNetwork, *parts)
    if device == "cuda":
        if find_spec("tensorrt"):
            candidates["TensorRT, fp16, CUDA graph"] = partial(CudaNetwork, *parts, True)
        candidates["PyTorch, fp16, CUDA graph"] = partial(CudaNetwork, *parts, False)
    for name, make in candidates.items():
        try:
            with torch.inference_mode(False), torch.no_grad():
                network = make()
                error = relative_error(network(*test), exact(*test))
            if error < most_error:
                return Runtime(name, network)
            problem = f"its results are off by {error:.0%}"
        except Exception as failure:  # the runtimes' errors share no base class
            problem = one_line(failure)
        warnings.warn(f"Cannot use {name}, so the network is slower: {problem}", stacklevel=2)
    return Runtime(EXACT, exact)


def trial_view() -> tuple[Array, View]:
    """A room with a tiled floor and a row of cupboards, which the network takes for a real one."""
    rng, view = np.random.default_rng(0), View(0.8, 0.6, 0.0, 0.0, 0.7)
    down, right = np.mgrid[-0.6 : 0.6 : HEIGHT * 1j, -0.8 : 0.8 : WIDTH * 1j]
    directions = np.stack([np.ones_like(down), right, down])
    walls = np.stack([5 + 0 * down, np.where(right > 0, 1.5, -2.2), np.where(down > 0, 0.7, -1.8)])
    distances = walls / directions
    side, points = distances.argmin(axis=0), distances.min(axis=0) * directions
    x, y, z = np.floor(points / 0.6 + 0.05).astype(int)
    tiles = rng.uniform(0.55, 1, (16, 16, 8, 3)) * rng.uniform(0.6, 1, (16, 16, 8, 1))
    colours = np.where((z > -2)[..., None], tiles[x, y, z], 0.9) * (0.95 - 0.12 * side[..., None])
    grain = rng.normal(0, 0.03, (HEIGHT, WIDTH, 1))
    return cv2.GaussianBlur(255 * (colours + grain).clip(0, 1), (3, 3), 0).astype(np.uint8), view


def relative_error(results: tuple[Tensor, ...], truths: tuple[Tensor, ...]) -> float:
    """The largest of the results' errors, each as a share of its truth's norm."""
    errors = [(r.to(t) - t).norm() / t.norm() for r, t in zip(results, truths, strict=True)]
    return float(torch.stack(errors).max())
