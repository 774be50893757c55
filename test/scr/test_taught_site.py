import shutil
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from laser_ros import planar
from laser_ros.belief.sharpening import mass_around, sharpen
from laser_ros.errors import LaserRosError
from laser_ros.estimate import Reason, Stage
from laser_ros.evaluation.outcomes import compare
from laser_ros.laser import storage
from laser_ros.localizer import Localizer
from laser_ros.maps.floor import Floor
from laser_ros.maps.loading import load_map
from laser_ros.maps.occupancy import FREE, OCCUPIED
from laser_ros.maps.rays import Label, RayCaster
from laser_ros.research.benchmarks.sites import site_table
from laser_ros.research.validation import validation_drive
from laser_ros.scr import relocalizer
from laser_ros.scr.repetition import repetition
from laser_ros.scr.site import SITE_FILE, load_site, load_site_or_model, save_site
from laser_ros.sensors.bags import read_frames
from laser_ros.sensors.tum import read_tum
from laser_ros.settings import DEFAULTS, Settings, SiteSettings, VerifierSettings
from laser_ros.teaching import teacher
from laser_ros.teaching.adaptation import LabelledViews
from laser_ros.teaching.budget import Budget
from support import DATA, needs_data, room


@pytest.fixture(scope="module")
def site(taught):
    return load_site(taught.folder, device="cpu")


def test_a_later_drive_is_placed_to_the_centimetre(taught, device, monkeypatch):
    monkeypatch.setattr(storage, "DEFAULT_MODEL", None)  # The site needs no model but its own.
    drive = taught.drives.second
    localizer = Localizer(drive.occupancy, load_site(taught.folder, device=device.type))
    estimates = list(map(localizer.update, drive.frames))
    outcomes = [
        compare(e, t)
        for e, t in zip(estimates, drive.truth, strict=True)
        if e.best.stage is Stage.LANDMARKS
    ]
    assert len(outcomes) >= 8
    assert all(outcome.localized and outcome.metres < 0.05 for outcome in outcomes)
    assert np.median([outcome.metres for outcome in outcomes]) < 0.012


def test_a_solution_sharpens_the_posterior_but_not_twice(taught, site, monkeypatch):
    drive, rng, shares = taught.drives.first, np.random.default_rng(0), []
    frame = replace(drive.frames[20], odom_from_base=np.eye(4))

    def weakly(belief, floor, findings, base_from_eye):
        """A certain solution would leave nothing to sharpen a second time."""
        shares.append(mass_around(belief, floor, planar.compose(findings[0].pose, base_from_eye)))
        return sharpen(belief, floor, [replace(findings[0], odds=1.0)], base_from_eye)

    monkeypatch.setattr(relocalizer, "sharpen", weakly)
    peaks = []
    for loaded, repeats in ((site.model, 1), (site, 1), (site, 4)):
        localizer = Localizer(drive.occupancy, loaded)
        for _ in range(repeats):
            # Odometry that trembles keeps the last answer from being simply repeated.
            trembled = planar.to_matrix(rng.choice([-1, 1], 3) * 0.002 * (1 + len(shares)))
            localizer.update(replace(frame, odom_from_base=trembled))
        peaks.append(localizer.posterior().probability.max())
    assert shares == pytest.approx([shares[0]] * 5, rel=1e-3)
    assert peaks[0] < peaks[1] == pytest.approx(peaks[2], rel=1e-3)


def test_a_solution_that_the_map_contradicts_is_no_fix(taught, site):
    drive = taught.drives.first
    strict = Settings(verifier=VerifierSettings(contradiction=10))
    usual, doubted = (
        Localizer(drive.occupancy, site, each).update(drive.frames[20])
        for each in (DEFAULTS, strict)
    )
    assert usual.best.stage is doubted.best.stage is Stage.LANDMARKS
    assert (usual.reason, doubted.reason) == (None, Reason.POOR_FIT)


def test_another_building_and_a_black_image_get_no_fix(taught, site, studio):
    localizer = Localizer(taught.drives.first.occupancy, site)
    frames = validation_drive(studio, "lab", 0, seed=7).frames[::2]
    for frame in [*frames, replace(frames[-1], image=0 * frames[-1].image)]:
        estimate = localizer.update(frame)
        assert (estimate.localized, estimate.best.stage) == (False, Stage.LASER)


def test_an_interrupted_run_keeps_the_old_site_and_resumes(taught):
    assert taught.meanwhile == b"an older site"
    for step, times in {
        "Finding keypoints": 1,
        "Training round 1 of 2": 1,
        "Training round 2 of 2": 2,
    }.items():
        assert taught.steps.count(step) == times
    assert sorted(path.name for path in taught.folder.iterdir()) == [
        "coverage.png",
        "report.txt",
        SITE_FILE,
    ]


def test_the_report_gives_held_back_errors_and_advice(taught):
    report = (taught.folder / "report.txt").read_text("utf-8")
    assert "4 of 4 verified by landmarks, 4 within 5 cm" in report
    assert "Drive through the" in report
    assert cv2.imread(str(taught.folder / "coverage.png")).std() > 10


def test_the_image_branch_is_adapted_and_the_rest_of_laser_is_not(site, model):
    changed = {
        name.partition(".")[0]
        for name, weights in model.state_dict().items()
        if not torch.equal(weights, site.model.state_dict()[name])
    }
    assert changed == {"image_branch"}


def test_the_benchmark_runs_the_peer_on_the_same_frames(taught, site):
    drive = taught.drives.second
    truth = np.column_stack([[frame.stamp_ns / 1e9 for frame in drive.frames], drive.truth])
    _, *rows = site_table(drive.occupancy, site, drive.frames[:5], truth)
    within_25_cm = {row.split("|")[1].strip(): float(row.split("|")[4]) for row in rows}
    assert set(within_25_cm) == {"laser_ros", "scene coordinates alone", "SIFT peer"}
    assert min(within_25_cm.values()) >= 60


def test_another_map_is_refused_with_the_reason(taught, site):
    own = taught.drives.first.occupancy
    edited = own.cells.copy()
    edited[0, 0] = OCCUPIED
    for change, reason in [
        ({"cells": own.cells[1:]}, "cells, not"),
        ({"resolution": 0.1}, "cells of 0.05 m, not 0.1"),
        ({"map_from_grid": own.map_from_grid + np.array([0, 0.5, 0])}, "the origin"),
        ({"cells": edited}, "other obstacles"),
    ]:
        with pytest.raises(LaserRosError, match=reason):
            Localizer(replace(own, **change), site)
    # A topic carries the resolution in single precision.
    assert site.floor_among([replace(own, resolution=float(np.float32(own.resolution)))]) == 0


def test_a_folder_without_a_whole_site_is_named(taught, tmp_path):
    def refusal():
        with pytest.raises(LaserRosError) as error:
            load_site(tmp_path)
        return str(error.value)

    assert "holds no site" in refusal()
    (tmp_path / SITE_FILE).write_bytes((taught.folder / SITE_FILE).read_bytes()[:-100])
    assert "truncated" in refusal()
    shutil.copy(storage.DEFAULT_MODEL, tmp_path / SITE_FILE)
    assert "not a whole site" in refusal()
    storage.write_tensors(tmp_path / SITE_FILE, {}, {"laser_ros_site_format": "3"})
    assert "upgrade" in refusal()
    with pytest.raises(LaserRosError, match="its own model"):
        load_site_or_model(taught.folder, storage.DEFAULT_MODEL, None, None)


@pytest.mark.parametrize("flaw", ["labels", "grey 205"])
def test_teaching_casts_its_labels_on_the_floor_that_is_searched(model, monkeypatch, flaw):
    cells, unmapped, labels = room().cells.copy(), None, None
    if flaw == "labels":
        cells[2:-2, 40], labels = FREE, np.zeros(cells.shape, np.uint8)
        labels[2:-2, 40] = Label.DOOR
    else:
        cells[:, 60:], unmapped = FREE, np.zeros(cells.shape, bool)
        unmapped[:, 60:] = True
    occupancy = replace(room(), cells=cells, labels=labels, unmapped=unmapped)
    ray, codes = (np.array([1.8, 1.5, 0]), np.zeros(1)), []
    monkeypatch.setattr(LabelledViews, "of", lambda caster, *_: codes.append(caster.cast(*ray)[0]))
    monkeypatch.setattr(teacher, "adapt", lambda *_: {})
    teacher.Teacher.adapt_model(
        SimpleNamespace(
            _model=model,
            _step=lambda name, kind, work: work(),
            _progress=lambda items, name: items,
            _spread=lambda count: [],
            _view_features=print,
            _budget=Budget(),
            held_back=[],
            structure=SimpleNamespace(poses_6d=np.zeros((1, 6))),
        ),
        occupancy,
    )
    assert codes == [Floor(occupancy).caster.cast(*ray)[0]] * 2
    assert codes[0] != RayCaster(occupancy).cast(*ray)[0]


def test_landmarks_that_may_be_a_copys_must_pass_the_learned_odds(taught, site):
    drive, strict = taught.drives.first, Settings(verifier=VerifierSettings(site_odds=1e30))
    for share, reason in (0.0, None), (0.5, Reason.AMBIGUOUS):
        localizer = Localizer(drive.occupancy, replace(site, repetition=np.array([share])), strict)
        estimate = localizer.update(drive.frames[20])
        assert (estimate.best.stage, estimate.reason) == (Stage.LANDMARKS, reason)


def test_a_site_that_holds_everything_twice_repeats(site):
    own, shift = site.landmarks, np.array([30.0, 5, 0])
    twice = {
        name: np.concatenate([getattr(own, name)] * 2)
        for name in ("covariances", "sights", "descriptors")
    }
    points, owners = (
        np.vstack([own.points, own.points + shift]),
        np.append(own.owners, own.owners + len(own.points)),
    )
    assert repetition(replace(own, points=points, owners=owners, **twice)) > 0.8
    shuffled = np.random.default_rng(0).permutation(own.descriptors)
    assert repetition(replace(own, descriptors=shuffled)) == 0


@needs_data
def test_a_site_of_format_1_opens_and_keeps_its_precision(tmp_path):
    folder, stored = (
        DATA / "lounge_revisit",
        load_site(DATA / "stored" / "site-format-1", device="cpu"),
    )
    save_site(stored, tmp_path)
    again = load_site(tmp_path, device="cpu")
    assert stored.repetition == again.repetition == 0 and not again.model.tells_kinds
    localizer, outcomes = Localizer(load_map(folder / "map.yaml"), again), []
    truth = read_tum(folder / "query_truth.tum")[::6, 1:]
    for frame, pose in zip(list(read_frames(folder / "query"))[::6], truth, strict=True):
        localizer.reset()
        outcomes.append(compare(localizer.update(frame), pose))
    assert sum(each.localized and each.within(0.25, 5) for each in outcomes) >= 10
    assert np.median([each.metres for each in outcomes]) < 0.04


def test_scene_coordinates_alone_give_no_pose_in_a_site_that_repeats(taught, site):
    drive, blind = taught.drives.first, Settings(site=SiteSettings(least_landmarks=10**6))
    for share, stage in (0.0, Stage.SCR), (0.5, Stage.LASER):
        localizer = Localizer(drive.occupancy, replace(site, repetition=np.array([share])), blind)
        assert localizer.update(drive.frames[20]).best.stage is stage
