"""The learned refinement and the per-point codebooks."""

import numpy as np
import pytest
import torch

from laser_ros import planar
from laser_ros.laser.extensions.point_codebooks import PointCodebooks
from laser_ros.laser.extensions.refinement import render
from laser_ros.laser.image_branch import FIT, SEARCH
from laser_ros.laser.likelihood import RayLikelihood
from laser_ros.laser.ring import all_round, on_ring
from laser_ros.laser.storage import load_model, read_tensors, save_model
from laser_ros.localizer import Localizer
from laser_ros.maps.rays import CODES, RayCaster
from laser_ros.research.studies import visits
from laser_ros.research.training.extension import examples as teaching
from laser_ros.research.training.extension import pointnet, refiner


@pytest.fixture(scope="module")
def trained(studio, model, tmp_path_factory):
    """A model with both parts, as read from its file, and what it was trained on."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teaching, "PLACES", 2)
        patch.setattr(refiner, "_BATCH", 16)
        torch.manual_seed(0)
        examples, extended = teaching.gather(model, studio, 0, 0), load_model(device="cpu")
        pointnet.add_point_codebooks(extended, examples, 10, 16, lambda items, name: items)
        refiner.add_refiner(extended, examples, 120, lambda items, name: items)
    path = tmp_path_factory.mktemp("extended") / "model.safetensors"
    save_model(extended, path, {})
    assert read_tensors(path)[1]["laser_ros_format"] == "3"
    return load_model(path, device="cpu"), examples[1]


def test_a_points_book_changes_nothing_else_about_its_rays(trained):
    model, example = trained
    plain, booked = (
        RayCaster(occupancy).cast(example.eyes, np.linspace(-3, 3, 50))
        for occupancy in (example.occupancy, model.codebooks.labelled(example.occupancy))
    )
    assert (booked % CODES == plain).all()
    assert (booked >= CODES).mean() > 0.9


def test_books_that_add_nothing_give_the_shared_likelihood(model, trained):
    books, ring = PointCodebooks().requires_grad_(False), trained[1].rings[0, FIT]
    books.load_state_dict(model.codebooks.state_dict(), strict=False)
    books.book_angles.zero_(), books.book_distances.zero_()
    shared, own = (RayLikelihood(each, True).tables(ring) for each in (model.codebooks, books))
    assert torch.allclose(own[:, 2 * CODES : 3 * CODES], shared, atol=0.01)


def test_the_search_has_one_feature_for_each_sixteenth_of_the_ring(trained):
    model, example = trained
    rings = model.codebooks.pooled(example.rings[0], example.views[0])
    segments = example.rings[0, SEARCH].view(4, 8, -1).mean(dim=1).repeat_interleave(8, dim=0)
    assert torch.allclose(rings[SEARCH], segments, atol=1e-4)


def test_the_refiner_moves_towards_the_truth_and_never_lowers_similarity(trained):
    model, example = trained
    likelihood, truth = RayLikelihood(model.codebooks, True), example.eyes[0]
    caster = RayCaster(model.codebooks.labelled(example.occupancy))
    expected = [
        likelihood.expected_features(likelihood.tables(ring)) for ring in example.rings[:4, FIT]
    ]
    turns = example.eyes[:, 2] - truth[2]
    image = all_round(list(map(on_ring, expected, example.views, turns)))
    starts = truth + np.random.default_rng(0).uniform(-0.2, 0.2, (20, 3))
    ends = np.array([model.refiner.refine(image, likelihood.features, caster, s) for s in starts])
    before, after = (np.abs(planar.difference(each, truth)).mean() for each in (starts, ends))
    assert after < 0.7 * before
    alike = [
        (image * render(likelihood.features, caster, p)).sum(dim=(1, 2)) for p in (starts, ends)
    ]
    assert (alike[1] >= alike[0]).all()


def test_an_extended_model_localizes(trained, studio, monkeypatch):
    monkeypatch.setattr(visits, "PLACES", 1)
    visit = visits.visit(studio, 1, "home", 0, varied=False)
    best = Localizer(visit.plan, trained[0]).update(visit.panoramas[0]).best
    assert planar.is_near(best.pose, visit.truth[0])
