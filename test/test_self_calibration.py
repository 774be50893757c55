"""A camera that is not where TF says, with the model that ships."""

from dataclasses import replace

import numpy as np
import pytest

from laser_ros import planar
from laser_ros.evaluation.outcomes import compare
from laser_ros.laser.verticals import pitch_error
from laser_ros.laser.view import view_of
from laser_ros.localizer import Localizer
from laser_ros.research.simulation.cameras import SimulatedCamera
from laser_ros.research.simulation.driving import simulate_drive
from laser_ros.settings import Settings
from support import rigid


@pytest.fixture(scope="module")
def drive(studio):
    return simulate_drive(
        studio, np.random.default_rng(2), "home", "lidar", SimulatedCamera(90, 0.6), 60
    )


@pytest.fixture(scope="module")
def wrong(drive):
    """TF has it a fifth too low, 3° too far down and 5° too far left. Odometry is exact."""
    mounting = rigid(pitch=np.radians(3), yaw=np.radians(5)) @ drive.frames[0].base_from_camera
    mounting[:3, 3] = drive.frames[0].base_from_camera[:3, 3] * 0.8
    return [
        replace(frame, base_from_camera=mounting, odom_from_base=planar.to_matrix(pose))
        for frame, pose in zip(drive.frames, drive.truth, strict=True)
    ]


@pytest.fixture(scope="module")
def calibrated(drive, wrong, model):
    localizer = Localizer(drive.occupancy, model, Settings(0, 0.01, 0.01))
    return localizer, list(map(localizer.update, wrong))


def test_the_offsets_are_found_used_and_named(drive, calibrated):
    estimates = calibrated[1]
    known, true = estimates[-1].calibration, [-np.log(0.8), np.radians(3), np.radians(-5), 0]
    assert (np.abs(known.offsets - true) < (0.09, 0.02, 0.05, 0.06)).all()
    assert all(word in " ".join(known.findings()) for word in ("higher", "further up", "right"))
    outcomes = list(map(compare, estimates, drive.truth))
    assert all(each.right for each in outcomes if each.localized)
    assert np.median([each.metres for each in outcomes[-15:]]) < 0.15
    assert np.median([each.degrees for each in outcomes[-15:]]) < 3.5


def test_they_outlast_a_restart_unless_tf_has_changed(drive, wrong, calibrated, model):
    prior = calibrated[0].last_fix()
    for frame, share in (wrong[-1], 1), (drive.frames[-1], 0):
        (localizer := Localizer(drive.occupancy, model)).reset(prior)
        offsets = localizer.update(frame).calibration.offsets
        assert offsets[2] == pytest.approx(share * prior.calibration.offsets[2], abs=0.02)


def test_two_cameras_are_not_calibrated_as_one(drive, model):
    localizer, (first, second) = Localizer(drive.occupancy, model), drive.frames[:2]
    backwards = planar.to_matrix(np.array([0, 0, np.pi])) @ first.base_from_camera
    assert localizer.update(first).calibration
    assert not localizer.update(replace(second, base_from_camera=backwards)).calibration


@pytest.mark.parametrize("degrees", [-4, 0, 3])
def test_upright_edges_show_the_pitch(drive, degrees):
    seen = [view_of(frame)[:2] for frame in drive.frames[::6]]
    errors = [pitch_error(p, replace(v, pitch=-np.radians(degrees))) for p, v in seen]
    assert np.degrees(np.median([each[0] for each in errors if each])) == pytest.approx(
        degrees, abs=0.7
    )
    assert pitch_error(np.zeros_like(seen[0][0]), seen[0][1]) is None


def test_a_correction_never_makes_a_camera_unusable(drive, calibrated, model):
    frame, prior = drive.frames[0], calibrated[0].last_fix()
    mounting = rigid(z=2.3) @ frame.base_from_camera
    known = replace(prior.calibration, offsets=np.array([0.5, 0, 0, 0]), base_from_camera=mounting)
    (localizer := Localizer(drive.occupancy, model)).reset(replace(prior, calibration=known))
    assert not localizer.update(replace(frame, base_from_camera=mounting)).faults
