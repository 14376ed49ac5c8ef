"""How far a robot has truly gone and risen, from how it differed from its scout.

Slip, a sill's knock and a wall's resistance are all in that evidence, but no simple rule reads
them. A small LSTM does, which `training/odometry.py` has taught on simulated runs.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ouro_common.arrays import Array, lstm_step
from ouro_estimation.evidence import FRAME_SECONDS
from ouro_estimation.tracker import CLIMB, SPEED, STIRRING

WEIGHTS = Path(__file__).with_name("odometry.npz")
STILL_RATE = 0.15  # rad/s; links that turn more slowly take the robot nowhere new
MIN_CLIMB = 0.005  # m/s; anything slower is dropped, so that a level floor stays level
MIN_SLOPE = 0.04  # rad; likewise


class Correction(NamedTuple):
    """What happened in a frame.

    Attributes:
        slip: Metres to add to the scout's travel along x.
        rise: Metres by which the ground under the robot rose.
        speed: Of the centre of mass along x, in m/s.
        slope: Of the ground toward +x, in radians.
    """

    slip: Any
    rise: Any
    speed: Any
    slope: Any


def correction(outputs: Any, frames: Any, dead_band: Any) -> Correction:
    """Scale the network's outputs, which are arrays or tensors. A frame lies in the last axis."""
    speed, moving = frames[..., SPEED], (frames[..., STIRRING] / STILL_RATE - 1).clip(0, 1)
    slip, slope = 0.05 * outputs[0] + 0.25 * outputs[1] * speed, 0.1 * outputs[2]
    climb = slope * (speed + slip) + 0.03 * outputs[3] + 0.08 * outputs[4] * speed
    climb = climb + 0.5 * outputs[5] * frames[..., CLIMB]
    return Correction(
        slip=moving * FRAME_SECONDS * slip,
        rise=moving * FRAME_SECONDS * dead_band(climb, MIN_CLIMB),
        speed=speed + moving * 0.1 * outputs[6],
        slope=slope,
    )


def dead_band(value: Any, width: float) -> Any:
    return value - value.clip(-width, width)


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as file:
        return {name: file[name].astype(float) for name in file}


class OdometryNetwork:
    """The network, with its memory of one robot's frames."""

    def __init__(self) -> None:
        self._output = self._cell = np.zeros(_weights()["last"].shape[1])

    def judge(self, frame: Array) -> Correction:
        weights = _weights()
        signal = np.arcsinh((frame - weights["mean"]) / weights["spread"])
        signal = np.maximum(weights["first"] @ signal + weights["first_bias"], 0.0)
        gates = weights["gates"] @ np.concatenate([signal, self._output]) + weights["gates_bias"]
        self._output, self._cell = lstm_step(gates, self._cell)
        signal = self._output + np.maximum(weights["next"] @ self._output + weights["next_bias"], 0)
        found = correction(weights["last"] @ signal + weights["last_bias"], frame, dead_band)
        return found._replace(slope=found.slope * (abs(found.slope) > MIN_SLOPE))
