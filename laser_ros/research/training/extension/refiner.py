"""Training the learned refinement."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from laser_ros import planar
from laser_ros.laser.extensions.parts import floor_for
from laser_ros.laser.extensions.refinement import REACH, Refiner, render
from laser_ros.laser.image_branch import FIT
from laser_ros.laser.likelihood import RayLikelihood
from laser_ros.laser.model import Model
from laser_ros.laser.ring import all_round, on_ring
from laser_ros.progress import Progress
from laser_ros.research.training.extension.examples import Example
from laser_ros.research.training.extension.optimization import optimize

_BATCH = 48


def add_refiner(model: Model, examples: Sequence[Example], steps: int, progress: Progress) -> None:
    """Train the refiner on rings rendered at wrong poses, for one view and for whole panoramas."""
    rng, refiner = np.random.default_rng(0), Refiner().to(model.device)
    features = model.codebooks.features()
    casters = [floor_for(model, example.occupancy).caster for example in examples]
    likelihoods = [RayLikelihood(model.codebooks, semantic) for semantic in (False, True)]
    expected = [
        [likelihood.expected_features(likelihood.tables(rings[FIT])) for rings in example.rings]
        for example in examples
        for likelihood in [likelihoods[example.semantic]]
    ]

    def draw() -> tuple[Tensor, Tensor, Tensor]:
        index, first = int(rng.integers(len(examples))), int(rng.integers(len(examples[0].eyes)))
        example, eye = examples[index], examples[index].eyes[first]
        seen = [first] if rng.random() < 0.5 else [first // 4 * 4 + i for i in range(4)]
        turns = example.eyes[:, 2] - eye[2]
        image = all_round([on_ring(expected[index][i], example.views[i], turns[i]) for i in seen])
        # Small offsets are the common ones in use.
        offset = rng.uniform(-1, 1, 3) * rng.random() ** 1.5
        start = planar.compose(eye, planar.invert(offset * REACH))
        return image, render(features, casters[index], start), torch.from_numpy(offset).to(image)

    def loss() -> Tensor:
        batch = [draw() for _ in range(_BATCH)]
        images, rendered, offsets = map(torch.stack, zip(*batch, strict=True))
        return functional.smooth_l1_loss(refiner(images, rendered), offsets, beta=0.02)

    turns = progress(range(steps), "Training the refiner")
    optimize(loss, {1e-3: list(refiner.parameters())}, turns, steps)
    model.refiner = refiner.requires_grad_(False)
