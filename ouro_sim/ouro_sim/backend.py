"""One simulated robot behind the backend protocol."""

import threading

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.messages import warn
from ouro_core.backend import (
    LIMP,
    LOW_BATTERY_SECONDS,
    LOW_BATTERY_VOLTS,
    NO_STATUS,
    Command,
    Status,
    Telemetry,
)
from ouro_core.body_state import BodyState, Start
from ouro_description.body import JOINT_COUNT
from ouro_description.design import Design
from ouro_sim.build import Build
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.model import TIMESTEP
from ouro_sim.robots import Conditions, Robots

_LOW_RAIL_SHARE = 0.9


class SimBackend:
    """Runs only when asked: each `receive` advances it by one telemetry period.

    Its clock keeps counting across resets. A simulation that diverges starts again, and shows
    that as a restart of the robot.

    Args:
        seed: Picks the build.
        start: "flat", "wheel", "back", "side", or a pose of your own.
        conditions: The world, and the ranges that the build is drawn from.
        among: A batch and this robot's row in it. The batch's owner may advance many robots by
            one telemetry period at once, which their next `receive` then need not do.
    """

    def __init__(
        self,
        seed: int = 0,
        start: str | Start = "flat",
        conditions: Conditions | None = None,
        among: tuple[Robots, int] | None = None,
    ) -> None:
        self.conditions = conditions or Conditions()
        self._robots, self._row = among or (Robots(1, design=self.conditions.ranges.design), 0)
        self._state = self._robots.state
        self._start = start
        self._ticks = 0
        self._restarted = False
        self._lock = threading.RLock()
        self._strength = np.ones(JOINT_COUNT)
        self.reset(seed)

    @property
    def build(self) -> Build:
        return self._robots.builds[self._row]

    @property
    def design(self) -> Design:
        return self._robots.design

    def reset(self, seed: int) -> None:
        """Draw a new build, which holds its starting pose until it is sent a command."""
        with self._lock:
            self.seed = seed
            self._robots.reset([self._row], [seed], self._start, self.conditions)
            self._reset_at_tick = self._ticks
            self._battery_good_at = self.now()
            self._battery_flat = False
            self._start_x = self._state.centre[self._row, 0]
            self._sound_stiffness = self._state.stiffness[self._row].copy()
            self.set_strength(self._strength)

    def set_strength(self, shares: ArrayLike) -> None:
        """Scale each servo's stall torque. At 0 it is dead: no torque, and no current."""
        with self._lock:
            self._strength = np.asarray(shares, dtype=float)
            alive, state, row = self._strength > 0, self._state, self._row
            # The kernels divide by both of these, so neither may be zero.
            state.stall_torque[row] = self.build.stall_torque * np.where(alive, shares, 1.0)
            state.stiffness[row] = self._sound_stiffness * np.where(alive, 1.0, 1e-9)

    def send(self, command: Command) -> None:
        with self._lock:
            if command.angles is None:
                self._robots.go_limp(self._row)
            else:
                age = 0.0 if command.answers is None else max(self.now() - command.answers, 0.0)
                self._robots.command(command.angles, self._row, age)

    def receive(self) -> list[Telemetry]:
        with self._lock:
            state, row = self._state, self._row
            self._ticks += TICKS_PER_SAMPLE
            if state.tick[row] < self._ticks - self._reset_at_tick:
                self._robots.advance(TICKS_PER_SAMPLE, [row])
            if state.diverged[row]:
                warn(f"The simulation of seed {self.seed} diverged, and starts again.")
                self.reset(self.seed)
                self._restarted = True
            if state.volts[row] >= LOW_BATTERY_VOLTS:
                self._battery_good_at = self.now()
            self._battery_flat |= self.now() - self._battery_good_at >= LOW_BATTERY_SECONDS
            if state.sample_lost[row]:
                return []
            sample = self.newest_sample()
            self._restarted = False
            return [sample]

    def newest_sample(self) -> Telemetry:
        """Return the last sample that got through."""
        state, row = self._state, self._row
        status = Status.SERVOS_LIVE if state.powered[row] else NO_STATUS
        if self._battery_flat:
            status |= Status.LOW_BATTERY
        if state.supply[row] < _LOW_RAIL_SHARE:
            status |= Status.LOW_SERVO_RAIL
        reading, volts = state.reading[row].copy(), float(state.volts[row])
        return Telemetry(self.now(), reading, volts, status, self._restarted)

    def now(self) -> float:
        return self._ticks * TIMESTEP

    def close(self) -> None:
        self.send(LIMP)
        self._robots.close()

    def distance(self) -> float:
        """Return how far the centre of mass has come along x since the reset."""
        return float(self._state.centre[self._row, 0] - self._start_x)

    def truth(self) -> BodyState:
        return self._robots.body_state(self._row)
