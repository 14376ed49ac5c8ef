"""Each graph's arguments and nodes, as data that `ouro launch` and `ros2 launch` both read."""

import json
import tempfile
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ouro_bringup.installation import ros_executable, rviz_config, shared_path
from ouro_bringup.launching import nodes
from ouro_bringup.launching.arguments import Settings, resolve
from ouro_bringup.launching.network import discovery_environment
from ouro_bringup.launching.nodes import NodeSpec
from ouro_bringup.launching.params_file import read_params_file
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_common.terminal import has_display
from ouro_core.option_kinds import FALSE_WORDS, Flag
from ouro_core.options import OPTIONS, Option

_EXAMPLE_SCENE = "examples/cable/dressed_arm.yaml"
_NO_RVIZ = "viewer:=rviz needs rviz2 and robot_state_publisher. Source a ROS install that has them"


@dataclass(frozen=True)
class Launcher:
    """What differs between `ouro launch` and `ros2 launch`."""

    ask: Callable[..., Any]  # It takes a question of `launch_facts`, and that one's arguments.
    is_ros2: bool = False
    outer_namespace: str = ""  # An including launch file has pushed it.
    inherited: Collection[str] = ()  # The include that starts the graph did not name these.


@dataclass(frozen=True)
class Plan:
    namespace: str
    nodes: list[NodeSpec]  # The robot comes first.
    environment: dict[str, str]


@dataclass(frozen=True)
class Graph:
    summary: str
    arguments: dict[str, Option]
    own_nodes: tuple[NodeSpec, ...]  # Not every graph may have these.
    compose: Callable[[Settings, Launcher], list[NodeSpec]]
    is_real: bool = False

    def plan(self, given: Mapping[str, str], launcher: Launcher) -> Plan:
        """Decide what to start. `given` overrides the parameter file, and that the defaults."""
        given = self._without_hazards(given, launcher.inherited)
        place = {key: text for key, text in given.items() if key in ("namespace", "params_file")}
        settings = resolve(self.arguments, place)
        namespace = f"{launcher.outer_namespace}/{settings['namespace']}".strip("/")
        candidates = (*self.own_nodes, *nodes.BESIDE_ANY_ROBOT)
        options = {name: each for name, each in self.arguments.items() if name not in given}
        file = read_params_file(settings["params_file"], namespace, candidates)
        from_file = self._without_hazards(
            file.arguments(options), options if "params_file" in launcher.inherited else ()
        )
        settings = resolve(self.arguments, from_file | given) | {"namespace": namespace}
        if settings["viewer"] == "auto":
            can_draw = launcher.is_ros2 and _is_installed(nodes.RVIZ) and has_display()
            settings["viewer"] = "rviz" if can_draw else "web"
        composed = self.compose(settings, launcher)
        peers = " ".join(node.name for node in composed if node.is_ours)
        planned = [
            node.with_defaults(node.parameters_from(settings)).given(peers=peers)
            if node.is_ours
            else node.with_defaults(file.of_foreign_node(node.name))
            for node in composed
        ]
        environment = discovery_environment(settings["network"]) if "network" in settings else {}
        return Plan(namespace, planned, environment)

    def _without_hazards(
        self, given: Mapping[str, str], inherited: Collection[str]
    ) -> dict[str, str]:
        """Leave out what would move a real robot, but was meant for some other include."""
        left_out = [
            name
            for name, text in given.items()
            if self.is_real and name in inherited and _is_hazard(self.arguments[name], text)
        ]
        unusual = [name for name in left_out if given[name] != self.arguments[name].default_text]
        if told := ", ".join(f"{name}:={given[name]}" for name in unusual):
            warn(
                f"The real robot ignores {told}, which it only inherited. To use an "
                "argument, name it in the include of real.launch.py."
            )
        return {name: text for name, text in given.items() if name not in left_out}


def _is_hazard(option: Option, text: str) -> bool:
    """Tell whether a value could do harm. `arm:=false` cannot, but even a default can.

    An inherited `arm:=auto` would override the `arm: false` in the robot's own parameter file.
    """
    return option.is_hazard and not (isinstance(option.kind, Flag) and text.lower() in FALSE_WORDS)


def _arguments(graph: str, **defaults: Any) -> dict[str, Option]:
    """Return a graph's options. The cable node shows wires by default, but a graph does not."""
    defaults["cables"] = False
    return {
        option.name: replace(option, default=defaults.get(option.name, option.default))
        for option in OPTIONS
        if graph in option.graphs.split()
    }


def _is_installed(node: NodeSpec) -> bool:
    return ros_executable(node.package, node.executable) is not None


def _watchers(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    """Return the nodes that show or record a robot, whichever kind it is."""
    found = []
    if settings["cables"] or settings["tether"]:
        found.append(nodes.CABLES)
    elif settings["harness"]:
        raise OuroError("harness:= shows nothing by itself. Add cables:=true or tether:=true.")
    if settings["viewer"] == "web":
        bag = {name: settings[name] for name in ("bag", "bag_namespace") if settings.get(name)}
        found.append(nodes.VIEWER.given(replay=bool(bag), **bag))
    wants_rviz, namespace = settings["viewer"] == "rviz", settings["namespace"]
    if wants_rviz and not (_is_installed(nodes.RVIZ) and _is_installed(nodes.STATE_PUBLISHER)):
        raise OuroError(f"{_NO_RVIZ}, or use viewer:=web.")
    if wants_rviz or (launcher.is_ros2 and _is_installed(nodes.STATE_PUBLISHER)):
        urdf = launcher.ask("urdf", json.dumps(settings))
        prefix = namespace and f"{namespace}/"
        found.append(nodes.STATE_PUBLISHER.given(robot_description=urdf, frame_prefix=prefix))
    if wants_rviz:
        found.append(replace(nodes.RVIZ, arguments=("-d", str(rviz_config(namespace)))))
    if settings["record"]:
        kept = {name: value for name, value in settings.items() if value is not None}
        del kept["record"]
        found.append(nodes.RECORDER.given(settings=json.dumps(kept)))
    return found


def _beside_a_live_robot(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    estimator = [nodes.ESTIMATOR] if settings["estimate"] else []
    ik = nodes.IK.given(behavior=settings["behavior"] or "none")
    return [nodes.POLICY, ik, *estimator, *_watchers(settings, launcher)]


def _on_simulated_clock(node: NodeSpec) -> NodeSpec:
    """Make a node follow its own robot's clock, of which each namespace has one."""
    return replace(node.given(use_sim_time=True), remappings=node.remappings | {"/clock": "clock"})


def _sim(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    others = _beside_a_live_robot(settings, launcher)
    others = [node.given(simulated=True) if node.is_ours else node for node in others]
    return [_on_simulated_clock(node) for node in (nodes.SIM, *others)]


def _real(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    arm = settings["behavior"] not in ("", "none") if settings["arm"] == "auto" else settings["arm"]
    return [nodes.HARDWARE.given(arm=arm), *_beside_a_live_robot(settings, launcher)]


def _emulated(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    if settings["faults"]:
        launcher.ask("check_faults", settings["faults"])  # A slip must start nothing.
    port = str(Path(tempfile.gettempdir(), f"ouro-{uuid.uuid4().hex[:12]}"))
    hardware, *others = _real(settings, launcher)
    hardware = hardware.given(port=port, await_port=True, emulated=True)
    return [hardware, *others, nodes.EMULATOR.given(port=port)]


def _replay(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    if not settings["bag"]:
        raise OuroError("replay needs a bag. Add bag:=FOLDER.")
    has_body = launcher.ask("bag_has_body", settings["bag"], settings["bag_namespace"])
    plays_body = has_body and not settings["estimate"]
    others = _watchers(settings, launcher)
    if not plays_body:
        aside = {"servo/command": "replay/servo/command"}
        others.insert(0, replace(nodes.ESTIMATOR.given(replay=True), remappings=aside))
    player = nodes.PLAYER.given(
        body=plays_body,
        cables=nodes.CABLES not in others,
        exit_at_end=settings["viewer"] == "none",
    )
    return [player, *map(_on_simulated_clock, others)]


def _cable_cell(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    """Play a cell, or start only the cable node beside a robot whose own launch has rviz."""
    scene = settings["scene"] or str(shared_path(_EXAMPLE_SCENE))
    plays = not settings["scene"] if settings["play"] == "auto" else settings["play"]
    if settings["duration"] and not plays:
        raise OuroError("duration:= ends a cycle that is played. Add play:=true, or leave it out.")
    found = [nodes.CYCLE.given(scene=scene)] * plays + [nodes.CABLES.given(scene=scene)]
    can_draw = _is_installed(nodes.RVIZ) and _is_installed(nodes.STATE_PUBLISHER)
    if settings["viewer"] == "rviz" and not can_draw:
        raise OuroError(f"{_NO_RVIZ}, or use viewer:=none.")
    is_wanted = settings["viewer"] == "rviz" or (settings["viewer"] != "none" and has_display())
    if plays and can_draw and is_wanted:
        urdf, root = launcher.ask("scene_urdf", scene)
        layout = "-d", str(shared_path("rviz/cable_cell.rviz")), "-f", root
        found += [
            nodes.STATE_PUBLISHER.given(robot_description=urdf),
            replace(nodes.RVIZ, arguments=layout),
        ]
    return found


_CONTROLLERS = (nodes.POLICY, nodes.IK)
GRAPHS = {
    "sim": Graph(
        "a simulated robot, flat and waiting", _arguments("sim"), (nodes.SIM, *_CONTROLLERS), _sim
    ),
    "sim_roll": Graph(
        "a simulated wheel, rolling",
        _arguments("sim", behavior="roll", start="wheel"),
        (nodes.SIM, *_CONTROLLERS),
        _sim,
    ),
    "real": Graph(
        "the real robot",
        _arguments("real", estimate=True),
        (nodes.HARDWARE, *_CONTROLLERS),
        _real,
        is_real=True,
    ),
    "emulated": Graph(
        "the real robot's nodes, on a simulated robot with emulated firmware",
        _arguments("emulated", estimate=True, calibration="defaults"),
        (nodes.HARDWARE, nodes.EMULATOR, *_CONTROLLERS),
        _emulated,
    ),
    "replay": Graph(
        "a recorded run, which moves no robot", _arguments("replay"), (nodes.PLAYER,), _replay
    ),
    "cable_cell": Graph(
        "a cable scene, live on any robot", _arguments("cable_cell"), (nodes.CYCLE,), _cable_cell
    ),
}
