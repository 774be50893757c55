"""The random choices of one building's materials and models."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from laser_ros.arrays import Array
from laser_ros.research.simulation import meshes
from laser_ros.research.simulation.catalog import Catalog
from laser_ros.research.simulation.meshes import Mesh, material
from laser_ros.research.simulation.textures import Textures

T = TypeVar("T")

# For each surface: the textures that it may have, and how often.
_FINISHES = {
    "floor": {"planks": 7, "mottled": 6, "tiles": 4, "pattern": 1, "any": 1, "plain": 1},
    "wall": {"plain": 8, "mottled": 7, "bricks": 2, "slats": 1, "tiles": 1, "planks": 1, "any": 1},
    "ceiling": {"plain": 8, "tiles": 5, "slats": 2, "planks": 1, "mottled": 3},
    "board": {"wood": 5, "plain": 5, "mottled": 1},
    "fabric": {"mottled": 6, "plain": 2, "pattern": 2, "any": 1},
    "sheet": {"slats": 1},
    "goods": {"goods": 1},
}
_TINTED = ("plain", "mottled", "tiles", "bricks", "slats")


@dataclass(frozen=True, eq=False)
class Decorator:
    """A random generator, with the stock that it chooses from."""

    rng: np.random.Generator
    catalog: Catalog
    textures: Textures

    def between(self, low: float, high: float) -> float:
        """A uniform draw."""
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        """A biased coin."""
        return self.rng.random() < probability

    def one_of(self, options: Sequence[T]) -> T:
        """A uniform choice."""
        return options[int(self.rng.integers(len(options)))]

    def colour(self, pale: float = 0.3) -> tuple[float, float, float]:
        """Off-white with the probability `pale`. Otherwise any colour, most often a muted one."""
        if self.chance(pale):
            hue = self.between(0.05, 0.15) if self.chance(0.7) else self.between(0, 1)
            return colorsys.hsv_to_rgb(hue, self.between(0, 0.15), self.between(0.72, 0.97))
        hue, saturation, value = self.rng.random(3)
        return colorsys.hsv_to_rgb(hue, 0.85 * saturation**2.5, 0.1 + 0.8 * value)

    def paint(self, pale: float = 0.3) -> Array:
        """A plain material."""
        return material(self.colour(pale), gloss=self.between(0, 1) ** 3)

    def finish(self, surface: str) -> Array:
        """A material for a floor, wall, ceiling, board, fabric, sheet or goods."""
        kind = self.one_of([k for k, weight in _FINISHES[surface].items() for _ in range(weight)])
        pale = {"wall": 0.65, "ceiling": 0.8, "board": 0.45}.get(surface, 0.2)
        colour = self.colour(pale) if kind in _TINTED else (self.between(0.7, 1.05),) * 3
        texture = -1 if kind == "plain" else self.textures.pick(self.rng, kind)
        gloss = self.between(0, 1) ** 2.5 if surface in ("floor", "board") else 0.03
        return material(colour, texture, 0.8 * 4 ** self.between(0, 1), gloss)

    def print(self, glow: float = 0.0) -> Array:
        """A picture, poster or screen."""
        kind = self.one_of(["picture", "poster", "any"])
        return material((1, 1, 1), self.textures.pick(self.rng, kind), glow=glow)

    def model(self, role: str, share: float = 0.75) -> Mesh | None:
        """With the probability `share`, a catalog model, in new proportions and often colours."""
        if role not in self.catalog.models or not self.chance(share):
            return None
        scale = self.between(0.9, 1.1) * self.rng.uniform(0.93, 1.07, 3)
        mesh = self.one_of(self.catalog.models[role]).placed(0, 0, scale=scale)
        if role not in ("person", "plant") and self.chance(0.55):
            paints = mesh.vertices[:, meshes.MATERIAL]
            fingerprint = paints @ np.arange(1, paints.shape[1] + 1)
            fresh = self.finish("fabric" if role in ("sofa", "bed", "chair") else "board")
            paints[fingerprint == self.one_of(fingerprint.tolist())] = fresh
        return mesh
