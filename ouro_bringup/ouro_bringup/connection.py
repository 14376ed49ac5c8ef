"""Scripting the simulator or a real robot, with no ROS, under the supervisor."""

import logging
import math
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from ouro_common.errors import OuroError
from ouro_common.signals import on_ending_signals
from ouro_core.backend import Backend
from ouro_core.pace import Pace
from ouro_core.profile import ranges_for
from ouro_core.stop_rules import HEAT_BUDGET, UNPLUG, StopRules
from ouro_description.design import Design
from ouro_estimation.estimator import ShapeEstimator
from ouro_hardware import wire
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import find_calibration, uncalibrated
from ouro_hardware.heat_record import RememberingRules
from ouro_policy.repertoire import Repertoire
from ouro_policy.scripted_robot import Robot

_log = logging.getLogger(__name__)


@contextmanager
def connect(
    port: str | Path | None = None,
    *,
    gain: float = 1.0,
    policy: str | Path | None = None,
    custom: str | Path | None = None,
    robot: str | Path | None = None,
    heat_budget: float = HEAT_BUDGET,
    seed: int = 0,
    world: str | Path = "realistic",
    start: str = "flat",
    speed: float = 0.0,
    calibration: str | Path | None = None,
    robot_id: int = wire.ROBOT_ID,
    baud: int = wire.BAUD,
) -> Iterator[Robot]:
    """Gives a `Robot` to a `with` block. However the block ends, the servos are left limp.

    Args:
        port: The dongle's serial port. Without it, the robot is simulated.
        gain: Scales a policy's actions, from 0 to 1.5.
        policy: A policy file, in place of what is shipped for its task.
        custom: The Python file of that policy's own task or observation.
        robot: A robot profile's file, for the safety limits, estimator and simulator.
        heat_budget: Seconds of hard work from cold, before the servos must rest.
        seed: Picks the simulated build.
        world: The simulator's: "reference", "realistic" or a world file.
        start: The simulated robot's first shape: "flat" or "wheel".
        speed: Of simulated time: 1 is real time, and 0 is as fast as it can.
        calibration: A file, in place of the real robot's stored one.
        robot_id: As flashed into the robot and the dongle.
        baud: The dongle's baud rate.
    """
    repertoire, ranges = Repertoire(policy, gain, custom), ranges_for(robot)
    rules = StopRules(heat_budget, ranges.design)
    if warning := repertoire.mismatch(ranges.design):
        _log.warning(warning)
    if not 0 <= speed < math.inf:
        raise OuroError(f"speed is {speed}. Give 1 for real time, or 0 for as fast as it can.")
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # These would end Python without leaving the block.
            names = [name for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
            fatal = [n for n in names if signal.getsignal(getattr(signal, n)) == signal.SIG_DFL]
            stack.enter_context(on_ending_signals(lambda n: sys.exit(128 + n), tuple(fatal)))
        backend: Backend
        if port is None:
            from ouro_sim.backend import SimBackend
            from ouro_sim.robots import Conditions

            backend = SimBackend(seed, start, Conditions.load(world, robot))
            stack.enter_context(closing(backend))
        else:
            link = port, baud, robot_id, calibration, heat_budget, ranges.design
            backend, rules = stack.enter_context(serial_link(*link))
        pace = Pace(speed) if port is None else None
        with closing(Robot(backend, rules, repertoire, ShapeEstimator(ranges), pace)) as scripted:
            yield scripted


@contextmanager
def serial_link(
    port: str | Path,
    baud: int,
    robot_id: int,
    calibration: str | Path | None,
    heat_budget: float,
    design: Design,
) -> Iterator[tuple[Backend, StopRules]]:
    """A real robot that has been heard, and rules that know how warm it is."""
    if (found := find_calibration(robot_id, calibration and str(calibration))) is None:
        _log.warning(uncalibrated(robot_id))
    rules = RememberingRules(robot_id, heat_budget, _log.warning, design)
    try:
        with closing(SerialBackend(str(port), baud, robot_id, found, _log.warning)) as backend:
            backend.wait_for_robot()
            yield backend, rules
    finally:
        if rules.newest:  # else no robot was ever heard
            _log.warning(UNPLUG)
