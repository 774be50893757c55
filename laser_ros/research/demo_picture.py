"""A picture of the posterior closing in."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from laser_ros.estimate import Estimate, Posterior
from laser_ros.evaluation.outcomes import compare
from laser_ros.maps.drawing import draw_grid, draw_map
from laser_ros.research.simulation.driving import Drive

_PANELS = 4
_FAINTEST = 1e-6


def draw_convergence(
    drive: Drive, answers: Sequence[tuple[Estimate, Posterior]], path: Path
) -> None:
    """For a few frames from the first to the last: the image, above the posterior on the map."""
    figure = Figure((3.4 * _PANELS, 6.2), layout="constrained")
    panels = figure.subplots(2, _PANELS, height_ratios=(3, 4)).T
    shown = np.geomspace(1, len(answers), _PANELS).round().astype(int) - 1
    for (above, below), index in zip(panels, shown, strict=True):
        (estimate, posterior), truth = answers[index], drive.truth[index]
        state = "localized" if estimate.localized else "searching"
        above.imshow(drive.frames[index].image)
        above.set_title(f"Frame {index + 1}: {state}, {compare(estimate, truth).metres:.2f} m off")
        draw_map(below, drive.occupancy)
        mass = np.ma.masked_less(posterior.probability.sum(axis=0), _FAINTEST)
        colours = {"cmap": "YlOrRd", "norm": LogNorm(_FAINTEST, 0.1), "alpha": 0.85}
        draw_grid(below, mass, posterior.resolution, posterior.map_from_grid, **colours)
        below.plot(*drive.truth[: index + 1, :2].T, color="tab:blue", label="true path")
        below.plot(
            *truth[:2], "o", color="tab:blue", fillstyle="none", markersize=12, label="truth"
        )
        below.plot(*estimate.best.pose[:2], "k+", markersize=9, label="best guess")
        above.set_axis_off()
        below.set_axis_off()
    figure.colorbar(below.images[-1], ax=panels[:, 1], label="probability of each cell", shrink=0.8)
    figure.legend(*below.get_legend_handles_labels(), loc="lower center", ncol=3, frameon=False)
    figure.savefig(path, dpi=100)
