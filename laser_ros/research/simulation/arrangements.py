"""Furniture that goes together, and what each use of a room holds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from laser_ros.research.simulation import furniture
from laser_ros.research.simulation.decorator import Decorator
from laser_ros.research.simulation.meshes import Mesh

Arrangement = Callable[[Decorator], list[Mesh]]
"""Makes pieces about the origin, facing -y. Each may have moved since the map was made."""


def _cluttered(d: Decorator, piece: Mesh) -> list[Mesh]:
    width, depth, height = piece.size
    spots = d.rng.uniform(-0.35, 0.35, (d.rng.integers(0, 2 + int(2 * width)), 2)) * (width, depth)
    return [
        piece,
        *(furniture.small_thing(d).placed(x, y, height, d.between(0, 7)) for x, y in spots),
    ]


def _seated(d: Decorator, seat: Mesh, x: float, y: float, yaw: float) -> Mesh:
    return seat.placed(
        x + d.between(-0.08, 0.08), y + d.between(-0.1, 0.1), 0, d.rng.normal(yaw, 0.2)
    )


def _dining(d: Decorator) -> list[Mesh]:
    table, chair = furniture.table(d), furniture.chair(d)
    (width, depth, _), out = table.size, d.between(-0.05, 0.25)
    count = max(1, int(width / 0.62))
    places = [
        (((i + 0.5) / count - 0.5) * width, side * (depth / 2 + out), np.pi * (side < 0))
        for i in range(count)
        for side in (-1, 1)
    ]
    if d.chance(0.5):
        places += [(side * (width / 2 + out), 0, -side * np.pi / 2) for side in (-1, 1)]
    return _cluttered(d, table) + [_seated(d, chair, *at) for at in places if d.chance(0.9)]


def _sitting(d: Decorator) -> list[Mesh]:
    sofa, table = furniture.sofa(d), furniture.plain_table(d, d.between(0.6, 1.3), 0.6, 0.42)
    pieces = [sofa.placed(0, sofa.size[1] / 2 + 0.6), *_cluttered(d, table)]
    if d.chance(0.5):
        other = furniture.sofa(d)
        pieces.append(other.placed(sofa.size[0] / 2 + other.size[1] / 2, -0.3, 0, -np.pi / 2))
    return pieces


def _workplace(d: Decorator) -> list[Mesh]:
    desk = furniture.desk(d)
    _, depth, height = desk.size
    chair = _seated(d, furniture.chair(d), 0, -depth / 2 - 0.15, np.pi)
    return [*_cluttered(d, desk), furniture.monitor(d).placed(0, depth / 4, height), chair]


def _counter(d: Decorator) -> list[Mesh]:
    width = d.between(1.2, 4.5)
    pieces = _cluttered(d, furniture.cabinet(d, width, d.between(0.6, 0.8), d.between(0.85, 1.05)))
    if d.chance(0.5):
        pieces.append(furniture.cabinet(d, width, 0.35, 0.7).placed(0, 0.13, 1.45))
    return pieces


def _shop_shelves(d: Decorator) -> list[Mesh]:
    bays = int(d.rng.integers(2, 7))
    return [
        furniture.shelving(d, bays, d.between(0.8, 1.3), d.between(0.4, 0.9), d.between(1.3, 2.4))
    ]


def _racking(d: Decorator) -> list[Mesh]:
    bays = int(d.rng.integers(1, 6))
    return [furniture.shelving(d, bays, d.between(1.8, 3), d.between(0.9, 1.4), d.between(2.2, 7))]


def _alone(piece: Callable[[Decorator], Mesh]) -> Arrangement:
    return lambda d: [piece(d)]


def _from_catalog(role: str) -> Arrangement:
    return lambda d: [d.model(role, 1) or furniture.machine(d)]


def _storage(d: Decorator) -> list[Mesh]:
    return _cluttered(d, furniture.storage(d))


_sofa, _bed, _chair = _alone(furniture.sofa), _alone(furniture.bed), _alone(furniture.chair)
_plant, _oddment = _alone(furniture.plant), _alone(furniture.oddment)
_pallet, _machine = _alone(furniture.pallet), _alone(furniture.machine)
_partition, _small = _alone(furniture.partition), _alone(furniture.small_thing)
_appliance, _vehicle = _from_catalog("kitchen"), _from_catalog("vehicle")


@dataclass(frozen=True)
class Use:
    """What a room holds. The first along the walls is placed first."""

    along_walls: tuple[Arrangement, ...]
    in_the_open: tuple[Arrangement, ...] = (_oddment, _small)
    in_rows: tuple[Arrangement, ...] = ()


USES = {
    "living": Use(
        (_sofa, _storage, _storage, _sitting, _plant, _oddment, _counter),
        (_sitting, _dining, _dining, _sofa, _oddment, _small, _partition, _plant),
    ),
    "bedroom": Use((_bed, _storage, _storage, _workplace, _chair, _oddment, _plant)),
    "kitchen": Use(
        (_counter, _counter, _appliance, _storage, _oddment), (_dining, _dining, _counter)
    ),
    "bathroom": Use((_from_catalog("bathroom"),) * 3 + (_storage,), (_small,)),
    "office": Use(
        (_workplace, _workplace, _storage, _plant, _oddment, _sofa),
        (_workplace, _dining, _partition, _oddment, _chair),
        (_workplace,),
    ),
    "canteen": Use(
        (_counter, _plant, _sofa, _appliance, _storage, _dining),
        (_dining, _dining, _dining, _sitting, _plant, _partition),
        (_dining,),
    ),
    "lobby": Use(
        (_sofa, _plant, _chair, _oddment, _machine), (_sitting, _counter, _plant, _partition)
    ),
    "lab": Use(
        (_counter, _machine, _workplace, _storage, _shop_shelves, _oddment),
        (_machine, _workplace, _oddment, _chair, _dining),
        (_counter, _workplace, _machine),
    ),
    "ward": Use((_bed, _bed, _machine, _chair, _storage, _oddment), (_oddment, _partition, _chair)),
    "shop": Use(
        (_shop_shelves, _shop_shelves, _counter, _storage, _appliance),
        (_counter, _pallet, _oddment, _shop_shelves),
        (_shop_shelves,),
    ),
    "store": Use(
        (_racking, _pallet, _shop_shelves, _machine, _oddment),
        (_pallet, _pallet, _pallet, _vehicle, _oddment, _machine),
        (_racking, _racking, _racking, _pallet),
    ),
    "hall": Use(
        (_machine, _pallet, _storage, _counter, _sofa, _oddment, _racking),
        (_machine, _pallet, _vehicle, _partition, _oddment, _dining),
    ),
    "corridor": Use((_oddment, _plant, _chair, _storage, _small), (_small,)),
}
