"""Looking everywhere: at every cell of a small map, and coarse to fine on a large one."""

import math

import torch

from laser_ros.belief.grid import Belief
from laser_ros.belief.measurement import GridScore
from laser_ros.maps.ray_table import HEADINGS

_CHUNK = 100_000


def search(prior: Belief, log_likelihood: GridScore, budget: int) -> Belief:
    """Weigh a belief, after sharing out its `elsewhere` among about `budget` cells."""
    lattice = prior.lattice
    chosen, rest = torch.ones(len(lattice), dtype=torch.bool, device=lattice.device), 0.0
    if len(lattice) > 2 * budget:
        delegates, block_of = lattice.blocks
        merits = torch.cat(
            [log_likelihood(part).logsumexp(dim=1) for part in delegates.split(_CHUNK)]
        )
        best = merits.topk(budget * len(merits) // len(lattice), sorted=False)[1]
        taken = torch.zeros_like(merits, dtype=torch.bool).index_fill_(0, best, True)
        chosen, others = taken[block_of], merits[~taken]
        rest = float(others.logsumexp(dim=0)) - math.log(len(others) * HEADINGS)
    prior = prior.widened(chosen)
    return prior.weighed(log_likelihood(prior.cells), rest)
