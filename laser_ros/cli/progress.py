"""Progress, on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from laser_ros.sensors.bags import Bag
    from laser_ros.sensors.frame_sets import FrameSet

T = TypeVar("T")


def show_progress(items: Iterable[T], name: str, total: int | None = None) -> Iterable[T]:
    """A bar on a terminal, and elsewhere one line as each step ends."""
    from rich.console import Console
    from rich.progress import track

    return track(items, f"{name:28}", total, console=Console(stderr=True), refresh_per_second=2)


def with_bar(bag: "Bag", rate_hz: float = 0) -> Iterator["FrameSet"]:
    """The bag's moments, with a bar on a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, refresh_per_second=2, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Localizing", total=bag.frame_count)
        for frame_set in bag.moments(rate_hz):
            yield frame_set
            bar.update(task, completed=bag.frames_read)
