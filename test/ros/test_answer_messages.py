import numpy as np
import pytest

pytest.importorskip("laser_ros.msg", reason="needs ROS 2 and a colcon build")

from laser_ros.estimate import Estimate, Hypothesis, Posterior
from laser_ros.ros import messages
from support import START

HEADER = messages.header_message(START + 7, "map")


def test_yaw_takes_the_last_row_and_column_of_the_covariance():
    covariance = np.array([[4, 1, 0.5], [1, 3, 0.25], [0.5, 0.25, 2]])
    estimate = Estimate(START + 7, (Hypothesis(np.array([1, 2, -3.0]), covariance, 0.5),), None)
    message = messages.hypotheses_message(estimate, HEADER, ["a.yaml"])
    full = message.hypotheses[0].pose.covariance
    assert full[[0, 1, 5, 7, 11, 35]].tolist() == [4, 1, 0.5, 3, 0.25, 2]
    assert np.linalg.eigvalsh(full.reshape(6, 6)).min() > 0
    back = messages.estimate_from(message)
    assert (back.stamp_ns, back.localized, back.best.probability) == (START + 7, True, 0.5)
    assert back.best.pose == pytest.approx([1, 2, -3])
    assert np.array_equal(back.best.covariance, covariance)


def test_the_posterior_is_laid_out_as_its_message_says():
    probability = np.zeros((4, 3, 5), np.float32)
    probability[2, 1, 4], probability[0, 2, 0] = 0.8, 0.2
    posterior = Posterior(probability, 0.25, np.array([1, 2, 0.5]), floor=1, share=0.75)
    message = messages.posterior_message(posterior, HEADER, ["a.yaml", "b.yaml"])
    assert (message.headings, message.info.height, message.info.width) == (4, 3, 5)
    assert message.probability[(2 * 3 + 1) * 5 + 4] == pytest.approx(0.8)
    back = messages.posterior_from(message)
    assert np.array_equal(back.probability, probability)
    assert [back.resolution, *back.map_from_grid] == pytest.approx([0.25, 1, 2, 0.5])
    assert (message.map, back.floor, back.share) == ("b.yaml", 1, 0.75)
    view = messages.posterior_map_message(posterior, HEADER)
    assert {index: level for index, level in enumerate(view.data) if level} == {9: 100, 10: 25}
