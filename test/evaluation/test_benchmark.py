import pytest

from laser_ros.evaluation.benchmark import plain_rooms, run_benchmark


def test_the_benchmark_reports_both_scorers_and_their_memory(model):
    timings = run_benchmark(plain_rooms(30), model, repeats=1)
    assert timings.cells == pytest.approx(3000, rel=0.1)
    assert timings.dense_bytes == timings.cells * 16 * 128 * 4
    assert timings.scoring_bytes <= timings.dense_bytes / 16
    assert "times faster" in timings.table()
