"""`ouro launch`"""

import argparse
from dataclasses import replace
from importlib.util import find_spec

from ouro_bringup.graphs import GRAPHS
from ouro_bringup.launch_arguments import resolve
from ouro_core.errors import OuroError, choose


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=", ".join(GRAPHS))
    parser.add_argument("settings", nargs="*", metavar="name:=value")
    parser.add_argument("--show-args", action="store_true", help="list the graph's arguments")
    parser.add_argument("--json", action="store_true", help="with duration:=, report as JSON")


def run(args: argparse.Namespace) -> int:
    graph = choose("graph", args.graph.removesuffix(".launch.py"), GRAPHS)
    if args.show_args:
        print(f"{args.graph}: {graph.summary}")
        for argument in graph.arguments:
            print(f"  {f'{argument.name}:={argument.default}':24}{argument.help}")
        return 0
    settings = resolve(graph.arguments, dict(map(_split, args.settings)))
    robot, *others = graph.nodes(settings, under_ros_launch=False)
    if find_spec("rclpy") is None:
        raise ModuleNotFoundError(name="rclpy")
    if args.json:
        robot = replace(robot, parameters=robot.parameters | {"json": True})

    from ouro_bringup.launcher import launch

    return launch([robot, *others], settings["namespace"])


def _split(setting: str) -> tuple[str, str]:
    name, separator, value = setting.partition(":=")
    if not separator:
        raise OuroError(f"{setting!r} is not a launch argument. Write it as name:=value.")
    return name, value
