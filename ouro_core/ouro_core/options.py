"""Every launch argument and node parameter, declared once.

The launchers, `ros2 param describe` and the command line read this table, and
`docs/make_options.py` writes `params.yaml` and the manual's table from it. Launch files import it
on a Python that has only ROS.
"""

import argparse
from dataclasses import dataclass
from typing import Any

from ouro_common.errors import OuroError
from ouro_core import option_kinds as kinds

BAUD = 921_600
HEAT_BUDGET = 120.0  # The designers advise two minutes; more can burn out a servo.
MAX_GAIN = 1.5
ROBOT_ID = 7
WORLD_NAMES = (
    *("reference", "realistic", "realistic-1", "sill", "rug", "ramp", "steep-ramp", "step"),
    *("step-down", "wall", "course", "everything"),
)


@dataclass(frozen=True)
class Option:
    """One setting.

    Attributes:
        name: The launch argument, and the command's option with dashes for underscores.
        default: What a node takes if it is given nothing. A graph may give it another.
        kind: The type, range or choices.
        help: A phrase that says what it means.
        nodes: The names of the nodes that have it as a parameter, with spaces between.
        graphs: Likewise, the graphs that take it. With none, a launch works it out itself.
        alias: The parameter's name, where that differs.
        is_live: `ros2 param set` may change it while the node runs.
        is_hazard: It bears on how a real robot moves, so that robot never inherits it from a
            parent launch file.
    """

    name: str
    default: Any
    kind: kinds.Text
    help: str
    nodes: str = ""
    graphs: str = ""
    alias: str = ""
    is_live: bool = False
    is_hazard: bool = False

    @property
    def parameter(self) -> str:
        return self.alias or self.name

    @property
    def default_text(self) -> str:
        """The default as a user would type it."""
        if isinstance(self.default, bool):
            return str(self.default).lower()
        return "" if self.default is None else str(self.default).removesuffix(".0")

    @property
    def description(self) -> str:
        """The help, with the range or the choices where there are any."""
        kind = self.kind
        has_names = isinstance(kind, kinds.File) and kind.names
        is_narrow = isinstance(kind, kinds.Number | kinds.OneOf) or has_names
        return f"{self.help} ({kind})" if is_narrow else self.help

    def check(self, value: object) -> Any:
        """Return a ROS parameter's value in this option's type, or raise OuroError."""
        try:
            if type(value) in self.kind.types:
                parsed = self.kind.parse(str(value))
                # Only a launch can resolve `auto`, so a node that is run by itself stays off.
                return parsed is True if isinstance(self.kind, kinds.Flag) else parsed
        except OuroError:
            pass
        raise OuroError(f"{self.parameter} is {value!r}. Give {self.kind}.")


_FILE = kinds.File()
_FLAG = kinds.Flag()
_TEXT = kinds.Text()
_SECONDS = kinds.Number(float, 0)

_LIVE = "sim real emulated"
_ROBOTS = f"{_LIVE} replay"
_ALL = f"{_ROBOTS} cable_cell"

# fmt: off
OPTIONS = (
    Option("behavior", "none", _TEXT, "what the robot does",
           "policy", _LIVE, is_live=True, is_hazard=True),
    Option("gain", None, kinds.Number(float, 0, MAX_GAIN),
           "scales a policy's actions, in place of the robot's own gain",
           "policy", _LIVE, is_live=True, is_hazard=True),
    Option("policy", "", kinds.PolicyFile(), "a policy, in place of the shipped one for its task",
           "policy", _LIVE, is_live=True, is_hazard=True),
    Option("custom", "", _FILE, "the Python file of that policy's task or observation",
           "policy", _LIVE, is_hazard=True),
    Option("goal", "", _TEXT, "what your own task asks for, such as height=0.1",
           "policy", _LIVE, is_live=True, is_hazard=True),
    Option("enable_stamped_cmd_vel", False, _FLAG, "ignored: either type is followed",
           "policy viewer", _LIVE),
    Option("markers", "", _FILE, "a C3D or TRC file for the behavior ik",
           "ik", _LIVE, is_hazard=True),
    Option("heat_budget", HEAT_BUDGET, kinds.Number(float, 1),
           "seconds of hard work from cold, before the servos must rest",
           "sim hardware", _LIVE, is_hazard=True),

    Option("seed", 0, kinds.Number(int, 0, 2**32 - 1), "picks the build",
           "sim emulator", "sim emulated"),
    Option("world", "realistic", kinds.File(*WORLD_NAMES), "the simulated world",
           "sim emulator", "sim emulated"),
    Option("start", "flat", kinds.OneOf("flat", "wheel", "back", "side"), "the starting pose",
           "sim emulator", "sim emulated"),
    Option("speed", 1.0, kinds.Number(float, 0), "a multiple of real time; 0 is as fast as it can",
           "sim", "sim"),
    Option("faults", "", _TEXT, "faults to emulate, such as drop=0.05,restart@5",
           "emulator", "emulated", is_live=True),

    Option("port", "", _TEXT, "the dongle's serial port; by default, the only likely one",
           "hardware", "real"),
    Option("baud", BAUD, kinds.Number(int, 1, 10**7), "as flashed into the dongle",
           "hardware", "real"),
    Option("robot_id", ROBOT_ID, kinds.Number(int, 0, 255), "as flashed into robot and dongle",
           "hardware", "real"),
    Option("calibration", "", kinds.File("defaults"), "a calibration, in place of the stored one",
           "hardware", "real emulated", is_hazard=True),
    Option("arm", kinds.AUTO, kinds.Flag(may_be_auto=True),
           "arm at the start; auto does if a behavior is given",
           "hardware", "real emulated", is_hazard=True),
    Option("network", False, _FLAG, "let other computers see and drive the robot",
           "", "real emulated", is_hazard=True),

    Option("bag", "", _FILE, "a rosbag2 folder, or its .mcap or .db3 file", "player", "replay"),
    Option("bag_namespace", "", kinds.Namespace(), "which robot, if the bag holds several",
           "player", "replay"),
    Option("speed", 1.0, kinds.Number(float, 0.01, 5), "a multiple of real time",
           "player", "replay", is_live=True),
    Option("seek", 0.0, _SECONDS, "the second to play from", "player", "replay", is_live=True),
    Option("paused", False, _FLAG, "hold the replay still", "player", "replay", is_live=True),
    Option("loop", False, _FLAG, "start again at the end", "player", "replay"),

    Option("scene", "", _FILE, "a cable scene; by default, the example arm's",
           "cables cycle", "cable_cell"),
    Option("play", kinds.AUTO, kinds.Flag(may_be_auto=True),
           "play the scene's cycle; auto plays only the example's", "cycle", "cable_cell"),
    Option("viewer", kinds.AUTO, kinds.OneOf(kinds.AUTO, "rviz", "none"), "how to show the cell",
           "", "cable_cell"),

    Option("robot", "", _FILE, "a robot profile, laid over the stored one",
           "sim hardware emulator player estimator policy ik viewer", _ROBOTS, is_hazard=True),
    Option("estimate", False, _FLAG, "take joint_states and odom from the estimator",
           "sim hardware", _ROBOTS),
    Option("viewer", kinds.AUTO, kinds.OneOf(kinds.AUTO, "rviz", "web", "none"),
           "how to show the robot", "", _ROBOTS),
    Option("viewer_port", 8080, kinds.Number(int, 1, 65535),
           "the page's port, or the next free one", "viewer", _ROBOTS, alias="port"),
    Option("cables", True, _FLAG, "show the robot's wires", "cables", _ROBOTS),
    Option("tether", False, _FLAG, "show a lead from a bench supply", "cables", _ROBOTS),
    Option("harness", "", _FILE, "a harness file for the wires and the lead", "cables", _ROBOTS),
    Option("record", "", kinds.NewFolder(), "a new folder, for a bag of the run",
           "recorder", _ROBOTS, alias="folder"),
    Option("wait_for", "", _TEXT, "your own nodes, which must listen before the start",
           "sim hardware player", _ROBOTS),
    Option("duration", 0.0, _SECONDS, "robot seconds to run; 0 sets no limit",
           "sim hardware player cycle", _ALL),
    Option("namespace", "", kinds.Namespace(), "keeps several robots apart", "", _ALL),
    Option("params_file", "", _FILE, "a ROS parameter file", "", _ALL),

    # A launch works these out.
    Option("peers", "", _TEXT, "the nodes of the launch, which wait for one another",
           "sim hardware emulator player policy ik estimator cables cycle viewer recorder"),
    Option("simulated", False, _FLAG, "ignore a real robot's sensors",
           "policy ik estimator cables viewer recorder"),
    Option("json", False, _FLAG, "report a timed run as JSON", "sim hardware"),
    Option("await_port", False, _FLAG, "wait for the serial port to appear", "hardware"),
    Option("emulated", False, _FLAG, "the robot is new and cold at each start", "hardware"),
    Option("port", "", _TEXT, "the serial port to make", "emulator"),
    Option("behavior", "ik", _TEXT, "the behavior until a policy node names another", "ik"),
    Option("replay", False, _FLAG, "the robot is a bag that is being played", "estimator viewer"),
    Option("bag", "", _FILE, "the bag that is being played", "viewer"),
    Option("bag_namespace", "", kinds.Namespace(), "the robot's namespace in that bag", "viewer"),
    Option("body", True, _FLAG, "play the recorded joint_states and odom", "player"),
    Option("cables", True, _FLAG, "play the recorded cables", "player"),
    Option("exit_at_end", False, _FLAG, "end when the bag does", "player"),
    Option("frame_prefix", "", _TEXT, "what comes before each frame's name", "cables"),
    Option("robot_description", "", _TEXT, "the URDF, in place of that topic's", "cables"),
    Option("settings", "{}", _TEXT, "the launch's arguments, as JSON", "recorder"),
)
# fmt: on


def parameters_of(node: str) -> dict[str, Option]:
    """Return a node's options, by the names of its parameters."""
    return {each.parameter: each for each in OPTIONS if node in each.nodes.split()}


def add_option(parser: argparse.ArgumentParser, name: str, **changes: Any) -> None:
    """Add `--name` to a command, as the first option of that name in the table has it.

    Args:
        parser: The command's parser.
        name: The option's name in the table.
        changes: Any of argparse's keywords, such as `default` or `help`, that differ here.
    """
    option = next(each for each in OPTIONS if each.name == name)

    def parse(text: str) -> Any:
        try:
            return option.kind.parse(text)
        except OuroError as error:
            raise argparse.ArgumentTypeError(f"{text!r} is not {option.kind}") from error

    default = changes.pop("default", option.default)
    text = option.description + ("" if default in (None, "") else "; default: %(default)s")
    settings = {"type": parse, "default": default, "metavar": option.kind.metavar, "help": text}
    parser.add_argument(f"--{name.replace('_', '-')}", **settings | changes)
