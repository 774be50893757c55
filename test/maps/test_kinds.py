from dataclasses import replace

import numpy as np

from laser_ros.maps.atlas import Atlas
from laser_ros.maps.floor import Floor
from laser_ros.maps.kinds import MapKind
from laser_ros.research.simulation.mapping import make_map
from lidar import floor_of


def test_a_plan_is_told_from_a_robots_map_of_the_same_building(studio):
    rng = np.random.default_rng(3)
    building = studio.generate(rng, "office")
    visited = rng.choice(building.places(0.6), 100)
    plan, lidar, traced = (
        Floor(make_map(rng, building, s, visited)) for s in ("plan", "lidar", "traced")
    )
    assert (plan.kind, traced.kind) == (MapKind.PLAN, MapKind.BAND)
    assert {lidar.kind, Atlas([lidar, traced], "cpu").kind} <= {MapKind.SLICE, MapKind.BAND}
    assert [Atlas(each, "cpu").kind for each in ([plan, plan], [plan, lidar])] == [
        MapKind.PLAN,
        MapKind.ANY,
    ]


def test_racks_that_are_drawn_as_clean_boxes_make_no_plan():
    hall = floor_of([(0.5, 0.5, 30, 24)], [(x, 4, x + 1.5, 20) for x in range(4, 28, 5)])
    assert Floor(hall).kind is not MapKind.PLAN


def test_a_scrap_of_map_has_a_kind_too():
    scrap = replace(floor_of([(0.5, 0.5, 1, 1)]), cells=np.zeros((2, 2), np.int8))
    assert np.isfinite(Floor(scrap).kind_features).all()
