"""Each graph's arguments and nodes, as data that `ouro launch` and `ros2 launch` both read."""

import json
import tempfile
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ouro_bringup.installation import ros_executable, rviz_config, shared_path
from ouro_bringup.launching import arguments, nodes
from ouro_bringup.launching.nodes import NodeSpec
from ouro_bringup.launching.params_file import read_params_file
from ouro_bringup.launching.parsing import Argument, Settings, resolve
from ouro_common.errors import OuroError
from ouro_common.terminal import has_display

_EXAMPLE_SCENE = "examples/cable/dressed_arm.yaml"
_NO_RVIZ = "viewer:=rviz needs rviz2 and robot_state_publisher. Source a ROS install that has them"


@dataclass(frozen=True)
class Launcher:
    """What differs between `ouro launch` and `ros2 launch`."""

    ask: Callable[..., Any]  # a question of `launch_facts`, and its arguments
    warn: Callable[[str], object]
    is_ros2: bool = False
    outer_namespace: str = ""  # that an including launch file has pushed


@dataclass(frozen=True)
class Plan:
    namespace: str
    nodes: list[NodeSpec]  # the robot first


@dataclass(frozen=True)
class Graph:
    summary: str
    arguments: tuple[Argument, ...]
    own_nodes: tuple[NodeSpec, ...]  # those that not every graph may have
    compose: Callable[[Settings, Launcher], list[NodeSpec]]

    def plan(self, given: Mapping[str, str], launcher: Launcher) -> Plan:
        """`given` overrides the parameter file, which overrides the defaults."""
        place = {name: given[name] for name in ("namespace", "params_file") if name in given}
        settings = resolve(self.arguments, place)
        namespace = f"{launcher.outer_namespace}/{settings['namespace']}".strip("/")
        candidates = (*self.own_nodes, *nodes.BESIDE_ANY_ROBOT)
        file = read_params_file(settings["params_file"], namespace, candidates, self.arguments)
        for warning in file.warnings:
            launcher.warn(warning)
        settings = resolve(self.arguments, {**file.arguments, **given}) | {"namespace": namespace}
        if settings["viewer"] == "auto":
            can_draw = launcher.is_ros2 and _is_installed(nodes.RVIZ) and has_display()
            settings["viewer"] = "rviz" if can_draw else "web"
        composed = self.compose(settings, launcher)
        peers = " ".join(node.name for node in composed if node.is_ours)
        return Plan(
            namespace,
            [
                node.with_arguments(settings).given(
                    **({"peers": peers} if node.is_ours else file.others.get(node.name, {}))
                )
                for node in composed
            ],
        )

    def with_defaults(self, summary: str, **defaults: str) -> "Graph":
        changed = (replace(a, default=defaults.get(a.name, a.default)) for a in self.arguments)
        return replace(self, summary=summary, arguments=tuple(changed))


def _is_installed(node: NodeSpec) -> bool:
    return ros_executable(node.package, node.executable) is not None


def _watchers(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    """The nodes that show or record a robot, whichever kind it is."""
    found = []
    if settings["cables"] or settings["tether"]:
        found.append(nodes.CABLES)
    elif settings["harness"]:
        raise OuroError("harness:= shows nothing by itself. Add cables:=true or tether:=true.")
    if settings["viewer"] == "web":
        found.append(nodes.VIEWER.given(replay="bag" in settings))
    wants_rviz, namespace = settings["viewer"] == "rviz", settings["namespace"]
    if wants_rviz and not (_is_installed(nodes.RVIZ) and _is_installed(nodes.STATE_PUBLISHER)):
        raise OuroError(f"{_NO_RVIZ}, or use viewer:=web.")
    if wants_rviz or (launcher.is_ros2 and _is_installed(nodes.STATE_PUBLISHER)):
        urdf, prefix = launcher.ask("urdf", settings["robot"]), namespace and f"{namespace}/"
        found.append(nodes.STATE_PUBLISHER.given(robot_description=urdf, frame_prefix=prefix))
    if wants_rviz:
        found.append(replace(nodes.RVIZ, arguments=("-d", str(rviz_config(namespace)))))
    if settings["record"]:
        kept = {name: value for name, value in settings.items() if name != "record"}
        found.append(nodes.RECORDER.given(settings=json.dumps(kept)))
    return found


def _beside_a_live_robot(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    estimator = [nodes.ESTIMATOR] if settings["estimate"] else []
    return [nodes.POLICY, nodes.IK, *estimator, *_watchers(settings, launcher)]


def _on_simulated_clock(node: NodeSpec) -> NodeSpec:
    """Our own nodes go by their messages' stamps, and need no clock."""
    if node.is_ours:
        return node.given(simulated=True)
    return replace(node.given(use_sim_time=True), remappings=node.remappings | {"/clock": "clock"})


def _sim(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    return [nodes.SIM, *map(_on_simulated_clock, _beside_a_live_robot(settings, launcher))]


def _real(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    arm = settings["behavior"] != "none" if settings["arm"] == "auto" else settings["arm"]
    return [nodes.HARDWARE.given(arm=arm), *_beside_a_live_robot(settings, launcher)]


def _emulated(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    if settings["faults"]:
        launcher.ask("check_faults", settings["faults"])  # so that nothing starts after a slip
    port = str(Path(tempfile.gettempdir(), f"ouro-{uuid.uuid4().hex[:12]}"))
    hardware, *others = _real(settings, launcher)
    hardware = hardware.given(port=port, await_port=True, emulated=True)
    return [hardware, *others, nodes.EMULATOR.given(port=port)]


def _replay(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    if not settings["bag"]:
        raise OuroError("replay needs a bag. Add bag:=FOLDER.")
    has_body = launcher.ask("bag_has_body", settings["bag"], settings["bag_namespace"])
    plays_body = has_body and not settings["estimate"]
    # A bag's stamps may be a real robot's, so our own nodes are not told that they are simulated.
    others = [n if n.is_ours else _on_simulated_clock(n) for n in _watchers(settings, launcher)]
    if not plays_body:
        aside = {"servo/command": "replay/servo/command"}
        others.insert(0, replace(nodes.ESTIMATOR.given(replay=True), remappings=aside))
    player = nodes.PLAYER.given(
        body=plays_body,
        cables=nodes.CABLES not in others,
        exit_at_end=settings["viewer"] == "none",
    )
    return [player, *others]


def _cable_cell(settings: Settings, launcher: Launcher) -> list[NodeSpec]:
    """Beside a running robot, only the cable node: the robot's own launch shows it in rviz."""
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
_SIM = Graph("a simulated robot", arguments.SIMULATED, (nodes.SIM, *_CONTROLLERS), _sim)
GRAPHS = {
    "sim": _SIM,
    "sim_roll": _SIM.with_defaults("a simulated wheel, rolling", behavior="roll", start="wheel"),
    "real": Graph("the real robot", arguments.REAL, (nodes.HARDWARE, *_CONTROLLERS), _real),
    "emulated": Graph(
        "the real robot's nodes, on a simulated robot with emulated firmware",
        arguments.EMULATED,
        (nodes.HARDWARE, nodes.EMULATOR, *_CONTROLLERS),
        _emulated,
    ),
    "replay": Graph(
        "a recorded run, which moves no robot", arguments.REPLAY, (nodes.PLAYER,), _replay
    ),
    "cable_cell": Graph(
        "a cable scene, live on any robot", arguments.CABLE_CELL, (nodes.CYCLE,), _cable_cell
    ),
}
