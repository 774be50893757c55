"""Everything that generating and drawing buildings needs, set up once."""

from pathlib import Path

from numpy.random import Generator

from laser_ros.simulation.building import Building, generate_building
from laser_ros.simulation.catalog import Catalog, load_catalog
from laser_ros.simulation.decorator import Decorator
from laser_ros.simulation.renderer import Renderer
from laser_ros.simulation.textures import Textures


class Studio:
    """A stock of furniture and textures, and a renderer."""

    def __init__(self, furniture: Path | None = None, size: tuple[int, int] = (560, 420)) -> None:
        """`furniture` is a packed catalog. Without one, all furniture is made of primitives."""
        self._catalog = load_catalog(furniture) if furniture else Catalog()
        self._textures = Textures(self._catalog.textures)
        self.renderer = Renderer(self._textures, size)

    def build(self, rng: Generator, kind: str) -> Building:
        """A new building with room to drive in, loaded into the renderer."""
        while True:
            building = generate_building(Decorator(rng, self._catalog, self._textures), kind)
            if (building.clearance_m(2.0) > 0.3).sum() > 2000:
                self.renderer.load(building)
                self.renderer.relight(rng)
                return building
