"""Sharing the network's work among several localizers."""

import copy
from functools import lru_cache

import numpy as np
from torch import Tensor

from laser_ros.laser.model import Model
from laser_ros.laser.view import HEIGHT, WIDTH, View


def remembering(model: Model) -> Model:
    """A twin whose network runs once on a picture, however many localizers ask in turn."""

    @lru_cache(maxsize=64)
    def describe(pixels: bytes, view: View) -> tuple[Tensor, Tensor]:
        picture = np.frombuffer(pixels, np.uint8).reshape(HEIGHT, WIDTH, 3).copy()
        rings, tokens = model.describe(picture, view)
        return rings.clone(), tokens.clone()  # A runtime may reuse its buffers.

    twin = copy.copy(model)
    vars(twin)["describe"] = lambda picture, view: describe(picture.tobytes(), view)
    vars(twin)["runtime"] = model.runtime
    return twin
