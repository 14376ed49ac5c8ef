"""Describes what programs can rely on, as plain data, through public entry points alone.

`python -m released.surface` in `tests/` wrote `surface.json` from release 0.1.0 (commit 200fb3b).
"""

import argparse
import contextlib
import dataclasses
import enum
import inspect
import io
import json
import re
import shutil
import tempfile
from importlib import import_module
from pathlib import Path
from unittest import mock

import ouro_bringup
from ouro_bringup.cli import main
from support.processes import Running, wait_until

FILES = Path(__file__).with_name("files")
SURFACE = Path(__file__).with_name("surface.json")
CHECKOUT = Path(ouro_bringup.__file__).parents[2]

PACKAGES = ("ouro_description", "ouro_core", "ouro_policy", "ouro_ik", "ouro_cable")
# Outside every `__all__`, but a shipped example imports the first, and `ouro` is the second.
OTHER_IMPORTS = ("ouro_ik.robot.skeletons.free_skeleton", "ouro_bringup.cli.main")

WITH_JSON = (
    "model",
    "evaluate roll --builds 1",
    "evaluate bite --builds 1",
    "evaluate crawl --builds 1",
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


def plain(value):
    return json.loads(json.dumps(value, default=str))


# Commands and graphs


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
    """Each command's flags by name, and its positional arguments by place."""
    parser = _parser(command)
    if names := _subcommands(parser):
        return {key: flags for name in names for key, flags in commands((*command, name)).items()}
    positional = [action for action in parser._actions if not action.option_strings]
    named = {str(place): action for place, action in enumerate(positional, 1)}
    named |= {flag: action for action in parser._actions for flag in action.option_strings}
    flags = {name: _flag(action) for name, action in named.items() if action.dest != "help"}
    required = [name for name, action in named.items() if action.required]
    return {" ".join(command): flags | {"required": required}}


def _flag(action):
    described = {"nargs": action.nargs, "default": action.default, "const": action.const}
    if action.choices is not None:
        described["choices"] = list(action.choices)
    return plain({key: value for key, value in described.items() if value is not None})


def graphs():
    """The arguments of each graph that has a launch file, with their defaults."""
    found = {}
    for path in sorted(CHECKOUT.glob("ouro_bringup/launch/*.launch.py")):
        graph = path.name.removesuffix(".launch.py")
        listing = output("launch", graph, "--show-args")
        found[graph] = dict(re.findall(r"^\s+(\w+):=(\S*)", listing, re.M))
    return found


def executables():
    """What `ros2 run` offers, by package."""
    found = {}
    for setup in sorted(CHECKOUT.glob("ouro_*/setup.py")):
        for name, module, function in re.findall(r'"(\w+) = ([\w.]+):(\w+)"', setup.read_text()):
            assert callable(getattr(import_module(module), function))
            found.setdefault(setup.parent.name, []).append(name)
    return found


def json_keys(line):
    return sorted(set(_key_paths(json.loads(output(*words(line), "--json")), "")))


def _key_paths(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}{key}"
            yield from _key_paths(inner, f"{path}{key}.")
    elif isinstance(value, list):
        for inner in value:
            yield from _key_paths(inner, path)


# Python


def exports():
    paths = [f"{name}.{each}" for name in PACKAGES for each in import_module(name).__all__]
    found = {}
    for path in (*paths, *OTHER_IMPORTS):
        module, _, name = path.rpartition(".")
        found[path] = _export(getattr(import_module(module), name))
    return found


def _export(thing):
    if not callable(thing):
        return {"value": json.dumps(thing)}
    if not inspect.isclass(thing):
        return _signature(thing)
    if issubclass(thing, enum.Enum):
        return {"members": {member.name: member.value for member in thing}}
    ours = [base for base in thing.__mro__ if base.__module__.startswith("ouro_")]
    names = {name for base in ours for name in vars(base) if not name.startswith("_")}
    special = ("__init__", "__getitem__", "__iter__", "__len__")
    names |= {name for base in ours for name in special if name in vars(base)}
    if getattr(thing, "_is_protocol", False):
        names.discard("__init__")
    methods = {name: getattr(thing, name) for name in names}
    methods = {name: each for name, each in methods.items() if inspect.isroutine(each)}
    properties = {name for name in names if hasattr(getattr(thing, name), "__get__")}
    methods = {name: each for name, each in methods.items() if callable(each)}
    fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
    public = {field.name for field in fields if not field.name.startswith("_")}
    return {
        "bases": [base.__name__ for base in thing.__mro__[1:-1] if base.__name__[0] != "_"],
        "attributes": sorted(public | (properties - set(methods))),
        "methods": {name: _signature(methods[name]) for name in sorted(methods)},
    }


def _signature(function):
    parameters, required = {}, []
    listed = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    for place, parameter in enumerate(listed, 1):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            parameters["*" if parameter.kind is parameter.VAR_POSITIONAL else "**"] = {}
            continue
        described = {} if parameter.kind is parameter.KEYWORD_ONLY else {"place": place}
        if parameter.default is parameter.empty:
            required.append(parameter.name)
        elif isinstance(parameter.default, str | int | float | tuple | None):
            described["default"] = repr(parameter.default)
        parameters[parameter.name] = described
    return {"parameters": parameters, "required": required}


# A running graph


def live_graph(probe):
    """The topics, services and node parameters in the probe's namespace, as discovered so far."""
    from rcl_interfaces.srv import ListParameters
    from rclpy.node import NodeNameNonExistentError

    node, namespace = probe.node, f"/{probe.namespace}"
    found = {"published": {}, "subscribed": [], "services": {}, "parameters": {}}
    for topic, (kind, *_) in node.get_topic_names_and_types():
        name = topic.removeprefix(f"{namespace}/")
        if name.startswith("/") and name != "/diagnostics":
            continue
        for info in node.get_publishers_info_by_topic(topic):
            qos = info.qos_profile
            found["published"][name] = f"{kind} {qos.reliability.name} {qos.durability.name}"
        if name in ("servo/command", "ik/target") and node.count_subscribers(topic):
            found["subscribed"].append(f"{name} {kind}")
    for name, its_namespace in node.get_node_names_and_namespaces():
        if its_namespace != namespace or name == node.get_name():
            continue
        with contextlib.suppress(NodeNameNonExistentError):
            for service, (kind, *_) in node.get_service_names_and_types_by_node(name, namespace):
                if kind == "rcl_interfaces/srv/ListParameters":
                    client = node.create_client(ListParameters, service)
                    found["parameters"][name] = _parameter_names(client, ListParameters.Request())
                elif kind.startswith("std_srvs"):
                    found["services"][service.removeprefix(f"{namespace}/")] = kind
    return found


def _parameter_names(client, request):
    """Empty while the node is still starting."""
    response = client.wait_for_service(1.0) and client.call(request, timeout_sec=1.0)
    names = response.result.names if response else []
    return sorted(set(names) - {"use_sim_time", "start_type_description_service"})


def _settled_graph(line, folder):
    import time

    from support.probe import Probe

    with Probe() as probe:
        run = Running(["launch", *words(line), probe.argument], folder)
        try:
            wait_until(
                lambda: "latch" in live_graph(probe)["published"], explain=lambda: run.output
            )
            time.sleep(25)
            return live_graph(probe)
        finally:
            run.stop()


def _record():
    surface = {"commands": commands(), "graphs": graphs(), "executables": executables()}
    surface["exports"] = exports()
    folder = Path(tempfile.mkdtemp())
    with contextlib.chdir(folder):
        surface["json"] = {line: json_keys(line) for line in WITH_JSON}
        surface["live"] = {
            line: _settled_graph(line, folder / line.split()[0]) for line in LAUNCHES
        }
    shutil.rmtree(folder)
    sections = (
        f' "{section}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n }"
        for section, entries in surface.items()
    )
    SURFACE.write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    _record()
