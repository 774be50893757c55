"""The settings of a training run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of the model that ships."""

    buildings: int = 2600
    views_per_building: int = 96
    steps: int = 11000
    batch: int = 128
    """Pictures in a step, in each process."""
    learning_rate: float = 1.2e-3
    backbone_learning_rate: float = 4e-4
    seed: int = 0
    left_out: tuple[str, ...] = ()
    """Kinds of building that are not trained on, so that they can test what the model never saw."""
    verifier_buildings: int = 66
    """Of each kind, in which the model's verifier is fitted afterwards. With 0 it has none."""
