"""Everything that generating and drawing buildings needs, set up once."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numpy.random import Generator

from laser_ros.research.simulation.building import Building, generate_building
from laser_ros.research.simulation.catalog import Catalog, load_catalog, pack_catalog
from laser_ros.research.simulation.decorator import Decorator
from laser_ros.research.simulation.renderer import Renderer
from laser_ros.research.simulation.textures import Textures

_SIZE = 560, 420


class Studio:
    """A stock of furniture and textures, and a renderer."""

    def __init__(self, furniture: Path | None = None, size: tuple[int, int] = _SIZE) -> None:
        """`furniture` is a packed catalog. Without one, all furniture is made of primitives."""
        self._catalog = load_catalog(furniture) if furniture else Catalog()
        self._textures = Textures(self._catalog.textures)
        self.renderer = Renderer(self._textures, size)

    @classmethod
    def furnished(cls, libraries: Path | None, size: tuple[int, int] = _SIZE) -> "Studio":
        """With the furniture of a folder of .sh3f libraries, which takes a minute to read."""
        with packed(libraries) as furniture:
            return cls(furniture, size)

    def decorator(self, rng: Generator) -> Decorator:
        """Chooses from this stock."""
        return Decorator(rng, self._catalog, self._textures)

    def generate(self, rng: Generator, kind: str, repeats: bool = False) -> Building:
        """A new building with room to drive in."""
        while True:
            building = generate_building(self.decorator(rng), kind, repeats)
            if (building.clearance_m(2.0) > 0.3).sum() > 2000:
                return building

    def build(self, rng: Generator, kind: str, repeats: bool = False) -> Building:
        """The same, loaded into the renderer."""
        building = self.generate(rng, kind, repeats)
        self.renderer.load(building)
        self.renderer.relight(rng)
        return building


@contextmanager
def packed(libraries: Path | None) -> Iterator[Path | None]:
    """A catalog, for the time being, of a folder of .sh3f libraries."""
    with tempfile.TemporaryDirectory() as scratch:
        if libraries:
            pack_catalog(libraries, Path(scratch, "furniture.npz"))
        yield Path(scratch, "furniture.npz") if libraries else None
