"""Scripting the simulator or a real robot, with no ROS, under the supervisor."""

import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ouro_common.errors import OuroError
from ouro_common.messages import notify
from ouro_common.signals import on_ending_signals
from ouro_core.backend import CONTROL_PERIOD, Backend, Pace
from ouro_core.body_state import Start
from ouro_core.options import BAUD, HEAT_BUDGET, ROBOT_ID
from ouro_core.profile import profile_for
from ouro_core.robot_info import FIRST_GAIN
from ouro_core.stop_rules import StopRules
from ouro_estimation.estimator import ShapeEstimator
from ouro_hardware.opening import open_robot
from ouro_policy.repertoire import Repertoire, checked_gain
from ouro_policy.scripted_robot import Robot
from ouro_policy.tasks.task import Task

if TYPE_CHECKING:
    from ouro_sim.backend import SimBackend


@contextmanager
def connect(
    port: str | Path | None = None,
    *,
    backend: Backend | None = None,
    gain: float | None = None,
    policy: str | Path | None = None,
    custom: str | Path | None = None,
    robot: str | Path | None = None,
    heat_budget: float = HEAT_BUDGET,
    seed: int = 0,
    world: str | Path = "realistic",
    start: str | Start = "flat",
    speed: float = 0.0,
    calibration: str | Path | None = None,
    robot_id: int = ROBOT_ID,
    baud: int = BAUD,
    repertoire: Repertoire | None = None,
) -> Iterator[Robot]:
    """Give a `Robot` to a `with` block. However the block ends, the servos are left limp.

    A robot on a port has its stored calibration, profile, gain and heat, and refuses to move
    while it has no calibration.

    Args:
        port: The dongle's serial port. Without it or a backend, the robot is simulated.
        backend: Your own way to a robot, in place of a port. The end of the block closes it.
        gain: Scales a policy's actions, from 0 to 1.5. By default it is 1 in the simulator, the
            stored gain on a port, and 0.4 on any other backend.
        policy: A policy file, in place of what is shipped for its task.
        custom: The Python file of that policy's own task or observation.
        robot: A robot profile's file, whose values are laid over the stored ones.
        heat_budget: Seconds of hard work from cold, before the servos must rest.
        seed: Picks the simulated build.
        world: The simulator's: a name such as "reference" or "course", or a world file.
        start: The simulated robot's first pose: "flat", "wheel", "back", "side" or a `Start`.
        speed: Of simulated time: 1 is real time, and 0 is as fast as it can.
        calibration: A file, or "defaults", in place of the robot's stored one.
        robot_id: As flashed into the robot and the dongle.
        baud: The dongle's baud rate.
        repertoire: Behaviors that are already loaded, in place of `policy` and `custom`.
    """
    if port is not None and (backend is not None or not isinstance(port, str | PathLike)):
        raise OuroError("give either the name of a port, or backend=BACKEND.")
    if not 0 <= speed < math.inf:
        raise OuroError(f"speed is {speed}. Give 1 for real time, or 0 for as fast as it can.")
    repertoire = repertoire or Repertoire(policy, custom=custom)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # These would end Python without leaving the block.
            names = [name for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
            fatal = [n for n in names if signal.getsignal(getattr(signal, n)) == signal.SIG_DFL]
            stack.enter_context(on_ending_signals(lambda n: sys.exit(128 + n), tuple(fatal)))
        rules: StopRules
        if port is None:
            backend = backend or simulator(seed, start, world, robot)
            stack.callback(backend.close)
            # The simulator says what its builds are drawn from. Any other robot may be real.
            simulated = getattr(backend, "conditions", None)
            ranges = simulated.ranges if simulated and not robot else profile_for(robot).ranges()
            rules, usual_gain = (
                StopRules(heat_budget, ranges.design),
                1 if simulated else FIRST_GAIN,
            )
        else:
            opened = open_robot(
                port,
                robot_id=robot_id,
                baud=baud,
                calibration=calibration,
                robot=robot,
                heat_budget=heat_budget,
            )
            stack.callback(opened.close)
            backend, rules = opened.link, opened.rules
            ranges, usual_gain = opened.info.ranges, opened.info.gain
        repertoire.gain = checked_gain(usual_gain if gain is None else gain)
        repertoire.warn_of_other_body(ranges.design)
        pace = None if _keeps_its_own_time(backend) else Pace(speed)
        with closing(Robot(backend, rules, repertoire, ShapeEstimator(ranges), pace)) as scripted:
            if port is not None:
                notify(str(scripted.reserves))
            yield scripted


def simulator(
    seed: int,
    start: str | Start,
    world: str | Path,
    robot: str | Path | None,
    task: Task | None = None,
) -> "SimBackend":
    """Make a simulated robot. Only this imports MuJoCo, which a real robot does without."""
    from ouro_policy.environments.episodes import staged
    from ouro_sim.backend import SimBackend
    from ouro_sim.robots import Conditions

    conditions = Conditions.load(world, robot)
    return SimBackend(seed, start, staged(task, conditions) if task else conditions)


def _keeps_its_own_time(backend: Backend) -> bool:
    """Tell a real clock from a simulated one, which stands still until telemetry is asked for."""
    before = backend.now()
    time.sleep(CONTROL_PERIOD)
    return backend.now() > before
