"""The command `ouro launch`."""

import argparse
from dataclasses import replace
from importlib.util import find_spec

from ouro_bringup.launch_facts import answer
from ouro_bringup.launching.arguments import each_once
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
        for name, option in graph.arguments.items():
            print(f"  {f'{name}:={option.default_text}':23} {option.description}")
        return 0
    plan = graph.plan(each_once(map(_split, args.settings)), Launcher(answer))
    if find_spec("rclpy") is None:
        raise ModuleNotFoundError(name="rclpy")
    robot, *others = plan.nodes
    return launch(replace(plan, nodes=[robot.given(json=True), *others]) if args.json else plan)


def _split(setting: str) -> tuple[str, str]:
    name, separator, value = setting.partition(":=")
    if not separator:
        raise OuroError(f"{setting!r} is not a launch argument. Write it as name:=value.")
    return name, value
