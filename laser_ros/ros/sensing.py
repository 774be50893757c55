"""From the robot's topics to the worker."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from laser_ros.errors import LaserRosError
from laser_ros.ros.entities import Entities
from laser_ros.ros.health import Health
from laser_ros.ros.subscriptions import Subscriptions
from laser_ros.ros.worker import Worker
from laser_ros.sensors.assembly import FRAME_ROLES, FrameAssembler, Role
from laser_ros.sensors.raw_frames import Skipped
from laser_ros.sensors.rig import Rig, frame_topics
from laser_ros.sensors.synchronizer import Synchronizer
from laser_ros.sensors.transforms import nanoseconds

_MOST_CLOCK_ERROR_S = 5.0
_REST_S = 0.1
"""After an image that can wait, the next ones queue for this long: a batch is cheaper to take."""


class Sensing:
    """Assembles frames as a bag's are assembled. Its owner sets the two callbacks."""

    def __init__(
        self, entities: Entities, rigs: Sequence[Rig], worker: Worker, health: Health
    ) -> None:
        self._node, self._worker, self._health = entities.node, worker, health
        self._asked, self.assembler = rigs, FrameAssembler(*rigs)
        self._synchronizer = Synchronizer(rigs, replaces_leader=True)
        self.subscriptions = Subscriptions(entities, self._receive)
        self._rest = entities.shutter(self.subscriptions.valve, _REST_S)
        self.on_jump: Callable[[], None] = lambda: None
        self.on_odometry: Callable[[], None] = lambda: None
        self.odometry_s = self.frame_s = -math.inf
        """When the last with a new stamp came, by the steady clock."""
        self._frame_ns = 0
        entities.tick(self._follow_topics)

    def _follow_topics(self) -> None:
        try:
            if rigs := self.subscriptions.refresh(self._asked):
                if rigs != self.assembler.rigs:
                    self._synchronizer = Synchronizer(rigs, replaces_leader=True)
                self.assembler.rigs, self._health.missing_topic = rigs, ""
                self._health.topics = ", ".join(frame_topics(rigs).values())
        except LaserRosError as error:
            self._health.missing_topic = str(error)
        self._pass_frames_on()

    def _receive(self, role: Role, source: int, queued: list[Any]) -> None:
        assembler = self.assembler
        if FRAME_ROLES.get(role) is self._synchronizer.leader:
            self._health.received.add(len(queued))
            self._check_clock((stamp_ns := nanoseconds(queued[-1].header.stamp)) / 1e9)
            if stamp_ns != self._frame_ns:
                self._frame_ns, self.frame_s = stamp_ns, time.monotonic()
        epoch, newest_ns = assembler.epoch, assembler.odometry_ns
        for message in queued[-1:] if role in FRAME_ROLES else queued:
            assembler.add(role, message, time.monotonic_ns(), source)
        self._health.invalid_transforms = assembler.invalid_transforms
        if assembler.epoch != epoch:
            self._health.jumps += 1
            self.on_jump()
        if assembler.odometry_ns != newest_ns:
            self.odometry_s = time.monotonic()
            self.on_odometry()
        self._pass_frames_on()

    def _pass_frames_on(self) -> None:
        now_ns, rests = time.monotonic_ns(), False
        for item in self._synchronizer.take(self.assembler.take(now_ns), now_ns):
            if isinstance(item, Skipped) and item.sensor is not self._synchronizer.leader:
                self._health.note(item.sensor, item.reason)
            elif isinstance(item, Skipped):
                self._worker.skip(item.reason)
            elif item[0].epoch != self.assembler.epoch:
                self._worker.skip("Time or odometry jumped after the frame was taken.")
            else:
                rests = self._worker.submit(item)
        if rests:
            self._rest()

    def _check_clock(self, stamp_s: float) -> None:
        now_s = self._node.get_clock().now().nanoseconds / 1e9
        if abs(stamp_s - now_s) <= _MOST_CLOCK_ERROR_S:
            self._health.clock_error = ""
        elif not self._health.clock_error:
            simulated = self._node.get_parameter("use_sim_time").value
            cure = (
                "Publish /clock, or set it to false."
                if simulated
                else "Set it to true for a simulator or a bag, or else synchronize the computers."
            )
            self._health.clock_error = (
                f"A frame stamped {stamp_s:.3f} s came at {now_s:.3f} s by the node's clock, and "
                f"use_sim_time is {str(simulated).lower()}. {cure}"
            )
