"""Results that are slow to compute, kept on disk under a hash of all that they depend on."""

import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from laser_ros.arrays import Array
from laser_ros.files import replacing

MOST_BYTES = 4 << 30


def cache_folder() -> Path:
    """It may be deleted at any time."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("LASER_ROS_CACHE") or Path(home, "laser_ros"))


def cached(kind: str, inputs: Iterable[Array | str], compute: Callable[[], Array]) -> Array:
    """What `compute` returns, mapped from a file where there can be one. Do not write to it.

    `inputs` must settle the result, so they include the code's version: see `source_of`.
    """
    digest = hashlib.sha256()
    for part in map(np.asarray, inputs):
        digest.update(f"{part.dtype}{part.shape}".encode())
        digest.update(np.ascontiguousarray(part).data)
    path = cache_folder() / f"{kind}-{digest.hexdigest()[:32]}.npy"
    # NumPy parses the header as Python, which may fail in any way if it is damaged.
    with suppress(Exception):
        return _open(path)
    result = compute()
    with suppress(OSError):
        _store(path, result)
        return _open(path)
    return result


@cache
def source_of(module: str) -> tuple[str, ...]:
    """The text of one of our modules, and of all those that it imports, directly or not."""
    root, names, texts = Path(__file__).parent.parent, [module], []
    for name in names:
        if (path := root.joinpath(*name.split(".")).with_suffix(".py")).is_file():
            texts.append(path.read_text("utf-8"))
            for package, item in re.findall(r"from (laser_ros[\w.]*) import (\w*)", texts[-1]):
                names += [each for each in (package, f"{package}.{item}") if each not in names]
    return tuple(texts)


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's compiler, which keeps its code on disk where it can write. It frees the GIL."""
    import numba

    def compile_lazily(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    return compile_lazily


def _open(path: Path) -> Array:
    # Copy on write: torch and Numba want arrays that are writable.
    array = np.asarray(np.load(path, mmap_mode="c"))
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        if file.read() != _checksum(array):
            raise ValueError("The file is damaged.")
    with suppress(OSError):
        os.utime(path)
    return array


def _store(path: Path, array: Array) -> None:
    """The file gets its name only once it is whole and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if array.nbytes > min(MOST_BYTES, shutil.disk_usage(path.parent).free // 2):
        raise OSError("There is no room.")
    _trim(path.parent, MOST_BYTES - array.nbytes)
    with replacing(path) as file:
        np.save(file, array)
        file.write(_checksum(array))


def _checksum(array: Array) -> bytes:
    """It follows the array in its file."""
    header = zlib.crc32(f"{array.dtype}{array.shape}".encode())
    return zlib.crc32(np.ascontiguousarray(array).data, header).to_bytes(4, "little")


def _trim(folder: Path, room: int) -> None:
    """Remove the files that were used longest ago. A process that has one mapped keeps its data."""
    files = []
    for path in folder.glob(f"*-{'[0-9a-f]' * 32}.*"):
        with suppress(FileNotFoundError):
            files.append((path.stat(), path))
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        room -= status.st_size
        if room < 0:
            path.unlink(missing_ok=True)
