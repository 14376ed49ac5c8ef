"""Runs a graph's nodes as child processes, where there is no `ros2 launch`."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence

from ouro_bringup.installation import ros_executable
from ouro_bringup.launching.nodes import NodeSpec
from ouro_common.signals import StopRequest, end_with_parent

_GRACE_SECONDS = 8.0


def launch(nodes: Sequence[NodeSpec], namespace: str) -> int:
    """Waits for the first node to exit, or for a signal, and stops the rest. Returns our code."""
    signalled = StopRequest()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: signalled.set())
    children: list[subprocess.Popen[bytes]] = []
    try:
        for node in nodes:
            children.append(_start(node, namespace, owns_stdout=not children))
        watched = dict(zip(children, nodes, strict=True))
        while not signalled.wait(0.05):
            for child, node in list(watched.items()):
                if (code := child.poll()) is None:
                    continue
                if not (node.expendable and code < 0):
                    return _verdict(node, code)
                print(f"ouro: the {node.name} node was killed; the rest run on.", file=sys.stderr)
                del watched[child]
        return 0
    finally:
        _stop(children)


def _start(node: NodeSpec, namespace: str, owns_stdout: bool) -> subprocess.Popen[bytes]:
    if node.is_ours:
        command = [sys.executable, "-m", f"{node.package}.{node.executable}"]
    else:
        command = [str(ros_executable(node.package, node.executable))]
    command += [*node.arguments, "--ros-args"]
    for old, new in {"__node": node.name, "__ns": f"/{namespace}", **node.remappings}.items():
        command += ["-r", f"{old}:={new}"]
    for name, value in node.parameters.items():
        # JSON is YAML too, and its quotes keep text from being read as anything else.
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    defaults = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{name}] {message}",
        "OPENBLAS_NUM_THREADS": "1",
    }
    return subprocess.Popen(
        command,
        env=defaults | dict(os.environ),
        stdin=subprocess.DEVNULL,
        stdout=None if owns_stdout else sys.stderr,
        start_new_session=True,  # so that Ctrl-C reaches only us, and we choose the order
        preexec_fn=end_with_parent,
    )


def _verdict(node: NodeSpec, code: int) -> int:
    if code == 0 and node.may_finish:
        return 0
    how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
    print(f"ouro: the {node.name} node {how}; stopping the rest.", file=sys.stderr)
    return 1


def _stop(children: Sequence[subprocess.Popen[bytes]]) -> None:
    """In order, so that the robot goes limp before anything else ends."""
    for child in children:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGTERM)  # its own children too
        try:
            child.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
