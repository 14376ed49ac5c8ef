"""A graph as a `ros2 launch` description, which another launch file may include."""

import json
import subprocess
from functools import partial
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ouro_bringup.installation import ros_executable
from ouro_bringup.launching.graphs import GRAPHS, Launcher
from ouro_bringup.launching.nodes import NodeSpec
from ouro_common.errors import OuroError


class _GivenToASimulator(str):
    """An argument's value, marked. An include that gives the argument again replaces it."""


def describe(name: str) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(a.name, default_value=a.default, description=a.help)
        for a in GRAPHS[name].arguments
    ]
    # Declared last, so that only what the user gave is seen; and in a group, so no default leaks.
    return LaunchDescription(
        [OpaqueFunction(function=_nodes, args=[name]), GroupAction(declarations)]
    )


def _nodes(context: LaunchContext, name: str) -> list[Node]:
    graph, scope = GRAPHS[name], context.launch_configurations
    given = {a.name: scope[a.name] for a in graph.arguments if a.name in scope}
    launcher = Launcher(_ask, get_logger("ouro").warning, True, scope.get("ros_namespace", ""))
    plan = graph.plan({key: str(value) for key, value in given.items()}, launcher)
    robot, *others = plan.nodes
    # An include's arguments outlive it, and reach every later include in the same scope.
    if name != "real":
        scope.update({key: _GivenToASimulator(value) for key, value in given.items()})
    elif inherited := [f"{k}:={v}" for k, v in given.items() if isinstance(v, _GivenToASimulator)]:
        robot = robot.given(
            inhibit=f"{', '.join(inherited)} went to a simulator or a replay, and reached the real "
            "robot too. Put that include in a GroupAction, or give real its own values, and "
            "launch again"
        )
    return [_action(node, plan.namespace) for node in (robot, *others)]


def _action(node: NodeSpec, namespace: str) -> Node:
    return Node(
        package=node.package,
        executable=node.executable,
        name=node.name,
        namespace=f"/{namespace}",
        parameters=[{name: _typed(value) for name, value in node.parameters.items()}],
        remappings=list(node.remappings.items()),
        arguments=list(node.arguments),
        output="screen",
        on_exit=partial(_on_exit, node),
    )


def _ask(*question: str) -> Any:
    """The executable runs on the Python that built it, which has our libraries."""
    program = ros_executable("ouro_bringup", "launch_facts")
    if program is None:
        raise OuroError("ouro_bringup is not in this ROS workspace. Source install/setup.bash.")
    result = subprocess.run([program, *question], capture_output=True, text=True)
    if result.returncode != 0:
        raise OuroError(result.stderr.strip())
    return json.loads(result.stdout)


def _typed(value: Any) -> Any:
    """Untyped text would be read as YAML."""
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def _on_exit(node: NodeSpec, event: Any, context: LaunchContext) -> list[Shutdown]:
    if context.is_shutdown or (node.expendable and event.returncode < 0):
        return []
    if event.returncode != 0 or not node.may_finish:
        # Only an exception gives `ros2 launch` a failing exit code; it also stops the rest.
        raise RuntimeError(f"the {node.name} node exited with code {event.returncode}")
    return [Shutdown(reason=f"the {node.name} node has finished")]
