"""Each node that a graph may start."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ouro_core.options import parameters_of


@dataclass(frozen=True)
class NodeSpec:
    """One process. A node of ours is the module `package.executable`."""

    package: str
    executable: str
    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    remappings: dict[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    may_finish: bool = False  # Any other node that exits has failed, whatever its code.
    expendable: bool = False  # The rest run on if it is killed.

    @property
    def is_ours(self) -> bool:
        return self.package.startswith("ouro_")

    def given(self, **parameters: Any) -> "NodeSpec":
        return replace(self, parameters=self.parameters | parameters)

    def with_defaults(self, parameters: Mapping[str, Any]) -> "NodeSpec":
        """Add the parameters that the graph has not given already."""
        return replace(self, parameters={**parameters, **self.parameters})

    def parameters_from(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Pick this node's parameters out of the launch's arguments."""
        return {
            name: settings[option.name]
            for name, option in parameters_of(self.name).items()
            if option.graphs and settings.get(option.name) not in (None, "")
        }


SIM = NodeSpec("ouro_sim", "sim_node", "sim", may_finish=True)
HARDWARE = NodeSpec("ouro_hardware", "hardware_node", "hardware", may_finish=True)
PLAYER = NodeSpec("ouro_bringup", "player_node", "player", may_finish=True)
EMULATOR = NodeSpec("ouro_bringup", "emulator_node", "emulator")
POLICY = NodeSpec("ouro_policy", "policy_node", "policy")
IK = NodeSpec("ouro_ik", "ik_node", "ik")
ESTIMATOR = NodeSpec("ouro_estimation", "estimator_node", "estimator")
CABLES = NodeSpec("ouro_cable", "cable_node", "cables")
CYCLE = NodeSpec("ouro_cable", "cycle_node", "cycle", may_finish=True)
VIEWER = NodeSpec("ouro_bringup", "viewer_node", "viewer")
RECORDER = NodeSpec("ouro_bringup", "recorder_node", "recorder", expendable=True)
STATE_PUBLISHER = NodeSpec(
    "robot_state_publisher",
    "robot_state_publisher",
    "robot_state_publisher",
    # A paused replay repeats a joint state with the same stamp, which must still be shown.
    parameters={"ignore_timestamp": True},
    # The robot node is the one source of that topic.
    remappings={"robot_description": "~/robot_description"},
)
RVIZ = NodeSpec("rviz2", "rviz2", "rviz", may_finish=True)

BESIDE_ANY_ROBOT = (ESTIMATOR, CABLES, VIEWER, RECORDER, STATE_PUBLISHER, RVIZ)
ALL = (POLICY, IK, SIM, HARDWARE, EMULATOR, PLAYER, CYCLE, *BESIDE_ANY_ROBOT)
