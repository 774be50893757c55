"""Publishers, subscriptions and timers that end together, at a lifecycle transition."""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

TICK_S = 0.5
Receive = Callable[[list[Any]], None]


def latched(depth: int = 1) -> QoSProfile:
    """Reliable, and kept for subscribers that come later."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Valve(ReentrantCallbackGroup):
    """While it is shut, the executor leaves its subscriptions' messages in their queues."""

    is_open = True

    def can_execute(self, entity: Any) -> bool:
        return self.is_open


class Entities:
    """Makes them on a node, and destroys them all in `close`."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._made: dict[Any, Callable[[Any], object]] = {}
        self._followed: dict[object, tuple[object, Any]] = {}

    def publisher(self, kind: Any, topic: str, qos: QoSProfile | int) -> Any:
        """As the node's `create_publisher`."""
        return self._keep(self.node.create_publisher(kind, topic, qos), self.node.destroy_publisher)

    def subscribe(
        self, kind: Any, topic: str, receive: Receive, qos: QoSProfile, valve: Valve | None = None
    ) -> Any:
        """`receive` gets all the messages that are queued, oldest first.

        rclpy's executor takes one from each topic in turn, so TF would fall behind large images.
        """

        def drain(first: Any) -> None:
            queued = [first]
            with subscription.handle:
                while len(queued) < qos.depth and (
                    taken := subscription.handle.take_message(kind, False)
                ):
                    queued.append(taken[0])
            receive(queued)

        subscription = self.node.create_subscription(kind, topic, drain, qos, callback_group=valve)
        return self._keep(subscription, self.node.destroy_subscription)

    def follow(
        self,
        purpose: object,
        kind: Any,
        topic: str,
        receive: Receive,
        depth: int,
        valve: Valve | None = None,
    ) -> None:
        """Keep one subscription for this purpose, as strong as the topic's publishers allow."""
        offers = [item.qos_profile for item in self.node.get_publishers_info_by_topic(topic)]
        is_latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        qos = latched(depth) if is_latched else QoSProfile(depth=depth)
        if any(offer.reliability != ReliabilityPolicy.RELIABLE for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        present, subscription = self._followed.get(purpose, (None, None))
        if present != (wanted := (topic, kind, qos)):
            if subscription:
                self._made.pop(subscription)(subscription)
            self._followed[purpose] = wanted, self.subscribe(kind, topic, receive, qos, valve)

    def tick(self, callback: Callable[[], None], seconds: float | None = None) -> Any:
        """A timer, by default twice a second. It runs even while simulated time stands still."""
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        timer = self.node.create_timer(seconds or TICK_S, callback, clock=steady)
        return self._keep(timer, self.node.destroy_timer)

    def shutter(self, valve: Valve, seconds: float) -> Callable[[], None]:
        """A function that shuts the valve for this long. All else goes on meanwhile."""

        def reopen() -> None:
            valve.is_open = True
            timer.cancel()

        def shut() -> None:
            valve.is_open = False
            timer.reset()

        timer = self.tick(reopen, seconds)
        timer.cancel()
        return shut

    def signal(self, callback: Callable[[], None]) -> Callable[[], None]:
        """A function by which any thread has the executor make this call."""
        guard = self.node.create_guard_condition(callback)
        return self._keep(guard, self.node.destroy_guard_condition).trigger

    def close(self) -> None:
        """Destroy all that was made."""
        while self._made:
            entity, destroy = self._made.popitem()
            destroy(entity)
        self._followed.clear()

    def _keep(self, entity: Any, destroy: Callable[[Any], object]) -> Any:
        self._made[entity] = destroy
        return entity
