"""The installed node in a process of its own, and a client that talks to it over loopback."""

import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import rclpy
import yaml
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor

from laser_ros.errors import LaserRosError
from laser_ros.ros.node import NAME
from laser_ros.ros.transport import allow_large_messages, keep_on_loopback

T = TypeVar("T")
TIMEOUT_S = 600.0
"""Long enough to download the backbone."""


class NodeProcess:
    """Every topic, TF included, lies in a namespace of its own, and is named relative to that."""

    def __init__(self, process: "subprocess.Popen[bytes]", log: Path, client: Any) -> None:
        self.process, self._log, self.client = process, log, client
        self._executor = SingleThreadedExecutor(context=client.context)
        self._executor.add_node(client)
        self._reports = self.listen(DiagnosticArray, "diagnostics", keep=1)

    @property
    def output(self) -> str:
        """All that the node has printed."""
        return self._log.read_text()

    @property
    def status(self) -> Any:
        """The newest DiagnosticStatus, or None."""
        return self._reports[-1].status[0] if self._reports else None

    def value(self, key: str) -> str | None:
        """One of the newest diagnostic's values."""
        values = self.status.values if self.status else ()
        return next((item.value for item in values if item.key == key), None)

    def listen(self, kind: Any, topic: str, keep: int | None = None) -> deque[Any]:
        """A queue that fills with the topic's messages during `wait_for`."""
        received: deque[Any] = deque(maxlen=keep)
        # rclpy inspects a callback's signature, which the built-in `append` lacks.
        self.client.create_subscription(kind, topic, lambda item: received.append(item), 100)
        return received

    def wait_for(self, condition: Callable[[], T], timeout_s: float = TIMEOUT_S) -> T:
        """Spin until the condition gives something true, and return that."""
        deadline_s = time.monotonic() + timeout_s
        while not (result := condition()):
            if self.process.poll() is not None or time.monotonic() > deadline_s:
                last_line = "".join(self.output.strip().splitlines()[-1:])
                raise LaserRosError(f"The node has stopped answering. It last said: {last_line}")
            self._executor.spin_once(timeout_sec=0.05)
        return result


@contextmanager
def run_node(**parameters: Any) -> Iterator[NodeProcess]:
    """Start the node with these parameters, and stop it afterwards."""
    keep_on_loopback()
    allow_large_messages()
    namespace = f"/laser_ros_{uuid.uuid4().hex[:8]}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings, log = folder / "parameters.yaml", folder / "output.txt"
        values = {key: str(v) if isinstance(v, Path) else v for key, v in parameters.items()}
        command = [
            sys.executable,
            str(Path(get_package_prefix("laser_ros"), "lib", "laser_ros", NAME)),
            *("--ros-args", "--disable-external-lib-logs", "-r", f"__ns:={namespace}"),
            *("-r", "/tf:=tf", "-r", "/tf_static:=tf_static", "-r", "/diagnostics:=diagnostics"),
        ]
        if values:
            settings.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
            command += ["--params-file", str(settings)]
        with log.open("w") as file:
            process = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT)
        stack.callback(_stop, process)

        context = rclpy.Context()
        context.init(args=["--ros-args", "--disable-external-lib-logs"])
        stack.callback(context.shutdown)
        client = rclpy.create_node("client", namespace=namespace, context=context)
        stack.callback(client.destroy_node)
        yield NodeProcess(process, log, client)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
