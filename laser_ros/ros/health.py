"""What the node says about itself on /diagnostics."""

import time
from dataclasses import dataclass

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

_SILENCE_S = 5.0


@dataclass
class Health:
    """The executor and the worker each set their own fields. An empty text is no problem."""

    setup_error: str = ""
    """A parameter or the model. It lasts until the node is started again."""
    map_error: str = ""
    image_error: str = ""
    """Why the last image gave no answer."""
    preparing: str = "Loading the model."
    """What keeps the localizer from being ready."""
    missing_topic: str = "Looking for the camera's topics."
    image_topic: str = ""
    last_image_s: float = -_SILENCE_S
    localized: bool | None = None
    """None until there is an answer on the present map."""
    odometry: bool = False
    images_received: int = 0
    images_answered: int = 0
    images_skipped: int = 0
    invalid_transforms: int = 0
    inference_s: float = 0.0

    def status(self, name: str) -> DiagnosticStatus:
        """The one line that matters most, with the counts."""
        level, message = self._headline()
        values = {
            "ready": not (self.setup_error or self.map_error or self.preparing),
            "odometry": self.odometry,
            "images_received": self.images_received,
            "images_answered": self.images_answered,
            "images_skipped": self.images_skipped,
            "invalid_transforms": self.invalid_transforms,
            "inference_s": round(self.inference_s, 3),
        }
        return DiagnosticStatus(
            level=level,
            name=name,
            message=message,
            hardware_id=self.image_topic or "none",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _headline(self) -> tuple[bytes, str]:
        if error := self.setup_error or self.map_error or self.image_error:
            return DiagnosticStatus.ERROR, error
        if waiting := self.preparing or self.missing_topic:
            return DiagnosticStatus.WARN, waiting
        if self.localized is None or time.monotonic() - self.last_image_s > _SILENCE_S:
            return DiagnosticStatus.WARN, f"Waiting for images on {self.image_topic}."
        if self.localized:
            return DiagnosticStatus.OK, "Localized."
        if self.odometry:
            return DiagnosticStatus.WARN, "Not localized. Drive or turn to show the camera more."
        return DiagnosticStatus.WARN, (
            "Not localized. With no odometry each image stands alone: "
            "if the robot has some, set odom_frame or odom_topic."
        )
