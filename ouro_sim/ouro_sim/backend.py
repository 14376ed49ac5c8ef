"""One simulated robot behind the backend protocol."""

from dataclasses import dataclass, replace

from ouro_core.backend import NO_STATUS, Array, Command, Status, Telemetry
from ouro_sim.build import Build
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.model import SERVO_POSITION, TIMESTEP
from ouro_sim.robots import Conditions, Robots

_LOW_BATTERY_VOLTS, _LOW_BATTERY_SECONDS = 6.6, 2.0
_LOW_RAIL_SHARE = 0.9


@dataclass(frozen=True)
class Truth:
    """What only a simulator knows. The pose and twist are those of `base_link`."""

    angles: Array
    rates: Array
    position: Array
    orientation: Array  # x, y, z, w
    velocity: Array  # in the world's axes
    angular_velocity: Array  # in the link's axes
    centre: Array  # of mass


class SimBackend:
    """Runs only when asked: each `receive` advances it by one telemetry period.

    Its clock keeps counting across resets, which show as a restart of the robot.
    """

    def __init__(
        self, seed: int = 0, start: str = "flat", conditions: Conditions | None = None
    ) -> None:
        self.divergences = 0
        self._robots = Robots(1)
        self._robot = self._robots.state[0]
        self._start = start
        self._conditions = conditions or Conditions()
        self._ticks = 0
        self.reset(seed)
        self._restarted = False

    @property
    def build(self) -> Build:
        return self._robots.builds[0]

    def reset(self, seed: int) -> None:
        self.seed = seed
        self._robots.reset([0], [seed], self._start, self._conditions)
        self._restarted = True
        self._battery_good_at = self.now()
        self._battery_flat = False

    def send(self, command: Command) -> None:
        if command.angles is None:
            self._robots.go_limp([0])
        else:
            age = 0.0 if command.answers is None else max(self.now() - command.answers, 0.0)
            self._robots.command(command.angles, age=age)

    def receive(self) -> list[Telemetry]:
        self._robots.advance(TICKS_PER_SAMPLE)
        self._ticks += TICKS_PER_SAMPLE
        if self._robot["diverged"]:
            self.divergences += 1
            self.reset(self.seed)
        if self._robot["volts"] >= _LOW_BATTERY_VOLTS:
            self._battery_good_at = self.now()
        self._battery_flat |= self.now() - self._battery_good_at >= _LOW_BATTERY_SECONDS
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
        self._robots.go_limp([0])
        self._robots.close()

    def truth(self) -> Truth:
        qpos, qvel = self._robots.positions()[0], self._robots.velocities()[0]
        return Truth(
            angles=self._robot["angles"].copy(),
            rates=qvel[SERVO_POSITION - 2 :: 2] + qvel[SERVO_POSITION - 1 :: 2],
            position=qpos[:3],
            orientation=qpos[[4, 5, 6, 3]],
            velocity=qvel[:3],
            angular_velocity=qvel[3:6],
            centre=self._robot["centre"].copy(),
        )
