"""`ouro launch`"""

import argparse
import sys
from functools import partial
from importlib.util import find_spec

from ouro_bringup.launch_facts import answer
from ouro_bringup.launching.graphs import GRAPHS, Launcher
from ouro_bringup.launching.processes import launch
from ouro_common.errors import OuroError, choose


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
            print(f"  {f'{argument.name}:={argument.default}':23} {argument.help}")
        return 0
    launcher = Launcher(answer, partial(print, "ouro:", file=sys.stderr))
    plan = graph.plan(dict(map(_split, args.settings)), launcher)
    if find_spec("rclpy") is None:
        raise ModuleNotFoundError(name="rclpy")
    robot, *others = plan.nodes
    return launch([robot.given(json=True) if args.json else robot, *others], plan.namespace)


def _split(setting: str) -> tuple[str, str]:
    name, separator, value = setting.partition(":=")
    if not separator:
        raise OuroError(f"{setting!r} is not a launch argument. Write it as name:=value.")
    return name, value
