"""The real robot for Gymnasium: `gymnasium.make("ouro_bringup.robot_env:OuroRobot-v0")`."""

from contextlib import ExitStack
from pathlib import Path

import gymnasium

from ouro_core.options import BAUD, HEAT_BUDGET, ROBOT_ID
from ouro_estimation.estimator import ShapeEstimator
from ouro_hardware.opening import open_robot
from ouro_policy import Task
from ouro_policy.environments.interface import chosen_task
from ouro_policy.environments.robot_env import RobotEnv
from ouro_policy.repertoire import checked_gain


class SerialEnv(RobotEnv):
    """A robot on a port. Its arguments are those of the simulated environment, and of `connect`."""

    def __init__(
        self,
        port: str | Path | None = None,
        task: str | Path | Task = "roll",
        robot: str | Path | None = None,
        render_mode: str | None = None,
        custom: str | Path | None = None,
        heat_budget: float = HEAT_BUDGET,
        calibration: str | Path | None = None,
        robot_id: int = ROBOT_ID,
        baud: int = BAUD,
        gain: float | None = None,
    ) -> None:
        task = chosen_task(task, custom)
        with ExitStack() as stack:
            opened = open_robot(
                port,
                robot_id=robot_id,
                baud=baud,
                calibration=calibration,
                robot=robot,
                heat_budget=heat_budget,
            )
            stack.callback(opened.close)
            gain = checked_gain(opened.info.gain if gain is None else gain)
            estimator = ShapeEstimator(opened.info.ranges)
            super().__init__(task, opened.link, opened.rules, estimator, render_mode, gain)
            stack.callback(super().close)
            self._open = stack.pop_all()

    def close(self) -> None:
        self._open.close()


gymnasium.register("OuroRobot-v0", entry_point=f"{__name__}:SerialEnv", nondeterministic=True)
