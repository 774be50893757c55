"""Where a frame's time goes, told by the modules that its calls enter."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from laser_ros.research.benchmarks.timing import clock

NETWORK, SCORING, FILTER, REST = "Network", "Scoring", "Filter", "The rest"
MODULES = {
    "Views": ["laser.cutting", "laser.saliency", "laser.view"],
    NETWORK: ["laser.model"],
    "Likelihood tables": ["laser.likelihood", "laser.ring"],
    SCORING: ["maps.scoring"],
    FILTER: ["belief.grid", "belief.search"],
    "Modes": ["belief.modes"],
    "Fit": ["belief.features", "belief.fit", "belief.ranking", "laser.extensions.refinement"],
    "Scene coordinates": ["scr.head"],
    "Keypoints": ["scr.keypoints"],
    "Landmark matching": ["scr.landmarks"],
    "Pose solving": ["scr.solving"],
}
_STAGES = {f"laser_ros.{module}": stage for stage, names in MODULES.items() for module in names}


def stage_seconds(job: Callable[[], object], turns: int, device: torch.device) -> dict[str, float]:
    """The mean time in each stage. A GPU is waited for between stages, which slows it."""
    seconds, stack, since = dict.fromkeys([*MODULES, REST], 0.0), [REST], clock(device)

    def charge() -> None:
        nonlocal since
        now = clock(device)
        seconds[stack[-1]] += (now - since) / turns
        since = now

    def on_call(frame: FrameType, *_: Any) -> Any:
        stage = _STAGES.get(frame.f_globals.get("__name__", ""), stack[-1])
        if stage == stack[-1]:
            return None
        charge()
        stack.append(stage)
        frame.f_trace_lines = False
        return on_return

    def on_return(_: FrameType, event: str, __: Any) -> Any:
        if event == "return":
            charge()
            stack.pop()
        return on_return

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        for _ in range(turns):
            job()
    finally:
        sys.settrace(earlier)
    charge()
    return seconds
