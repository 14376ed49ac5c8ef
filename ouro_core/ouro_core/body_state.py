"""Where the body is: the simulator's truth, or an estimate."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ouro_core.backend import Array, Telemetry


@dataclass(frozen=True)
class BodyState:
    """The pose of `base_link` in `odom`, and its twist in its own axes."""

    angles: Array
    position: Array
    orientation: Array  # Its order is x, y, z, w.
    rates: Array | None = None
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    angular_velocity: Array = field(default_factory=lambda: np.zeros(3))


class Estimator(Protocol):
    def command(self, time: float, angles: Array | None) -> None: ...

    def update(self, sample: Telemetry) -> None: ...

    def state(self) -> BodyState: ...
