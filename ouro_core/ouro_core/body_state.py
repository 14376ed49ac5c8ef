"""Where the body is: the simulator's truth, an estimate, or the pose in which it starts."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ouro_common.errors import SettingError, choose
from ouro_core.backend import Array, Telemetry
from ouro_core.ground import BARE, Ground
from ouro_description.body import JOINT_COUNT, JOINT_RANGE, WHEEL_ANGLE
from ouro_description.kinematics import knuckles

_MAX_LATCH_GAP = 0.01
_MIN_KNUCKLE_GAP = 0.016  # Links that are nearer than their own thickness pass through each other.


@dataclass(frozen=True)
class BodyState:
    """The pose of `base_link` in `odom`, and its twist in its own axes.

    Attributes:
        floor_height: That of the ground under the centre of mass, in `odom`.
        ground: All of the ground, which only a simulator knows.
    """

    angles: Array
    position: Array
    orientation: Array  # Its order is x, y, z, w.
    rates: Array | None = None
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    angular_velocity: Array = field(default_factory=lambda: np.zeros(3))
    floor_height: float = 0.0
    ground: Ground = BARE


class Estimator(Protocol):
    def command(self, time: float, angles: Array | None) -> None: ...

    def update(self, sample: Telemetry) -> None: ...

    def state(self) -> BodyState: ...


@dataclass(frozen=True)
class Start:
    """A pose to set a simulated robot down in. Its servos hold it until they get a command.

    Attributes:
        angles: Of the eight joints, in radians.
        pitch: The tail link's turn about y, in radians. At π it lies on its back.
        roll: The whole body's turn about x, after that. At π/2 it lies on its side.
        latched: The magnets hold. The angles must then bring the head to the tail.
    """

    angles: tuple[float, ...] = (0.0,) * JOINT_COUNT
    pitch: float = 0.0
    roll: float = 0.0
    latched: bool = False

    def __post_init__(self) -> None:
        low, high = JOINT_RANGE
        try:
            angles, turns = np.array(self.angles, float), np.array([self.pitch, self.roll], float)
        except (TypeError, ValueError):
            raise SettingError("start", "its angles, pitch and roll must be numbers") from None
        if angles.shape != (JOINT_COUNT,) or not np.all((low <= angles) & (angles <= high)):
            wanted = f"{JOINT_COUNT} numbers from {low} to {high}, in radians"
            raise SettingError("start.angles", f"must be {wanted}, not {self.angles}")
        if not np.isfinite(turns).all():
            raise SettingError("start", "its pitch and roll must be finite, in radians")
        object.__setattr__(self, "angles", tuple(angles.tolist()))
        ends = knuckles(angles)
        if self.latched and (gap := math.dist(ends[0], ends[-1])) > _MAX_LATCH_GAP:
            reason = f"the head is {1000 * gap:.0f} mm from the tail. Close the ring first."
            raise SettingError("start.latched", reason)
        spine = np.linspace(ends[:-1], ends[1:], 7, axis=1)[:, 2:-2]
        gaps = np.linalg.norm(spine[:, None, :, None] - spine[None, :, None], axis=-1).min((2, 3))
        if np.triu(gaps < _MIN_KNUCKLE_GAP, 2).any():
            raise SettingError("start.angles", "the body would pass through itself. Curl it less.")


_RING = (WHEEL_ANGLE,) * JOINT_COUNT
# On its back it has gone end over end, so its head points toward -x. On its side it is a wheel.
STARTS = {
    "flat": Start(),
    "wheel": Start(_RING, latched=True),
    "back": Start(pitch=math.pi),
    "side": Start(_RING, roll=math.pi / 2, latched=True),
}


def start_of(start: str | Start) -> Start:
    """Return the pose that a start's name stands for, or a pose of one's own as it is."""
    return start if isinstance(start, Start) else choose("start", start, STARTS)
