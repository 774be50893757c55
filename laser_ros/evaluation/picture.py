"""A picture of the posterior closing in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from laser_ros.arrays import Array
from laser_ros.estimate import Estimate, Posterior
from laser_ros.evaluation.validation import compare
from laser_ros.maps.occupancy import FREE, OCCUPIED
from laser_ros.simulation.driving import Drive

_PANELS = 4
_FAINTEST = 1e-6


def draw_convergence(
    drive: Drive, answers: Sequence[tuple[Estimate, Posterior]], path: Path
) -> None:
    """For a few frames from the first to the last: the image, above the posterior on the map."""
    figure = Figure((3.4 * _PANELS, 6.2), layout="constrained")
    panels = figure.subplots(2, _PANELS, height_ratios=(3, 4)).T
    shown = np.geomspace(1, len(answers), _PANELS).round().astype(int) - 1
    occupancy = drive.occupancy
    shades = np.select([occupancy.cells == FREE, occupancy.cells == OCCUPIED], [0.93, 0.1], np.nan)
    known = np.argwhere(~np.isnan(shades))[:, ::-1] * occupancy.resolution
    known = _placement(occupancy.map_from_grid).transform(known)
    for (above, below), index in zip(panels, shown, strict=True):
        (estimate, posterior), truth = answers[index], drive.truth[index]
        state = "localized" if estimate.localized else "searching"
        above.imshow(drive.frames[index].image)
        above.set_title(f"Frame {index + 1}: {state}, {compare(estimate, truth).metres:.2f} m off")
        _draw_grid(
            below,
            shades,
            occupancy.resolution,
            occupancy.map_from_grid,
            cmap="gray",
            vmin=0,
            vmax=1,
        )
        mass = np.ma.masked_less(posterior.probability.sum(axis=0), _FAINTEST)
        colours = {"cmap": "YlOrRd", "norm": LogNorm(_FAINTEST, 0.1), "alpha": 0.85}
        _draw_grid(below, mass, posterior.resolution, posterior.map_from_grid, **colours)
        below.plot(*drive.truth[: index + 1, :2].T, color="tab:blue", label="true path")
        below.plot(
            *truth[:2], "o", color="tab:blue", fillstyle="none", markersize=12, label="truth"
        )
        below.plot(*estimate.best.pose[:2], "k+", markersize=9, label="best guess")
        below.set_xlim(known[:, 0].min(), known[:, 0].max())
        below.set_ylim(known[:, 1].min(), known[:, 1].max())
        above.set_axis_off()
        below.set_axis_off()
    figure.colorbar(below.images[-1], ax=panels[:, 1], label="probability of each cell", shrink=0.8)
    figure.legend(*below.get_legend_handles_labels(), loc="lower center", ncol=3, frameon=False)
    figure.savefig(path, dpi=100)


def _placement(map_from_grid: Array) -> Affine2D:
    x, y, yaw = map_from_grid
    return Affine2D().rotate(yaw).translate(x, y)


def _draw_grid(
    axes: Axes, values: Array, resolution: float, map_from_grid: Array, **style: Any
) -> None:
    rows, columns = values.shape
    extent = 0, columns * resolution, 0, rows * resolution
    transform = _placement(map_from_grid) + axes.transData
    axes.imshow(values, origin="lower", extent=extent, transform=transform, **style)
