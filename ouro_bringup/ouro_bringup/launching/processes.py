"""A graph's nodes as child processes, where there is no `ros2 launch`."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence

from ouro_bringup.installation import ros_executable
from ouro_bringup.launching.graphs import Plan
from ouro_bringup.launching.nodes import NodeSpec
from ouro_common.messages import warn
from ouro_common.signals import StopRequest, end_with_parent, handle_ending_signals

_GRACE_SECONDS = 8.0


def launch(plan: Plan) -> int:
    """Run the nodes until one exits or a signal comes, stop the rest, and return the exit code."""
    signalled = StopRequest()
    handle_ending_signals(lambda _: signalled.set())
    children: list[subprocess.Popen[bytes]] = []
    signal.signal(signal.SIGTSTP, lambda *_: _suspend(children))
    try:
        for node in plan.nodes:
            children.append(_start(node, plan, owns_stdout=not children))
        watched = dict(zip(children, plan.nodes, strict=True))
        while not signalled.wait(0.05):
            for child, node in list(watched.items()):
                if (code := child.poll()) is None:
                    continue
                if not (node.expendable and code < 0):
                    return _verdict(node, code)
                warn(f"ouro: the {node.name} node was killed; the rest run on.")
                del watched[child]
        return 0
    finally:
        _stop(children)


def _start(node: NodeSpec, plan: Plan, owns_stdout: bool) -> subprocess.Popen[bytes]:
    if node.is_ours:
        command = [sys.executable, "-m", f"{node.package}.{node.executable}"]
    else:
        command = [str(ros_executable(node.package, node.executable))]
    command += [*node.arguments, "--ros-args"]
    for old, new in {"__node": node.name, "__ns": f"/{plan.namespace}", **node.remappings}.items():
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
        env=defaults | dict(os.environ) | plan.environment,
        stdin=subprocess.DEVNULL,
        stdout=None if owns_stdout else sys.stderr,
        start_new_session=True,  # Ctrl-C then reaches only the launcher, which picks the order.
        preexec_fn=end_with_parent,
    )


def _suspend(children: Sequence[subprocess.Popen[bytes]]) -> None:
    """Suspend the nodes with the launcher, or Ctrl-Z would leave a robot rolling unattended."""
    running = [child.pid for child in children if child.returncode is None]
    for pid in (*running, os.getpid()):
        os.kill(pid, signal.SIGSTOP)
    for pid in running:
        os.kill(pid, signal.SIGCONT)


def _verdict(node: NodeSpec, code: int) -> int:
    if code == 0 and node.may_finish:
        return 0
    how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
    print(f"ouro: the {node.name} node {how}; stopping the rest.", file=sys.stderr)
    return 1


def _stop(children: Sequence[subprocess.Popen[bytes]]) -> None:
    """Stop them in order, so that the robot goes limp before anything else ends."""
    for child in children:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGTERM)  # The group has its own children too.
        try:
            child.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
