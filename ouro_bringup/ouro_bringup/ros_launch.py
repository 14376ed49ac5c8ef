"""A graph as a `ros2 launch` description."""

from functools import partial
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ouro_bringup.graphs import GRAPHS, Graph, NodeSpec
from ouro_bringup.launch_arguments import resolve


def describe(name: str) -> LaunchDescription:
    graph = GRAPHS[name]
    declarations = [
        DeclareLaunchArgument(a.name, default_value=a.default, description=a.help)
        for a in graph.arguments
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_nodes, args=[graph])])


def _nodes(context: LaunchContext, graph: Graph) -> list[Node]:
    given = {a.name: context.launch_configurations[a.name] for a in graph.arguments}
    settings = resolve(graph.arguments, given)
    return [
        Node(
            package=node.package,
            executable=node.executable,
            name=node.name,
            namespace=settings["namespace"] or None,
            parameters=[{name: _typed(value) for name, value in node.parameters.items()}],
            remappings=list(node.remappings.items()),
            arguments=list(node.arguments),
            output="screen",
            on_exit=partial(_on_exit, node),
        )
        for node in graph.nodes(settings, under_ros_launch=True)
    ]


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
