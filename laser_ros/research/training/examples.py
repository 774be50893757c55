"""Training examples: views of one generated building, with the rays that each should predict."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from laser_ros import planar
from laser_ros.arrays import Array
from laser_ros.files import replacing
from laser_ros.laser.image_branch import DEPTH_GRID
from laser_ros.laser.labels import true_codes
from laser_ros.laser.view import HEIGHT, WIDTH, View
from laser_ros.maps.rays import RayCaster
from laser_ros.research.simulation.building import Building
from laser_ros.research.simulation.cameras import SimulatedCamera, random_camera
from laser_ros.research.simulation.mapping import make_map
from laser_ros.research.simulation.optics import degrade
from laser_ros.research.simulation.studio import Studio

MAP_STYLES = "lidar", "lidar", "lidar", "depth", "depth", "traced", "plan", "semantic"
"""Each view is paired with a map in each of these styles. The semantic one is last."""
SHARES = (
    (0.15, 0.15, 0.15, 0.12, 0.12, 0.09, 0.22, 0),
    (0.26, 0.26, 0.26, 0.08, 0.08, 0.04, 0.02, 0),
    (0.07, 0.07, 0.07, 0.28, 0.28, 0.20, 0.03, 0),
    (0.01, 0.01, 0.01, 0.01, 0.01, 0.07, 0.88, 0),
    (0, 0, 0, 0, 0, 0, 0, 1),
)
"""Of those maps, in what is learned for each `MapKind` and for labels. A kind may be misread."""
NEGATIVES = 33
"""Wrong poses in each of three groups: all random, a random position, and a random heading."""


def write_examples(studio: Studio, rng: Generator, kind: str, count: int, path: Path) -> None:
    """Generate a building and write `count` examples from it.

    `codes` are [count, maps, ring, COLUMNS]. `negatives` are [count, 3 * NEGATIVES, COLUMNS], on
    the first map.
    """
    building = studio.build(rng, kind)
    poses, rigs, jpegs, depths = zip(*_photographs(studio, rng, building, count), strict=True)
    views = [_view(rig.miscalibrated(rng)) for rig in rigs]
    truth, bearings = np.array(poses), np.array([view.bearings for view in views])
    casters = [RayCaster(make_map(rng, building, style, truth[:, :2])) for style in MAP_STYLES]
    wrong = np.tile(truth[:, None, None], (1, 3, NEGATIVES, 1))
    wrong[:, :2, :, :2] = rng.choice(building.places(1.0), (count, 2, NEGATIVES))
    wrong[:, ::2, :, 2] = rng.uniform(-np.pi, np.pi, (count, 2, NEGATIVES))
    with replacing(path) as file:
        np.savez(
            file,
            jpegs=np.concatenate(jpegs),
            jpeg_ends=np.cumsum([len(jpeg) for jpeg in jpegs]),
            views=[view.vector for view in views],
            depth=np.array(depths, np.float16),
            codes=np.stack([true_codes(rng, caster, truth, bearings) for caster in casters], 1),
            negatives=casters[0].cast(wrong.reshape(count, -1, 3), bearings[:, None]),
        )


def _view(rig: SimulatedCamera) -> View:
    tangent = np.tan(np.radians(rig.field_of_view) / 2)
    pitch, roll = np.radians([rig.pitch, rig.roll])
    return View(tangent, tangent / rig.aspect, pitch, roll, rig.height_m)


def _photographs(
    studio: Studio, rng: Generator, building: Building, count: int
) -> list[tuple[Array, SimulatedCamera, Array, Array]]:
    """For each: the pose, the rig, a JPEG and the log ranges."""
    low_places, tall_places = building.places(0.6), building.places(1.95)
    taken: list[tuple[Array, SimulatedCamera, Array, Array]] = []
    while len(taken) < count:
        rig = random_camera(rng)
        place = rng.choice(low_places if rig.height_m < 0.55 else tall_places)
        pose = np.array([*place, rng.uniform(-np.pi, np.pi)])
        studio.renderer.relight(rng)
        image, log_range = studio.renderer.draw(
            rig.camera(WIDTH, HEIGHT),
            planar.to_matrix(pose) @ rig.base_from_camera,
            rng.uniform(0.35, 0.6),
        )
        depth = cv2.resize(log_range, DEPTH_GRID[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        # Most close-ups of a wall teach nothing.
        if np.exp(depth[DEPTH_GRID[0] // 2].max()) > 1.3 or rng.random() < 0.35:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))]
            taken.append((pose, rig, cv2.imencode(".jpg", degrade(rng, image), quality)[1], depth))
    return taken
