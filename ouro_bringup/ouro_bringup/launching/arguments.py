"""Every launch argument, with its default and its check."""

from dataclasses import replace

from ouro_bringup.installation import user_or_example_path
from ouro_bringup.launching import parsing as parse
from ouro_bringup.launching.parsing import Argument
from ouro_common.errors import OuroError

FIRST_GAIN = "0.4"  # for a robot that has never rolled


def _file_or_example(text: str) -> str:
    return parse.optional_file(text and str(user_or_example_path(text)))


def _policy(text: str) -> str:
    """A bare word may be a shipped policy's name, which the policy node checks."""
    return text if text.isidentifier() else parse.optional_file(text)


def _flag_or_auto(text: str) -> bool | str:
    return "auto" if text.lower() == "auto" else parse.flag(text)


def _undriven(default: str) -> parse.Parse:
    def check(text: str) -> str:
        if text != default:
            raise OuroError("a bag cannot be driven. Leave this out, or launch sim.")
        return text

    return check


_OF_EVERY_GRAPH = (
    Argument(
        "viewer", "auto", parse.one_of("auto", "rviz", "web", "none"), "how to show the robot"
    ),
    Argument("viewer_port", "8080", parse.number(int, 1, 65535), "or the next that is free"),
    Argument("duration", "0", parse.number(float, 0), "robot seconds to run; 0 is until Ctrl-C"),
    Argument("record", "", parse.new_folder, "a new folder, for a bag of the run"),
    Argument("namespace", "", parse.namespace, "for running several robots"),
    Argument("params_file", "", parse.optional_file, "a ROS parameter file; arguments override it"),
    Argument("wait_for", "", str, "names of your own nodes, which must listen before it starts"),
    Argument("robot", "", parse.optional_file, "a robot profile: its body, and what was measured"),
    Argument("cables", "false", parse.flag, "show the robot's wires, coloured by bend radius"),
    Argument("tether", "false", parse.flag, "show a lead from a bench supply"),
    Argument("harness", "", parse.optional_file, "a harness file for those two"),
)
_OF_A_LIVE_ROBOT = (
    Argument("behavior", "none", str, "what to run; `ros2 param set /policy behavior` changes it"),
    Argument("policy", "", _policy, "a policy file to use"),
    Argument("custom", "", parse.optional_file, "the Python file of its task or observation"),
    Argument("goal", "", str, "what a task of your own asks for, such as height=0.1"),
    Argument("markers", "", _file_or_example, "a C3D or TRC file for behavior:=ik to play"),
    Argument("gain", "1.0", parse.number(float, 0, 1.5), "scales a policy's actions"),
    Argument("enable_stamped_cmd_vel", "false", parse.flag, "cmd_vel is a TwistStamped"),
    Argument("heat_budget", "120", parse.number(float, 1), "seconds of rolling, from cold"),
    *_OF_EVERY_GRAPH,
)
_OF_A_BUILD = (
    Argument("seed", "0", parse.number(int, 0, 2**32 - 1), "picks the build"),
    Argument("world", "realistic", parse.name_or_file("reference", "realistic"), "or a world file"),
    Argument("start", "flat", parse.one_of("flat", "wheel"), "the starting pose"),
)
_CALIBRATION = Argument(
    "calibration", "", parse.name_or_file("defaults"), "a file, in place of the robot's stored one"
)
_ON_HARDWARE = (
    *(replace(a, default=FIRST_GAIN) if a.name == "gain" else a for a in _OF_A_LIVE_ROBOT),
    Argument("estimate", "true", parse.flag, "false shows the commanded angles instead"),
    Argument("arm", "auto", _flag_or_auto, "arm the servos at the start; auto: given a behavior"),
)

SIMULATED = (
    *_OF_A_LIVE_ROBOT,
    *_OF_A_BUILD,
    Argument("speed", "1.0", parse.number(float, 0), "of time; 0 is lock-step, as fast as it can"),
    Argument("estimate", "false", parse.flag, "take joint_states and odom from the estimator"),
)
REAL = (
    *_ON_HARDWARE,
    Argument("port", "", str, "the dongle's serial port; by default, the only likely one"),
    Argument("baud", "921600", parse.number(int, 1), "460800 on weak adapters"),
    Argument("robot_id", "7", parse.number(int, 0, 255), "as in the firmware"),
    _CALIBRATION,
)
EMULATED = (
    *_ON_HARDWARE,
    *_OF_A_BUILD,
    Argument("faults", "", str, "what is wrong with it, such as drop=0.05,restart@5"),
    replace(_CALIBRATION, default="defaults", help="a file, for the hardware node"),
)
REPLAY = (
    Argument("bag", "", parse.optional_file, "a rosbag2 folder, or its .mcap or .db3 file"),
    Argument("bag_namespace", "", parse.namespace, "of the robot, if the bag holds several"),
    Argument("speed", "1.0", parse.number(float, 0.01, 5), "of time"),
    Argument("seek", "0", parse.number(float, 0), "the second to start from"),
    Argument("paused", "false", parse.flag, "start paused"),
    Argument("loop", "false", parse.flag, "start again at the end"),
    Argument("estimate", "false", parse.flag, "estimate joint_states and odom, though recorded"),
    Argument("behavior", "none", _undriven("none"), "stays none: a bag cannot be driven"),
    Argument("policy", "", _undriven(""), "stays empty, likewise"),
    *_OF_EVERY_GRAPH,
)
CABLE_CELL = (
    Argument("scene", "", _file_or_example, "a cable scene; by default, the example arm's"),
    Argument(
        "play", "auto", _flag_or_auto, "play its cycle, in place of a robot; auto: the example's"
    ),
    Argument("viewer", "auto", parse.one_of("auto", "rviz", "none"), "how to show what is played"),
    *(a for a in _OF_EVERY_GRAPH if a.name in ("duration", "namespace", "params_file")),
)
