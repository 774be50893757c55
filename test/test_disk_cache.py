import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from laser_ros import cache
from laser_ros.cache import cached
from laser_ros.laser.compiled import compiled

NUMBERS = np.arange(1000)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LASER_ROS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def never():
    pytest.fail("It was computed again.")


def test_a_result_is_computed_once_and_a_reader_cannot_change_it():
    cached("test", ["a", NUMBERS], lambda: NUMBERS)[:] = 0
    assert (cached("test", ["a", NUMBERS], never) == NUMBERS).all()


def test_inputs_with_the_same_bytes_are_told_apart():
    inputs = [[NUMBERS], [NUMBERS.reshape(10, -1)], [NUMBERS.view(float)], ["a", "b"], ["ab"]]
    results = [cached("test", each, lambda i=i: np.array([i]))[0] for i, each in enumerate(inputs)]
    assert results == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("kept", [0, 50, 4000])
def test_a_truncated_file_is_replaced(folder, kept):
    cached("test", [], lambda: NUMBERS)
    (path,) = folder.iterdir()
    os.truncate(path, kept)
    assert (cached("test", [], lambda: NUMBERS) == NUMBERS).all()
    assert (cached("test", [], never) == NUMBERS).all()


def test_a_folder_that_cannot_be_made_costs_only_time(folder):
    folder.write_text("a file")
    assert (cached("test", [], lambda: NUMBERS) == NUMBERS).all()


def test_a_process_that_dies_while_it_writes_leaves_no_result(folder):
    code = (
        "import os, numpy; from laser_ros.cache import cached\n"
        "os.fsync = lambda _: os._exit(9)\n"
        "cached('test', [], lambda: numpy.zeros(1000, int))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 9
    assert [path.suffix for path in folder.iterdir()] == [".partial"]
    assert (cached("test", [], lambda: NUMBERS) == NUMBERS).all()


def test_a_second_writer_of_the_same_result_does_no_harm(folder):
    others = []

    def overtaken():
        others.append(cached("test", [], lambda: NUMBERS))
        return NUMBERS

    assert (cached("test", [], overtaken) == others[0]).all()
    assert len(list(folder.iterdir())) == 1


def test_the_least_recently_used_results_make_room_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * NUMBERS.nbytes)
    for age, kind in enumerate(["used", "idle"]):
        still_mapped = cached(kind, [], lambda: NUMBERS)
        os.utime(next(folder.glob(f"{kind}-*")), (age, age))
    np.save(folder / "own-notes.npy", NUMBERS)
    os.utime(folder / "own-notes.npy", (0, 0))
    cached("used", [], never)
    cached("new", [], lambda: NUMBERS)
    assert len(cached("huge", [], lambda: np.tile(NUMBERS, 3))) == 3000
    assert sorted(path.name.split("-")[0] for path in folder.iterdir()) == ["new", "own", "used"]
    assert (still_mapped == NUMBERS).all()


@pytest.mark.parametrize("start", [20, 4096], ids=["header", "data"])
def test_a_file_with_a_zeroed_block_is_replaced(folder, start):
    cached("test", [], lambda: NUMBERS)
    with next(folder.iterdir()).open("r+b") as file:
        file.seek(start)
        file.write(bytes(512))
    assert (cached("test", [], lambda: NUMBERS) == NUMBERS).all()
    assert (cached("test", [], never) == NUMBERS).all()


def test_a_cached_network_depends_on_the_limits_of_a_ray(monkeypatch):
    builds, module, read_text = [], torch.nn.Linear(2, 2), Path.read_text

    def build():
        cache.source_of.cache_clear()
        compiled(module, "test", lambda: builds.append(1) or b"graph")
        cache.source_of.cache_clear()
        return len(builds)

    assert [build(), build()] == [1, 1]
    monkeypatch.setattr(Path, "read_text", lambda *a: read_text(*a).replace("0.25, 48.0", "1, 9"))
    assert build() == 2
