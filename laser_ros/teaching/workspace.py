"""The finished steps of an unfinished run, so that it can go on after an interruption."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from laser_ros.errors import LaserRosError, one_line
from laser_ros.files import replacing

T = TypeVar("T")


class Workspace:
    """Steps that were saved for other inputs are thrown away."""

    def __init__(self, folder: Path, inputs: str) -> None:
        self._folder, note = folder, folder / "inputs.txt"
        try:
            if note.exists() and note.read_text() != inputs:
                self.remove()
            if not note.exists():
                folder.mkdir(parents=True)
                note.write_text(inputs)
        except OSError as error:
            raise LaserRosError(
                f"Cannot make {folder} ({one_line(error)}). Give --out another place."
            ) from None

    def step(self, name: str, kind: Callable[..., T], work: Callable[[], T]) -> T:
        """The saved result, or else that of `work`: a dict or a dataclass, of arrays."""
        path = self._folder / f"{name}.npz"
        if path.exists():
            with np.load(path) as saved:
                return kind(**saved)
        result = work()
        with replacing(path) as file:
            np.savez(file, **(result if isinstance(result, dict) else vars(result)))
        return result

    def remove(self) -> None:
        """Delete the saved steps."""
        shutil.rmtree(self._folder)
