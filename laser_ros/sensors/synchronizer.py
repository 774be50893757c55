"""Which frames of all the sensors make one update. The bag reader and the node both use this."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from laser_ros.sensors.frame_sets import WINDOW_NS, Grouper, RawFrames
from laser_ros.sensors.raw_frames import RawFrame, Skipped, Source
from laser_ros.sensors.rig import Rig, frame_topics
from laser_ros.sensors.transforms import HOLD_NS
from laser_ros.settings import Sensor

_FRESH_NS = 150_000_000
"""An update waits for a sensor whose newest frame is older than this."""
_OLDEST_NS, _LATEST_NS = 600_000_000, 50_000_000
"""How long before and after an update's stamp another sensor's frame may be."""
_SILENCE_NS = 2_000_000_000
_KEPT = 12


class Synchronizer:
    """One sensor leads: the camera, or else the lidar. The others add their nearest frames.

    A sensor that has none to add gives a `Skipped` before the update.
    """

    def __init__(self, rigs: Sequence[Rig], replaces_leader: bool = False) -> None:
        """With `replaces_leader`, the next sensor leads while one gives no usable frames."""
        self._topics, self._replaces_leader = frame_topics(rigs), replaces_leader
        self._sensors = list(dict.fromkeys(sensor for sensor, _ in self._topics))
        self._recent: dict[Source, deque[RawFrame]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self._reasons: dict[Source, str] = {}
        self._heard_ns: dict[Sensor, float] = {}
        self._waiting: deque[tuple[float, RawFrames | Skipped]] = deque()
        self._last: RawFrame | None = None
        self._lead(self._sensors[0] if self._sensors else Sensor.CAMERA)

    def take(
        self, items: Iterable[RawFrame | Skipped], now_ns: float
    ) -> Iterator[RawFrames | Skipped]:
        """Take in `assembler.take(now_ns)`, even if it is empty, and give what is complete."""
        leading = [item for item in items if self._sort(item, now_ns)]
        groups = self._grouper.take(leading, now_ns)
        self._waiting.extend((now_ns + WINDOW_NS, group) for group in groups)
        while self._waiting:
            deadline_ns, group = self._waiting[0]
            if isinstance(group, Skipped):
                yield group
            elif len(self._waiting) == 1 and now_ns < deadline_ns and self._awaits(group, now_ns):
                return
            else:
                yield from self._completed(group)
            self._waiting.popleft()

    def _lead(self, sensor: Sensor) -> None:
        self.leader = sensor
        self._others = [source for source in self._topics if source[0] is not sensor]
        self._grouper = Grouper(len(self._topics) - len(self._others))

    def _sort(self, item: RawFrame | Skipped, now_ns: float) -> bool:
        """Whether it leads. If not, it is kept for those that do."""
        if (source := (item.sensor, item.source)) not in self._topics:
            return False
        self._heard_ns = self._heard_ns or dict.fromkeys(Sensor, now_ns)
        if isinstance(item, Skipped):
            self._reasons[source] = item.reason
            return item.sensor is self.leader
        self._heard_ns[item.sensor] = now_ns
        self._reasons.pop(source, None)
        if self._replaces_leader:
            alive = (each for each in self._sensors if not self._is_silent(each, now_ns))
            if (leader := next(alive, self.leader)) is not self.leader:
                self._lead(leader)
        if item.sensor is not self.leader:
            self._recent[source].append(item)
            return False
        # A sensor that takes over must not turn the updates' stamps back.
        last, self._last = self._last, item
        if (
            last
            and last.sensor is not item.sensor
            and (item.epoch, item.stamp_ns) < (last.epoch, last.stamp_ns)
        ):
            self._last = last
        return self._last is item

    def _is_silent(self, sensor: Sensor, now_ns: float) -> bool:
        return now_ns > self._heard_ns[sensor] + _SILENCE_NS

    def _awaits(self, group: RawFrames, now_ns: float) -> bool:
        return any(
            not (raw := self._nearest(source, group[0]))
            or raw.stamp_ns < group[0].stamp_ns - _FRESH_NS
            for source in self._others
            if not self._is_silent(source[0], now_ns)
        )

    def _nearest(self, source: Source, leading: RawFrame) -> RawFrame | None:
        def distance_ns(raw: RawFrame) -> float:
            linked = raw.odom_from_base is not None and leading.odom_from_base is not None
            age_ns = leading.stamp_ns - raw.stamp_ns
            fits = -_LATEST_NS <= age_ns <= (_OLDEST_NS if linked else HOLD_NS)
            return abs(age_ns) if fits and raw.epoch == leading.epoch else math.inf

        nearest = min(reversed(self._recent[source]), key=distance_ns, default=None)
        return nearest if nearest and distance_ns(nearest) < math.inf else None

    def _completed(self, group: RawFrames) -> Iterator[RawFrames | Skipped]:
        for source in self._others:
            if raw := self._nearest(source, group[0]):
                group += (raw,)
            else:
                reason = self._reasons.get(source) or (
                    f"Nothing on {self._topics[source]} is stamped within {_OLDEST_NS / 1e9:g} s "
                    "of the update. Check its driver, and stamp all sensors from one clock."
                )
                yield Skipped(group[0].stamp_ns, reason, source[1], source[0])
        yield group
