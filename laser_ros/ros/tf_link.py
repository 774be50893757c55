"""Publishing map -> odom in a filter's stead."""

from diagnostic_msgs.msg import DiagnosticStatus
from tf2_msgs.msg import TFMessage

from laser_ros.handover.anchor import Anchor
from laser_ros.ros import messages
from laser_ros.ros.entities import Entities
from laser_ros.ros.health import OK, WARN, status_message
from laser_ros.ros.map_sources import MapSources
from laser_ros.ros.parameters import Parameters
from laser_ros.ros.sensing import Sensing
from laser_ros.ros.worker import Answer
from laser_ros.sensors.assembly import Role

_PERIOD_NS = 45_000_000
"""About 20 Hz, whatever the odometry's rate above that."""


class TfLink:
    """Sends an `Anchor`'s transform as odometry comes, on the topic that the robot's TF is on."""

    has_handed_over = False

    def __init__(
        self, entities: Entities, parameters: Parameters, maps: MapSources, sensing: Sensing
    ) -> None:
        self._maps, self._sensing = maps, sensing
        self._tolerance_ns = round(parameters.transform_tolerance * 1e9)
        self._publishers = {name: entities.publisher(TFMessage, name, 10) for name in ("/tf", "tf")}
        self._anchor = Anchor()
        self._sent_ns: int | None = None
        sensing.on_odometry = self._send

    def see(self, answer: Answer) -> None:
        """Take the newest answer."""
        self._anchor.see_answer(answer.best, answer.estimate.localized)
        self._send()

    def forget(self) -> None:
        """Publish nothing until the next fix."""
        self._anchor.forget()
        self._sent_ns = None

    start_over = forget

    def status(self) -> DiagnosticStatus:
        """For /diagnostics."""
        newest = self._sensing.assembler.newest_odometry()
        if newest and self._anchor.map_from_odom(newest) is not None:
            return status_message(OK, "Publishing map -> odom.", state="publishing_tf")
        message = f"Not publishing map -> odom: waiting for {'a fix' if newest else 'odometry'}."
        return status_message(WARN, message, state="withholding_tf")

    def _send(self) -> None:
        inputs = self._sensing.assembler
        if self._sent_ns is not None and (inputs.odometry_ns or 0) < self._sent_ns + _PERIOD_NS:
            return
        newest = inputs.newest_odometry()
        if newest and (map_from_odom := self._anchor.map_from_odom(newest)) is not None:
            self._sent_ns = newest.stamp_ns
            header = messages.header_message(
                newest.stamp_ns + self._tolerance_ns, self._maps.frame_id
            )
            link = messages.transform_message(map_from_odom, header, inputs.rig.odom_frame)
            publisher = self._publishers[self._sensing.subscriptions.tf_topics[Role.TF]]
            publisher.publish(TFMessage(transforms=[link]))
