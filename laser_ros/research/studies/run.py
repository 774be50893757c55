"""All the studies, in one pass over the buildings."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from laser_ros.belief.filter import State
from laser_ros.belief.fit import Fit
from laser_ros.estimate import Hypothesis
from laser_ros.laser.model import Model
from laser_ros.localizer import Localizer
from laser_ros.progress import Progress
from laser_ros.research.simulation.layout import KINDS
from laser_ros.research.studies.trials import PANORAMA, Result, answer, both, trials
from laser_ros.research.studies.visits import Visit

KIND, MODELS, RETRIEVAL = "Other kinds of building", "Models", "Map retrieval"
Visitor = Callable[[str, int, bool], Visit]
"""Takes a kind of building, its number, and whether to take the sweeps' pictures too."""
_SWEPT_EVERY, _COMPARED_EVERY, _OTHERS_EVERY = 3, 7, 33


class _Unfitted(Localizer):
    """Reports the pose from before the continuous fit."""

    def _fit(self, mode: Hypothesis, state: State) -> Fit:
        return replace(super()._fit(mode, state), hypothesis=mode)


def run_studies(
    models: Mapping[str, Model], visitor: Visitor, homes: int, progress: Progress
) -> Iterator[Result]:
    """The first model goes through all studies, and the others are set beside it."""
    model, visits = next(iter(models.values())), []
    for index in progress(range(homes), "Studying buildings"):
        visit = visitor("home", index, index % _SWEPT_EVERY == 0)
        yield from trials(model, visit, np.random.default_rng(index))
        if index % _COMPARED_EVERY == 0:
            yield from compare_models(models, visit)
        visits.append(replace(visit, panoramas=visit.panoramas[:1], variations={}))
        if index % _OTHERS_EVERY == _OTHERS_EVERY - 1:
            for kind in list(KINDS)[1:]:
                yield from in_another_kind(
                    model, visitor(kind, index // _OTHERS_EVERY, False), kind
                )
    yield from retrieve(model, visits, progress)


def in_another_kind(model: Model, visit: Visit, kind: str) -> Iterator[Result]:
    """With labels."""
    localizer = Localizer(visit.plan, model)
    for truth, panorama in zip(visit.truth, visit.panoramas, strict=True):
        yield from both(localizer, panorama, truth, KIND, kind)


def compare_models(models: Mapping[str, Model], visit: Visit) -> Iterator[Result]:
    """With and without the fit. The time leaves out the network, whose answers are remembered."""
    for name, model in models.items():
        unfitted, fitted = _Unfitted(visit.plan, model), Localizer(visit.plan, model)
        for truth, panorama in zip(visit.truth, visit.panoramas, strict=True):
            yield from both(unfitted, panorama, truth, MODELS, f"{name}, before the fit")
            started_s = time.process_time()
            results = both(fitted, panorama, truth, MODELS, name)
            seconds = (time.process_time() - started_s) / len(results)
            yield from (replace(result, cpu_s=seconds) for result in results)


def retrieve(model: Model, visits: Sequence[Visit], progress: Progress) -> Iterator[Result]:
    """One panorama of each building, with all the plans as floors of one localizer."""
    localizer = Localizer([visit.plan for visit in visits], model)
    for index in progress(range(len(visits)), "Retrieving maps"):
        visit = visits[index]
        yield answer(localizer, visit.panoramas[:1], visit.truth[0], RETRIEVAL, index, PANORAMA)
