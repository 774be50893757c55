"""The frames of about one moment, which make one update of the localizer."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from laser_ros.errors import LaserRosError
from laser_ros.sensors.assembly import PATIENCE_NS
from laser_ros.sensors.raw_frames import AnyFrame, RawFrame, Skipped, Source
from laser_ros.settings import Sensor

WINDOW_NS = 100_000_000
"""How long an image waits for the other cameras."""

_KINDS = list(Sensor)

RawFrames = tuple[RawFrame, ...]
"""At most one of each sensor. The first is the newest of the kind that leads."""


@dataclass(frozen=True, eq=False)
class FrameSet:
    """The arguments of `Localizer.update`, and the messages that could not be among them."""

    frames: tuple[AnyFrame, ...]
    """The first gives the stamp. Empty if the leading sensor has no usable frame."""
    skipped: tuple[Skipped, ...] = ()

    @property
    def stamp_ns(self) -> int:
        """Of the first frame, if there is one."""
        return self.frames[0].stamp_ns if self.frames else self.skipped[-1].stamp_ns

    @classmethod
    def of(cls, raw_frames: RawFrames) -> "FrameSet":
        """Decode the messages. A broken one costs only itself."""
        frames, skipped = [], []
        for raw in raw_frames:
            try:
                frames.append(raw.decode())
            except LaserRosError as error:
                skipped.append(Skipped(raw.stamp_ns, str(error), raw.source, raw.sensor))
        leading = [each for each in skipped if each.sensor is raw_frames[0].sensor]
        if len(leading) == sum(raw.sensor is raw_frames[0].sensor for raw in raw_frames):
            return cls((), tuple(leading))
        return cls(tuple(frames), tuple(skipped))


def newest(raw_frames: Iterable[RawFrame]) -> RawFrames:
    """Each sensor's last frame. One who cannot keep up merges groups with this."""
    last = {(raw.sensor, raw.source): raw for raw in raw_frames}.values()
    ranked = sorted(
        last, key=lambda item: (-item.epoch, _KINDS.index(item.sensor), -item.stamp_ns, item.source)
    )
    return tuple(item for item in ranked if item.epoch == ranked[0].epoch)


def thinned(groups: Iterable[RawFrames | Skipped], rate_hz: float) -> Iterator[RawFrames | Skipped]:
    """About that many in a second at most. A camera whose image is passed over joins the next."""
    period_ns, sent_ns = 1e9 / rate_hz, -math.inf
    held: RawFrames = ()
    skipped_ns: dict[Source, int] = {}
    for group in groups:
        if isinstance(group, Skipped):
            source = group.sensor, group.source
            if not 0 < group.stamp_ns - skipped_ns.get(source, -math.inf) < 0.9 * period_ns:
                skipped_ns[source] = group.stamp_ns
                yield group
            continue
        stamp_ns = group[0].stamp_ns
        held = newest([*(c for c in held if 0 <= stamp_ns - c.stamp_ns < period_ns), *group])
        # The slack keeps a camera that runs at this very rate from losing images to jitter.
        if not 0 < stamp_ns - sent_ns < 0.9 * period_ns:
            sent_ns = stamp_ns
            yield held
            held = ()


class Grouper:
    """Groups the frames of sensors of one kind. With one, each frame passes straight through.

    A group closes once every sensor is in it, one of them sends again, or `WINDOW_NS` has passed.
    """

    def __init__(self, sensors: int) -> None:
        self._sensors = sensors
        self._open: RawFrames = ()
        self._deadline_ns = math.inf
        self._sent: RawFrame | None = None
        self._odometry_ns: dict[int, float] = {}
        """When each camera last gave an image with odometry."""

    def take(
        self, items: Iterable[RawFrame | Skipped], now_ns: float
    ) -> Iterator[RawFrames | Skipped]:
        """Take in `assembler.take(now_ns)`, even if it is empty, and give what is complete."""
        for item in items:
            if isinstance(item, Skipped):
                yield item
            elif self._has_other_clock(item, now_ns):
                reason = (
                    "One sensor's frames have no odometry at their stamps, though another's do. "
                    "Stamp all sensors and TF from one clock."
                )
                yield Skipped(item.stamp_ns, reason, item.source, item.sensor)
            else:
                if any(c.source == item.source or c.epoch != item.epoch for c in self._open):
                    yield from self._close()
                if not self._open or self._is_late():
                    self._deadline_ns = now_ns + WINDOW_NS
                self._open = newest((*self._open, item))
                if len(self._open) == self._sensors:
                    yield from self._close()
        if self._open and now_ns >= self._deadline_ns:
            yield from self._close()

    def _has_other_clock(self, raw: RawFrame, now_ns: float) -> bool:
        """Such an image would make the localizer forget what the other cameras showed."""
        if raw.odom_from_base is not None:
            self._odometry_ns[raw.source] = now_ns
            return False
        others = (ns for source, ns in self._odometry_ns.items() if source != raw.source)
        return any(now_ns <= ns + PATIENCE_NS for ns in others)

    def _is_late(self) -> bool:
        """A slow driver's image joins the next group, so that the updates' stamps run forward."""
        first, sent = self._open[0], self._sent
        return (
            sent is not None
            and first.source != sent.source
            and first.odom_from_base is not None
            and (first.epoch, first.stamp_ns) <= (sent.epoch, sent.stamp_ns)
        )

    def _close(self) -> Iterator[RawFrames]:
        if not self._is_late():
            self._sent = self._open[0]
            group, self._open = self._open, ()
            yield group
