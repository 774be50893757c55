"""The installed node in a process of its own, and a client that talks to it over loopback."""

import os
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
import yaml
from ament_index_python.packages import get_package_prefix

from laser_ros.ros.client import NodeClient
from laser_ros.ros.node import NAME
from laser_ros.ros.transport import allow_large_messages, keep_on_loopback


class NodeProcess(NodeClient):
    """The node's topics, its diagnostics included, lie in a namespace of its own."""

    def __init__(self, process: "subprocess.Popen[bytes]", log: Path, client: Any) -> None:
        super().__init__(client, "diagnostics")
        self.process, self._log = process, log
        self.home = log.parent
        """Its own ROS_HOME."""

    @property
    def output(self) -> str:
        """All that the node has printed."""
        return self._log.read_text()

    def _has_ended(self) -> bool:
        return self.process.poll() is not None

    def _said(self) -> str:
        return "".join(self.output.strip().splitlines()[-1:])


@contextmanager
def run_node(script: Path | None = None, **parameters: Any) -> Iterator[NodeProcess]:
    """Start the node, or a script that runs it, with these parameters. Stop it afterwards."""
    keep_on_loopback()
    allow_large_messages()
    namespace = f"/laser_ros_{uuid.uuid4().hex[:8]}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings, log = folder / "parameters.yaml", folder / "output.txt"
        values = {key: str(v) if isinstance(v, Path) else v for key, v in parameters.items()}
        command = [
            sys.executable,
            str(script or Path(get_package_prefix("laser_ros"), "lib", "laser_ros", NAME)),
            *("--ros-args", "--disable-external-lib-logs", "-r", f"__ns:={namespace}"),
            *("-r", "/diagnostics:=diagnostics"),
        ]
        if values:
            settings.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
            command += ["--params-file", str(settings)]
        environment = os.environ | {"ROS_HOME": str(folder)}
        with log.open("w") as file:
            process = subprocess.Popen(
                command, stdout=file, stderr=subprocess.STDOUT, env=environment
            )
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
