import numpy as np
import pytest
import torch

from laser_ros import planar
from laser_ros.errors import LaserRosError
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.scr.projection import map_from_camera, project
from laser_ros.sensors.frame import Frame
from laser_ros.teaching.adjustment import reconstruct
from laser_ros.teaching.keyframes import Keyframes
from laser_ros.teaching.survey import find_correspondences, landmarks_of, misplaced
from laser_ros.teaching.tracks import Correspondences, partner_frames
from support import CAMERA

COUNT = 60
ANGLES = np.linspace(0, 2 * np.pi, COUNT, endpoint=False)
TRUTH = np.column_stack([2 * np.cos(ANGLES), 2 * np.sin(ANGLES), ANGLES + np.pi / 2])
MOUNTINGS = np.tile(SimulatedCamera(90, 0.5).base_from_camera, (COUNT, 1, 1))


def quietly(items, _):
    return items


def circuit(rng):
    """A drive round a round room, where a few of the matches are wrong."""
    around = rng.uniform(4, 6, 900) * np.exp(2j * np.pi * rng.random(900))
    points = np.column_stack([around.real, around.imag, rng.uniform(0, 2.5, 900)])
    rotations, centres = map_from_camera(np.pad(TRUTH, ((0, 0), (0, 3))), MOUNTINGS)
    rays = project((points - centres[:, None]) @ rotations)
    seen = (np.abs(rays) < 1).all(axis=2)
    number = seen.cumsum().reshape(seen.shape) - 1
    pairs = np.concatenate(
        [number[[i, j]][:, seen[i] & seen[j]].T for i, j in partner_frames(TRUTH)]
    )
    wrong = rng.random(len(pairs)) < 0.01
    pairs[wrong, 1] = np.minimum(pairs[wrong, 1] + 7, seen.sum() - 1)
    sigmas = np.full(seen.sum(), 0.0015)
    return Correspondences(
        rng.normal(rays[seen], 0.001), sigmas, np.zeros(0), np.nonzero(seen)[0], pairs
    )


def adjusted(correspondences, poses):
    structure = reconstruct(correspondences, poses, MOUNTINGS, quietly)
    return structure, np.hypot(*planar.difference(structure.poses_6d[:, :3], TRUTH)[:, :2].T)


def test_exact_poses_stay_where_they_are():
    structure, errors = adjusted(circuit(np.random.default_rng(0)), TRUTH)
    assert errors.max() < 0.003
    assert len(structure.points) > 600


def test_noisy_poses_are_mended_and_a_lost_one_is_rejected():
    rng = np.random.default_rng(1)
    correspondences, poses = circuit(rng), rng.normal(TRUTH, (0.03, 0.03, np.radians(1)))
    poses[20] += (0.7, 0.5, 0.5)
    structure, errors = adjusted(correspondences, poses)
    assert np.flatnonzero(misplaced(correspondences, structure)).tolist() == [20]
    assert np.median(errors) < 0.012
    assert 0.02 < structure.sigmas[0] < 0.045


@pytest.mark.parametrize("grey_levels", [1, 256], ids=["a covered lens", "only turning"])
def test_a_recording_without_landmarks_is_named(grey_levels):
    image = np.random.default_rng(0).integers(0, grey_levels, (48, 64, 3), np.uint8)
    frame = Frame(0, image, CAMERA, MOUNTINGS[0])
    keyframes = Keyframes.of((frame, np.array([0, 0, 0.1 * turn])) for turn in range(24))
    correspondences = find_correspondences(keyframes, np.arange(24), torch.device("cpu"), quietly)
    structure = reconstruct(correspondences, keyframes.poses, keyframes.mountings, quietly)
    with pytest.raises(LaserRosError, match="landmarks fit the poses"):
        landmarks_of(correspondences, structure, keyframes.mountings)
