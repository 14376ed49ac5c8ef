"""Live input. A behavior takes a kind of input by having its methods, and needs nothing else.

The policy node, `connect`, `ouro run` and scoring ask only these protocols. One that takes a speed
or a point stays chosen after a stop, limp until fresh input comes.
"""

from typing import Protocol, runtime_checkable

from ouro_core.footprint import Footprint


@runtime_checkable
class TakesSpeed(Protocol):
    """Follows `cmd_vel`, `--velocity` and `Robot.drive`."""

    def ask(self, speed: float) -> None:
        """Hold a speed toward the head, in m/s, for a short while."""


@runtime_checkable
class TakesPoint(Protocol):
    """Follows `goal_pose` and `Robot.go_to`. Its `outcome` tells how each trip ended."""

    def go_to(self, x: float, y: float) -> None:
        """Head for a point in `odom`, in metres."""

    def locate(self, place: Footprint) -> None:
        """Note where the robot is."""


@runtime_checkable
class TakesGoal(Protocol):
    """Follows the numbers of a task's goal."""

    def pursue(self, goal: dict[str, float]) -> None: ...


def awaits_input(behavior: object) -> bool:
    return isinstance(behavior, TakesSpeed | TakesPoint)
