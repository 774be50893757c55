"""Replacing a file safely."""

import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from laser_ros.errors import LaserRosError, one_line


@contextmanager
def replacing(path: Path, mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` once it is whole and on the disk, and not before."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_suffix(f".{uuid.uuid4().hex[:8]}.partial")
    try:
        with draft.open(mode, **options) as file:
            yield file
            file.flush()
            os.fsync(file)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Replace several files, but none until all are written."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(replacing(path)).write(content)


@contextmanager
def output_file(path: Path, option: str = "--out") -> Iterator[IO[str]]:
    """`replacing` for text that the user has asked for, with errors that name the option."""
    if path.exists() and not path.is_file():
        raise LaserRosError(f"{path} is not a regular file. Give {option} another name.")
    try:
        with replacing(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            yield file
    except OSError as error:
        raise LaserRosError(
            f"Cannot write {path} ({one_line(error)}). Give {option} another place."
        ) from None
