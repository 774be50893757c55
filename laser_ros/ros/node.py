"""The node: its lifecycle, its services and its diagnostics."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_srvs.srv import Trigger

from laser_ros.errors import LaserRosError, one_line
from laser_ros.msg import Status
from laser_ros.ros.entities import Entities, latched
from laser_ros.ros.health import ERROR, OK, WARN, Health, status_message
from laser_ros.ros.parameters import declare_parameters, misspelt_parameters
from laser_ros.ros.pipeline import Pipeline

NAME = "laser_localizer"
_SUCCESS, _FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
_INACTIVE = "Inactive. Send the lifecycle transition activate."


class LaserLocalizer(LifecycleNode):
    """Bad input never ends it: it says what is wrong on /diagnostics and publishes no pose."""

    def __init__(self) -> None:
        super().__init__(NAME)
        self._health = Health()
        self._while_configured = Entities(self)
        self._pipeline: Pipeline | None = None
        self._logged: dict[str, str] = {}
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        Entities(self).tick(self._report)
        self._status = self.create_publisher(Status, "~/status", latched())
        self._last_status: Any = None
        self._offer("~/relocalize", Pipeline.relocalize, "Searching afresh.")
        self._offer("~/seed", Pipeline.seed, "Seeding the filter from the present fix.")
        self._refuse_impossible_transitions()
        self._given = None
        try:
            self._given = declare_parameters(self)
        except LaserRosError as error:
            self._health.setup_error = str(error)
        self._misspelt = misspelt_parameters(self)
        if self._given and self._given.autostart and self.trigger_configure() == _SUCCESS:
            self.trigger_activate()

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        """Read the maps, and start loading the model."""
        if not self._given:
            return _FAILURE
        self._health = Health(inactive=_INACTIVE, plays_bag=self._given.plays_bag)
        try:
            self._pipeline = Pipeline(self._while_configured, self._given, self._health)
        except Exception as error:  # rclpy would swallow it.
            if not isinstance(error, LaserRosError):
                traceback.print_exc()
            self.stop()
            self._health.setup_error = one_line(error)
            return _FAILURE
        return _SUCCESS

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        """Start reading the sensors."""
        if self._health.setup_error or not self._pipeline:
            return _FAILURE
        self._pipeline.activate()
        self._health.inactive = ""
        return _SUCCESS

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        """Stop reading the sensors, and keep the model and the maps."""
        if self._pipeline:
            self._pipeline.deactivate()
        self._health.inactive, self._health.image_error = _INACTIVE, ""
        return _SUCCESS

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        """Release the model and the maps."""
        self.stop()
        return _SUCCESS

    on_shutdown = on_error = on_cleanup

    def stop(self) -> None:
        """Publish no more answers. Call it before destroying the node."""
        if self._pipeline:
            self._pipeline.stop()
        self._while_configured.close()
        self._pipeline, self._health = None, Health()

    def report_crash(self, error: BaseException) -> None:
        """The last diagnostic, before the process ends."""
        self._health.setup_error = f"The localizer has crashed: {one_line(error)}"
        self._report()
        self._diagnostics.wait_for_all_acked(Duration(seconds=0.5))

    def _refuse_impossible_transitions(self) -> None:
        """rclpy raises on one, as when a manager configures a node that has started itself."""
        change_state = self._service_change_state.callback

        def guarded(request: Any, response: Any) -> Any:
            with suppress(rclpy_implementation.RCLError):
                return change_state(request, response)
            return response

        self._service_change_state.callback = guarded

    def _offer(self, name: str, action: Callable[[Pipeline], None], done: str) -> None:
        def serve(_: Any, response: Any) -> Any:
            refusal = self._health.setup_error or self._health.inactive
            try:
                if self._pipeline and not refusal:
                    action(self._pipeline)
            except LaserRosError as error:
                refusal = str(error)
            response.success, response.message = not refusal, refusal or done
            return response

        self.create_service(Trigger, name, serve)

    def _report(self) -> None:
        name = self.get_fully_qualified_name().lstrip("/")
        statuses = {
            name: self._health.status(),
            f"{name}: clock": self._health.clock_status(),
            f"{name}: sensors": self._health.sensor_status(),
            f"{name}: memory": self._health.memory_status(),
        }
        if self._pipeline and self._pipeline.link:
            statuses[f"{name}: hand-over"] = self._pipeline.link.status()
        if self._pipeline and self._pipeline.look:
            statuses[f"{name}: look-around"] = self._pipeline.look.status()
        if self._misspelt:
            statuses[f"{name}: parameters"] = status_message(WARN, self._misspelt)
        self._publish_status(statuses[name], statuses.get(f"{name}: hand-over"))
        for key, status in statuses.items():
            status.name, status.hardware_id = key, self._health.topics or "none"
            # A part that is well from the start has nothing to say.
            previous = self._logged.get(key, status.message if status.level == OK else "")
            self._logged[key] = status.message
            if status.message != previous and status.level == ERROR:
                self.get_logger().error(status.message)
            elif status.message != previous and status.level == WARN and key != name:
                self.get_logger().warning(status.message)
            elif status.message != previous:
                self.get_logger().info(status.message)
        report = DiagnosticArray(status=list(statuses.values()))
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _publish_status(self, main: Any, hand_over: Any) -> None:
        ours, theirs = ({v.key: v.value for v in s.values} if s else {} for s in (main, hand_over))
        state = ours["state"]
        reason = {"localized": "", "searching": ours["reason"] or state}.get(state, state)
        fields = {"localized": not reason, "reason": reason, "message": main.message}
        fields["hand_over"] = theirs.get("state", "")
        if fields != self._last_status:
            self._last_status, status = fields, Status(**fields)
            status.header.stamp = self.get_clock().now().to_msg()
            self._status.publish(status)
