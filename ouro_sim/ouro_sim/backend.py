"""One simulated robot behind the backend protocol."""

import logging
import threading
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ouro_core.backend import (
    LIMP,
    LOW_BATTERY_SECONDS,
    LOW_BATTERY_VOLTS,
    NO_STATUS,
    Command,
    Status,
    Telemetry,
)
from ouro_core.body_state import BodyState
from ouro_description.body import JOINT_COUNT
from ouro_sim.build import Build
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.model import TIMESTEP
from ouro_sim.robots import Conditions, Robots

_log = logging.getLogger(__name__)

_LOW_RAIL_SHARE = 0.9


class SimBackend:
    """Runs only when asked: each `receive` advances it by one telemetry period.

    Its clock keeps counting across resets. A simulation that diverges starts again, and shows
    that as a restart of the robot.
    """

    def __init__(
        self, seed: int = 0, start: str = "flat", conditions: Conditions | None = None
    ) -> None:
        self._robots = Robots(1)
        self._robot = self._robots.state[0]
        self._start = start
        self._conditions = conditions or Conditions()
        self._ticks = 0
        self._restarted = False
        self._lock = threading.RLock()
        self._strength = np.ones(JOINT_COUNT)
        self.reset(seed)

    @property
    def build(self) -> Build:
        return self._robots.builds[0]

    def reset(self, seed: int) -> None:
        """A new build, holding its starting pose until it is sent a command."""
        with self._lock:
            self.seed = seed
            self._robots.reset([0], [seed], self._start, self._conditions)
            self._battery_good_at = self.now()
            self._battery_flat = False
            self._start_x = float(self._robot["centre"][0])
            self._sound_stiffness = self._robot["stiffness"].copy()
            self.set_strength(self._strength)

    def set_strength(self, shares: ArrayLike) -> None:
        """Scales each servo's stall torque. At 0 it is dead: no torque, and no current."""
        with self._lock:
            self._strength = np.asarray(shares, dtype=float)
            alive = self._strength > 0
            # The kernels divide by both of these, so neither may be zero.
            self._robot["stall_torque"] = self.build.stall_torque * np.where(alive, shares, 1.0)
            self._robot["stiffness"] = self._sound_stiffness * np.where(alive, 1.0, 1e-9)

    def send(self, command: Command) -> None:
        with self._lock:
            if command.angles is None:
                self._robots.go_limp([0])
            else:
                age = 0.0 if command.answers is None else max(self.now() - command.answers, 0.0)
                self._robots.command(command.angles, age=age)

    def receive(self) -> list[Telemetry]:
        with self._lock:
            self._robots.advance(TICKS_PER_SAMPLE)
            self._ticks += TICKS_PER_SAMPLE
            if self._robot["diverged"]:
                _log.warning("The simulation of seed %d diverged, and starts again.", self.seed)
                self.reset(self.seed)
                self._restarted = True
            if self._robot["volts"] >= LOW_BATTERY_VOLTS:
                self._battery_good_at = self.now()
            self._battery_flat |= self.now() - self._battery_good_at >= LOW_BATTERY_SECONDS
            if self._robot["sample_lost"]:
                return []
            sample = self.newest_sample()
            self._restarted = False
            return [sample]

    def newest_sample(self) -> Telemetry:
        flags = {
            Status.SERVOS_LIVE: self._robot["powered"],
            Status.LOW_BATTERY: self._battery_flat,
            Status.LOW_SERVO_RAIL: self._robot["supply"] < _LOW_RAIL_SHARE,
        }
        status = Status(sum((flag for flag, raised in flags.items() if raised), NO_STATUS))
        sample = self._robots.telemetry(0)
        return replace(sample, time=self.now(), status=status, restarted=self._restarted)

    def now(self) -> float:
        return self._ticks * TIMESTEP

    def close(self) -> None:
        self.send(LIMP)
        self._robots.close()

    def distance(self) -> float:
        """How far the centre of mass has come along x since the reset."""
        return float(self._robot["centre"][0] - self._start_x)

    def truth(self) -> BodyState:
        return self._robots.body_state(0)
