"""Progress, on standard error."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def show_progress(items: Iterable[T], name: str, total: int | None = None) -> Iterable[T]:
    """A bar on a terminal, and elsewhere one line as each step ends."""
    from rich.console import Console
    from rich.progress import track

    return track(items, f"{name:28}", total, console=Console(stderr=True), refresh_per_second=2)
