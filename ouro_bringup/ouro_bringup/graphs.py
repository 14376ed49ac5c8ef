"""Each graph's arguments and nodes, as data that `ouro launch` and `ros2 launch` both read."""

import json
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ouro_bringup import launch_arguments as parse
from ouro_bringup.cli.robot.real_robot import FIRST_GAIN
from ouro_bringup.installation import has_display, ros_executable, rviz_config, user_or_example_path
from ouro_bringup.launch_arguments import Argument, Settings
from ouro_core.errors import OuroError
from ouro_core.stop_rules import HEAT_BUDGET
from ouro_description import urdf
from ouro_hardware import wire
from ouro_hardware.calibration import DEFAULTS
from ouro_hardware.emulator.faults import parse_faults


@dataclass(frozen=True)
class NodeSpec:
    """One process. A node of ours is the module `package.executable`."""

    package: str
    executable: str
    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    remappings: dict[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    may_finish: bool = False  # any other node that exits has failed, whatever its code
    awaited: bool = True  # a simulation holds its start until this node listens
    expendable: bool = False  # the rest run on if it is killed

    @property
    def is_ours(self) -> bool:
        return self.package.startswith("ouro_")


@dataclass(frozen=True)
class Graph:
    summary: str
    arguments: tuple[Argument, ...]
    compose: Callable[[Settings], list[NodeSpec]]  # the robot first

    def nodes(self, settings: Settings, under_ros_launch: bool) -> list[NodeSpec]:
        viewer = settings["viewer"]
        if viewer == "auto":
            can_draw = under_ros_launch and ros_executable("rviz2", "rviz2") and has_display()
            viewer = "rviz" if can_draw else "web"
        return self.compose(settings | {"viewer": viewer, "under_ros_launch": under_ros_launch})

    def with_defaults(self, summary: str, **defaults: str) -> "Graph":
        arguments = (replace(a, default=defaults.get(a.name, a.default)) for a in self.arguments)
        return Graph(summary, tuple(arguments), self.compose)


def _marker_file(text: str) -> str:
    return parse.optional_file(text and str(user_or_example_path(text)))


def _undriven(default: str) -> parse.Parse:
    def check(text: str) -> str:
        if text != default:
            raise OuroError("a bag cannot be driven. Leave this out, or launch sim.")
        return text

    return check


COMMON = (
    Argument("behavior", "none", str, "what to run; `ros2 param set /policy behavior` changes it"),
    Argument("policy", "", parse.name_or_file("roll", "bite", "crawl"), "a policy file to use"),
    Argument("custom", "", parse.optional_file, "the Python file of that policy's observation"),
    Argument("markers", "", _marker_file, "a C3D or TRC file for behavior:=ik to play"),
    Argument("gain", "1.0", parse.number(float, 0, 1.5), "scales a policy's actions"),
    Argument(
        "viewer", "auto", parse.one_of("auto", "rviz", "web", "none"), "how to show the robot"
    ),
    Argument("viewer_port", "8080", parse.number(int, 1, 65535), "or the next that is free"),
    Argument("duration", "0", parse.number(float, 0), "robot seconds to run; 0 is until Ctrl-C"),
    Argument("record", "", parse.new_folder, "a new folder, for a bag of the run"),
    Argument("namespace", "", parse.namespace, "for running several robots"),
    Argument(
        "heat_budget", f"{HEAT_BUDGET:g}", parse.number(float, 1), "seconds of rolling, from cold"
    ),
    Argument("cables", "false", parse.flag, "show the robot's wires, coloured by bend radius"),
    Argument("tether", "false", parse.flag, "show a lead from a bench supply"),
    Argument("harness", "", parse.optional_file, "a harness file for those two"),
)
SIMULATED = (
    Argument("seed", "0", parse.number(int, 0, 2**32 - 1), "picks the build"),
    Argument("world", "realistic", parse.name_or_file("reference", "realistic"), "or a world file"),
    Argument("robot", "", parse.optional_file, "a robot profile to centre the build on"),
    Argument("start", "flat", parse.one_of("flat", "wheel"), "the starting pose"),
    Argument("speed", "1.0", parse.number(float, 0), "of time; 0 is lock-step, as fast as it can"),
    Argument("estimate", "false", parse.flag, "take joint_states and odom from the estimator"),
)
_CALIBRATION = Argument(
    "calibration", "", parse.name_or_file(DEFAULTS), "a file, in place of the robot's stored one"
)
_ESTIMATE = Argument("estimate", "true", parse.flag, "false shows the commanded angles instead")
REAL = (
    Argument("port", "", str, "the dongle's serial port; by default, the only likely one"),
    Argument("baud", str(wire.BAUD), parse.number(int, 1), f"{wire.SLOW_BAUD} on weak adapters"),
    Argument("robot_id", str(wire.ROBOT_ID), parse.number(int, 0, 255), "as in the firmware"),
    _CALIBRATION,
    _ESTIMATE,
)
EMULATED = (
    *(argument for argument in SIMULATED if argument.name not in ("speed", "estimate")),
    _ESTIMATE,
    Argument("faults", "", str, "what is wrong with it, such as drop=0.05,restart@5"),
    replace(_CALIBRATION, default=DEFAULTS, help="a file, for the hardware node"),
)

_OF_A_LIVE_ROBOT = ("behavior", "policy", "custom", "markers", "gain", "heat_budget")
REPLAY = (
    Argument("bag", "", parse.optional_file, "a rosbag2 folder, or its .mcap or .db3 file"),
    Argument("bag_namespace", "", parse.namespace, "of the robot, if the bag holds several"),
    Argument("speed", "1.0", parse.number(float, 0.01, 5), "of time"),
    Argument("seek", "0", parse.number(float, 0), "the second to start from"),
    Argument("paused", "false", parse.flag, "start paused"),
    Argument("loop", "false", parse.flag, "start again at the end"),
    Argument("estimate", "false", parse.flag, "estimate joint_states and odom, though recorded"),
    Argument("robot", "", parse.optional_file, "a robot profile, for the estimator"),
    Argument("behavior", "none", _undriven("none"), "stays none: a bag cannot be driven"),
    Argument("policy", "", _undriven(""), "stays empty, likewise"),
    *(argument for argument in COMMON if argument.name not in _OF_A_LIVE_ROBOT),
)


def pick(settings: Settings, *names: str) -> dict[str, Any]:
    return {name: settings[name] for name in names if settings[name] != ""}


def stack(settings: Settings) -> list[NodeSpec]:
    """All that runs beside a robot, whichever kind it is."""
    policy = pick(settings, "behavior", "policy", "custom", "gain")
    ik = pick(settings, "behavior", "markers")
    return [
        NodeSpec("ouro_policy", "policy_node", "policy", policy),
        NodeSpec("ouro_ik", "ik_node", "ik", ik, awaited=settings["behavior"] == "ik"),
        *displays(settings),
        *recorder(settings),
    ]


def recorder(settings: Settings) -> list[NodeSpec]:
    if not settings["record"]:
        return []
    arguments = {name: value for name, value in settings.items() if name != "under_ros_launch"}
    parameters = {"folder": arguments.pop("record"), "settings": json.dumps(arguments)}
    return [NodeSpec("ouro_bringup", "recorder_node", "recorder", parameters, expendable=True)]


def estimator(settings: Settings) -> NodeSpec:
    """The source of `joint_states` and `odom` wherever a simulator's truth is not."""
    profile = pick(settings, "robot") if "robot" in settings else {}
    return NodeSpec("ouro_ik", "estimator_node", "estimator", profile)


def cable_nodes(settings: Settings) -> list[NodeSpec]:
    if settings["cables"] or settings["tether"]:
        parameters = pick(settings, "cables", "tether", "harness")
        return [NodeSpec("ouro_cable", "cable_node", "cables", parameters)]
    if settings["harness"]:
        raise OuroError("harness:= shows nothing by itself. Add cables:=true or tether:=true.")
    return []


def displays(settings: Settings) -> list[NodeSpec]:
    nodes = cable_nodes(settings)
    if settings["viewer"] == "web":
        viewer = {"port": settings["viewer_port"], "replay": "bag" in settings}
        nodes.append(NodeSpec("ouro_bringup", "viewer_node", "viewer", viewer))
    wants_rviz, publisher = settings["viewer"] == "rviz", "robot_state_publisher"
    if wants_rviz and not (
        ros_executable("rviz2", "rviz2") and ros_executable(publisher, publisher)
    ):
        raise OuroError(
            f"viewer:=rviz needs rviz2 and {publisher}. Source a ROS install that has them, or "
            "use viewer:=web."
        )
    if wants_rviz or (settings["under_ros_launch"] and ros_executable(publisher, publisher)):
        prefix = settings["namespace"] and settings["namespace"] + "/"
        parameters = {
            "robot_description": urdf(),
            "frame_prefix": prefix,
            "publish_frequency": 50.0,
        }
        # The robot node is the one source of that topic.
        aside = {"robot_description": "~/robot_description"}
        nodes.append(NodeSpec(publisher, publisher, publisher, parameters, aside))
    if wants_rviz:
        config = ("-d", str(rviz_config(settings["namespace"])))
        nodes.append(NodeSpec("rviz2", "rviz2", "rviz", arguments=config, may_finish=True))
    return nodes


def on_simulated_clock(node: NodeSpec) -> NodeSpec:
    """Our own nodes go by their messages' stamps, and need no clock."""
    if node.is_ours:
        return replace(node, parameters=node.parameters | {"simulated": True})
    parameters = node.parameters | {"use_sim_time": True}
    return replace(node, parameters=parameters, remappings=node.remappings | {"/clock": "clock"})


def _sim(settings: Settings) -> list[NodeSpec]:
    others = [on_simulated_clock(node) for node in stack(settings)]
    if settings["estimate"]:
        others.append(on_simulated_clock(estimator(settings)))
    parameters = pick(settings, "duration", "heat_budget", *(a.name for a in SIMULATED))
    parameters["wait_for"] = " ".join(node.name for node in others if node.is_ours and node.awaited)
    return [NodeSpec("ouro_sim", "sim_node", "sim", parameters, may_finish=True), *others]


def _on_hardware(settings: Settings, link: dict[str, Any]) -> list[NodeSpec]:
    others = stack(settings)
    if settings["estimate"]:
        others.append(estimator(settings))
    parameters = link | pick(settings, "duration", "heat_budget", "calibration", "estimate")
    parameters["wait_for"] = " ".join(node.name for node in others if node.is_ours and node.awaited)
    parameters["arm"] = settings["behavior"] != "none"
    robot = NodeSpec("ouro_hardware", "hardware_node", "hardware", parameters, may_finish=True)
    return [robot, *others]


def _real(settings: Settings) -> list[NodeSpec]:
    return _on_hardware(settings, pick(settings, "port", "baud", "robot_id"))


def _emulated(settings: Settings) -> list[NodeSpec]:
    parse_faults(settings["faults"])  # so that a slip is told before anything starts
    port = {"port": str(Path(tempfile.gettempdir(), f"ouro-{uuid.uuid4().hex[:12]}"))}
    parameters = port | pick(settings, "seed", "world", "robot", "start", "faults")
    emulator = NodeSpec("ouro_bringup", "emulator_node", "emulator", parameters)
    return [*_on_hardware(settings, port | {"await_port": True}), emulator]


def _replay(settings: Settings) -> list[NodeSpec]:
    from ouro_bringup.bags.robot_bag import open_robot_bag

    if not settings["bag"]:
        raise OuroError("replay needs a bag. Add bag:=FOLDER.")
    with open_robot_bag(Path(settings["bag"]), settings["bag_namespace"] or None) as bag:
        plays_body = "joint_states" in bag and "odom" in bag and not settings["estimate"]
    # A bag's stamps may be a real robot's, so our own nodes are not told that they are simulated.
    others = [node if node.is_ours else on_simulated_clock(node) for node in displays(settings)]
    if not plays_body:
        aside = {"servo/command": "replay/servo/command"}
        others.append(replace(estimator(settings), remappings=aside))
    others += recorder(settings)
    parameters = pick(settings, "bag", "bag_namespace", "speed", "seek", "paused", "loop") | {
        "duration": settings["duration"],
        "body": plays_body,
        "cables": not any(node.package == "ouro_cable" for node in others),
        "exit_at_end": settings["viewer"] == "none",
        "wait_for": " ".join(node.name for node in others if node.is_ours and node.awaited),
    }
    return [NodeSpec("ouro_bringup", "player_node", "player", parameters, may_finish=True), *others]


_SIM = Graph("a simulated robot", COMMON + SIMULATED, _sim)
GRAPHS = {
    "sim": _SIM,
    "sim_roll": _SIM.with_defaults("a simulated wheel, rolling", behavior="roll", start="wheel"),
    "real": Graph("", COMMON + REAL, _real).with_defaults("the real robot", gain=str(FIRST_GAIN)),
    "emulated": Graph("", COMMON + EMULATED, _emulated).with_defaults(
        "the real robot's nodes, on a simulated robot with emulated firmware", gain=str(FIRST_GAIN)
    ),
    "replay": Graph("a recorded run, which moves no robot", REPLAY, _replay),
}
