"""Lists the names that programs can rely on, through public entry points alone.

`python -m released.surface` in `tests/` writes `surface.txt` from a release. A name leaves that
file only together with an upgrade step in the changelog.
"""

import argparse
import contextlib
import io
import json
import re
import tempfile
import time
from pathlib import Path
from unittest import mock

import ouro_bringup
from ouro_bringup.cli import main
from support.processes import Running, wait_until

FILES = Path(__file__).with_name("files") / "200fb3b"
SURFACE = Path(__file__).with_name("surface.txt")
CHECKOUT = Path(ouro_bringup.__file__).parents[2]

WITH_JSON = (
    "model",
    "evaluate roll --builds 1",
    "evaluate bite --builds 1",
    "demo --builds 1",
    "stress --builds 1",
    "limits --builds 1",
    "run roll --duration 0.2 --speed 0",
    "train roll --init {files}/run --envs 16 --steps 512",
    "calibrate --import {files}/calibration.json --out calibration.json",
    "ik markers examples/ik/step.trc",
    "ik solve examples/ik/leg.skel examples/ik/step.trc",
    "cable run {files}/scene.yaml",
    "cable harness {files}/bag --quick",
    "report {files}/cut_bag --no-harness",
)
LAUNCHES = (
    "sim estimate:=true cables:=true record:=bag viewer:=web viewer_port:=18130",
    "emulated viewer:=none",
    "replay bag:={files}/bag loop:=true viewer:=none",
)


def words(line):
    return [word.format(files=FILES) for word in line.split()]


def output(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert not main([str(argument) for argument in arguments])
    return printed.getvalue()


class _ParserFoundError(BaseException):
    pass


def _parser(command):
    def intercept(parser, *_, **__):
        raise _ParserFoundError(parser)

    try:
        with mock.patch.object(argparse.ArgumentParser, "parse_args", intercept):
            main([*command, "--help"])
    except _ParserFoundError as found:
        (parser,) = found.args
    for word in command:
        parser = _subcommands(parser)[word]
    return parser


def _subcommands(parser):
    groups = (each for each in parser._actions if isinstance(each, argparse._SubParsersAction))
    return next((group.choices for group in groups), {})


def commands(command=()):
    parser = _parser(command)
    for name in _subcommands(parser):
        yield from commands((*command, name))
    flags = (flag for action in parser._actions for flag in action.option_strings)
    yield from (" ".join(("ouro", *command, flag)) for flag in flags if flag != "-h")


def launch_arguments():
    for path in sorted(CHECKOUT.glob("ouro_bringup/launch/*.launch.py")):
        graph = path.name.removesuffix(".launch.py")
        listing = output("launch", graph, "--show-args")
        yield from (f"{graph} {name}" for name in re.findall(r"^\s+(\w+):=", listing, re.M))


def executables():
    for setup in sorted(CHECKOUT.glob("ouro_*/setup.py")):
        names = re.findall(r'"(\w+) = [\w.]+:main"', setup.read_text())
        yield from (f"{setup.parent.name} {name}" for name in names)


def python_names():
    """Each name on the API page, and each parameter, attribute and property in its tables."""
    package = owner = ""
    for line in (CHECKOUT / "docs/reference/api.md").read_text().splitlines():
        if line.startswith("## "):
            package = line[3:]
        elif heading := re.match(r"####? `?([\w.]+)", line):
            yield (owner := f"{package}.{heading[1]}")
        elif row := re.match(r"\| `(\w+)` \|", line):
            yield f"{owner}:{row[1]}"


def json_keys(line):
    return _key_paths(json.loads(output(*words(line), "--json")), "")


def _key_paths(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}{key}"
            yield from _key_paths(inner, f"{path}{key}.")
    elif isinstance(value, list):
        for inner in value:
            yield from _key_paths(inner, path)


def live_graph(probe):
    """The topics and services in the probe's namespace, as discovered so far."""
    node, namespace = probe.node, f"/{probe.namespace}/"
    for topic, (kind, *_) in node.get_topic_names_and_types():
        if topic.startswith(namespace) or topic == "/diagnostics":
            name = f"{topic.removeprefix(namespace)} {kind}"
            for info in node.get_publishers_info_by_topic(topic):
                qos = info.qos_profile
                yield f"{name} {qos.reliability.name} {qos.durability.name}"
            if name.startswith(("servo/command", "ik/target")) and node.count_subscribers(topic):
                yield f"{name} subscribed"
    for service, (kind, *_) in node.get_service_names_and_types():
        if service.startswith(namespace) and kind.startswith("std_srvs"):
            yield f"{service.removeprefix(namespace)} {kind}"


def released():
    """The names in each section of `surface.txt`."""
    sections = (block.splitlines() for block in SURFACE.read_text().split("\n\n"))
    return {heading.strip("[]"): set(names) for heading, *names in sections}


def _settled_graph(line):
    from support.probe import Probe

    with Probe() as probe:
        run = Running(["launch", *words(line), probe.argument], Path(line.split()[0]).resolve())
        try:
            wait_until(lambda: "latch" in str(list(live_graph(probe))), 300, lambda: run.output)
            time.sleep(40)
            return list(live_graph(probe))
        finally:
            run.stop()


def _record():
    found = {each.__name__: each() for each in LISTS}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found |= {line: json_keys(line) for line in WITH_JSON}
        found |= {line: _settled_graph(line) for line in LAUNCHES}
    blocks = ("\n".join([f"[{name}]", *sorted(set(names))]) for name, names in found.items())
    SURFACE.write_text("\n\n".join(blocks) + "\n")


LISTS = (commands, launch_arguments, executables, python_names)

if __name__ == "__main__":
    _record()
