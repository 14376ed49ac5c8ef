"""The real robot for Gymnasium: `gymnasium.make("ouro_bringup.robot_env:OuroRobot-v0")`."""

from contextlib import ExitStack
from pathlib import Path

import gymnasium

from ouro_bringup.connection import serial_link
from ouro_core.profile import ranges_for
from ouro_core.stop_rules import HEAT_BUDGET
from ouro_estimation.estimator import ShapeEstimator
from ouro_hardware import wire
from ouro_hardware.ports import only_dongle
from ouro_policy import Task
from ouro_policy.environments.interface import chosen_task
from ouro_policy.environments.robot_env import RobotEnv


class SerialEnv(RobotEnv):
    """Its arguments are those of the simulated environment, and of `connect`."""

    def __init__(
        self,
        port: str | Path | None = None,
        task: str | Path | Task = "roll",
        robot: str | Path | None = None,
        render_mode: str | None = None,
        custom: str | Path | None = None,
        heat_budget: float = HEAT_BUDGET,
        calibration: str | Path | None = None,
        robot_id: int = wire.ROBOT_ID,
        baud: int = wire.BAUD,
    ) -> None:
        task, ranges = chosen_task(task, custom), ranges_for(robot)
        estimator = ShapeEstimator(ranges)
        link = port or only_dongle(), baud, robot_id, calibration, heat_budget, ranges.design
        with ExitStack() as stack:
            super().__init__(task, *stack.enter_context(serial_link(*link)), estimator, render_mode)
            stack.callback(super().close)
            self._open = stack.pop_all()

    def close(self) -> None:
        self._open.close()


gymnasium.register("OuroRobot-v0", entry_point=f"{__name__}:SerialEnv", nondeterministic=True)
