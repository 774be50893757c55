"""The report's pictures, of which there are no more for a long recording than for a short one."""

import base64
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from laser_ros import planar
from laser_ros.arrays import Array, block_max
from laser_ros.estimate import Posterior
from laser_ros.evaluation.restarts import Replay, Result
from laser_ros.localizer import Localizer
from laser_ros.maps.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from laser_ros.ranges.beams import usable_ends
from laser_ros.sensors.depth import DepthFrame
from laser_ros.sensors.frame import Frame
from laser_ros.sensors.frame_sets import FrameSet
from laser_ros.sensors.scans import Scan

MOST_SNAPSHOTS, MOST_WORST = 240, 6
_IMAGE_PIXELS, _MAP_SIDE = 480 * 360, 1600
_MOST_JPEG_BYTES = 24_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An answer, with what the sensors saw and what the localizer believed."""

    answer: Result
    image: str
    belief: dict[str, Any]
    remark: str = ""

    @classmethod
    def of(
        cls, answer: Result, frame_set: FrameSet, localizer: Localizer, remark: str = ""
    ) -> "Snapshot":
        """While the localizer still holds that answer's belief."""
        return cls(
            answer, _sensor_picture(frame_set), _belief_picture(localizer.posterior()), remark
        )


class Gallery:
    """Watches a replay. Keeps snapshots at even intervals, and the worst of different episodes."""

    def __init__(self) -> None:
        self.timeline: list[Snapshot] = []
        self._stride, self._answered = 1, 0
        self._worst: dict[int, tuple[tuple[int, float], Snapshot]] = {}

    @property
    def worst(self) -> list[Snapshot]:
        """The very worst is first."""
        ranked = sorted(self._worst.values(), key=lambda item: item[0], reverse=True)
        return [snapshot for _, snapshot in ranked]

    def watch(
        self, replay: Replay, answer: Result, frame_set: FrameSet, localizer: Localizer
    ) -> None:
        """A `Watcher`."""
        if answer.estimate is None:
            return
        if answer is replay.continuous[-1]:
            if self._answered % self._stride == 0:
                self.timeline.append(Snapshot.of(answer, frame_set, localizer))
            if len(self.timeline) > MOST_SNAPSHOTS:
                self.timeline, self._stride = self.timeline[::2], 2 * self._stride
            self._answered += 1
        if fault := _fault(replay, answer):
            rank, episode = fault[:2], answer.step.index // replay.episode
            rival = episode
            if episode not in self._worst and len(self._worst) == MOST_WORST:
                rival = min(self._worst, key=lambda key: self._worst[key][0])
            if rival not in self._worst or rank > self._worst[rival][0]:
                self._worst.pop(rival, None)
                self._worst[episode] = rank, Snapshot.of(answer, frame_set, localizer, fault[2])


def map_picture(occupancy: OccupancyMap) -> dict[str, Any]:
    """The known part of the map. Shrinking it loses no wall."""
    left, bottom, width, height = cv2.boundingRect((occupancy.cells != UNKNOWN).view(np.uint8))
    cells = occupancy.cells[bottom : bottom + height, left : left + width]
    step = math.ceil(max(cells.shape) / _MAP_SIDE)
    cells = block_max(cells, step)
    pixels = np.zeros((*cells.shape, 4), np.uint8)
    pixels[cells == FREE], pixels[cells == OCCUPIED] = (255, 255, 255, 255), (72, 58, 48, 255)
    offset = np.array([left, bottom, 0]) * occupancy.resolution
    corner = planar.compose(occupancy.map_from_grid, offset)
    return _placed(pixels, step * occupancy.resolution, corner)


def _fault(replay: Replay, answer: Result) -> tuple[int, float, str] | None:
    """How grave it is, how large, and in words. Only a fix or an episode's end can be at fault."""
    outcome = answer.outcome
    if outcome and outcome.localized and not outcome.right:
        return 3, outcome.metres, "A false fix"
    if (
        answer is replay.continuous[-1]
        or answer.step.index - answer.start.index != replay.episode - 1
    ):
        return None
    if outcome and not outcome.right:
        return 2, outcome.metres, "A wrong guess, not claimed as a fix"
    if not answer.localized:
        return 1, -answer.estimate.best.probability if answer.estimate else 0, "No fix yet"
    if outcome:
        return 0, outcome.metres, "A right fix, among the least exact"
    before = replay.restarts[-2][replay.episode - 1] if len(replay.restarts) > 1 else None
    if before and before.localized and (gap := answer.against(before)):
        words = f"{gap.metres:.2f} m and {gap.degrees:.0f}° from where odometry puts the last fix"
        return 0 if gap.right else 2, gap.metres, words
    return None


def _sensor_picture(frame_set: FrameSet) -> str:
    """All cameras, one above the other, in an order that does not change. Or else the ranges."""
    frames = [frame for frame in frame_set.frames if isinstance(frame, Frame)]
    frames.sort(key=lambda frame: frame.base_from_camera[:2, 2].round().tolist())
    images = [frame.image for frame in frames] or [_range_picture(frame_set)]
    aspects = [image.shape[0] / image.shape[1] for image in images]
    width = min(round(math.sqrt(_IMAGE_PIXELS / sum(aspects))), images[0].shape[1])
    parts = [
        cv2.resize(image, (width, math.ceil(width * aspect)), interpolation=cv2.INTER_AREA)
        for image, aspect in zip(images, aspects, strict=True)
    ]
    pixels = cv2.cvtColor(np.vstack(parts), cv2.COLOR_RGB2BGR)
    for quality in (60, 30, 10):
        data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        if data.size <= _MOST_JPEG_BYTES:
            break
    return _uri("jpeg", data)


def _range_picture(frame_set: FrameSet) -> Array:
    """The scans from above, with the robot in the middle and facing up. Or else the depth."""
    if isinstance(first := frame_set.frames[0], DepthFrame):
        grey = np.nan_to_num(255 / (1 + first.depth / 3)).astype(np.uint8)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    ends = np.concatenate([usable_ends(f)[1] for f in frame_set.frames if isinstance(f, Scan)])
    picture, scale = np.full((360, 480, 3), 255, np.uint8), 170 / np.quantile(np.abs(ends), 0.9)
    for end in ends * scale:
        cv2.circle(picture, (round(240 - end.imag), round(180 - end.real)), 2, (48, 58, 72), -1)
    return cv2.arrowedLine(picture, (240, 188), (240, 172), (235, 90, 20), 2, tipLength=0.5)


def _belief_picture(posterior: Posterior) -> dict[str, Any]:
    """Over position. Four decades below the peak are shown, in sixteen steps."""
    mass = posterior.probability.sum(axis=0)
    level = np.ceil(np.log10(np.maximum(mass / mass.max(), 1e-4)) * 4 + 16) / 16
    pale, deep = np.array([150, 225, 255, 0]), np.array([20, 90, 235, 255])
    pixels = (pale + level[..., None] * (deep - pale)).astype(np.uint8)
    return _placed(pixels, posterior.resolution, posterior.map_from_grid)


def _placed(pixels: Array, resolution: float, corner: Array) -> dict[str, Any]:
    """BGRA pixels that are laid out as an OccupancyGrid is."""
    return {
        "uri": _uri("png", cv2.imencode(".png", pixels, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1]),
        "corner": corner.tolist(),
        "size": [pixels.shape[1] * resolution, pixels.shape[0] * resolution],
    }


def _uri(kind: str, data: Array) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data.tobytes()).decode()}"
