"""The small learned functions by which maps are read, and poses are ranked and verified."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from laser_ros.arrays import Array


@dataclass(frozen=True, eq=False)
class Perceptron:
    """A linear function with a bounded correction, so it has no surprises far from its training."""

    linear: Array
    """[features + 1]. The last row of this and of `hidden` is the constant."""
    hidden: Array
    """[features + 1, units]."""
    output: Array
    """[units]."""

    def __call__(self, features: Array) -> Array:
        """Log odds [...] of features [..., features]."""
        units = np.tanh(features @ self.hidden[:-1] + self.hidden[-1])
        return features @ self.linear[:-1] + self.linear[-1] + units @ self.output


def to_arrays(perceptrons: Mapping[str, Perceptron]) -> dict[str, Array]:
    """Named NAME.PART."""
    parts = ((name, *part) for name, each in perceptrons.items() for part in vars(each).items())
    return {f"{name}.{key}": np.ascontiguousarray(v, np.float32) for name, key, v in parts}


def from_arrays(arrays: Mapping[str, Array]) -> dict[str, Perceptron]:
    """The reverse."""
    parts: dict[str, dict[str, Array]] = {}
    for key, values in arrays.items():
        name, part = key.split(".")
        parts.setdefault(name, {})[part] = values.astype(float)
    return {name: Perceptron(**each) for name, each in parts.items()}


def save_perceptrons(perceptrons: Mapping[str, Perceptron], path: Path) -> None:
    """By name."""
    save_file(to_arrays(perceptrons), path)


@cache
def load_perceptrons(path: Path) -> Mapping[str, Perceptron]:
    """What `save_perceptrons` wrote."""
    return from_arrays(load_file(path))
