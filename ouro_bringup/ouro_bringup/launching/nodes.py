"""Each node that a graph may start, and which launch arguments become its parameters."""

from dataclasses import dataclass, field, replace
from typing import Any

from ouro_bringup.launching.parsing import Settings


@dataclass(frozen=True)
class NodeSpec:
    """One process. A node of ours is the module `package.executable`."""

    package: str
    executable: str
    name: str
    takes: dict[str, str] = field(default_factory=dict)  # parameter: the launch argument for it
    parameters: dict[str, Any] = field(default_factory=dict)
    remappings: dict[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    may_finish: bool = False  # any other node that exits has failed, whatever its code
    expendable: bool = False  # the rest run on if it is killed

    @property
    def is_ours(self) -> bool:
        return self.package.startswith("ouro_")

    def given(self, **parameters: Any) -> "NodeSpec":
        return replace(self, parameters=self.parameters | parameters)

    def with_arguments(self, settings: Settings) -> "NodeSpec":
        taken = {name: settings.get(argument, "") for name, argument in self.takes.items()}
        return replace(
            self, parameters={k: v for k, v in taken.items() if v != ""} | self.parameters
        )


def _ours(package: str, name: str, takes: str, **traits: Any) -> NodeSpec:
    """`takes` has each parameter's name, or `parameter=argument` where the two differ."""
    pairs = {word.partition("=")[0]: word.rpartition("=")[2] for word in takes.split()}
    executable = traits.pop("executable", f"{name}_node")
    return NodeSpec(package, executable, name, pairs, **traits)


_OF_A_ROBOT = "duration heat_budget estimate wait_for robot"
SIM = _ours("ouro_sim", "sim", f"{_OF_A_ROBOT} seed world start speed", may_finish=True)
HARDWARE = _ours(
    "ouro_hardware",
    "hardware",
    f"{_OF_A_ROBOT} port baud robot_id calibration arm",
    may_finish=True,
)
PLAYER = _ours(
    "ouro_bringup",
    "player",
    "bag bag_namespace speed seek paused loop duration wait_for robot",
    may_finish=True,
)
EMULATOR = _ours("ouro_bringup", "emulator", "seed world robot start faults")
POLICY = _ours(
    "ouro_policy", "policy", "behavior policy custom goal gain robot enable_stamped_cmd_vel"
)
IK = _ours("ouro_ik", "ik", "behavior markers robot")
ESTIMATOR = _ours("ouro_estimation", "estimator", "robot")
CABLES = _ours("ouro_cable", "cables", "cables tether harness scene", executable="cable_node")
CYCLE = _ours("ouro_cable", "cycle", "scene duration play", may_finish=True)
VIEWER = _ours(
    "ouro_bringup", "viewer", "port=viewer_port bag bag_namespace enable_stamped_cmd_vel"
)
RECORDER = _ours("ouro_bringup", "recorder", "folder=record", expendable=True)
STATE_PUBLISHER = NodeSpec(
    "robot_state_publisher",
    "robot_state_publisher",
    "robot_state_publisher",
    # Every joint state, even one that a paused replay repeats with the same stamp.
    parameters={"ignore_timestamp": True},
    # The robot node is the one source of that topic.
    remappings={"robot_description": "~/robot_description"},
)
RVIZ = NodeSpec("rviz2", "rviz2", "rviz", may_finish=True)

BESIDE_ANY_ROBOT = (ESTIMATOR, CABLES, VIEWER, RECORDER, STATE_PUBLISHER, RVIZ)
ALL = (SIM, HARDWARE, PLAYER, EMULATOR, POLICY, IK, CYCLE, *BESIDE_ANY_ROBOT)
