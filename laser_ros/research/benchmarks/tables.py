"""Timings, beside the baselines that they should beat, as the lines of Markdown tables."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from laser_ros.laser.extensions.parts import floor_for
from laser_ros.localizer import Localizer
from laser_ros.maps.ray_table import CELL_M, HEADINGS, render_rings
from laser_ros.research.benchmarks import baselines
from laser_ros.research.benchmarks.interfaces import Interfaces
from laser_ros.research.benchmarks.large_maps import search_beside
from laser_ros.research.benchmarks.stages import FILTER, NETWORK, SCORING, stage_seconds
from laser_ros.research.benchmarks.timing import in_turns
from laser_ros.research.benchmarks.whole_map import WholeMap
from laser_ros.research.benchmarks.workload import EPISODE, Workload
from laser_ros.scr.site import Site
from laser_ros.threads import thread_count

_MOST_DENSE_BYTES = 4 << 30
_PASS = "One eager fp32 pass of DINOv2-small"


class Benchmark:
    """Each table gathers rows for `comparisons`, which comes last."""

    def __init__(self, workload: Workload) -> None:
        self._workload, self._model = workload, workload.load()
        self._floor = floor_for(self._model, workload.occupancy)
        self._device = self._model.device
        self._turns = len(workload.frames)
        self._rows: list[str] = []

    def heading(self) -> Iterator[str]:
        """The machine and the map."""
        cuda, threads = self._device.type == "cuda", torch.get_num_threads()
        name = torch.cuda.get_device_name(self._device) if cuda else f"{threads} CPU threads"
        yield f"{len(self._floor.rings):,} cells at {HEADINGS} headings, and {self._turns} frames."
        yield f"On {name}. The network runs on {self._model.runtime().name}."

    @torch.inference_mode()
    def stages(self, site: Site | None = None) -> Iterator[str]:
        """The mean frame, and its parts."""
        workload, device, turns = self._workload, self._device, self._turns
        localizers = {"Untaught": Localizer(workload.occupancy, self._model)}
        if site:
            localizers["Taught"] = Localizer(workload.occupancy, site)
        players = [workload.player(localizer) for localizer in localizers.values()]
        (eager := baselines.eager_dinov2(workload.backbone, device))()
        *frames, eager_s = in_turns([*players, eager], turns, device).mean(axis=0)
        parts = [stage_seconds(play, turns, device) for play in players]
        yield _header("Stage", *localizers)
        for stage in parts[0]:
            if any(each[stage] for each in parts):
                yield _row(stage, *(_time(each[stage]) if each[stage] else "" for each in parts))

        for name, frame in zip(localizers, frames, strict=True):
            self._compare(f"A whole {name.lower()} frame", frame, _PASS, eager_s)
        rest = frames[0] * (1 - parts[0][NETWORK] / sum(parts[0].values()))
        self._compare("An untaught frame but for the network", rest, _PASS, eager_s)
        last = workload.frames[-1]
        parked = (replace(last, stamp_ns=last.stamp_ns + n) for n in range(1, 10))
        still = in_turns([lambda: localizers["Untaught"].update(next(parked))], 9, device)
        self._compare("A parked robot's frame", np.median(still), "A moving one's", frames[0])
        self._dense(parts[0][SCORING] + parts[0][FILTER])
        self._rendering()

    def interfaces(self) -> Iterator[str]:
        """The command and the node."""
        yield _header("Interface", "Time")
        with tempfile.TemporaryDirectory() as folder:
            interfaces = Interfaces(self._workload, Path(folder))
            yield _row("`laser-ros --help`", _time(interfaces.help()))
            first, every = interfaces.command()
            yield _row("`laser-ros localize`, a warm start and one image", _time(first))
            yield _row(f"`laser-ros localize`, the same and {self._turns - 1} more", _time(every))
            node = interfaces.node(self._model)
        yield _row("The node, from image to pose", _time(node[0]) if node else "not installed")
        if node:
            self._compare("The node's latency", node[0], "The library's", node[1])

    def large_maps(self, areas_m2: Sequence[float]) -> Iterator[str]:
        """A global search with each generated floor beside the map."""
        yield _header(
            *("Added floor", "Cells", "Cold start", "Warm start", "Mean frame", "Slowest frame"),
            *("Same pose", "Peak memory", "Scoring all cells"),
        )
        for area in areas_m2:
            search, name = search_beside(self._workload, area), f"{area:,.0f} m²"
            times = search.cold_start, search.warm_start, search.frame, search.slowest_frame
            yield _row(
                *(name, f"{search.cells:,}", *map(_time, times)),
                "yes" if search.same_pose else "no",
                f"{search.peak_bytes / 1e9:.2f} GB",
                _time(search.scoring) if search.scoring else "",
            )
            measure = f"Mean frame of a {EPISODE}-frame search, with {name} more"
            self._compare(measure, search.frame, "On the map alone", search.small_frame)

    def comparisons(self) -> Iterator[str]:
        """Each measure beside its baseline."""
        yield _header("Measure", "laser_ros", "Baseline", "Its figure", "Ratio")
        yield from self._rows

    def _dense(self, filtering_s: float) -> None:
        floor, device, cells = self._floor, self._device, len(self._floor.rings)
        whole = WholeMap(floor, self._model, self._workload.frames[0])
        dense_bytes = cells * baselines.DENSE_RING_BYTES
        occupancy = self._workload.occupancy
        extents = {
            "the whole map": np.ceil(
                np.array(occupancy.cells.shape) * occupancy.resolution / CELL_M
            ),
            "its free space's bounds": np.ptp(floor.grid.cells, axis=0) + 1,
        }
        jobs: list[Callable[[], object]] = [whole.score, whole.step]
        filter_bytes = baselines.FILTER_CELL_BYTES * sum(map(np.prod, extents.values()))
        if dense_bytes + filter_bytes < _MOST_DENSE_BYTES:
            jobs.append(baselines.dense_rings(cells, device))
            jobs += [baselines.dense_filter(map(int, shape), device) for shape in extents.values()]
        scoring, step, *dense = np.median(in_turns(jobs, self._turns + 1, device)[1:], axis=0)
        rings, *filters = dense or [None] * 3
        self._compare("Scoring every cell", scoring, "Dense rings", rings, faster=True)
        for measure, ours in ("every cell", step), ("mean of a search", filtering_s):
            for extent, theirs in zip(extents, filters, strict=True):
                baseline = f"A dense filter over {extent}"
                self._compare(f"Scoring and motion, {measure}", ours, baseline, theirs, faster=True)
        sizes = whole.scorer.nbytes / 1e6, dense_bytes / 1e6
        memory = f"{sizes[0]:.1f} MB", "Dense rings", f"{sizes[1]:,.1f} MB"
        self._rows.append(_row("The map's rings", *memory, f"1/{sizes[1] / sizes[0]:.0f}"))

    def _rendering(self) -> None:
        floor = self._floor
        seconds = in_turns([lambda: render_rings(floor.caster, floor.grid)], 3, self._device)
        rate = f"{len(floor.rings) / np.median(seconds):,.0f} poses/s"
        paper = "LASER's paper, on a GPU", "10,000 poses/s"
        self._rows.append(_row(f"Rendering, on {thread_count()} CPU threads", rate, *paper, ""))

    def _compare(
        self, measure: str, ours: float, baseline: str, theirs: float | None, faster: bool = False
    ) -> None:
        figures = "too large", ""
        if theirs:
            ratio = speedup(ours, theirs) if faster else f"{ours / theirs:.2f}"
            figures = _time(theirs), ratio
        self._rows.append(_row(measure, _time(ours), baseline, *figures))


def speedup(ours: float, theirs: float) -> str:
    """Of our time over theirs, in words."""
    return (
        f"{max(theirs / ours, ours / theirs):.1f} times {'faster' if ours <= theirs else 'slower'}"
    )


def _header(*names: str) -> str:
    return f"\n{_row(*names)}\n{'|---' * len(names)}|"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1e3 * seconds:.{1 + (seconds < 0.01)}f} ms"
