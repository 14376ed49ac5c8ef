"""A graph as a `ros2 launch` description, which another launch file may include."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from functools import partial
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnShutdown
from launch.logging import get_logger
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ouro_bringup.installation import ros_executable
from ouro_bringup.launching import guard
from ouro_bringup.launching.arguments import each_once
from ouro_bringup.launching.graphs import GRAPHS, Graph, Launcher, Plan
from ouro_bringup.launching.nodes import NodeSpec
from ouro_common.errors import OuroError
from ouro_common.messages import shown_by, warn

_GRACE_SECONDS = 20  # On a slow computer, an interrupted node may still be loading its modules.


def describe(name: str) -> LaunchDescription:
    graph = GRAPHS[name]
    declarations = [
        DeclareLaunchArgument(key, default_value=each.default_text, description=each.description)
        for key, each in graph.arguments.items()
    ]
    # The declarations come last, so that only what the user gave is seen. The group keeps their
    # defaults from later includes.
    start = OpaqueFunction(function=_start, args=[graph])
    return LaunchDescription([GroupAction([start, *declarations])])


def _start(context: LaunchContext, graph: Graph) -> list[Any]:
    try:
        with shown_by(get_logger("ouro_bringup").warning):
            plan = _plan(context, graph)
    except KeyboardInterrupt:
        return [Shutdown(reason="Ctrl-C")]
    actions = [_action(node, plan, context.launch_configurations) for node in plan.nodes]
    on_shutdown = OnShutdown(on_shutdown=lambda *_: _interrupt(actions))
    return [*actions, RegisterEventHandler(on_shutdown)]


def _plan(context: LaunchContext, graph: Graph) -> Plan:
    scope = context.launch_configurations
    given = {name: str(scope[name]) for name in graph.arguments if name in scope}
    typed = (word.partition(":=")[::2] for word in context.argv)
    each_once(pair for pair in typed if pair[0] in given)
    named = _named_by_include(context)
    if repeated := [name for name in given if named.count(name) > 1]:
        raise OuroError(f"an include gives {repeated[0]} twice. Give it once.")
    # A parent's `set_parameter` reaches every node, and could give the robot a gain.
    if graph.is_real and scope.pop("global_params", None):
        warn("The real robot ignores the parameters that its parent launch file sets for all.")
    launcher = Launcher(_ask, True, scope.get("ros_namespace", ""), given.keys() - set(named))
    plan = graph.plan(given, launcher)
    _ask("check_libraries", *(f"{n.package}.{n.executable}" for n in plan.nodes if n.is_ours))
    return plan


def _named_by_include(context: LaunchContext) -> list[str]:
    """Name the arguments of the include that is running this file, or of the command line.

    `launch` merges them into all that the file inherits, and keeps no record of which were which.
    But it visits actions recursively, so the include is the nearest one on the call stack. If it
    is not found, everything counts as inherited, and a real robot stays limp.
    """
    for frame, _ in traceback.walk_stack(sys._getframe()):
        for value in frame.f_locals.values():
            if isinstance(value, IncludeLaunchDescription):
                return [
                    perform_substitutions(context, normalize_to_list_of_substitutions(name))
                    for name, _ in value.launch_arguments
                ]
    return []


def _action(node: NodeSpec, plan: Plan, scope: dict[str, Any]) -> Node:
    return Node(
        package=node.package,
        executable=node.executable,
        name=node.name,
        exec_name=node.executable,  # Otherwise the log would name each process after its prefix.
        namespace=f"/{plan.namespace}",
        parameters=[{name: _typed(value) for name, value in node.parameters.items()}],
        remappings=list(node.remappings.items()),
        arguments=list(node.arguments),
        additional_env=plan.environment,
        prefix=_prefix(node, scope) if sys.platform != "win32" else None,
        output="screen",
        sigterm_timeout=str(_GRACE_SECONDS),
        on_exit=partial(_on_exit, node),
    )


def _prefix(node: NodeSpec, scope: dict[str, Any]) -> str:
    """Return the guard, then any `--launch-prefix`, which a prefix of ours would displace."""
    whose = "ours" if node.is_ours else "other"
    ours = shlex.join([sys.executable, "-P", guard.__file__, str(os.getpid()), whose])
    is_chosen = re.match(scope.get("launch-prefix-filter", ""), node.executable)
    return f"{ours} {scope.get('launch-prefix', '')}" if is_chosen else ours


def _ask(*question: str) -> Any:
    """Ask `launch_facts`, which runs on the Python that built the workspace, as the nodes do."""
    program = ros_executable("ouro_bringup", "launch_facts")
    if program is None:
        raise OuroError("ouro_bringup is not in this ROS workspace. Source install/setup.bash.")
    result = subprocess.run([program, *question], capture_output=True, text=True)
    if result.returncode != 0:
        raise OuroError(result.stderr.strip())
    return json.loads(result.stdout)


def _typed(value: Any) -> Any:
    """Mark text as such, or it would be read as YAML."""
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def _interrupt(nodes: list[Node]) -> None:
    """Stop the nodes now, the robot first. `launch` passes on no SIGINT that it alone got."""
    for node in nodes:
        pid = (node.process_details or {}).get("pid")
        if pid and node.return_code is None:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGINT)


def _on_exit(node: NodeSpec, event: Any, context: LaunchContext) -> list[Shutdown]:
    if context.is_shutdown or (node.expendable and event.returncode < 0):
        return []
    if event.returncode != 0 or not node.may_finish:
        # Only an exception gives `ros2 launch` a failing exit code; it also stops the rest.
        raise RuntimeError(f"the {node.name} node exited with code {event.returncode}")
    return [Shutdown(reason=f"the {node.name} node has finished")]
