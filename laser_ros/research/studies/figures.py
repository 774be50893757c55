"""The studies' results, as tables and as plots."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from laser_ros.research.studies.run import KIND, MODELS, RETRIEVAL
from laser_ros.research.studies.trials import CELL, FIELD, FURNITURE, MAIN, NOISE, TILT, Result

_SWEEPS = NOISE, CELL, TILT, FURNITURE, FIELD


def tables(results: Sequence[Result]) -> Iterator[str]:
    """Markdown lines. Medians are over all queries, the wrong ones too."""
    for study in (MAIN, KIND, *_SWEEPS, MODELS):
        yield f"\n| {study} | | Queries | Within 1 m | Median cm | Median ° | CPU ms |"
        yield "|---" * 7 + "|"
        for (series, level), group in _groups(results, study).items():
            metres, degrees = np.median([(each.metres, each.degrees) for each in group], axis=0)
            seconds = [each.cpu_s for each in group if each.cpu_s]
            cost = f"{1e3 * np.median(seconds):.0f}" if seconds else ""
            figures = f"{_recall(group):.1f} | {100 * metres:.1f} | {degrees:.2f} | {cost}"
            yield f"| {level} | {series} | {len(group)} | {figures} |"
    found = [each.floor == each.level for each in results if each.study == RETRIEVAL]
    yield f"\nThe right map among {len(found)}, from one panorama: {100 * np.mean(found):.1f}%"


def plot(results: Sequence[Result], path: Path) -> None:
    """One panel for each study."""
    figure = Figure(figsize=(14, 6.6), layout="constrained")
    *sweeps, baselines, errors, retrieval = figure.subplots(2, 4).flat
    for axes, study in zip(sweeps, _SWEEPS, strict=True):
        groups = _groups(results, study)
        for name in dict.fromkeys(series for series, _ in groups):
            points = [(x, _recall(group)) for (each, x), group in groups.items() if each == name]
            axes.plot(*zip(*points, strict=True), "o-", color=_colour(name), label=name)
        axes.set(xlabel=study, ylabel="Within 1 m (%)", ylim=(0, 103))
        axes.legend(loc="lower left")
    _plot_baselines(baselines, results)
    _plot_errors(errors, results)
    chosen = [(each.level, each.floor) for each in results if each.study == RETRIEVAL]
    retrieval.plot(*zip(*chosen, strict=True), ".", markersize=3)
    retrieval.set(xlabel="A panorama's own map", ylabel="The map that was chosen")
    figure.savefig(path, dpi=80)


def _plot_baselines(axes: Axes, results: Sequence[Result]) -> None:
    groups = _groups(results, MAIN)
    names = [f"{series}: {level}" for series, level in groups]
    colours = [_colour(series) for series, _ in groups]
    axes.barh(range(len(names)), list(map(_recall, groups.values())), color=colours, alpha=0.4)
    for row, name in enumerate(names):
        axes.text(1, row, name, va="center", fontsize=9)
    axes.set(xlabel="Within 1 m (%)", xlim=(0, 100), yticks=[])


def _plot_errors(axes: Axes, results: Sequence[Result]) -> None:
    """Among the answers in the right mode, in fifths by their prediction."""
    for (series, level), group in _groups(results, MAIN).items():
        pairs = sorted((each.predicted_m or 0, each.metres) for each in group if each.metres <= 1)
        if level == "labels" and len(pairs) >= 5:
            fifths = np.array_split(np.array(pairs) ** 2, 5)
            centimetres = [100 * np.sqrt(part.mean(axis=0)) for part in fifths]
            axes.plot(*np.transpose(centimetres), "o-", color=_colour(series), label=series)
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8, label="honest")
    axes.set(xlabel="Predicted error (cm, rms)", ylabel="Real error (cm, rms)")
    axes.legend()


def _groups(results: Sequence[Result], study: str) -> dict[tuple[str, float | str], list[Result]]:
    groups = defaultdict(list)
    for result in results:
        if result.study == study:
            groups[result.series, result.level].append(result)
    return dict(sorted(groups.items()))


def _recall(group: Sequence[Result]) -> float:
    return 100 * float(np.mean([each.metres <= 1 for each in group]))


def _colour(series: str) -> str:
    return "C1" if "image" in series else "C0"
